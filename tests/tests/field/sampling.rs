//! What `SampleField` says, and what is in the field.

use glam::{Quat, Vec3};
use oriel_client::{Code, Edit, Entity, Material, Mesh, Primitive, World, v1};

use crate::{block, check_samples, put, random_vector, sheet, workshop};

fn points_around(center: Vec3, half_size: f32) -> Vec<Vec3> {
    let mut random = fastrand::Rng::with_seed(1);
    (0..2000).map(|_| center + random_vector(&mut random, half_size)).collect()
}

fn distance_to_box(offset: Vec3, size: Vec3) -> f32 {
    let beyond = offset.abs() - size / 2.0;
    beyond.max(Vec3::ZERO).length() + beyond.max_element().min(0.0)
}

fn field_settings(levels: u32, resolution: u32, cell_size: f32) -> Edit {
    let field = v1::FieldSettings { levels: Some(levels), resolution: Some(resolution), cell_size: Some(cell_size) };
    Edit::new().settings(v1::WorldSettings { field: Some(field), ..Default::default() })
}

/// Whether the field has something at the origin.
async fn is_occupied(world: &World) -> bool {
    world.sample_field(Vec3::ZERO, [Vec3::ZERO]).await.unwrap()[0].distance < 0.0
}

#[tokio::test]
async fn a_ball_is_within_a_cell_also_ten_kilometres_out() {
    let world = workshop().await;
    for center in [Vec3::new(-3.1, -0.7, -9.9), Vec3::new(10_000.0, 12.3, -10_000.0)] {
        put(&world, [Entity::new("ball").mesh("ball").scale(Vec3::splat(2.0)).at(center)]).await;
        let points = points_around(center, 3.0);
        assert!(check_samples(&world, center, &points, |point| point.distance(center) - 2.0).await > 500);
    }
}

#[tokio::test]
async fn a_stretched_mirrored_and_turned_box_keeps_its_distance_and_sign() {
    let world = workshop().await;
    let (scale, rotation) = (Vec3::new(-6.0, 1.5, 3.0), Quat::from_scaled_axis(Vec3::new(0.3, 0.8, -0.5)));
    put(&world, [Entity::new("turned").rotation(rotation), block("box", scale, Vec3::ZERO).parent("turned")]).await;
    let exact = |point| distance_to_box(rotation.inverse() * point, scale.abs());
    assert!(check_samples(&world, Vec3::ZERO, &points_around(Vec3::ZERO, 3.0), exact).await > 500);
    assert!(is_occupied(&world).await);
}

#[tokio::test]
async fn a_thin_floor_and_a_lone_quad_are_in_every_level() {
    let world = workshop().await;
    let (floor, quad) = (Vec3::new(20.0, 0.05, 20.0), Vec3::new(0.1, 2.13, 0.2));
    put(&world, [block("floor", floor, Vec3::ZERO), sheet("quad", 2.0, quad)]).await;
    let exact =
        |point: Vec3| distance_to_box(point, floor).min(distance_to_box(point - quad, Vec3::new(2.0, 0.0, 2.0)));
    for (away, cell_size) in [(0.0, 0.25), (12.0, 0.5), (24.0, 1.0), (48.0, 2.0)] {
        assert!(check_samples(&world, Vec3::X * away, &points_around(Vec3::Y, 3.0), exact).await > 500);
        assert_eq!(world.sample_field(Vec3::X * away, [quad]).await.unwrap()[0].cell_size, cell_size);
    }
}

