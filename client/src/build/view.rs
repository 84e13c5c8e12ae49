use glam::{Vec3, Vec4};
use oriel_proto::v1::{self, Encoding, OutputKind};

use super::{Camera, point, strings};

builder! {
    /// What to draw, and what to send back. It asks for statistics only, at 1280x720, until told otherwise.
    View(View)
}

impl View {
    /// A view through this camera.
    pub fn new(camera: impl Into<v1::Camera>) -> Self {
        Self(v1::View::default()).camera(camera)
    }

    /// A view from `eye` towards `target`.
    pub fn look_at(eye: impl Into<Vec3>, target: impl Into<Vec3>) -> Self {
        Self::new(Camera::look_at(eye, target))
    }

    /// Replaces the camera.
    pub fn camera(self, camera: impl Into<v1::Camera>) -> Self {
        self.with(|view| view.camera = Some(camera.into()))
    }

    /// Sets the size in pixels.
    pub fn size(self, width: u32, height: u32) -> Self {
        self.with(|view| (view.width, view.height) = (Some(width), Some(height)))
    }

    /// Shows this moment of the clips that entities play.
    pub fn time(self, seconds: f64) -> Self {
        self.with(|view| view.time = seconds)
    }

    /// In a latest stream, lets the time run on by this much a second.
    pub fn time_rate(self, rate: f64) -> Self {
        self.with(|view| view.time_rate = rate)
    }

    fn change_output(mut self, kind: OutputKind, change: impl FnOnce(&mut v1::Output)) -> Self {
        let outputs = &mut self.0.outputs;
        let index = outputs.iter().position(|output| output.kind() == kind).unwrap_or_else(|| {
            outputs.push(v1::Output { kind: kind.into(), ..Default::default() });
            outputs.len() - 1
        });
        change(&mut outputs[index]);
        self
    }

    /// Asks for an image of this kind.
    pub fn output(self, kind: OutputKind) -> Self {
        self.change_output(kind, |_| {})
    }

    /// Asks for colour, raw unless an encoding is chosen.
    pub fn color(self) -> Self {
        self.output(OutputKind::Color)
    }

    /// Asks for colour in this encoding. The quality is for JPEG and H.264: 1 to 100, or 0 for the default.
    pub fn encoded(self, encoding: Encoding, quality: u32) -> Self {
        self.change_output(OutputKind::Color, |output| (output.encoding, output.quality) = (encoding.into(), quality))
    }

    /// Asks for colour as a PNG.
    pub fn png(self) -> Self {
        self.encoded(Encoding::Png, 0)
    }

    /// Asks for colour as a JPEG of this quality, from 1 to 100.
    pub fn jpeg(self, quality: u32) -> Self {
        self.encoded(Encoding::Jpeg, quality)
    }

    /// In a stream, sends colour once more in this encoding when nothing has changed for a moment.
    pub fn at_rest(self, encoding: Encoding) -> Self {
        self.change_output(OutputKind::Color, |output| output.rest_encoding = encoding.into())
    }

    /// Asks for linear colour in floats, before tone mapping.
    pub fn linear_color(self) -> Self {
        self.output(OutputKind::LinearColor)
    }

    /// Asks for depth.
    pub fn depth(self) -> Self {
        self.output(OutputKind::Depth)
    }

    /// Asks which entity owns each pixel.
    pub fn ids(self) -> Self {
        self.output(OutputKind::Id)
    }

    /// Asks for world-space normals.
    pub fn normals(self) -> Self {
        self.output(OutputKind::Normal)
    }

    /// Asks for ambient and sun visibility.
    pub fn occlusion(self) -> Self {
        self.output(OutputKind::Occlusion)
    }

    /// Asks for the entities that survived culling.
    pub fn list_drawn(self) -> Self {
        self.with(|view| view.list_drawn = true)
    }

    /// Asks for presence events.
    pub fn presence(self, presence: v1::Presence) -> Self {
        self.with(|view| view.presence = presence.into())
    }

    /// Changes any render option.
    pub fn options(self, change: impl FnOnce(&mut v1::RenderOptions)) -> Self {
        self.with(|view| change(view.options.get_or_insert_default()))
    }

    /// Says how much culling runs.
    pub fn culling(self, culling: v1::Culling) -> Self {
        self.options(|options| options.culling = culling.into())
    }

    /// Culls and picks levels from this camera, while looking from the view's.
    pub fn culling_camera(self, camera: impl Into<v1::Camera>) -> Self {
        self.options(|options| options.culling_camera = Some(camera.into()))
    }

    /// Darkens corners, or does not.
    pub fn ambient_occlusion(self, on: bool) -> Self {
        self.options(|options| options.ambient_occlusion = on)
    }

    /// Draws sharp shadows, or none.
    pub fn shadows(self, on: bool) -> Self {
        self.options(|options| options.set_shadows(if on { v1::Shadows::Sharp } else { v1::Shadows::None }))
    }

    /// Traces soft shadows through the distance field.
    pub fn soft_shadows(self) -> Self {
        self.options(|options| options.set_shadows(v1::Shadows::DistanceField))
    }

    /// Adds a sun that lies in this direction.
    pub fn sun(self, towards: impl Into<Vec3>) -> Self {
        self.options(|options| options.sun = Some(point(towards)))
    }

    /// Adds a floor under the world that shows only shadow, or does not.
    pub fn ground(self, on: bool) -> Self {
        self.options(|options| options.ground = on)
    }

    /// Smooths edges in colour, or does not.
    pub fn antialias(self, on: bool) -> Self {
        self.options(|options| options.antialias = on)
    }

    /// Pins the distance field here, so that it does not follow the camera.
    pub fn field_center(self, center: impl Into<Vec3>) -> Self {
        self.options(|options| options.field_center = Some(point(center)))
    }

    /// Sets the error that virtualized meshes may show, in pixels. 0 draws full detail.
    pub fn pixel_error(self, pixels: f32) -> Self {
        self.options(|options| options.pixel_error = Some(pixels))
    }

    /// Multiplies the light before tone mapping.
    pub fn exposure(self, factor: f32) -> Self {
        self.options(|options| options.exposure = Some(factor))
    }

    /// Says how bright light maps to the screen.
    pub fn tone_mapping(self, mapping: v1::ToneMapping) -> Self {
        self.options(|options| options.tone_mapping = mapping.into())
    }

    /// Sets the linear RGBA colour where nothing is drawn.
    pub fn background(self, rgba: impl Into<Vec4>) -> Self {
        self.options(|options| options.background = Some(rgba.into().into()))
    }

    /// Outlines these entities, with their descendants.
    pub fn selection(self, ids: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.options(|options| options.selection = strings(ids))
    }

    /// Shows the pipeline's workings in the colour output.
    pub fn debug_view(self, debug_view: v1::DebugView) -> Self {
        self.options(|options| options.debug_view = debug_view.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kind_is_asked_for_once_however_it_is_said() {
        let view = View::look_at(Vec3::Z, Vec3::ZERO).at_rest(Encoding::Png).depth().jpeg(70).color().depth();
        let outputs: Vec<_> = view.outputs.iter().map(|o| (o.kind(), o.encoding(), o.rest_encoding())).collect();
        let raw = Encoding::Unspecified;
        assert_eq!(outputs, [(OutputKind::Color, Encoding::Jpeg, Encoding::Png), (OutputKind::Depth, raw, raw)]);
    }
}
