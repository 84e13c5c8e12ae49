//! Importing a changed file into a world that people have worked on.

use glam::Vec3;
use oriel_client::v1::{self, op::Kind};
use oriel_client::{Content, Edit, Entity, Import, Material, PrivateServer, World};
use serde_json::{Value, json};

use crate::model::Model;

/// A mesh is a triangle of the given size, with a material of its own. A node's "mesh" is such a size.
fn file(meshes: &[(&str, f32)], nodes: Value) -> Import {
    let mut model = Model::new();
    for &(name, size) in meshes {
        let mesh = model.mesh(&[[0.0; 3], [size, 0.0, 0.0], [0.0, 1.0, 0.0]], &[0, 1, 2]);
        let material = model.push("materials", json!({ "name": name, "alphaCutoff": size }));
        model.json["meshes"][mesh]["name"] = name.into();
        model.json["meshes"][mesh]["primitives"][0]["material"] = material.into();
    }
    for mut node in nodes.as_array().unwrap().clone() {
        if let Some(size) = node["mesh"].as_f64() {
            node["mesh"] = meshes.iter().position(|mesh| f64::from(mesh.1) == size).into();
        }
        model.node(node);
    }
    Import::bytes("level", model.glb())
}

fn first() -> Import {
    file(
        &[("Chair", 1.0), ("Table", 2.0)],
        json!([
            { "name": "Chair", "mesh": 1, "translation": [1, 0, 0] },
            { "name": "Table", "mesh": 2, "translation": [2, 0, 0] },
            { "name": "Shelf", "translation": [0, 5, 0], "scale": [2, 2, 2] },
            { "name": "Stool", "mesh": 1 },
            { "name": "Rug", "translation": [4, 0, 0] },
        ]),
    )
}

/// One more mesh at the front, a wider table, everything moved, a new bed and no shelf.
fn second() -> Import {
    file(
        &[("Bed", 3.0), ("Chair", 1.0), ("Table", 2.5)],
        json!([
            { "name": "Bed", "mesh": 3 },
            { "name": "Chair", "mesh": 1, "translation": [1, 1, 0] },
            { "name": "Table", "mesh": 2.5, "translation": [2, 1, 0], "scale": [3, 3, 3] },
            { "name": "Stool", "mesh": 1 },
            { "name": "Rug", "translation": [4, 1, 0] },
        ]),
    )
}

fn peoples_work() -> Edit {
    Edit::new()
        .update(Entity::new("level").at([0.0, 0.0, 9.0]))
        .put_material(Material::new("gold"))
        .update(Entity::new("level/Chair").mesh("level/0").material("gold"))
        .update(Entity::new("level/Table").at([7.0, 0.0, 0.0]))
        .spawn(Entity::new("level/cushion").parent("level/Chair"))
        .spawn(Entity::new("vase").parent("level/Shelf").at(Vec3::X))
        .spawn(Entity::new("spare").mesh("level/0"))
        .despawn("level/Stool")
}

async fn content(world: &World) -> Content {
    world.snapshot().await.unwrap().into_content().unwrap()
}

/// The size of the triangle that an entity shows, which its material's cutoff must be too.
fn shown(content: &Content, id: &str) -> f32 {
    let primitive = &content.meshes()[&content.entities()[id].instance.as_ref().unwrap().mesh].levels[0].primitives[0];
    let Some(v1::buffer::Source::Data(positions)) = &primitive.positions.as_ref().unwrap().source else { panic!() };
    let size = bytemuck::pod_read_unaligned(&positions[12..16]);
    assert_eq!(content.materials()[&primitive.material].alpha_cutoff, Some(size), "{id}");
    size
}

fn warned(answer: &v1::EditResponse) -> Vec<(&str, &str)> {
    answer.warnings.iter().map(|warning| (warning.code.as_str(), warning.subject.as_str())).collect()
}

