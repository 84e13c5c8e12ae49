use std::collections::BTreeSet;

use glam::Vec3;
use oriel_client::v1::{DebugView, LodBand, MeshDetail};
use oriel_client::{Edit, Entity, Frame, Material, Mesh};
use oriel_tests::shapes;

use crate::stage::*;

/// The order of a pixel's channels, which shading does not change.
fn hue(frame: &Frame, (x, y): (u32, u32)) -> [bool; 3] {
    let [red, green, blue, _] = frame.color().unwrap().at(x, y);
    [red > green, green > blue, blue > red]
}

#[tokio::test]
async fn a_cross_fade_shares_the_pixels_out_by_its_progress() {
    let [red, green] = [("red", Vec3::X), ("green", Vec3::Y)].map(|(id, color)| Material::new(id).color(color).unlit());
    let mesh = Mesh::new("card", wall().material("red")).level([wall().material("green")]);
    let world = world_with(Edit::new().put_material(red).put_material(green).put_mesh(mesh)).await;
    for fade in [0.0, 0.25, 0.5, 0.875] {
        let card = Entity::new("card").mesh("card").lod(LodBand::CrossFade, [(5.0 - 2.0 * fade, 2.0)]);
        world.edit(Edit::new().put(card)).await.unwrap();
        let frame = world.render(front_view().ids()).await.unwrap();
        let count = |color: [u8; 4]| frame.color().unwrap().iter().filter(|&&pixel| pixel == color).count() as f32;
        let all = (SIDE * SIDE) as f32;
        assert_eq!([count([255, 0, 0, 255]), count([0, 255, 0, 255])], [all * (1.0 - fade), all * fade]);
        assert!(frame.id_image().unwrap().iter().all(|&id| id == 1));
    }
}

#[tokio::test]
async fn the_level_view_gives_each_level_its_own_hue() {
    let card = || shapes::quad(0.4, 0.4);
    let placed = |n: u32| {
        let borders = (0..2).map(|boundary| (if boundary < n { 1.0 } else { 99.0 }, 0.0));
        Entity::new(format!("card {n}")).mesh("card").at(point_at(12 + 20 * n, 32)).lod(LodBand::Hysteresis, borders)
    };
    let edit =
        Edit::new().put_mesh(Mesh::new("card", card()).level([card()]).level([card()])).spawn_all((0..3).map(placed));
    let frame = world_with(edit).await.render(front_view().debug_view(DebugView::Levels)).await.unwrap();
    assert_eq!(frame.lod().per_level, [1, 1, 1]);
    assert_eq!((0..3).map(|n| hue(&frame, (12 + 20 * n, 32))).collect::<BTreeSet<_>>().len(), 3);
}

#[tokio::test]
async fn a_cut_is_one_draw_call_and_the_cluster_view_shows_its_patches() {
    let mesh = Mesh::new("ball", shapes::sphere(0.9, 48)).detail(MeshDetail::Virtualized);
    let world = world_with(Edit::new().put_mesh(mesh).spawn(Entity::new("ball").mesh("ball"))).await;
    let view = || front_view().ids().pixel_error(0.02);
    let (plain, patches) =
        (world.render(view()).await.unwrap(), world.render(view().debug_view(DebugView::Clusters)).await.unwrap());
    assert!(plain.lod().clusters > 10);
    assert_eq!([plain.draw().draw_calls, patches.draw().draw_calls], [1, 1]);
    assert!(*plain.id_image().unwrap() == *patches.id_image().unwrap());
    let on_ball = || pixels().filter(|&(x, y)| point_at(x, y).length() < 0.85);
    assert!(on_ball().all(|(x, y)| plain.entity_at(x, y).is_some()));
    assert!(on_ball().map(|pixel| hue(&patches, pixel)).collect::<BTreeSet<_>>().len() >= 5);
}

#[tokio::test]
async fn an_overlay_is_faint_behind_a_surface_and_stays_out_of_the_ids() {
    let edit = thing(shapes::quad(1.02, 1.02), Material::new("card").color(Vec3::ZERO).unlit());
    let world = world_with(add(
        edit,
        shapes::quad(1.5, 3.0),
        Material::new("cover").color(Vec3::ZERO).unlit(),
        [1.0, 0.0, 1.0],
    ))
    .await;
    let view = || front_view().ids();
    let frame = world.render(view().debug_view(DebugView::Bounds)).await.unwrap();
    let brightest =
        |x: u32| (14..19).map(|y| frame.color().unwrap().at(x, y)[..3].iter().copied().max()).max().flatten().unwrap();
    let (open, covered) = (brightest(25), brightest(44));
    assert!(covered > 0 && covered < open, "{covered} and {open}");
    assert!(*frame.id_image().unwrap() == *world.render(view()).await.unwrap().id_image().unwrap());
}
