use std::f32::consts::{FRAC_PI_2, PI, TAU};

use glam::Vec3;
use image::{ImageFormat, Rgb32FImage};
use oriel_client::v1::environment_settings::Source;
use oriel_client::{Camera, Edit, Material, Primitive, View};
use oriel_tests::shapes;

use crate::stage::*;

/// Lights the world with an `.hdr` file of this radiance. The middle of the image is towards -Z.
fn panorama(radiance: impl Fn(Vec3) -> Vec3, rotation: f32) -> Edit {
    let image = Rgb32FImage::from_fn(128, 64, |x, y| {
        let (across, down) = (((x as f32 + 0.5) / 128.0 - 0.5) * TAU, (y as f32 + 0.5) / 64.0 * PI);
        radiance(Vec3::new(across.sin() * down.sin(), down.cos(), -across.cos() * down.sin())).to_array().into()
    });
    Edit::new().put_texture("sky", encode(image, ImageFormat::Hdr)).settings(environment(
        Source::Texture("sky".into()),
        1.0,
        rotation,
    ))
}

/// Each channel rises along its own axis.
fn compass(direction: Vec3) -> Vec3 {
    0.5 + 0.4 * direction
}

fn sphere_normals() -> impl Iterator<Item = ((u32, u32), Vec3)> {
    let inside = pixels().map(|(x, y)| ((x, y), point_at(x, y))).filter(|(_, point)| point.length() < 0.9);
    inside.map(|(pixel, point)| (pixel, point.with_z((1.0 - point.length_squared()).sqrt())))
}

#[tokio::test]
async fn white_materials_vanish_in_a_furnace() {
    for furnace in [Edit::new().settings(uniform_light(0.5)), panorama(|_| Vec3::splat(0.5), 0.0)] {
        let world = world_with(furnace).await;
        for (metallic, roughness) in [0.0, 1.0].into_iter().flat_map(|m| [0.0, 0.3, 0.6, 1.0].map(|r| (m, r))) {
            let material = Material::new("ball").metallic(metallic).roughness(roughness);
            world.edit(thing(shapes::sphere(0.9, 16), material)).await.unwrap();
            let frame =
                world.render(front_view().ids().options(|options| options.show_environment = true)).await.unwrap();
            assert_eq!(frame.entity_at(32, 32), Some("ball"));
            pixels().for_each(|pixel| assert_shows(&frame, pixel, Vec3::splat(0.5)));
        }
    }
}

#[tokio::test]
async fn a_matte_sphere_shows_the_irradiance_and_a_mirror_the_image() {
    let world = world_with(panorama(compass, 0.0)).await;
    world.edit(thing(shapes::sphere(1.0, 32), Material::new("ball"))).await.unwrap();
    let matte = world.render(front_view()).await.unwrap();
    world.edit(Edit::new().put_material(Material::new("ball").metallic(1.0).roughness(0.0))).await.unwrap();
    let mirror = world.render(front_view()).await.unwrap();
    for (pixel, normal) in sphere_normals() {
        assert_within(&matte, pixel, compass(normal * 2.0 / 3.0), 2.5);
        assert_within(&mirror, pixel, compass(Vec3::NEG_Z.reflect(normal)), 3.5);
    }
}

#[tokio::test]
async fn the_environment_turns_about_y_and_can_be_the_background() {
    let world = world_with(panorama(compass, FRAC_PI_2)).await;
    for (towards, shows) in
        [(Vec3::NEG_X, Vec3::NEG_Z), (Vec3::NEG_Z, Vec3::X), (Vec3::new(0.0, 0.8, 0.6), Vec3::new(-0.6, 0.8, 0.0))]
    {
        let view = front_view().camera(Camera::look_at(Vec3::ZERO, towards)).size(33, 33);
        let frame = world.render(view.options(|options| options.show_environment = true)).await.unwrap();
        assert_within(&frame, (16, 16), compass(shows), 2.5);
    }
}

#[tokio::test]
async fn without_lights_or_flags_every_wall_of_a_room_reads_apart() {
    let inward = Primitive::cuboid([4.0; 3]);
    let world = world_with(thing(inward, Material::new("room").color([0.6; 3]).double_sided())).await;
    for corner in (0..8).map(|n| Vec3::new([1.0, -1.0][n & 1], [1.0, -1.0][n >> 1 & 1], [1.0, -1.0][n >> 2])) {
        let frame = world.render(View::look_at(Vec3::ZERO, corner).size(SIDE, SIDE).color()).await.unwrap();
        // Three points at the same angle round the corner, one on each wall.
        let side = if corner.y > 0.0 { [(32, 24), (25, 36), (39, 36)] } else { [(32, 40), (25, 28), (39, 28)] };
        let mut greys = side.map(|(x, y)| frame.color().unwrap().at(x, y)[1]);
        greys.sort_unstable();
        assert!(greys[0] > 110 && greys[2] < 225, "{greys:?} towards {corner}");
        assert!(greys[1] - greys[0] >= 4 && greys[2] - greys[1] >= 4, "{greys:?} towards {corner}");
    }
}
