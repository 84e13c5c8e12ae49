//! A whole frame, with typed access to its images and figures.

mod assemble;
mod plane;

use std::borrow::Cow;
use std::fmt;
use std::path::Path;

use bytes::Bytes;
use glam::Vec3;
use image::codecs::png::PngEncoder;
use image::{ExtendedColorType, ImageEncoder};
use oriel_proto::v1::{self, Encoding, OutputKind};
use tonic::Code;

pub(crate) use assemble::Assembler;
pub use plane::Plane;

use crate::{Error, Result};

/// What a view showed at one revision.
#[derive(Clone)]
pub struct Frame {
    pub(crate) header: v1::FrameHeader,
    pub(crate) events: Vec<v1::PresenceEvent>,
    pub(crate) adapter: Option<v1::Adapter>,
    /// The images are in the order in which the header lists them.
    pub(crate) images: Vec<Bytes>,
    pub(crate) ids: Vec<String>,
    pub(crate) drawn: Vec<v1::Drawn>,
}

impl Frame {
    fn new(header: v1::FrameHeader) -> Self {
        let images = vec![Bytes::new(); header.images.len()];
        Self { header, events: Vec::new(), adapter: None, images, ids: Vec::new(), drawn: Vec::new() }
    }

    /// Everything that the server said about the frame.
    pub fn header(&self) -> &v1::FrameHeader {
        &self.header
    }

    /// The frame's width, in pixels.
    pub fn width(&self) -> u32 {
        self.header.width
    }

    /// The frame's height, in pixels.
    pub fn height(&self) -> u32 {
        self.header.height
    }

    /// The frame's number in its stream, from 1.
    pub fn number(&self) -> u64 {
        self.header.frame
    }

    /// The one revision that the frame shows.
    pub fn revision(&self) -> u64 {
        self.header.revision
    }

    /// The sequence number of the view or camera that it shows.
    pub fn sequence(&self) -> u64 {
        self.header.sequence
    }

    /// The moment that it shows, in seconds.
    pub fn time(&self) -> f64 {
        self.header.time
    }

    /// Whether nothing was waiting, dropped or still being prepared.
    pub fn is_complete(&self) -> bool {
        self.header.complete
    }

    /// The adapter that drew the frame. Frames of a stream do not say.
    pub fn adapter(&self) -> Option<&v1::Adapter> {
        self.adapter.as_ref()
    }

    /// What each stage did.
    pub fn stats(&self) -> v1::FrameStats {
        self.header.stats.clone().unwrap_or_default()
    }

    fn stage<T: Clone + Default>(&self, stage: impl FnOnce(&v1::FrameStats) -> &Option<T>) -> T {
        self.header.stats.as_ref().and_then(|stats| stage(stats).clone()).unwrap_or_default()
    }

    /// The figures of extraction.
    pub fn extraction(&self) -> v1::ExtractionStats {
        self.stage(|stats| &stats.extraction)
    }

    /// The figures of culling.
    pub fn cull(&self) -> v1::CullStats {
        self.stage(|stats| &stats.cull)
    }

    /// The figures of level of detail.
    pub fn lod(&self) -> v1::LodStats {
        self.stage(|stats| &stats.lod)
    }

    /// The figures of the distance field.
    pub fn field(&self) -> v1::FieldStats {
        self.stage(|stats| &stats.field)
    }

    /// The figures of drawing.
    pub fn draw(&self) -> v1::DrawStats {
        self.stage(|stats| &stats.draw)
    }

    /// Where the server's time went.
    pub fn timings(&self) -> v1::Timings {
        self.stage(|stats| &stats.timings)
    }

    /// What survived culling, sorted by id, if the view asked for the list.
    pub fn drawn(&self) -> &[v1::Drawn] {
        &self.drawn
    }

    /// What entered and left since the last frame, if the view asked for presence.
    pub fn events(&self) -> &[v1::PresenceEvent] {
        &self.events
    }

    /// The entities that own a pixel, sorted, if the view asked for ids.
    pub fn ids(&self) -> &[String] {
        &self.ids
    }

