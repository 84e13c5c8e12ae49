//! The native renderer against the GPU renderer on lavapipe: the twins of each shader, on the same inputs.

use std::path::Path;

use glam::Vec3;
use oriel_client::{Client, Frame, Import, PrivateServer, View, World};
use oriel_golden::Suite;
use oriel_tests::{Tour, shared};

use crate::gallery::{gallery, views};
use crate::stage::linear;

/// The native adapter, and then lavapipe.
async fn adapters() -> [Client; 2] {
    let open = async |name| {
        PrivateServer::builder().args(["--adapter", name]).start().await.unwrap().into_client().await.unwrap()
    };
    [open("native").await, open("llvmpipe").await]
}

/// The share of pixels at which two images differ.
fn differing<T>(ours: &[T], theirs: &[T], differ: impl Fn(&T, &T) -> bool) -> f64 {
    ours.iter().zip(theirs).filter(|(ours, theirs)| differ(ours, theirs)).count() as f64 / ours.len() as f64
}

fn other_owners(ours: &Frame, theirs: &Frame) -> f64 {
    let owners = |frame: &Frame| -> Vec<Option<String>> {
        frame.id_image().unwrap().iter().map(|id| Some(frame.ids()[id.checked_sub(1)? as usize].clone())).collect()
    };
    differing(&owners(ours), &owners(theirs), |a, b| a != b)
}

