//! Shadows from the sun, and from lights that ask for them.

use glam::{Vec2, Vec3};
use oriel_client::{Camera, Code, Edit, Entity, Frame, Light, View, World, v1};

use crate::{block, lit_view, plan_view, put, sheet, visibility, workshop};

fn sun(direction: impl Into<Vec3>) -> Entity {
    Entity::new("sun").light(Light::directional(3.0)).facing(direction)
}

/// A workshop whose only light is that of its lights.
async fn dark_workshop() -> World {
    let world = workshop().await;
    let environment = Some(v1::EnvironmentSettings { intensity: Some(0.0), ..Default::default() });
    world.edit(Edit::new().settings(v1::WorldSettings { environment, ..Default::default() })).await.unwrap();
    world
}

/// Lists each pixel of a plan view of `size` metres: its offset from the centre in x and z, and the sun's visibility.
fn sunlight(frame: &Frame, size: f32) -> Vec<(Vec2, f32)> {
    let pixel = |i: u32| {
        let offset = (Vec2::new((i % 100) as f32, (i / 100) as f32) - 49.5) / 100.0 * size;
        (offset, visibility(frame, i % 100, i / 100).1)
    };
    (0..100 * 100).map(pixel).collect()
}

#[tokio::test]
async fn a_lone_quad_behind_the_camera_casts_its_shadow_at_every_sub_cell_offset() {
    let world = workshop().await;
    for step in 0..16 {
        let quad = Vec3::new(0.0, 2.0, 0.0) + Vec3::new(0.7, 1.0, 0.3) * step as f32 / 64.0;
        let direction = if step % 2 == 0 { Vec3::NEG_Y } else { Vec3::new(0.6, -1.0, -0.35) };
        put(&world, [sun(direction), sheet("floor", 40.0, Vec3::ZERO), sheet("quad", 2.0, quad)]).await;
        let frame = world.render(plan_view(quad + direction * quad.y, 5.0, 1.0).list_drawn()).await.unwrap();
        assert!(frame.drawn().iter().all(|drawn| drawn.entity == "floor"));
        for (offset, sun) in sunlight(&frame, 5.0) {
            let outside = offset.abs().max_element() - 1.0;
            let expected = match outside {
                ..-0.1 => 0.0..=0.0,
                ..0.0 => 0.0..=0.1,
                ..0.35 => 0.0..=1.0,
                _ => 1.0..=1.0,
            };
            assert!(expected.contains(&sun), "{sun} at {offset}, step {step}");
        }
        assert!(sunlight(&frame, 5.0).iter().any(|(_, sun)| (0.2..0.8).contains(sun)), "the edge is not soft");
    }
}

#[tokio::test]
async fn a_tilted_roof_of_no_thickness_lets_no_light_through_in_any_level() {
    let world = workshop().await;
    for (step, height) in [3.0, 5.0, 11.0, 23.0, 47.0].into_iter().enumerate() {
        let roof = sheet("roof", 60.0, Vec3::Y * height).facing(Vec3::new(0.25, -1.0, 0.13 * step as f32));
        put(&world, [sun([0.1, -1.0, 0.2]), sheet("floor", 40.0, Vec3::ZERO), roof]).await;
        let frame = world.render(plan_view(Vec3::ZERO, 8.0, 0.5)).await.unwrap();
        assert!(sunlight(&frame, 8.0).iter().all(|(_, sun)| *sun == 0.0), "a roof at {height} m leaks");
    }
}

#[tokio::test]
async fn open_floor_does_not_shadow_itself_however_low_the_sun() {
    let world = workshop().await;
    for (step, rise) in [2.0, 0.5, 0.1, 0.02].into_iter().enumerate() {
        put(&world, [sun([1.0, -rise, 0.4]), sheet("floor", 400.0, Vec3::Y * 0.07 * step as f32)]).await;
        let frame = world.render(lit_view(Camera::look_at([0.0, 2.0, 0.0], [1.0, 0.0, -6.0]))).await.unwrap();
        assert!(frame.occlusion().unwrap().iter().all(|pixel| pixel[1] >= 250), "with a rise of {rise}");
    }
}

#[tokio::test]
async fn a_thin_wall_has_no_dark_line_on_its_sunny_side_and_no_bright_one_on_the_other() {
    let world = workshop().await;
    for step in 0..8 {
        let base = Vec3::X * 0.031 * step as f32;
        let wall = Entity::new("wall").mesh("quad").facing(Vec3::NEG_X).scale(Vec3::splat(4.0)).at(base);
        put(&world, [sun([-1.0, -1.0, 0.3]), sheet("floor", 40.0, Vec3::ZERO), wall]).await;
        for side in [1.0, -1.0] {
            let camera =
                Camera::look_at_with_up(base + Vec3::new(3.0 * side, 3.0, 0.0), base, Vec3::Y).orthographic(1.0);
            let frame = world.render(lit_view(camera).size(20, 100)).await.unwrap();
            // The lower half of the picture is the floor.
            let floor: Vec<_> = (51..100).map(|y| visibility(&frame, 10, y).1).collect();
            assert!(
                floor.iter().all(|&sun| if side > 0.0 { sun > 0.7 } else { sun == 0.0 }),
                "{floor:?} at step {step}"
            );
        }
    }
}

