//! Accessors, primitive modes, compression, skins and morph targets.

use bytemuck::cast_slice;
use glam::{Mat4, Vec3};
use oriel_proto::v1::Topology;
use oriel_scene::{Limits, World};
use serde_json::{Value, json};

use crate::model::*;
use crate::{Imported, expand, values};

fn show(mut model: Model, primitive: Value) -> oriel_proto::v1::Primitive {
    let mesh = model.primitive(primitive);
    model.node(json!({ "name": "shape", "mesh": mesh }));
    Imported::of(&model).primitive_of("m/shape").clone()
}

#[test]
fn every_way_of_saving_a_file_reads_the_same() {
    use base64::Engine;
    let model = Model::triangle();
    let base64 = base64::engine::general_purpose::STANDARD.encode(&model.binary);
    let embedded = model.with("/buffers/0/uri", json!(format!("data:application/gltf-buffer;base64,{base64}")));
    let external = model.with("/buffers/0/uri", json!("a%20b❤.bin"));
    let texts = [
        embedded.json.to_string(),
        external.json.to_string(),
        format!("\u{feff}{:#}\n", external.json).replace('\n', "\r\n"),
        external.json.to_string().replace("\"count\":3", "\"count\":3.0").replace(":5126", ":5.126e3"),
    ];
    for text in texts {
        let read = expand(text.as_bytes(), &[("a%20b❤.bin", &model.binary)], None, &Limits::default());
        assert_eq!(Imported::new(read), Imported::of(&model), "{text}");
    }
    assert_eq!(values::<[f32; 3]>(&Imported::of(&model).primitive_of("m/shape").positions), TRIANGLE);
}

#[test]
fn interleaved_and_normalized_integers_become_floats() {
    let mut model = Model::new();
    // Three shorts of position, a gap, three signed bytes of normal, a gap, three bytes of colour, a gap.
    let vertex = |x: i16| [cast_slice(&[x, -2, 3, 99]), cast_slice(&[0i8, -128, 0, 99]), &[255u8, 51, 0, 99]].concat();
    let view = model.view(&[vertex(1), vertex(2), vertex(3)].concat()[..47]);
    model.json["bufferViews"][view]["byteStride"] = json!(16);
    for (offset, kind, normalized) in [(0, SHORT, false), (8, BYTE, true), (12, UNSIGNED_BYTE, true)] {
        let layout = json!({ "bufferView": view, "byteOffset": offset, "componentType": kind, "normalized": normalized, "type": "VEC3", "count": 3 });
        model.push("accessors", layout);
    }
    let primitive = show(model, json!({ "attributes": { "POSITION": 0, "NORMAL": 1, "COLOR_0": 2 } }));
    assert_eq!(values::<[f32; 3]>(&primitive.positions), [1.0, 2.0, 3.0].map(|x| [x, -2.0, 3.0]));
    assert_eq!(values::<[f32; 3]>(&primitive.normals), [[0.0, -1.0, 0.0]; 3]);
    assert_eq!(values::<[f32; 4]>(&primitive.colors), [[1.0, 0.2, 0.0, 1.0]; 3]);
}

#[test]
fn sparse_values_replace_stored_ones_or_zeros() {
    for (stored, first) in [(true, [9.0; 3]), (false, [0.0; 3])] {
        let mut model = Model::new();
        model.floats(&[[9.0; 3]; 3]);
        let (indices, replacements) = (model.view(&[1, 2]), model.view(cast_slice(&TRIANGLE[1..])));
        let accessor = &mut model.json["accessors"][0];
        accessor["sparse"] = json!({ "count": 2, "indices": { "bufferView": indices, "componentType": UNSIGNED_BYTE }, "values": { "bufferView": replacements } });
        accessor.as_object_mut().unwrap().retain(|name, _| stored || name != "bufferView");
        let primitive = show(model, json!({ "attributes": { "POSITION": 0 } }));
        assert_eq!(values::<[f32; 3]>(&primitive.positions), [first, TRIANGLE[1], TRIANGLE[2]]);
    }
}

