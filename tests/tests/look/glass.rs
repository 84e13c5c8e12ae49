//! What shows through transmissive materials.

use glam::{Quat, Vec3};
use oriel_client::{Edit, Entity, Frame, Material, World, v1};
use oriel_tests::shapes;

use crate::stage::*;

/// Glass that reflects nothing, in front of an unlit wall that is white right of the middle and black left of it.
async fn behind_glass(glass: Material, place: impl FnOnce(Entity) -> Entity) -> World {
    let glass = glass.transmission(1.0).with(|raw| raw.specular.get_or_insert_default().factor = Some(0.0));
    let edit = add(Edit::new(), shapes::quad(4.0, 4.0), Material::new("wall").unlit(), [2.0, 0.0, -3.0]);
    let pane = place(Entity::new("glass").mesh("glass"));
    world_with(add(edit, shapes::quad(6.0, 6.0), glass, Vec3::ZERO).put(pane).settings(uniform_light(0.0))).await
}

fn row(frame: &Frame, channel: usize) -> Vec<f32> {
    (0..SIDE).map(|x| frame.linear_color().unwrap().at(x, SIDE / 2)[channel]).collect()
}

/// Where the wall's edge shows, from -1 to 1, by the light that comes through.
fn edge(frame: &Frame, channel: usize) -> f32 {
    1.0 - 2.0 * row(frame, channel).iter().sum::<f32>() / SIDE as f32
}

#[tokio::test]
async fn a_thin_pane_tints_what_it_does_not_hide() {
    let tint = Vec3::new(0.9, 0.5, 0.2);
    let world = behind_glass(Material::new("glass").color(tint).roughness(0.0), |pane| pane).await;
    let frame = world.render(front_view().exposure(3.0).ids().list_drawn()).await.unwrap();
    assert_shows(&frame, (SIDE / 2, 10), tint);
    assert_shows(&frame, (SIDE / 2 - 1, 10), Vec3::ZERO);
    assert_eq!((frame.ids(), frame.drawn().len()), (&["glass".to_owned()][..], 2));
}

#[tokio::test]
async fn a_volume_absorbs_by_beers_law_in_world_units() {
    let volume = v1::Volume {
        thickness_factor: Some(0.5),
        attenuation_distance: Some(2.0),
        attenuation_color: Some(Vec3::new(0.5, 0.1, 1.0).into()),
        ..Default::default()
    };
    let glass = Material::new("glass").roughness(0.0).with(|raw| raw.volume = Some(volume.into()));
    let world = behind_glass(glass, |pane| pane.scale(Vec3::splat(3.0))).await;
    assert_shows(&world.render(front_view()).await.unwrap(), (50, 10), Vec3::new(0.5, 0.1, 1.0).powf(0.75));
}

#[tokio::test]
async fn a_volume_bends_each_colour_by_snells_law() {
    let (tilt, thickness) = (0.6f32, 1.5);
    let glass = Material::new("glass").roughness(0.0).with(|raw| {
        (raw.volume.get_or_insert_default().thickness_factor, raw.dispersion) = (Some(thickness), Some(8.0));
    });
    let world = behind_glass(glass, |pane| pane.rotation(Quat::from_rotation_y(tilt))).await;
    let frame = world.render(front_view().linear_color()).await.unwrap();
    for (channel, ior) in [1.4, 1.5, 1.6].into_iter().enumerate() {
        let shift = thickness * (tilt - (tilt.sin() / ior).asin()).sin();
        assert!((edge(&frame, channel) - shift).abs() < 0.005, "{} for {shift}", edge(&frame, channel));
    }
}

#[tokio::test]
async fn rough_glass_blurs_an_edge_without_moving_it() {
    let mut widths = Vec::new();
    for roughness in [0.0, 0.5, 0.7] {
        let world = behind_glass(Material::new("glass").roughness(roughness), |pane| pane).await;
        let frame = world.render(front_view().linear_color()).await.unwrap();
        assert!(edge(&frame, 1).abs() < 0.01, "{roughness}: {}", edge(&frame, 1));
        widths.push(row(&frame, 1).into_iter().filter(|value| (0.05..0.95).contains(value)).count());
    }
    assert!(widths[0] == 0 && widths[1] >= 4 && widths[2] >= 2 * widths[1], "{widths:?}");
}
