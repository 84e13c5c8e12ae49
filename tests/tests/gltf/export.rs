//! An export is valid glTF, and imports again to the same components and the same picture.

use std::io::Cursor;

use glam::{Quat, Vec2, Vec3};
use image::ImageFormat;
use oriel_client::v1::{self, LodBand, PortalMode, Stage, Topology};
use oriel_client::{Camera, Edit, Entity, Import, Light, Material, Mesh, Portal, Primitive, View, World};
use oriel_tests::shapes::{quad, sphere};

use serde_json::json;

use crate::model::Model;
use crate::picture::{coverage, difference, load, load_glb, quadrants};
use crate::tools::validation_errors;

fn assets() -> Edit {
    let mut sky = Cursor::new(Vec::new());
    let radiance = image::Rgb32FImage::from_fn(8, 4, |x, y| image::Rgb([x as f32 / 4.0, 0.5, y as f32 / 2.0]));
    radiance.write_to(&mut sky, ImageFormat::Hdr).unwrap();
    let sampler = v1::Sampler {
        mag_filter: v1::Filter::Nearest.into(),
        wrap_t: v1::Wrap::MirroredRepeat.into(),
        ..Default::default()
    };
    let transform = v1::TextureTransform {
        offset: Some(Vec2::splat(0.2).into()),
        rotation: 0.3,
        scale: Some(Vec2::splat(2.0).into()),
    };
    let turned =
        v1::TextureInfo { texture: "webp".into(), tex_coord: 0, sampler: Some(sampler), transform: Some(transform) };
    let on_second_set = v1::TextureInfo { texture: "png".into(), tex_coord: 1, ..Default::default() };
    let wire = Primitive::new([Vec3::ZERO, Vec3::X, Vec3::Y, Vec3::ONE]).colors([[1.0, 0.0, 1.0, 1.0]; 4]);
    Edit::new()
        .put_texture("png", quadrants(ImageFormat::Png))
        .put_texture("webp", quadrants(ImageFormat::WebP))
        .put_texture("sky", sky.into_inner())
        .put_material(
            Material::new("poster").double_sided().with(|material| material.base_color_texture = Some(turned)),
        )
        .put_material(
            Material::new("glow")
                .emissive([0.1, 4.0, 0.0])
                .with(|material| material.emissive_texture = Some(on_second_set)),
        )
        .put_material(Material::new("glass").color([0.1, 0.2, 0.9]).opacity(0.5).roughness(0.2))
        .put_material(Material::new("fallback").color([0.9, 0.1, 0.1]).metallic(0.5))
        .put_mesh(Mesh::new("wall", quad(6.0, 4.0).normals([Vec3::Z * 3.0; 4]).material("poster")))
        .put_mesh(
            Mesh::new("ball", sphere(0.4, 48)).level([Primitive::cuboid([0.6; 3]).material("glow")]).empty_level(),
        )
        .put_mesh(Mesh::new("box", Primitive::cuboid([0.5; 3])).detail(v1::MeshDetail::AsGiven))
        .put_mesh(Mesh::from_primitives(
            "wire",
            [wire.clone().topology(Topology::Lines), wire.topology(Topology::Points)],
        ))
}

