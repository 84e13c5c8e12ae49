//! Mirroring, uneven scale and shear.

use glam::{Affine3A, Quat, Vec3};
use oriel_client::{Edit, Entity, Mesh, Primitive, v1};

use crate::support::*;

#[tokio::test]
async fn mirroring_a_parent_keeps_its_childs_faces_beside_a_plain_instance() {
    for detail in [v1::MeshDetail::AsGiven, v1::MeshDetail::Virtualized] {
        // A wedge with its tall side on the left: red from the front, and green from behind.
        let wedge = Primitive::new([[-1.0, -1.0, 0.0], [1.0, -1.0, 0.0], [-1.0, 1.0, 0.0]]);
        let faces = [wedge.clone().material("red"), wedge.indices([0, 2, 1]).material("green")];
        let entities = [
            Entity::new("plain").mesh("wedge").at([-1.5, 0.0, 0.0]),
            Entity::new("parent").at([1.5, 0.0, 0.0]),
            Entity::new("child").parent("parent").mesh("wedge"),
        ];
        let mesh = Mesh::from_primitives("wedge", faces).detail(detail);
        let world = world_with(basics().put_mesh(mesh).spawn_all(entities)).await;
        let (mut stream, before) = lockstep(&world, front().normals()).await;
        assert_eq!([-2.0, -1.0, 1.0, 2.0].map(|x| color_at(&before, x)), [RED, BLACK, RED, BLACK]);

        let mirror = Entity::new("parent").at([1.5, 0.0, 0.0]).scale([-1.0, 1.0, 1.0]);
        world.edit(Edit::new().update(mirror)).await.unwrap();
        let after = again(&mut stream).await;
        assert_eq!([-2.0, -1.0, 1.0, 2.0].map(|x| color_at(&after, x)), [RED, BLACK, BLACK, RED]);
        assert_eq!(count_pixels(&after, GREEN), 0);
        assert_eq!([after.entity_at(16, 48), after.entity_at(80, 48)], [Some("plain"), Some("child")]);
        assert!([16, 80].iter().all(|&x| after.normals().unwrap().at(x, 48).abs_diff_eq(Vec3::Z, 1e-2)));
    }
}

#[tokio::test]
async fn bounds_enclose_a_sheared_and_mirrored_box() {
    let (scale, turn) = (Vec3::new(-3.0, 0.5, 1.0), Quat::from_rotation_z(0.7) * Quat::from_rotation_x(0.4));
    let entities = [Entity::new("parent").scale(scale), Entity::new("e").parent("parent").mesh("box").rotation(turn)];
    let world =
        world_with(Edit::new().put_mesh(Mesh::new("box", Primitive::cuboid(Vec3::ONE))).spawn_all(entities)).await;

    let world_from_local = Affine3A::from_scale(scale) * Affine3A::from_quat(turn);
    let corner = |bits: u32| Vec3::from_array([1, 2, 4].map(|bit| if bits & bit == 0 { -0.5 } else { 0.5 }));
    let reach = (0..8).map(|bits| world_from_local.transform_point3(corner(bits))).fold(Vec3::ZERO, Vec3::max);
    let (min, max) = world.bounds().await.unwrap().unwrap();
    assert!(max.abs_diff_eq(reach, 1e-5) && min.abs_diff_eq(-reach, 1e-5), "{min} to {max}, not {reach}");
}