async fn assert_merges(world: &World) {
    let answer = world.import(second()).await.unwrap();
    assert_eq!(warned(&answer), [("import_conflict", "level/Table"), ("import_child_moved", "vase")]);
    assert!(answer.warnings[0].message.contains("transform.translation"), "{answer:?}");
    let merged = content(world).await;
    let ids = ["level", "level/Bed", "level/Chair", "level/Rug", "level/Table", "level/cushion", "spare", "vase"];
    assert_eq!(Vec::from_iter(merged.entities().keys()), ids);
    let place = |id| merged.world_from_local(id).translation.to_array();
    assert_eq!(["level/Chair", "level/Table", "vase"].map(place), [[1.0, 1.0, 9.0], [7.0, 0.0, 9.0], [2.0, 5.0, 9.0]]);
    assert_eq!(["level/Table", "vase"].map(|id| merged.world_from_local(id).x_axis.x), [3.0, 2.0]);
    assert_eq!(merged.entities()["level/Chair"].instance.as_ref().unwrap().materials, ["gold"]);
    assert_eq!(["spare", "level/Chair", "level/Table", "level/Bed"].map(|id| shown(&merged, id)), [1.0, 1.0, 2.5, 3.0]);
    assert_eq!(merged.meshes()["level/1"].name, "Table");

    let mut watch = world.watch(answer.revision).await.unwrap();
    assert_eq!(world.import(second()).await.unwrap().warnings, []);
    assert_eq!(watch.next().await.unwrap().ops, []);
}

async fn worked_on() -> World {
    let world = oriel_tests::world().await;
    world.import(first()).await.unwrap();
    world.edit(peoples_work()).await.unwrap();
    world
}

#[tokio::test]
async fn what_the_file_changed_arrives_and_what_people_changed_stays() {
    assert_merges(&worked_on().await).await;
}

#[tokio::test]
async fn it_merges_alike_after_an_undone_import_in_a_fork_and_in_a_replayed_snapshot() {
    let world = worked_on().await;
    let before = world.snapshot().await.unwrap().ops;
    let import = Edit::new().op(world.upload_model(second()).await.unwrap());
    world.edit(world.edit(import.want_undo()).await.unwrap().undo).await.unwrap();
    assert_eq!(world.snapshot().await.unwrap().ops, before);
    let replayed = oriel_tests::world().await;
    replayed.edit(before).await.unwrap();
    for world in [world.fork("").await.unwrap(), replayed, world] {
        assert_merges(&world).await;
    }
}

/// `format-1.redb` is the database that version 0.1.0 wrote for the world "old", given `first` and `peoples_work`.
#[tokio::test]
async fn a_world_that_format_1_holds_opens_whole_and_merges_alike() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("format"), "1\n").unwrap();
    std::fs::write(folder.path().join("oriel.redb"), include_bytes!("format-1.redb")).unwrap();
    let open = async || {
        let server = PrivateServer::builder().arg("--data-dir").arg(folder.path()).start().await.unwrap();
        server.into_client().await.unwrap().world("old").await.unwrap()
    };
    let upgraded = open().await;
    let mut expected = content(&worked_on().await).await.entities().clone();
    expected.values_mut().for_each(|entity| entity.name = None);
    assert_eq!((content(&upgraded).await.entities(), upgraded.info().await.unwrap().revision), (&expected, 2));
    drop(upgraded);
    assert_merges(&open().await).await;
}

#[tokio::test]
async fn without_a_record_nothing_of_peoples_is_lost_and_each_doubt_is_named() {
    let world = worked_on().await;
    let imports = vec![v1::ImportRecord { root: "level".into(), ..Default::default() }];
    world.edit(Edit::new().op(Kind::SetSettings(v1::WorldSettings { imports, ..Default::default() }))).await.unwrap();
    let (before, answer) = (content(&world).await, world.import(second()).await.unwrap());
    let merged = content(&world).await;
    assert!(
        before
            .entities()
            .keys()
            .all(|id| merged.world_from_local(id).translation == before.world_from_local(id).translation)
    );
    assert_eq!(["spare", "level/Chair", "level/Bed"].map(|id| shown(&merged, id)), [1.0, 1.0, 3.0]);
    assert_eq!(world.bounds().await.unwrap().unwrap().1.x, 7.0 + 3.0 * 2.5);
    for doubt in [("import_conflict", "level/Rug"), ("import_conflict", "level/1"), ("import_node_kept", "level/Shelf")]
    {
        assert!(warned(&answer).contains(&doubt), "{answer:?}");
    }
}

