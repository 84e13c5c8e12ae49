//! Import time must grow in step with the level: ten times the rooms may take at most fifteen times as long.

#![allow(clippy::unwrap_used)]

#[allow(dead_code)]
#[path = "../tests/import/model.rs"]
mod model;

use std::time::Instant;

use bytes::Bytes;
use oriel_proto::{BlobId, v1};
use oriel_scene::Limits;
use serde_json::json;

use crate::model::{Model, SQUARE, SQUARE_INDICES};

/// As in a compiled level, each room has its own meshes for its hull, its walls and three portals.
fn level(rooms: usize) -> Bytes {
    let mut model = Model::new();
    for room in 0..rooms {
        let portals = (1..4).map(|step| format!("r{}*{room}-portal", (room + step) % rooms));
        let mut child = |name: String| {
            let mesh = model.mesh(&SQUARE, &SQUARE_INDICES);
            model.node(json!({ "name": name, "mesh": mesh }))
        };
        let children: Vec<_> =
            portals.chain([format!("r{room}-bound"), format!("r{room} walls")]).map(&mut child).collect();
        model.node(json!({ "name": format!("r{room}-room"), "children": children }));
    }
    model.glb().into()
}

fn best_milliseconds(file: &Bytes) -> f64 {
    let request = v1::GltfImport { root: "level".into(), blob: BlobId::of(file).to_string(), ..Default::default() };
    let once = |_| {
        let start = Instant::now();
        oriel_import::import(&request, &|_| Ok(Some(file.clone())), &Limits::default()).unwrap();
        start.elapsed().as_secs_f64() * 1e3
    };
    (0..5).map(once).fold(f64::INFINITY, f64::min)
}

fn main() {
    let [small, large] = [600, 6000].map(|rooms| best_milliseconds(&level(rooms)));
    let (ratio, target) = (large / small, 15.0);
    println!("import of 600 rooms: {small:.1} ms; of 6,000 rooms: {large:.1} ms");
    println!("ratio {ratio:.1}, target at most {target}: {}", if ratio <= target { "met" } else { "missed" });
}
