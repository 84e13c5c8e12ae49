//! Every stage sees the posed world: a world that plays is drawn as a twin whose entities were put there by hand.

use fastrand::Rng;
use glam::{Mat4, Vec3};
use oriel_client::v1::{self, LodBand, Verdict};
use oriel_client::{Animation, Camera, Channel, Clip, Edit, Entity, Frame, Light, Material, Mesh, Portal, Primitive};
use oriel_client::{View, World};

use crate::support::*;

const SECONDS: f32 = 8.0;

/// The things that move, each from a place to a place.
const PATHS: [(&str, Vec3, Vec3); 4] = [
    ("walker", Vec3::new(-1.0, -1.0, -20.0), Vec3::new(1.0, -1.0, 4.0)),
    ("hand", Vec3::new(-32.0, 0.0, 2.0), Vec3::new(0.0, 0.0, 2.0)),
    ("screen", Vec3::new(8.0, 0.0, -1.0), Vec3::new(-8.0, 0.0, -1.0)),
    ("lamp", Vec3::new(0.0, 2.0, -16.0), Vec3::new(0.0, 2.0, 0.0)),
];

/// Two rooms. A walker with two levels goes from one to the other, a skinned glove comes in from far outside, an
/// occluder crosses the door, and a lamp moves. Each has a rig of its own, or with a `time` stands where it then is.
fn stage(time: Option<f32>) -> Edit {
    let door = Portal::new([[2.0, -2.0, -2.0], [-2.0, -2.0, -2.0], [-2.0, 2.0, -2.0], [2.0, 2.0, -2.0]]).to("far");
    let cube = Primitive::cuboid(Vec3::ONE).material("chalk");
    let glove = cube.clone().joints([[(0, 1.0)]; 24]);
    let mut edit = Edit::new()
        .put_material(Material::new("chalk"))
        .put_mesh(Mesh::new("box", cube.clone()))
        .put_mesh(Mesh::new("levels", cube).level([Primitive::cuboid([0.5; 3])]))
        .put_mesh(Mesh::new("glove", glove).joint("hand", Mat4::IDENTITY))
        .spawn_all([
            Entity::new("near").box_room([-40.0, -3.0, -2.0], [40.0, 3.0, 9.0]),
            Entity::new("far").box_room([-40.0, -3.0, -30.0], [40.0, 3.0, -2.0]),
            Entity::new("door").parent("near").portal(door),
            Entity::new("floor").mesh("box").at([0.0, -2.5, -8.0]).scale([20.0, 0.5, 32.0]),
            Entity::new("statue").parent("far").mesh("box").at([0.0, 0.5, -9.0]),
        ]);
    for (id, from, to) in PATHS {
        let keys = [(0.0, from.to_array()), (SECONDS, to.to_array())];
        let (rig, part) = (format!("{id} rig"), Entity::new(id).animation_target(id));
        let part = match id {
            "walker" => part.mesh("levels").lod(LodBand::default(), [(12.0, 0.0)]),
            "screen" => part.mesh("box").scale([2.0; 3]).sphere_occluder(0.5),
            "lamp" => part.light(Light::point(30.0).range(9.0)),
            _ => part,
        };
        let animation = time.map_or(Animation::playing(id), |_| Animation::default());
        edit = edit
            .put_clip(Clip::new(id).channel(Channel::new("transform.translation", keys).target(id)))
            .spawn(Entity::new(&rig).animation(animation))
            .spawn(part.parent(rig).at(from.lerp(to, time.unwrap_or(0.0) / SECONDS)));
    }
    edit.spawn(Entity::new("glove").parent("hand rig").mesh("glove"))
}

fn view() -> View {
    picture(Camera::look_at([0.3, 0.4, 8.0], Vec3::ZERO)).depth().list_drawn()
}

fn assert_alike(played: &Frame, placed: &Frame, time: f32) {
    assert_eq!((played.drawn(), played.ids()), (placed.drawn(), placed.ids()), "at {time}");
    assert!(*played.depth().unwrap() == *placed.depth().unwrap(), "depth at {time}");
    assert!(*played.color().unwrap() == *placed.color().unwrap(), "colour at {time}");
}

