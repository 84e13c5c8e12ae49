//! Poses against closed forms.

use std::f32::consts::{FRAC_PI_2, PI};

use glam::{Mat4, Quat, Vec3};
use oriel_client::{
    Animation, Camera, Channel, Clip, Code, Edit, Entity, Light, Material, Mesh, Primitive, View, World,
};
use oriel_tests::shapes::quad;

use crate::support::*;

/// The rig "rig" plays the channel on itself.
async fn playing(channel: Channel, animation: Animation) -> World {
    let rig = Entity::new("rig").mesh("quad").animation(animation);
    world_with(basics().put_clip(Clip::new("clip").channel(channel)).spawn(rig)).await
}

/// Where a ray down -Z meets something.
async fn height_at(world: &World, [x, y]: [f32; 2], time: f64) -> Option<f32> {
    let view = View::new(Camera::look_at([x, y, 100.0], [x, y, 0.0]).orthographic(0.001)).size(1, 1).time(time);
    let picked = world.pick(view.clone(), [[0.5, 0.5]]).await.unwrap().remove(0).map(|hit| hit.position.z);
    let drawn = 100.0 - world.render(view.depth()).await.unwrap().depth().unwrap().at(0, 0);
    assert!(picked.map_or(drawn.is_infinite(), |z| (z - drawn).abs() < 1e-2), "picked {picked:?}, drawn {drawn}");
    picked
}

async fn assert_heights(world: &World, at: [f32; 2], expected: impl IntoIterator<Item = (f64, f32)>) {
    for (time, expected) in expected {
        let found = height_at(world, at, time).await.unwrap_or(f32::NAN);
        assert!((found - expected).abs() < 1e-4, "at {time} s: {found} is not {expected}");
    }
}

fn rising() -> Channel {
    Channel::new("transform.translation", [(1.0, [0.0, 0.0, 2.0]), (3.0, [0.0, 0.0, 6.0]), (4.0, [0.0, 0.0, 1.0])])
}

#[tokio::test]
async fn each_interpolation_follows_its_formula() {
    let linear = playing(rising(), Animation::playing("clip")).await;
    assert_heights(&linear, [0.0; 2], [(0.5, 2.0), (1.5, 3.0), (3.0, 6.0), (3.2, 5.0)]).await;
    let stepped = playing(rising().stepped(), Animation::playing("clip")).await;
    assert_heights(&stepped, [0.0; 2], [(0.5, 2.0), (2.99, 2.0), (3.0, 6.0), (3.9, 6.0)]).await;

    // A Hermite spline through a cubic's values and slopes is that cubic.
    let (cubic, slope) = (|t: f32| t.powi(3) - 4.0 * t, |t: f32| 3.0 * t * t - 4.0);
    let keys = [0.0, 0.5, 3.0].map(|t| (t, [slope(t), cubic(t), slope(t)].map(|z| [0.0, 0.0, z])));
    let spline = playing(Channel::spline("transform.translation", keys), Animation::playing("clip")).await;
    assert_heights(&spline, [0.0; 2], [0.2, 0.5, 1.0, 2.7].map(|t| (f64::from(t), cubic(t)))).await;
}

#[tokio::test]
async fn a_rotation_goes_the_shorter_way_at_an_even_rate() {
    let keys = [(0.0, Quat::IDENTITY.to_array()), (2.0, (-Quat::from_rotation_y(-2.0)).to_array())];
    let world = playing(Channel::new("transform.rotation", keys), Animation::playing("clip")).await;
    assert_heights(&world, [0.1, 0.0], [0.25f32, 0.5, 1.2].map(|t| (f64::from(t), 0.1 * t.tan()))).await;
}

#[tokio::test]
async fn start_speed_and_looping_map_the_views_time_onto_the_clip() {
    let clip = || Animation::playing("clip");
    let cases = [
        (clip(), [(-3.0, 2.0), (5.5, 3.0), (4e8 + 1.5, 3.0)]),
        (clip().once(), [(1.5, 3.0), (4.0, 1.0), (99.0, 1.0)]),
        (clip().start(10.0).speed(2.0), [(3.0, 2.0), (11.0, 4.0), (13.0, 4.0)]),
        (clip().speed(-1.0).once(), [(0.0, 1.0), (1.5, 5.0), (9.0, 2.0)]),
        (Animation::default(), [(0.0, 0.0), (1.5, 0.0), (3.0, 0.0)]),
    ];
    for (animation, expected) in cases {
        let world = playing(rising(), animation).await;
        assert_heights(&world, [0.0; 2], expected).await;
        assert_eq!(world.info().await.unwrap().revision, 1);
        assert_eq!(world.entity("rig").await.unwrap().transform, None);
    }
}