#[tokio::test]
async fn only_what_is_shown_ready_and_in_the_stage_is_in_the_field() {
    let world = workshop().await;
    let cube = || block("cube", Vec3::ONE, Vec3::ZERO).parent("parent");
    put(&world, [Entity::new("parent")]).await;
    for (entity, expected) in [
        (cube(), true),
        (cube().stages([v1::Stage::Camera]), false),
        (cube().stages([v1::Stage::DistanceField]), true),
        (cube().portal_mode(v1::PortalMode::Ignore), false),
        (cube(), true),
        (cube().hidden(true), false),
        (cube().material("late"), false),
    ] {
        put(&world, [entity.clone()]).await;
        assert_eq!(is_occupied(&world).await, expected, "{entity:?}");
    }
    let extraction = v1::ExtractionSettings { stages: vec![v1::Stage::Camera.into()], ..Default::default() };
    let stages =
        |extraction| Edit::new().settings(v1::WorldSettings { extraction: Some(extraction), ..Default::default() });
    for (edit, expected) in [
        (Edit::new().put_material(Material::new("late")), true),
        (Edit::new().put(Entity::new("parent").hidden(true)), false),
        (Edit::new().put(Entity::new("parent").at(Vec3::X * 5.0)), false),
        (Edit::new().put(Entity::new("parent")), true),
        (stages(extraction), false),
        (stages(v1::ExtractionSettings::default()), true),
        (Edit::new().remove_mesh("cube"), false),
        (Edit::new().put_mesh(Mesh::new("cube", Primitive::cuboid(Vec3::ONE)).empty_level()), true),
        (Edit::new().despawn("parent"), false),
    ] {
        world.edit(&edit).await.unwrap();
        assert_eq!(is_occupied(&world).await, expected, "{edit:?}");
    }
}

#[tokio::test]
async fn the_primitives_of_a_mesh_close_it_together() {
    let world = workshop().await;
    let corners = [Vec3::ONE, Vec3::new(1.0, -1.0, -1.0), Vec3::new(-1.0, 1.0, -1.0), Vec3::new(-1.0, -1.0, 1.0)];
    let faces =
        [[0, 1, 2], [0, 3, 1], [0, 2, 3], [1, 3, 2]].map(|face| Primitive::new(face.map(|i: usize| corners[i])));
    put(&world, [Entity::new("solid").mesh("faces")]).await;
    for (count, closed) in [(4, true), (3, false)] {
        world.edit(Edit::new().put_mesh(Mesh::from_primitives("faces", &faces[..count]))).await.unwrap();
        assert_eq!(is_occupied(&world).await, closed);
    }
}

#[tokio::test]
async fn settings_change_the_cells() {
    let world = workshop().await;
    put(&world, [Entity::new("ball").mesh("ball")]).await;
    for (levels, resolution, cell_size) in [(1, 128, 0.03), (8, 16, 0.07), (2, 33, 0.4)] {
        world.edit(field_settings(levels, resolution, cell_size)).await.unwrap();
        let points = points_around(Vec3::ZERO, 1.2);
        assert!(check_samples(&world, Vec3::ZERO, &points, |point| point.length() - 1.0).await > 300);
        assert_eq!(world.sample_field(Vec3::X, [Vec3::X]).await.unwrap()[0].cell_size, cell_size);
    }
}

#[tokio::test]
async fn a_zero_nan_or_oversized_setting_is_refused_by_name() {
    let world = workshop().await;
    let revision = world.info().await.unwrap().revision;
    for (name, edit) in [
        ("levels", field_settings(0, 64, 0.25)),
        ("levels", field_settings(1000, 64, 0.25)),
        ("resolution", field_settings(4, 0, 0.25)),
        ("resolution", field_settings(4, 4096, 0.25)),
        ("cell_size", field_settings(4, 64, 0.0)),
        ("cell_size", field_settings(4, 64, -1.0)),
        ("cell_size", field_settings(4, 64, f32::NAN)),
        ("cell_size", field_settings(4, 64, 1e30)),
    ] {
        let error = world.edit(edit).await.unwrap_err();
        assert_eq!(error.code(), Code::InvalidArgument);
        assert!(error.message().contains(&format!("field.{name}")), "{error}");
    }
    assert_eq!(world.info().await.unwrap().revision, revision);
}

#[tokio::test]
async fn a_centre_or_point_that_is_not_finite_is_refused_by_name() {
    let world = workshop().await;
    for (name, center, point) in [("center", Vec3::NAN, Vec3::ZERO), ("points", Vec3::ZERO, Vec3::INFINITY)] {
        let error = world.sample_field(center, [point]).await.unwrap_err();
        assert_eq!(error.code(), Code::InvalidArgument);
        assert!(error.message().contains(name), "{error}");
    }
}