#[tokio::test]
async fn replacing_or_importing_after_deleting_the_root_gives_a_clean_import() {
    let clean = oriel_tests::world().await;
    clean.import(second()).await.unwrap();
    let world = worked_on().await;
    world.edit(Edit::new().rename("level/Rug", "carpet").reparent("carpet", "")).await.unwrap();
    world.import(second().replace()).await.unwrap();
    world.edit(Edit::new().despawn("spare").remove_material("gold")).await.unwrap();
    assert_eq!(content(&world).await, content(&clean).await);
    world.edit(Edit::new().despawn("level").remove_mesh("level/0")).await.unwrap();
    world.import(second()).await.unwrap();
    assert_eq!(content(&world).await, content(&clean).await);
}

#[tokio::test]
async fn a_renamed_node_is_still_the_files_and_a_new_one_takes_nothing_of_peoples() {
    let world = worked_on().await;
    let own = Entity::new("level/Bed").parent("level").named("mine");
    world
        .edit(Edit::new().rename("level/Rug", "carpet").rename("level", "house").spawn(own.parent("house")))
        .await
        .unwrap();
    for is_first in [true, false] {
        let answer = world.import(second()).await.unwrap();
        assert_eq!(warned(&answer).contains(&("import_id_taken", "level/Bed#")), is_first);
        let merged = content(&world).await;
        assert_eq!(
            Vec::from_iter(merged.children("house")),
            ["carpet", "level/Bed", "level/Bed#", "level/Chair", "level/Table", "vase"]
        );
        assert_eq!(
            (merged.world_from_local("carpet").translation.y, merged.entities()["level/Bed"].name()),
            (1.0, "mine")
        );
    }
}

#[tokio::test]
async fn an_entity_that_once_had_a_new_nodes_id_is_not_taken_for_it() {
    let world = worked_on().await;
    world.edit(Edit::new().spawn(Entity::new("level/Bed")).rename("level/Bed", "mine")).await.unwrap();
    for file in [second(), first()] {
        world.import(file).await.unwrap();
    }
    let merged = content(&world).await;
    assert!(merged.entities().contains_key("mine") && !merged.entities().contains_key("level/Bed"));
}

#[tokio::test]
async fn a_warning_names_an_asset_by_the_id_that_it_kept() {
    let (world, mut model) = (oriel_tests::world().await, Model::new());
    let odd = json!({ "name": "odd", "alphaMode": "DITHER" });
    for materials in [json!([odd]), json!([{ "name": "new" }, odd])] {
        model.json["materials"] = materials;
        let answer = world.import(Import::bytes("level", model.glb())).await.unwrap();
        assert_eq!(warned(&answer), [("gltf_alpha_mode_unknown", "level/0")]);
    }
}

#[tokio::test]
async fn things_without_names_keep_their_ids_and_an_asset_in_use_outlives_the_file() {
    let world = oriel_tests::world().await;
    let node = |mesh: f32, x: f32| json!({ "mesh": mesh, "translation": [x, 0, 0] });
    world
        .import(file(&[("", 1.0), ("", 2.0), ("", 4.0), ("", 5.0)], json!([node(1.0, 1.0), node(2.0, 2.0)])))
        .await
        .unwrap();
    let placed = (0..3).map(|n| Entity::new(format!("own{n}")).mesh(format!("level/{n}")));
    world.edit(Edit::new().spawn_all(placed).update(Entity::new("level/#0").hidden(true))).await.unwrap();
    let changed = file(&[("", 3.0), ("", 2.5), ("", 1.0)], json!([node(3.0, 3.0), node(1.0, 9.0), node(2.5, 2.0)]));
    let answer = world.import(changed).await.unwrap();
    assert_eq!(warned(&answer), [("import_asset_kept", "level/2"); 2]);
    let merged = content(&world).await;
    assert_eq!(
        ["own0", "own1", "own2", "level/#0", "level/#1", "level/#0#"].map(|id| shown(&merged, id)),
        [1.0, 2.5, 4.0, 1.0, 2.5, 3.0]
    );
    assert!(merged.entities()["level/#0"].hidden() && merged.world_from_local("level/#0").translation.x == 9.0);
    assert_eq!(Vec::from_iter(merged.meshes().keys()), ["level/0", "level/1", "level/2", "level/4"]);
}

