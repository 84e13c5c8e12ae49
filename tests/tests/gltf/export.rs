//! An export is valid glTF, and imports again to the same components and the same picture.

use std::io::Cursor;

use glam::{Quat, Vec2, Vec3};
use image::ImageFormat;
use oriel_client::v1::{self, LodBand, PortalMode, Stage, Topology};
use oriel_client::{Camera, Edit, Entity, Light, Material, Mesh, Portal, Primitive, View, World};
use oriel_tests::shapes::{quad, sphere};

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
    let mut files = vec![("broken on purpose".to_owned(), crate::model::Model::triangle().glb())];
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