/// A strip from x = 0 to 2. Its middle follows "root" and "elbow" equally, and its end the elbow, which is at x = 1.
fn arm(node: Entity) -> Edit {
    let strip = Primitive::new([0.0, 1.0, 2.0].into_iter().flat_map(|x| [[x, -0.5, 0.0], [x, 0.5, 0.0]]))
        .indices([0, 2, 1, 1, 2, 3, 2, 4, 3, 3, 4, 5])
        .joints([0.0, 0.0, 1.0, 1.0, 2.0, 2.0].map(|share| [(0, 2.0 - share), (1, share)]));
    let mesh = Mesh::new("arm", strip).joint("root", Mat4::IDENTITY).joint("elbow", Mat4::from_translation(-Vec3::X));
    let turn = [0.0, 1.0].map(|t| (t, Quat::from_rotation_y(-t).to_array()));
    let clip = Clip::new("bend").channel(Channel::new("transform.rotation", turn).target("elbow"));
    let lift = Channel::new("transform.translation", [(0.0, [1.0, 0.0, 0.0]), (1.0, [1.0, 0.0, 4.0])]).target("elbow");
    Edit::new().put_mesh(mesh).put_clip(clip).put_clip(Clip::new("lift").channel(lift)).spawn_all([
        Entity::new("rig").animation(Animation::playing("bend")).at([0.0, 0.0, 5.0]),
        Entity::new("root").parent("rig").animation_target("root"),
        Entity::new("elbow").parent("root").animation_target("elbow").at(Vec3::X),
        node.parent("rig").mesh("arm"),
    ])
}

#[tokio::test]
async fn joints_alone_place_a_skin_whatever_its_own_transform() {
    let own = Entity::new("skin");
    for node in [own.clone(), own.clone().at([7.0, 8.0, 9.0]).scale([-2.0, 1.0, 1.0]), own.scale(Vec3::ZERO)] {
        let world = world_with(arm(node)).await;
        assert_heights(&world, [1.5, 0.0], [0.0f32, 0.3, 0.9].map(|t| (f64::from(t), 5.0 + 0.5 * t.tan()))).await;
        world.edit(Edit::new().update(Entity::new("rig").animation(Animation::playing("lift")))).await.unwrap();
        assert_heights(&world, [0.5, 0.0], [(0.5, 5.5)]).await;
        assert_heights(&world, [1.5, 0.0], [(0.5, 6.5)]).await;
    }
}

#[tokio::test]
async fn a_copy_of_a_rig_plays_on_its_own() {
    let world = world_with(arm(Entity::new("skin"))).await;
    let later = Entity::new("twin").at([0.0, 2.0, 0.0]).animation(Animation::playing("bend").start(0.5));
    world.edit(Edit::new().duplicate("rig", "twin").update(later).rename("elbow", "hinge")).await.unwrap();
    assert_heights(&world, [1.5, 0.0], [(0.75, 5.0 + 0.5 * 0.75f32.tan())]).await;
    assert_heights(&world, [1.5, 2.0], [(0.75, 0.5 * 0.25f32.tan())]).await;
}

#[tokio::test]
async fn morph_weights_come_from_the_clip_else_the_entity_else_the_mesh() {
    let sheet = quad(1.0, 1.0).morph_target([Vec3::Z; 4]).morph_target([Vec3::Z * 10.0; 4]);
    let blend = Channel::new("morph.weights", [(0.0, [0.0, 1.0]), (1.0, [2.0, 0.0])]);
    let entities = [
        Entity::new("plain"),
        Entity::new("own").at(Vec3::X * 2.0).weights([3.0]),
        Entity::new("playing").at(Vec3::X * 4.0).weights([3.0]).animation(Animation::playing("blend")),
    ];
    let mesh = Mesh::new("sheet", sheet).with(|mesh| mesh.weights = vec![0.5, 0.25]);
    let assets = Edit::new().put_mesh(mesh).put_clip(Clip::new("blend").channel(blend));
    let world = world_with(assets.spawn_all(entities.map(|entity| entity.mesh("sheet")))).await;
    for (x, height) in [(0.0, 3.0), (2.0, 3.0), (4.0, 0.5 + 7.5)] {
        assert_heights(&world, [x, 0.0], [(0.25, height)]).await;
    }
}

