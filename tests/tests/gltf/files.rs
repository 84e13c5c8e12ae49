//! Files as people keep them on disk, and as they break.

use std::fs;
use std::path::{Path, PathBuf};

use image::ImageFormat;
use oriel_client::{Code, Import, World};
use serde_json::{Value, json};

use crate::model::{Model, SQUARE, SQUARE_INDICES};
use crate::picture::{Elevation, hue, load, load_glb, quadrants};

/// An unlit square that shows the image `image`.
fn poster(image: impl FnOnce(&mut Model) -> Value) -> Model {
    let mut model = Model::new();
    let uvs = model.floats(&[[0.0, 1.0], [1.0, 1.0], [1.0, 0.0], [0.0, 0.0]]);
    model.mesh(&SQUARE, &SQUARE_INDICES);
    model.node(json!({ "name": "poster", "mesh": 0 }));
    model.json["images"] = json!([image(&mut model)]);
    let material = json!({ "pbrMetallicRoughness": { "baseColorTexture": { "index": 0 } }, "extensions": { "KHR_materials_unlit": {} } });
    model
        .with("/textures", json!([{ "source": 0 }]))
        .with("/materials", json!([material]))
        .with("/meshes/0/primitives/0/material", json!(0))
        .with("/meshes/0/primitives/0/attributes/TEXCOORD_0", json!(uvs))
}

pub fn embedded_poster(image: &[u8]) -> Model {
    poster(|model| json!({ "bufferView": model.view(image) }))
}

pub async fn assert_shows_quadrants(world: &World) {
    let picture = Elevation::of(world, [0.0, 0.0], 2.0).await;
    assert_eq!(
        [[-0.5, 0.5], [0.5, 0.5], [-0.5, -0.5], [0.5, -0.5]].map(|point| hue(picture.color(point))),
        ["r", "g", "b", "rg"]
    );
}

/// The import warns with these words, and the poster is drawn without its image.
async fn assert_left_out(import: Import, words: &str) {
    let world = oriel_tests::world().await;
    let warnings = world.import(import).await.unwrap().warnings;
    assert!(
        matches!(&warnings[..], [one] if one.code == "gltf_image_unreadable" && one.message.contains(words)),
        "{warnings:?}"
    );
    assert_eq!(Elevation::of(&world, [0.0, 0.0], 2.0).await.color([0.5, 0.5]), [255; 4]);
}

/// Writes `model/poster.gltf` as Notepad would, with its buffer beside it, and gives its path.
fn save_naming(folder: &Path, image_uri: &str) -> PathBuf {
    let model = poster(|_| json!({ "uri": image_uri })).with("/buffers/0/uri", json!("100%25 géométrie.bin"));
    fs::create_dir_all(folder.join("model/my maps")).unwrap();
    fs::write(folder.join("model/100% géométrie.bin"), &model.binary).unwrap();
    let path = folder.join("model/poster.gltf");
    fs::write(&path, format!("\u{feff}{:#}\n", model.json).replace('\n', "\r\n")).unwrap();
    path
}

#[tokio::test]
async fn external_files_are_found_by_any_spelling() {
    for uri in ["my maps/❤ #1.png", "my%20maps/%E2%9D%A4%20%231.png", "./my maps/❤%20%231.png"] {
        let folder = tempfile::tempdir().unwrap();
        let path = save_naming(folder.path(), uri);
        fs::write(folder.path().join("model/my maps/❤ #1.png"), quadrants(ImageFormat::Png)).unwrap();
        assert_shows_quadrants(&load(path).await).await;
    }
}

#[tokio::test]
async fn a_file_outside_the_folder_needs_leave_and_a_missing_one_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let (world, path) = (oriel_tests::world().await, save_naming(folder.path(), "../beside.png"));
    let allowed = Import::file(&path).allow_folder(folder.path());
    assert_left_out(allowed.clone(), "beside.png").await;
    fs::write(folder.path().join("beside.png"), quadrants(ImageFormat::Png)).unwrap();
    assert_eq!(world.import(&path).await.unwrap_err().code(), Code::PermissionDenied);
    world.import(allowed).await.unwrap();
    assert_shows_quadrants(&world).await;
}

