//! Random levels under random edits: nothing that a ray hits is culled, and incremental equals fresh.

use fastrand::Rng;
use glam::{Quat, Vec2, Vec3, vec3};
use oriel_client::v1::{PortalMode, Verdict};
use oriel_client::{Camera, Edit, Entity};
use oriel_scene::{Culling, EntityKey, Presence};
use oriel_tests::rooms::{RandomLevel, block};
use oriel_visibility::PresenceState;

use crate::stage::{HEIGHT, Stage, WIDTH};

/// Set `ORIEL_SEEDS` to another range to search for longer.
fn seeds() -> std::ops::Range<u64> {
    let range = std::env::var("ORIEL_SEEDS").unwrap_or("0..16".into());
    let ends = range.split_once("..").and_then(|(first, end)| Some(first.parse().ok()?..end.parse().ok()?));
    ends.expect("ORIEL_SEEDS is a range such as 0..500")
}

/// Every mesh of a random level fills its box, so a ray can be cast at it in closed form.
struct Target {
    key: EntityKey,
    local_from_world: glam::Affine3A,
    bounds: oriel_scene::Aabb,
}

fn targets(stage: &Stage, camera: &Camera) -> Vec<Target> {
    let target = |key| {
        let bounds = stage.world.mesh(stage.world.entity(key).instance()?.mesh())?.bounds;
        Some(Target { key, local_from_world: stage.world.world_from_local(key).inverse(), bounds })
    };
    stage.cull_with(camera, Culling::None).visible.into_iter().filter_map(target).collect()
}

/// The entity whose front face the ray meets first.
fn first_hit(targets: &[Target], camera: &oriel_scene::Camera, pixel: Vec2) -> Option<EntityKey> {
    let (origin, direction) = camera.ray(pixel);
    let hits = targets.iter().filter_map(|Target { key, local_from_world, bounds }| {
        let (origin, direction) =
            (local_from_world.transform_point3(origin), local_from_world.transform_vector3(direction));
        let (a, b) = ((bounds.min - origin) / direction, (bounds.max - origin) / direction);
        let (enters, leaves) = (a.min(b).max_element(), a.max(b).min_element());
        (enters <= leaves && (camera.near..camera.far).contains(&enters)).then_some((enters, *key))
    });
    hits.min_by(|a, b| a.0.total_cmp(&b.0)).map(|hit| hit.1)
}

#[test]
fn nothing_that_a_ray_hits_is_culled() {
    let (mut drawn, mut in_frustum) = (0, 0);
    for seed in seeds() {
        let (mut level, edit) = RandomLevel::new(seed);
        let mut stage = Stage::new(edit);
        for step in 0..16 {
            stage.edit(level.edit());
            let camera = level.camera(WIDTH, HEIGHT);
            let (culled, resolved, targets) =
                (stage.cull_with(&camera, Culling::Full), stage.resolve(&camera), targets(&stage, &camera));
            for pixel in (0..WIDTH * HEIGHT).map(|n| Vec2::new((n % WIDTH) as f32, (n / WIDTH) as f32) + 0.5) {
                let Some(hit) = first_hit(&targets, &resolved, pixel) else { continue };
                let at = (pixel / Vec2::new(WIDTH as f32, HEIGHT as f32) * 2.0 - 1.0) * Vec2::new(1.0, -1.0);
                let region = culled.visible.iter().position(|&key| key == hit).map(|index| culled.region(index));
                let shows = region.is_some_and(|[left, bottom, right, top]| {
                    (left..=right).contains(&at.x) && (bottom..=top).contains(&at.y)
                });
                let id = stage.world.id(hit);
                assert!(
                    shows,
                    "seed {seed}, step {step}: {id} at {pixel}, {region:?}: {:?} {camera:?}",
                    stage.explain(&camera, id)
                );
            }
            drawn += culled.stats.visible;
            in_frustum += stage.cull_with(&camera, Culling::FrustumOnly).stats.visible;
        }
    }
    assert!(drawn * 10 < in_frustum * 7, "portals must cull something: {drawn} of {in_frustum} are drawn");
}

/// Any change at all, with no care for the level.
fn vandalise(stage: &Stage, rng: &mut Rng) -> Edit {
    let mut ids: Vec<&str> = stage.world.keys().map(|key| &**stage.world.id(key)).collect();
    ids.sort_unstable();
    let structure: Vec<&str> = ids.iter().copied().filter(|id| !id.contains("/wall")).collect();
    let pool = if rng.u8(..4) == 0 { &ids } else { &structure };
    let (id, other) = (pool[rng.usize(..pool.len())], structure[rng.usize(..structure.len())]);
    let (entity, step) = (Entity::new(id), vec3(rng.f32(), rng.f32(), rng.f32()) * 4.0 - 2.0);
    let edit = Edit::new();
    match rng.u8(..12) {
        0 if id != "level" => edit.despawn(id),
        1 => edit.update(entity.parent(other)),
        2 => edit.update(entity.room_group(rng.i32(-1..3))),
        3 => edit.update(entity.estimated_room()),
        4 => edit.update(entity.box_room(step - 3.0, step + 3.0)),
        5 => edit.clear(id, [["room", "portal", "room_group", "parent", "instance"][rng.usize(..5)]]),
        6 => edit.update(entity.portal(block([0.0; 3], [0.0, 1.0, 1.0]).portal(step).to(other))),
        7 => edit.update(entity.portal_mode(PortalMode::Roaming).notifier(step, step + 1.0)),
        8 => edit.remove_mesh("prop"),
        _ => edit.update(entity.at(step).rotation(Quat::from_rotation_y(step.x))),
    }
}

