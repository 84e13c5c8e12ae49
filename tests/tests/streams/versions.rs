//! Versions and forks.

use oriel_client::{Code, Edit, Entity, Mesh, Query, StreamOptions, World};
use oriel_tests::shapes::sphere;

use crate::stage::*;

/// A red ball, large enough to be in blobs, as the version "red". The world has moved on to a green one.
async fn saved_and_changed(world: World) -> (World, Vec<oriel_client::v1::Op>) {
    world
        .edit(Edit::new().put_mesh(Mesh::new("cube", sphere(1.0, 64))).spawn(Entity::new("old").parent("cube")))
        .await
        .unwrap();
    world.save_version("red", "first").await.unwrap();
    let saved = ops(&world).await;
    let later = paint_green().put_mesh(Mesh::new("cube", sphere(0.9, 8))).put_mesh(Mesh::new("spare", sphere(1.0, 4)));
    world.edit(later.spawn(Entity::new("new")).reparent("cube", "new").despawn("old")).await.unwrap();
    (world, saved)
}

async fn colour(world: &World) -> [u8; 4] {
    centre(&world.render(view().color()).await.unwrap())
}

#[tokio::test]
async fn restoring_is_one_edit_that_watchers_see_and_that_can_be_undone() {
    let (world, saved) = saved_and_changed(cube_world().await).await;
    let (later, mut mirror) = (ops(&world).await, world.mirror().await.unwrap());
    let restored = world.edit(Edit::new().restore_version("red").want_undo()).await.unwrap();
    assert!(restored.revision == 4 && ops(&world).await == saved && colour(&world).await == RED);
    in_time(mirror.catch_up(4)).await.unwrap();
    assert!(*mirror.content() == world.snapshot().await.unwrap().into_content().unwrap());
    world.edit(restored.undo).await.unwrap();
    assert!(ops(&world).await == later);
    let error = world.edit(Edit::new().restore_version("blue")).await.unwrap_err();
    assert_eq!((error.code(), error.field()), (Code::NotFound, Some("ops[0].restore_version")));
}

#[tokio::test]
async fn a_version_is_read_without_restoring_it_and_cannot_be_changed() {
    let (world, saved) = saved_and_changed(cube_world().await).await;
    let version = world.client().world(world.version("red").id()).await.unwrap();
    assert_eq!((colour(&version).await, colour(&world).await), (RED, GREEN));
    assert!(ops(&version).await == saved && version.info().await.unwrap().revision == 2);
    assert_eq!(version.query(Query::new().children_of("cube")).await.unwrap()[0].id, "old");
    assert!(oriel_export::entity(&version, "old").await.is_ok() && oriel_export::world(&version).await.is_ok());
    for refused in [
        version.edit(paint_green()).await.map(drop),
        version.delete().await,
        version.save_version("x", "").await.map(drop),
    ] {
        assert_eq!(refused.unwrap_err().code(), Code::FailedPrecondition);
    }
    let (_sender, mut receiver, first) = open(&version, view().color(), StreamOptions::latest()).await;
    assert_eq!(centre(&first), RED);
    world.delete_version("red").await.unwrap();
    assert_eq!(
        (error(&mut receiver).await.code(), version.info().await.unwrap_err().code()),
        (Code::NotFound, Code::NotFound)
    );
}

#[tokio::test]
async fn a_name_is_never_saved_over() {
    let (world, _) = saved_and_changed(cube_world().await).await;
    assert_eq!(world.save_version("red", "").await.unwrap_err().code(), Code::AlreadyExists);
    assert_eq!(world.save_version("../Red", "").await.unwrap_err().field(), Some("name"));
    assert_eq!(world.save_version("green", "").await.unwrap(), world.save_version("green", "").await.unwrap());
    let listed = world
        .versions()
        .await
        .unwrap()
        .into_iter()
        .map(|version| (version.name, version.revision, version.entities, version.author));
    assert_eq!(Vec::from_iter(listed), [("red".into(), 2, 2, "first".into()), ("green".into(), 3, 2, String::new())]);
}

#[tokio::test]
async fn versions_forks_and_authors_outlive_a_kill_and_a_fork_outlives_its_source() {
    let folder = tempfile::tempdir().unwrap();
    let arguments = ["--data-dir", folder.path().to_str().unwrap()];
    let (first, client) = server(&arguments).await;
    let world = client.create_world("level").await.unwrap();
    world.edit(cube().author("first")).await.unwrap();
    let (world, saved) = saved_and_changed(world).await;
    world.version("red").fork("branch").await.unwrap();
    assert!(ops(&world.fork("copy").await.unwrap()).await == ops(&world).await);
    assert_eq!(world.version("blue").fork("none").await.unwrap_err().code(), Code::NotFound);
    first.kill();

    let (_second, client) = server(&arguments).await;
    let world = client.world("level").await.unwrap();
    assert_eq!(in_time(world.watch(0).await.unwrap().next()).await.unwrap().author, "first");
    assert!(ops(&world.version("red")).await == saved && client.worlds().await.unwrap().len() == 3);
    world.delete().await.unwrap();
    assert_eq!(colour(&client.world("branch").await.unwrap()).await, RED);
    // A late retry of that deletion must not take a new world of the same name.
    client.create_world("level").await.unwrap();
    assert_eq!(world.delete().await.unwrap_err().code(), Code::FailedPrecondition);
}
