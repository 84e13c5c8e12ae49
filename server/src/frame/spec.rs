//! A view that has passed every check that needs no world.

use std::time::Duration;

use oriel_encode::SizeLimit;
use oriel_proto::v1::{self, Encoding, OutputKind};
use oriel_scene::{At, View};

use crate::config::Limits;
use crate::error::Error;
use crate::world::scene_limits;

/// A frame of this size is taken on only if there is memory for it. A stream's usual frames are already counted in the
/// process's, and must not be refused for that.
const LARGE_FRAME_BYTES: u64 = 64 << 20;

pub(crate) struct Spec {
    /// The view as the client wrote it.
    pub message: v1::View,
    pub view: View,
}

/// Parses the `view` field of a request.
pub(crate) fn parse_view(message: Option<&v1::View>, limits: &Limits) -> Result<View, Error> {
    let message = message.ok_or_else(|| Error::invalid("view", "is required"))?;
    Ok(View::parse(message, &scene_limits(limits)).at("view")?)
}

impl Spec {
    pub fn parse(message: Option<v1::View>, limits: &Limits) -> Result<Self, Error> {
        let view = parse_view(message.as_ref(), limits)?;
        for (index, output) in view.outputs.iter().enumerate() {
            for (field, encoding) in [("encoding", Some(output.encoding)), ("rest_encoding", output.rest_encoding)] {
                let refuse = |cause| Error::invalid(format_args!("view.outputs[{index}].{field}"), cause);
                encoding.map_or(Ok(()), |encoding| check_encoding(encoding, &view)).map_err(refuse)?;
            }
        }
        let spec = Self { message: message.unwrap_or_default(), view };
        // What cannot fit is refused before it queues. It is reserved once it is drawn.
        if spec.is_large() {
            limits.check_memory(spec.peak_bytes())?;
        }
        Ok(spec)
    }

    /// The same view when its clock has run for this long.
    pub fn after(&self, elapsed: Duration) -> Self {
        let time = self.view.time + self.view.time_rate * elapsed.as_secs_f64();
        Self { message: self.message.clone(), view: View { time, ..self.view.clone() } }
    }

    pub fn is_large(&self) -> bool {
        self.peak_bytes() > LARGE_FRAME_BYTES
    }

    /// About what drawing takes: each image as a target, read back and in its final layout, and a depth buffer.
    pub fn peak_bytes(&self) -> u64 {
        let is_wide = |kind| matches!(kind, OutputKind::Normal | OutputKind::LinearColor);
        let pixel_bytes = self.view.outputs.iter().map(|output| if is_wide(output.kind) { 3 * 16 } else { 3 * 4 });
        self.pixels() * pixel_bytes.reduce(|all, bytes| all + bytes).map_or(0, |bytes| bytes + 4)
    }

    /// About the most that encoding adds: a picture that does not compress.
    pub fn encoded_bytes(&self) -> u64 {
        let is_encoded = |encoding| matches!(encoding, Encoding::Png | Encoding::Jpeg | Encoding::H264);
        if self.view.outputs.iter().any(|output| is_encoded(output.encoding)) { 4 * self.pixels() } else { 0 }
    }

    fn pixels(&self) -> u64 {
        u64::from(self.view.width) * u64::from(self.view.height)
    }

    pub fn has_pixels(&self) -> bool {
        !self.view.outputs.is_empty()
    }

    /// Whether a frame is to be sent once more when things have come to rest.
    pub fn rests(&self) -> bool {
        self.view.outputs.iter().any(|output| output.rest_encoding.is_some())
    }

    pub fn is_video(&self) -> bool {
        self.view.outputs.iter().any(|output| output.encoding == Encoding::H264)
    }

    pub fn follows_an_entity(&self) -> bool {
        let culling_camera = self.message.options.iter().flat_map(|options| &options.culling_camera);
        self.message
            .camera
            .iter()
            .chain(culling_camera)
            .any(|camera| matches!(camera.pose, Some(v1::camera::Pose::Entity(_))))
    }
}

fn check_encoding(encoding: Encoding, view: &View) -> Result<(), String> {
    let limit = match encoding {
        Encoding::H264 if !cfg!(feature = "h264") => return Err("this server was built without H.264".to_owned()),
        Encoding::H264 => SizeLimit::H264,
        Encoding::Jpeg => SizeLimit::JPEG,
        _ => return Ok(()),
    };
    limit.check(view.width, view.height).map_err(|error| error.to_string())
}