/// Two rooms that hold every kind of component and asset.
async fn gallery() -> World {
    let door =
        Portal::new([[-2.0, -2.0, 0.0], [-2.0, 2.0, 0.0], [2.0, 2.0, 0.0], [2.0, -2.0, 0.0]]).to("back").one_way();
    let lens = v1::Projection { kind: Some(v1::projection::Kind::OrthographicHeight(5.0)), ..Default::default() };
    let in_back = |id: &str, at: [f32; 3]| Entity::new(id).parent("back").at(at);
    let entities = [
        Entity::new("house").room_group(3).at([0.0, 0.1, 0.0]),
        Entity::new("front").parent("house").box_room([-4.0, -3.0, 0.0], [4.0, 3.0, 9.0]),
        Entity::new("back").parent("house").box_room([-4.0, -3.0, -4.0], [4.0, 3.0, 0.0]),
        Entity::new("door").parent("front").portal(door),
        Entity::new("eye").parent("front").at([0.0, 0.0, 5.0]).camera(lens).notifier(Vec3::ZERO, Vec3::ONE),
        Entity::new("sun")
            .light(Light::directional(1.0).color([2.0, 1.0, 0.5]).casts_shadow(false))
            .facing([0.2, -1.0, -1.0]),
        in_back("wall", [0.0, 0.0, -3.0]).mesh("wall"),
        in_back("lamp", [0.0, 1.0, -1.0]).light(Light::spot(9.0, 0.5, 0.5).range(6.0)),
        in_back("near", [-1.0, 1.0, -1.0]).mesh("ball").lod(LodBand::CrossFade, [(5.0, 2.0), (40.0, 0.0)]),
        in_back("unswitched", [0.0, 1.0, -2.0]).mesh("ball").material("glass"),
        in_back("not a-portal", [1.0, 0.0, -1.0])
            .mesh("box")
            .scale([-1.0, 2.0, 1.0])
            .rotation(Quat::from_xyzw(1.0, 2.0, 3.0, 4.0)),
        in_back("wire", [-1.5, -1.5, -2.0]).mesh("wire").portal_mode(PortalMode::Roaming),
        in_back("hidden", [0.0, 0.0, -1.0]).mesh("box").hidden(true).sphere_occluder(0.1),
        in_back("shadow only", [0.0, -1.0, -1.0]).mesh("box").stages([Stage::DistanceField]),
    ];
    let sky = Some(v1::environment_settings::Source::Texture("sky".into()));
    let settings = v1::WorldSettings {
        extraction: Some(v1::ExtractionSettings { fallback_material: "fallback".into(), ..Default::default() }),
        lod: Some(v1::LodSettings { reference_fov_y: Some(1.0) }),
        field: Some(v1::FieldSettings { levels: Some(2), resolution: Some(32), cell_size: None }),
        environment: Some(v1::EnvironmentSettings { source: sky, intensity: Some(0.7), rotation: 1.0 }),
        ..Default::default()
    };
    let world = oriel_tests::world().await;
    world.edit(assets().spawn_all(entities).settings(settings)).await.unwrap();
    world
}

fn view(camera: Camera) -> View {
    View::new(camera).size(128, 96).color().ids().list_drawn()
}

#[tokio::test]
async fn a_world_imports_again_to_the_same_picture() {
    let world = gallery().await;
    let glb = oriel_export::world(&world).await.unwrap();
    assert_eq!(glb.warnings, [""; 0]);
    let again = load_glb(glb.bytes).await;
    let inside = Camera::look_at([0.3, 0.0, 5.0], [0.0, 0.0, 0.0]);
    for (before, after) in [(inside.clone(), inside), (Camera::entity("eye"), Camera::entity("m/eye"))] {
        let before = world.render(view(before).ambient_occlusion(true)).await.unwrap();
        let after = again.render(view(after).ambient_occlusion(true)).await.unwrap();
        assert_eq!(before.ids(), ["near", "not a-portal", "unswitched", "wall", "wire"]);
        assert_eq!((difference(&before, &after, 1), after.lod()), (0.0, before.lod()));
    }
}

#[tokio::test]
async fn components_that_gltf_lacks_survive() {
    let world = gallery().await;
    let again = load_glb(oriel_export::world(&world).await.unwrap().bytes).await;
    let own_components = |entity: v1::Entity| {
        let v1::Entity { hidden, lod_switch, cull, room, room_group, portal, occluder, notifier, .. } = entity;
        let portal = portal.map(|portal| v1::Portal { linked_room: portal.linked_room.replace("m/", ""), ..portal });
        let stages = entity.instance.map(|instance| instance.stages);
        (hidden, lod_switch, cull, room, room_group, portal, occluder, notifier, stages, entity.light, entity.camera)
    };
    for (id, entity) in world.snapshot().await.unwrap().into_content().unwrap().entities() {
        let imported = again.entity(&format!("m/{id}")).await.unwrap();
        assert_eq!(imported.parent(), entity.parent.as_ref().map_or("m".into(), |parent| format!("m/{parent}")));
        assert_eq!(own_components(imported), own_components(entity.clone()), "{id}");
    }
    assert_eq!(again.entity("m/door").await.unwrap().portal.unwrap().linked_room, "m/back");
}

/// Exports a world, imports that into another, and checks that its export is the same file of the same ids.
pub async fn assert_round_trip(world: &World, import: impl FnOnce(Vec<u8>) -> Import, name: &str) -> serde_json::Value {
    let (first, again) = (oriel_export::world(world).await.unwrap().bytes, oriel_tests::world().await);
    again.import(import(first.clone())).await.unwrap();
    let second = oriel_export::world(&again).await.unwrap().bytes;
    let [document, other] = [&first, &second].map(|glb| Import::bytes("", glb.clone()).document().unwrap());
    assert_eq!(document, other, "{name}");
    assert!(first == second, "{name}");
    let [before, after] =
        [world.snapshot().await, again.snapshot().await].map(|ops| ops.unwrap().into_content().unwrap());
    let links = |content: &oriel_client::Content| {
        let of = |entity: &v1::Entity| {
            (entity.id.clone(), entity.parent.clone(), entity.name.clone(), entity.instance.clone())
        };
        Vec::from_iter(content.entities().values().map(of))
    };
    assert_eq!(links(&before), links(&after), "{name}");
    assert!(after.materials().iter().all(|(id, material)| before.materials()[id].name == material.name), "{name}");
    document
}

