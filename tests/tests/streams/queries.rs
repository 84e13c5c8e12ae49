//! Queries against a scan of the snapshot, and the other questions that an editor asks.

use std::io::Cursor;

use fastrand::Rng;
use glam::Vec3;
use oriel_client::v1::{self, Verdict, asset_ref::Kind};
use oriel_client::{Code, Edit, Entity, Light, Material, Mesh, Portal, Query, World};
use oriel_tests::shapes::quad;

use crate::stage::*;

async fn found(world: &World, query: Query, page_size: u32) -> Vec<String> {
    let (mut query, mut ids) = (query.with(|query| query.page_size = page_size), Vec::new());
    loop {
        let page = world.query_page(&query).await.unwrap();
        assert!(page.entities.len() <= page_size as usize);
        ids.extend(page.entities.into_iter().map(|entity| entity.id));
        query.page_token = page.next_page_token;
        if query.page_token.is_empty() {
            return ids;
        }
    }
}

fn png(image: image::RgbaImage) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    image.write_to(&mut file, image::ImageFormat::Png).unwrap();
    file.into_inner()
}

fn mapped(id: &str, texture: &str) -> Material {
    Material::new(id).with(|material| {
        material.base_color_texture = Some(v1::TextureInfo { texture: texture.into(), ..Default::default() })
    })
}

#[tokio::test]
async fn every_kind_of_query_finds_what_a_scan_does_as_the_world_changes() {
    let (world, mut rng) = (cube_world().await, Rng::with_seed(3));
    let assets = Edit::new()
        .put_mesh(Mesh::new("card", quad(1.0, 1.0).material("poster")))
        .put_material(mapped("poster", "print"));
    world.edit(assets.put_texture("print", png(image::RgbaImage::new(1, 1)))).await.unwrap();
    for _ in 0..6 {
        for _ in 0..25 {
            let mut entity = Entity::new(format!("e{}", rng.u8(0..40))).at([f32::from(rng.u8(0..8)) * 2.0, 0.0, 0.0]);
            entity.name = rng.choice([None, Some("Großes Tor".into()), Some("Lamp".into())]).unwrap();
            entity.parent = rng.bool().then(|| "cube".into());
            entity.light = rng.bool().then(|| Light::point(1.0).into());
            let entity = match rng.u8(0..4) {
                0 => entity,
                1 => entity.mesh("card").material("paint"),
                other => entity.mesh(["card", "cube"][usize::from(other) - 2]),
            };
            let edit = Edit::new().put(&entity);
            // A refused edit is rolled back, and the index with it.
            let edit = [edit.clone(), edit.clone(), edit.clone().despawn(&entity.id), edit.despawn("nobody")]
                [rng.usize(0..4)]
            .clone();
            let _ = world.edit(edit).await;
        }
        let content = world.snapshot().await.unwrap().into_content().unwrap();
        fn x(entity: &v1::Entity) -> Option<f32> {
            entity.instance.as_ref().map(|_| entity.transform.map_or(0.0, |transform| transform.translation.unwrap().x))
        }
        // Ten pixels a metre, with x = 0 at pixel 100.
        let overhead = oriel_client::View::new(camera(5.0).orthographic(10.0)).size(200, 100);
        type Scan = fn(&v1::Entity) -> bool;
        let cases: [(Query, Scan); 9] = [
            (Query::new(), |_| true),
            (Query::new().children_of(""), |entity| entity.parent.is_none()),
            (Query::new().children_of("cube").having("light"), |entity| {
                entity.parent.is_some() && entity.light.is_some()
            }),
            (Query::new().named("gROß").having("instance"), |entity| {
                entity.name() == "Großes Tor" && entity.instance.is_some()
            }),
            (Query::new().using(Kind::Mesh("card".into())), |entity| {
                entity.instance.iter().any(|it| it.mesh == "card")
            }),
            (Query::new().using(Kind::Material("paint".into())), |entity| {
                entity.instance.iter().any(|it| !it.materials.is_empty())
            }),
            (Query::new().using(Kind::Texture("print".into())), |entity| {
                entity.instance.iter().any(|it| it.mesh == "card" && it.materials.is_empty())
            }),
            (Query::new().in_box([2.4, -1.0, -1.0], [7.4, 1.0, 1.0]), |entity| {
                x(entity).is_some_and(|x| (2.0..=6.0).contains(&x))
            }),
            (Query::new().in_rectangle(overhead, [126.0, 40.0], [176.0, 50.0]), |entity| {
                x(entity).is_some_and(|x| (4.0..=8.0).contains(&x))
            }),
        ];
        for (query, scan) in cases {
            let expected: Vec<_> =
                content.entities().values().filter(|entity| scan(entity)).map(|entity| entity.id.clone()).collect();
            assert_eq!(found(&world, query.clone(), rng.u32(1..6)).await, expected, "{query:?}");
        }
    }
    let error = world.query(Query::new().having("lamp")).await.unwrap_err();
    assert!(error.field() == Some("components[0]") && error.message().contains("light"), "{error}");
    assert_eq!(world.query(Query::new().children_of("nobody")).await.unwrap_err().code(), Code::NotFound);

    let (mut request, mut listed) =
        (v1::ListAssetsRequest { world: world.id().into(), page_size: 2, ..Default::default() }, Vec::new());
    for _ in 0..3 {
        let page = world.client().world_service().list_assets(request.clone()).await.unwrap().into_inner();
        listed.extend(page.assets.iter().map(|info| info.asset.as_ref().unwrap().reference().unwrap().id().to_owned()));
        request.page_token = page.next_page_token;
    }
    assert!(listed == ["print", "paint", "poster", "card", "cube"] && request.page_token.is_empty(), "{listed:?}");
}

