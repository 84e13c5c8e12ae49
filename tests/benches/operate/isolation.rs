//! The longest that health and another world wait while one client does its worst.

use std::time::Duration;

use oriel_client::{Client, Edit, Entity, Import, View, v1};
use oriel_tests::bench::{at_most, percentile, timed};
use oriel_tests::heavy::{ALONG_THE_ROW, many_parts, row_of_corners};
use serde_json::json;

use crate::{cube_mesh, data_folder, start_in};

const PAUSE: Duration = Duration::from_millis(10);

pub async fn run() {
    let folder = data_folder();
    let server = start_in(&folder).await;
    let (client, bystander) = (server.connect().await.unwrap(), server.connect().await.unwrap());
    let world = async |name: &str, edit: Edit| {
        let world = client.create_world(name).await.unwrap();
        world.edit(edit).await.unwrap();
        world
    };
    world("other", cube_mesh()).await;

    let row = world("row", row_of_corners(10_000)).await;
    let cast = async move {
        let _ = tokio::time::timeout(Duration::from_secs(3), row.raycast(vec![ALONG_THE_ROW; 60_000])).await;
    };
    beside("60,000 rays along 10,000 boxes", &bystander, cast).await;

    let parts = world("parts", many_parts(2000, 1000)).await;
    let draw = async move { drop(parts.render(view().color()).await.unwrap()) };
    beside("a frame of two million parts", &bystander, draw).await;

    let large = world("large", cube_mesh().spawn(Entity::new("cube").mesh("cube"))).await;
    let drawn = large.clone();
    let draw = async move { drop(drawn.render(view().size(7000, 7000).jpeg(80)).await.unwrap()) };
    beside("a 7000x7000 frame", &bystander, draw).await;

    let model = large.upload_model(small_meshes(4000, 5001)).await.unwrap();
    let edit = Edit::new().op(model);
    beside("importing 4,000 meshes, 229 MiB", &bystander, async move { drop(large.edit(edit).await.unwrap()) }).await;

    world("crowd", cube_mesh()).await;
    let ops = Edit::new().spawn_all((0..500_000).map(|id| Entity::new(id.to_string()))).ops.clone();
    let (request, mut service) =
        (v1::EditRequest { world: "crowd".into(), ops, ..Default::default() }, client.world_service());
    beside("an edit of 500,000 ops", &bystander, async move { drop(service.edit(request).await.unwrap()) }).await;
}

fn view() -> View {
    View::look_at([0.0, 0.0, 6.0], [0.0; 3]).size(64, 64)
}

/// The load has a thread of its own, so that encoding its requests delays no probe.
async fn beside(name: &str, client: &Client, load: impl Future<Output = ()> + Send + 'static) {
    let world = client.world("other").await.unwrap();
    let runtime = tokio::runtime::Handle::current();
    let load = tokio::task::spawn_blocking(move || runtime.block_on(load));
    let is_over = || load.is_finished();
    let (health, edit, frame) = tokio::join!(
        longest(is_over, async || assert!(client.is_serving().await.unwrap())),
        longest(is_over, async || drop(world.edit(Edit::new().put(Entity::new("cube").mesh("cube"))).await.unwrap())),
        longest(is_over, async || drop(world.render(view().color()).await.unwrap())),
    );
    load.await.unwrap();
    at_most(&format!("beside {name}: health"), health, "ms", 100.0);
    at_most("  another durable world's edit", edit, "ms", 250.0);
    at_most("  its frame", frame, "ms", 250.0);
}

async fn longest(is_over: impl Fn() -> bool, probe: impl AsyncFn()) -> f64 {
    let mut waits = Vec::new();
    while waits.is_empty() || !is_over() {
        waits.push(timed(probe()).await.1);
        tokio::time::sleep(PAUSE).await;
    }
    percentile(&waits, 1.0)
}

/// A glTF file whose meshes all differ, and are each too small to become a blob.
fn small_meshes(meshes: usize, vertices: usize) -> Import {
    let mut random = fastrand::Rng::with_seed(1);
    let positions: Vec<f32> = (0..meshes * vertices * 3).map(|_| random.f32()).collect();
    let each = |entry: &dyn Fn(usize) -> serde_json::Value| Vec::from_iter((0..meshes).map(entry));
    let json = json!({
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": each(&|index| json!(index))}],
        "nodes": each(&|index| json!({"mesh": index})),
        "meshes": each(&|index| json!({"primitives": [{"attributes": {"POSITION": index}}]})),
        "accessors": each(&|index| json!({
            "bufferView": 0, "byteOffset": index * vertices * 12, "componentType": 5126, "type": "VEC3",
            "count": vertices, "min": [0, 0, 0], "max": [1, 1, 1],
        })),
        "bufferViews": [{"buffer": 0, "byteLength": positions.len() * 4, "byteStride": 12}],
        "buffers": [{"byteLength": positions.len() * 4}],
    });
    let header = gltf::binary::Header { magic: *b"glTF", version: 2, length: 0 };
    let bin = Some(bytemuck::cast_slice(&positions).into());
    Import::bytes("model", gltf::Glb { header, json: json.to_string().into_bytes().into(), bin }.to_vec().unwrap())
}
