mod model;
mod refusals;
mod restructure;
mod team;

use glam::Vec3;
use oriel_proto::v1::{self, op::Kind};

use crate::{Applied, Changed, EditContext, Error, Expansion, PreparedEdit, World};

fn entity(id: &str, parent: &str) -> v1::Entity {
    v1::Entity { id: id.into(), parent: (!parent.is_empty()).then(|| parent.into()), ..Default::default() }
}

fn placement(id: &str, mesh: &str) -> v1::Entity {
    v1::Entity { instance: Some(v1::Instance { mesh: mesh.into(), ..Default::default() }), ..entity(id, "") }
}

fn update(set: v1::Entity) -> Kind {
    Kind::Update(v1::EntityUpdate { set: Some(set), clear: Vec::new() })
}

fn buffer<T: bytemuck::Pod>(values: &[T]) -> Option<v1::Buffer> {
    Some(v1::Buffer::inline(bytemuck::cast_slice(values).to_vec()))
}

fn mesh_of(id: &str, primitive: v1::Primitive) -> Kind {
    Kind::PutMesh(v1::Mesh {
        id: id.into(),
        levels: vec![v1::MeshLevel { primitives: vec![primitive] }],
        ..Default::default()
    })
}

fn triangle(id: &str, size: f32) -> Kind {
    let positions = buffer(&[Vec3::X * size, Vec3::Y * size, Vec3::Z * size]);
    mesh_of(id, v1::Primitive { positions, ..Default::default() })
}

fn apply(world: &mut World, ops: Vec<Kind>, context: EditContext<'_>) -> Result<Applied, Error> {
    world.apply(PreparedEdit::new(ops.into_iter().map(Into::into).collect(), context)?, true)
}

fn content(world: &World) -> Vec<v1::Op> {
    world.snapshot().into_ops().collect()
}

#[test]
fn a_child_may_come_before_its_parent_and_the_two_may_swap() {
    let mut world = World::default();
    world.apply_inline([Kind::Spawn(entity("b", "a")), Kind::Spawn(entity("a", ""))]).unwrap();
    assert_eq!(world.parent(world.key("b").unwrap()), world.key("a"));
    world.apply_inline([Kind::Put(entity("a", "b")), Kind::Put(entity("b", ""))]).unwrap();
    assert_eq!(content(&world), [Kind::Spawn(entity("b", "")).into(), Kind::Spawn(entity("a", "b")).into()]);
}

#[test]
fn a_mesh_wakes_its_users_and_nobody_else() {
    let mut world = World::default();
    world.apply_inline([Kind::Spawn(placement("user", "m")), Kind::Spawn(placement("other", "n"))]).unwrap();
    world.settle();
    let user = world.key("user").unwrap();
    assert_eq!(world.bounds(user), None);
    world.apply_inline([triangle("m", 2.0)]).unwrap();
    assert_eq!(world.settle().entities, [(user, Changed::MESH | Changed::BOUNDS)]);
    assert_eq!(world.bounds(user).unwrap().max, Vec3::splat(2.0));
    assert!(world.settle().is_empty());
}

#[test]
fn large_inline_data_is_stored_as_a_blob() {
    let positions = buffer(&vec![Vec3::ONE; 6000]);
    let mut world = World::default();
    let mut applied = world.apply_inline([mesh_of("m", v1::Primitive { positions, ..Default::default() })]).unwrap();
    let (blob, bytes) = applied.new_blobs[0].clone();
    assert_eq!((blob, bytes.len()), (oriel_proto::BlobId::of(&bytes), 72_000));
    assert_eq!(*applied.ops[0].buffers_mut()[0], v1::Buffer::blob(blob));
    assert_eq!(Vec::from_iter(world.referenced_blobs()), [blob]);
    assert_eq!(world.apply_inline([Kind::RemoveMesh("m".into())]).unwrap().released_blobs, [blob]);
    assert_eq!(world.payload_bytes(), 0);
}

#[test]
fn importing_again_keeps_the_ids_of_assets_and_touches_that_root_alone() {
    let context = EditContext {
        importer: |import, _, _| {
            let mesh = triangle(&format!("r/{}", import.scene()), 1.0);
            let child = entity(&format!("r/node{}", import.scene()), "r");
            let ops = [mesh, Kind::Spawn(entity("r", "")), Kind::Spawn(child)].map(Into::into).into();
            Ok(Expansion { ops, ..Default::default() })
        },
        ..EditContext::INLINE
    };
    let import = |scene| Kind::ImportGltf(v1::GltfImport { root: "r".into(), scene, ..Default::default() });
    let (mut world, mut replica) = (World::default(), World::default());
    for ops in [vec![triangle("r/mine", 1.0), import(Some(1))], vec![import(Some(2))]] {
        replica.apply_inline(apply(&mut world, ops, context).unwrap().ops).unwrap();
    }
    let kept = ["r/1", "r/2", "r/mine"].map(|id| world.mesh(id).is_some());
    assert_eq!((kept, world.key("r/node1"), world.entity_count()), ([true, false, true], None, 2));
    assert_eq!(content(&replica), content(&world));
}

#[test]
fn scales_that_overflow_leave_finite_bounds() {
    let transform = Some(v1::Transform { scale: Some(Vec3::splat(1e9).into()), ..Default::default() });
    let link = |n: u32| {
        let parent = n.checked_sub(1).map(|above| above.to_string());
        Kind::Spawn(v1::Entity { parent, transform, ..placement(&n.to_string(), "m") })
    };
    let mut world = World::default();
    world.apply_inline((0..8).map(link).chain([triangle("m", 1e9)])).unwrap();
    world.settle();
    assert!(world.total_bounds().unwrap().max.length().is_finite());
}

#[test]
fn an_edit_that_panics_halfway_leaves_nothing_of_itself() {
    let mut world = World::default();
    world.apply_inline([Kind::Spawn(entity("old", ""))]).unwrap();
    let before = content(&world);
    let ops = [Kind::Despawn("old".into()), Kind::Spawn(entity("new", "")), Kind::Despawn("new".into())];
    let mut edit = PreparedEdit::new(ops.map(Into::into).into(), EditContext::INLINE).unwrap();
    // Preparing lets no empty op through, so applying one is a fault.
    edit.parsed.ops[2].kind = None;
    assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| world.apply(edit, false).is_ok())).is_err());
    assert_eq!((content(&world), world.revision()), (before, 1));
}
