//! Real levels, from every camera of their tours.

use oriel_client::{Edit, Entity, View, World};
use oriel_tests::{Tour, level};

use crate::picture::unchanged;

/// The pictures are right, culling is tight, and taking the level apart and putting it back changes nothing.
async fn tour(name: &str) {
    let (world, tour) = (level(name).await, Tour::of(name));
    let (mut frames, mut visible, mut owners) = (Vec::new(), 0, 0);
    for camera in tour.iter() {
        let frame = unchanged(&world, View::new(camera)).await;
        visible += frame.cull().visible as usize;
        owners += frame.ids().len();
        frames.push((frame.drawn().to_vec(), frame.cull()));
    }
    assert!(visible as f64 <= 2.75 * owners as f64, "{visible} entities were drawn for {owners} that own a pixel");

    let warnings = world.warnings().await.unwrap();
    disturb_and_undo(&world).await;
    assert_eq!(world.warnings().await.unwrap(), warnings);
    for (camera, before) in tour.iter().zip(frames) {
        let frame = world.render(View::new(camera).list_drawn()).await.unwrap();
        assert_eq!((frame.drawn().to_vec(), frame.cull()), before);
    }
}

async fn disturb_and_undo(world: &World) {
    let mut undos = Vec::new();
    for (n, room) in world.rooms().await.unwrap().into_iter().step_by(7).enumerate() {
        let edit = if n % 2 == 0 {
            Edit::new().despawn(room.entity)
        } else {
            Edit::new().update(Entity::new(room.entity).at([1.0; 3]))
        };
        undos.push(world.edit(edit.want_undo()).await.unwrap().undo);
        world.warnings().await.unwrap();
    }
    for undo in undos {
        world.edit(undo).await.unwrap();
    }
}

#[tokio::test]
#[ignore = "needs ../shared/data"]
async fn library() {
    tour("library").await;
}

#[tokio::test]
#[ignore = "needs ../shared/data"]
async fn quake_start() {
    tour("quake-start").await;
}

#[tokio::test]
#[ignore = "needs ../shared/data"]
async fn quake_dm13() {
    tour("quake-dm13").await;
}

#[tokio::test]
#[ignore = "needs ../shared/data"]
async fn automatic_occlusion_changes_no_pixel_of_the_library() {
    let world = level("library.plain").await;
    let (mut hidden, mut visible) = (0, 0);
    for (n, camera) in Tour::of("library").iter().enumerate() {
        let view = View::new(camera).size(480, 270);
        let view = if n % 9 == 0 { view.color().antialias(n % 2 == 0).ambient_occlusion(n % 27 == 0) } else { view };
        let frame = unchanged(&world, view).await;
        assert_eq!(frame.cull().occluded, 0, "it is counted apart");
        hidden += frame.draw().hidden_objects;
        visible += frame.cull().visible;
    }
    let is_software = world.client().info().await.unwrap().adapter.unwrap().software;
    assert!(!is_software || 2 * hidden > visible, "{hidden} objects were hidden, of {visible} entities");
}