#[tokio::test]
async fn an_export_comes_back_with_its_ids_and_exports_to_the_same_bytes_as_the_server_does() {
    let world = gallery().await;
    assert_round_trip(&world, |glb| Import::bytes("any name", glb).keep_ids(), "gallery").await;
    let request = v1::ExportRequest { world: world.id().into(), ..Default::default() };
    let (mut parts, mut glb) = (world.client().world_service().export(request).await.unwrap().into_inner(), Vec::new());
    while let Some(part) = parts.message().await.unwrap() {
        glb.extend(part.data);
    }
    assert!(glb == oriel_export::world(&world).await.unwrap().bytes);
    // Where its ids are taken it is a copy under its root, and takes nothing over.
    world.import(Import::bytes("copy", glb).keep_ids()).await.unwrap();
    assert_eq!(world.entity("copy/door").await.unwrap().portal.unwrap().linked_room, "copy/back");
}

#[tokio::test]
async fn names_extras_and_the_copyright_are_where_the_file_had_them() {
    let mut model = Model::triangle();
    let image = model.view(&quadrants(ImageFormat::Png));
    // Numbers as Blender writes them, which a hasty parser rounds wrongly, and a 64-bit id.
    let long = json!({ "id": u64::MAX - 1, "floats": Vec::from_iter((1..200).map(|n| f64::from(n as f32 / 211.0))) });
    let odd = json!({ "count": 3, "share": 0.25, "none": null, "empty": [], "é.b": [{ "deep": true }] });
    model.push("images", json!({ "bufferView": image, "name": "Print" }));
    model.push("textures", json!({ "source": 0 }));
    model.push("materials", json!({ "name": "Oak", "emissiveTexture": { "index": 0 } }));
    model.push("cameras", json!({ "type": "perspective", "perspective": { "yfov": 1, "znear": 1 } }));
    model.push("scenes", json!({ "nodes": [0] }));
    let kept = [
        ("/asset/copyright", json!("© 2026 A \"studio\"")),
        ("/asset/extras", json!({ "license": "CC0" })),
        ("/scenes/0/extras", json!("not an object")),
        ("/meshes/0/name", json!("Plank")),
        ("/meshes/0/primitives/0/material", json!(0)),
        ("/meshes/0/primitives/0/extras", odd.clone()),
        ("/cameras/0/extras", odd.clone()),
    ];
    let beside_notes = ["/extras", "/meshes/0/extras", "/materials/0/extras", "/textures/0/extras", "/nodes/0/extras"];
    let model = kept
        .iter()
        .cloned()
        .chain(beside_notes.map(|place| (place, odd.clone())))
        .fold(model, |model, (place, value)| model.with(place, value));
    let mut model = model.with("/nodes/0/camera", json!(0));
    model.node(json!({ "extras": long }));
    let world = load_glb(model.with("/scenes/0/nodes", json!([0, 1])).glb()).await;
    let glb = oriel_export::world(&world).await.unwrap().bytes;
    assert!(String::from_utf8_lossy(&glb).contains(&long.to_string()));
    world.edit(Edit::new().spawn(Entity::new("own").mesh("m/0").data("oriel", 1))).await.unwrap();
    let mut document = assert_round_trip(&world, |glb| Import::bytes("m", glb), "labelled").await;
    for (place, value) in
        kept.into_iter().chain([("/materials/0/name", json!("Oak")), ("/images/0/name", json!("Print"))])
    {
        assert_eq!(document.pointer(place), Some(&value), "{place}");
    }
    for place in beside_notes {
        let extras = document.pointer_mut(&place.replace("nodes/0", "nodes/3")).unwrap();
        extras.as_object_mut().unwrap().remove("oriel");
        assert_eq!(*extras, odd, "{place}");
    }
}

