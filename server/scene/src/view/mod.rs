//! What a client asks to see.

mod camera;
mod options;
mod output;

pub use camera::{Camera, CameraSpec};
pub use options::{Background, Culling, DebugView, Options, Shadows, ToneMapping};
use oriel_proto::v1;
pub use output::{Encoding, Output, OutputKind};

use crate::{At, Error, Limits, World, check};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    Pvs,
    PvsAndNeighbours,
}

/// A validated view. Errors name fields from the `View` message down.
#[derive(Clone, Debug, PartialEq)]
pub struct View {
    pub camera: CameraSpec,
    pub width: u32,
    pub height: u32,
    /// There is at most one output of each kind.
    pub outputs: Vec<Output>,
    pub list_drawn: bool,
    pub presence: Option<Presence>,
    pub options: Options,
    /// The moment that it shows, in seconds.
    pub time: f64,
    /// How fast a stream's clock advances `time`.
    pub time_rate: f64,
}

impl View {
    pub fn parse(source: &v1::View, limits: &Limits) -> Result<Self, Error> {
        let side = |pixels: u32| match pixels {
            0 => Err(Error::invalid("must be at least 1 pixel, not 0")),
            _ => Limits::check("frame_side", limits.frame_side, pixels.into()).map(|()| pixels),
        };
        let width = side(source.width.unwrap_or(1280)).at("width")?;
        let height = side(source.height.unwrap_or(720)).at("height")?;
        Limits::check("frame_pixels", limits.frame_pixels, u64::from(width) * u64::from(height)).at("width")?;
        Ok(Self {
            camera: source.camera.as_ref().ok_or_else(check::missing).and_then(CameraSpec::parse).at("camera")?,
            width,
            height,
            outputs: output::parse_all(&source.outputs)?,
            list_drawn: source.list_drawn,
            time: check::seconds(source.time).at("time")?,
            time_rate: check::seconds(source.time_rate).at("time_rate")?,
            presence: match check::known(source.presence).at("presence")? {
                v1::Presence::Unspecified => None,
                v1::Presence::Pvs => Some(Presence::Pvs),
                v1::Presence::PvsAndNeighbours => Some(Presence::PvsAndNeighbours),
            },
            options: source.options.as_ref().map_or_else(|| Ok(Options::default()), Options::parse).at("options")?,
        })
    }

    pub fn wants(&self, kind: OutputKind) -> bool {
        self.outputs.iter().any(|output| output.kind == kind)
    }

    /// Whether some output shows light or shadow.
    pub fn is_lit(&self) -> bool {
        [OutputKind::Color, OutputKind::LinearColor, OutputKind::Occlusion].into_iter().any(|kind| self.wants(kind))
    }

    /// The camera to draw from, in a settled world.
    pub fn resolve_camera(&self, world: &World) -> Result<Camera, Error> {
        self.camera.resolve(world, self.width, self.height).at("camera")
    }

    /// The camera to cull from, when it is not the one to draw from.
    pub fn resolve_culling_camera(&self, world: &World) -> Result<Option<Camera>, Error> {
        let spec = self.options.culling_camera.as_ref();
        spec.map(|spec| spec.resolve(world, self.width, self.height)).transpose().at("options.culling_camera")
    }
}
