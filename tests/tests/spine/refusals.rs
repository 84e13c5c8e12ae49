//! Bad input is named, changes nothing, and leaves the server serving.

use glam::Vec3;
use oriel_client::{Camera, Code, Edit, Entity, Mesh, Primitive, View, v1};

#[tokio::test]
async fn a_bad_op_is_named_with_its_field_and_nothing_applies() {
    let world = oriel_tests::world().await;
    world.edit(Edit::new().spawn(Entity::new("a")).spawn(Entity::new("b").parent("a"))).await.unwrap();
    let truncated = world.upload(&b"glTF\x02\0\0\0\xff\xff\0\0\x10"[..]).await.unwrap().to_string();
    let import = v1::GltfImport { root: "r".into(), blob: truncated, ..Default::default() };
    let past = Mesh::new("m", Primitive::new([Vec3::X, Vec3::Y, Vec3::Z]).indices([0, 1, 3]));
    let good = || Edit::new().spawn(Entity::new("c"));
    let cases = [
        (good().put(Entity::new("a").at(Vec3::NAN)), Code::InvalidArgument, "ops[1].put.transform.translation.x"),
        (good().put_mesh(past), Code::InvalidArgument, "ops[1].put_mesh.levels[0].primitives[0].indices"),
        (good().update(Entity::new("a").parent("b")), Code::InvalidArgument, "ops[1].update.set.parent"),
        (good().despawn("nobody"), Code::NotFound, "ops[1].despawn"),
        (good().op(v1::op::Kind::ImportGltf(import)), Code::InvalidArgument, "ops[1].import_gltf"),
    ];
    for (edit, code, field) in cases {
        let error = world.edit(edit).await.unwrap_err();
        assert!(error.code() == code && error.field().unwrap().starts_with(field), "{error}");
        let info = world.info().await.unwrap();
        assert_eq!((info.revision, info.entities), (1, 2));
    }
}

#[tokio::test]
async fn a_bad_view_is_named_with_its_field() {
    let world = oriel_tests::world().await;
    let good = || View::look_at(Vec3::Z, Vec3::ZERO).size(3, 2).color();
    let cases = [
        (good().size(0, 2), "view.width"),
        (good().camera(Camera::look_at(Vec3::NAN, Vec3::ZERO)), "view.camera.look_at.eye.x"),
        (good().camera(Camera::look_at(Vec3::Z, Vec3::Z)), "view.camera.look_at.target"),
        (good().camera(Camera::look_at(Vec3::Z, Vec3::ZERO).fov_y(60.0)), "view.camera.projection.fov_y"),
        (good().camera(Camera::entity("nobody")), "view.camera.entity"),
        (good().pixel_error(-1.0), "view.options.pixel_error"),
        (good().options(|options| options.culling = 99), "view.options.culling"),
    ];
    for (view, field) in cases {
        let error = world.render(view).await.unwrap_err();
        assert_eq!(error.field(), Some(field), "{error}");
    }
    assert_eq!(world.render(good()).await.unwrap().color().unwrap().len(), 6);
}
