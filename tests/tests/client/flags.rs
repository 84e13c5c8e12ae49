//! What the flags of `oriel render` choose, for files that are a little unusual.

use image::RgbaImage;
use serde_json::{Value, json};

use crate::shell::Shell;

const SMALL: &str = "--size 64x48 --no-ambient-occlusion";

/// A shell whose `model.gltf` is changed. Accessor 1 is the times 0 and 1, 2 is the angles 0.5 and 1.5, 3 is the scales
/// 0 and 1, and 4 moves each vertex by 9 m.
async fn shell(change: impl FnOnce(&mut Value)) -> Shell {
    let shell = Shell::new(Some(oriel_tests::server_url().await));
    let text = std::fs::read_to_string(shell.path("model.gltf")).unwrap();
    let mut model: Value = serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap();
    let floats = [&[0f32, 1.0, 0.5, 1.5, 0.0, 0.0, 0.0, 1.0, 1.0, 1.0][..], &[9.0, 0.0, 0.0].repeat(6)].concat();
    std::fs::write(shell.path("more.bin"), bytemuck::cast_slice(&floats)).unwrap();
    push(&mut model["buffers"], json!({ "uri": "more.bin", "byteLength": 112 }));
    push(&mut model["bufferViews"], json!({ "buffer": 1, "byteLength": 112 }));
    for (offset, count, shape) in [(0, 2, "SCALAR"), (8, 2, "SCALAR"), (16, 2, "VEC3"), (40, 6, "VEC3")] {
        let accessor =
            json!({ "bufferView": 1, "byteOffset": offset, "componentType": 5126, "count": count, "type": shape });
        push(&mut model["accessors"], accessor);
    }
    change(&mut model);
    std::fs::write(shell.path("model.gltf"), model.to_string()).unwrap();
    shell
}

fn push(list: &mut Value, item: Value) -> usize {
    let list = list.as_array_mut().unwrap();
    list.push(item);
    list.len() - 1
}

fn add_node(model: &mut Value, node: Value) {
    let index = push(&mut model["nodes"], node);
    push(&mut model["scenes"][0]["nodes"], index.into());
}

fn animate(model: &mut Value, output: usize, target: Value) {
    model["animations"] =
        json!([{ "samplers": [{ "input": 1, "output": output }], "channels": [{ "sampler": 0, "target": target }] }]);
}

fn add_glaring_lamp(model: &mut Value) {
    model["extensions"] = json!({ "KHR_lights_punctual": { "lights": [{ "type": "point", "intensity": 54000 }] } });
    add_node(model, json!({ "translation": [0, 0, 4], "extensions": { "KHR_lights_punctual": { "light": 0 } } }));
}

fn draw(shell: &Shell, arguments: &str) -> RgbaImage {
    shell.run(&format!("render {arguments} {SMALL} -o out.png"));
    shell.picture("out.png")
}

#[track_caller]
fn assert_readable_green(picture: &RgbaImage) {
    let [red, green, ..] = picture[(32, 24)].0;
    assert!(red < 100 && (150..250).contains(&green), "{red} {green}");
}

