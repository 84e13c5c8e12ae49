use oriel_proto::v1;

use crate::{At, Error, check};

bitflags::bitflags! {
    /// Where an instance appears.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Stages: u8 {
        const CAMERA = 1;
        const DISTANCE_FIELD = 2;
    }
}

impl Stages {
    /// `None` for an empty list, which inherits.
    pub(crate) fn parse(stages: &[i32]) -> Result<Option<Self>, Error> {
        let stages = check::each("stages", stages, |&stage| match check::known(stage)? {
            v1::Stage::Camera => Ok(Self::CAMERA),
            v1::Stage::DistanceField => Ok(Self::DISTANCE_FIELD),
            v1::Stage::Unspecified => Err(Error::invalid("STAGE_UNSPECIFIED is not a stage")),
        })?;
        Ok(stages.into_iter().reduce(Self::union))
    }
}

/// A placement of a mesh.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Instance {
    source: v1::Instance,
    stages: Option<Stages>,
}

impl Instance {
    pub(crate) fn parse(source: v1::Instance) -> Result<Self, Error> {
        check::id(&source.mesh).at("mesh")?;
        check::each("materials", &source.materials, |id| check::reference(id))?;
        Ok(Self { stages: Stages::parse(&source.stages)?, source })
    }

    pub(crate) fn source(&self) -> &v1::Instance {
        &self.source
    }

    pub fn mesh(&self) -> &str {
        &self.source.mesh
    }

    /// The override for the primitive of this index within its level.
    pub fn material(&self, primitive: usize) -> Option<&str> {
        self.source.materials.get(primitive).map(String::as_str).filter(|id| !id.is_empty())
    }

    /// Its own stages, else the world's.
    pub fn stages(&self, inherited: Stages) -> Stages {
        self.stages.unwrap_or(inherited)
    }
}