#[tokio::test]
#[ignore = "needs ../shared/data"]
async fn real_files_export_import_and_export_to_the_same_bytes() {
    let samples =
        std::fs::read_dir(oriel_tests::shared("data/gltf/samples")).unwrap().map(|sample| sample.unwrap().path());
    let files = samples
        .filter_map(|sample| sample.join("glTF-Binary").read_dir().ok())
        .flatten()
        .map(|file| file.unwrap().path());
    let files: Vec<_> =
        files.chain(["library", "zdm2"].map(|name| oriel_tests::shared(&format!("data/levels/{name}.glb")))).collect();
    assert!(files.len() > 10);
    for path in files {
        assert_round_trip(&load(&path).await, |glb| Import::bytes("m", glb), &path.display().to_string()).await;
    }
}

#[tokio::test]
async fn an_entity_comes_with_what_it_refers_to_and_no_more() {
    let world = gallery().await;
    let cases: [(&str, &[&str], [usize; 3]); 2] = [
        ("wall", &["m", "m/back", "m/house", "m/wall"], [1, 1, 1]),
        ("front", &["m", "m/back", "m/door", "m/eye", "m/front", "m/house"], [0, 0, 0]),
    ];
    for (id, entities, assets) in cases {
        let again = load_glb(oriel_export::entity(&world, id).await.unwrap().bytes).await;
        let content = again.snapshot().await.unwrap().into_content().unwrap();
        assert_eq!(Vec::from_iter(content.entities().keys()), entities);
        assert_eq!([content.meshes().len(), content.materials().len(), content.textures().len()], assets);
        assert_eq!(content.world_from_local("m/back").translation.y, 0.1);
    }
    let error = oriel_export::entity(&world, "nobody").await.unwrap_err();
    assert_eq!(error.to_string(), "the world has no entity \"nobody\"");
}

#[tokio::test]
async fn an_entity_that_waits_is_written_without_its_mesh() {
    let world = gallery().await;
    world.edit(Edit::new().remove_texture("png")).await.unwrap();
    let glb = oriel_export::entity(&world, "near").await.unwrap();
    assert_eq!(glb.warnings, ["entity \"near\" is written without its mesh, as it waits for texture \"png\""]);
    assert_eq!(load_glb(glb.bytes).await.entity("m/near").await.unwrap().instance, None);
}

#[tokio::test]
#[ignore = "needs npm tools"]
async fn exports_pass_the_validator() {
    let (world, empty) = (gallery().await, oriel_tests::world().await);
    let odd = oriel_tests::world().await;
    let stretched = quad(1.0, 1.0).normals([Vec3::ZERO; 4]).colors([[7.0, -1.0, 0.5, 1.0]; 4]).material("bright");
    let edit = Edit::new()
        .put_material(Material::new("bright").color([3.0, 1.0, 1.0]).emissive([2.0; 3]).unlit())
        .put_mesh(Mesh::from_primitives("odd", [stretched, quad(1.0, 1.0).indices([]), sphere(1.0, 182)]))
        .spawn(Entity::new("odd").mesh("odd").scale(Vec3::ZERO).light(Light::spot(1.0, 0.0, 0.0)))
        .spawn(Entity::new("wide").light(Light::spot(1.0, 1.571, 1.571)).camera(Default::default()));
    odd.edit(edit).await.unwrap();
    let mut files = vec![("broken on purpose".to_owned(), Model::triangle().glb())];
    for (name, world) in [("gallery", &world), ("empty", &empty), ("odd", &odd)] {
        files.push((name.into(), oriel_export::world(world).await.unwrap().bytes));
    }
    files.push(("front".into(), oriel_export::entity(&world, "front").await.unwrap().bytes));
    // The first lacks the bounds of its positions, and shows that the validator is at work.
    let errors = validation_errors(&files);
    assert!(errors.len() == 1 && errors[0].starts_with("broken on purpose"), "{errors:#?}");
}

#[tokio::test]
async fn the_command_exports_a_world_on_a_server() {
    let (world, folder) = (gallery().await, tempfile::tempdir().unwrap());
    let (output, server) = (folder.path().join("wall.glb"), oriel_tests::server_url().await);
    let export = |entity: &str| {
        let arguments = ["export", "--server", &server, "--world", world.id(), "--entity", entity, "-o"];
        oriel_tests::binary("oriel").args(arguments).arg(&output).output().unwrap()
    };
    let refused = export("nobody");
    assert!(
        !refused.status.success()
            && String::from_utf8_lossy(&refused.stderr).contains("\"nobody\"")
            && !output.exists()
    );
    assert!(export("wall").status.success());
    let frame = load(&output).await.render(view(Camera::look_at([0.0, 0.0, -1.0], [0.0, 0.0, -3.0]))).await.unwrap();
    assert_eq!((frame.ids(), coverage(&frame)), (&["m/wall".to_owned()][..], 1.0));
}
