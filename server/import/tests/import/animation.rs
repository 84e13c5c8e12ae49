//! Animations and variants.

use oriel_proto::v1::Interpolation;
use serde_json::json;

use crate::model::*;
use crate::refusals::assert_refused;
use crate::{Imported, geometry, values};

/// A skinned and morphed triangle with a variant, and a channel of each kind.
pub fn dancer() -> Model {
    let mut model = geometry::skinned_triangle();
    let (times, target) = (model.floats(&[[0.5], [2.0]]), model.floats(&[[0.0, 0.0, 1.0]; 3]));
    let turns = model.accessor(bytemuck::cast_slice(&[0i16, 0, 0, 32767, 0, 32767, 0, 0]), SHORT, "VEC4", 2);
    model.json["accessors"][turns]["normalized"] = json!(true);
    let pointer = |to: &str| json!({ "path": "pointer", "extensions": { "KHR_animation_pointer": { "pointer": to } } });
    let channels = [
        (json!({ "node": 2, "path": "rotation" }), turns, "LINEAR"),
        (json!({ "node": 1, "path": "translation" }), model.floats(&[[1.0; 3]; 6]), "CUBICSPLINE"),
        (json!({ "node": 0, "path": "weights" }), model.floats(&[[0.0], [1.0]]), "STEP"),
        (pointer("/materials/0/pbrMetallicRoughness/baseColorFactor"), model.floats(&[[0.5; 4]; 2]), "LINEAR"),
        (
            pointer("/nodes/0/extensions/KHR_node_visibility/visible"),
            model.accessor(&[1, 0], UNSIGNED_BYTE, "SCALAR", 2),
            "STEP",
        ),
    ];
    let samplers =
        channels.iter().map(|(_, output, how)| json!({ "input": times, "output": output, "interpolation": how }));
    let channels = channels.iter().enumerate().map(|(at, (target, ..))| json!({ "sampler": at, "target": target }));
    let mappings = json!({ "KHR_materials_variants": { "mappings": [{ "material": 1, "variants": [0] }] } });
    model
        .with(
            "/animations",
            json!([{ "name": "Jig", "samplers": Vec::from_iter(samplers), "channels": Vec::from_iter(channels) }]),
        )
        .with("/materials", json!([{}, {}]))
        .with("/extensions", json!({ "KHR_materials_variants": { "variants": [{ "name": "Sunday" }] } }))
        .with("/meshes/0/primitives/0/targets", json!([{ "POSITION": target }]))
        .with("/meshes/0/primitives/0/material", json!(0))
        .with("/meshes/0/primitives/0/extensions", mappings)
}

#[test]
fn an_animation_becomes_a_clip_that_the_root_offers_and_does_not_play() {
    let imported = Imported::of(&dancer());
    let (clip, offered) = (&imported.clips[0], imported.entities["m"].animation.as_ref().unwrap());
    assert_eq!((clip.name.as_str(), offered.clip.as_str(), &offered.clips[..]), ("Jig", "", &[clip.id.clone()][..]));

    let subject = |target: &str| imported.entities.values().find(|entity| entity.animation_target() == target).unwrap();
    let found = clip.channels.iter().map(|channel| {
        let subject = if channel.material.is_empty() { &subject(&channel.target).id } else { &channel.material };
        (subject.as_str(), channel.property.as_str(), channel.interpolation())
    });
    let expected = [
        ("m/#2", "transform.rotation", Interpolation::Linear),
        ("m/#1", "transform.translation", Interpolation::CubicSpline),
        ("m/shape", "morph.weights", Interpolation::Step),
        ("m/0", "base_color", Interpolation::Linear),
        ("m/shape", "hidden", Interpolation::Step),
    ];
    assert_eq!(Vec::from_iter(found), expected);
    assert_eq!(values::<[f32; 4]>(&clip.channels[0].values), [[0.0, 0.0, 0.0, 1.0], [0.0, 1.0, 0.0, 0.0]]);
    assert_eq!(values::<f32>(&clip.channels[4].values), [0.0, 1.0]);
    assert_eq!(imported.primitive_of("m/shape").variants["Sunday"], "m/1");
}

#[test]
fn each_fault_is_named_with_its_place() {
    let pointer = "/animations/0/channels/3/target/extensions/KHR_animation_pointer/pointer";
    let mut model = dancer();
    let (falling, endless) = (model.floats(&[[2.0], [1.0]]), model.floats(&[[0.0], [f32::INFINITY]]));
    let cases = [
        ("/animations/0/channels/1/sampler", json!(9), "animations[0]: channels[1]: samplers[9] does not exist"),
        ("/animations/0/channels/0/target/node", json!(9), "nodes[9] does not exist"),
        ("/animations/0/samplers/0/input", json!(falling), "samplers[0]: input: its times do not rise"),
        ("/animations/0/samplers/0/input", json!(endless), "samplers[0]: input: it holds a value that is not finite"),
        ("/animations/0/samplers/0/interpolation", json!("CUBICSPLINE"), "samplers[0]: output: it has 2 elements"),
        ("/animations/0/samplers/1/interpolation", json!("BOUNCE"), "interpolation \"BOUNCE\" is unknown"),
        (pointer, json!("/materials/7/alphaCutoff"), "materials[7] does not exist"),
        (pointer, json!("materials"), "is not a JSON pointer"),
        ("/skins/0/joints", json!([1, 9]), "skins[0]: joints[1]: nodes[9] does not exist"),
        ("/skins/0/joints", json!([1, 2, 0]), "skins[0]: it has fewer inverse bind matrices"),
        ("/extensions/KHR_materials_variants/variants", json!([]), "variants[0] does not exist"),
    ];
    for (place, value, cause) in cases {
        assert_refused(&model.with(place, value).glb(), cause);
    }
    let unknown = Imported::of(&model.with(pointer, json!("/materials/0/extras/shine")));
    assert!(unknown.warned("gltf_channel_skipped", "m") && unknown.clips[0].channels.len() == 4);
}
