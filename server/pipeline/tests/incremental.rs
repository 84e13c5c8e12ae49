//! After any edits, a pipeline says what a fresh one says, and what a count by brute force says.

#![allow(clippy::unwrap_used)]

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use glam::Vec3;
use oriel_pipeline::{Caches, Completeness, History, Job, Pipeline, PlannedFrame, Step};
use oriel_proto::v1::{self, op::Kind};
use oriel_scene::{Limits, View, World};

/// A triangle without indices: three positions, and the three indices that it is given.
const TRIANGLE_BYTES: u64 = 48;

fn name(random: &mut Rng, kind: &str, count: u32) -> String {
    format!("{kind}{}", random.u32(..count))
}

fn optional_material(random: &mut Rng) -> String {
    if random.bool() { name(random, "material", 3) } else { String::new() }
}

fn random_mesh(random: &mut Rng) -> v1::Mesh {
    let count = random.usize(..4);
    let primitives = (0..count).map(|_| {
        let corners = [Vec3::ZERO, Vec3::X, Vec3::Y].repeat(random.usize(1..4));
        let positions = Some(v1::Buffer::inline(bytemuck::cast_slice(&corners).to_vec()));
        v1::Primitive { positions, material: optional_material(random), ..Default::default() }
    });
    let levels = vec![v1::MeshLevel { primitives: primitives.collect() }];
    v1::Mesh { id: name(random, "mesh", 5), levels, detail: random.i32(0..3), ..Default::default() }
}

fn random_entity(random: &mut Rng) -> v1::Entity {
    let translation = Some(Vec3::new(40.0 * random.f32() - 20.0, 0.0, -10.0 * random.f32()).into());
    let materials = vec![optional_material(random)];
    let instance = v1::Instance { mesh: name(random, "mesh", 5), materials, stages: vec![] };
    let boundaries = vec![v1::LodBoundary { border: 12.0, play: 2.0 }];
    let has_instance = random.u8(..5) > 0;
    v1::Entity {
        id: name(random, "entity", 20),
        parent: random.bool().then(|| name(random, "entity", 20)),
        transform: Some(v1::Transform { translation, ..Default::default() }),
        hidden: Some(random.u8(..8) == 0),
        instance: has_instance.then_some(instance),
        lod_switch: (has_instance && random.bool()).then_some(v1::LodSwitch { boundaries, scale: None, band: 2 }),
        ..Default::default()
    }
}

fn random_op(random: &mut Rng) -> Kind {
    match random.u8(..16) {
        0..=2 => Kind::PutMesh(random_mesh(random)),
        3..=4 => Kind::PutMaterial(v1::Material { id: name(random, "material", 3), ..Default::default() }),
        5 => Kind::RemoveMesh(name(random, "mesh", 5)),
        6 => Kind::RemoveMaterial(name(random, "material", 3)),
        7 => Kind::Despawn(name(random, "entity", 20)),
        8 => {
            let geometry_budget_bytes = TRIANGLE_BYTES * random.u64(..8);
            let fallback_material = optional_material(random);
            let extraction = Some(v1::ExtractionSettings { fallback_material, geometry_budget_bytes, stages: vec![] });
            Kind::SetSettings(v1::WorldSettings { extraction, ..Default::default() })
        }
        _ => Kind::Put(random_entity(random)),
    }
}

fn plan(pipeline: &mut Pipeline, mut history: Option<&mut History>) -> PlannedFrame {
    let look_at = v1::LookAt { eye: Some((Vec3::Z * 8.0).into()), ..Default::default() };
    let camera = Some(v1::Camera { pose: Some(v1::camera::Pose::LookAt(look_at)), projection: None });
    let view = View::parse(&v1::View { camera, list_drawn: true, ..Default::default() }, &Limits::NONE).unwrap();
    loop {
        match pipeline.plan(&view, history.as_deref_mut(), Completeness::Prepared, |_| Ok(()), &|| false).unwrap() {
            Step::Done(frame) => return frame,
            Step::Prepare(jobs) => Job::run_all(&jobs),
        }
    }
}

/// Objects, waiting, dropped and resident bytes, straight from the rules.
fn count_by_brute_force(world: &World) -> (u32, u32, u32, u64) {
    let (mut waiting, mut users) = (0, BTreeMap::<&str, u32>::new());
    for instance in world.keys().filter_map(|key| world.entity(key).instance()) {
        let has_material = |(index, primitive): (usize, &oriel_scene::Primitive)| {
            let id = instance.material(index, primitive);
            id.or(world.settings().fallback_material.as_deref()).is_none_or(|id| world.material(id).is_some())
        };
        match world.mesh(instance.mesh()) {
            Some(mesh) if mesh.levels[0].primitives.iter().enumerate().all(has_material) => {
                *users.entry(instance.mesh()).or_default() += 1;
            }
            _ => waiting += 1,
        }
    }
    let (mut objects, mut dropped, mut resident) = (0, 0, 0);
    for (mesh, users) in users.into_iter().map(|(id, users)| (world.mesh(id).unwrap(), users)) {
        if resident + mesh.bytes <= world.settings().geometry_budget_bytes.unwrap_or(u64::MAX) {
            resident += mesh.bytes;
            objects += users * mesh.levels[0].primitives.len() as u32;
        } else {
            dropped += users;
        }
    }
    (objects, waiting, dropped, resident)
}

#[test]
fn random_edits_leave_what_a_fresh_world_has() {
    let mut seen = BTreeSet::new();
    for seed in 0..20 {
        let mut random = Rng::with_seed(seed);
        let mut pipeline = Pipeline::new(World::default(), Caches::default(), u64::MAX);
        let (mut history, mut ready) = (History::default(), 0);
        for _ in 0..100 {
            // Many of these are refused, and then rolled back.
            for _ in 0..random.u8(1..4) {
                let ops: Vec<_> = (0..random.u8(1..3)).map(|_| random_op(&mut random)).collect();
                _ = pipeline.world_mut().apply_inline(ops);
                if random.bool() {
                    pipeline.settle();
                }
            }
            let frame = plan(&mut pipeline, Some(&mut history));
            let (stats, cull) = (frame.stats.extraction.unwrap(), frame.stats.cull.clone().unwrap());
            let counted = (stats.objects, stats.waiting, stats.dropped, pipeline.info().resident_bytes);
            assert_eq!(counted, count_by_brute_force(pipeline.world()), "seed {seed}");
            ready = ready + stats.created - stats.destroyed;
            assert_eq!(ready, cull.instances - stats.waiting - stats.dropped, "seed {seed}");
            seen.insert((stats.waiting > 0, stats.dropped > 0, cull.visible > 0));

            let mut world = World::default();
            world.apply_inline(pipeline.world().snapshot().into_ops()).unwrap();
            let fresh = plan(&mut Pipeline::new(world, Caches::default(), u64::MAX), None);
            assert_eq!((&frame.drawn, frame.complete), (&fresh.drawn, fresh.complete), "seed {seed}");
            assert_eq!(Some(cull), fresh.stats.cull, "seed {seed}");
            assert_eq!(frame.stats.lod.map(|lod| v1::LodStats { switched: 0, ..lod }), fresh.stats.lod, "seed {seed}");
            assert_eq!(stats.virtualized, fresh.stats.extraction.unwrap().virtualized, "seed {seed}");
        }
    }
    assert_eq!(seen.len(), 8, "some mix of waiting, dropped and drawn never came up");
}
