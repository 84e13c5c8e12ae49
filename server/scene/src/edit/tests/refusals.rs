use super::*;
use crate::{ErrorKind, Limits};

/// Applies `bad` as the second op of an edit, and checks that the first left no trace.
fn refusal(bad: Kind, limits: &Limits) -> Error {
    let mut world = World::default();
    world.apply_inline([Kind::Spawn(entity("a", "")), Kind::Spawn(entity("b", "a"))]).unwrap();
    let before = content(&world);
    let ops = vec![Kind::Spawn(entity("c", "")), bad];
    let error = apply(&mut world, ops, EditContext { limits, ..EditContext::INLINE }).err().unwrap();
    assert_eq!((content(&world), world.revision()), (before, 1));
    error
}

fn moved(transform: v1::Transform) -> v1::Entity {
    v1::Entity { transform: Some(transform), ..entity("a", "") }
}

fn switched(base: v1::Entity, borders: &[f32]) -> Kind {
    let boundaries = borders.iter().map(|&border| v1::LodBoundary { border, play: 0.0 }).collect();
    Kind::Put(v1::Entity { lod_switch: Some(v1::LodSwitch { boundaries, ..Default::default() }), ..base })
}

#[test]
fn refusals_name_the_op_and_the_field() {
    use ErrorKind::*;
    let nan = v1::Transform { translation: Some(Vec3::new(0.0, f32::NAN, 0.0).into()), ..Default::default() };
    let zero_rotation = v1::Transform { rotation: Some(v1::Quat::default()), ..Default::default() };
    let corners = v1::Primitive { positions: buffer(&[Vec3::ZERO; 3]), ..Default::default() };
    let with = |change: fn(&mut v1::Primitive)| {
        let mut primitive = corners.clone();
        change(&mut primitive);
        mesh_of("m", primitive)
    };
    let field = v1::FieldSettings { resolution: Some(0), ..Default::default() };
    let clear = v1::EntityUpdate { set: Some(entity("a", "")), clear: vec!["colour".into()] };
    let primitive = "put_mesh.levels[0].primitives[0]";
    let cases = [
        (Kind::Spawn(entity("a", "")), AlreadyExists, "spawn.id".to_owned()),
        (Kind::Spawn(entity("", "")), Invalid, "spawn.id".into()),
        (Kind::Spawn(entity("d", "nobody")), NotFound, "spawn.parent".into()),
        (Kind::Put(entity("a", "b")), Invalid, "put.parent".into()),
        (update(entity("a", "a")), Invalid, "update.set.parent".into()),
        (update(entity("nobody", "")), NotFound, "update.set.id".into()),
        (update(moved(nan)), Invalid, "update.set.transform.translation.y".into()),
        (Kind::Put(moved(zero_rotation)), Invalid, "put.transform.rotation".into()),
        (Kind::Update(clear), Invalid, "update.clear".into()),
        (Kind::Despawn("nobody".into()), NotFound, "despawn".into()),
        (Kind::RemoveTexture("nothing".into()), NotFound, "remove_texture".into()),
        (switched(entity("a", ""), &[1.0]), Invalid, "put.lod_switch".into()),
        (switched(placement("a", "m"), &[]), Invalid, "put.lod_switch.boundaries".into()),
        (switched(placement("a", "m"), &[2.0, 1.0]), Invalid, "put.lod_switch.boundaries[1].border".into()),
        (with(|p| p.indices = buffer(&[0u32, 1, 3])), Invalid, format!("{primitive}.indices")),
        (with(|p| p.indices = buffer(&[0u32, 1])), Invalid, format!("{primitive}.indices")),
        (with(|p| p.normals = buffer(&[Vec3::X])), Invalid, format!("{primitive}.normals")),
        (with(|p| p.positions = buffer(&[Vec3::NAN; 3])), Invalid, format!("{primitive}.positions")),
        (with(|p| p.positions = buffer(&[0u8; 35])), Invalid, format!("{primitive}.positions")),
        (with(|p| p.topology = 9), Invalid, format!("{primitive}.topology")),
        (
            with(|p| p.uvs = Some(v1::Buffer::blob(oriel_proto::BlobId::of(b"")))),
            Precondition,
            format!("{primitive}.uvs.blob"),
        ),
        (
            Kind::PutTexture(v1::Texture { id: "t".into(), image: buffer(b"GIF"), ..Default::default() }),
            Invalid,
            "put_texture.image".into(),
        ),
        (
            Kind::SetSettings(v1::WorldSettings { field: Some(field), ..Default::default() }),
            Invalid,
            "set_settings.field.resolution".into(),
        ),
    ];
    for (bad, kind, field) in cases {
        let error = refusal(bad, &Limits::default());
        assert_eq!((error.kind, &error.field), (kind, &format!("ops[1].{field}")), "{error}");
    }
}

#[test]
fn limits_are_named() {
    let base = Limits::default();
    let vast = b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 60000 +X 60000\n";
    let cases = [
        ("entities", Limits { entities: 3, ..base }, Kind::Spawn(entity("d", ""))),
        ("ops_per_edit", Limits { ops_per_edit: 1, ..base }, Kind::Spawn(entity("d", ""))),
        ("hierarchy_depth", Limits { hierarchy_depth: 2, ..base }, Kind::Spawn(entity("d", "b"))),
        ("hierarchy_depth", Limits { hierarchy_depth: 2, ..base }, Kind::Put(entity("a", "c"))),
        ("import_bytes", Limits { import_bytes: 35, ..base }, triangle("m", 1.0)),
        ("memory_bytes", Limits { memory_bytes: 100, memory_in_use: 70, ..base }, triangle("m", 1.0)),
        (
            "image_bytes",
            base.clone(),
            Kind::PutTexture(v1::Texture { id: "t".into(), image: buffer(vast), ..Default::default() }),
        ),
        ("id_bytes", base.clone(), Kind::Despawn("x".repeat(5000))),
    ];
    for (name, limits, bad) in cases {
        assert_eq!(refusal(bad, &limits).kind, ErrorKind::Limit(name));
    }
}
