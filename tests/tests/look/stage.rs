//! A small stage: an orthographic camera on +Z that sees from -1 to 1, and pixel arithmetic.

use std::io::Cursor;

use glam::Vec3;
use image::{DynamicImage, ImageFormat, RgbaImage};
use oriel_client::v1::{self, environment_settings::Source};
use oriel_client::{Camera, Edit, Entity, Frame, Material, Mesh, Primitive, View, World};
use oriel_tests::shapes;

pub const SIDE: u32 = 64;

/// An orthographic view from +Z, on black and without tone mapping.
pub fn front_view() -> View {
    View::new(Camera::look_at([0.0, 0.0, 5.0], Vec3::ZERO).orthographic(2.0))
        .size(SIDE, SIDE)
        .color()
        .tone_mapping(v1::ToneMapping::None)
        .background([0.0, 0.0, 0.0, 1.0])
}

/// Where the centre of a pixel of the front view is, in the plane z = 0.
pub fn point_at(x: u32, y: u32) -> Vec3 {
    let along = |pixel: u32| (pixel as f32 + 0.5) / SIDE as f32 * 2.0 - 1.0;
    Vec3::new(along(x), -along(y), 0.0)
}

pub fn pixels() -> impl Iterator<Item = (u32, u32)> {
    (0..SIDE * SIDE).map(|n| (n % SIDE, n / SIDE))
}

pub async fn world_with(edit: Edit) -> World {
    let world = oriel_tests::world().await;
    world.edit(edit).await.unwrap();
    world
}

/// The entity, its mesh and its material all take the material's id.
pub fn thing(primitive: Primitive, material: Material) -> Edit {
    add(Edit::new(), primitive, material, Vec3::ZERO)
}

pub fn add(edit: Edit, primitive: Primitive, material: Material, at: impl Into<Vec3>) -> Edit {
    let id = material.id.clone();
    edit.put_mesh(Mesh::new(&id, primitive.material(&id))).put_material(material).put(Entity::new(&id).mesh(&id).at(at))
}

/// A quad that fills the front view.
pub fn wall() -> Primitive {
    shapes::quad(2.0, 2.0)
}

pub fn environment(source: Source, intensity: f32, rotation: f32) -> v1::WorldSettings {
    let environment = v1::EnvironmentSettings { source: Some(source), intensity: Some(intensity), rotation };
    v1::WorldSettings { environment: Some(environment), ..Default::default() }
}

pub fn uniform_light(radiance: f32) -> v1::WorldSettings {
    environment(Source::Color(Vec3::ONE.into()), radiance, 0.0)
}

pub fn encode(image: impl Into<DynamicImage>, format: ImageFormat) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    image.into().write_to(&mut file, format).unwrap();
    file.into_inner()
}

pub fn png(width: u32, height: u32, texel: impl Fn(u32, u32) -> [u8; 4]) -> Vec<u8> {
    encode(RgbaImage::from_fn(width, height, |x, y| texel(x, y).into()), ImageFormat::Png)
}

pub fn map(texture: &str) -> Option<v1::TextureInfo> {
    Some(v1::TextureInfo { texture: texture.into(), ..Default::default() })
}

pub fn srgb(linear: f32) -> f32 {
    let x = linear.clamp(0.0, 1.0);
    255.0 * if x <= 0.003_130_8 { 12.92 * x } else { 1.055 * x.powf(1.0 / 2.4) - 0.055 }
}

pub fn linear(byte: u8) -> f32 {
    let x = f32::from(byte) / 255.0;
    if x <= 0.04045 { x / 12.92 } else { ((x + 0.055) / 1.055).powf(2.4) }
}

/// Asserts that a pixel shows this linear colour, within `tolerance` steps of 255.
#[track_caller]
pub fn assert_within(frame: &Frame, (x, y): (u32, u32), expected: impl Into<Vec3>, tolerance: f32) {
    let (found, expected) = (frame.color().unwrap().at(x, y), expected.into().map(srgb));
    let error = (Vec3::new(found[0].into(), found[1].into(), found[2].into()) - expected).abs().max_element();
    assert!(error <= tolerance, "pixel ({x}, {y}) is {found:?}, not {expected}");
}

/// Asserts a pixel's colour, within what rounding to eight bits allows a driver.
#[track_caller]
pub fn assert_shows(frame: &Frame, pixel: (u32, u32), expected: impl Into<Vec3>) {
    assert_within(frame, pixel, expected, 1.25);
}

/// Appendix B of the glTF 2.0 specification, as it is written there, times the cosine.
pub fn brdf(base: Vec3, metallic: f32, roughness: f32, n: Vec3, v: Vec3, l: Vec3) -> Vec3 {
    use std::f32::consts::PI;
    let h = (l + v).normalize();
    let a2 = roughness.powi(4);
    let distribution = a2 / (PI * (n.dot(h).powi(2) * (a2 - 1.0) + 1.0).powi(2));
    let (nl, nv) = (n.dot(l).max(0.0), n.dot(v));
    let visibility = 0.5 / (nl * (nv * nv * (1.0 - a2) + a2).sqrt() + nv * (nl * nl * (1.0 - a2) + a2).sqrt());
    let (specular, grazing) = (Vec3::splat(distribution * visibility), (1.0 - v.dot(h).abs()).powi(5));
    let dielectric = (base / PI).lerp(specular, 0.04 + 0.96 * grazing);
    let metal = specular * (base + (1.0 - base) * grazing);
    dielectric.lerp(metal, metallic) * nl
}
