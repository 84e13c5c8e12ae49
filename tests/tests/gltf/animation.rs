//! Real files play as the specification says, and an export keeps their animation, variants and materials.

use std::path::PathBuf;

use oriel_client::{Frame, Import, View, World};
use oriel_tests::shared;

use crate::export::assert_round_trip;
use crate::picture::{coverage, difference, hue, load, load_glb, sample};
use crate::reference_pose::ReferenceFile;
use crate::tools::validation_errors;

fn models_in(folder: &str) -> Vec<PathBuf> {
    let mut paths = Vec::from_iter(shared(folder).read_dir().unwrap().map(|entry| entry.unwrap().path()));
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "glb" || extension == "gltf"));
    paths.sort();
    assert!(!paths.is_empty(), "{folder}");
    paths
}

fn animated(name: &str) -> PathBuf {
    shared(&format!("data/models/animation/{name}.glb"))
}

fn generator_cases() -> Vec<PathBuf> {
    let group = |group| models_in(&format!("data/models/animation/generator/Animation_{group}"));
    ["Node", "NodeMisc", "Skin"].into_iter().flat_map(group).collect()
}

async fn framed(world: &World) -> View {
    View::new(world.viewpoint(1.0).await.unwrap().camera()).size(96, 96).ids()
}

fn share_at_another_depth(a: &Frame, b: &Frame) -> f32 {
    let (a, b) = (a.depth().unwrap(), b.depth().unwrap());
    a.iter().zip(b.iter()).filter(|&(a, b)| a != b && (a / b - 1.0).abs() > 1e-3).count() as f32 / a.len() as f32
}

#[tokio::test]
#[ignore = "needs ../shared/data"]
async fn every_pose_is_that_of_the_specification() {
    let real =
        ["RobotExpressive", "RiggedFigure", "RecursiveSkeletons", "MorphStressTest", "MeshSkinnedToItselfAndOthersV2"];
    // The `gltf` crate cannot read a channel without a node.
    let cases = generator_cases().into_iter().filter(|path| !path.ends_with("Animation_NodeMisc_08.gltf"));
    for path in cases.chain(real.map(animated)).chain([sample("Fox", "glTF-Binary")]) {
        let (world, reference) = (load(&path).await, ReferenceFile::read(&path));
        let clips = world.clips().await.unwrap();
        let moments = (0..clips.len().min(3)).flat_map(|clip| [0.13, 0.58, 0.91].map(|share| (Some(clip), share)));
        let mut most_covered = 0.0f32;
        for (clip, share) in [(None, 0.0)].into_iter().chain(moments) {
            let time = clip.map_or(0.0, |clip| share * clips[clip].duration);
            if let Some(clip) = clip {
                world.edit(clips[clip].play()).await.unwrap();
            }
            let (view, twin) = (framed(&world).await.depth().time(time.into()), oriel_tests::world().await);
            twin.edit(reference.posed(clip, time)).await.unwrap();
            let (played, expected) = (world.render(&view).await.unwrap(), twin.render(&view).await.unwrap());
            let wrong = share_at_another_depth(&played, &expected);
            assert!(wrong < 0.001, "{}: {wrong} of clip {clip:?} at {time} s", path.display());
            most_covered = most_covered.max(coverage(&played));
            twin.delete().await.unwrap();
        }
        assert!(most_covered > 0.01, "{} shows nothing", path.display());
    }
}

#[tokio::test]
#[ignore = "needs ../shared/data"]
async fn pointers_change_a_colour_and_hide_a_cube() {
    let seen = async |name: &str, look: fn(&Frame) -> usize| {
        let (world, mut counts) = (load(animated(name)).await, Vec::new());
        let clip = world.find_clip("0").await.unwrap();
        world.edit(clip.play()).await.unwrap();
        for step in 0..12 {
            let view = framed(&world).await.color().time(f64::from(clip.duration) * f64::from(step) / 12.0);
            counts.push(look(&world.render(view).await.unwrap()));
        }
        counts
    };
    let blue = |frame: &Frame| frame.color().unwrap().iter().filter(|&&pixel| hue(pixel) == "b").count();
    let colors = seen("AnimatedColorsCube", blue).await;
    assert!(colors.iter().max().unwrap() > &(colors[0] + 50), "{colors:?}");
    let cubes = seen("CubeVisibility", |frame| frame.ids().len()).await;
    assert_eq!((cubes.iter().min(), cubes.iter().max()), (Some(&1), Some(&2)));
}

#[tokio::test]
#[ignore = "needs ../shared/data and npm tools"]
async fn exports_are_valid_and_show_the_same_at_each_moment_and_under_each_variant() {
    let folders = ["animation", "materials", "ktx2"].map(|folder| models_in(&format!("data/models/{folder}")));
    let (mut exports, mut variants_tried) = (Vec::new(), 0);
    for path in folders.into_iter().flatten().chain(generator_cases()) {
        let (name, world) = (path.display().to_string(), load(&path).await);
        assert_round_trip(&world, |glb| Import::bytes("m", glb), &name).await;
        let glb = oriel_export::world(&world).await.unwrap().bytes;
        let (again, view) = (load_glb(glb.clone()).await, framed(&world).await.color().time(0.4));
        let compare = async || {
            let (before, after) = (world.render(&view).await.unwrap(), again.render(&view).await.unwrap());
            assert!(difference(&before, &after, 1) < 0.001, "{name}");
            before
        };
        let mut last = compare().await;
        for clip in (0..world.clips().await.unwrap().len().min(2)).map(|clip| clip.to_string()) {
            for world in [&world, &again] {
                world.edit(world.find_clip(&clip).await.unwrap().play()).await.unwrap();
            }
            compare().await;
        }
        for variant in world.variants().await.unwrap() {
            for world in [&world, &again] {
                world.edit(world.variant_edit(&variant).await.unwrap()).await.unwrap();
            }
            let next = compare().await;
            assert!(difference(&last, &next, 4) > 0.01, "{name} looks the same as {variant}");
            (last, variants_tried) = (next, variants_tried + 1);
        }
        exports.push((name, glb));
        tokio::try_join!(world.delete(), again.delete()).unwrap();
    }
    assert!(variants_tried >= 5);
    assert_eq!(validation_errors(&exports), [""; 0]);
}
