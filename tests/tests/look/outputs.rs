use glam::{Quat, Vec3, Vec4};
use oriel_client::v1::OutputKind;
use oriel_client::{Edit, Entity, Material, Mesh, Primitive, View};
use oriel_tests::shapes;

use crate::stage::*;

async fn tilted_card() -> oriel_client::World {
    let edit = thing(shapes::quad(1.2, 1.2), Material::new("card").color(Vec3::X).unlit());
    world_with(edit.update(Entity::new("card").rotation(Quat::from_rotation_z(0.3)))).await
}

#[tokio::test]
async fn antialiasing_softens_colour_and_leaves_ids_depth_and_normals_alone() {
    let world = tilted_card().await;
    let view = || front_view().ids().depth().normals().background(Vec4::ZERO);
    let (hard, soft) = (world.render(view()).await.unwrap(), world.render(view().antialias(true)).await.unwrap());
    for kind in [OutputKind::Id, OutputKind::Depth, OutputKind::Normal] {
        assert!(hard.image(kind).unwrap().1 == soft.image(kind).unwrap().1, "{kind:?}");
    }
    let edge = |frame: &oriel_client::Frame| -> Vec<[u8; 4]> {
        frame.color().unwrap().iter().copied().filter(|pixel| pixel[3] != 0 && pixel[3] != 255).collect()
    };
    assert!(edge(&hard).is_empty());
    assert!(edge(&soft).len() > 80);
    assert!(edge(&soft).iter().all(|pixel| pixel[0] >= 252 && pixel[1] == 0), "a dark fringe: {:?}", edge(&soft));
    let area: f32 = soft.color().unwrap().iter().map(|pixel| f32::from(pixel[3]) / 255.0).sum();
    assert!((area - (0.6 * SIDE as f32).powi(2)).abs() < 4.0, "{area}");
}

#[tokio::test]
async fn antialiasing_changes_no_bit_of_the_depth_of_many_slanted_triangles() {
    for rings in [6, 40] {
        let world = world_with(thing(shapes::sphere(0.8, rings), Material::new("ball"))).await;
        let view = || View::look_at([0.3, 0.4, 2.0], Vec3::ZERO).size(201, 150).depth();
        let alone = world.render(view()).await.unwrap();
        let smoothed = world.render(view().color().antialias(true)).await.unwrap();
        assert!(alone.image(OutputKind::Depth).unwrap().1 == smoothed.image(OutputKind::Depth).unwrap().1, "{rings}");
    }
}

#[tokio::test]
async fn each_output_is_the_same_alone_or_with_the_others_at_any_width() {
    let world = tilted_card().await;
    let kinds = [OutputKind::Normal, OutputKind::Occlusion, OutputKind::Id, OutputKind::Color, OutputKind::Depth];
    for (width, height) in [(1, 1), (63, 5), (65, 33)] {
        let bare = || View::look_at([0.0, 0.0, 2.0], Vec3::ZERO).size(width, height);
        let all = world.render(kinds.into_iter().fold(bare(), View::output)).await.unwrap();
        for (kind, bytes) in kinds.into_iter().zip([12, 2, 4, 4, 4]) {
            let alone = world.render(bare().output(kind)).await.unwrap();
            assert_eq!(alone.image(kind).unwrap().1.len(), (width * height * bytes) as usize);
            assert!(alone.image(kind).unwrap().1 == all.image(kind).unwrap().1, "{kind:?} at {width}x{height}");
        }
        assert_eq!(all.entity_at(width / 2, height / 2), Some("card"));
    }
}

#[tokio::test]
async fn normals_stay_perpendicular_under_uneven_and_mirrored_scales() {
    let world = world_with(thing(shapes::sphere(1.0, 40), Material::new("egg"))).await;
    for scale in [Vec3::new(0.9, 0.5, 0.3), Vec3::new(-0.9, 0.5, 0.3), Vec3::new(-0.9, -0.5, -0.3)] {
        world.edit(Edit::new().update(Entity::new("egg").scale(scale))).await.unwrap();
        let frame = world.render(front_view().normals().pixel_error(0.0)).await.unwrap();
        for (x, y) in pixels() {
            let (on_sphere, found) = (point_at(x, y) / scale.abs(), frame.normals().unwrap().at(x, y));
            if on_sphere.length() < 0.9 {
                let expected = (on_sphere.with_z((1.0 - on_sphere.length_squared()).sqrt()) / scale.abs()).normalize();
                assert!(found.abs_diff_eq(expected, 0.02), "{found} against {expected} at scale {scale}");
            } else if on_sphere.length() > 1.01 {
                assert_eq!(found, Vec3::ZERO);
            }
        }
    }
}

