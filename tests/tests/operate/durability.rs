use std::process::Stdio;
use std::time::Duration;

use oriel_client::{BlobId, Code, Edit, Entity, Material, Mesh, Primitive, PrivateServer, World, v1};

use crate::support::*;

const EDITORS: usize = 3;
const PARTS: usize = 4;

/// A square that tells the edit it belongs to by its size. Unused vertices make it heavy, so that the log soon needs
/// checkpoints, and make every fourth heavy enough to be stored as a blob.
fn square(editor: usize, step: u32) -> Mesh {
    let side = 0.3 + (step % 7) as f32 * 0.05;
    let corners = [[0.0, 0.0, 0.0], [side, 0.0, 0.0], [side, side, 0.0], [0.0, side, 0.0]];
    let ballast = std::iter::repeat_n([0.0, 0.0, step as f32 * 1e-6], if step.is_multiple_of(4) { 6000 } else { 5000 });
    Mesh::new(format!("{editor}"), Primitive::new(corners.into_iter().chain(ballast)).indices([0, 1, 2, 0, 2, 3]))
}

fn parts(editor: usize, step: u32) -> impl Iterator<Item = Entity> {
    (0..PARTS).map(move |part| {
        let place = [part as f32 - 2.0, editor as f32 - 1.5, step as f32 * -1e-3];
        Entity::new(format!("{editor}/{part}")).mesh(format!("{editor}")).material(format!("{editor}")).at(place)
    })
}

/// All that an editor has in the world after `step` edits.
fn state(editor: usize, step: u32) -> Edit {
    let color = [(step % 5) as f32 / 4.0, 1.0, editor as f32 / 2.0];
    let assets = Edit::new()
        .put_mesh(square(editor, step))
        .put_material(Material::new(format!("{editor}")).color(color).unlit());
    parts(editor, step).fold(assets, Edit::put).spawn(Entity::new(format!("{editor}/step {step}")))
}

/// The edit of one step. It fails unless the step before has been applied and this one has not.
fn edit(editor: usize, step: u32) -> Edit {
    state(editor, step).despawn(format!("{editor}/step {}", step - 1)).request_id(format!("{editor}/{step}"))
}

/// Edits until the server dies. Returns the last step that was acknowledged, with its revision.
async fn edit_until_killed(world: &World, editor: usize, mut step: u32) -> (u32, Option<u64>) {
    let mut revision = None;
    loop {
        match world.edit(edit(editor, step + 1)).await {
            Ok(answer) => (step, revision) = (step + 1, Some(answer.revision)),
            Err(error) if error.code() == Code::Unavailable => return (step, revision),
            Err(error) => panic!("editor {editor} at step {step}: {error}"),
        }
    }
}

/// The edit in flight may have landed, and then whole.
async fn step_reached(world: &World, editor: usize, acknowledged: u32) -> u32 {
    let landed = world.entity(&format!("{editor}/step {}", acknowledged + 1)).await.is_ok();
    let step = acknowledged + u32::from(landed);
    world.entity(&format!("{editor}/step {step}")).await.expect("an acknowledged edit is there");
    for part in parts(editor, step) {
        let found = world.entity(&part.id).await.unwrap();
        assert_eq!(found.transform.unwrap().translation, part.transform.unwrap().translation, "{}", part.id);
    }
    step
}

on_both_stores!(
    a_hundred_kills_lose_no_acknowledged_edit_and_leave_none_half_done,
    a_restart_keeps_worlds_blobs_and_answers_and_forgets_what_was_deleted_or_temporary,
);

