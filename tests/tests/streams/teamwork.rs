//! Several people at one world: masks, conditions, authors, and undos that spare the others.

use oriel_client::v1::{self, op::Kind};
use oriel_client::{Code, Edit, Entity, Material, Mesh, World};
use oriel_tests::shapes::sphere;

use crate::stage::*;

async fn undo_of(world: &World, edit: Edit) -> Vec<v1::Op> {
    world.edit(edit.want_undo()).await.unwrap().undo
}

async fn assert_aborted(world: &World, edit: impl Into<Edit>, names: &[&str]) {
    let before = ops(world).await;
    let error = world.edit(edit).await.unwrap_err();
    assert!(error.code() == Code::Aborted && names.iter().all(|name| error.message().contains(name)), "{error}");
    assert_eq!(ops(world).await, before);
}

#[tokio::test]
async fn undoing_a_move_keeps_the_colour_and_the_scale_that_others_set() {
    let world = cube_world().await;
    let undo = undo_of(&world, move_to("cube", 1.0)).await;
    let others = Entity::new("cube").material("blue").scale([2.0; 3]);
    world.edit(Edit::new().update_fields(others, ["instance.materials", "transform.scale"])).await.unwrap();
    world.edit(undo).await.unwrap();
    assert_eq!(world.entity("cube").await.unwrap(), *Entity::new("cube").mesh("cube").material("blue").scale([2.0; 3]));
}

#[tokio::test]
async fn an_undo_is_aborted_by_a_later_move_a_deletion_or_a_new_child() {
    let world = cube_world().await;
    let spawned = undo_of(&world, Edit::new().spawn(Entity::new("group"))).await;
    let moved = undo_of(&world, move_to("cube", 1.0)).await;
    world.edit(move_to("cube", 2.0).spawn(Entity::new("lamp").parent("group"))).await.unwrap();
    assert_aborted(&world, moved.clone(), &["\"cube\"", "transform.translation"]).await;
    assert_aborted(&world, spawned, &["\"group\"", "\"lamp\""]).await;
    let despawned = undo_of(&world, Edit::new().despawn("lamp")).await;
    world.edit(Edit::new().despawn("cube").despawn("group")).await.unwrap();
    assert_aborted(&world, moved, &["\"cube\""]).await;
    assert_aborted(&world, despawned, &["\"group\""]).await;
}

#[tokio::test]
async fn an_undo_takes_away_no_asset_that_somebody_has_begun_to_use() {
    let world = cube_world().await;
    world.edit(Edit::new().spawn(Entity::new("early").mesh("cube").material("awaited"))).await.unwrap();
    let added = Edit::new().put_material(Material::new("awaited")).put_material(Material::new("gold"));
    let undo = undo_of(
        &world,
        added.put_mesh(Mesh::new("ball", sphere(1.0, 4).material("gold"))).spawn(Entity::new("own").mesh("ball")),
    )
    .await;
    for (user, asset) in [
        (Entity::new("theirs").mesh("ball"), "\"ball\""),
        (Entity::new("theirs").mesh("cube").material("gold"), "\"gold\""),
    ] {
        world.edit(Edit::new().put(user)).await.unwrap();
        assert_aborted(&world, undo.clone(), &[asset, "\"theirs\""]).await;
    }
    world.edit(Edit::new().despawn("theirs")).await.unwrap();
    assert_eq!(world.edit(undo).await.unwrap().warnings[0].subject, "early");
}

#[tokio::test]
async fn assets_and_settings_are_undone_by_field_too() {
    let world = cube_world().await;
    let field = |levels, resolution| v1::WorldSettings {
        field: Some(v1::FieldSettings { levels, resolution, cell_size: None }),
        ..Default::default()
    };
    let undo =
        undo_of(&world, paint_green().put_mesh(Mesh::new("cube", sphere(1.0, 64))).settings(field(Some(2), None)))
            .await;
    let others = Edit::new()
        .masked(Kind::PutMaterial(Material::new("paint").roughness(0.5).into()), ["roughness_factor"])
        .masked(Kind::PutMesh(v1::Mesh { id: "cube".into(), name: "Crate".into(), ..Default::default() }), ["name"])
        .masked(Kind::SetSettings(field(None, Some(32))), ["field.resolution"]);
    world.edit(others).await.unwrap();
    let redo = undo_of(&world, undo.into()).await;
    let content = world.snapshot().await.unwrap().into_content().unwrap();
    assert_eq!(content.materials()["paint"], *Material::new("paint").color([1.0, 0.0, 0.0]).unlit().roughness(0.5));
    assert_eq!((content.meshes()["cube"].name.as_str(), content.settings()), ("Crate", &field(None, Some(32))));
    assert_eq!(world.bounds().await.unwrap().unwrap().1.x, 0.5);
    world.edit(Edit::new().put_material(Material::new("paint"))).await.unwrap();
    assert_aborted(&world, redo, &["\"paint\"", "base_color"]).await;
}

