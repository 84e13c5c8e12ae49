//! Virtualized geometry.

use std::collections::BTreeSet;

use glam::{Quat, Vec2, Vec3};
use oriel_client::{Camera, Edit, Entity, Frame, Material, Mesh, Primitive, StreamOptions, View, World, v1};
use oriel_tests::shapes::sphere;
use oriel_tests::{Tour, level};

use crate::skulls;
use crate::support::*;

const RINGS: u32 = 64;
const TRIANGLES: u64 = 4 * RINGS as u64 * (RINGS as u64 - 1);

async fn with_ball(entity: Entity) -> World {
    world_with(basics().put_mesh(Mesh::new("ball", sphere(1.0, RINGS))).spawn(entity.mesh("ball"))).await
}

const CELLS: u32 = 48;

/// The corners of a grid over the unit square.
fn grid_points() -> impl Iterator<Item = Vec2> {
    (0..=CELLS).flat_map(|y| (0..=CELLS).map(move |x| Vec2::new(x as f32, y as f32) / CELLS as f32))
}

fn grid_indices() -> impl Iterator<Item = u32> {
    let cells = (0..CELLS * CELLS).map(|cell| cell + cell / CELLS);
    cells.flat_map(|i| [i, i + 1, i + CELLS + 2, i, i + CELLS + 2, i + CELLS + 1])
}

fn same_depth(a: &Frame, b: &Frame) -> bool {
    a.depth().unwrap()[..] == b.depth().unwrap()[..]
}

#[tokio::test]
async fn only_meshes_that_are_dense_or_ask_for_it_are_virtualized() {
    let (dense, sparse) = (|| Mesh::new("m", sphere(1.0, RINGS)), || Mesh::new("m", sphere(1.0, 16)));
    let cases = [
        (dense(), true),
        (sparse(), false),
        (sparse().detail(v1::MeshDetail::Virtualized), true),
        (dense().detail(v1::MeshDetail::AsGiven), false),
        (dense().level([sphere(1.0, 8)]).detail(v1::MeshDetail::Virtualized), false),
    ];
    for (mesh, virtualized) in cases {
        let world = world_with(Edit::new().put_mesh(mesh).spawn(Entity::new("e").mesh("m"))).await;
        let frame = world.render(View::new(from(200.0))).await.unwrap();
        let full = world.render(View::new(from(200.0)).pixel_error(0.0)).await.unwrap();
        assert_eq!((frame.extraction().virtualized, frame.lod().clusters > 0), (u32::from(virtualized), virtualized));
        assert_eq!(frame.lod().triangles < full.lod().triangles, virtualized);
    }
}

#[tokio::test]
async fn a_cut_gets_coarser_with_distance_and_error_and_stays_on_the_surface() {
    let world = with_ball(Entity::new("e")).await;
    let mut triangles = TRIANGLES + 1;
    for (distance, pixel_error) in [(3.0, 0.0), (3.0, 0.5), (3.0, 2.0), (12.0, 2.0)] {
        let view = View::new(from(distance)).size(256, 256).pixel_error(pixel_error).culling(v1::Culling::None);
        let frame = world.render(view.clone().depth()).await.unwrap();
        assert!(frame.lod().triangles < triangles);
        triangles = frame.lod().triangles;
        assert_eq!(world.render(view).await.unwrap().lod(), frame.lod());

        let pixel = 30f32.to_radians().tan() / 128.0;
        for (index, &depth) in frame.depth().unwrap().iter().enumerate() {
            let ray = Vec3::new(((index % 256) as f32 - 127.5) * pixel, ((index / 256) as f32 - 127.5) * pixel, -1.0);
            let tolerance = 1e-3 + 2.0 * pixel_error * pixel * distance;
            if depth.is_finite() {
                assert!(((Vec3::Z * distance + ray * depth).length() - 1.0).abs() < tolerance);
            } else {
                assert!((Vec3::Z * distance).cross(ray.normalize()).length() > 1.0 - tolerance, "a hole at {index}");
            }
        }
    }
}

