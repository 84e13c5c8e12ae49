//! Automatic detail does not show, even in the worst part of a picture.

use glam::{Quat, Vec3};
use oriel_client::{Entity, Frame, Light, Material, Mesh};
use oriel_tests::shapes::sphere;

use crate::support::*;

#[tokio::test]
async fn a_body_never_shows_through_a_shell_just_over_it() {
    let ball = |id: &str, material: &str| Entity::new(id).mesh("ball").material(material);
    let shell = ball("shell", "blue").scale(Vec3::splat(1.006)).rotation(Quat::from_rotation_x(1.3));
    let world =
        world_with(basics().put_mesh(Mesh::new("ball", sphere(0.5, 40))).spawn(ball("body", "red")).spawn(shell)).await;
    for distance in [2.0, 5.0, 10.0, 20.0] {
        let frame = world.render(picture(from(distance)).size(640, 360)).await.unwrap();
        assert!(count_pixels(&frame, BLUE) > 100);
        assert_eq!(count_pixels(&frame, RED), 0, "from {distance} m");
    }
}

/// The largest mean difference in green over blocks of 4 x 4 pixels that are wholly covered in both frames.
fn worst_block(a: &Frame, b: &Frame) -> u32 {
    let (colors, ids) = ([a, b].map(|frame| frame.color().unwrap()), [a, b].map(|frame| frame.id_image().unwrap()));
    let difference = |x, y| {
        ids.iter()
            .all(|ids| ids.at(x, y) != 0)
            .then(|| u32::from(colors[0].at(x, y)[1].abs_diff(colors[1].at(x, y)[1])))
    };
    let block = |n: u32| (0..16).map(|i| difference(n % 24 * 4 + i % 4, n / 24 * 4 + i / 4)).sum::<Option<u32>>();
    (0..24 * 24).filter_map(block).max().unwrap() / 16
}

#[tokio::test]
async fn a_highlight_on_a_polished_ball_keeps_its_shape() {
    let edit = basics()
        .put_mesh(Mesh::new("ball", sphere(1.0, 64)))
        .put_material(Material::new("chrome").metallic(1.0).roughness(0.15))
        .spawn(Entity::new("sun").light(Light::directional(3.0)).facing([-0.4, -0.5, -1.0]))
        .spawn(Entity::new("ball").mesh("ball").material("chrome"));
    let world = world_with(edit).await;
    let view = picture(from(3.0));
    let (automatic, full) = (world.render(&view).await.unwrap(), world.render(view.pixel_error(0.0)).await.unwrap());
    assert!(automatic.lod().triangles < full.lod().triangles);
    assert!(worst_block(&automatic, &full) <= 4, "{}", worst_block(&automatic, &full));
}
