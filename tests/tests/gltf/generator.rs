//! The Asset Generator's models, against its manifests and reference images. Those are lit by another environment, so
//! outline, texture placement and hue are compared.

use std::path::PathBuf;

use glam::{Vec2, Vec3};
use image::RgbaImage;
use oriel_client::{Camera, Code, Frame, View};
use serde_json::Value;

use crate::picture::{Pixel, alike, coverage, load};

const SIDE: u32 = 400;
const FOV_Y: f32 = 0.8;

struct Case {
    name: String,
    folder: PathBuf,
    entry: Value,
}

fn cases(group: &str) -> Vec<Case> {
    let folder = oriel_tests::shared(&format!("data/gltf/generator/{group}"));
    let manifest: Value = serde_json::from_slice(&std::fs::read(folder.join("Manifest.json")).unwrap()).unwrap();
    let case = |entry: &Value| Case {
        name: entry["fileName"].as_str().unwrap().into(),
        folder: folder.clone(),
        entry: entry.clone(),
    };
    manifest["models"].as_array().unwrap().iter().map(case).collect()
}

impl Case {
    async fn render(&self) -> Frame {
        let eye: [f32; 3] = serde_json::from_value(self.entry["camera"]["translation"].clone()).unwrap();
        let view = View::new(Camera::look_at(eye, Vec3::ZERO).fov_y(FOV_Y)).size(SIDE, SIDE).color().ids();
        load(self.folder.join(&self.name)).await.render(view).await.unwrap()
    }

    /// Returns `None` for an animation.
    fn reference(&self) -> Option<RgbaImage> {
        let name = self.entry["sampleImageName"].as_str().filter(|name| name.ends_with(".png"))?;
        Some(image::open(self.folder.join(name)).unwrap().into_rgba8())
    }
}

/// The colour without its grey.
fn chroma([red, green, blue, _]: Pixel) -> Vec3 {
    let rgb = Vec3::from_array([red, green, blue].map(f32::from));
    rgb - rgb.element_sum() / 3.0
}

/// The picture of the points alone is all but empty, so it tells the other references' backdrop from their model.
fn backdrop() -> RgbaImage {
    cases("Mesh_PrimitiveMode")[0].reference().unwrap()
}

fn assert_matches_reference(case: &Case, frame: &Frame, reference: &RgbaImage, backdrop: &RgbaImage) {
    let color = frame.color().unwrap();
    let (mut missing, mut wrong) = (0, 0);
    for (x, y, &image::Rgba(expected)) in reference.enumerate_pixels() {
        if frame.entity_at(x, y).is_none() {
            missing += u32::from(!alike(expected, backdrop.get_pixel(x, y).0, 8));
            continue;
        }
        let (found, is_dark) = (color.at(x, y), |pixel: Pixel| pixel[..3].iter().all(|&channel| channel < 90));
        let is_backdrop = expected == backdrop.get_pixel(x, y).0 && expected != [255; 4];
        let other_hue = chroma(expected).length() > 40.0 && chroma(expected).angle_between(chroma(found)) > 0.35;
        let other_shade = chroma(expected).length() < 20.0 && is_dark(expected) != is_dark(found);
        wrong += u32::from(is_backdrop || other_hue || other_shade);
    }
    // The references are anti-aliased.
    assert!(missing + wrong < SIDE * SIDE / 50, "{}: {missing} pixels are missing and {wrong} wrong", case.name);
}

#[tokio::test]
#[ignore = "needs ../shared/data"]
async fn surfaces_match_their_reference_images() {
    let backdrop = backdrop();
    let surfaces =
        cases("Mesh_PrimitiveMode").into_iter().enumerate().filter(|(number, _)| matches!(number, 4..=6 | 11..));
    let others = ["Accessor_Sparse", "Buffer_Interleaved", "Mesh_PrimitiveVertexColor"].into_iter().flat_map(cases);
    for case in surfaces.map(|(_, case)| case).chain(others) {
        let frame = case.render().await;
        assert!(coverage(&frame) > 0.2, "{}", case.name);
        case.reference().inspect(|reference| assert_matches_reference(&case, &frame, reference, &backdrop));
    }
}

#[tokio::test]
#[ignore = "needs ../shared/data"]
async fn points_and_lines_trace_their_outline_and_nothing_else() {
    let to_pixel = |[x, y]: [f32; 2]| (Vec2::new(x, -y) / (1.3 * (FOV_Y / 2.0).tan()) + 1.0) * SIDE as f32 / 2.0;
    let corners = [[0.5, -0.5], [0.5, 0.3], [-0.5, 0.5], [-0.5, -0.5], [0.5, -0.5]].map(to_pixel);
    let outline: Vec<Vec2> =
        corners.windows(2).flat_map(|ends| (0..200).map(|step| ends[0].lerp(ends[1], step as f32 / 200.0))).collect();
    let all = cases("Mesh_PrimitiveMode");
    for case in [0, 1, 2, 3, 7, 8, 9, 10].map(|number| &all[number]) {
        let frame = case.render().await;
        let pixels =
            (0..SIDE * SIDE).map(|at| (at % SIDE, at / SIDE)).filter(|&(x, y)| frame.entity_at(x, y).is_some());
        let drawn: Vec<Vec2> = pixels.map(|(x, y)| Vec2::new(x as f32, y as f32) + 0.5).collect();
        let covers = |a: &[Vec2], b: &[Vec2]| b.iter().all(|point| a.iter().any(|other| other.distance(*point) < 2.0));
        assert!(covers(&drawn, &outline) && covers(&outline, &drawn), "{}", case.name);
    }
}

#[tokio::test]
#[ignore = "needs ../shared/data"]
async fn compatibility_models_load_or_are_refused_as_the_manifest_says() {
    let mut causes = ["minVersion", "FAKE_materials_quantumRendering"].into_iter();
    for case in cases("Compatibility") {
        if case.entry["loadable"] == true {
            let side = 1.0 / (2.0 * 1.3 * (FOV_Y / 2.0).tan());
            assert!((coverage(&case.render().await) - side * side).abs() < 0.01, "{}", case.name);
        } else {
            let error = oriel_tests::world().await.import(case.folder.join(&case.name)).await.unwrap_err();
            assert!(
                error.code() == Code::InvalidArgument && error.message().contains(causes.next().unwrap()),
                "{error}"
            );
        }
    }
    assert_eq!(causes.next(), None);
}