#[tokio::test]
async fn culling_clusters_saves_triangles_and_changes_no_pixel_under_any_transform() {
    let sheared = Entity::new("e").parent("parent").rotation(Quat::from_rotation_z(0.6));
    let world = with_ball(Entity::new("e")).await;
    world.edit(Edit::new().spawn(Entity::new("parent")).update(sheared)).await.unwrap();
    let aside = || Camera::look_at([0.3, 0.2, 2.5], [1.6, 0.0, 0.0]);
    for scale in [[1.0; 3], [-1.0, 1.0, 1.0], [2.0, -0.4, 1.2]] {
        world.edit(Edit::new().update(Entity::new("parent").scale(scale))).await.unwrap();
        for camera in [aside(), aside().orthographic(1.5), aside().intrinsics(200.0, 260.0, 150.0, 30.0)] {
            let view = View::new(camera).size(200, 200).depth().pixel_error(0.1);
            let culled = world.render(&view).await.unwrap();
            let all = world.render(view.culling(v1::Culling::None)).await.unwrap();
            assert!(culled.depth().unwrap().iter().filter(|depth| depth.is_finite()).count() > 2000);
            assert!(same_depth(&culled, &all) && culled.lod().triangles * 3 < all.lod().triangles * 2, "{scale:?}");
        }
    }
}

#[tokio::test]
async fn a_double_sided_material_keeps_the_clusters_that_face_away() {
    let world = with_ball(Entity::new("e").material("red").scale([3.0; 3])).await;
    let inside = picture(from(1.0)).pixel_error(0.02);
    assert_eq!(count_pixels(&world.render(&inside).await.unwrap(), RED), 0);
    world.edit(Edit::new().put_material(paint("red", RED).double_sided())).await.unwrap();
    assert_eq!(count_pixels(&world.render(&inside).await.unwrap(), RED), 96 * 96);
}

#[tokio::test]
async fn two_dense_tiles_stay_sealed_along_their_border() {
    let tile = |left: f32| {
        let point = |p: Vec2| [left + 4.0 * p.x, 4.0 * p.y - 2.0].into();
        let lift = |p: Vec2| p.extend(0.3 * (3.0 * p.x).cos() * (5.0 * p.y).sin());
        Primitive::new(grid_points().map(point).map(lift)).indices(grid_indices()).material("red")
    };
    let edit = basics().put_material(paint("red", RED).double_sided());
    let edit = edit.put_mesh(Mesh::new("left", tile(-4.0))).put_mesh(Mesh::new("right", tile(0.0)));
    let world = world_with(edit.spawn_all(["left", "right"].map(|id| Entity::new(id).mesh(id)))).await;
    for side in [-2.0, 2.0] {
        let camera = Camera::look_at([side, 0.0, 3.0], Vec3::ZERO).fov_y(0.4);
        let frame = world.render(picture(camera).pixel_error(100.0)).await.unwrap();
        assert!(frame.lod().triangles < 1500 && frame.ids().len() == 2);
        assert_eq!(count_pixels(&frame, RED), 96 * 96);
    }
}

#[tokio::test]
async fn a_texture_on_a_flat_mesh_with_warped_coordinates_stays_in_place() {
    let warp = |p: Vec2| p + 0.05 * Vec2::new((9.0 * p.y).sin() * (7.0 * p.x).sin(), (11.0 * p.x * p.y).cos());
    let positions = grid_points().map(|p| (6.0 * p - 3.0).extend(0.0));
    let sheet = Primitive::new(positions).uvs(grid_points().map(warp)).indices(grid_indices());
    let checks = png(64, |x, y| if (x / 8 + y / 8) % 2 == 0 { RED } else { GREEN });
    let edit = basics().put_texture("t", checks).put_material(Material::new("checks").texture("t").unlit());
    let world =
        world_with(edit.put_mesh(Mesh::new("m", sheet)).spawn(Entity::new("e").mesh("m").material("red"))).await;
    let plain = world.render(front()).await.unwrap();

    world.edit(Edit::new().update(Entity::new("e").mesh("m").material("checks"))).await.unwrap();
    let (cut, full) = (world.render(front()).await.unwrap(), world.render(front().pixel_error(0.0)).await.unwrap());
    let triangles = [&plain, &cut, &full].map(|frame| frame.lod().triangles);
    assert!(triangles.is_sorted_by(|a, b| a < b), "{triangles:?}");
    let (cut, full) = (cut.color().unwrap(), full.color().unwrap());
    let swapped = cut.iter().zip(full.iter()).filter(|(cut, full)| cut[0].abs_diff(full[0]) > 160).count();
    assert!(swapped < 96 * 96 / 100, "{swapped} pixels show the other colour");
}

