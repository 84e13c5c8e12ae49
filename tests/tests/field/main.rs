//! The global distance field, as a client sees it.

mod ambient;
mod levels;
mod materials;
mod sampling;
mod scale;
mod shadows;
mod updates;

use glam::Vec3;
use oriel_client::{Camera, Edit, Entity, Frame, Mesh, Primitive, View, World, v1};
use oriel_tests::shapes;

/// A world with the meshes "cube" (1 m), "ball" (1 m in radius), "quad" (2 m, facing +Z) and nothing placed.
/// Its cells are 25 cm, whatever is put in it.
async fn workshop() -> World {
    let world = oriel_tests::world().await;
    let meshes =
        [("cube", Primitive::cuboid(Vec3::ONE)), ("ball", shapes::sphere(1.0, 32)), ("quad", shapes::quad(2.0, 2.0))];
    let edit = meshes.into_iter().fold(Edit::new(), |edit, (id, primitive)| edit.put_mesh(Mesh::new(id, primitive)));
    let field = Some(v1::FieldSettings { cell_size: Some(0.25), ..Default::default() });
    world.edit(edit.settings(v1::WorldSettings { field, ..Default::default() })).await.unwrap();
    world
}

async fn put(world: &World, entities: impl IntoIterator<Item = Entity>) {
    world.edit(entities.into_iter().fold(Edit::new(), Edit::put)).await.unwrap();
}

/// A single-sided square that faces up.
fn sheet(id: &str, size: f32, center: Vec3) -> Entity {
    Entity::new(id).mesh("quad").facing(Vec3::NEG_Y).scale(Vec3::splat(size / 2.0)).at(center)
}

fn block(id: &str, size: impl Into<Vec3>, center: impl Into<Vec3>) -> Entity {
    Entity::new(id).mesh("cube").scale(size).at(center)
}

/// A small view of the occlusion output, with both of its channels traced, and occlusion within a metre.
fn lit_view(camera: Camera) -> View {
    let view = View::new(camera).size(160, 90).occlusion().ambient_occlusion(true).soft_shadows();
    view.options(|options| options.ambient_occlusion_radius = Some(1.0))
}

/// Looks straight down on a square of `size` metres at 100 x 100 pixels, with +X to the right and +Z down. The field
/// is centred on the square.
fn plan_view(center: Vec3, size: f32, height: f32) -> View {
    let camera = Camera::look_at_with_up(center + Vec3::Y * height, center, Vec3::NEG_Z).orthographic(size);
    lit_view(camera).size(100, 100).field_center(center)
}

/// The ambient and the sun's visibility at a pixel, from 0 to 1.
fn visibility(frame: &Frame, x: u32, y: u32) -> (f32, f32) {
    frame.occlusion().unwrap().at(x, y).map(|byte| f32::from(byte) / 255.0).into()
}

fn random_vector(random: &mut fastrand::Rng, half_size: f32) -> Vec3 {
    (Vec3::new(random.f32(), random.f32(), random.f32()) * 2.0 - 1.0) * half_size
}

/// Checks the field at `points` against `exact`, and returns how many of them were within the band.
async fn check_samples(world: &World, center: Vec3, points: &[Vec3], exact: impl Fn(Vec3) -> f32) -> usize {
    let samples = world.sample_field(center, points.iter().copied()).await.unwrap();
    assert_eq!(samples.len(), points.len());
    for (&point, sample) in points.iter().zip(&samples) {
        let exact = exact(point);
        if sample.saturated {
            assert!(sample.distance == 0.0 || exact / sample.distance >= 1.0, "{sample:?} for {exact} at {point}");
        } else {
            assert!((sample.distance - exact).abs() <= sample.cell_size, "{sample:?} for {exact} at {point}");
        }
    }
    samples.iter().filter(|sample| !sample.saturated).count()
}
