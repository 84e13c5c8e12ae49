//! Mirrors against the server's own snapshot.

use fastrand::Rng;
use oriel_client::glam::{Quat, Vec3};
use oriel_client::{
    Code, Edit, Entity, Light, Material, Mesh, Mirror, MirrorEvent, Primitive, PrivateServer, World, v1,
};

use crate::support::*;
use crate::wire::{Condition, Wire};

/// Ops on a few shared names, so that editors collide and many edits are refused.
fn random_op(random: &mut Rng, edit: Edit) -> Edit {
    let mut name = || format!("e{}", random.u8(..12));
    let (id, other) = (name(), name());
    let (entity, amount) = (Entity::new(&id), random.f32() + 0.1);
    match random.u8(..14) {
        0 => edit.spawn(entity.mesh(other).at(Vec3::X * amount)),
        1 | 2 => edit.put(entity.light(Light::point(amount)).rotation(Quat::from_xyzw(amount, 0.0, 0.0, 2.0))),
        3 => edit.put(entity.parent(other).hidden(false)),
        4 | 5 => edit.update(entity.parent(other)),
        6 => edit.update(entity.scale(Vec3::splat(amount)).hidden(random.bool())),
        7 => edit.clear(id, ["parent", "transform"]),
        8 => edit.despawn(id),
        // Some of these are large enough for the server to turn them into blobs.
        9 => edit.put_mesh(Mesh::new(id, Primitive::new(vec![Vec3::splat(amount); [3, 6000][random.usize(..2)]]))),
        10 => edit.put_material(Material::new(id).roughness(amount / 2.0)),
        11 => edit.remove_mesh(id),
        12 => edit.settings(v1::WorldSettings {
            lod: Some(v1::LodSettings { reference_fov_y: Some(amount) }),
            ..Default::default()
        }),
        _ => edit.settings(v1::WorldSettings { field: Some(Default::default()), ..Default::default() }),
    }
}

/// Edits over a wire that it keeps cutting, with its mirror following. Returns how many edits applied.
async fn editor(direct: &World, seed: u64) -> (Wire, Mirror, u64) {
    let (wire, world) = Wire::into(direct).await;
    let mut mirror = world.mirror().await.unwrap();
    let (mut random, mut applied) = (Rng::with_seed(seed), 0);
    for _ in 0..250 {
        let edit = (0..random.u8(1..3)).fold(Edit::new().want_undo(), |edit, _| random_op(&mut random, edit));
        let cut_after = random.u8(..150);
        let cut = async {
            if cut_after < 12 {
                for _ in 0..cut_after {
                    tokio::task::yield_now().await;
                }
                wire.cut(Condition::Sound);
            }
        };
        match tokio::join!(world.edit(edit), cut).0 {
            Ok(answer) => {
                applied += 1;
                if random.u8(..8) == 0 {
                    mirror.catch_up(answer.revision).await.unwrap();
                    applied += u64::from(world.edit(answer.undo).await.is_ok());
                }
            }
            Err(error) => assert!(error.op().is_some() && error.code() != Code::Unavailable, "{error}"),
        }
    }
    (wire, mirror, applied)
}

#[tokio::test]
async fn two_editors_mirrors_equal_the_snapshot_after_concurrent_edits_and_cuts() {
    let (world, folder) = (oriel_tests::world().await, tempfile::tempdir().unwrap());
    let model = write_model(folder.path());
    world.import(&model).await.unwrap();
    let (first, second) = soon(async { tokio::join!(editor(&world, 1), editor(&world, 2)) }).await;
    world.import(&model).await.unwrap();

    let snapshot = world.snapshot().await.unwrap();
    let revision = snapshot.revision;
    assert_eq!(revision, first.2 + second.2 + 2, "each answered edit applied once, and no other");
    assert!(revision > 150, "too few edits applied to show anything: {revision}");
    let content = snapshot.into_content().unwrap();
    let entities = world.entities(content.entities().keys()).await.unwrap();
    assert_eq!(entities.len(), world.info().await.unwrap().entities as usize);
    for (_wire, mut mirror, _) in [first, second] {
        soon(mirror.catch_up(revision)).await.unwrap();
        assert_eq!(mirror.entities().values().cloned().collect::<Vec<_>>(), entities);
        assert_eq!(mirror.content(), &content);
    }
}

#[tokio::test]
async fn a_mirror_that_fell_behind_reloads_where_a_watch_fails() {
    let server = PrivateServer::builder()
        .args(["--allow-unauthenticated", "--limit", "watch_history_bytes=4096"])
        .start()
        .await
        .unwrap();
    let direct = server.connect().await.unwrap().temporary_world().await.unwrap();
    direct.edit(cube()).await.unwrap();
    let (wire, world) = Wire::into(&direct).await;
    let (mut mirror, mut watch) = (world.mirror().await.unwrap(), world.watch(1).await.unwrap());
    wire.cut(Condition::Down);
    direct.edit(Edit::new().despawn("cube")).await.unwrap();
    for n in 0..20 {
        direct.edit(Edit::new().spawn(Entity::new(format!("{n:1000}")))).await.unwrap();
    }
    wire.set(Condition::Sound);
    assert_eq!(soon(watch.next()).await.unwrap_err().code(), Code::OutOfRange);
    assert_eq!(soon(mirror.next()).await.unwrap(), MirrorEvent::Reloaded);
    assert_eq!((mirror.revision(), mirror.entities().len()), (22, 20));
    direct.edit(Edit::new().spawn(Entity::new("next"))).await.unwrap();
    assert!(matches!(soon(mirror.next()).await.unwrap(), MirrorEvent::Edited(change) if change.revision == 23));
}