#[tokio::test]
async fn no_seam_shows_in_a_shadow_that_runs_through_the_levels() {
    let world = workshop().await;
    put(
        &world,
        [sun(Vec3::NEG_Y), sheet("floor", 400.0, Vec3::ZERO), block("beam", [1.0, 0.3, 400.0], [0.1, 4.1, 0.0])],
    )
    .await;
    let camera = Camera::look_at_with_up([1.5, 1.0, 14.0], [1.5, 0.0, 14.0], Vec3::NEG_Z).orthographic(28.0);
    let frame = world.render(lit_view(camera).size(75, 700).field_center(Vec3::ZERO)).await.unwrap();
    // Where the shadow ends in each row, in pixels. It may widen with the cells, but by no more than a pixel a row.
    let edges: Vec<f32> = (0..700).map(|y| (0..75).map(|x| 1.0 - visibility(&frame, x, y).1).sum()).collect();
    for (row, edge) in edges.iter().enumerate() {
        let (beyond_beam, away) = (edge * 0.04 - 0.6, row as f32 * 0.04);
        let cell_size = 0.25 * (away / 6.0).log2().ceil().max(0.0).exp2();
        assert!((0.0..cell_size).contains(&beyond_beam), "the shadow is {beyond_beam} m too wide at {away} m");
    }
    assert!(edges.windows(2).all(|pair| (pair[1] - pair[0]).abs() < 1.0), "{edges:?}");
}

#[tokio::test]
async fn an_object_in_a_room_that_is_not_seen_casts_its_shadow() {
    let world = workshop().await;
    let rooms = [
        Entity::new("here").box_room([-5.0, -1.0, -5.0], [5.0, 3.0, 5.0]),
        Entity::new("above").box_room([-5.0, 3.0, -5.0], [5.0, 7.0, 5.0]),
        sheet("floor", 10.0, Vec3::ZERO).parent("here"),
        block("crate", Vec3::ONE, Vec3::Y * 4.0).parent("above"),
        sun(Vec3::NEG_Y),
    ];
    put(&world, rooms).await;
    let view = lit_view(Camera::look_at([0.0, 1.5, 4.0], Vec3::ZERO).fov_y(1.6));
    assert_eq!(world.explain(&view, "crate").await.unwrap().verdict(), v1::Verdict::Unreached);
    let frame = world.render(view).await.unwrap();
    assert_eq!((visibility(&frame, 80, 45).1, visibility(&frame, 110, 45).1), (0.0, 1.0));
}

#[tokio::test]
async fn only_lights_that_ask_cast_shadows_and_each_casts_its_own() {
    let world = dark_workshop().await;
    let spots = (0..7).map(|i| Vec3::X * (i as f32 * 2.0 - 6.0));
    let mut scene = vec![sheet("floor", 40.0, Vec3::ZERO), sun(Vec3::NEG_Z)];
    for (i, spot) in spots.clone().enumerate() {
        let light = Light::spot(20.0, 0.1, 0.2).range(6.0).casts_shadow(i != 2);
        scene.push(Entity::new(format!("light{i}")).light(light).at(spot + Vec3::Y * 4.0).facing(Vec3::NEG_Y));
        // The blocker of the last light is above it, where it blocks nothing.
        let height = if i == 6 { 4.6 } else { 2.0 };
        scene.extend((i != 3).then(|| sheet(&format!("blocker{i}"), 0.6, spot + Vec3::Y * height)));
    }
    put(&world, scene).await;
    let view = plan_view(Vec3::ZERO, 14.0, 1.0).ambient_occlusion(false).color();
    let (on, off) = (world.render(&view).await.unwrap(), world.render(view.shadows(false)).await.unwrap());
    let green = |frame: &Frame, spot: Vec3| frame.color().unwrap().at((50.0 + spot.x / 0.14) as u32, 50)[1];
    let shadowed: Vec<_> = spots.map(|spot| green(&on, spot) + 20 < green(&off, spot)).collect();
    assert_eq!(shadowed, [true, true, false, false, true, true, false]);
}

#[tokio::test]
async fn a_second_sun_casts_a_shadow_too_and_one_that_does_not_ask_casts_none() {
    let world = dark_workshop().await;
    let light =
        |id, x: f32| Entity::new(id).facing([x, -1.0, 0.0]).light(Light::directional(1.0).casts_shadow(x != 0.0));
    let suns = [light("a", 0.0), light("b", -1.0), light("c", 1.0)];
    put(&world, suns.into_iter().chain([sheet("floor", 40.0, Vec3::ZERO), sheet("quad", 1.0, Vec3::Y * 3.0)])).await;
    let frame = world.render(plan_view(Vec3::ZERO, 10.0, 1.0).color()).await.unwrap();
    let darker = |x| frame.color().unwrap().at(x, 50)[1] + 10 < frame.color().unwrap().at(x, 10)[1];
    assert_eq!([20, 50, 80].map(darker), [true, false, true]);
    assert_eq!([20, 50, 80].map(|x| visibility(&frame, x, 50).1), [0.0, 1.0, 1.0]);
}

#[tokio::test]
async fn too_many_shadow_casting_lights_are_refused_with_the_limit() {
    let world = workshop().await;
    let light = |i: u32| Entity::new(format!("light{i}")).light(Light::point(1.0).casts_shadow(true)).at(Vec3::Y);
    put(&world, (0..256).map(light).chain([sheet("floor", 40.0, Vec3::ZERO)])).await;
    let view = View::look_at(Vec3::ONE, Vec3::ZERO).size(8, 8).color().soft_shadows();
    world.render(&view).await.unwrap();
    put(&world, [light(256)]).await;
    let error = world.render(view).await.unwrap_err();
    assert_eq!(error.code(), Code::ResourceExhausted);
    assert!(error.message().contains("cast soft shadows") && error.message().contains("256"), "{error}");
}
