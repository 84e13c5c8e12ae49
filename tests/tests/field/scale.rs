//! The field follows the scene and the view where nothing is set.

use glam::Vec3;
use oriel_client::{Camera, Edit, Entity, Frame, Light, View, World, v1};

use crate::{block, put, sheet, workshop};

async fn unset(world: &World) {
    let settings = v1::WorldSettings { field: Some(Default::default()), ..Default::default() };
    world.edit(Edit::new().settings(settings)).await.unwrap();
}

fn view(camera: Camera) -> View {
    View::new(camera).size(128, 96).occlusion().ambient_occlusion(true).soft_shadows()
}

/// A table on wide ground, from `distance` times its scale, through a lens that keeps its size in the picture.
async fn table(scale: f32, distance: f32) -> Frame {
    let world = workshop().await;
    unset(&world).await;
    let parts = [
        sheet("ground", 100.0, Vec3::ZERO),
        block("top", [2.0, 0.1, 1.2], [0.0, 0.8, 0.0]),
        block("left", [0.2, 0.8, 1.0], [-0.7, 0.4, 0.0]),
        block("right", [0.2, 0.8, 1.0], [0.7, 0.4, 0.0]),
    ];
    let roots = [
        Entity::new("all").scale(Vec3::splat(scale)),
        Entity::new("sun").light(Light::directional(3.0)).facing([0.4, -1.0, 0.5]),
    ];
    put(&world, roots.into_iter().chain(parts.map(|part| part.parent("all")))).await;
    let eye = Vec3::new(0.4, 0.4, 0.82) * distance * scale;
    world.render(view(Camera::look_at(eye, Vec3::ZERO).fov_y(2.0 * (1.4 / distance).atan()))).await.unwrap()
}

/// How much ambient light and how much sun are kept out, on average.
fn shade(frame: &Frame) -> [f32; 2] {
    let pixels = frame.occlusion().unwrap();
    [0, 1].map(|channel| {
        pixels.iter().map(|pixel| 1.0 - f32::from(pixel[channel]) / 255.0).sum::<f32>() / pixels.len() as f32
    })
}

#[tokio::test]
async fn a_model_is_shaded_alike_at_any_size_and_through_a_long_lens() {
    let expected = shade(&table(1.0, 20.0).await);
    assert!(expected[0] > 0.004 && expected[1] > 0.05, "{expected:?}");
    for (scale, distance) in [(0.03, 20.0), (1000.0, 20.0), (1.0, 500.0)] {
        let found = shade(&table(scale, distance).await);
        let is_alike = found.iter().zip(expected).all(|(found, expected)| (found / expected - 1.0).abs() < 0.15);
        assert!(is_alike, "{found:?} for {expected:?} at {scale} from {distance}");
    }
}

#[tokio::test]
async fn a_level_is_shaded_alike_from_within_when_it_is_a_small_model() {
    let mut shades = Vec::new();
    for scale in [1.0, 0.01] {
        let world = workshop().await;
        unset(&world).await;
        let wall = |id, at: f32| block(id, [40.0, 4.0, 0.2], [0.0, 2.0, at]);
        let parts = [sheet("floor", 40.0, Vec3::ZERO), wall("north", -3.0), wall("south", 3.0)];
        put(
            &world,
            parts.map(|part| part.parent("all")).into_iter().chain([Entity::new("all").scale(Vec3::splat(scale))]),
        )
        .await;
        let camera = Camera::look_at(Vec3::Y * 1.6 * scale, Vec3::new(1.0, 1.0, -1.0) * scale);
        shades.push(shade(&world.render(view(camera)).await.unwrap())[0]);
    }
    assert!(shades[0] > 0.01 && (shades[1] / shades[0] - 1.0).abs() < 0.2, "{shades:?}");
}

#[tokio::test]
async fn a_level_of_human_scale_has_cells_of_25_cm_around_the_eye_and_a_radius_of_a_metre() {
    for side in [4.0, 300.0] {
        let world = workshop().await;
        let wall = |id, at: f32| block(id, [side, 3.0, 0.2], [0.0, 1.5, at * side]);
        put(&world, [sheet("floor", side, Vec3::ZERO), wall("north", -0.5), wall("south", 0.5)]).await;
        let eye = Vec3::new(0.3, 1.6, 2.5 - side / 2.0);
        let view = view(Camera::look_at(eye, eye - Vec3::ONE));
        let set = view.clone().field_center(eye).options(|options| options.ambient_occlusion_radius = Some(1.0));
        let expected = world.render(set).await.unwrap();
        unset(&world).await;
        assert!(shade(&expected)[0] > 0.01);
        assert!(*world.render(view).await.unwrap().occlusion().unwrap() == *expected.occlusion().unwrap());
    }
}
