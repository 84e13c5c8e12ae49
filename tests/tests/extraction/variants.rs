//! Material variants.

use glam::Vec3;
use oriel_client::{Code, Edit, Entity, Mesh};
use oriel_tests::shapes::quad;

use crate::support::*;

#[tokio::test]
async fn the_nearest_variant_counts_and_an_override_beats_it() {
    let card = quad(1.0, 1.0).material("red").variant("forest", "green").variant("sea", "blue");
    let at = |id: &str, x: f32| Entity::new(id).parent("set").mesh("card").at(Vec3::X * x);
    let entities =
        [Entity::new("set"), at("plain", -2.0), at("own", 0.0).variant("sea"), at("painted", 2.0).material("red")];
    let world = world_with(basics().put_mesh(Mesh::new("card", card)).spawn_all(entities)).await;
    let (mut stream, first) = lockstep(&world, front()).await;
    assert_eq!([-2.0, 0.0, 2.0].map(|x| color_at(&first, x)), [RED, BLUE, RED]);

    let steps = [
        (world.variant_edit("forest").await.unwrap(), [GREEN, BLUE, RED]),
        (Edit::new().clear("own", ["variant"]), [GREEN, GREEN, RED]),
        (Edit::new().put_material(paint("green", BLUE)), [BLUE, BLUE, RED]),
        (Edit::new().update(Entity::new("own").variant("")), [BLUE, RED, RED]),
        (Edit::new().reparent("plain", ""), [RED, RED, RED]),
    ];
    for (edit, expected) in steps {
        world.edit(edit).await.unwrap();
        let frame = again(&mut stream).await;
        assert_eq!([-2.0, 0.0, 2.0].map(|x| color_at(&frame, x)), expected);
    }
    let error = world.variant_edit("desert").await.unwrap_err();
    assert!(error.code() == Code::NotFound && error.message().contains("\"forest\", \"sea\""), "{error}");
}
