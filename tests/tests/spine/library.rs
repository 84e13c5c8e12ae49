//! A real level through all four stages.

use oriel_client::{StreamOptions, View, v1::Culling};
use oriel_tests::{RayScene, Tour, level, shared};

#[tokio::test]
#[ignore = "needs ../shared/data"]
async fn depth_and_ids_agree_with_ray_casts() {
    const SIZE: [u32; 2] = [161, 91];
    let (world, tour) = (level("library").await, Tour::of("library"));
    let rays = RayScene::open(&shared("data/levels/library.glb"));
    let mut worst: f64 = 1.0;
    for (index, camera) in tour.iter().enumerate() {
        let frame =
            world.render(View::new(camera).size(SIZE[0], SIZE[1]).depth().ids().pixel_error(0.0)).await.unwrap();
        let depth = frame.depth().unwrap();
        let agrees = |&[x, y]: &[u32; 2]| {
            let (origin, direction) = tour.ray(index, SIZE, [x, y]);
            let Some(hit) = rays.first_front(origin, direction) else { return frame.entity_at(x, y).is_none() };
            frame.entity_at(x, y) == Some(&format!("level/{}", hit.node))
                && (depth.at(x, y) / hit.distance - 1.0).abs() < 0.005
        };
        let agreeing = (0..SIZE[1]).flat_map(|y| (0..SIZE[0]).map(move |x| [x, y])).filter(agrees).count();
        let share = agreeing as f64 / depth.len() as f64;
        assert!(share >= 0.99, "camera {index}: {share}");
        worst = worst.min(share);
    }
    println!("the worst camera agrees on {worst} of its pixels");
}

#[tokio::test]
#[ignore = "needs ../shared/data"]
async fn portals_leave_under_a_third_of_the_frustum() {
    let world = level("library").await;
    let mut visible = [0, 0];
    for camera in Tour::of("library").iter() {
        for (sum, culling) in visible.iter_mut().zip([Culling::Full, Culling::FrustumOnly]) {
            *sum += world.render(View::new(&camera).culling(culling)).await.unwrap().cull().visible;
        }
    }
    println!("{} of {} survive", visible[0], visible[1]);
    assert!(visible[0] > 0 && 3 * visible[0] < visible[1], "{visible:?}");
}

#[tokio::test]
#[ignore = "needs ../shared/data"]
async fn a_still_camera_composites_once_and_extracts_nothing() {
    let (world, camera) = (level("library").await, Tour::of("library").camera(0));
    let view = View::new(&camera).size(160, 90).color().ambient_occlusion(true);
    let mut stream = world.stream(view, StreamOptions::lockstep()).await.unwrap();
    let first = stream.next().await.unwrap();
    assert!(first.field().cells_computed > 0 && first.extraction().objects > 0);
    for _ in 0..3 {
        let frame = stream.render(&camera).await.unwrap();
        let (field, extraction) = (frame.field(), frame.extraction());
        assert_eq!((field.composites, field.cells_computed), (1, 0));
        assert_eq!((extraction.created, extraction.updated, extraction.destroyed), (0, 0, 0));
        assert!(*frame.color().unwrap() == *first.color().unwrap());
    }
}