async fn a_hundred_kills_lose_no_acknowledged_edit_and_leave_none_half_done(storage: Storage) {
    let mut random = fastrand::Rng::with_seed(9);
    let mut server = storage.serve().await;
    let mut world = impatient(server.url()).await.create_world("w").await.unwrap();
    let mut steps = [0; EDITORS];
    for editor in 0..EDITORS {
        world.edit(state(editor, 0)).await.unwrap();
    }
    let first_revision = world.info().await.unwrap().revision;

    for round in 1..=100 {
        let editors = (0..EDITORS).map(|editor| edit_until_killed(&world, editor, steps[editor]));
        let before = first_revision + u64::from(steps.iter().sum::<u32>());
        let kill = async {
            eventually("an edit", async || (world.info().await.unwrap().revision > before).then_some(())).await;
            tokio::time::sleep(Duration::from_micros(random.u64(..10_000))).await;
            server.kill();
        };
        let (acknowledged, ()) = tokio::join!(futures_util::future::join_all(editors), kill);

        server = storage.serve().await;
        world = impatient(server.url()).await.world("w").await.unwrap();
        // A database may still be making the last commit of the dead server, which a writer waits for.
        world.edit(Edit::new().expect_revision(0).despawn("nobody")).await.unwrap_err();
        for (editor, (step, revision)) in acknowledged.into_iter().enumerate() {
            steps[editor] = step_reached(&world, editor, step).await;
            if let Some(revision) = revision {
                assert_eq!(world.edit(edit(editor, step)).await.unwrap().revision, revision, "a retry");
            }
        }
        let info = world.info().await.unwrap();
        assert_eq!(info.revision, first_revision + u64::from(steps.iter().sum::<u32>()), "round {round}");
        assert_eq!(info.entities as usize, EDITORS * (PARTS + 1), "round {round}");
        if round % 10 == 0 {
            let twin = oriel_tests::world().await;
            for (editor, step) in steps.into_iter().enumerate() {
                twin.edit(state(editor, step)).await.unwrap();
            }
            assert!(picture(&world).await == picture(&twin).await, "round {round}");
        }
    }
}

async fn a_restart_keeps_worlds_blobs_and_answers_and_forgets_what_was_deleted_or_temporary(storage: Storage) {
    let server = storage.serve().await;
    let client = server.connect().await.unwrap();
    let world = client.create_world("kept").await.unwrap();
    let first = cube().request_id("first").want_undo();
    let answer = world.edit(&first).await.unwrap();
    let blob = world.upload(noise(1, 3_000_000)).await.unwrap();
    client.create_world("deleted").await.unwrap().delete().await.unwrap();
    client.temporary_world().await.unwrap().edit(cube()).await.unwrap();
    let (info, pixels) = (world.info().await.unwrap(), picture(&world).await);
    server.kill();

    let server = storage.serve().await;
    let client = server.connect().await.unwrap();
    let listed: Vec<_> = client.worlds().await.unwrap().into_iter().map(|world| (world.id, world.uid)).collect();
    assert_eq!(listed, [(info.id, info.uid)]);
    let world = client.world("kept").await.unwrap();
    assert!(!answer.undo.is_empty());
    assert_eq!(world.edit(first).await.unwrap(), answer);
    assert_eq!(world.info().await.unwrap().revision, info.revision);
    assert!(world.download(blob).await.unwrap() == noise(1, 3_000_000));
    assert!(picture(&world).await == pixels);
}

#[tokio::test]
#[ignore = "needs ../shared/data"]
async fn an_imported_level_draws_the_same_after_a_restart() {
    let folder = tempfile::tempdir().unwrap();
    let view =
        oriel_client::View::new(oriel_tests::Tour::of("library").camera(0)).size(160, 90).color().pixel_error(0.0);
    let server = start_in(folder.path()).await;
    let world = server.connect().await.unwrap().create_world("library").await.unwrap();
    world.import(oriel_tests::shared("data/levels/library.glb")).await.unwrap();
    let before = world.render(view.clone()).await.unwrap();
    server.kill();

    let server = start_in(folder.path()).await;
    let after = server.connect().await.unwrap().world("library").await.unwrap().render(view).await.unwrap();
    assert_eq!(after.cull(), before.cull());
    assert!(*after.color().unwrap() == *before.color().unwrap());
}

