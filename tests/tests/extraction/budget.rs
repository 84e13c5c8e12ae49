//! Claims on geometry, and each world's budget.

use oriel_client::{Code, Edit, Entity, Mesh, Primitive, PrivateServer, RenderTerms, StreamOptions, View, v1};
use oriel_tests::bench::resident_mib;

use crate::support::*;

/// Three positions and three indices.
const TRIANGLE_BYTES: u64 = 48;

fn triangles(id: &str, count: usize, size: f32) -> Mesh {
    Mesh::new(id, Primitive::new([[0.0, 0.0, 0.0], [size, 0.0, 0.0], [0.0, size, 0.0]].repeat(count)))
}

fn budget(triangles: u64) -> Edit {
    extraction_settings(|settings| settings.geometry_budget_bytes = triangles * TRIANGLE_BYTES)
}

#[tokio::test]
async fn meshes_are_admitted_in_id_order_and_the_dropped_return_when_there_is_room() {
    let mut edit = budget(8);
    for (id, count, x) in [("c", 2, 1.0), ("b", 5, -1.0), ("a", 5, -2.5)] {
        edit = edit.put_mesh(triangles(id, count, 1.0)).spawn(Entity::new(id).mesh(id).at([x, 0.0, 0.0]));
    }
    let world = world_with(edit.spawn(Entity::new("b2").mesh("b").at([0.0, -2.0, 0.0]))).await;
    let mut stream = world.stream(front().list_drawn(), StreamOptions::latest()).await.unwrap();
    for _ in 0..5 {
        let frame = again(&mut stream).await;
        assert_eq!((frame.extraction().dropped, frame.cull().not_ready, frame.is_complete()), (2, 2, false));
        assert_eq!(frame.ids(), ["a", "c"]);
    }
    assert_eq!(world.info().await.unwrap().resident_bytes, 7 * TRIANGLE_BYTES);
    let refusal = world.render(front()).await.unwrap_err();
    assert_eq!(refusal.code(), Code::FailedPrecondition);
    assert!(refusal.message().contains("mesh \"b\"") && refusal.message().contains("budget"), "{refusal}");

    world.edit(Edit::new().despawn("a")).await.unwrap();
    let frame = again(&mut stream).await;
    assert_eq!((frame.extraction().dropped, frame.is_complete()), (0, true));
    assert_eq!(frame.ids(), ["b", "b2", "c"]);

    world.edit(budget(2)).await.unwrap();
    let frame = world.render_with(front().list_drawn(), RenderTerms::new().allow_incomplete()).await.unwrap();
    assert_eq!((drawn_ids(&frame), frame.extraction().dropped), (vec!["c"], 2));
}

#[tokio::test]
async fn a_mesh_is_claimed_once_and_freed_with_its_last_user() {
    let users = [Entity::new("a").mesh("m"), Entity::new("b").mesh("m").material("red")];
    let world = world_with(basics().put_mesh(triangles("m", 10, 1.0))).await;
    let edits = [Edit::new().spawn_all(users), Edit::new().despawn("a"), Edit::new().clear("b", ["instance"])];
    assert_eq!(world.info().await.unwrap().resident_bytes, 0);
    for (edit, resident) in edits.into_iter().zip([10, 10, 0]) {
        world.edit(edit).await.unwrap();
        assert_eq!(world.info().await.unwrap().resident_bytes, resident * TRIANGLE_BYTES);
    }
}

#[tokio::test]
async fn geometry_that_spans_several_device_buffers_is_all_drawn() {
    // A shared buffer holds 16 MiB. The last mesh is larger than that, and each draws only its last three vertices.
    let world = world_with(basics()).await;
    for (n, mib) in [7, 7, 7, 18].into_iter().enumerate() {
        let (id, x, unused) = (format!("m{n}"), n as f32 - 2.0, (mib << 20) / 12);
        let corners = [[x - 0.4, -1.0, 0.0], [x + 0.4, -1.0, 0.0], [x, 2.0, 0.0]];
        let positions = std::iter::repeat_n([0.0; 3], unused as usize).chain(corners);
        let primitive = Primitive::new(positions).indices(unused..unused + 3).material("red");
        world.edit(Edit::new().put_mesh(Mesh::new(&id, primitive)).spawn(Entity::new(&id).mesh(&id))).await.unwrap();
    }
    let frame = world.render(front()).await.unwrap();
    assert_eq!([16, 32, 48, 64].map(|x| frame.entity_at(x, 48)), ["m0", "m1", "m2", "m3"].map(Some));
}

/// Runs 10,000 cycles of upload, spawn and despawn, each with a mesh of 14 KiB of its own, 50 between two frames.
async fn assert_that_cycles_leak_nothing(view: View) {
    const AT_ONCE: u32 = 50;
    let server = PrivateServer::start().await.unwrap();
    let world = server.connect().await.unwrap().temporary_world().await.unwrap();
    let (mut stream, _) = lockstep(&world, view).await;
    let mut edits = world.edit_stream().await.unwrap();
    let mut resident = Vec::new();
    for first in (0..10_000).step_by(AT_ONCE as usize) {
        let mut removal = Edit::new();
        for cycle in first..first + AT_ONCE {
            let (id, size) = (format!("n{cycle}"), 1.0 + cycle as f32 * 1e-4);
            let detail = if cycle % 10 == 0 { v1::MeshDetail::Virtualized } else { v1::MeshDetail::AsGiven };
            let mesh = triangles(&id, 300, size * 0.01).detail(detail);
            edits.send(Edit::new().put_mesh(mesh).spawn(Entity::new(&id).mesh(&id))).await.unwrap();
            removal = removal.despawn(&id).remove_mesh(&id);
        }
        edits.flush().await.unwrap();
        assert_eq!(again(&mut stream).await.cull().visible, AT_ONCE);
        world.edit(removal).await.unwrap();
        resident.push(resident_mib(server.pid()).0);
    }
    let info = world.info().await.unwrap();
    assert_eq!((info.entities, info.resident_bytes, info.payload_bytes), (0, 0, 0));
    // The first half fills the queues and the edit log, which are bounded. A leak of the meshes would be 70 MiB.
    let growth = resident[resident.len() - 1] - resident[resident.len() / 2];
    assert!(growth < 10.0, "grew by {growth} MiB");
}

#[tokio::test]
async fn cycles_without_a_pixel_leave_memory_and_claims_where_they_began() {
    assert_that_cycles_leak_nothing(View::new(from(5.0))).await;
}

#[tokio::test]
async fn cycles_that_are_drawn_leave_memory_and_claims_where_they_began() {
    assert_that_cycles_leak_nothing(View::new(from(5.0)).size(8, 8).depth()).await;
}
