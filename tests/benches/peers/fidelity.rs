//! How far Oriel's pictures and three.js's are from those of Khronos's own viewer, which `three/fidelity.js` draws.

use std::path::PathBuf;
use std::process::Command;

use oriel_client::v1::{self, environment_settings::Source};
use oriel_client::{Camera, Edit, Import, View};
use oriel_tests::bench::{at_most, figure, median};
use oriel_tests::{repository, shared};
use serde::Deserialize;

#[derive(Deserialize)]
struct Suite {
    environment: String,
    oriel_environment_rotation_degrees: f32,
    vertical_fov_degrees: f32,
    cases: Vec<Shot>,
}

#[derive(Deserialize)]
struct Shot {
    name: String,
    model: Option<String>,
    model_in_shared_data: Option<String>,
    eye: [f32; 3],
    target: [f32; 3],
    size: [u32; 2],
    show_environment: bool,
}

/// The pictures stay in `target/fidelity`, and the browser's are drawn only if they are not there.
pub async fn run() {
    let suite: Suite =
        serde_json::from_slice(&std::fs::read(shared("data/models/fidelity/cameras.json")).unwrap()).unwrap();
    let folder = repository().join("target/fidelity");
    let picture = |case: &Shot, by: &str| folder.join(format!("{}.{by}.png", case.name));
    std::fs::create_dir_all(&folder).unwrap();
    let script = repository().join("tests/benches/three/fidelity.js");
    assert!(Command::new("node").arg(script).arg(shared("data")).arg(&folder).status().unwrap().success());
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for case in &suite.cases {
        draw(&suite, case, picture(case, "oriel")).await;
        let [own, three] = ["oriel", "three"].map(|by| distance(picture(case, by), picture(case, "khronos")));
        figure(&format!("fidelity, {}: three.js {three:.2}, Oriel", case.name), own, "levels");
        ours.push(own);
        theirs.push(three);
    }
    let mean = |distances: &[f64]| distances.iter().sum::<f64>() / distances.len() as f64;
    let rounded = |levels: f64| (levels * 100.0).round() / 100.0;
    at_most("fidelity: the median case, against three.js's", median(&ours), "levels", rounded(median(&theirs)));
    at_most("fidelity: the mean of the cases, against three.js's", mean(&ours), "levels", rounded(mean(&theirs)));
}

async fn draw(suite: &Suite, case: &Shot, file: PathBuf) {
    let model =
        case.model_in_shared_data.clone().or(case.model.as_ref().map(|model| format!("models/{model}"))).unwrap();
    let world = oriel_tests::world().await;
    world.import(Import::file(shared(&format!("data/{model}")))).await.unwrap();
    let (source, rotation) =
        (Some(Source::Texture("sky".into())), suite.oriel_environment_rotation_degrees.to_radians());
    let environment = Some(v1::EnvironmentSettings { source, rotation, intensity: None });
    let sky = std::fs::read(shared(&format!("data/models/fidelity/{}", suite.environment))).unwrap();
    world
        .edit(Edit::new().put_texture("sky", sky).settings(v1::WorldSettings { environment, ..Default::default() }))
        .await
        .unwrap();
    let view = View::new(Camera::look_at(case.eye, case.target).fov_y(suite.vertical_fov_degrees.to_radians()));
    let view = view.size(case.size[0], case.size[1]).png().antialias(true).background([0.0, 0.0, 0.0, 1.0]);
    let frame = world.render(view.options(|options| options.show_environment = case.show_environment)).await.unwrap();
    frame.save_png(file).unwrap();
}

/// The mean difference of a channel in levels of 255, over the pixels that are not black in both.
fn distance(picture: PathBuf, reference: PathBuf) -> f64 {
    let [picture, reference] = [picture, reference].map(|file| image::open(file).unwrap().into_rgb8());
    let pairs = picture.pixels().zip(reference.pixels()).filter(|(a, b)| a.0 != [0; 3] || b.0 != [0; 3]);
    let differences: Vec<u8> =
        pairs.flat_map(|(a, b)| [0, 1, 2].map(|channel| a[channel].abs_diff(b[channel]))).collect();
    differences.iter().map(|&levels| f64::from(levels)).sum::<f64>() / differences.len() as f64
}
