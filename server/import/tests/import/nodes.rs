//! Ids, scenes, transforms, cameras, lights and instancing.

use glam::{Affine3A, Mat3, Mat4, Vec3};
use oriel_proto::v1::{self, projection::Kind};
use oriel_scene::Limits;
use serde_json::json;

use crate::model::*;
use crate::{Imported, assert_near, expand};

#[test]
fn a_name_is_verbatim_unless_it_is_empty_or_shared() {
    let names =
        json!([{ "name": "a/b ❤" }, {}, { "name": "" }, { "name": "twin" }, { "name": "twin" }, { "name": "twin#4" }]);
    let imported = Imported::of(&Model::new().with("/nodes", names));
    assert_eq!(imported.ids(), ["m", "m/#1", "m/#2", "m/a/b ❤", "m/twin#3", "m/twin#4", "m/twin#4#"]);
}

#[test]
fn the_scene_is_the_one_asked_for_else_the_default_else_the_first() {
    let model = Model::new()
        .with("/nodes", json!([{ "name": "a" }, { "name": "b", "children": [2] }, { "name": "c" }]))
        .with("/scenes", json!([{ "nodes": [0] }, { "nodes": [1] }, {}]));
    let ids =
        |model: &Model, scene| Imported::new(expand(&model.glb(), &[], scene, &Limits::default())).ids().join(" ");
    assert_eq!(ids(&model, None), "m m/a");
    let model = model.with("/scene", json!(1));
    assert_eq!([None, Some(0), Some(2)].map(|scene| ids(&model, scene)), ["m m/b m/c", "m m/a", "m"]);
    assert_eq!(expand(&model.glb(), &[], Some(3), &Limits::default()).unwrap_err().field, "scene");
}

#[test]
fn any_matrix_is_reproduced_whether_it_mirrors_shears_or_flattens() {
    let mut random = fastrand::Rng::with_seed(1);
    for case in 0..400 {
        let mut vector = || Vec3::from_array([0; 3].map(|_| random.f32() * 4.0 - 2.0));
        let turn = Mat3::from_quat(glam::Quat::from_scaled_axis(vector()));
        let linear = match case % 5 {
            0 => turn * Mat3::from_diagonal(vector()),
            1 => Mat3::from_cols(vector(), vector(), vector()),
            2 => turn * Mat3::from_diagonal(vector() * Vec3::new(1.0, 0.0, (case % 2) as f32)),
            3 => Mat3::from_diagonal(vector().with_z(0.0)) * turn,
            _ => Mat3::from_diagonal(vector().round()),
        };
        let matrix = Affine3A::from_mat3_translation(linear, vector());
        let imported =
            Imported::of(&Model::triangle().with("/nodes/0/matrix", json!(Mat4::from(matrix).to_cols_array())));
        assert!(imported.world_from("m/shape").abs_diff_eq(matrix, 1e-5), "case {case}: {matrix}");
        if !matches!(case % 5, 1 | 3) {
            assert_eq!(imported.ids(), ["m", "m/shape"], "case {case} has no shear");
        }
    }
}

#[test]
fn a_zero_quaternion_turns_nothing_and_a_node_may_be_invisible() {
    let model = Model::triangle()
        .with("/nodes/0/rotation", json!([0, 0, 0, 0]))
        .with("/nodes/0/extensions", json!({ "KHR_node_visibility": { "visible": false } }));
    let imported = Imported::of(&model);
    assert_eq!((imported.world_from("m/shape"), imported.entities["m/shape"].hidden), (Affine3A::IDENTITY, Some(true)));
}

/// Each node has a camera and a light. The third's are broken.
pub fn cameras_and_lights() -> Model {
    let node = |index: usize| json!({ "camera": index, "extensions": { "KHR_lights_punctual": { "light": index } } });
    let cameras = json!([
        { "type": "perspective", "perspective": { "yfov": 0.7, "znear": 0.01 } },
        { "type": "orthographic", "orthographic": { "xmag": 1, "ymag": 2, "znear": 0, "zfar": 9 } },
        { "type": "perspective", "perspective": { "yfov": 45, "znear": 0.1 } },
    ]);
    let lights = json!([
        { "type": "spot", "color": [1, 0, 0], "intensity": 5, "range": 3, "spot": { "innerConeAngle": 0.2, "outerConeAngle": 0.4 } },
        { "type": "point", "range": 0 },
        { "type": "area" },
    ]);
    let model = Model::new().with("/nodes", json!([node(0), node(1), node(2)])).with("/cameras", cameras);
    model.with("/extensions", json!({ "KHR_lights_punctual": { "lights": lights } }))
}

#[test]
fn cameras_and_lights_carry_over_and_broken_ones_are_left_out() {
    let imported = Imported::of(&cameras_and_lights());
    let [first, second, broken] = ["m/#0", "m/#1", "m/#2"].map(|id| &imported.entities[id]);
    assert_eq!(first.camera, Some(v1::Projection { kind: Some(Kind::FovY(0.7)), z_near: Some(0.01), z_far: None }));
    assert_eq!(
        second.camera,
        Some(v1::Projection { kind: Some(Kind::OrthographicHeight(4.0)), z_near: Some(0.0), z_far: Some(9.0) })
    );
    let spot = v1::Light {
        kind: v1::LightKind::Spot.into(),
        color: Some(Vec3::X.into()),
        intensity: Some(5.0),
        range: Some(3.0),
        inner_cone_angle: 0.2,
        outer_cone_angle: Some(0.4),
        casts_shadow: None,
    };
    assert_eq!(
        [first.light, second.light],
        [Some(spot), Some(v1::Light { kind: v1::LightKind::Point.into(), ..Default::default() })]
    );
    assert_eq!((broken.camera, broken.light), (None, None));
    assert!(imported.warned("gltf_camera_skipped", "m/#2") && imported.warned("gltf_light_skipped", "m/#2"));
}

/// Two copies of a triangle, of which the second is turned by half about Z and doubled.
pub fn instanced_triangle() -> Model {
    let mut model = Model::triangle();
    let rotations = model.accessor(bytemuck::cast_slice(&[0i16, 0, 0, 32767, 0, 0, 32767, 0]), SHORT, "VEC4", 2);
    model.json["accessors"][rotations]["normalized"] = json!(true);
    let attributes = json!({
        "TRANSLATION": model.floats(&[[1.0, 0.0, 0.0], [0.0, 5.0, 0.0]]),
        "ROTATION": rotations,
        "SCALE": model.floats(&[[1.0; 3], [2.0; 3]]),
    });
    model.with("/nodes/0/extensions", json!({ "EXT_mesh_gpu_instancing": { "attributes": attributes } }))
}

#[test]
fn each_gpu_instance_is_a_child_that_shares_the_mesh() {
    let model = instanced_triangle()
        .with("/nodes/0/translation", json!([0, 0, 10]))
        .with("/nodes/0/extras", json!({ "oriel": { "cull": { "portalMode": "PORTAL_MODE_GLOBAL" } } }));
    let imported = Imported::of(&model);
    let copies = ["m/shape/0", "m/shape/1"];
    assert_near(
        copies.map(|id| imported.world_from(id).transform_point3(Vec3::X)),
        &[[2.0, 0.0, 10.0], [-2.0, 5.0, 10.0]],
    );
    assert!(copies.iter().all(|id| imported.mesh_of(id).id == "m/0" && imported.entities[*id].cull.is_some()));
    assert_eq!(imported.entities["m/shape"].instance, None);
}
