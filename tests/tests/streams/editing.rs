//! `Edit`, `StreamEdits`, `GetEntities` and picking.

use futures_util::future::join_all;
use oriel_client::{Code, Edit, Entity, Mesh, Portal, v1};
use oriel_tests::shapes::sphere;

use crate::stage::*;

fn spawn(id: &str) -> Edit {
    Edit::new().spawn(Entity::new(id))
}

#[tokio::test]
async fn when_the_third_of_five_ops_names_a_deleted_entity_nothing_applies_and_the_error_names_it() {
    let world = cube_world().await;
    world.edit(spawn("gone")).await.unwrap();
    world.edit(Edit::new().despawn("gone")).await.unwrap();
    let before = ops(&world).await;
    let batch = paint_green()
        .spawn(Entity::new("new"))
        .update(Entity::new("gone").hidden(true))
        .despawn("cube")
        .remove_mesh("cube");
    let error = world.edit(batch).await.unwrap_err();
    assert_eq!((error.code(), error.op()), (Code::NotFound, Some(2)));
    assert!(error.message().contains("ops[2]") && error.message().contains("\"gone\""), "{error}");
    assert_eq!((world.info().await.unwrap().revision, ops(&world).await), (3, before));
}

#[tokio::test]
async fn of_editors_who_expect_the_same_revision_one_wins() {
    let world = cube_world().await;
    let outcomes = join_all((0..20).map(|n| world.edit(spawn(&format!("e{n}")).expect_revision(1)))).await;
    assert_eq!(outcomes.iter().flatten().map(|response| response.revision).collect::<Vec<_>>(), [2]);
    assert!(outcomes.iter().filter_map(|outcome| outcome.as_ref().err()).all(|error| error.code() == Code::Aborted));
    assert_eq!(world.info().await.unwrap().entities, 2);
}

#[tokio::test]
async fn a_retry_is_answered_again_and_not_applied_again_even_when_it_races_the_first() {
    let world = cube_world().await;
    let edit = spawn("once").request_id("the same").expect_revision(1).want_undo();
    let answers: Vec<_> = join_all((0..20).map(|_| world.edit(&edit))).await.into_iter().map(Result::unwrap).collect();
    assert!(answers.iter().all(|answer| answer == &answers[0] && answer.revision == 2 && answer.undo.len() == 1));
    world.edit(spawn("later")).await.unwrap();
    assert_eq!(world.edit(&edit).await.unwrap(), answers[0]);
    // The id comes before every other check.
    assert_eq!(world.edit(spawn("").request_id("the same")).await.unwrap(), answers[0]);
    assert_eq!(world.info().await.unwrap().revision, 3);
}

#[tokio::test]
async fn a_refusal_does_not_use_up_its_request_id() {
    let world = cube_world().await;
    let edit = move_to("late", 1.0).request_id("again");
    assert_eq!(world.edit(&edit).await.unwrap_err().code(), Code::NotFound);
    world.edit(spawn("late")).await.unwrap();
    assert_eq!(world.edit(&edit).await.unwrap().revision, 3);
}

#[tokio::test]
async fn streamed_edits_apply_in_order_with_one_answer_each_though_some_are_slow_or_refused() {
    let world = cube_world().await;
    let (mut sender, mut receiver) = world.open_edits().await.unwrap();
    let send = async move {
        for step in 0..1000 {
            let edit = match step % 100 {
                0 => Edit::new().put_mesh(Mesh::new("ball", sphere(1.0, 20))),
                50 => move_to("nobody", 0.0),
                _ => move_to("cube", step as f32),
            };
            sender.send(edit).await.unwrap();
        }
    };
    let receive = async {
        let mut revision = 1;
        for step in 0..1000 {
            match receiver.next().await {
                Ok(answer) => {
                    revision += 1;
                    assert_eq!((answer.unwrap().revision, step % 100 == 50), (revision, false));
                }
                Err(error) => assert_eq!((error.code(), error.op(), step % 100), (Code::NotFound, Some(0), 50)),
            }
        }
        assert!(receiver.next().await.unwrap().is_none());
    };
    in_time(async { tokio::join!(send, receive) }).await;
    assert_eq!(world.entity("cube").await.unwrap().transform.unwrap().translation.unwrap().x, 999.0);
}

