//! Ambient occlusion on simple scenes, and the debug view.

use std::f32::consts::PI;

use glam::{Quat, Vec3};
use oriel_client::{Camera, Entity, Frame, View, v1};

use crate::{block, lit_view, plan_view, put, sheet, visibility, workshop};

fn least_ambient(frame: &Frame) -> f32 {
    f32::from(frame.occlusion().unwrap().iter().map(|pixel| pixel[0]).min().unwrap()) / 255.0
}

/// A wall of no thickness in the plane x = `x`.
fn wall(x: f32) -> Entity {
    Entity::new("wall").mesh("quad").facing(Vec3::NEG_X).scale(Vec3::splat(100.0)).at(Vec3::X * x)
}

/// The cosine-weighted share of rays from a floor that pass a wall which is `gap` radii away.
fn open_beside_wall(gap: f32) -> f32 {
    let gap = gap.min(1.0);
    1.0 - (gap.acos() - gap * (1.0 - gap * gap).sqrt()) / PI
}

#[tokio::test]
async fn open_floor_is_unoccluded_at_any_offset_tilt_and_distance() {
    let world = workshop().await;
    for step in 0..6 {
        let center = Vec3::Y * 0.043 * step as f32 + if step == 5 { Vec3::splat(-10_000.0) } else { Vec3::ZERO };
        let tilt = Quat::from_scaled_axis(Vec3::new(0.11, 0.3, 0.07) * (step / 2) as f32);
        let floor = if step % 2 == 0 {
            sheet("floor", 400.0, Vec3::ZERO)
        } else {
            block("floor", [400.0, 0.05, 400.0], Vec3::ZERO)
        };
        put(&world, [Entity::new("tilted").rotation(tilt).at(center), floor.parent("tilted")]).await;
        let camera = Camera::look_at(center + tilt * Vec3::Y * 1.7, center + tilt * Vec3::new(3.0, 0.0, -6.0));
        let frame = world.render(lit_view(camera).size(480, 270).ids()).await.unwrap();
        assert_eq!(frame.entity_at(240, 135), Some("floor"));
        assert!(least_ambient(&frame) >= 0.98, "{} at step {step}", least_ambient(&frame));
    }
}

#[tokio::test]
async fn a_ball_does_not_occlude_itself() {
    let world = workshop().await;
    put(&world, [Entity::new("ball").mesh("ball").at(Vec3::splat(0.1))]).await;
    let frame = world.render(lit_view(Camera::look_at([1.0, 2.0, 2.0], Vec3::ZERO))).await.unwrap();
    assert!(least_ambient(&frame) >= 0.98, "{}", least_ambient(&frame));
}

#[tokio::test]
async fn a_floor_darkens_toward_a_wall_as_the_closed_form_does() {
    let world = workshop().await;
    for (radius, x) in [(1.0, 0.0), (1.0, 0.06), (1.0, 0.125), (1.0, 0.2), (2.0, 0.1), (5.0, 0.3)] {
        put(&world, [sheet("floor", 200.0, Vec3::Y * x / 2.0), wall(x)]).await;
        let view = plan_view(Vec3::X * (x + radius), 2.0 * radius, 3.0);
        let frame =
            world.render(view.options(|options| options.ambient_occlusion_radius = Some(radius))).await.unwrap();
        let row: Vec<_> = (0..100).map(|column| visibility(&frame, column, 50).0).collect();
        for (column, &ambient) in row.iter().enumerate() {
            let expected = open_beside_wall((column as f32 + 0.5) / 50.0);
            assert!((ambient - expected).abs() < 0.13, "{ambient} for {expected} in column {column} at {radius}, {x}");
        }
        assert!(row.windows(2).all(|pair| (-0.01..0.035).contains(&(pair[1] - pair[0]))), "bands in {row:?}");
    }
}

