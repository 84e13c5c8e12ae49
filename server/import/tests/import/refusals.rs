//! Bad files get an error that names the cause.

use oriel_scene::{ErrorKind, Limits};
use serde_json::json;

use crate::model::*;
use crate::{expand, geometry, nodes};

#[track_caller]
pub fn assert_refused(file: &[u8], cause: &str) {
    let error = expand(file, &[], None, &Limits::default()).unwrap_err();
    assert!(error.kind == ErrorKind::Invalid && error.cause.contains(cause), "{error:?} lacks {cause:?}");
    assert!(error.cause.len() < 2000);
}

#[test]
fn a_file_cut_anywhere_is_called_truncated() {
    let model = Model::triangle();
    for whole in [model.glb(), model.json.to_string().into_bytes()] {
        (4..whole.len()).for_each(|length| assert_refused(&whole[..length], "truncated"));
    }
}

#[test]
fn other_kinds_of_file_are_told_apart() {
    assert_refused(b"", "empty");
    assert_refused(b"\x89PNG\r\n", "not a glTF file");
    assert_refused(b"\xff\xfe{\0}\0", "UTF-8");
    assert_refused(b"version https://git-lfs.github.com/spec/v1\n", "git-lfs");
    assert_refused(b"{}", "missing field `asset`");
    assert_refused(b"# A cube.\r\nmtllib cube.mtl\r\nv 0 0 0\r\n", "an OBJ file");
    assert_refused(b"Kaydara FBX Binary  \0\x1a\0", "an FBX file");
    assert_refused(b"; FBX 7.4.0 project file\n", "an FBX file");
    assert_refused(b"solid cube\n facet normal 0 0 1\n", "an STL file");
    assert_refused(&[&[7; 80][..], &1u32.to_le_bytes(), &[0; 50]].concat(), "an STL file");
    assert_refused(b"ply\nformat ascii 1.0\n", "a PLY file");
    assert_refused(b"glTF\x01\0\0\0\x0c\0\0\0", "container version 1");
}

#[test]
fn each_fault_is_named_with_its_place() {
    let cases = [
        ("/asset/version", json!("1.0"), "only glTF 2"),
        ("/asset/minVersion", json!("2.1"), "minVersion asks for glTF \"2.1\""),
        ("/extensionsRequired", json!(["KHR_materials_unlit", "ACME_magic"]), "not supported: ACME_magic"),
        ("/buffers/0/uri", json!("gone.bin"), "buffers[0]: the external file \"gone.bin\" is missing"),
        ("/buffers/0/uri", json!("x".repeat(1 << 20)), "is missing"),
        ("/buffers/0/uri", json!("data:;base64,@@"), "not base64"),
        ("/buffers/0/byteLength", json!(1e15), "truncated"),
        ("/bufferViews/0/byteOffset", json!(1e19), "bufferViews[0]: byteLength 36"),
        ("/bufferViews/0/byteStride", json!(4), "byteStride 4"),
        ("/accessors/0/count", json!(4e9), "POSITION: accessors[0]: count 4000000000"),
        ("/accessors", json!([{ "componentType": FLOAT, "type": "VEC3", "count": 1e8 }]), "count 100000000 is absurd"),
        ("/meshes/0/primitives/0/attributes/NORMAL", json!(9), "NORMAL: accessors[9] does not exist"),
        ("/accessors/0/count", json!(2), "index 2 is past the 2 vertices"),
        ("/accessors/0/count", json!(-1), "accessors[0].count: expected a whole number"),
        ("/accessors/0/type", json!("VEC2"), "holds Vec2 where Vec3 is needed"),
        ("/accessors/1/componentType", json!(FLOAT), "indices cannot have componentType 5126"),
        ("/meshes/0/primitives/0/mode", json!(7), "meshes[0].primitives[0]: mode 7"),
        ("/meshes/0/primitives/0/material", json!(0), "materials[0] does not exist"),
        ("/nodes/0/mesh", json!(1), "nodes[0]: meshes[1] does not exist"),
        (
            "/nodes",
            json!([{ "name": "-portal", "mesh": 0 }, { "name": "a-bound", "mesh": 4 }]),
            "nodes[1]: meshes[4] does not",
        ),
        ("/nodes/0/scale", json!([1e39, 1, 1]), "nodes[0]: its transform is not finite"),
        ("/nodes/0/extras", json!({ "oriel": { "rom": {} } }), "nodes[0]: extras.oriel: unrecognized field name 'rom'"),
        ("/nodes", json!([{ "children": [0] }]), "nodes[0] is its own ancestor"),
        ("/nodes", json!([{}, { "children": [2, 0] }, { "children": [1] }]), "cycle"),
        ("/nodes", json!([{ "children": [1] }, { "children": [2] }, { "children": [1] }]), "cycle"),
        ("/scenes", json!([{ "nodes": [5] }]), "scenes[0] lists nodes[5]"),
    ];
    for (pointer, value, cause) in cases {
        assert_refused(&Model::triangle().with(pointer, value).glb(), cause);
    }
}

#[test]
fn bad_numbers_in_the_binary_are_named() {
    let refuse = |positions: &[[f32; 3]], indices: &[u32], cause| {
        let mut model = Model::new();
        model.mesh(positions, indices);
        assert_refused(&model.glb(), cause);
    };
    refuse(&[[f32::NAN; 3]; 3], &[0, 1, 2], "POSITION holds a value that is not finite");
    refuse(&TRIANGLE, &[0, 1, u32::MAX], "no primitive restart");
    assert_refused(
        &geometry::skinned_triangle().with("/skins/0/joints", json!([1])).glb(),
        "joint 1 is past the 1 joints",
    );
    let mut damaged = geometry::compressed_square();
    damaged.binary[0] = 0;
    assert_refused(&damaged.glb(), "the compressed data is damaged");
}

#[test]
fn a_small_file_that_claims_too_much_names_the_limit() {
    let zeros = |count: f64| json!({ "componentType": FLOAT, "type": "VEC3", "count": count });
    let mut many_uses = Model::new().with("/accessors", json!([zeros(30_000.0)]));
    (0..100).for_each(|_| _ = many_uses.primitive(json!({ "attributes": { "POSITION": 0 } })));
    let crowd = nodes::instanced_triangle()
        .with("/nodes/0/extensions/EXT_mesh_gpu_instancing/attributes", json!({ "SCALE": 0 }));
    let cases = [
        (Model::triangle().with("/accessors", json!([zeros(1e18)])), "import_bytes"),
        (
            geometry::compressed_square().with("/bufferViews/0/extensions/EXT_meshopt_compression/count", json!(1e12)),
            "import_bytes",
        ),
        (many_uses, "import_bytes"),
        (crowd.with("/accessors/0/count", json!(3)).with("/nodes/0/name", json!("n".repeat(5000))), "id_bytes"),
        (Model::new().with("/nodes", json!(vec![json!({}); 100])), "entities"),
    ];
    let limits = Limits { import_bytes: 10 << 20, entities: 100, ..Limits::default() };
    for (model, limit) in cases {
        assert_eq!(expand(&model.glb(), &[], None, &limits).unwrap_err().kind, ErrorKind::Limit(limit));
    }
    let mut crowd = crowd;
    crowd.json["nodes"][0]["extensions"]["EXT_mesh_gpu_instancing"]["attributes"]["SCALE"] =
        json!(crowd.push("accessors", zeros(500.0)));
    assert_eq!(expand(&crowd.glb(), &[], None, &limits).unwrap_err().kind, ErrorKind::Limit("entities"));
}
