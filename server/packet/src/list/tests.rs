use glam::{Affine3A, Quat};
use oriel_scene::{AlphaMode, Material, Projection};

use super::*;

/// A name, a kind and a place.
type Thing = (String, usize, Affine3A);

/// Kinds 0 and 1 are opaque; kind 2 is blended and double-sided.
fn draws(things: &[Thing]) -> (Vec<Draw>, Vec<Arc<str>>) {
    let corners = [Vec3::NEG_ONE, Vec3::ONE, Vec3::X];
    let geometries =
        [[0, 1, 2], [0, 2, 1]].map(|indices| Arc::new(Geometry::from_triangles(&corners, &indices).unwrap()));
    let glass = Material {
        alpha_mode: AlphaMode::Blend,
        double_sided: true,
        hash: geometries[0].hash,
        ..Material::neutral_grey()
    };
    let materials = [Material::neutral_grey(), glass].map(Arc::new);
    let mut list = DrawList::new(&Camera::new(Vec3::ZERO, Quat::IDENTITY, Projection::default(), 64, 64));
    for (name, kind, world_from_object) in things.iter().cloned() {
        let geometry = &geometries[kind % 2];
        let entity = list.entity(name.into(), &geometry.bounds.transformed(&world_from_object));
        let instance =
            Instance { world_from_object, entity, level: 0, coverage: Coverage::Whole, selected: false, tint: None };
        list.push(geometry, &Surface::plain(materials[kind / 2].clone()), None, instance);
    }
    list.finish()
}

fn order(things: &[Thing]) -> Vec<(String, Faces)> {
    let (draws, names) = draws(things);
    let entries =
        draws.iter().flat_map(|draw| draw.instances.iter().map(move |instance| (instance.entity, draw.faces)));
    entries.map(|(entity, faces)| (names[entity.0 as usize].to_string(), faces)).collect()
}

fn ahead(distance: f32, scale: f32) -> Affine3A {
    Affine3A::from_scale_rotation_translation(Vec3::splat(scale), Quat::IDENTITY, Vec3::NEG_Z * distance)
}

#[test]
fn neither_arrival_order_nor_culling_reorders_instances() {
    let mut random = fastrand::Rng::with_seed(5);
    let thing =
        |n| (format!("thing {n}"), random.usize(..3), ahead(random.u8(1..12).into(), [1.0, -1.0][random.usize(..2)]));
    let mut things: Vec<Thing> = (0..300).map(thing).collect();
    let mut expected = order(&things);
    random.shuffle(&mut things);
    things.truncate(100);
    expected.retain(|(name, _)| things.iter().any(|thing| thing.0 == *name));
    assert_eq!(order(&things), expected);
}

#[test]
fn a_crowd_is_one_draw_and_its_mirror_images_another() {
    let things: Vec<Thing> = (0..1000).map(|n| (n.to_string(), 0, ahead(n as f32 + 2.0, 1.0))).collect();
    assert_eq!(draws(&things).0.len(), 1);
    let pair = [("a".into(), 0, ahead(5.0, 1.0)), ("b".into(), 0, ahead(5.0, -1.0))];
    assert_eq!(draws(&pair).0.iter().map(|draw| draw.mirrored).collect::<Vec<_>>(), [false, true]);
}

#[test]
fn opaque_goes_near_to_far_and_then_shells_go_far_side_to_near_side() {
    let things = [("inner", 2, 10.0, 1.0), ("far", 0, 50.0, 1.0), ("outer", 2, 10.0, 3.0), ("near", 1, 5.0, 1.0)];
    let things = things.map(|(name, kind, distance, scale)| (name.to_owned(), kind, ahead(distance, scale)));
    let (front, back) = (Faces::Front, Faces::Back);
    let expected =
        [("near", front), ("far", front), ("outer", back), ("inner", back), ("inner", front), ("outer", front)];
    assert_eq!(order(&things), expected.map(|(name, faces)| (name.to_owned(), faces)));
}
