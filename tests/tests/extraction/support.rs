use std::io::Cursor;

use glam::Vec3;
use oriel_client::{Camera, Edit, Frame, Material, Mesh, StreamOptions, View, ViewStream, World, v1};
use oriel_tests::shapes::quad;

pub const RED: [u8; 4] = [255, 0, 0, 255];
pub const GREEN: [u8; 4] = [0, 255, 0, 255];
pub const BLUE: [u8; 4] = [0, 0, 255, 255];
pub const BLACK: [u8; 4] = [0, 0, 0, 255];

/// A camera on the +Z axis that looks at the origin.
pub fn from(distance: f32) -> Camera {
    Camera::look_at(Vec3::Z * distance, Vec3::ZERO)
}

/// Shows unlit colours exactly, on black.
pub fn picture(camera: Camera) -> View {
    View::new(camera).size(96, 96).color().ids().tone_mapping(v1::ToneMapping::None).background([0.0, 0.0, 0.0, 1.0])
}

/// A picture of the square from -3 to 3 in X and Y, at 16 pixels a metre.
pub fn front() -> View {
    picture(from(5.0).orthographic(6.0))
}

/// The colour that [`front`] shows at a point on the X axis.
pub fn color_at(frame: &Frame, x: f32) -> [u8; 4] {
    frame.color().unwrap().at((48.0 + 16.0 * x) as u32, 48)
}

pub fn paint(id: &str, [r, g, b, _]: [u8; 4]) -> Material {
    Material::new(id).color([r, g, b].map(|channel| f32::from(channel) / 255.0)).unlit()
}

pub fn png(side: u32, texel: impl Fn(u32, u32) -> [u8; 4]) -> Vec<u8> {
    let image = image::RgbaImage::from_fn(side, side, |x, y| image::Rgba(texel(x, y)));
    let mut file = Cursor::new(Vec::new());
    image.write_to(&mut file, image::ImageFormat::Png).unwrap();
    file.into_inner()
}

/// The materials "red", "green" and "blue", and "quad": a red square of one metre.
pub fn basics() -> Edit {
    let paints = [paint("red", RED), paint("green", GREEN), paint("blue", BLUE)];
    paints.into_iter().fold(Edit::new(), Edit::put_material).put_mesh(Mesh::new("quad", quad(1.0, 1.0).material("red")))
}

pub async fn world_with(edit: Edit) -> World {
    let world = oriel_tests::world().await;
    world.edit(edit).await.unwrap();
    world
}

/// A lockstep stream, and its first frame.
pub async fn lockstep(world: &World, view: View) -> (ViewStream, Frame) {
    let mut stream = world.stream(view, StreamOptions::lockstep()).await.unwrap();
    let first = stream.next().await.unwrap();
    (stream, first)
}

/// The next frame of a stream, from the same camera.
pub async fn again(stream: &mut ViewStream) -> Frame {
    let camera = stream.view().camera.clone().unwrap();
    stream.render(camera).await.unwrap()
}

pub fn extraction_settings(change: impl FnOnce(&mut v1::ExtractionSettings)) -> Edit {
    let mut settings = v1::WorldSettings::default();
    change(settings.extraction.insert(v1::ExtractionSettings::default()));
    Edit::new().settings(settings)
}

pub fn drawn_ids(frame: &Frame) -> Vec<&str> {
    frame.drawn().iter().map(|drawn| drawn.entity.as_str()).collect()
}

pub fn count_pixels(frame: &Frame, color: [u8; 4]) -> usize {
    frame.color().unwrap().iter().filter(|&&pixel| pixel == color).count()
}
