//! The camera, and parts of its picture.

mod lens;
mod volume;
mod window;

pub(crate) use self::lens::CullCamera;
pub(crate) use self::volume::ViewVolume;
pub(crate) use self::window::Window;
