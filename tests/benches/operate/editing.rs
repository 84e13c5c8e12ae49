//! Importing again, saving a version, a page of a query, and the depth check.

use oriel_client::v1::{self, op::Kind};
use oriel_client::{Client, Edit, Entity, Import, Query, World};
use oriel_tests::bench::{at_most, figure, median, timed};

use crate::{cube_mesh, data_folder, start_in};

pub async fn run() {
    let folder = data_folder();
    let client = start_in(&folder).await.into_client().await.unwrap();
    for level in ["library", "quake-dm13", "zdm2"] {
        reimport(&client, level).await;
    }
    let (small, large) = (grid(&client, 10_000).await, grid(&client, 100_000).await);
    let mut saves = Vec::new();
    for round in 0..5 {
        // No two versions have a part of their entities in common.
        large.edit(Edit::new().spawn(Entity::new("a".repeat(100 * (round + 1))))).await.unwrap();
        saves.push(timed(async { large.save_version(&round.to_string(), "").await.unwrap() }).await.1);
    }
    at_most("saving a version of 100,000 entities", median(&saves), "ms", 1000.0);
    figure("restoring it", timed(async { large.edit(Edit::new().restore_version("0")).await.unwrap() }).await.1, "ms");
    queries(&small, &large).await;
    let (few, many) = (nest(&small, 100).await, nest(&large, 1000).await);
    figure("nesting 1,000 groups of 100 entities in one edit", many, "ms");
    at_most("  over nesting 100 such groups", many / few, "times", 15.0);
}

/// The file is uploaded beforehand. An import that is refused at its first op has parsed it and done nothing else.
async fn reimport(client: &Client, level: &str) {
    let (world, empty) = (client.create_world("").await.unwrap(), client.create_world("").await.unwrap());
    let file = std::fs::read(oriel_tests::shared(&format!("data/levels/{level}.glb"))).unwrap();
    let (mut parses, mut merges) = (Vec::new(), Vec::new());
    for round in 0..8 {
        let mut glb = gltf::Glb::from_slice(&file).unwrap();
        let mut json: serde_json::Value = serde_json::from_slice(&glb.json).unwrap();
        json["nodes"][0]["extras"] = serde_json::json!({ "round": round });
        glb.json = json.to_string().into_bytes().into();
        let import = world.upload_model(Import::bytes("level", glb.to_vec().unwrap())).await.unwrap();
        parses.push(
            timed(async { empty.edit(Edit::new().despawn("nobody").op(import.clone())).await.unwrap_err() }).await.1,
        );
        merges.push(timed(async { world.edit(vec![import]).await.unwrap() }).await.1);
        // Meshes are prepared in the background after the first import, which is no part of the later ones.
        world.render(oriel_client::View::look_at([0.0; 3], [1.0; 3])).await.unwrap();
    }
    figure(&format!("importing {level} again with one node changed"), median(&merges[1..]), "ms");
    at_most("  over parsing the file", median(&merges[1..]) / median(&parses[1..]), "times", 1.5);
}

/// Rows of 100 cubes, each under a group of its own. Every hundredth is a lamp.
async fn grid(client: &Client, count: usize) -> World {
    let world = client.create_world("").await.unwrap();
    world.edit(cube_mesh().spawn_all((0..count / 100).map(|row| Entity::new(format!("row{row}"))))).await.unwrap();
    let cube = |n: usize| {
        let cube = Entity::new(format!("cube{n:06}")).parent(format!("row{}", n / 100)).mesh("cube");
        let cube = cube.at([(n % 100) as f32, 0.0, (n / 100) as f32]).named(if n.is_multiple_of(100) {
            "lamp"
        } else {
            "crate"
        });
        Kind::Spawn(cube.into())
    };
    world.edit_in_batches((0..count).map(cube)).await.unwrap();
    world
}

async fn queries(small: &World, large: &World) {
    let overhead = oriel_client::View::look_at([20.0, 30.0, 20.0], [20.0, 0.0, 20.1]);
    for (name, query) in [
        ("parent", Query::new().children_of("row7")),
        ("name", Query::new().named("lamp")),
        ("component", Query::new().having("instance")),
        ("asset", Query::new().using(v1::asset_ref::Kind::Mesh("cube".into()))),
        ("box", Query::new().in_box([10.0, -1.0, 10.0], [30.0, 1.0, 30.0])),
        ("rectangle", Query::new().in_rectangle(overhead, [400.0, 200.0], [800.0, 500.0])),
    ] {
        let (query, mut times) = (query.with(|query| query.page_size = 50), [Vec::new(), Vec::new()]);
        for (world, side) in [(small, 0), (large, 1)].into_iter().cycle().take(62) {
            times[side]
                .push(timed(async { assert_eq!(world.query_page(&query).await.unwrap().entities.len(), 50) }).await.1);
        }
        if name == "parent" {
            figure("the first query of 100,000 entities, which builds their index", times[1][0], "ms");
        }
        figure(&format!("a page of 50 by {name}, of 100,000 entities"), median(&times[1]), "ms");
        at_most("  over the same of 10,000", median(&times[1]) / median(&times[0]), "times", 1.5);
    }
}

/// Puts each row under the one before.
async fn nest(world: &World, rows: usize) -> f64 {
    let nested =
        (1..rows).map(|row| Kind::Put(Entity::new(format!("row{row}")).parent(format!("row{}", row - 1)).into()));
    timed(async { world.edit(Edit::new().ops(nested)).await.unwrap() }).await.1
}
