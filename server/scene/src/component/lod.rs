use oriel_proto::v1;
pub use oriel_proto::v1::LodBoundary;

use crate::{At, Error, check};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LodBand {
    Hysteresis,
    CrossFade,
}

/// Picks among a mesh's levels by distance.
#[derive(Clone, Debug, PartialEq)]
pub struct LodSwitch {
    source: v1::LodSwitch,
    pub scale: f32,
    pub band: LodBand,
}

impl LodSwitch {
    /// With this many boundaries a level still fits a byte, with one value to spare.
    const MAX_BOUNDARIES: usize = 254;

    pub fn parse(source: v1::LodSwitch) -> Result<Self, Error> {
        let count = source.boundaries.len();
        if !(1..=Self::MAX_BOUNDARIES).contains(&count) {
            let cause = format!("needs from 1 to {} boundaries, not {count}", Self::MAX_BOUNDARIES);
            return Err(Error::invalid(cause).at("boundaries"));
        }
        let mut before = 0.0;
        check::each("boundaries", &source.boundaries, |&LodBoundary { border, play }| {
            if check::non_negative(border).at("border")? < before {
                return Err(Error::invalid(format_args!("{border} is below the one before, {before}")).at("border"));
            }
            before = border;
            check::non_negative(play).at("play")
        })?;
        let band = match check::known(source.band).at("band")? {
            v1::LodBand::Unspecified | v1::LodBand::Hysteresis => LodBand::Hysteresis,
            v1::LodBand::CrossFade => LodBand::CrossFade,
        };
        Ok(Self { scale: check::positive(source.scale.unwrap_or(1.0)).at("scale")?, band, source })
    }

    pub(crate) fn source(&self) -> &v1::LodSwitch {
        &self.source
    }

    /// Returns the boundaries, nearest first. Their borders are as given, and not yet multiplied by `scale`.
    pub fn boundaries(&self) -> &[LodBoundary] {
        &self.source.boundaries
    }
}