#[tokio::test]
async fn a_material_changes_only_in_the_rig_that_plays_it() {
    let fade = Channel::new("base_color", [(0.0, [1.0, 0.0, 0.0, 1.0]), (1.0, [0.0, 0.0, 1.0, 1.0])]).material("red");
    let world = playing(fade, Animation::playing("clip").once()).await;
    world.edit(Edit::new().spawn(Entity::new("other").mesh("quad").at(Vec3::X * 2.0))).await.unwrap();
    for (time, color) in [(1.0, BLUE), (0.5, [188, 0, 188, 255]), (0.0, RED)] {
        let frame = world.render(front().time(time)).await.unwrap();
        assert_eq!([0.0, 2.0].map(|x| color_at(&frame, x)), [color, RED]);
    }
}

#[tokio::test]
async fn lights_cameras_and_visibility_play_too() {
    let clip = Clip::new("clip")
        .channel(Channel::new("light.intensity", [(0.0, [0.0]), (4.0, [4.0])]).target("sun"))
        .channel(Channel::new("camera.fov_y", [(0.0, [FRAC_PI_2]), (4.0, [0.2])]).target("eye"))
        .channel(Channel::new("hidden", [(0.0, [0.0]), (3.0, [1.0])]).stepped().target("wall"));
    let scene = |lux: f32, fov_y: f32, animation: Animation| {
        let lens = Camera::entity("").fov_y(fov_y).projection.unwrap();
        let parts = [
            Entity::new("sun").animation_target("sun").light(Light::directional(lux)),
            Entity::new("eye").animation_target("eye").camera(lens).at(Vec3::Z * 2.0),
            Entity::new("wall").animation_target("wall").mesh("quad").material("chalk"),
        ];
        let assets = basics().put_material(Material::new("chalk")).put_clip(clip.clone());
        assets.spawn(Entity::new("rig").animation(animation)).spawn_all(parts.map(|part| part.parent("rig")))
    };
    let world = world_with(scene(PI, 1.0, Animation::playing("clip"))).await;
    let twin = world_with(scene(2.0, (FRAC_PI_2 + 0.2) / 2.0, Animation::default())).await;
    let view = picture(Camera::entity("eye")).time(2.0);
    let (played, built) = (world.render(&view).await.unwrap(), twin.render(&view).await.unwrap());
    assert!(*played.color().unwrap() == *built.color().unwrap() && played.ids() == ["wall"]);
    assert_eq!(world.render(view.time(3.5)).await.unwrap().ids(), [""; 0]);
}

#[tokio::test]
async fn bad_clips_are_refused_with_their_place() {
    let world = playing(rising(), Animation::playing("clip")).await;
    let cases = [
        (vec![Channel::new("transform.colour", [(0.0, [0.0])])], "channels[0].property"),
        (vec![Channel::new("transform.scale", [(0.0, [1.0, 1.0])])], "channels[0].values"),
        (vec![Channel::new("transform.scale", [(0.0, [f32::NAN; 3])])], "channels[0].values"),
        (vec![Channel::new("hidden", [(1.0, [0.0]), (0.5, [1.0])])], "channels[0].times"),
        (vec![Channel::new::<1>("hidden", [])], "channels[0].times"),
        (vec![rising(), rising()], "channels[1].property"),
    ];
    for (channels, field) in cases {
        let clip = channels.into_iter().fold(Clip::new("clip"), Clip::channel);
        let error = world.edit(Edit::new().put_clip(clip)).await.unwrap_err();
        assert!(error.code() == Code::InvalidArgument && error.field().unwrap().contains(field), "{field}: {error}");
    }
    assert_eq!(world.render(front().time(f64::NAN)).await.unwrap_err().field(), Some("view.time"));
    assert_heights(&world, [0.0; 2], [(1.5, 3.0)]).await;

    let undo = world.edit(Edit::new().remove_clip("clip").want_undo()).await.unwrap().undo;
    let error = world.render(front()).await.unwrap_err();
    assert!(error.code() == Code::FailedPrecondition && error.message().contains("\"clip\""), "{error}");
    world.edit(undo).await.unwrap();
    assert_heights(&world, [0.0; 2], [(1.5, 3.0)]).await;
}
