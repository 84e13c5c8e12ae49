//! The life of a world: its name, its uid, its expiry and its deletion.

use std::time::Duration;

use oriel_client::{Code, RenderTerms, StreamOptions, v1};

use crate::stage::*;

#[tokio::test]
async fn names_are_checked_unique_and_generated_when_empty() {
    let (_server, client) = server(&[]).await;
    client.create_world("a.b_c-1").await.unwrap();
    assert_eq!(client.create_world("a.b_c-1").await.unwrap_err().code(), Code::AlreadyExists);
    for name in ["Upper", "-dash", "sp ace", "../up", "é", &"a".repeat(64), &"a".repeat(100_000)] {
        let request = v1::CreateWorldRequest { name: name.into(), ..Default::default() };
        let status = client.world_service().create_world(request).await.unwrap_err();
        assert!(status.code() == Code::InvalidArgument && status.message().starts_with("name: "), "{status}");
    }
    assert_ne!(client.create_world("").await.unwrap().id(), client.create_world("").await.unwrap().id());
    assert_eq!(client.create_world_with_ttl("brief", Duration::ZERO).await.unwrap_err().field(), Some("idle_ttl"));
    assert_eq!(client.worlds().await.unwrap().len(), 3);
}

#[tokio::test]
async fn listings_come_in_pages_in_id_order() {
    let (_server, client) = server(&[]).await;
    let names: Vec<String> = (0..300).map(|n| format!("w{n:03}")).collect();
    for name in names.iter().rev() {
        client.create_world(name).await.unwrap();
    }
    let first = client.world_service().list_worlds(v1::ListWorldsRequest::default()).await.unwrap().into_inner();
    assert!(first.worlds.len() < names.len() && !first.next_page_token.is_empty());
    assert_eq!(client.worlds().await.unwrap().into_iter().map(|world| world.id).collect::<Vec<_>>(), names);
}

#[tokio::test]
async fn a_node_names_its_worlds_and_refuses_those_of_another() {
    let (_server, client) = server(&["--node", "a"]).await;
    assert_eq!(client.create_world("one").await.unwrap().id(), "one@a");
    assert_eq!(client.create_world("two@a").await.unwrap().id(), "two@a");
    assert_eq!(client.world("one").await.unwrap().id(), "one@a");
    let refusals = [
        client.create_world("three@b").await.err(),
        client.world("one@b").await.err(),
        client.on_node("b").info().await.err(),
    ];
    for error in refusals.map(Option::unwrap) {
        assert_eq!(error.code(), Code::FailedPrecondition);
        assert!(error.message().contains("\"b\"") && error.message().contains("\"a\""), "{error}");
    }
    assert_eq!(client.worlds().await.unwrap().len(), 2);
}

#[tokio::test]
async fn a_world_made_again_under_the_same_name_is_not_the_old_one() {
    let (_server, client) = server(&[]).await;
    let old = client.create_world("again").await.unwrap();
    old.delete().await.unwrap();
    let new = client.create_world("again").await.unwrap();
    assert_ne!(old.uid(), new.uid());
    let (_sender, mut receiver) = old.open_view(view(), StreamOptions::latest()).await.unwrap();
    for error in [old.edit(cube()).await.unwrap_err(), error(&mut receiver).await, old.watch(0).await.err().unwrap()] {
        assert_eq!((error.code(), error.field()), (Code::FailedPrecondition, Some("world_uid")));
    }
    assert_eq!(new.info().await.unwrap().revision, 0);
}

#[tokio::test]
async fn deleting_a_world_ends_its_streams_with_a_clear_status() {
    let world = cube_world().await;
    let (_sender, mut frames, _) = open(&world, view().color(), StreamOptions::latest()).await;
    let (mut edits, mut answers) = world.open_edits().await.unwrap();
    edits.send(move_to("cube", 1.0)).await.unwrap();
    let mut changes = world.watch(answers.next().await.unwrap().unwrap().revision).await.unwrap();
    world.delete().await.unwrap();
    for error in [
        error(&mut frames).await,
        in_time(answers.next()).await.unwrap_err(),
        in_time(changes.next()).await.unwrap_err(),
    ] {
        assert_eq!((error.code(), error.refused_sequence()), (Code::NotFound, None));
        assert!(error.message().contains(world.id()) && error.message().contains("deleted"), "{error}");
    }
    assert_eq!(world.render(view()).await.unwrap_err().code(), Code::NotFound);
}

#[tokio::test]
async fn an_idle_world_goes_and_one_with_an_open_stream_stays() {
    let (_server, client) = server(&[]).await;
    let listed = async || client.worlds().await.unwrap().into_iter().map(|world| world.id).collect::<Vec<_>>();
    let watched = client.create_world_with_ttl("watched", Duration::from_secs(2)).await.unwrap();
    let watch = watched.watch(0).await.unwrap();
    client.create_world_with_ttl("idle", Duration::from_secs(3)).await.unwrap();
    client.create_world("lasting").await.unwrap();
    eventually(async || !listed().await.contains(&"idle".to_owned())).await;
    assert_eq!(listed().await, ["lasting", "watched"]);
    drop(watch);
    eventually(async || listed().await == ["lasting"]).await;
}

#[tokio::test]
async fn a_render_can_insist_on_a_revision_or_do_without_what_is_missing() {
    let world = cube_world().await;
    world.edit(oriel_client::Edit::new().spawn(oriel_client::Entity::new("ghost").mesh("absent"))).await.unwrap();
    let error = world.render(view()).await.unwrap_err();
    assert!(error.code() == Code::FailedPrecondition && error.message().contains("absent"), "{error}");
    let at = |revision| RenderTerms::new().allow_incomplete().expect_revision(revision);
    assert_eq!(world.render_with(view(), at(1)).await.unwrap_err().code(), Code::Aborted);
    let frame = world.render_with(view().color(), at(2)).await.unwrap();
    assert_eq!((frame.number(), frame.revision(), frame.is_complete(), centre(&frame)), (1, 2, false, RED));
    assert_eq!(frame.adapter(), world.client().info().await.unwrap().adapter.as_ref());
}