#[tokio::test]
async fn a_files_settings_warn_only_where_they_replace_a_value_of_the_worlds() {
    let with_settings = async |lod: Option<f32>, levels: Option<u32>, cell_size: Option<f32>| {
        let world = oriel_tests::world().await;
        let lod = lod.map(|angle| v1::LodSettings { reference_fov_y: Some(angle) });
        let field = Some(v1::FieldSettings { levels, cell_size, ..Default::default() });
        let settings = v1::WorldSettings { lod, field, ..Default::default() };
        world.edit(Edit::new().settings(settings).spawn(Entity::new("a"))).await.unwrap();
        world
    };
    let file = oriel_export::world(&with_settings(None, Some(3), None).await).await.unwrap().bytes;
    let cases = [
        (with_settings(None, None, None).await, false),
        (with_settings(Some(1.0), Some(3), None).await, false),
        (with_settings(None, Some(2), None).await, true),
        (with_settings(None, Some(3), Some(0.5)).await, true),
    ];
    for (case, (world, warns)) in cases.into_iter().enumerate() {
        let warnings = world.import(Import::bytes("m", file.clone()).root("m")).await.unwrap().warnings;
        assert_eq!(warnings.iter().any(|warning| warning.code == "gltf_settings_applied"), warns, "case {case}");
    }
}

async fn exported(world: &World) -> Import {
    Import::bytes("level", oriel_export::world(world).await.unwrap().bytes)
}

#[tokio::test]
async fn an_exported_entity_that_comes_back_fills_gaps_and_changes_nothing() {
    let (world, other) = (worked_on().await, worked_on().await);
    other.edit(Edit::new().update(Entity::new("level/Rug").at([5.0, 0.0, 0.0]))).await.unwrap();
    world.edit(Edit::new().rename("level/Chair", "seat")).await.unwrap();
    let before = content(&world).await;
    let part = async |id| Import::bytes("level", oriel_export::entity(&other, id).await.unwrap().bytes);

    // The chair is only a bare frame for its cushion, and the world's keeps its mesh and its new id.
    world.edit(Edit::new().despawn("level/cushion")).await.unwrap();
    assert_eq!(world.import(part("level/cushion").await).await.unwrap().warnings, []);
    assert_eq!(warned(&world.import(part("level/Rug").await).await.unwrap()), [("import_conflict", "level/Rug")]);
    assert_eq!(content(&world).await.entities(), before.entities());

    // Replacing the root by a part of it spares what lies outside the root, also in a world that an export made.
    let copy = oriel_tests::world().await;
    copy.import(exported(&other).await).await.unwrap();
    copy.import(part("level/Rug").await.replace()).await.unwrap();
    assert_eq!(Vec::from_iter(content(&copy).await.entities().keys()), ["level", "level/Rug", "spare"]);
}

#[tokio::test]
async fn an_old_export_reverts_none_of_the_artists_later_work() {
    let world = worked_on().await;
    let old = exported(&world).await;
    world.import(second()).await.unwrap();
    let before = content(&world).await;
    let answer = world.import(old).await.unwrap();
    assert!(warned(&answer).contains(&("import_conflict", "level/Chair")), "{answer:?}");
    let after = content(&world).await;
    assert!(before.entities().iter().all(|(id, entity)| after.entities()[id] == *entity));
    assert_eq!((after.meshes(), after.materials()), (before.meshes(), before.materials()));
}