#[tokio::test]
async fn a_page_stops_looking_and_the_next_goes_on_to_a_rare_find() {
    let world = cube_world().await;
    world
        .edit_in_batches((0..12_000).map(|n| v1::op::Kind::Spawn(Entity::new(format!("e{n:05}")).into())))
        .await
        .unwrap();
    let first = world.query_page(Query::new().named("11999")).await.unwrap();
    assert!(first.entities.is_empty() && !first.next_page_token.is_empty());
    assert_eq!(found(&world, Query::new().named("11999"), 5).await, ["e11999"]);
}

#[tokio::test]
async fn a_pick_passes_through_the_holes_of_a_mask_as_the_picture_does() {
    let (world, mut rng) = (cube_world().await, Rng::with_seed(1));
    let holes = image::RgbaImage::from_fn(4, 4, |_, _| image::Rgba([255, 255, 255, rng.u8(..)]));
    let alphas = [1.0, 1.0, 0.6, 1.0].map(|alpha| [1.0, 1.0, 1.0, alpha]);
    let sheet = Edit::new()
        .put_texture("holes", png(holes))
        .put_mesh(Mesh::new("sheet", quad(2.0, 2.0).colors(alphas).material("lace")));
    world.edit(sheet.spawn(Entity::new("sheet").mesh("sheet").at([0.0, 0.0, 1.0]))).await.unwrap();
    for (filter, wrap) in [
        (v1::Filter::Linear, v1::Wrap::Repeat),
        (v1::Filter::Nearest, v1::Wrap::MirroredRepeat),
        (v1::Filter::Linear, v1::Wrap::ClampToEdge),
    ] {
        let mut lace = mapped("lace", "holes");
        lace.alpha_mode = v1::AlphaMode::Mask.into();
        let map = lace.base_color_texture.as_mut().unwrap();
        map.sampler = Some(v1::Sampler {
            mag_filter: filter.into(),
            wrap_s: wrap.into(),
            wrap_t: wrap.into(),
            ..Default::default()
        });
        map.transform =
            Some(v1::TextureTransform { rotation: 0.4, scale: Some(glam::Vec2::splat(1.7).into()), offset: None });
        world.edit(Edit::new().put_material(lace)).await.unwrap();
        let frame = world.render(view().ids()).await.unwrap();
        let pixels = || (0..48).flat_map(|y| (0..64).map(move |x| (x, y)));
        let hits = world.pick(view(), pixels().map(|(x, y)| [x as f32 + 0.5, y as f32 + 0.5])).await.unwrap();
        let picked: Vec<_> = hits.iter().map(|hit| hit.as_ref().map(|hit| hit.entity.as_str())).collect();
        let wrong = pixels().zip(&picked).filter(|&((x, y), picked)| frame.entity_at(x, y) != *picked).count();
        // A GPU filters with 8-bit weights, so a few pixels on the edge of a hole may differ.
        assert!(
            wrong <= 12 && picked.contains(&Some("cube")) && picked.contains(&Some("sheet")),
            "{wrong} with {wrap:?}"
        );
    }
}

