use glam::{Vec3, Vec4};
use oriel_client::{Edit, Entity, Material, Primitive, v1};
use oriel_tests::shapes;

use crate::stage::*;

fn glass(id: &str, color: Vec3, alpha: f32) -> Material {
    Material::new(id).color(color).opacity(alpha).unlit()
}

#[tokio::test]
async fn a_mask_cuts_colour_ids_and_depth_alike() {
    let colors = [0.0, 1.0, 1.0, 0.0].map(|alpha| Vec4::ONE.with_w(alpha));
    let material = Material::new("fence").unlit().with(|raw| {
        (raw.alpha_mode, raw.alpha_cutoff) = (v1::AlphaMode::Mask.into(), Some(0.25));
    });
    let world = world_with(thing(wall().colors(colors), material)).await;
    let frame = world.render(front_view().ids().depth()).await.unwrap();
    for (x, y) in pixels() {
        let kept = x >= SIDE / 4;
        assert_eq!(frame.color().unwrap().at(x, y), if kept { [255; 4] } else { [0, 0, 0, 255] });
        assert_eq!(frame.entity_at(x, y).is_some(), kept);
        assert_eq!(frame.depth().unwrap().at(x, y).is_finite(), kept);
    }
}

#[tokio::test]
async fn an_opaque_material_ignores_alpha() {
    let material = glass("pane", Vec3::X, 0.2).with(|raw| raw.alpha_mode = v1::AlphaMode::Opaque.into());
    let frame = world_with(thing(wall(), material)).await.render(front_view().background(Vec4::ZERO)).await.unwrap();
    assert_eq!(frame.color().unwrap().at(9, 9), [255, 0, 0, 255]);
}

#[tokio::test]
async fn panes_blend_far_to_near_in_linear_light() {
    let edit = add(Edit::new(), wall(), glass("near", Vec3::X, 0.5), [0.0, 0.0, 1.0]);
    let edit = add(edit, wall(), glass("far", Vec3::Y, 0.5), Vec3::ZERO);
    let edit = add(edit, wall(), Material::new("back").color(Vec3::Z).unlit(), [0.0, 0.0, -1.0]);
    let world = world_with(add(edit, wall(), glass("hidden", Vec3::ONE, 0.9), [0.0, 0.0, -2.0])).await;
    let frame = world.render(front_view().ids()).await.unwrap();
    assert_within(&frame, (30, 30), [0.5, 0.25, 0.25], 2.0);
    assert_eq!(frame.ids(), ["near"]);
    world.edit(Edit::new().update(Entity::new("far").at([0.0, 0.0, 2.0]))).await.unwrap();
    assert_within(&world.render(front_view()).await.unwrap(), (30, 30), [0.25, 0.5, 0.25], 2.0);
}

#[tokio::test]
async fn nested_boxes_blend_from_the_far_wall_to_the_near_one() {
    let edit = thing(Primitive::cuboid([1.5; 3]), glass("outer", Vec3::X, 0.5).double_sided());
    let edit = add(edit, Primitive::cuboid([0.5; 3]), glass("inner", Vec3::Y, 0.5).double_sided(), Vec3::ZERO);
    let frame = world_with(edit).await.render(front_view()).await.unwrap();
    assert_within(&frame, (32, 30), [0.5 + 0.0625, 0.25 + 0.125, 0.0], 2.0);
    assert_within(&frame, (12, 30), [0.75, 0.0, 0.0], 2.0);
}

#[tokio::test]
async fn a_blended_decal_shows_on_the_wall_that_it_lies_in() {
    let edit = add(
        thing(wall(), Material::new("wall").color(Vec3::Z).unlit()),
        wall(),
        glass("decal", Vec3::X, 0.5),
        Vec3::ZERO,
    );
    assert_within(&world_with(edit).await.render(front_view()).await.unwrap(), (30, 30), [0.5, 0.0, 0.5], 2.0);
}

#[tokio::test]
async fn a_sign_in_the_plane_of_its_wall_shows_whole_from_every_side() {
    let turn = glam::Quat::from_scaled_axis(Vec3::new(0.2, 0.7, 0.1));
    for mode in [v1::AlphaMode::Mask, v1::AlphaMode::Blend] {
        let sign = Material::new("sign").color(Vec3::X).unlit().with(|raw| raw.alpha_mode = mode.into());
        let edit =
            add(Edit::new(), shapes::quad(1.0, 0.7), sign, Vec3::ZERO).update(Entity::new("sign").rotation(turn));
        let (alone, world) = (world_with(edit.clone()).await, world_with(edit).await);
        let wall = thing(shapes::quad(23.0, 9.0), Material::new("wall").color(Vec3::Z).unlit());
        world.edit(wall.update(Entity::new("wall").rotation(turn).at(turn * Vec3::X * 3.0))).await.unwrap();
        for (n, eye) in [[0.0, 0.0, 2.0], [3.0, 1.0, 2.0], [-2.0, -1.0, 0.4], [0.3, 2.0, 0.7], [4.0, 0.0, 9.0]]
            .into_iter()
            .enumerate()
        {
            let camera = oriel_client::Camera::look_at(turn * Vec3::from(eye), Vec3::ZERO);
            let view =
                front_view().camera(if n % 2 == 1 { camera.orthographic(3.0) } else { camera }).size(200, 200).ids();
            let red =
                |frame: &oriel_client::Frame| frame.color().unwrap().iter().filter(|pixel| pixel[0] == 255).count();
            let (whole, on_wall) = (alone.render(&view).await.unwrap(), world.render(&view).await.unwrap());
            assert!(
                red(&whole) > 100 && red(&on_wall) == red(&whole),
                "{mode:?} from {eye:?}: {} of {}",
                red(&on_wall),
                red(&whole)
            );
        }
    }
}

