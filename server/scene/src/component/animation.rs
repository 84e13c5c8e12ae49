//! Which clip a rig plays, and how the view's time becomes the clip's.

use oriel_proto::v1;

use crate::{At, Error, check};

#[derive(Clone, Debug, PartialEq)]
pub struct Animation {
    /// The id of the clip that it plays, which may not be there yet.
    pub clip: Option<Box<str>>,
    start: f64,
    speed: f64,
    once: bool,
}

impl Animation {
    pub(crate) fn parse(source: &v1::Animation) -> Result<Self, Error> {
        check::each("clips", &source.clips, |id| check::id(id))?;
        Ok(Self {
            clip: Some(check::reference(&source.clip).at("clip")?).filter(|id| !id.is_empty()).map(Into::into),
            start: check::seconds(source.start).at("start")?,
            speed: check::seconds(source.speed.unwrap_or(1.0)).at("speed")?,
            once: source.once,
        })
    }

    /// The moment of a clip of this duration that shows at a view's time.
    pub fn moment(&self, time: f64, duration: f32) -> f32 {
        let (played, duration) = ((time - self.start).max(0.0) * self.speed.abs(), f64::from(duration));
        let played = if self.once || duration == 0.0 { played.min(duration) } else { played % duration };
        (if self.speed < 0.0 { duration - played } else { played }) as f32
    }
}
