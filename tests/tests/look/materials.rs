use glam::{Quat, Vec3};
use oriel_client::{Edit, Entity, Light, Material, Primitive, v1};
use oriel_tests::shapes;

use crate::stage::*;

fn sun(towards: Vec3, lux: f32) -> Entity {
    Entity::new("sun").light(Light::directional(lux)).facing(-towards)
}

#[tokio::test]
async fn a_sunlit_sphere_follows_the_specifications_brdf() {
    let (base, to_sun) = (Vec3::new(0.8, 0.4, 0.1), Vec3::new(0.5, 0.4, 0.7).normalize());
    let world = world_with(Edit::new().settings(uniform_light(0.0)).spawn(sun(to_sun, 1.5))).await;
    for (metallic, roughness) in [(0.0, 1.0), (0.0, 0.4), (1.0, 0.5), (0.5, 0.7)] {
        let material = Material::new("ball").color(base).metallic(metallic).roughness(roughness);
        world.edit(thing(shapes::sphere(1.0, 48), material)).await.unwrap();
        let frame = world.render(front_view().pixel_error(0.0)).await.unwrap();
        for (x, y) in pixels().filter(|&(x, y)| point_at(x, y).length() < 0.9) {
            let normal = point_at(x, y).with_z((1.0 - point_at(x, y).length_squared()).sqrt());
            assert_within(&frame, (x, y), 1.5 * brdf(base, metallic, roughness, normal, Vec3::Z, to_sun), 2.5);
        }
    }
}

#[tokio::test]
async fn an_unlit_colour_ignores_light_exposure_and_tone_mapping() {
    let color = Vec3::new(0.9, 0.02, 0.3);
    let world = world_with(thing(wall(), Material::new("sign").color(color).unlit()).spawn(sun(Vec3::Z, 50.0))).await;
    let frame = world.render(front_view().exposure(3.0).tone_mapping(v1::ToneMapping::PbrNeutral)).await.unwrap();
    assert_shows(&frame, (10, 10), color);
}

#[tokio::test]
async fn every_eight_bit_grey_comes_back_as_it_went_in() {
    let greys = png(16, 16, |x, y| [(y * 16 + x) as u8; 4]);
    let sampler = v1::Sampler { mag_filter: v1::Filter::Nearest.into(), ..Default::default() };
    let mut material = Material::new("chart").texture("greys").unlit();
    material.base_color_texture.as_mut().unwrap().sampler = Some(sampler);
    let frame =
        world_with(thing(wall(), material).put_texture("greys", greys)).await.render(front_view()).await.unwrap();
    for (x, y) in pixels() {
        let grey = (y / 4 * 16 + x / 4) as u8;
        assert!(frame.color().unwrap().at(x, y)[0].abs_diff(grey) <= 1, "grey {grey}");
    }
}

/// The PBR Neutral tone mapping as Khronos specifies it, with branches.
fn pbr_neutral(color: Vec3) -> Vec3 {
    let darkest = color.min_element();
    let color = color - if darkest < 0.08 { darkest - 6.25 * darkest * darkest } else { 0.04 };
    let peak = color.max_element();
    if peak < 0.76 {
        return color;
    }
    let new_peak = 1.0 - 0.24 * 0.24 / (peak + 0.24 - 0.76);
    (color * new_peak / peak).lerp(Vec3::splat(new_peak), 1.0 - 1.0 / (0.15 * (peak - new_peak) + 1.0))
}

#[tokio::test]
async fn emission_is_exposed_and_then_tone_mapped() {
    let glow = Vec3::new(1.0, 0.5, 0.1);
    let material = Material::new("lamp").emissive(glow).with(|raw| raw.emissive_strength = Some(2.0));
    let world = world_with(thing(wall(), material).settings(uniform_light(0.0))).await;
    for exposure in [0.02, 0.2, 0.5, 1.0, 8.0] {
        let plain = world.render(front_view().exposure(exposure)).await.unwrap();
        assert_shows(&plain, (5, 5), glow * 2.0 * exposure);
        let mapped =
            world.render(front_view().exposure(exposure).tone_mapping(v1::ToneMapping::PbrNeutral)).await.unwrap();
        assert_shows(&mapped, (5, 5), pbr_neutral(glow * 2.0 * exposure));
    }
    let blinding = front_view().exposure(f32::MAX).tone_mapping(v1::ToneMapping::PbrNeutral);
    assert_shows(&world.render(blinding).await.unwrap(), (5, 5), Vec3::ONE);
}

#[tokio::test]
async fn vertex_colours_multiply_the_base_colour() {
    let colors = [[0.0, 1.0, 1.0, 1.0], [1.0; 4], [1.0; 4], [0.0, 1.0, 1.0, 1.0]];
    let world = world_with(thing(wall().colors(colors), Material::new("ramp").color([1.0, 0.5, 0.0]).unlit())).await;
    let frame = world.render(front_view()).await.unwrap();
    for x in 0..SIDE {
        assert_shows(&frame, (x, 20), [(point_at(x, 20).x + 1.0) / 2.0, 0.5, 0.0]);
    }
}

#[tokio::test]
async fn a_back_face_shows_only_when_double_sided_and_is_lit_as_a_front() {
    let world = world_with(thing(wall(), Material::new("sheet")).spawn(sun(Vec3::Z, 1.0))).await;
    let front = world.render(front_view()).await.unwrap();
    world.edit(Edit::new().update(Entity::new("sheet").rotation(Quat::from_xyzw(0.0, 1.0, 0.0, 0.0)))).await.unwrap();
    assert_shows(&world.render(front_view()).await.unwrap(), (30, 30), Vec3::ZERO);
    world.edit(Edit::new().put_material(Material::new("sheet").double_sided())).await.unwrap();
    let back = world.render(front_view()).await.unwrap();
    assert_eq!(back.color().unwrap().at(30, 30), front.color().unwrap().at(30, 30));
}

#[tokio::test]
async fn lines_and_points_are_one_pixel_wide_and_unlit_without_normals() {
    let line =
        Primitive::new([point_at(0, 10).with_x(-2.0), point_at(0, 10).with_x(2.0)]).topology(v1::Topology::Lines);
    let points = Primitive::new([point_at(5, 40), point_at(50, 41)]).topology(v1::Topology::Points);
    let edit = add(
        thing(line, Material::new("line").color(Vec3::X)),
        points,
        Material::new("points").color(Vec3::Y),
        Vec3::ZERO,
    );
    let frame = world_with(edit).await.render(front_view().ids()).await.unwrap();
    for (x, y) in pixels() {
        let (color, owner) = match (x, y) {
            (_, 10) => (Vec3::X, Some("line")),
            (5, 40) | (50, 41) => (Vec3::Y, Some("points")),
            _ => (Vec3::ZERO, None),
        };
        assert_shows(&frame, (x, y), color);
        assert_eq!(frame.entity_at(x, y), owner);
    }
}