#[tokio::test]
async fn a_mesh_whose_normals_are_missing_or_zero_is_shaded_flat() {
    let slope = || Primitive::new([[-1.0, -1.0, 0.5], [1.0, -1.0, -0.5], [0.0, 1.0, 0.0]]);
    for slope in [slope(), slope().normals([Vec3::ZERO; 3])] {
        let frame =
            world_with(thing(slope, Material::new("slope"))).await.render(front_view().normals()).await.unwrap();
        assert!(frame.normals().unwrap().at(32, 40).abs_diff_eq(Vec3::new(1.0, 0.0, 2.0).normalize(), 1e-3));
    }
}

#[tokio::test]
async fn a_line_without_normals_shows_its_colour_and_its_emission() {
    let line = Primitive::new([point_at(0, 9), point_at(63, 9)]).topology(oriel_client::v1::Topology::Lines);
    let world = world_with(thing(line, Material::new("neon").color([0.2, 0.0, 0.1]).emissive([0.3, 0.6, 0.0]))).await;
    assert_shows(&world.render(front_view()).await.unwrap(), (30, 9), [0.5, 0.6, 0.1]);
}

#[tokio::test]
async fn triangles_without_area_own_no_pixel() {
    let mut random = fastrand::Rng::with_seed(6);
    let mut point = || Vec3::new(random.f32(), random.f32(), random.f32()) * 4.0 - 2.0;
    let lines = (0..3000).map(|_| (point(), point())).flat_map(|(a, b)| [a, b, a.lerp(b, 0.37)]);
    let world = world_with(thing(Primitive::new(lines), Material::new("threads").double_sided())).await;
    let frame = world.render(View::look_at([1.0, 2.0, 5.0], Vec3::ZERO).size(256, 256).ids()).await.unwrap();
    assert!(frame.ids().is_empty());
}

#[tokio::test]
async fn a_selection_is_outlined_where_it_is_seen_and_nothing_else_changes() {
    let edit = thing(shapes::quad(1.0, 1.0), Material::new("chosen").unlit());
    let world =
        world_with(add(edit, shapes::quad(1.0, 2.0), Material::new("cover").color(Vec3::Z).unlit(), [0.5, 0.0, 1.0]))
            .await;
    let plain = world.render(front_view()).await.unwrap();
    let outlined = world.render(front_view().selection(["chosen", "unknown"])).await.unwrap();
    for (x, y) in pixels() {
        let within = |margin: u32| (16 - margin..32 + margin).contains(&x) && (16 - margin..48 + margin).contains(&y);
        let changed = outlined.color().unwrap().at(x, y) != plain.color().unwrap().at(x, y);
        assert_eq!(changed, within(2) && !within(0), "pixel ({x}, {y})");
    }
    assert!(outlined.ids().is_empty());
}

#[tokio::test]
async fn a_crowd_is_one_draw_call_and_a_heavy_one_loses_nobody() {
    let bead = Mesh::new("bead", shapes::sphere(0.02, 6));
    let cell = |n: u32| (n % 32 * 2, n / 32 * 2);
    let crowd = (0..1024).map(|n| Entity::new(format!("bead {n}")).mesh("bead").at(point_at(cell(n).0, cell(n).1)));
    let world = world_with(Edit::new().put_mesh(bead).spawn_all(crowd)).await;
    assert_eq!(world.render(front_view()).await.unwrap().draw().draw_calls, 1);

    // Over a million triangles go to a GPU in several slices.
    let dense = Mesh::new("bead", shapes::sphere(0.02, 17)).detail(oriel_client::v1::MeshDetail::AsGiven);
    world.edit(Edit::new().put_mesh(dense)).await.unwrap();
    let frame = world.render(front_view().antialias(true).ids()).await.unwrap();
    assert_eq!(frame.draw().triangles, 1024 * 4 * 17 * 16);
    for (n, (x, y)) in (0..1024).map(cell).enumerate() {
        assert_eq!(frame.entity_at(x, y), Some(format!("bead {n}").as_str()));
        assert!(frame.color().unwrap().at(x, y)[0] > 100);
    }
}