    /// The entity that owns a pixel. `None` where nothing is drawn, outside the frame, and without ids.
    pub fn entity_at(&self, x: u32, y: u32) -> Option<&str> {
        let (_, ids) = self.image(OutputKind::Id).ok().filter(|_| x < self.width())?;
        let id = ids.as_chunks::<4>().0.get(y as usize * self.width() as usize + x as usize)?;
        self.ids.get(u32::from_le_bytes(*id).checked_sub(1)? as usize).map(String::as_str)
    }

    /// An image as it was sent, raw or encoded.
    pub fn image(&self, kind: OutputKind) -> Result<(&v1::ImageInfo, &Bytes)> {
        let mut images = self.header.images.iter().zip(&self.images);
        let absent =
            || Error::local(Code::NotFound, format!("the frame has no {kind:?} image: its view asked for none"));
        images.find(|(info, _)| info.kind() == kind).ok_or_else(absent)
    }

    /// The bytes of all its images, as they were sent.
    pub fn image_bytes(&self) -> usize {
        self.images.iter().map(Bytes::len).sum()
    }

    fn plane<T: bytemuck::Pod>(&self, kind: OutputKind) -> Result<Plane<'_, T>> {
        Plane::new(self.width(), self.height(), Cow::Borrowed(self.image(kind)?.1))
    }

    /// The colour as sRGB RGBA with straight alpha, decoded if it came as a PNG or a JPEG.
    pub fn color(&self) -> Result<Plane<'_, [u8; 4]>> {
        let (info, bytes) = self.image(OutputKind::Color)?;
        let decoded = match info.encoding() {
            Encoding::Unspecified | Encoding::Raw => return self.plane(OutputKind::Color),
            Encoding::Png | Encoding::Jpeg => image::load_from_memory(bytes).map_err(Error::protocol)?,
            Encoding::H264 => return Err(Error::local(Code::Unimplemented, "H.264 frames need a video decoder")),
        };
        Plane::new(self.width(), self.height(), Cow::Owned(decoded.into_rgba8().into_raw()))
    }

    /// Linear RGB that is exposed but not tone mapped, multiplied by alpha, and then alpha.
    pub fn linear_color(&self) -> Result<Plane<'_, [f32; 4]>> {
        self.plane(OutputKind::LinearColor)
    }

    /// The depth of each pixel, in metres along the view axis. It is infinity where nothing is drawn.
    pub fn depth(&self) -> Result<Plane<'_, f32>> {
        self.plane(OutputKind::Depth)
    }

    /// The owner of each pixel: 0 where nothing is drawn, else `n` for `ids()[n - 1]`.
    pub fn id_image(&self) -> Result<Plane<'_, u32>> {
        self.plane(OutputKind::Id)
    }

    /// The world-space normal of each pixel. It is zero where nothing is drawn.
    pub fn normals(&self) -> Result<Plane<'_, Vec3>> {
        self.plane(OutputKind::Normal)
    }

    /// Ambient visibility and sun visibility, each from 0 to 255.
    pub fn occlusion(&self) -> Result<Plane<'_, [u8; 2]>> {
        self.plane(OutputKind::Occlusion)
    }

    /// The frame's colour as a PNG file.
    pub fn to_png(&self) -> Result<Bytes> {
        let (info, bytes) = self.image(OutputKind::Color)?;
        if info.encoding() == Encoding::Png {
            return Ok(bytes.clone());
        }
        let mut png = Vec::new();
        PngEncoder::new(&mut png)
            .write_image(self.color()?.as_flattened(), self.width(), self.height(), ExtendedColorType::Rgba8)
            .map_err(|error| Error::local(Code::Internal, format!("cannot encode a PNG: {error}")))?;
        Ok(png.into())
    }

    /// Writes the frame's colour to a PNG file.
    pub fn save_png(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        std::fs::write(path, self.to_png()?).map_err(|error| Error::file("write", path, &error))
    }
}

impl fmt::Debug for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Frame").field("header", &self.header).field("events", &self.events).finish_non_exhaustive()
    }
}
