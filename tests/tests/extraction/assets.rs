//! Which material a primitive takes, waiting for assets, and stages.

use glam::Vec3;
use oriel_client::{Code, Edit, Entity, Material, Mesh, Primitive, RenderTerms, StreamOptions, View, v1};
use oriel_tests::shapes::quad;

use crate::support::*;

fn square_at(x: f32) -> Primitive {
    let corners = [[-0.4, -0.4], [0.4, -0.4], [0.4, 0.4], [-0.4, 0.4]];
    Primitive::new(corners.map(|[dx, dy]| [x + dx, dy, 0.0])).indices([0, 1, 2, 0, 2, 3])
}

#[tokio::test]
async fn each_primitive_takes_its_override_else_its_own_material_else_the_fallback() {
    let primitives = [square_at(-2.0).material("red"), square_at(0.0).material("red"), square_at(2.0)];
    let entity = Entity::new("e").mesh("three").materials(["", "green"]);
    let world = world_with(basics().put_mesh(Mesh::from_primitives("three", primitives)).spawn(entity)).await;

    let frame = world.render(front()).await.unwrap();
    assert_eq!((frame.extraction().objects, frame.cull().instances), (3, 1));
    assert_eq!([color_at(&frame, -2.0), color_at(&frame, 0.0)], [RED, GREEN]);
    let [r, g, b, _] = color_at(&frame, 2.0);
    assert!(r > 40 && r.abs_diff(g) < 20 && r.abs_diff(b) < 20, "{r}, {g}, {b} is not grey");

    world.edit(extraction_settings(|settings| settings.fallback_material = "blue".into())).await.unwrap();
    let frame = world.render(front()).await.unwrap();
    assert_eq!([-2.0, 0.0, 2.0].map(|x| color_at(&frame, x)), [RED, GREEN, BLUE]);
}

#[tokio::test]
async fn an_entity_waits_for_its_mesh_its_material_and_its_texture_in_turn() {
    let world = world_with(Edit::new().spawn(Entity::new("early").mesh("late-mesh"))).await;
    let mut stream = world.stream(front(), StreamOptions::latest()).await.unwrap();
    let arrivals = [
        ("mesh \"late-mesh\"", Edit::new().put_mesh(Mesh::new("late-mesh", quad(1.0, 1.0).material("late-material")))),
        ("material \"late-material\"", Edit::new().put_material(Material::new("late-material").texture("t").unlit())),
        ("texture \"t\"", Edit::new().put_texture("t", png(2, |_, _| GREEN))),
    ];
    for (missing, arrival) in arrivals {
        let frame = stream.next().await.unwrap();
        assert_eq!((frame.extraction().waiting, frame.extraction().objects, frame.cull().not_ready), (1, 0, 1));
        assert!(!frame.is_complete() && frame.ids().is_empty());

        let refusal = world.render(front()).await.unwrap_err();
        assert_eq!(refusal.code(), Code::FailedPrecondition);
        assert!(refusal.message().contains(missing) && refusal.message().contains("early"), "{refusal}");
        assert!(!world.render_with(front(), RenderTerms::new().allow_incomplete()).await.unwrap().is_complete());
        let explained = world.explain(front(), "early").await.unwrap();
        assert_eq!(explained.verdict(), v1::Verdict::NotReady);
        assert!(explained.detail.contains(missing), "{}", explained.detail);
        world.edit(arrival).await.unwrap();
    }
    let frame = stream.next().await.unwrap();
    assert_eq!((frame.extraction().waiting, frame.extraction().created, frame.is_complete()), (0, 1, true));
    assert_eq!(color_at(&frame, 0.0), GREEN);

    world.edit(Edit::new().remove_texture("t")).await.unwrap();
    let frame = stream.next().await.unwrap();
    assert_eq!((frame.extraction().waiting, frame.extraction().destroyed, color_at(&frame, 0.0)), (1, 1, BLACK));
}

