//! Every sample loads, and looks the same in each of its forms and after an export.

use std::path::PathBuf;

use oriel_client::Import;
use oriel_tests::shared;

use crate::picture::{coverage, difference, load, load_glb, overview, sample};
use crate::tools::validation_errors;

fn sorted_entries(folder: PathBuf) -> Vec<PathBuf> {
    let mut entries: Vec<_> = folder.read_dir().into_iter().flatten().map(|entry| entry.unwrap().path()).collect();
    entries.sort();
    entries
}

/// The files of each sample: plain, binary, embedded, compressed.
fn samples() -> Vec<Vec<PathBuf>> {
    let is_model = |path: &PathBuf| path.extension().is_some_and(|extension| extension == "glb" || extension == "gltf");
    let forms = |sample| sorted_entries(sample).into_iter().flat_map(sorted_entries).filter(is_model).collect();
    let samples: Vec<Vec<_>> = sorted_entries(shared("data/gltf/samples"))
        .into_iter()
        .map(forms)
        .filter(|forms: &Vec<_>| !forms.is_empty())
        .collect();
    assert!(samples.len() >= 38);
    samples
}

#[tokio::test]
#[ignore = "needs ../shared/data and npm tools"]
async fn every_sample_shows_alike_in_every_form_and_exports_to_the_same_valid_picture() {
    let mut exports = Vec::new();
    for forms in samples() {
        let name = forms[0].display().to_string();
        let world = load(&forms[0]).await;
        let view = overview(&world).await;
        let first = world.render(view.clone()).await.unwrap();
        assert!(coverage(&first) > 0.02, "{name} shows nothing");
        for form in &forms[1..] {
            let other = load(form).await.render(view.clone()).await.unwrap();
            let lossy = ["Draco", "Quantized"].iter().any(|word| form.to_string_lossy().contains(word));
            let (tolerance, share) = if lossy { (8, 0.01) } else { (0, 0.0) };
            assert!(difference(&first, &other, tolerance) <= share, "{} differs", form.display());
        }
        let glb = oriel_export::world(&world).await.unwrap().bytes;
        let again = load_glb(glb.clone()).await.render(view).await.unwrap();
        assert_eq!(difference(&first, &again, 1), 0.0, "{name} changed in export");
        exports.push((name, glb));
    }
    assert_eq!(validation_errors(&exports), [""; 0]);
}

#[tokio::test]
#[ignore = "needs ../shared/data"]
async fn what_is_not_honoured_is_warned_of() {
    let unknown = crate::model::Model::triangle().with("/extensionsUsed", serde_json::json!(["ACME_magic"]));
    let cases = [
        (Import::file(sample("Fox", "glTF-Binary")), vec![]),
        (Import::file(sample("MorphPrimitivesTest", "glTF-Draco")), vec![]),
        (Import::file(sample("LightsPunctualLamp", "glTF")), vec![]),
        (Import::bytes("m", unknown.glb()), vec!["gltf_extension_ignored ACME_magic"]),
    ];
    for (import, expected) in cases {
        let edit = oriel_tests::world().await.import(import.root("m")).await.unwrap();
        let warnings: Vec<_> =
            edit.warnings.iter().map(|warning| format!("{} {}", warning.code, warning.subject)).collect();
        assert_eq!(warnings, expected);
    }
}

#[tokio::test]
#[ignore = "needs ../shared/data"]
async fn the_default_scene_is_a_square_and_the_other_a_triangle() {
    let file = Import::file(sample("MultipleScenes", "glTF"));
    for (import, area) in [(file.clone(), 1.0), (file.scene(0), 0.5)] {
        let picture = crate::picture::Elevation::of(&load(import).await, [0.5, 0.5], 2.0).await;
        assert!((4.0 * coverage(&picture.frame) - area).abs() < 0.01);
    }
}

#[test]
#[ignore = "needs ../shared/data"]
fn the_command_looks_through_a_camera_of_the_file() {
    // A unit square leans back by 45 degrees. Both cameras are at (0.5, 0.5, 3).
    let lean = std::f32::consts::FRAC_1_SQRT_2;
    let through_lens = |offset: f32, depth: f32| offset / depth / (2.0 * 0.35f32.tan());
    let widths = through_lens(1.0, 3.0) + through_lens(1.0, 3.0 + lean);
    let trapezium = widths / 2.0 * (through_lens(lean - 0.5, 3.0 + lean) + through_lens(0.5, 3.0));
    for (camera, expected) in [("#1", trapezium), ("#2", lean / 4.0)] {
        let folder = tempfile::tempdir().unwrap();
        let output = folder.path().join("out.png");
        let mut oriel = oriel_tests::binary("oriel");
        oriel.arg("render").arg(sample("Cameras", "glTF")).arg("-o").arg(&output);
        assert!(
            oriel
                .args(["--camera", camera, "--size", "200x200", "--background", "transparent"])
                .status()
                .unwrap()
                .success()
        );
        let image = image::open(output).unwrap().into_rgba8();
        let covered = image.pixels().map(|pixel| f32::from(pixel[3]) / 255.0).sum::<f32>() / 40_000.0;
        assert!((covered - expected).abs() < 0.005, "{camera}: {covered} is not {expected}");
    }
}