#[tokio::test]
async fn deleting_a_group_of_fifty_thousand_is_undone_and_redone() {
    let world = cube_world().await;
    let child =
        |n| Kind::Spawn(Entity::new(format!("level/props/crate number {n}")).parent("cube").at([n as f32; 3]).into());
    world.edit_in_batches((0..50_000).map(child)).await.unwrap();
    let before = ops(&world).await;
    let undo = undo_of(&world, Edit::new().despawn("cube")).await;
    assert!(matches!(undo[..], [v1::Op { kind: Some(Kind::ApplyBlob(_)), .. }]));
    let redo = undo_of(&world, undo.into()).await;
    assert!(ops(&world).await == before);
    world.edit(redo).await.unwrap();
    assert_eq!(world.info().await.unwrap().entities, 0);
}

#[tokio::test]
async fn a_condition_is_about_its_own_fields_of_its_own_entity() {
    let world = cube_world().await;
    let claim = |owner: &str| {
        let unclaimed = Edit::new().expect_fields(Entity::new("cube"), ["user_data.owner"]);
        unclaimed.update_fields(Entity::new("cube").data("owner", owner), ["user_data.owner"])
    };
    world
        .edit(Edit::new().update(Entity::new("cube").named("Crate").data("weight", 3)).spawn(Entity::new("other")))
        .await
        .unwrap();
    world.edit(claim("first")).await.unwrap();
    assert_aborted(&world, claim("second"), &["ops[0].expect[0]", "\"cube\"", "user_data.owner"]).await;
    let expected =
        Entity::new("cube").mesh("cube").material("paint").named("Crate").data("weight", 3).data("owner", "first");
    assert_eq!(world.entity("cube").await.unwrap(), *expected);
}

#[tokio::test]
async fn a_wrong_mask_or_unfit_user_data_is_refused_by_name() {
    let world = cube_world().await;
    let deep = (0..30).fold(serde_json::json!(1), |inner, _| serde_json::json!([inner]));
    for (edit, cause) in [
        (Edit::new().update_fields(Entity::new("cube"), ["transform.position"]), "translation, rotation, scale"),
        (Edit::new().update_fields(Entity::new("cube"), ["instance.mesh"]), "instance.mesh of \"cube\": is required"),
        (Edit::new().update_fields(Entity::new("cube"), ["id"]), "cannot name `id`"),
        (Edit::new().masked(Kind::Put(Entity::new("cube").into()), ["hidden"]), "use `update`"),
        (Edit::new().expect_fields(Entity::new("cube"), ["colour"]), "\"colour\" is not a field"),
        (Edit::new().update(Entity::new("cube").data("tree", deep)), "\"tree\" is nested"),
    ] {
        let error = world.edit(edit).await.unwrap_err();
        assert!(error.code() == Code::InvalidArgument && error.message().contains(cause), "{error}");
    }
}

#[tokio::test]
async fn watchers_get_the_author_and_plain_ops_that_keep_a_mirror_right() {
    let world = cube_world().await;
    let (mut watch, mut mirror) = (world.watch(1).await.unwrap(), world.mirror().await.unwrap());
    let edit = move_to("cube", 1.0).duplicate("cube", "copy").rename("cube", "crate").reparent("copy", "crate");
    world
        .edit(edit.update_fields(Entity::new("copy").scale([2.0; 3]), ["transform.scale"]).author("désigner"))
        .await
        .unwrap();
    let change = in_time(watch.next()).await.unwrap();
    assert!(change.author == "désigner" && change.ops.iter().all(|op| op.mask.is_empty() && op.expect.is_empty()));
    in_time(mirror.catch_up(2)).await.unwrap();
    assert_eq!(*mirror.content(), world.snapshot().await.unwrap().into_content().unwrap());
    assert_eq!((mirror.entities()["copy"].parent(), mirror.world_from_local("copy").translation.x), ("crate", 1.0));
}

#[tokio::test]
async fn an_override_that_names_a_missing_material_is_warned_of_until_it_arrives() {
    let world = cube_world().await;
    for id in ["cube", "second"] {
        let answer = world.edit(Edit::new().put(Entity::new(id).mesh("cube").material("pant"))).await.unwrap();
        let [warning] = &answer.warnings[..] else { panic!("{answer:?}") };
        assert!(warning.subject == id && warning.message.contains("material \"pant\""), "{warning:?}");
    }
    assert_eq!(world.edit(move_to("cube", 1.0)).await.unwrap().warnings, []);
    assert_eq!(world.describe().await.unwrap().warning_count, 2);
    world.edit(Edit::new().put_material(Material::new("pant"))).await.unwrap();
    assert_eq!(world.warnings().await.unwrap(), []);
}
