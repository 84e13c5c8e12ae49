use std::sync::Arc;

use oriel_proto::v1;

use crate::{At, Error, Primitive, check};

bitflags::bitflags! {
    /// Where an instance appears.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Stages: u8 {
        const CAMERA = 1;
        const DISTANCE_FIELD = 2;
    }
}

impl Stages {
    /// Returns `None` for an empty list, which means that the stages are inherited.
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
    /// The material variant that its entity has or inherits. Only a world's models have it filled in.
    pub(crate) variant: Option<Arc<str>>,
}

impl Instance {
    pub(crate) fn parse(source: v1::Instance) -> Result<Self, Error> {
        check::id(&source.mesh).at("mesh")?;
        check::each("materials", &source.materials, |id| check::reference(id))?;
        Ok(Self { stages: Stages::parse(&source.stages)?, source, variant: None })
    }

    pub(crate) fn source(&self) -> &v1::Instance {
        &self.source
    }

    pub fn mesh(&self) -> &str {
        &self.source.mesh
    }

    /// The material of the primitive at this place in its level: the override, else the variant's, else its own.
    pub fn material<'a>(&'a self, place: usize, primitive: &'a Primitive) -> Option<&'a str> {
        let overriding = self.source.materials.get(place).filter(|id| !id.is_empty());
        let of_variant = || primitive.variants.get(self.variant.as_deref()?);
        overriding.or_else(of_variant).or(primitive.material.as_ref()).map(String::as_str)
    }

    pub(crate) fn with_variant(&self, variant: &Arc<str>) -> Self {
        Self { variant: Some(variant.clone()), ..self.clone() }
    }

    /// Returns the instance's own stages, or else the world's.
    pub fn stages(&self, inherited: Stages) -> Stages {
        self.stages.unwrap_or(inherited)
    }
}