#[tokio::test]
async fn a_live_stream_gets_the_finished_frame_unasked_and_a_lockstep_stream_waits_for_it() {
    // No other test has meshes of these sizes, whose hierarchies these would share.
    for (radius, options) in [(1.01, StreamOptions::latest()), (1.02, StreamOptions::lockstep())] {
        let world = oriel_tests::world().await;
        let mut stream = world.stream(View::new(from(30.0)), options).await.unwrap();
        stream.next().await.unwrap();
        let edit = Edit::new().put_mesh(Mesh::new("m", sphere(radius, 128))).spawn(Entity::new("e").mesh("m"));
        world.edit(edit).await.unwrap();
        let frame = match radius {
            1.01 => stream.next_where(|frame| frame.revision() == 1 && frame.is_complete()).await.unwrap(),
            _ => again(&mut stream).await,
        };
        assert!(frame.is_complete() && frame.lod().clusters > 0);
        assert_eq!(frame.lod(), world.render(View::new(from(30.0))).await.unwrap().lod());
    }
}

#[tokio::test]
async fn many_small_instances_share_a_few_draws() {
    let place = |n: u32| [(n % 20) as f32 * 3.0 - 30.0, (n / 20) as f32 * 3.0 - 30.0, -(n as f32) / 4.0];
    let world = with_ball(Entity::new("e")).await;
    world
        .edit(Edit::new().spawn_all((0..400).map(|n| Entity::new(format!("e{n}")).mesh("ball").at(place(n)))))
        .await
        .unwrap();
    let frame = world.render(View::new(from(60.0)).size(256, 256).depth()).await.unwrap();
    assert_eq!(frame.cull().visible, 401);
    assert!(frame.draw().draw_calls <= 20, "{} draws", frame.draw().draw_calls);
}

#[tokio::test]
async fn the_debug_view_colours_clusters_apart() {
    let world = with_ball(Entity::new("e").material("red")).await;
    let hues = async |view: View| {
        let frame = world.render(view.pixel_error(0.05)).await.unwrap();
        let hue = |&[r, g, b, _]: &[u8; 4]| {
            [r, g, b].map(|channel| 4 * u32::from(channel) / u32::from(r.max(g).max(b).max(1)))
        };
        frame.color().unwrap().iter().map(hue).collect::<BTreeSet<_>>().len()
    };
    assert_eq!(hues(picture(from(2.5))).await, 2);
    assert!(hues(picture(from(2.5)).debug_view(v1::DebugView::Clusters)).await > 8);
}

#[tokio::test]
#[ignore = "needs ../shared/data"]
async fn the_outline_of_a_skull_stays_near_the_true_one() {
    let world = oriel_tests::world().await;
    skulls::load_field(&world, 1).await;
    for distance in [6.0, 24.0] {
        let errors = skulls::outline_errors(&world, distance, 3).await;
        assert!(errors.iter().all(|&pixels| pixels <= 1.5), "{errors:?} at {distance} m");
    }
}

#[tokio::test]
#[ignore = "needs ../shared/data"]
async fn the_library_with_its_degenerate_triangles_looks_the_same_with_fewer_triangles() {
    let (world, tour) = (level("library").await, Tour::of("library"));
    let (mut cut_triangles, mut full_triangles) = (0, 0);
    for camera in tour.iter().step_by(9) {
        let view = View::new(camera).size(320, 180).depth();
        let (cut, full) = (world.render(&view).await.unwrap(), world.render(view.pixel_error(0.0)).await.unwrap());
        (cut_triangles, full_triangles) = (cut_triangles + cut.lod().triangles, full_triangles + full.lod().triangles);
        let (cut, full) = (cut.depth().unwrap(), full.depth().unwrap());
        let close =
            cut.iter().zip(full.iter()).filter(|(cut, full)| cut == full || (*cut / *full - 1.0).abs() < 0.02).count();
        assert!(close * 100 >= full.len() * 99, "{close} of {} pixels", full.len());
    }
    assert!(2 * cut_triangles < full_triangles, "{cut_triangles} of {full_triangles}");
}