#[tokio::test]
async fn both_renderers_draw_every_output_of_the_gallery_alike() {
    let [native, gpu] = adapters().await;
    let mut faults = Vec::new();
    for seed in [1, 2] {
        let worlds = [native.temporary_world().await.unwrap(), gpu.temporary_world().await.unwrap()];
        for world in &worlds {
            world.edit(gallery(seed)).await.unwrap();
        }
        // At this size both adapters trace the field from every pixel.
        for (name, view) in views(320, 180) {
            let (a, b) = tokio::try_join!(worlds[0].render(&view), worlds[1].render(&view)).unwrap();
            let apart = |a: &[u8], b: &[u8], steps| a.iter().zip(b).any(|(a, b)| a.abs_diff(*b) > steps);
            let shares = [
                ("ids", other_owners(&a, &b), 0.001),
                ("colour", differing(&a.color().unwrap(), &b.color().unwrap(), |a, b| apart(a, b, 4)), 0.01),
                (
                    "depth",
                    differing(&a.depth().unwrap(), &b.depth().unwrap(), |a, b| {
                        a != b && (a - b).abs() > 1e-3 * a.min(*b).max(1.0)
                    }),
                    0.002,
                ),
                (
                    "normals",
                    differing(&a.normals().unwrap(), &b.normals().unwrap(), |a, b| a.distance(*b) > 0.05),
                    0.005,
                ),
                (
                    "occlusion",
                    differing(&a.occlusion().unwrap(), &b.occlusion().unwrap(), |a, b| apart(a, b, 6)),
                    0.005,
                ),
            ];
            for (output, share, limit) in shares {
                println!("{name} {seed}: {output} {share:.5}");
                faults.extend((share > limit).then(|| format!("{name}, seed {seed}: {share} of the {output}")));
            }
            assert!(a.timings().gpu_ms == 0.0 && (0.0..=b.timings().draw_ms).contains(&b.timings().gpu_ms));
            assert!(b.timings().gpu_ms > 0.0, "lavapipe has a clock");
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

async fn world_of(client: &Client, file: &Path) -> World {
    let world = client.temporary_world().await.unwrap();
    world.import(Import::file(file)).await.unwrap();
    world
}

#[tokio::test]
#[ignore = "needs ../shared/data"]
async fn both_renderers_agree_on_real_levels_and_models() {
    let ([native, gpu], folder) = (adapters().await, tempfile::tempdir().unwrap());
    let levels =
        ["library", "quake-start", "quake-dm13"].map(|name| (format!("levels/{name}.glb"), Some(Tour::of(name))));
    let samples = ["NormalTangentMirrorTest", "TextureEncodingTest", "NegativeScaleTest", "MultiUVTest", "Fox"];
    let samples = samples.map(|name| format!("gltf/samples/{name}/glTF-Binary/{name}.glb"));
    let scenes = ["Mixer", "car", "living_room", "hotel-room"].map(|name| format!("models/scenes/{name}.glb"));
    let others = samples.into_iter().chain(scenes).chain(["levels/zdm2.glb".into(), "meshes/skull.glb".into()]);
    let mut suite = String::new();
    for (file, tour) in levels.into_iter().chain(others.map(|file| (file, None))) {
        let path = shared(&format!("data/{file}"));
        let (ours, theirs) = (world_of(&native, &path).await, world_of(&gpu, &path).await);
        let (min, max) = ours.bounds().await.unwrap().unwrap();
        let outside = ((min + max) / 2.0 + Vec3::new(0.4, 0.3, 0.7) * min.distance(max), (min + max) / 2.0);
        let inside = |tour: Tour| tour.cameras.iter().step_by(9).map(|at| (at.eye.into(), at.target.into())).collect();
        let mut owners = Vec::new();
        for (n, (eye, target)) in tour.map_or(vec![outside], inside).into_iter().enumerate() {
            let view = View::look_at(eye, target).size(480, 270).ids();
            let (a, b) = tokio::try_join!(ours.render(&view), theirs.render(&view)).unwrap();
            assert!(!a.ids().is_empty(), "{file}, {n}");
            println!("{file}, {n}: ids {:.5}", other_owners(&a, &b));
            owners.push(other_owners(&a, &b));
            let name = format!("{}-{n}", path.file_stem().unwrap().display());
            suite += &format!(
                "[[case]]\nname = {name:?}\nscene = {path:?}\neye = {eye}\ntarget = {target}\nsize = [480, 270]\n"
            );
            suite += &format!("options.antialias = {}\n", n % 2 == 1);
        }
        assert!(owners.iter().sum::<f64>() <= 0.001 * owners.len() as f64, "{file}: {owners:?}");
    }
    let path = folder.path().join("suite.toml");
    std::fs::write(&path, suite).unwrap();
    Suite::open(&path).unwrap().client(native).update().await.unwrap().assert_passed();
    let report = Suite::open(&path).unwrap().client(gpu).check().await.unwrap();
    report.cases.iter().for_each(|case| println!("{}: {:?}", case.name, case.score));
    report.assert_passed();
}

#[tokio::test]
#[ignore = "needs ../shared/data"]
async fn goldens_that_the_first_release_drew_on_lavapipe_pass_on_both() {
    let folder = tempfile::tempdir().unwrap();
    for client in adapters().await {
        let suite =
            Suite::open(shared("data/released/suite.toml")).unwrap().report_path(folder.path().join("report.html"));
        let report = suite.client(client).check().await.unwrap();
        report.cases.iter().for_each(|case| println!("{}: {:?}", case.name, case.score));
        report.assert_passed();
    }
}

#[tokio::test]
#[ignore = "needs ../shared/data"]
async fn antialiased_edges_are_as_near_to_a_supersampled_picture_as_lavapipe_gets() {
    const TIMES: u32 = 8;
    let (tour, mut errors) = (Tour::of("library"), Vec::new());
    for client in adapters().await {
        let (world, mut error) = (world_of(&client, &shared("data/levels/library.glb")).await, 0.0);
        for camera in tour.iter().step_by(9) {
            let view = |times: u32| View::new(camera.clone()).size(160 * times, 90 * times).color().pixel_error(0.0);
            let (smooth, large) =
                tokio::try_join!(world.render(view(1).antialias(true)), world.render(view(TIMES))).unwrap();
            let (smooth, large) = (smooth.color().unwrap(), large.color().unwrap());
            for (x, y) in (0..160 * 90).map(|n| (n % 160, n / 160)) {
                let samples =
                    (0..TIMES * TIMES).map(|n| linear(large.at(x * TIMES + n % TIMES, y * TIMES + n / TIMES)[1]));
                error += f64::from(samples.sum::<f32>() / (TIMES * TIMES) as f32 - linear(smooth.at(x, y)[1])).powi(2);
            }
        }
        errors.push((error / (160 * 90 * tour.iter().step_by(9).count()) as f64).sqrt());
    }
    println!("root mean square errors: {errors:?}");
    // Both take the same four samples, so only rounding sets them apart.
    assert!(errors[0] <= 1.01 * errors[1], "{errors:?}");
}