#[test]
fn every_mode_becomes_a_list_under_every_index_type() {
    let cases: [(Topology, &[u32]); 7] = [
        (Topology::Points, &[0, 1, 2, 3]),
        (Topology::Lines, &[0, 1, 2, 3]),
        (Topology::Lines, &[0, 1, 1, 2, 2, 3, 3, 0]),
        (Topology::Lines, &[0, 1, 1, 2, 2, 3]),
        (Topology::Triangles, &[0, 1, 2]),
        (Topology::Triangles, &[0, 1, 2, 1, 3, 2]),
        (Topology::Triangles, &[1, 2, 0, 2, 3, 0]),
    ];
    let backwards: [(u32, &[u8]); 3] = [
        (UNSIGNED_BYTE, &[3, 2, 1, 0]),
        (UNSIGNED_SHORT, cast_slice(&[3u16, 2, 1, 0])),
        (UNSIGNED_INT, cast_slice(&[3u32, 2, 1, 0])),
    ];
    for (mode, (topology, order)) in cases.into_iter().enumerate() {
        for indices in backwards.map(Some).into_iter().chain([None]) {
            let mut model = Model::new();
            let mut primitive = json!({ "attributes": { "POSITION": model.floats(&SQUARE) }, "mode": mode });
            if let Some((kind, bytes)) = indices {
                primitive["indices"] = json!(model.accessor(bytes, kind, "SCALAR", 4));
            }
            let primitive = show(model, primitive);
            let (positions, list) = (values::<[f32; 3]>(&primitive.positions), values::<u32>(&primitive.indices));
            let corners =
                if list.is_empty() { positions } else { list.iter().map(|&at| positions[at as usize]).collect() };
            let expected: Vec<_> =
                order.iter().map(|&at| SQUARE[if indices.is_some() { 3 - at } else { at } as usize]).collect();
            assert_eq!((primitive.topology(), corners), (topology, expected), "mode {mode}");
        }
    }
}

#[test]
fn primitives_that_share_all_vertices_keep_only_their_own() {
    let mut model = Model::new();
    let points: Vec<[f32; 3]> = (0..3000).map(|n| [n as f32, 0.0, 0.0]).collect();
    let attributes = json!({ "POSITION": model.floats(&points) });
    for n in 0..1000 {
        let primitive = json!({ "attributes": attributes, "indices": model.indices(&[2000 + n, n, 1000 + n]) });
        model.primitive(primitive);
    }
    // A copy of all the vertices for each would take 36 MB.
    let imported =
        Imported::new(expand(&model.glb(), &[], None, &Limits { import_bytes: 1 << 20, ..Limits::default() }));
    let primitive = &imported.meshes["m/7"].levels[0].primitives[0];
    assert_eq!(values::<[f32; 3]>(&primitive.positions), [points[7], points[1007], points[2007]]);
    assert_eq!(values::<u32>(&primitive.indices), [2, 0, 1]);
}

#[test]
fn a_primitive_without_positions_is_skipped_and_bad_normals_are_mended() {
    let mut model = Model::triangle();
    let normals = model.floats(&[[0.0, 0.0, 1.0], [f32::NAN; 3], [0.0, 0.0, 1.0]]);
    model.json["meshes"][0]["primitives"] =
        json!([{ "attributes": { "NORMAL": normals } }, { "attributes": { "POSITION": 0, "NORMAL": normals } }]);
    let imported = Imported::of(&model);
    assert_eq!(values::<[f32; 3]>(&imported.primitive_of("m/shape").normals)[1], [0.0; 3]);
    assert!(imported.warned("gltf_primitive_skipped", "m/0") && imported.warned("gltf_vertices_mended", "m/0"));
}

/// A square whose positions and indices are compressed.
pub fn compressed_square() -> Model {
    let mut model = Model::new();
    let filtered = meshopt::encode_filter_exp(&SQUARE, 15, meshopt::EncodeExpMode::Separate);
    let streams = [
        (meshopt::encode_vertex_buffer(&filtered).unwrap(), "ATTRIBUTES", "EXPONENTIAL", 4, 12, FLOAT, "VEC3"),
        (
            meshopt::encode_index_buffer(&SQUARE_INDICES, 4).unwrap(),
            "TRIANGLES",
            "NONE",
            6,
            2,
            UNSIGNED_SHORT,
            "SCALAR",
        ),
    ];
    for (view, (encoded, mode, filter, count, stride, kind, shape)) in streams.into_iter().enumerate() {
        model.accessor(&encoded, kind, shape, count);
        let mut packed = model.json["bufferViews"][view].take();
        (packed["mode"], packed["filter"], packed["count"], packed["byteStride"]) =
            (json!(mode), json!(filter), json!(count), json!(stride));
        model.json["bufferViews"][view] =
            json!({ "buffer": 1, "byteLength": count * stride, "extensions": { "EXT_meshopt_compression": packed } });
    }
    model.push("buffers", json!({ "byteLength": 60 }));
    model.primitive(json!({ "attributes": { "POSITION": 0 }, "indices": 1 }));
    model.node(json!({ "name": "shape", "mesh": 0 }));
    model.with("/extensionsRequired", json!(["EXT_meshopt_compression"]))
}

