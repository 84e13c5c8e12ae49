//! Random sealed levels under random edits.

use oriel_client::Edit;
use oriel_client::v1::Culling;
use oriel_tests::rooms::{Plan, RandomLevel, prop};

use crate::picture::{HEIGHT, WIDTH, build, differences, small, unchanged};

#[tokio::test]
async fn culling_changes_no_pixel_and_equals_that_of_a_fresh_world() {
    let (mut drawn, mut instances) = (0, 0);
    for seed in 1000..1008 {
        let (mut level, edit) = RandomLevel::new(seed);
        let world = build(edit).await;
        for step in 0..12 {
            world.edit(level.edit()).await.unwrap();
            let view = small(level.camera(WIDTH, HEIGHT));
            let frame = unchanged(&world, if step % 4 == 0 { view.clone().color() } else { view.clone() }).await;
            if step % 3 == 2 {
                let fresh = build(world.snapshot().await.unwrap().ops.into()).await;
                let again = fresh.render(view.list_drawn()).await.unwrap();
                assert_eq!((frame.drawn(), frame.cull()), (again.drawn(), again.cull()), "seed {seed}, step {step}");
                fresh.delete().await.unwrap();
            }
            drawn += frame.cull().visible;
            instances += frame.cull().instances;
        }
    }
    assert!(3 * drawn < instances, "{drawn} of {instances} were drawn");
}

/// A trace that misses a doorway is the same as one that is not told of it.
#[tokio::test]
async fn the_comparison_notices_a_missed_doorway() {
    let world = build(Plan::corridor(2).edit().spawn(prop("vase", [6.0, 1.0, 0.0]))).await;
    world.edit(Edit::new().despawn("d0")).await.unwrap();
    let view = small(oriel_client::Camera::look_at([1.0, 1.0, 0.0], [9.0, 1.0, 0.0])).ids();
    let (culled, whole) =
        (world.render(&view).await.unwrap(), world.render(view.culling(Culling::None)).await.unwrap());
    assert!(differences(&culled, &whole).iter().any(|&(_, _, _, owner)| owner == Some("vase")));
}
