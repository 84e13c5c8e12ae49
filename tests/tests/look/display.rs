//! Linear colour, and the film curves that map it.

use glam::Vec3;
use oriel_client::{Material, v1};

use crate::stage::*;

#[tokio::test]
async fn linear_colour_is_exposed_unclipped_and_multiplied_by_alpha() {
    let glow = Material::new("glow").color(Vec3::ZERO).emissive([8.0, 1.0, 0.125]).opacity(0.5);
    let world = world_with(thing(oriel_tests::shapes::quad(1.0, 1.0), glow).settings(uniform_light(0.0))).await;
    let view = front_view().linear_color().background([0.0; 4]).exposure(2.0).tone_mapping(v1::ToneMapping::PbrNeutral);
    let frame = world.render(view).await.unwrap();
    assert_eq!([32, 2].map(|x| frame.linear_color().unwrap().at(x, 32)), [[8.0, 1.0, 0.125, 0.5], [0.0; 4]]);
}

#[tokio::test]
async fn aces_and_agx_map_greys_by_their_published_curves() {
    let aces = |light: f32| {
        let x = light / 0.6;
        (x * (x + 0.024_578_6) - 0.000_090_537) / (x * (0.983_729 * x + 0.432_951) + 0.238_081)
    };
    let agx = |light: f32| {
        let x = (((light / 0.18).log2() + 10.0) / 16.5).clamp(0.0, 1.0);
        [15.5, -40.14, 31.96, -6.868, 0.4298, 0.1191, -0.00232]
            .iter()
            .fold(0.0f32, |sum, term| sum * x + term)
            .powf(2.2)
    };
    let glow = Material::new("glow").color(Vec3::ZERO).emissive(Vec3::ONE);
    let world = world_with(thing(wall(), glow).settings(uniform_light(0.0))).await;
    for light in [0.01, 0.18, 1.0, 6.0, 100.0] {
        for (mapping, shown) in [(v1::ToneMapping::Aces, aces(light)), (v1::ToneMapping::Agx, agx(light))] {
            let frame = world.render(front_view().exposure(light).tone_mapping(mapping)).await.unwrap();
            assert_shows(&frame, (5, 5), Vec3::splat(shown));
        }
    }
}