#[tokio::test]
async fn the_artists_file_merges_alike_after_an_export_came_back() {
    let world = worked_on().await;
    world.import(exported(&world).await).await.unwrap();
    let before = content(&world).await;
    assert_eq!(world.import(first()).await.unwrap().warnings, []);
    assert_eq!(content(&world).await.entities(), before.entities());
    assert_merges(&world).await;
}

#[tokio::test]
async fn the_artists_file_takes_nothing_from_a_world_that_came_from_an_export_of_its_name() {
    for replace in [false, true] {
        let world = oriel_tests::world().await;
        world.import(exported(&worked_on().await).await).await.unwrap();
        world.import(if replace { first().replace() } else { first() }).await.unwrap();
        let merged = content(&world).await;
        assert!(merged.entities().contains_key("spare"), "{replace}");
        let table = merged.world_from_local("level/Table").translation.to_array();
        assert_eq!(table, if replace { [2.0, 0.0, 0.0] } else { [7.0, 0.0, 9.0] });
    }
}

#[tokio::test]
async fn a_merge_makes_no_cycle() {
    let world = oriel_tests::world().await;
    world.import(file(&[], json!([{ "name": "a" }, { "name": "b" }]))).await.unwrap();
    world.edit(Edit::new().reparent("level/a", "level/b")).await.unwrap();
    let answer = world.import(file(&[], json!([{ "name": "a", "children": [1] }, { "name": "b" }]))).await.unwrap();
    assert_eq!(warned(&answer), [("import_conflict", "level/b")]);
    assert_eq!(world.entity("level/b").await.unwrap().parent(), "level");
}

#[tokio::test]
#[ignore = "needs ../shared/data"]
async fn real_levels_with_their_lists_reversed_change_nothing() {
    for name in ["library", "quake-start", "zdm2"] {
        let world = oriel_tests::level(name).await;
        let (before, path) = (content(&world).await, oriel_tests::shared(&format!("data/levels/{name}.glb")));
        let glb = gltf::Glb::from_reader(std::fs::File::open(path).unwrap()).unwrap();
        let mut json: Value = serde_json::from_slice(&glb.json).unwrap();
        let mut reverse = |list: &str| {
            json.get_mut(list).and_then(Value::as_array_mut).map_or(0, |items| (items.reverse(), items.len() as u64).1)
        };
        let [meshes, materials, nodes] = ["meshes", "materials", "nodes"].map(&mut reverse);
        renumber(&mut json, &[("mesh", meshes), ("material", materials), ("children", nodes)]);
        renumber(&mut json["scenes"], &[("nodes", nodes)]);
        world.import(Import::bytes("level", Model { json, binary: glb.bin.unwrap().into() }.glb())).await.unwrap();
        let after = content(&world).await;
        let differing = before.entities().iter().filter(|(id, entity)| after.entities().get(*id) != Some(entity));
        assert_eq!(Vec::from_iter(differing.map(|(id, _)| id).take(5)), [""; 0], "{name}");
        assert!(after == before, "{name}");
    }
}

/// Counts the indices under each of these names from the other end of a list of that length.
fn renumber(value: &mut Value, lists: &[(&str, u64)]) {
    let members: Vec<(&str, &mut Value)> = match value {
        Value::Array(items) => items.iter_mut().map(|item| ("", item)).collect(),
        Value::Object(members) => members.iter_mut().map(|(name, member)| (name.as_str(), member)).collect(),
        _ => return,
    };
    for (name, member) in members {
        let Some((_, length)) = lists.iter().find(|list| list.0 == name) else {
            renumber(member, lists);
            continue;
        };
        let flipped = |index: &Value| json!(length - 1 - index.as_u64().unwrap());
        *member = member.as_array().map_or_else(|| flipped(member), |indices| indices.iter().map(flipped).collect());
    }
}