#[tokio::test]
async fn the_cards_of_one_primitive_blend_far_to_near_from_either_side() {
    let cards = [(0.5, Vec3::X), (-0.5, Vec3::Z), (0.0, Vec3::Y)];
    let corners = [[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]];
    let primitive = Primitive::new(cards.iter().flat_map(|&(z, _)| corners.map(|[x, y]| [x, y, z])))
        .colors(cards.iter().flat_map(|&(_, color)| [color.extend(1.0); 6]));
    let world = world_with(thing(primitive, glass("cards", Vec3::ONE, 0.5).double_sided())).await;
    assert_within(&world.render(front_view()).await.unwrap(), (20, 30), [0.5, 0.25, 0.125], 2.0);
    world.edit(Edit::new().update(Entity::new("cards").scale([1.0, 1.0, -1.0]))).await.unwrap();
    assert_within(&world.render(front_view()).await.unwrap(), (20, 30), [0.125, 0.25, 0.5], 2.0);
}

#[tokio::test]
async fn a_cutout_keeps_its_cover_and_its_colour_at_any_distance() {
    let mut random = fastrand::Rng::with_seed(3);
    let leaves: Vec<bool> = (0..256 * 256).map(|_| random.f32() < 0.3).collect();
    let foliage = |x: u32, y: u32| leaves[(y / 4 * 256 + x / 4) as usize];
    let fence = |x: u32, y: u32| x % 4 < 2 || y % 4 < 2;
    for (is_kept, cover) in [(&foliage as &dyn Fn(u32, u32) -> bool, 0.3), (&fence, 0.75)] {
        let image = png(1024, 1024, |x, y| if is_kept(x, y) { [0, 200, 0, 255] } else { [255, 0, 255, 0] });
        let material =
            Material::new("card").texture("card").unlit().with(|raw| raw.alpha_mode = v1::AlphaMode::Mask.into());
        let world = world_with(thing(wall(), material).put_texture("card", image)).await;
        for side in [300, 150, 90, 37] {
            let frame = world.render(front_view().size(side, side).ids()).await.unwrap();
            let drawn: Vec<[u8; 4]> = frame.color().unwrap().iter().copied().filter(|pixel| pixel[1] > 0).collect();
            let share = drawn.len() as f32 / (side * side) as f32;
            let green = drawn.iter().map(|pixel| f32::from(pixel[1])).sum::<f32>() / drawn.len() as f32;
            // Plain averages lose all of the leaves and close the fence. Mixing two levels still costs a little.
            assert!(
                (share - cover).abs() < 0.12 && green > 185.0,
                "{share} for {cover}, of green {green}, at {side} pixels"
            );
        }
    }
}

#[tokio::test]
async fn glass_changes_no_byte_where_it_is_hidden() {
    // Every grey, with a hole in each block of pixels that a driver might write as one.
    let chart = png(SIDE, SIDE, |x, y| {
        let grey = (y / 4 * 16 + x / 4) as u8;
        [grey, grey, grey, if x % 4 == 0 && y % 4 == 0 { 0 } else { 255 }]
    });
    let material =
        Material::new("chart").texture("chart").unlit().with(|raw| raw.alpha_mode = v1::AlphaMode::Mask.into());
    let world = world_with(thing(wall(), material).put_texture("chart", chart)).await;
    let alone = world.render(front_view()).await.unwrap();
    world.edit(add(Edit::new(), wall(), glass("pane", Vec3::X, 0.5), Vec3::NEG_Z)).await.unwrap();
    let backed = world.render(front_view()).await.unwrap();
    for (x, y) in pixels() {
        let changed = alone.color().unwrap().at(x, y) != backed.color().unwrap().at(x, y);
        assert_eq!(changed, x % 4 == 0 && y % 4 == 0, "pixel ({x}, {y})");
    }
}

#[tokio::test]
async fn a_transparent_background_gives_straight_alpha() {
    let color = Vec3::new(0.8, 0.4, 0.1);
    let world = world_with(thing(shapes::quad(1.0, 1.0), glass("pane", color, 0.4))).await;
    let frame = world.render(front_view().background([0.0, 1.0, 0.0, 0.0])).await.unwrap();
    assert_eq!(frame.color().unwrap().at(2, 2)[3], 0);
    assert_eq!(frame.color().unwrap().at(32, 32)[3], 102);
    assert_within(&frame, (32, 32), color, 2.5);

    let veiled = world.render(front_view().background([0.2, 0.6, 0.0, 0.5]).exposure(4.0)).await.unwrap();
    assert_within(&veiled, (2, 2), [0.2, 0.6, 0.0], 2.0);
    assert!(veiled.color().unwrap().at(2, 2)[3].abs_diff(128) <= 1);
}