#[tokio::test]
async fn a_refusal_stays_short_however_much_is_missing() {
    let entities = (0..5000).map(|n| Entity::new(format!("e{n}")).mesh(format!("mesh-{n:04}")));
    let world = world_with(Edit::new().spawn_all(entities)).await;
    let refusal = world.render(View::new(from(5.0))).await.unwrap_err();
    assert!(refusal.message().contains("mesh-0000") && refusal.message().ends_with(" more"), "{refusal}");
    assert!(refusal.message().len() < 1000);
}

#[tokio::test]
async fn a_render_waits_for_the_environment_map() {
    let source = Some(v1::environment_settings::Source::Texture("sky".into()));
    let environment = Some(v1::EnvironmentSettings { source, ..Default::default() });
    let world = world_with(Edit::new().settings(v1::WorldSettings { environment, ..Default::default() })).await;
    let refusal = world.render(View::new(from(5.0))).await.unwrap_err();
    assert!(refusal.message().contains("texture \"sky\""), "{refusal}");
    world.edit(Edit::new().put_texture("sky", png(2, |_, _| BLUE))).await.unwrap();
    assert!(world.render(View::new(from(5.0))).await.unwrap().is_complete());
}

#[tokio::test]
async fn changing_a_reference_or_the_asset_behind_it_shows_in_the_next_frame() {
    let wide = Mesh::new("wide", quad(5.0, 1.0).material("green"));
    let world = world_with(basics().put_mesh(wide).spawn(Entity::new("e").mesh("quad"))).await;
    let (mut stream, _) = lockstep(&world, front()).await;
    let textured = Material::new("blue").texture("t").unlit();
    let steps = [
        (Edit::new().update(Entity::new("e").mesh("wide")), [GREEN, GREEN]),
        (Edit::new().update(Entity::new("e").mesh("wide").material("blue")), [BLUE, BLUE]),
        (Edit::new().put_material(paint("blue", RED)), [RED, RED]),
        (Edit::new().put_mesh(Mesh::new("wide", quad(1.0, 1.0))), [RED, BLACK]),
        (Edit::new().put_texture("t", png(2, |_, _| GREEN)).put_material(textured), [GREEN, BLACK]),
        (Edit::new().put_texture("t", png(2, |_, _| BLUE)), [BLUE, BLACK]),
    ];
    for (edit, colors) in steps {
        assert_eq!(again(&mut stream).await.extraction().updated, 0);
        world.edit(edit).await.unwrap();
        let frame = again(&mut stream).await;
        assert_eq!([color_at(&frame, 0.0), color_at(&frame, 2.0)], colors);
        assert_eq!(frame.extraction().updated, 1);
    }
}

#[tokio::test]
async fn stages_say_whether_the_camera_or_the_field_sees_an_object() {
    let at = |id: &str, x: f32| Entity::new(id).mesh("quad").at([x, 0.0, 0.0]);
    let entities = [
        at("camera", -2.0).stages([v1::Stage::Camera]),
        at("field", 0.0).stages([v1::Stage::DistanceField]),
        at("inherits", 2.0),
    ];
    let world = world_with(basics().spawn_all(entities)).await;
    let in_field = async || {
        let samples = world.sample_field(Vec3::ZERO, [-2.0, 0.0, 2.0].map(|x| Vec3::new(x, 0.0, 0.1))).await.unwrap();
        samples.iter().map(|sample| sample.distance < 0.4).collect::<Vec<_>>()
    };
    assert_eq!(world.render(front()).await.unwrap().ids(), ["camera", "inherits"]);
    assert_eq!(in_field().await, [false, true, true]);

    world.edit(extraction_settings(|settings| settings.push_stages(v1::Stage::DistanceField))).await.unwrap();
    let frame = world.render(front()).await.unwrap();
    assert_eq!((frame.ids(), frame.cull().hidden), (&["camera".to_owned()][..], 2));

    world.edit(extraction_settings(|settings| settings.push_stages(v1::Stage::Camera))).await.unwrap();
    assert_eq!(in_field().await, [false, true, false]);
}
