//! Damaged files are refused or imported, and never make the importer or the world panic.
//!
//! `ORIEL_MUTATIONS` sets how many are tried of each file. `fuzz/` has a coverage-guided twin.

use std::panic::catch_unwind;
use std::path::Path;

use fastrand::Rng;
use oriel_scene::{EditContext, Limits, PreparedEdit, World};
use serde_json::{Value, json};

use crate::model::{Model, plain_ktx2};
use crate::{animation, expand, geometry, levels, materials, nodes, play, rooms};

fn rounds(default: u64) -> u64 {
    std::env::var("ORIEL_MUTATIONS").map_or(default, |count| count.parse().unwrap())
}

fn count_values(value: &Value) -> usize {
    1 + match value {
        Value::Array(items) => items.iter().map(count_values).sum(),
        Value::Object(members) => members.values().map(count_values).sum(),
        _ => 0,
    }
}

/// The value at this place in a walk of the whole document.
fn nth_value(value: &mut Value, place: usize) -> &mut Value {
    let Some(mut place) = place.checked_sub(1) else { return value };
    let children: Vec<&mut Value> = match value {
        Value::Array(items) => items.iter_mut().collect(),
        other => other.as_object_mut().unwrap().values_mut().collect(),
    };
    for child in children {
        match place.checked_sub(count_values(child)) {
            Some(beyond) => place = beyond,
            None => return nth_value(child, place),
        }
    }
    unreachable!("the place is within the count")
}

/// Mostly keeps a value's type, since the parser stops any other change at once.
fn mutate_value(value: &mut Value, random: &mut Rng) {
    let numbers = [
        0.0, 1.0, 2.0, 3.0, 4.0, 6.0, 12.0, 255.0, 5120.0, 5121.0, 5123.0, 5125.0, 5126.0, 65536.0, 4e9, 2e19, 1e30,
        -1.0, 1e-30,
    ];
    let words = [
        "",
        "SCALAR",
        "VEC2",
        "VEC3",
        "VEC4",
        "MAT4",
        "INDICES",
        "OCTAHEDRAL",
        "QUATERNION",
        "a-portal",
        "a-room",
        "a-bound",
        "STEP",
        "CUBICSPLINE",
        "weights",
        "scale",
        "/nodes/1/scale",
        "/nodes/0/weights/9",
    ];
    match value {
        Value::Number(number) if random.bool() => {
            *value = json!(number.as_f64().unwrap() + f64::from(random.i8(-2..=2)))
        }
        Value::Number(_) => *value = json!(random.choice(numbers)),
        Value::String(_) => *value = json!(random.choice(words)),
        Value::Bool(flag) => *flag = !*flag,
        Value::Array(items) if !items.is_empty() => match (random.usize(..items.len()), random.bool()) {
            (at, true) => items.push(items[at].clone()),
            (at, false) => _ = items.remove(at),
        },
        Value::Object(members) => members.retain(|_, _| random.u8(..4) > 0),
        _ => *value = json!({}),
    }
}

fn mutate(model: &Model, random: &mut Rng) -> Vec<u8> {
    let mut model = model.clone();
    for _ in 0..random.u8(1..4) {
        if model.binary.is_empty() || random.u8(..3) > 0 {
            let place = random.usize(..count_values(&model.json));
            mutate_value(nth_value(&mut model.json, place), random);
        } else {
            let at = random.usize(..model.binary.len());
            model.binary[at] = [0, 0x7f, 0xff, random.u8(..)][random.usize(..4)];
        }
    }
    let mut file = model.glb();
    if random.u8(..10) == 0 {
        let reach = if random.bool() { 20 } else { file.len() };
        file[random.usize(..reach)] = random.u8(..);
    }
    file
}

fn survives(name: &str, model: &Model, rounds: u64) {
    let limits = Limits { import_bytes: 16 << 20, image_bytes: 4 << 20, entities: 10_000, ..Limits::default() };

    let accepts = |file: &[u8]| {
        let (mut world, context) = (World::default(), EditContext { limits: &limits, ..EditContext::INLINE });
        let edit = expand(file, &[], None, &limits).and_then(|expansion| PreparedEdit::new(expansion.ops, context));
        let applied = edit.and_then(|edit| world.apply(edit, false));
        world.settle();
        play::every_clip(&mut world);
        applied.is_ok()
    };
    assert!(accepts(&model.glb()), "{name} is sound");
    let outcome = |seed| {
        let file = mutate(model, &mut Rng::with_seed(seed));
        catch_unwind(|| accepts(&file)).unwrap_or_else(|_| panic!("{name} panicked with seed {seed}"))
    };
    let accepted = (0..rounds).filter(|&seed| outcome(seed)).count() as u64;
    assert!(accepted > rounds / 50 && accepted < rounds, "{name}: {accepted} of {rounds} were accepted");
}

fn with_ktx2(image: &[u8]) -> Model {
    let mut model = Model::new();
    let view = model.view(image);
    model
        .with("/images", json!([{ "bufferView": view }]))
        .with("/textures", json!([{ "extensions": { "KHR_texture_basisu": { "source": 0 } } }]))
        .with("/materials", json!([{ "emissiveTexture": { "index": 0 } }]))
}

#[test]
#[ignore = "needs ../shared/data"]
fn mutated_basis_textures_never_panic() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data/models/ktx2");
    for name in ["2d_etc1s.ktx2", "2d_uastc.ktx2"] {
        survives(name, &with_ktx2(&std::fs::read(folder.join(name)).unwrap()), rounds(5000));
    }
}

#[test]
fn mutated_models_never_panic() {
    let models = [
        ("meshopt", geometry::compressed_square()),
        ("skin", geometry::skinned_triangle()),
        ("animation", animation::dancer()),
        ("KTX2", with_ktx2(&plain_ktx2(2, &[[9; 4]; 4]))),
        ("material", materials::fully_textured_square()),
        ("cameras", nodes::cameras_and_lights()),
        ("instancing", nodes::instanced_triangle()),
        ("levels", levels::two_levels()),
        ("rooms", rooms::house()),
    ];
    models.iter().for_each(|(name, model)| survives(name, model, rounds(1000)));
}

#[test]
#[ignore = "needs ../shared/data"]
fn mutated_samples_never_panic() {
    let samples = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data/gltf/samples");
    for name in [
        "Box/glTF-Draco/Box.gltf",
        "MorphPrimitivesTest/glTF-Draco/MorphPrimitivesTest.gltf",
        "AnimatedMorphCube/glTF-Quantized/AnimatedMorphCube.gltf",
        "MeshPrimitiveModes/glTF/MeshPrimitiveModes.gltf",
        "SimpleSparseAccessor/glTF/SimpleSparseAccessor.gltf",
    ] {
        let path = samples.join(name);
        let mut json: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
        let binary = std::fs::read(path.with_file_name(json["buffers"][0]["uri"].take().as_str().unwrap())).unwrap();
        // Decoding its photograph would take most of the time.
        if let Some(textures) = json.get_mut("textures") {
            *textures = json!([{}]);
        }
        survives(name, &Model { json, binary }, rounds(1000));
    }
}