#[tokio::test]
async fn the_server_reads_no_uri_itself() {
    let folder = tempfile::tempdir().unwrap();
    let image = folder.path().join("there.png");
    fs::write(&image, quadrants(ImageFormat::Png)).unwrap();
    for uri in [image.display().to_string(), format!("file://{}", image.display())] {
        let import = Import::bytes("m", poster(|_| json!({ "uri": uri })).glb());
        assert_left_out(import, "there.png\" is missing").await;
    }
}

#[tokio::test]
async fn a_damaged_image_is_named_and_the_rest_is_drawn() {
    let png = quadrants(ImageFormat::Png);
    for image in [&png[..40], &png[..png.len() - 20], b"not an image"] {
        let model = embedded_poster(image).with("/images/0/name", json!("Print"));
        assert_left_out(Import::bytes("m", model.glb()), "images[0] (\"Print\")").await;
    }
}

#[tokio::test]
async fn a_webp_image_is_preferred_to_its_fallback() {
    let mut model = embedded_poster(&quadrants(ImageFormat::WebP));
    let fallback = model.push("images", json!({ "uri": "data:,never read" }));
    let texture = json!({ "source": fallback, "extensions": { "EXT_texture_webp": { "source": 0 } } });
    assert_shows_quadrants(&load_glb(model.with("/textures", json!([texture])).glb()).await).await;
}

#[tokio::test]
async fn a_refused_import_names_its_cause_and_leaves_the_last_one_standing() {
    let sound = embedded_poster(&quadrants(ImageFormat::Png));
    let world = load_glb(sound.glb()).await;
    let mut vast_jpeg = quadrants(ImageFormat::Jpeg);
    let frame_header = vast_jpeg.windows(2).position(|marker| marker == [0xff, 0xc0]).unwrap();
    vast_jpeg[frame_header + 5..][..4].fill(0xfe);
    let vast_accessor = json!([{ "componentType": 5126, "type": "VEC3", "count": 4e9 }]);
    let cases = [
        (sound.glb()[..100].to_vec(), Code::InvalidArgument, "truncated"),
        (sound.with("/nodes/0/children", json!([0])).glb(), Code::InvalidArgument, "cycle"),
        (sound.with("/nodes/0/skin", json!(0)).glb(), Code::InvalidArgument, "skins[0] does not exist"),
        (embedded_poster(&vast_jpeg).glb(), Code::ResourceExhausted, "image_bytes"),
        (Model::triangle().with("/accessors", vast_accessor).glb(), Code::ResourceExhausted, "import_bytes"),
    ];
    for (file, code, cause) in cases {
        let error = world.import(Import::bytes("m", file)).await.unwrap_err();
        assert!(error.code() == code && error.op() == Some(0) && error.message().contains(cause), "{error}");
    }
    assert_eq!(world.info().await.unwrap().revision, 1);
    assert_shows_quadrants(&world).await;
}

#[tokio::test]
async fn replacing_a_root_leaves_nothing_of_the_last() {
    let world = load_glb(embedded_poster(&quadrants(ImageFormat::Png)).glb()).await;
    world.import(Import::bytes("m", Model::triangle().glb()).replace()).await.unwrap();
    let fresh = load_glb(Model::triangle().glb()).await;
    assert_eq!(world.snapshot().await.unwrap().ops, fresh.snapshot().await.unwrap().ops);
}

#[tokio::test]
async fn a_node_scaled_flat_shows_and_one_scaled_to_nothing_does_not() {
    let mut model = Model::triangle();
    model.json["meshes"][0]["primitives"][0]["attributes"]["NORMAL"] = json!(model.floats(&[[0.0, 0.0, 1.0]; 3]));
    let mut seen = Vec::new();
    for scale in [[1, 1, 1], [1, 1, 0], [0, 0, 0]] {
        let world = load_glb(model.with("/nodes/0/scale", json!(scale)).glb()).await;
        let picture = Elevation::of(&world, [0.0, 0.0], 2.0).await;
        seen.push(picture.entity([0.3, 0.3]).map(|_| picture.color([0.3, 0.3])));
    }
    assert!(seen[0].is_some() && seen[1] == seen[0] && seen[2].is_none(), "{seen:?}");
}