#[tokio::test]
#[ignore = "needs prlimit"]
async fn a_full_disk_fails_the_edit_loses_nothing_and_passes() {
    let folder = tempfile::tempdir().unwrap();
    // The limit would also cut short a log that goes to a file.
    let server =
        PrivateServer::builder().arg("--data-dir").arg(folder.path()).log(Stdio::null()).start().await.unwrap();
    let world = impatient(server.url()).await.create_world("w").await.unwrap();
    let revision = world.edit(cube()).await.unwrap().revision;
    let (pixels, mut watch) = (picture(&world).await, world.watch(revision).await.unwrap());
    let small = world.upload(noise(1, 1000)).await.unwrap();

    limit_resource(&server, "fsize", std::fs::metadata(folder.path().join("oriel.redb")).unwrap().len());
    let heavy = Mesh::new("heavy", Primitive::new(vec![[0.0; 3]; 600_000]));
    let edit = Edit::new().despawn("cube").put_mesh(heavy).request_id("heavy");
    for error in [world.edit(&edit).await.unwrap_err(), world.upload(noise(2, 8 << 20)).await.unwrap_err()] {
        assert_eq!(error.code(), Code::ResourceExhausted, "{error}");
        assert!(error.message().contains("disk is full"), "{error}");
    }
    assert_eq!(world.info().await.unwrap().revision, revision);
    assert!(picture(&world).await == pixels);
    assert_eq!(world.download(small).await.unwrap(), noise(1, 1000));
    let refused = BlobId::of(&noise(2, 8 << 20));
    assert_eq!(world.find_missing(&[small, refused]).await.unwrap(), [refused]);

    limit_resource(&server, "fsize", "unlimited");
    world.edit(Edit::new().spawn(Entity::new("after")).request_id("after")).await.unwrap();
    assert_eq!(watch.next().await.unwrap().request_id, "after");
    assert_eq!(world.edit(edit).await.unwrap().revision, revision + 2);
    server.kill();

    let server = start_in(folder.path()).await;
    let content =
        server.connect().await.unwrap().world("w").await.unwrap().snapshot().await.unwrap().into_content().unwrap();
    assert_eq!(content.entities().keys().collect::<Vec<_>>(), ["after"]);
    assert_eq!(content.meshes().keys().collect::<Vec<_>>(), ["cube", "heavy"]);
}

#[tokio::test]
async fn a_lower_limit_does_not_lock_a_saved_world_out() {
    let folder = tempfile::tempdir().unwrap();
    let server = start_in(folder.path()).await;
    let entities = (0..10).map(|index| Entity::new(index.to_string()));
    server
        .connect()
        .await
        .unwrap()
        .create_world("w")
        .await
        .unwrap()
        .edit(Edit::new().spawn_all(entities))
        .await
        .unwrap();
    server.kill();

    let server = start(&["--data-dir", folder.path().to_str().unwrap(), "--limit=entities=5,ops_per_edit=5"]).await;
    let world = server.connect().await.unwrap().world("w").await.unwrap();
    world.edit(Edit::new().despawn("0")).await.unwrap();
    assert_eq!(world.info().await.unwrap().entities, 9);
}

#[tokio::test]
async fn a_world_that_cannot_be_rebuilt_says_why_until_it_is_deleted_and_the_others_are_served() {
    let folder = tempfile::tempdir().unwrap();
    {
        let store = oriel_store::Store::open(folder.path(), 0).unwrap();
        for (name, edit) in [("broken", Edit::new().despawn("ghost")), ("sound", cube())] {
            let response = &v1::EditResponse { revision: 1, ..Default::default() };
            let commits = [oriel_store::Commit::new(response, &edit.ops)];
            store.create_world(name, name, true).unwrap().append(&commits, &v1::World::default()).unwrap();
        }
    }
    for is_last_start in [false, true] {
        let server = start_in(folder.path()).await;
        let client = impatient(server.url()).await;
        picture(&client.world("sound").await.unwrap()).await;
        let listed: Vec<_> = client.worlds().await.unwrap().into_iter().map(|world| world.id).collect();
        assert_eq!(listed, ["broken", "sound"]);

        let (mut service, world) = (client.world_service(), || "broken".to_owned());
        let edit = v1::EditRequest { world: world(), ops: cube().ops.clone(), ..Default::default() };
        let watch = v1::WatchRequest { world: world(), after_revision: 1, ..Default::default() };
        for error in [
            client.world("broken").await.unwrap_err(),
            service.edit(edit).await.unwrap_err().into(),
            service.watch(watch).await.unwrap_err().into(),
        ] {
            assert!(error.code() == Code::DataLoss && error.message().contains("ghost"), "{error}");
        }
        assert_eq!(client.create_world("broken").await.unwrap_err().code(), Code::AlreadyExists);
        if is_last_start {
            client.delete_world("broken").await.unwrap();
            client.create_world("broken").await.unwrap().edit(cube()).await.unwrap();
        }
        server.kill();
    }
}
