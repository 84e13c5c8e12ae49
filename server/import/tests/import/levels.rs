//! `MSFT_lod`.

use glam::Vec3;
use serde_json::json;

use crate::model::*;
use crate::{Imported, assert_near, values};

/// "high" shows a square of radius √2, and gives way to a triangle.
pub fn two_levels() -> Model {
    let mut model = Model::new();
    model.mesh(&SQUARE, &SQUARE_INDICES);
    model.mesh(&TRIANGLE, &[0, 1, 2]);
    model.node(
        json!({ "name": "high", "mesh": 0, "translation": [7, 0, 0], "extensions": { "MSFT_lod": { "ids": [1] } } }),
    );
    model.node(json!({ "name": "low", "mesh": 1 }));
    model
}

fn borders(imported: &Imported) -> Vec<f32> {
    imported.entities["m/high"].lod_switch.as_ref().unwrap().boundaries.iter().map(|boundary| boundary.border).collect()
}

fn level(imported: &Imported, level: usize) -> Vec<Vec3> {
    imported.mesh_of("m/high").levels[level]
        .primitives
        .iter()
        .flat_map(|primitive| values::<Vec3>(&primitive.positions))
        .collect()
}

#[test]
fn a_level_ends_where_the_bounding_sphere_fills_its_share_of_the_height() {
    let model = two_levels()
        .with("/nodes/0/extras", json!({ "MSFT_screencoverage": [0.5, 0.1] }))
        .with("/nodes/0/scale", json!([3, 3, 3]));
    let imported = Imported::of(&model);
    assert_eq!(imported.ids(), ["m", "m/high"]);
    assert_eq!(imported.mesh_of("m/high").id, "m/0");
    assert_eq!(borders(&imported).len(), 2);
    for (border, coverage) in borders(&imported).into_iter().zip([0.5, 0.1]) {
        let view_height = 2.0 * border * 30f32.to_radians().tan();
        assert!((6.0 * 2f32.sqrt() / view_height - coverage).abs() < 1e-5, "{border}");
    }
    assert_near(level(&imported, 1), &TRIANGLE);
    assert!(level(&imported, 2).is_empty());
}

#[test]
fn the_last_level_stays_without_a_hint_to_end_it() {
    for hints in [json!(null), json!([0.3]), json!([0.3, 0]), json!("often")] {
        let imported = Imported::of(&two_levels().with("/nodes/0/extras", json!({ "MSFT_screencoverage": hints })));
        assert_eq!((imported.mesh_of("m/high").levels.len(), borders(&imported).len()), (2, 1), "{hints}");
    }
}

#[test]
fn a_stated_switch_wins_and_a_plain_use_of_the_mesh_keeps_its_index() {
    let mut model =
        two_levels().with("/nodes/0/extras", json!({ "oriel": { "lodSwitch": { "boundaries": [{ "border": 12 }] } } }));
    model.node(json!({ "name": "plain", "mesh": 0 }));
    let imported = Imported::of(&model);
    assert_eq!(borders(&imported), [12.0]);
    assert_eq!(
        ["m/plain", "m/high"].map(|id| (&*imported.mesh_of(id).id, imported.mesh_of(id).levels.len())),
        [("m/0", 1), ("m/2", 2)]
    );
}

#[test]
fn a_coarser_level_with_its_own_transform_stands_there_and_keeps_its_faces() {
    let model = two_levels().with("/nodes/1/translation", json!([7, 2, 0])).with("/nodes/1/scale", json!([-1, 1, 1]));
    let imported = Imported::of(&model);
    assert_near(level(&imported, 1), &[[0.0, 2.0, 0.0], [-1.0, 2.0, 0.0], [0.0, 3.0, 0.0]]);
    assert_eq!(values::<u32>(&imported.mesh_of("m/high").levels[1].primitives[0].indices), [0, 2, 1]);
}

#[test]
fn levels_that_are_subtrees_merge_and_attachments_do_not() {
    let mut model = two_levels().with("/nodes/0/children", json!([2]));
    model.node(json!({ "name": "part", "mesh": 1, "translation": [0, 0, 4] }));
    assert_eq!(Imported::of(&model).mesh_of("m/part").id, "m/1");

    model.node(json!({ "mesh": 1, "translation": [0, 0, 5] }));
    let imported = Imported::of(&model.with("/nodes/1/children", json!([3])));
    assert_eq!(imported.entities["m/part"].instance, None);
    assert_near(level(&imported, 0).split_off(4), &TRIANGLE.map(|[x, y, _]| [x, y, 4.0]));
    assert_near(level(&imported, 1).split_off(3), &TRIANGLE.map(|[x, y, _]| [x, y, 5.0]));
}
