//! `oriel backup` and `oriel restore`, from a server that is being edited to another.

use std::path::Path;

use oriel_client::{Edit, Entity, Import, Mesh, PrivateServer, World, v1};
use oriel_tests::shapes::sphere;

use crate::support::*;

/// Standard output, or standard error if it failed.
async fn oriel(server: &PrivateServer, verb: &str, folder: &Path, flags: &[&str]) -> Result<String, String> {
    let mut command = tokio::process::Command::from(oriel_tests::binary("oriel"));
    command.envs(server.token().map(|token| ("ORIEL_TOKEN", token)));
    let output = command.arg(verb).arg(folder).args(flags).env("ORIEL_SERVER", server.url()).output().await.unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

/// Three states that differ in their entities, their blobs, their settings and their imports.
async fn level(server: &PrivateServer) -> World {
    let world = server.connect().await.unwrap().create_world("level").await.unwrap();
    let lod = Some(v1::LodSettings { reference_fov_y: Some(1.0) });
    world
        .edit(
            cube()
                .put_mesh(Mesh::new("cube", sphere(1.0, 64)))
                .settings(v1::WorldSettings { lod, ..Default::default() }),
        )
        .await
        .unwrap();
    world.save_version("round", "first").await.unwrap();
    world.import(Import::bytes("prop", oriel_export::world(&world).await.unwrap().bytes)).await.unwrap();
    world.save_version("imported", "").await.unwrap();
    world.edit(Edit::new().restore_version("round").put_mesh(Mesh::new("cube", sphere(2.0, 70)))).await.unwrap();
    world
}

#[tokio::test]
async fn a_backup_holds_one_revision_of_a_busy_world_and_every_version() {
    let (source, target, folder) = (start(&[]).await, start(&[]).await, tempfile::tempdir().unwrap());
    let (world, client) = (level(&source).await, target.connect().await.unwrap());
    let _left_out = world.client().temporary_world().await.unwrap();
    // Each edit spawns an entity and counts it in another, so a copy of two revisions would not add up.
    let edit = async {
        for n in 1.. {
            world
                .edit(Edit::new().spawn(Entity::new(format!("e{n}"))).put(Entity::new("tally").named(n.to_string())))
                .await
                .unwrap();
        }
    };
    let listed = tokio::select! {
        () = edit => unreachable!(),
        listed = oriel(&source, "backup", folder.path(), &[]) => listed.unwrap(),
    };
    assert_eq!(oriel(&target, "restore", folder.path(), &["--check"]).await.unwrap(), listed);
    assert_eq!(oriel(&target, "restore", folder.path(), &[]).await.unwrap(), "level\n");

    let restored = client.world("level").await.unwrap();
    let tally: u64 = restored.entity("tally").await.unwrap().name().parse().unwrap();
    assert_eq!(u64::from(restored.info().await.unwrap().entities), tally + 2);
    assert_eq!(listed.split_whitespace().last(), Some((tally + 3).to_string().as_str()));
    assert!(picture(&restored).await == picture(&world).await);
    for (before, after) in world.versions().await.unwrap().into_iter().zip(restored.versions().await.unwrap()) {
        assert!(picture(&restored.version(&after.name)).await == picture(&world.version(&before.name)).await);
        assert_eq!(v1::Version { revision: before.revision, ..after }, before);
    }
    assert_eq!(restored.versions().await.unwrap().len(), 2);

    assert!(oriel(&source, "backup", folder.path(), &[]).await.unwrap_err().contains("not empty"));
    assert!(oriel(&target, "restore", folder.path(), &[]).await.unwrap_err().contains("already exists"));
    assert_eq!(restored.info().await.unwrap().uid, restored.uid());
    assert_eq!(oriel(&target, "restore", folder.path(), &["--as", "second"]).await.unwrap(), "second\n");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn worlds_move_from_the_embedded_store_to_a_database_and_back() {
    let stores = [Storage::folder().await, Storage::postgres().await, Storage::folder().await];
    let servers = futures_util::future::join_all(stores.iter().map(Storage::serve)).await;
    let world = level(&servers[0]).await;
    for (from, to) in [(0, 1), (1, 2)] {
        let folder = tempfile::tempdir().unwrap();
        oriel(&servers[from], "backup", folder.path(), &[]).await.unwrap();
        assert_eq!(oriel(&servers[to], "restore", folder.path(), &[]).await.unwrap(), "level\n");
        let moved = servers[to].connect().await.unwrap().world("level").await.unwrap();
        assert!(picture(&moved).await == picture(&world).await);
        assert!(picture(&moved.version("imported")).await == picture(&world.version("imported")).await);
    }
}

#[tokio::test]
async fn a_backup_of_a_version_is_restored_as_a_world() {
    let (server, folder) = (start(&[]).await, tempfile::tempdir().unwrap());
    let world = level(&server).await;
    oriel(&server, "backup", folder.path(), &["--world", "level/imported"]).await.unwrap();
    assert_eq!(oriel(&server, "restore", folder.path(), &[]).await.unwrap(), "level-imported\n");
    let restored = world.client().world("level-imported").await.unwrap();
    assert_eq!(restored.snapshot().await.unwrap().ops, world.version("imported").snapshot().await.unwrap().ops);
}

#[tokio::test]
async fn damage_to_any_file_of_a_backup_is_named_before_anything_is_restored() {
    let (server, folder) = (start(&[]).await, tempfile::tempdir().unwrap());
    let world = level(&server).await;
    oriel(&server, "backup", folder.path(), &[]).await.unwrap();
    world.delete().await.unwrap();
    let blobs = folder.path().join("blobs").read_dir().unwrap().map(|blob| blob.unwrap().path());
    for path in Vec::from_iter(blobs.chain([folder.path().join("backup.json")])) {
        let (whole, name) = (std::fs::read(&path).unwrap(), path.file_name().unwrap().to_str().unwrap());
        std::fs::write(&path, [&[whole[0] ^ 1], &whole[1..]].concat()).unwrap();
        assert!(oriel(&server, "restore", folder.path(), &[]).await.unwrap_err().contains(name));
        std::fs::remove_file(&path).unwrap();
        assert!(oriel(&server, "restore", folder.path(), &["--check"]).await.unwrap_err().contains(name));
        std::fs::write(&path, whole).unwrap();
    }
    assert_eq!(world.client().worlds().await.unwrap(), []);
}
