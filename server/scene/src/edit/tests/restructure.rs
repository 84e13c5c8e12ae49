//! Duplicate, rename and reparent, and the depth of what they leave.

use fastrand::Rng;
use glam::Quat;

use super::*;
use crate::{ErrorKind, Limits};

fn door(id: &str, parent: &str, linked_room: &str) -> v1::Entity {
    let points = [Vec3::X, Vec3::Y, Vec3::Z].map(Into::into).into();
    v1::Entity {
        portal: Some(v1::Portal { points, linked_room: linked_room.into(), ..Default::default() }),
        ..entity(id, parent)
    }
}

fn house() -> World {
    let entities = [
        entity("town", ""),
        entity("h", "town"),
        entity("h/hall", "h"),
        door("in", "h", "h/hall"),
        door("out", "h/hall", "town"),
    ];
    let mut world = World::default();
    world.apply_inline(entities.map(Kind::Spawn)).unwrap();
    world
}

fn get(world: &World, id: &str) -> v1::Entity {
    world.find(id).unwrap().to_proto()
}

fn reparent(entity: &str, parent: &str) -> Kind {
    Kind::Reparent(v1::Reparent { entity: entity.into(), parent: parent.into() })
}

#[test]
fn a_copy_links_to_its_own_rooms_and_to_the_same_outside() {
    let (mut world, copy) = (house(), Kind::Duplicate(v1::Duplicate { entity: "h".into(), id: "g".into() }));
    let undo = apply(&mut world, vec![copy.clone()], EditContext::INLINE).unwrap().undo;
    let expected =
        [entity("g", "town"), entity("g/hall", "g"), door("g/in", "g", "g/hall"), door("g/out", "g/hall", "town")];
    assert!(world.entity_count() == 9 && expected.iter().all(|entity| get(&world, &entity.id) == *entity));
    assert_eq!(world.apply_inline([copy]).err().unwrap().kind, ErrorKind::AlreadyExists);
    world.apply_inline(undo).unwrap();
    assert_eq!(content(&world), content(&house()));
}

#[test]
fn children_and_portals_follow_a_rename_and_renaming_back_leaves_no_trace() {
    let rename = |entity: &str, id: &str| [Kind::Rename(v1::Rename { entity: entity.into(), id: id.into() })];
    let (mut world, mut replica) = (house(), house());
    let applied = apply(&mut world, rename("h/hall", "lobby").into(), EditContext::INLINE).unwrap();
    assert_eq!([get(&world, "in"), get(&world, "out")], [door("in", "h", "lobby"), door("out", "lobby", "town")]);
    replica.apply_inline(applied.ops).unwrap();
    assert_eq!((content(&replica), world.key("h/hall")), (content(&world), None));
    replica.apply_inline(applied.undo).unwrap();
    world.apply_inline(rename("lobby", "h/hall")).unwrap();
    assert!(content(&world) == content(&house()) && content(&replica) == content(&house()));
}

#[test]
fn reparenting_keeps_every_world_transform_or_is_refused() {
    let mut outcomes = [0; 3];
    for seed in 0..300 {
        let mut rng = Rng::with_seed(seed);
        let spawn = |n: u8| {
            let [x, y, z] = [(); 3].map(|()| rng.f32() + 0.5);
            let scale = [Vec3::splat(x), Vec3::splat(-y), Vec3::new(x, -x, x), Vec3::new(x, y, z)][rng.usize(0..4)];
            let matrix = v1::Transform {
                translation: Some(Vec3::new(z, x, y).into()),
                scale: Some(scale.into()),
                rotation: Some(Quat::from_scaled_axis(Vec3::new(y, z, x)).into()),
                translation_offset: None,
            };
            let parent = (n > 0).then(|| rng.u8(0..n).to_string());
            Kind::Spawn(v1::Entity { parent, transform: Some(matrix), ..entity(&n.to_string(), "") })
        };
        let mut world = World::default();
        world.apply_inline((0..5).map(spawn)).unwrap();
        let places = |world: &mut World| {
            world.settle();
            Vec::from_iter((0..5).map(|n| *world.world_from_local(world.key(&n.to_string()).unwrap())))
        };
        let (before, moved, parent) =
            (places(&mut world), rng.u8(0..5).to_string(), ["", "1", "2", "3"][rng.usize(0..4)]);
        match world.apply_inline([reparent(&moved, parent)]) {
            Ok(_) => {
                outcomes[0] += 1;
                assert_eq!(get(&world, &moved).parent(), parent);
            }
            Err(error) if error.cause.contains("shear") => outcomes[1] += 1,
            Err(error) => outcomes[2] += usize::from(error.cause.contains("cycle")),
        }
        assert!(before.iter().zip(places(&mut world)).all(|(a, b)| a.abs_diff_eq(b, 1e-3)), "seed {seed}");
    }
    assert!(outcomes.iter().sum::<usize>() == 300 && outcomes.iter().all(|&count| count > 20), "{outcomes:?}");
}

#[test]
fn the_depth_check_agrees_with_walking_up_from_every_entity() {
    const ALLOWED: usize = 4;
    let limits = &Limits { hierarchy_depth: ALLOWED as u64, ..Limits::default() };
    let (mut rng, mut world, mut parents, mut seen) = (Rng::with_seed(1), World::default(), [None; 8], [0; 3]);
    world.apply_inline((0..8).map(|n| Kind::Spawn(entity(&n.to_string(), "")))).unwrap();
    for _ in 0..2000 {
        let (mut wanted, mut ops) = (parents, Vec::new());
        for _ in 0..rng.u8(1..4) {
            let (child, parent) = (rng.usize(0..8), Some(rng.usize(0..9)).filter(|&parent| parent < 8));
            wanted[child] = parent;
            ops.push(Kind::Put(entity(
                &child.to_string(),
                &parent.map(|parent| parent.to_string()).unwrap_or_default(),
            )));
        }
        let deepest = (0..8).map(|n| std::iter::successors(Some(n), |&n| wanted[n]).take(9).count()).max().unwrap();
        let expected = usize::from(deepest > ALLOWED) + usize::from(deepest > 8);
        let refusal =
            apply(&mut world, ops, EditContext { limits, ..EditContext::INLINE }).err().map(|error| error.kind);
        assert_eq!(refusal, [None, Some(ErrorKind::Limit("hierarchy_depth")), Some(ErrorKind::Invalid)][expected]);
        seen[expected] += 1;
        parents = if refusal.is_none() { wanted } else { parents };
    }
    assert!(seen.iter().all(|&count| count > 100), "{seen:?}");
}
