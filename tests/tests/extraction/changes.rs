//! Only changes are extracted, and each stream is told of them once.

use oriel_client::{Edit, Entity, Frame, View};

use crate::support::*;

fn activity(frame: &Frame) -> [u32; 3] {
    let stats = frame.extraction();
    [stats.created, stats.updated, stats.destroyed]
}

#[tokio::test]
async fn a_frame_counts_the_entities_that_changed_since_its_own_streams_last() {
    let children = (0..3).map(|n| Entity::new(format!("child{n}")).parent("group").mesh("quad"));
    let others = (0..7).map(|n| Entity::new(format!("other{n}")).mesh("quad").material("green"));
    let world = world_with(basics().spawn(Entity::new("group")).spawn_all(children.chain(others))).await;
    let (mut eager, first) = lockstep(&world, View::new(from(5.0))).await;
    let (mut lazy, _) = lockstep(&world, View::new(from(5.0))).await;
    assert_eq!(activity(&first), [10, 0, 0]);
    assert_eq!(activity(&eager.render(from(50.0)).await.unwrap()), [0, 0, 0]);

    let steps = [
        (Edit::new().update(Entity::new("group").at([1.0, 0.0, 0.0])), [0, 3, 0]),
        (Edit::new().update(Entity::new("child0").at([1.0, 0.0, 0.0])), [0, 1, 0]),
        (Edit::new().put_material(paint("green", BLUE)), [0, 7, 0]),
        (Edit::new().put_material(paint("unused", BLUE)).spawn(Entity::new("empty")), [0, 0, 0]),
        (Edit::new().spawn(Entity::new("new").mesh("quad")), [1, 0, 0]),
        (Edit::new().update(Entity::new("new").at([1.0, 0.0, 0.0])), [0, 1, 0]),
        (Edit::new().despawn("group"), [0, 0, 3]),
    ];
    for (edit, expected) in steps {
        world.edit(edit).await.unwrap();
        world.render(View::new(from(5.0))).await.unwrap();
        assert_eq!(activity(&again(&mut eager).await), expected);
    }
    assert_eq!(activity(&again(&mut lazy).await), [1, 10, 3]);
    assert_eq!(activity(&again(&mut lazy).await), [0, 0, 0]);
}

#[tokio::test]
async fn coplanar_instances_give_one_picture_in_whatever_order_they_were_spawned() {
    let entity = |n: usize| {
        let x = n as f32 * 0.25 - 1.5;
        Entity::new(format!("e{n}")).mesh("quad").material(["red", "green", "blue"][n % 3]).at([x, 0.0, 0.0])
    };
    let forwards = world_with(basics().spawn_all((0..12).map(entity))).await;
    let backwards = world_with(basics().spawn_all((0..20).rev().map(entity))).await;
    backwards.edit((12..20).fold(Edit::new(), |edit, n| edit.despawn(format!("e{n}")))).await.unwrap();
    let (a, b) = (forwards.render(front()).await.unwrap(), backwards.render(front()).await.unwrap());
    assert_eq!(a.ids(), b.ids());
    assert!(a.id_image().unwrap()[..] == b.id_image().unwrap()[..] && a.color().unwrap()[..] == b.color().unwrap()[..]);
}