#[tokio::test]
async fn frames_at_any_times_in_any_order_are_those_of_a_world_that_stands_so() {
    let (world, mut rng, mut seen) = (world_with(stage(None)).await, Rng::with_seed(1), Vec::new());
    for round in 0..12 {
        // Quarters of a second are exact, so both worlds compute the same places.
        let time = f32::from(rng.u8(0..32)) / 4.0;
        let view = match round % 3 {
            0 => view(),
            1 => view().shadows(true),
            _ => view().ambient_occlusion(true).soft_shadows(),
        };
        let placed = world_with(stage(Some(time))).await.render(&view).await.unwrap();
        let played = world.render(view.time(time.into())).await.unwrap();
        assert_alike(&played, &placed, time);
        seen.push(drawn_ids(&played).contains(&"glove"));
    }
    assert!(seen.contains(&true) && seen.contains(&false));
}

#[tokio::test]
async fn edits_between_frames_leave_nothing_of_an_earlier_pose() {
    let (world, mut rng) = (world_with(stage(None)).await, Rng::with_seed(2));
    for _ in 0..25 {
        let (id, ..) = rng.choice(PATHS).unwrap();
        let (rig, edit) = (Entity::new(format!("{id} rig")), Edit::new());
        let edit = match rng.u8(0..6) {
            0 => edit.update(rig.animation(Animation::default())),
            1 => edit.update(rig.animation(Animation::playing(id).start(f64::from(rng.u8(0..4))))),
            2 => edit.update(rig.at(Vec3::X * f32::from(rng.i8(-3..3)))),
            3 => edit.clear(&rig.id, ["animation"]),
            4 => edit.update(Entity::new(id).parent(format!("{} rig", rng.choice(PATHS).unwrap().0))),
            _ => {
                let keys = [(0.0, [1.0; 3]), (SECONDS, [f32::from(rng.u8(1..9)); 3])];
                edit.put_clip(Clip::new(id).channel(Channel::new("transform.scale", keys).target(id)))
            }
        };
        world.edit(edit).await.unwrap();
        let time = rng.f32() * SECONDS;
        let (view, fresh) = (view().shadows(rng.bool()).time(time.into()), world.fork("").await.unwrap());
        assert_alike(&world.render(&view).await.unwrap(), &fresh.render(&view).await.unwrap(), time);
        fresh.delete().await.unwrap();
    }
}

async fn field_at(world: &World, point: Vec3, time: f64) -> f32 {
    let (center, points) = (Some(point.into()), vec![point.into()]);
    let request = v1::SampleFieldRequest { world: world.id().into(), center, points, time };
    world.client().render_service().sample_field(request).await.unwrap().into_inner().samples[0].distance
}

#[tokio::test]
async fn explanations_rays_and_the_field_find_a_limb_that_has_swung_in() {
    let world = world_with(stage(None)).await;
    // At 7.75 s the glove's centre is at (-1, 0, 2).
    for (time, has_come) in [(7.75, true), (0.0, false), (7.75, true)] {
        let verdict = world.explain(view().time(time), "glove").await.unwrap().verdict();
        assert_eq!(verdict == Verdict::Visible, has_come, "{verdict:?}");

        let ray = v1::Ray { origin: Some(Vec3::new(-1.0, 2.0, 2.0).into()), direction: Some(Vec3::NEG_Y.into()) };
        let request =
            v1::RaycastRequest { world: world.id().into(), rays: vec![ray], time: Some(time), ..Default::default() };
        let hit = world.client().render_service().raycast(request).await.unwrap().into_inner().hits.remove(0);
        assert_eq!((hit.entity.as_str(), hit.distance), if has_come { ("glove", 1.5) } else { ("floor", 4.25) });

        let distance = field_at(&world, Vec3::new(-1.0, 0.7, 2.0), time).await;
        assert_eq!((distance - 0.2).abs() < 0.05, has_come, "{distance} at {time}");
    }
}

#[tokio::test]
async fn the_ground_stays_put_while_a_clip_plays() {
    let hop = Channel::new("transform.translation", [(0.0, [0.0; 3]), (2.0, [0.0, 4.0, 0.0])]);
    let cube = Entity::new("cube").mesh("box").animation(Animation::playing("hop"));
    let assets =
        Edit::new().put_mesh(Mesh::new("box", Primitive::cuboid(Vec3::ONE))).put_clip(Clip::new("hop").channel(hop));
    let world = world_with(assets.spawn(cube)).await;

    // From above, under a sun at 45 degrees, a shadow lies as far from its caster as the ground lies below it.
    let above = Camera::look_at(Vec3::Y * 9.0, Vec3::ZERO).up(Vec3::NEG_Z).orthographic(6.0);
    let view = picture(above).background([1.0; 4]).sun([-1.0, 1.0, 0.0]).shadows(true).ground(true);
    let frame = world.render(view.time(1.0)).await.unwrap();
    assert_eq!([0.8, 2.5].map(|x| color_at(&frame, x)[0] < 230), [false, true]);
}