#[tokio::test]
async fn a_group_and_what_lies_in_a_room_out_of_sight_are_explained_as_they_are_drawn() {
    let world = cube_world().await;
    let door = Portal::new([[1.0, -1.0, -2.0], [-1.0, -1.0, -2.0], [-1.0, 1.0, -2.0], [1.0, 1.0, -2.0]]).to("far");
    let level = [
        Entity::new("near").box_room([-9.0, -3.0, -2.0], [9.0, 3.0, 9.0]),
        Entity::new("far").box_room([-9.0, -3.0, -9.0], [9.0, 3.0, -2.0]),
        Entity::new("door").parent("near").portal(door.clone()),
        Entity::new("shelf").parent("far").at(Vec3::Z * -5.0),
        Entity::new("vase").parent("shelf").mesh("cube"),
        Entity::new("aside").parent("shelf").mesh("cube").at(Vec3::X * 8.0),
    ];
    world.edit(Edit::new().spawn_all(level)).await.unwrap();
    let check = async |id, verdict, words: &str| {
        let answer = world.explain(view(), id).await.unwrap();
        assert!(answer.verdict() == verdict && answer.detail.contains(words), "{id}: {answer:?}");
    };
    check("shelf", Verdict::Visible, "1 of the 2").await;
    world.edit(Edit::new().update(Entity::new("far").hidden(true))).await.unwrap();
    check("far", Verdict::Hidden, "it is hidden").await;
    for id in ["shelf", "vase"] {
        check(id, Verdict::Hidden, "its ancestor \"far\" is hidden").await;
    }
    world
        .edit(
            Edit::new()
                .clear("far", ["hidden"])
                .update(Entity::new("door").portal(door.with(|door| door.closed = true))),
        )
        .await
        .unwrap();
    for id in ["far", "shelf", "vase"] {
        check(id, Verdict::Unreached, "\"door\" is closed").await;
    }
}

#[tokio::test]
async fn a_thumbnail_shows_its_asset_alone() {
    let world = cube_world().await;
    let flag = image::RgbaImage::from_fn(32, 16, |x, y| image::Rgba(if x < 16 && y < 8 { RED } else { GREEN }));
    let card = Mesh::new("card", quad(3.0, 3.0).material("poster"));
    world
        .edit(Edit::new().put_texture("flag", png(flag)).put_material(mapped("poster", "flag")).put_mesh(card))
        .await
        .unwrap();
    let thumbnail =
        async |asset| image::load_from_memory(&world.thumbnail(asset, 40).await.unwrap()).unwrap().into_rgba8();
    let hue = |picture: &image::RgbaImage, x, y| picture[(x, y)].0.map(|channel| if channel > 100 { 255 } else { 0 });
    let texture = thumbnail(Kind::Texture("flag".into())).await;
    assert_eq!(
        [hue(&texture, 10, 15), hue(&texture, 30, 15), hue(&texture, 10, 25), hue(&texture, 20, 2)],
        [RED, GREEN, GREEN, [0; 4]]
    );
    let ball = thumbnail(Kind::Material("paint".into())).await;
    assert_eq!(
        [hue(&ball, 20, 20), hue(&ball, 20, 6), hue(&ball, 4, 4), hue(&ball, 20, 0)],
        [RED, RED, [0; 4], [0; 4]]
    );
    let mesh = thumbnail(Kind::Mesh("card".into())).await;
    assert_eq!([hue(&mesh, 10, 10), hue(&mesh, 30, 30)], [RED, GREEN]);
    assert_eq!(world.thumbnail(Kind::Mesh("flag".into()), 40).await.unwrap_err().code(), Code::NotFound);
}
