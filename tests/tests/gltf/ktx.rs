//! KTX2 textures.

use oriel_client::{Code, Import};
use oriel_tests::shared;
use serde_json::json;

use crate::files::{assert_shows_quadrants, embedded_poster};
use crate::model::{Model, plain_ktx2};
use crate::picture::{Elevation, hue, load, load_glb};

fn basisu_poster(image: &[u8]) -> Model {
    let texture = json!({ "extensions": { "KHR_texture_basisu": { "source": 0 } } });
    embedded_poster(image)
        .with("/textures", json!([texture]))
        .with("/extensionsRequired", json!(["KHR_texture_basisu"]))
}

#[tokio::test]
async fn a_plain_file_shows_its_texels_and_a_damaged_one_is_refused_with_its_place() {
    let file = plain_ktx2(2, &[[255, 0, 0, 255], [0, 255, 0, 255], [0, 0, 255, 255], [255, 255, 0, 255]]);
    let world = load_glb(basisu_poster(&file).glb()).await;
    let cases = [
        (file[..file.len() - 1].to_vec(), Code::InvalidArgument, ["images[0]", "KTX2: it is truncated"]),
        (plain_ktx2(64, &[[0; 4]]), Code::InvalidArgument, ["images[0]", "its pixels are damaged"]),
        (plain_ktx2(60_000, &[[0; 4]]), Code::ResourceExhausted, ["\"m/0\"", "image_bytes"]),
    ];
    for (file, code, words) in cases {
        let error = world.import(Import::bytes("m", basisu_poster(&file).glb())).await.unwrap_err();
        assert!(error.code() == code && words.iter().all(|words| error.message().contains(words)), "{error}");
    }
    assert_shows_quadrants(&world).await;
}

#[tokio::test]
#[ignore = "needs ../shared/data"]
async fn each_encoding_shows_a_line_of_white_text_on_its_own_colour() {
    // The last two are what Binomial's transcoder gives.
    for (name, color) in [("rgba8", [77, 175, 74, 255]), ("etc1s", [184, 151, 0, 255]), ("uastc", [186, 151, 0, 255])] {
        let file = std::fs::read(shared(&format!("data/models/ktx2/2d_{name}.ktx2"))).unwrap();
        let picture = Elevation::of(&load_glb(basisu_poster(&file).glb()).await, [0.0, 0.0], 2.0).await;
        let white = |bottom: f32| picture.share([-0.9, bottom], [0.9, bottom + 0.4], |pixel| pixel[2] > 200);
        assert_eq!((picture.color([0.0, -0.5]), white(0.4) > 0.05, white(-0.8)), (color, true, 0.0), "{name}");
    }
}

#[tokio::test]
#[ignore = "needs ../shared/data"]
async fn a_real_model_with_zstandard_is_copper() {
    let world = load(shared("data/models/ktx2/AnisotropyBarnLamp/AnisotropyBarnLamp.gltf")).await;
    let frame = world.render(crate::picture::overview(&world).await).await.unwrap();
    assert!(frame.color().unwrap().iter().filter(|&&pixel| hue(pixel) == "r").count() > 100);
}