#[tokio::test]
async fn undo_restores_the_world_and_its_picture_and_can_itself_be_undone() {
    let world = cube_world().await;
    let large = Mesh::new("cube", sphere(1.0, 64));
    world.edit(Edit::new().put_mesh(large).spawn(Entity::new("child").parent("cube"))).await.unwrap();
    let picture = async || world.render(view().color()).await.unwrap().color().unwrap().into_vec();
    let before = (ops(&world).await, picture().await);
    let edit = paint_green().despawn("cube").remove_mesh("cube").spawn(Entity::new("new"));
    let undo = world.edit(edit.want_undo()).await.unwrap().undo;
    let after = (ops(&world).await, picture().await);
    assert!(before.0 != after.0 && before.1 != after.1);
    let redo = world.edit(Edit::from(undo).want_undo()).await.unwrap().undo;
    assert!((ops(&world).await, picture().await) == before);
    world.edit(redo).await.unwrap();
    assert!((ops(&world).await, picture().await) == after);
}

#[tokio::test]
async fn answers_that_would_not_fit_one_message_are_refused_by_name() {
    let world = cube_world().await;
    let ids: Vec<String> = (0..1000).map(|n| format!("{n:04000}")).collect();
    world
        .edit_in_batches(ids.iter().map(|id| v1::op::Kind::Spawn(Entity::new(id).parent("cube").into())))
        .await
        .unwrap();
    let request = v1::GetEntitiesRequest { world: world.id().into(), ids };
    let status = world.client().world_service().get_entities(request).await.unwrap_err();
    assert!(status.code() == Code::ResourceExhausted && status.message().contains("`response_bytes`"), "{status}");
}

#[tokio::test]
async fn entities_come_as_they_were_set_in_the_order_asked_for() {
    let world = cube_world().await;
    let lamp = Entity::new("lamp").parent("cube").at([1.0, 2.0, 3.0]).hidden(true);
    world.edit(Edit::new().spawn(&lamp)).await.unwrap();
    let entities = world.entities(["lamp", "cube"]).await.unwrap();
    assert_eq!((&entities[0], entities[1].id.as_str()), (&*lamp, "cube"));
    let error = world.entities(["cube", "nobody"]).await.unwrap_err();
    assert_eq!((error.code(), error.field()), (Code::NotFound, Some("ids[1]")));
}

#[tokio::test]
async fn a_pick_finds_what_the_picture_shows_and_a_selection_outlines_it() {
    let world = cube_world().await;
    let hits = world.pick(view(), [[32.0, 24.0], [0.5, 0.5]]).await.unwrap();
    let hit = hits[0].as_ref().unwrap();
    assert!(hit.entity == "cube" && (hit.distance - 2.5).abs() < 1e-4 && hits[1].is_none(), "{hits:?}");
    let plain = world.render(view().color()).await.unwrap();
    let selected = world.render(view().color().selection([&hit.entity])).await.unwrap();
    assert!(plain.color().unwrap()[..] != selected.color().unwrap()[..]);
    assert_eq!(plain.color().unwrap().at(0, 0), selected.color().unwrap().at(0, 0));
}

#[tokio::test]
async fn an_edit_is_told_the_warnings_that_it_raised_and_the_next_is_not() {
    let world = cube_world().await;
    let door = Portal::new([[-1.0, -1.0, 2.0], [1.0, -1.0, 2.0], [1.0, 1.0, 2.0], [-1.0, 1.0, 2.0]]).to("nowhere");
    let room = Edit::new().spawn(Entity::new("hall").box_room([-2.0; 3], [2.0; 3]));
    let answer = world.edit(room.spawn(Entity::new("door").parent("hall").portal(door))).await.unwrap();
    assert!(answer.warnings.iter().any(|warning| warning.subject == "door"), "{answer:?}");
    assert_eq!(
        (answer.warning_count as usize, &answer.warnings),
        (answer.warnings.len(), &world.warnings().await.unwrap())
    );
    assert_eq!(world.edit(move_to("cube", 0.1)).await.unwrap().warnings, []);
}
