//! Pictures to look at by world coordinates, and ways to compare them.

use std::io::Cursor;

use glam::{Vec2, Vec3};
use oriel_client::v1::{self, ToneMapping};
use oriel_client::{Camera, Edit, Frame, Import, View, World};

pub type Pixel = [u8; 4];

/// A new world with the model under the root "m".
pub async fn load(import: impl Into<Import>) -> World {
    let (world, import) = (oriel_tests::world().await, import.into());
    let name = import.root_id().to_owned();
    world.import(import.root("m")).await.unwrap_or_else(|error| panic!("{name}: {error}"));
    world
}

pub async fn load_glb(glb: impl Into<Vec<u8>>) -> World {
    load(Import::bytes("m", glb.into())).await
}

/// One of Khronos's samples, in the form `variant`.
pub fn sample(name: &str, variant: &str) -> std::path::PathBuf {
    let extension = if variant == "glTF-Binary" { "glb" } else { "gltf" };
    oriel_tests::shared(&format!("data/gltf/samples/{name}/{variant}/{name}.{extension}"))
}

/// Lights the world evenly in white, so that like surfaces look alike wherever they are.
pub async fn whiten(world: &World) {
    let source = Some(v1::environment_settings::Source::Color(Vec3::ONE.into()));
    let environment = Some(v1::EnvironmentSettings { source, ..Default::default() });
    world.edit(Edit::new().settings(v1::WorldSettings { environment, ..Default::default() })).await.unwrap();
}

/// A small view of the whole world, from in front and a little to the side.
pub async fn overview(world: &World) -> View {
    let (min, max) = world.bounds().await.unwrap().unwrap();
    View::new(oriel_client::Viewpoint::around(min, max, 1.0).camera()).size(96, 96).color().ids()
}

/// The share of pixels in which some channel differs by more than `tolerance`.
pub fn difference(a: &Frame, b: &Frame, tolerance: u8) -> f32 {
    let (a, b) = (a.color().unwrap(), b.color().unwrap());
    a.iter().zip(b.iter()).filter(|(a, b)| !alike(**a, **b, tolerance)).count() as f32 / a.len() as f32
}

pub fn alike(a: Pixel, b: Pixel, tolerance: u8) -> bool {
    a.iter().zip(b).all(|(a, b)| a.abs_diff(b) <= tolerance)
}

pub fn coverage(frame: &Frame) -> f32 {
    let ids = frame.id_image().unwrap();
    ids.iter().filter(|&&id| id != 0).count() as f32 / ids.len() as f32
}

/// The channels that stand out, as in "rg" for yellow. Grey, white and black give "".
pub fn hue([red, green, blue, _]: Pixel) -> String {
    let (low, high) = (red.min(green).min(blue), red.max(green).max(blue));
    let stands_out = |value: u8| high - low > 60 && value - low > (high - low) / 3 * 2;
    [(red, 'r'), (green, 'g'), (blue, 'b')]
        .into_iter()
        .filter(|&(value, _)| stands_out(value))
        .map(|(_, name)| name)
        .collect()
}

/// Four texels: red and green above, blue and yellow below.
pub fn quadrants(format: image::ImageFormat) -> Vec<u8> {
    let texels = [[255, 0, 0], [0, 255, 0], [0, 0, 255], [255, 255, 0]].concat();
    let mut file = Cursor::new(Vec::new());
    image::RgbImage::from_raw(2, 2, texels).unwrap().write_to(&mut file, format).unwrap();
    file.into_inner()
}

/// An orthographic picture down -Z, without tone mapping.
pub struct Elevation {
    pub frame: Frame,
    top_left: Vec2,
    pixel: f32,
}

impl Elevation {
    const SIDE: u32 = 400;

    /// It shows a square of side `span` around `center`.
    pub async fn of(world: &World, center: [f32; 2], span: f32) -> Self {
        Self::adjusted(world, center, span, |view| view).await
    }

    pub async fn adjusted(world: &World, [x, y]: [f32; 2], span: f32, adjust: impl FnOnce(View) -> View) -> Self {
        let camera = Camera::look_at([x, y, 20.0], [x, y, 0.0]).orthographic(span);
        let view = View::new(camera).size(Self::SIDE, Self::SIDE).color().ids().tone_mapping(ToneMapping::None);
        let frame = world.render(adjust(view)).await.unwrap();
        Self { frame, top_left: Vec2::new(x - span / 2.0, y + span / 2.0), pixel: span / Self::SIDE as f32 }
    }

    pub fn pixel_at(&self, [x, y]: [f32; 2]) -> (u32, u32) {
        (((x - self.top_left.x) / self.pixel) as u32, ((self.top_left.y - y) / self.pixel) as u32)
    }

    pub fn color(&self, point: [f32; 2]) -> Pixel {
        let (x, y) = self.pixel_at(point);
        self.frame.color().unwrap().at(x, y)
    }

    pub fn entity(&self, point: [f32; 2]) -> Option<&str> {
        let (x, y) = self.pixel_at(point);
        self.frame.entity_at(x, y)
    }

    /// The share of a rectangle's pixels that pass the test.
    pub fn share(&self, [left, bottom]: [f32; 2], [right, top]: [f32; 2], test: impl Fn(Pixel) -> bool) -> f32 {
        let ((x0, y0), (x1, y1)) = (self.pixel_at([left, top]), self.pixel_at([right, bottom]));
        let color = self.frame.color().unwrap();
        let passed =
            (y0..y1).flat_map(|y| (x0..x1).map(move |x| (x, y))).filter(|&(x, y)| test(color.at(x, y))).count();
        passed as f32 / ((x1 - x0) * (y1 - y0)) as f32
    }

    pub fn hue_share(&self, bottom_left: [f32; 2], top_right: [f32; 2], wanted: &str) -> f32 {
        self.share(bottom_left, top_right, |pixel| hue(pixel) == wanted)
    }
}