#[tokio::test(flavor = "multi_thread")]
async fn an_animated_lens_follows_the_time_but_for_what_a_flag_sets() {
    let pointer = json!({ "KHR_animation_pointer": { "pointer": "/cameras/0/perspective/yfov" } });
    let shell = shell(|model| animate(model, 2, json!({ "path": "pointer", "extensions": pointer }))).await;
    for (flags, far) in [("", None), (" --far 9", Some(9.0))] {
        let lines = shell.run(&format!("render model.gltf --camera Spy --time .. --fps 4 --stats{flags}"));
        let mut frames: Vec<Value> = lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        frames.push(shell.json(&format!("render model.gltf --camera Spy --time 0.75 --stats{flags}")));
        let lenses = frames.iter().map(|frame| &frame["camera"]["projection"]);
        let found: Vec<_> = lenses.map(|lens| (lens["fov_y"].as_f64().unwrap(), lens["z_far"].as_f64())).collect();
        assert_eq!(found, [0.5, 0.75, 1.0, 1.25, 1.25].map(|angle| (angle, far)));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_unlit_backdrop_has_no_say_in_the_exposure() {
    for color in [[0, 0, 1, 1], [0, 0, 0, 1]] {
        let shell = shell(|model| {
            add_glaring_lamp(model);
            let unlit = json!({ "KHR_materials_unlit": {} });
            push(
                &mut model["materials"],
                json!({ "pbrMetallicRoughness": { "baseColorFactor": color }, "extensions": unlit }),
            );
            push(&mut model["meshes"], json!({ "primitives": [{ "attributes": { "POSITION": 0 }, "material": 1 }] }));
            add_node(model, json!({ "mesh": 1, "translation": [0, 0, -1], "scale": [9, 9, 9] }));
        })
        .await;
        assert_readable_green(&draw(&shell, "model.gltf --eye 0,0,5 --target 0,0,0"));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_sequence_that_starts_empty_is_exposed_for_what_comes() {
    let shell = shell(|model| {
        add_glaring_lamp(model);
        animate(model, 3, json!({ "node": 0, "path": "scale" }));
    })
    .await;
    shell.run(&format!("render model.gltf --camera Spy --time .. --fps 4 {SMALL} -o grow#.png"));
    assert_readable_green(&shell.picture("grow3.png"));
    assert_eq!(shell.picture("grow2.png")[(32, 24)], shell.picture("grow3.png")[(32, 24)]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_files_own_environment_is_turned_and_dimmed() {
    let shell = shell(|_| {}).await;
    RgbaImage::from_fn(8, 4, |x, _| [32 * x as u8, 0, 200, 255].into()).save(shell.path("sky.png")).unwrap();
    shell.run("export model.gltf --environment sky.png --environment-intensity 0.5 -o lit.glb");
    let shown = |arguments: &str| draw(&shell, &format!("{arguments} --camera Spy --show-environment"));
    let given = "model.gltf --environment sky.png --environment-intensity";
    assert!(shown("lit.glb --environment-rotation 90") == shown(&format!("{given} 0.5 --environment-rotation 90")));
    assert!(shown("lit.glb --environment-intensity 2") == shown(&format!("{given} 2")));

    assert!(shell.fail("import lit.glb --environment-rotation 90").contains("its own environment"));
    let world = shell.run("import model.gltf --environment sky.png");
    shell.run(&format!("import model.gltf --world {} --environment-intensity 2", world.trim()));
    assert!(shown(&format!("--world {}", world.trim())) == shown(&format!("{given} 2")));
}

#[tokio::test(flavor = "multi_thread")]
async fn the_automatic_camera_fits_the_lens_and_the_up() {
    let shell = shell(|_| {}).await;
    for flags in ["--fov 10", "--fov 90", "--intrinsics 200,200,32,24", "--up 0,0,1", "--up 1,0,0"] {
        let picture = draw(&shell, &format!("model.gltf --background transparent {flags}"));
        let drawn = picture.enumerate_pixels().filter(|(.., pixel)| pixel[3] > 0);
        let (xs, ys): (Vec<_>, Vec<_>) = drawn.map(|(x, y, _)| (x, y)).unzip();
        assert!(xs.iter().all(|x| (1..63).contains(x)) && ys.iter().all(|y| (1..47).contains(y)), "{flags} crops");
        assert!(xs.iter().max().unwrap() - xs.iter().min().unwrap() > 20, "{flags} leaves it tiny");
    }
    let camera = |flags: &str| shell.json(&format!("render model.gltf --stats{flags}"))["camera"].take();
    assert_eq!(camera(" --up 0,1,0"), camera(""));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_parallel_picture_has_ground_down_to_its_edge() {
    let shell = shell(|model| {
        add_node(model, json!({ "mesh": 0, "translation": [0, 0, -1] }));
        let flat = [-0.5f32.sqrt(), 0.0, 0.0, 0.5f32.sqrt()];
        add_node(model, json!({ "mesh": 0, "translation": [0, -1, 0], "rotation": flat, "scale": [99, 99, 99] }));
    })
    .await;
    assert!(
        draw(&shell, "model.gltf --orthographic 12 --background transparent").pixels().all(|pixel| pixel[3] == 255)
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn every_flag_finds_an_entity_by_its_name_in_a_file_and_its_export() {
    let shell = shell(|_| {}).await;
    shell.run("export model.gltf -o again.glb");
    let outlined = draw(&shell, "model.gltf --camera Spy --select model/Wall");
    assert!(outlined != draw(&shell, "model.gltf --camera Spy"));
    for file in ["model.gltf", "again.glb"] {
        assert!(draw(&shell, &format!("{file} --camera Spy --select Wall")) == outlined, "{file}");
        assert!(shell.run(&format!("explain {file} Wall")).starts_with("verdict  visible"));
        shell.run(&format!("export {file} --entity Wall -o wall.glb"));
        let ids = shell.run("query wall.glb");
        assert!(ids.contains("Wall") && !ids.contains("Spy"), "{ids}");
        assert!(shell.fail(&format!("render {file} --select Roof --stats")).contains("no entity \"Roof\""));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn what_cannot_be_shown_is_refused() {
    let shell = shell(|_| {}).await;
    for output in ["a.jpg", "a.mp4 --turntable"] {
        assert!(shell.fail(&format!("render model.gltf --background transparent -o {output}")).contains("opaque"));
    }
    assert!(shell.fail("render model.gltf --ground --up 0,0,1 -o a.png").contains("faces +Y"));
    draw(&shell, "model.gltf --ground --up 0,0,-1 --eye 0,5,0");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_model_that_a_morph_carries_far_is_framed_all_the_way() {
    let shell = shell(|model| {
        model["meshes"][0]["primitives"][0]["targets"] = json!([{ "POSITION": 4 }]);
        model["nodes"][0]["weights"] = json!([1]);
        animate(model, 1, json!({ "node": 0, "path": "weights" }));
    })
    .await;
    for time in ["0", "0.99"] {
        let picture = draw(&shell, &format!("model.gltf --time {time} --background transparent"));
        assert!(picture.pixels().filter(|pixel| pixel[3] > 0).count() > 50, "at {time}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_empty_scene_points_to_one_that_has_nodes() {
    let shell = shell(|model| model["scenes"] = json!([{}, { "nodes": [0] }])).await;
    let warnings = |line| String::from_utf8(shell.command(line).output().unwrap().stderr).unwrap();
    assert!(warnings("render model.gltf --stats").contains("(--scene 1) [gltf_scene_empty]"));
    assert!(!warnings("render model.gltf --scene 1 --stats").contains("gltf_scene_empty"));
}