fn present(stage: &mut Stage, eye: Vec3) -> Vec<oriel_client::v1::PresenceEvent> {
    stage.visibility.presence(&stage.world, eye, Presence::Pvs, &mut PresenceState::default())
}

#[test]
fn incremental_equals_fresh_after_any_edit() {
    for seed in seeds() {
        let (mut level, edit) = RandomLevel::new(seed);
        let (mut stage, mut rng) = (Stage::new(edit), Rng::with_seed(seed));
        for step in 0..10 {
            for _ in 0..3 {
                // Some are refused, for a cycle or a parent that is gone, and must then leave no trace.
                _ = stage.try_edit(if rng.bool() { level.edit() } else { vandalise(&stage, &mut rng) });
            }
            let (mut fresh, camera) = (stage.afresh(), level.camera(WIDTH, HEIGHT));
            let context = format!("seed {seed}, step {step}");
            let [ours, theirs] = [&stage, &fresh].map(|stage| stage.cull_with(&camera, Culling::Full));
            assert_eq!(stage.visibility.warnings(usize::MAX), fresh.visibility.warnings(usize::MAX), "{context}");
            assert_eq!(stage.visibility.rooms(), fresh.visibility.rooms(), "{context}");
            assert_eq!(ours.stats, theirs.stats, "{context}");
            assert_eq!(stage.ids(&ours.visible), fresh.ids(&theirs.visible), "{context}");
            assert_eq!(stage.ids(&ours.lights), fresh.ids(&theirs.lights), "{context}");
            let eye = stage.resolve(&camera).eye;
            assert_eq!(present(&mut stage, eye), present(&mut fresh, eye), "{context}");
        }
    }
}

#[test]
fn verdicts_add_up_to_the_statistics() {
    let mut seen = [0; 7];
    for seed in seeds() {
        let (mut level, edit) = RandomLevel::new(seed);
        let mut stage = Stage::new(edit.spawn(Entity::new("late").mesh("absent")));
        for _ in 0..2 {
            stage.edit(level.edit());
            let (camera, fresh, mut counts) = (level.camera(WIDTH, HEIGHT), stage.afresh(), [0; 7]);
            for key in stage.world.keys().filter(|&key| stage.world.entity(key).instance().is_some()) {
                let explanation = stage.explain(&camera, stage.world.id(key));
                assert_eq!(explanation, fresh.explain(&camera, stage.world.id(key)));
                counts[explanation.verdict as usize] += 1;
                seen[explanation.verdict as usize] += 1;
            }
            let stats = stage.stats(&camera);
            assert_eq!(
                counts,
                [0, stats.hidden, stats.not_ready, stats.unreached, stats.outside, stats.occluded, stats.visible]
            );
            assert_eq!(counts.iter().sum::<u32>(), stats.instances);
        }
    }
    assert!(seen[Verdict::Hidden as usize..].iter().all(|&count| count > 0), "{seen:?}");
}

#[test]
fn the_pvs_holds_every_room_that_a_ray_reaches() {
    let mut checked = 0;
    for seed in seeds() {
        let (mut level, edit) = RandomLevel::new(seed);
        let mut stage = Stage::new(edit);
        for _ in 0..16 {
            // Off the plane of a doorway, which may be walled up.
            let eye = stage.resolve(&level.camera(WIDTH, HEIGHT)).eye + 0.003;
            let present: Vec<String> = present(&mut stage, eye).into_iter().map(|event| event.entity).collect();
            for room in stage.visibility.rooms().iter().filter(|room| !present.contains(&room.entity)) {
                let middle = room.hull.iter().map(|&corner| Vec3::from(corner)).sum::<Vec3>() / room.hull.len() as f32;
                let camera = Camera::look_at(eye, middle).fov_y(0.8).near(1e-5);
                let (resolved, targets) = (stage.resolve(&camera), targets(&stage, &camera));
                for pixel in (0..WIDTH).map(|x| Vec2::new(x as f32, HEIGHT as f32 / 2.0)) {
                    let Some(hit) = first_hit(&targets, &resolved, pixel) else { continue };
                    let id = stage.world.id(hit);
                    assert_ne!(stage.rooms_of(id), [room.entity.as_str()], "seed {seed}: {id} from {eye}");
                    checked += 1;
                }
            }
        }
    }
    assert!(checked > 1000, "the PVS must leave some rooms out: {checked} rays");
}
