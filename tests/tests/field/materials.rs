//! What lets light through takes only its share of it.

use std::io::Cursor;

use glam::Vec3;
use oriel_client::{Edit, Entity, Light, Material, Mesh, Primitive, World, v1};

use crate::{plan_view, put, sheet, visibility, workshop};

async fn under(cover: Entity) -> World {
    let world = workshop().await;
    let sun = Entity::new("sun").light(Light::directional(3.0)).facing(Vec3::NEG_Y);
    put(&world, [sun, sheet("floor", 20.0, Vec3::ZERO), cover.material("cover")]).await;
    world
}

/// The ambient and the sun's visibility on the floor, at the middle and 3 m from it.
async fn light(world: &World, material: Material) -> [(f32, f32); 2] {
    world.edit(Edit::new().put_material(material)).await.unwrap();
    let frame = world.render(plan_view(Vec3::ZERO, 10.0, 0.2)).await.unwrap();
    [50, 80].map(|x| visibility(&frame, x, 50))
}

fn is_open((ambient, sun): (f32, f32)) -> bool {
    ambient > 0.97 && sun == 1.0
}

fn is_covered((ambient, sun): (f32, f32)) -> bool {
    ambient < 0.8 && sun == 0.0
}

#[tokio::test]
async fn a_roof_lets_its_share_of_the_sun_and_the_sky_through_unless_it_stops_most_light() {
    let world = under(sheet("roof", 8.0, Vec3::Y * 0.7)).await;
    let [(under_solid, _), _] = light(&world, Material::new("cover")).await;
    // Opacity is rounded to a quarter. A solid roof takes a little more, since it shares its field with the floor.
    for (opacity, rounded) in [(0.1, 0.0), (0.25, 0.25), (0.6, 0.5), (0.75, 0.75)] {
        for (ambient, sun) in light(&world, Material::new("cover").opacity(opacity)).await {
            let share = (1.0 - ambient) / (1.0 - under_solid);
            assert!((0.7 * rounded..=rounded).contains(&share), "{opacity}: {ambient}, and {under_solid} if solid");
            assert!((sun - (1.0 - opacity)).abs() < 0.01, "{opacity}: {sun}");
        }
        assert!(light(&world, Material::new("cover").opacity(0.9)).await.into_iter().all(is_covered));
    }
    assert!(light(&world, Material::new("cover").unlit().double_sided()).await.into_iter().all(is_covered));
}

#[tokio::test]
async fn a_film_on_a_solid_roof_takes_no_more_light() {
    let world = under(sheet("film", 8.0, Vec3::Y * 0.7)).await;
    put(&world, [sheet("roof", 8.0, Vec3::Y * 0.7)]).await;
    let bare = light(&world, Material::new("cover").opacity(0.0)).await;
    assert!(is_covered(bare[0]));
    assert_eq!(light(&world, Material::new("cover").opacity(0.5)).await, bare);
}

#[tokio::test]
async fn light_falls_through_the_hole_in_a_masked_sheet() {
    let world = under(sheet("roof", 8.0, Vec3::Y * 0.7)).await;
    let is_hole = |x, y| (4..12).contains(&x) && (4..12).contains(&y);
    let image = image::RgbaImage::from_fn(16, 16, |x, y| image::Rgba([if is_hole(x, y) { 0 } else { 255 }; 4]));
    let mut file = Cursor::new(Vec::new());
    image.write_to(&mut file, image::ImageFormat::Png).unwrap();
    world.edit(Edit::new().put_texture("hole", file.into_inner())).await.unwrap();
    let masked = Material::new("cover").texture("hole").with(|own| own.alpha_mode = v1::AlphaMode::Mask.into());
    let [middle, rim] = light(&world, masked).await;
    assert!(is_open(middle) && is_covered(rim), "{middle:?}, {rim:?}");
}

#[tokio::test]
async fn an_unlit_sky_lets_the_sun_in_and_a_lit_hall_does_not() {
    let world = under(Entity::new("sky").mesh("ball").scale(Vec3::splat(20.0))).await;
    assert_eq!(light(&world, Material::new("cover").unlit().double_sided()).await[0].1, 1.0);
    assert_eq!(light(&world, Material::new("cover").double_sided()).await[0].1, 0.0);
    world.edit(Edit::new().put_mesh(Mesh::new("ball", Primitive::cuboid(Vec3::NEG_ONE)))).await.unwrap();
    assert_eq!(light(&world, Material::new("cover").unlit()).await[0].1, 1.0);
    assert_eq!(light(&world, Material::new("cover")).await[0].1, 0.0);
}