#[test]
fn meshopt_views_decode_without_their_fallback_buffer() {
    let imported = Imported::of(&compressed_square());
    assert_eq!(values::<[f32; 3]>(&imported.primitive_of("m/shape").positions), SQUARE);
    assert_eq!(values::<u32>(&imported.primitive_of("m/shape").indices), SQUARE_INDICES);
}

#[test]
fn morph_weights_come_from_the_node_or_else_the_mesh() {
    let mut model = Model::triangle();
    let targets = json!([{ "POSITION": model.floats(&[[0.0, 0.0, 2.0]; 3]) }, { "POSITION": model.floats(&[[4.0, 0.0, 0.0]; 3]) }]);
    let mut model = model.with("/meshes/0/primitives/0/targets", targets).with("/meshes/0/weights", json!([0.5, 0.25]));
    model.node(json!({ "name": "own", "mesh": 0, "weights": [1.0, 0.0] }));
    let imported = Imported::of(&model);
    assert_eq!(values::<[f32; 3]>(&imported.primitive_of("m/shape").targets[1].positions), [[4.0, 0.0, 0.0]; 3]);
    assert_eq!((imported.meshes.len(), &imported.mesh_of("m/own").weights[..]), (1, &[0.5, 0.25][..]));
    let own_weights = |id: &str| imported.entities[id].morph.as_ref().map(|morph| morph.weights.clone());
    assert_eq!(["m/shape", "m/own"].map(own_weights), [None, Some(vec![1.0, 0.0])]);
}

/// A triangle on two joints, of which the second is raised by 2 and turned a quarter about Y.
pub fn skinned_triangle() -> Model {
    let mut model = Model::triangle();
    let attributes = json!({
        "POSITION": 0,
        "NORMAL": model.floats(&[[0.0, 0.0, 1.0]; 3]),
        "JOINTS_0": model.accessor(&[0, 1, 7, 7].repeat(3), UNSIGNED_BYTE, "VEC4", 3),
        "WEIGHTS_0": model.floats(&[[1.0, 0.0, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0], [0.5, 0.5, 0.0, 0.0]]),
    });
    let half = std::f32::consts::FRAC_1_SQRT_2;
    model.node(json!({ "children": [2] }));
    model.node(json!({ "translation": [0, 3, 0], "rotation": [0, half, 0, half] }));
    let binds = model.floats(&[Mat4::IDENTITY, Mat4::from_translation(Vec3::NEG_Y)].map(|bind| bind.to_cols_array()));
    model.push("skins", json!({ "joints": [1, 2], "inverseBindMatrices": binds }));
    model.with("/meshes/0/primitives/0/attributes", attributes).with("/nodes/0/skin", json!(0))
}

#[test]
fn joints_alone_place_a_skinned_mesh() {
    let model =
        skinned_triangle().with("/nodes/0/translation", json!([5, 6, 7])).with("/nodes/0/scale", json!([2, 2, 2]));
    let mut world = World::default();
    world.apply_inline(expand(&model.glb(), &[], None, &Limits::default()).unwrap().ops).unwrap();
    world.settle();
    // The corners go to (0, 0, 0), (0, 2, -1) and (0, 2, 0).
    let bounds = world.bounds(world.key("m/shape").unwrap()).unwrap();
    assert!(bounds.min.cmple(Vec3::new(1e-4, 1e-4, -0.9999)).all() && bounds.max.y > 1.9999, "{bounds:?}");
    assert!(bounds.max.max_element() < 3.001, "{bounds:?}");
}
