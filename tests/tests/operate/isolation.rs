//! Long work stops with its caller.

use std::time::Duration;

use oriel_client::{Edit, Entity, v1};
use oriel_tests::heavy::{ALONG_THE_ROW, INTO_THE_ROW, row_of_corners};

use crate::support::*;

#[tokio::test]
async fn a_raycast_stops_at_its_deadline_and_frees_its_world() {
    let server = start(&[]).await;
    let world = impatient(server.url()).await.create_world("w").await.unwrap();
    world.edit(row_of_corners(10_000)).await.unwrap();
    // Casting all of them takes far longer than `at_rest` waits.
    let ray = v1::Ray { origin: Some(ALONG_THE_ROW.0.into()), direction: Some(ALONG_THE_ROW.1.into()) };
    let rays = vec![ray; 60_000];
    let mut request = tonic::Request::new(v1::RaycastRequest { world: "w".into(), rays, ..Default::default() });
    request.set_timeout(Duration::from_secs(2));
    world.client().render_service().raycast(request).await.unwrap_err();
    at_rest(&server).await;
    assert_eq!(world.client().worlds().await.unwrap()[0].entities, 10_000);
}

#[tokio::test]
async fn rays_that_cross_every_box_hit_what_each_hits_alone() {
    let client = start(&[]).await.into_client().await.unwrap();
    let world = client.create_world("w").await.unwrap();
    world.edit(row_of_corners(50)).await.unwrap();
    world.edit(cube().spawn(Entity::new("bare"))).await.unwrap();
    world.edit(Edit::new().update(Entity::new("cube").at([0.0, 9.0, 0.0]))).await.unwrap();
    let rays = [INTO_THE_ROW, ALONG_THE_ROW, (glam::Vec3::Y * 20.0, glam::Vec3::NEG_Y)];
    let mut alone = Vec::new();
    for ray in rays {
        alone.push(world.raycast([ray]).await.unwrap().remove(0).map(|hit| hit.entity));
    }
    assert_eq!(alone, [Some("corner/0".into()), None, Some("cube".into())]);
    let together = world.raycast([ALONG_THE_ROW; 100].into_iter().chain(rays)).await.unwrap();
    assert_eq!(Vec::from_iter(together.into_iter().skip(100).map(|hit| hit.map(|hit| hit.entity))), alone);
}
