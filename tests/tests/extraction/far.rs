//! Map coordinates: a scene millions of metres out looks as it does at the origin.

use glam::{DVec3, Quat, Vec3};
use oriel_client::{Camera, Edit, Entity, Import, Light, Material, Mesh, Primitive, View, World, v1};

use crate::support::*;

/// A float's steps are half a metre here.
const FAR: DVec3 = DVec3::new(5_173_000.2, 312.0, -4_412_345.7);

async fn yard(origin: DVec3) -> World {
    let thing = |id: &str, x: f64, y: f64| Entity::new(id).mesh("box").at_exact(origin + DVec3::new(x, y, 0.0));
    let entities = [
        thing("floor", 0.0, -0.35).scale([2.0, 0.1, 2.0]),
        thing("left", -0.13, 0.0).scale([0.05, 0.6, 0.05]),
        Entity::new("frame").at_exact(origin).rotation(Quat::from_rotation_y(0.3)),
        Entity::new("right").parent("frame").mesh("box").at([0.11, 0.0, 0.0]).scale([0.05, 0.6, 0.05]),
        Entity::new("lamp").parent("frame").light(Light::point(1.0)).at([0.3, 0.4, 0.3]),
    ];
    let cube = Mesh::new("box", Primitive::cuboid(Vec3::ONE).material("chalk"));
    world_with(Edit::new().put_material(Material::new("chalk")).put_mesh(cube).spawn_all(entities)).await
}

fn view(origin: DVec3) -> View {
    picture(Camera::look_at_exact(origin + DVec3::new(0.21, 0.33, 1.07), origin))
}

#[tokio::test]
async fn pictures_are_those_at_the_origin_also_after_an_export() {
    let (near, far, again) = (yard(DVec3::ZERO).await, yard(FAR).await, oriel_tests::world().await);
    again.import(Import::bytes("m", oriel_export::world(&far).await.unwrap().bytes).keep_ids()).await.unwrap();
    for shadows in [false, true] {
        let expected = near.render(view(DVec3::ZERO).shadows(shadows)).await.unwrap();
        assert_eq!(expected.ids(), ["floor", "left", "right"]);
        for world in [&far, &again] {
            let frame = world.render(view(FAR).shadows(shadows)).await.unwrap();
            let (found, expected) = (frame.color().unwrap(), expected.color().unwrap());
            let wrong = found.iter().zip(expected.iter()).filter(|(a, b)| a[0].abs_diff(b[0]) > 8).count();
            assert!(wrong < 60, "{wrong} pixels differ, with shadows {shadows}");
        }
    }
}

#[tokio::test]
async fn a_ray_and_a_new_parent_keep_their_millimetres() {
    let world = yard(FAR).await;
    let ray = v1::Ray { origin: Some(Vec3::new(-0.13, 1.0, 0.0).into()), direction: Some(Vec3::NEG_Y.into()) };
    let (rays, origin_offset) = (vec![ray], Some(FAR.into()));
    let request = v1::RaycastRequest { world: world.id().into(), rays, origin_offset, ..Default::default() };
    for parent in ["frame", ""] {
        world.edit(Edit::new().reparent("left", parent)).await.unwrap();
        let hit = world.client().render_service().raycast(request.clone()).await.unwrap().into_inner().hits.remove(0);
        let from_origin = v1::Offset::join(hit.position, hit.position_offset) - FAR;
        assert!(hit.entity == "left" && from_origin.abs_diff_eq(DVec3::new(-0.13, 0.3, 0.0), 1e-3), "{hit:?}");
    }
}

#[tokio::test]
async fn a_mask_and_an_undo_take_a_translation_with_its_offset() {
    let world = yard(FAR).await;
    let place = async || world.entity("left").await.unwrap().transform.unwrap().exact_translation();
    for target in [FAR + 0.01, DVec3::ONE] {
        let (before, moved) = (place().await, Entity::new("left").at_exact(target));
        let answer = world.edit(Edit::new().update_fields(moved, ["transform.translation"]).want_undo()).await.unwrap();
        assert!(place().await.abs_diff_eq(target, 1e-6));
        world.edit(answer.undo).await.unwrap();
        assert_eq!(place().await, before);
    }
}

#[tokio::test]
#[ignore = "needs ../shared/data"]
async fn two_posts_of_a_file_stand_apart_through_the_automatic_camera() {
    let world = oriel_tests::world().await;
    world.import(oriel_tests::shared("data/faults/far.gltf")).await.unwrap();
    let frame = world.render(picture(world.viewpoint(1.0).await.unwrap().camera())).await.unwrap();
    let mut across: Vec<_> = (0..96).map(|x| frame.entity_at(x, 48)).collect();
    across.dedup();
    assert!(matches!(across[..], [None, Some(left), None, Some(right), None] if left != right), "{across:?}");
}
