//! Random edits, checked against worlds built afresh and against transforms worked out from scratch.

use std::collections::BTreeMap;

use fastrand::Rng;
use glam::{Affine3A, Quat};

use super::*;
use crate::{Aabb, EntityKey};

fn random_op(rng: &mut Rng) -> Kind {
    let id = rng.u8(0..12).to_string();
    let mesh = rng.u8(0..3).to_string();
    let mut vector = || Some(Vec3::new(rng.f32() - 0.5, rng.f32() + 0.5, rng.f32()).into());
    let (translation, scale) = (vector(), vector());
    let transform = v1::Transform {
        translation,
        scale,
        rotation: Some(Quat::from_rotation_y(rng.f32()).into()),
        translation_offset: None,
    };
    let entity = v1::Entity {
        parent: rng.bool().then(|| rng.u8(0..12).to_string()),
        transform: rng.bool().then_some(transform),
        hidden: rng.bool().then(|| rng.bool()),
        ..if rng.bool() { placement(&id, &mesh) } else { entity(&id, "") }
    };
    match rng.u8(0..14) {
        0 => Kind::Spawn(entity),
        1..=7 => Kind::Put(entity),
        8..=10 => update(entity),
        11 => Kind::Despawn(id),
        12 => triangle(&mesh, rng.f32()),
        _ => Kind::RemoveMesh(mesh),
    }
}

type Derived = (Affine3A, bool, Option<Aabb>, Option<String>);

fn settled(world: &World, key: EntityKey) -> Derived {
    let mesh = world.model_of(key).map(|model| world.model(model).mesh().to_owned());
    (*world.world_from_local(key), world.is_hidden(key), world.bounds(key), mesh)
}

fn from_scratch(world: &World, id: &str) -> Derived {
    let entity = world.entity(world.key(id).unwrap());
    let above = entity.parent().map_or((Affine3A::IDENTITY, false, None, None), |parent| from_scratch(world, parent));
    let matrix = above.0 * entity.transform().map_or(Affine3A::IDENTITY, Affine3A::from);
    let mesh = entity.instance().map(|instance| instance.mesh().to_owned());
    let bounds = mesh.as_ref().and_then(|mesh| world.mesh(mesh)).map(|mesh| mesh.bounds.transformed(&matrix));
    (matrix, above.1 || entity.hidden(), bounds, mesh)
}

#[test]
fn edits_are_atomic_undoable_and_fully_reported() {
    let mut accepted = 0;
    for seed in 0..40 {
        let mut rng = Rng::with_seed(seed);
        let mut world = World::default();
        // Kept up to date from the reported changes alone.
        let mut follower = BTreeMap::new();
        for _ in 0..150 {
            let before = content(&world);
            let ops = (0..rng.u8(1..5)).map(|_| random_op(&mut rng)).collect();
            match apply(&mut world, ops, EditContext::INLINE) {
                Err(_) => assert_eq!(content(&world), before, "seed {seed}"),
                Ok(applied) => {
                    accepted += 1;
                    let mut twin = World::default();
                    twin.apply_inline(before.clone()).unwrap();
                    twin.apply_inline(applied.ops.clone()).unwrap();
                    assert_eq!(content(&twin), content(&world), "seed {seed}");
                    twin.apply_inline(applied.undo.clone()).unwrap();
                    assert_eq!(content(&twin), before, "seed {seed}");
                    if rng.u8(0..8) == 0 {
                        world.revert(applied);
                        assert_eq!(content(&world), before, "seed {seed}");
                    }
                }
            }
            if rng.bool() {
                for (key, changed) in world.settle().entities {
                    match changed.contains(Changed::REMOVED) {
                        true => follower.remove(&key),
                        false => follower.insert(key, settled(&world, key)),
                    };
                }
                let expected = world.keys().map(|key| (key, from_scratch(&world, world.id(key)))).collect();
                assert_eq!(follower, expected, "seed {seed}");
            }
        }
        assert!(world.key_capacity() < 64, "slots are reused");
    }
    assert!(accepted > 1000, "only {accepted} edits were valid");
}
