//! Primitives that name no material.

use oriel_client::{Edit, Frame, Import, Material, View, World, v1};
use serde_json::json;

use crate::picture::{difference, load, load_glb};

/// A triangle whose vertex colours are its positions: red, green and blue.
async fn triangle(material: Option<serde_json::Value>) -> World {
    let uri = "data:application/octet-stream;base64,AACAPwAAAAAAAAAAAAAAAAAAgD8AAAAAAAAAAAAAAAAAAIA/";
    let mut file = json!({
        "asset": { "version": "2.0" },
        "scenes": [{ "nodes": [0] }],
        "nodes": [{ "mesh": 0 }],
        "meshes": [{ "primitives": [{ "attributes": { "POSITION": 0, "COLOR_0": 0 } }] }],
        "accessors": [{ "bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3" }],
        "bufferViews": [{ "buffer": 0, "byteLength": 36 }],
        "buffers": [{ "byteLength": 36, "uri": uri }],
    });
    if let Some(material) = material {
        (file["materials"], file["meshes"][0]["primitives"][0]["material"]) = (json!([material]), json!(0));
    }
    load(Import::bytes("m", file.to_string().into_bytes())).await
}

async fn picture(world: &World) -> Frame {
    world.render(View::look_at([1.0, 1.0, 1.5], [0.3; 3]).size(32, 32).color()).await.unwrap()
}

#[tokio::test]
async fn they_look_as_an_empty_material_does_also_after_an_export_unless_the_world_names_a_fallback() {
    let (world, expected) = (triangle(None).await, picture(&triangle(Some(json!({}))).await).await);
    assert_eq!(difference(&picture(&world).await, &expected, 0), 0.0);
    let again = load_glb(oriel_export::world(&world).await.unwrap().bytes).await;
    assert_eq!(difference(&picture(&again).await, &expected, 0), 0.0);

    let extraction = Some(v1::ExtractionSettings { fallback_material: "paint".into(), ..Default::default() });
    let settings = v1::WorldSettings { extraction, ..Default::default() };
    world.edit(Edit::new().put_material(Material::new("paint")).settings(settings)).await.unwrap();
    let painted = picture(&triangle(Some(json!({ "pbrMetallicRoughness": { "metallicFactor": 0 } }))).await).await;
    assert_eq!(difference(&picture(&world).await, &painted, 0), 0.0);
    assert!(difference(&painted, &expected, 2) > 0.1);
}