#[tokio::test]
async fn no_seam_shows_where_levels_meet() {
    let world = workshop().await;
    put(&world, [sheet("floor", 400.0, Vec3::Y * 0.1), wall(0.1)]).await;
    // The picture runs along the wall in steps of 5 cm, from the field's centre to beyond its edge.
    let camera = Camera::look_at_with_up([1.1, 3.0, 35.0], [1.1, 0.0, 35.0], Vec3::NEG_Z).orthographic(70.0);
    let frame = world.render(lit_view(camera).size(40, 1400).field_center(Vec3::ZERO)).await.unwrap();
    assert!(visibility(&frame, 2, 0).0 < 0.7 && visibility(&frame, 2, 1399).0 == 1.0);
    for column in 0..40 {
        let along: Vec<_> = (0..1400).map(|row| visibility(&frame, column, row).0).collect();
        let step = along.windows(2).map(|pair| (pair[1] - pair[0]).abs()).fold(0.0, f32::max);
        assert!(step < 0.02, "a step of {step} in column {column}");
    }
}

#[tokio::test]
async fn a_large_frame_keeps_shade_from_bleeding_over_edges() {
    let world = workshop().await;
    let ceiling = block("ceiling", [6.0, 6.0, 0.1], [0.0, 0.0, -0.1]).stages([v1::Stage::DistanceField]);
    let scene =
        [block("back", [20.0, 20.0, 0.1], [0.0, 0.0, -0.6]), block("front", [0.7, 0.7, 0.1], [0.1, 0.1, 2.0]), ceiling];
    put(&world, scene).await;
    let camera = Camera::look_at_with_up(Vec3::Z * 4.0, Vec3::ZERO, Vec3::new(0.3, 1.0, 0.0));
    let frame = world.render(lit_view(camera).size(1280, 720).ids()).await.unwrap();
    for (x, y) in (400..880).flat_map(|x| (120..600).map(move |y| (x, y))) {
        let ambient = visibility(&frame, x, y).0;
        assert!(
            if frame.entity_at(x, y) == Some("front") { ambient > 0.95 } else { ambient < 0.5 },
            "{ambient} at {x}, {y}"
        );
    }
}

#[tokio::test]
async fn the_colour_is_darkened_only_where_the_occlusion_output_says() {
    let world = workshop().await;
    put(&world, [sheet("floor", 40.0, Vec3::ZERO), wall(0.0)]).await;
    let view = plan_view(Vec3::X * 1.5, 3.0, 3.0).color().shadows(false);
    let (on, off) = (world.render(&view).await.unwrap(), world.render(view.ambient_occlusion(false)).await.unwrap());
    let green = |frame: &Frame, x| frame.color().unwrap().at(x, 50)[1];
    assert!(green(&on, 2) + 10 < green(&off, 2), "{} and {}", green(&on, 2), green(&off, 2));
    assert_eq!((green(&on, 90), visibility(&on, 90, 50)), (green(&off, 90), (1.0, 1.0)));
    assert_eq!(least_ambient(&off), 1.0);
}

#[tokio::test]
async fn the_debug_view_shows_what_is_in_the_field_and_nothing_else() {
    let world = workshop().await;
    let ball = |id, x: f32, stage| Entity::new(id).mesh("ball").at(Vec3::X * x).stages([stage]);
    put(&world, [ball("traced", -2.0, v1::Stage::DistanceField), ball("drawn", 2.0, v1::Stage::Camera)]).await;
    // The second camera is outside the field.
    for distance in [5.0, 500.0] {
        let camera = Camera::look_at(Vec3::Z * distance, Vec3::ZERO).orthographic(4.0);
        let view = View::new(camera).size(160, 80).color().field_center(Vec3::ZERO).debug_view(v1::DebugView::Field);
        let frame = world.render(view).await.unwrap();
        let color = frame.color().unwrap();
        for (x, y) in (0..160).flat_map(|x| (0..80).map(move |y| (x, y))) {
            let from_center = (x as f32 - 39.5).hypot(y as f32 - 39.5) / 20.0;
            let is_hit = color.at(x, y) != color.at(0, 0);
            assert!(if is_hit { from_center < 1.25 } else { from_center > 1.0 }, "{x}, {y} from {distance} m");
        }
    }
}
