//! What a frame costs on the native renderer, and what one frame costs the other worlds.
//!
//! If `ORIEL_BASELINE_SERVER` is the address of another build's server, that draws the hall too, in turn. Its
//! world `museum` must hold the level that its own `oriel demo` writes.

use std::path::Path;
use std::time::Duration;

use glam::Vec3;
use oriel_client::v1::{self, Shadows};
use oriel_client::{Camera, Client, Edit, Entity, Import, Light, Mesh, PrivateServer, StreamOptions, View, World};
use oriel_tests::bench::{at_least, at_most, figure, median, median_ratio, percentile, selected, timed};
use oriel_tests::tours::{Look, time_tour};
use oriel_tests::{Tour, binary, shapes, shared};

const ROUNDS: usize = 7;

#[tokio::main(flavor = "current_thread")]
async fn main() {
    for level in ["library", "quake-start"] {
        stages(level).await;
    }
    hall().await;
    if selected("shadows") {
        shadows().await;
    }
    if selected("cores") {
        cores().await;
    }
    if selected("turns") {
        turns().await;
    }
}

async fn native(threads: Option<&str>) -> Client {
    let server = PrivateServer::builder().arg("--adapter=native");
    let server = threads.into_iter().fold(server, |server, threads| server.env("RAYON_NUM_THREADS", threads));
    server.start().await.unwrap().into_client().await.unwrap()
}

async fn world_of(client: Client, file: &Path) -> World {
    let world = client.temporary_world().await.unwrap();
    world.import(Import::file(file)).await.unwrap();
    world
}

async fn museum_on(client: Client) -> World {
    let folder = tempfile::tempdir().unwrap();
    let mut demo = binary("oriel");
    demo.current_dir(&folder).args(["demo", "--size=16x9", "--level=museum.glb"]);
    assert!(demo.output().unwrap().status.success());
    world_of(client, &folder.path().join("museum.glb")).await
}

async fn stages(level: &str) {
    let kinds = [
        ("plain", Look::Plain, None),
        ("finished, walking", Look::Finished, Some(0.1)),
        ("finished, jumping", Look::Finished, None),
    ];
    for (kind, look, step) in kinds.into_iter().filter(|(kind, ..)| selected(&format!("{level}, {kind}"))) {
        let (world, tour) =
            (world_of(native(None).await, &shared(&format!("data/levels/{level}.glb"))).await, Tour::of(level));
        let mut trips = Vec::new();
        for _ in 0..3 {
            trips.push(time_tour(&world, &tour, look, step).await);
        }
        trips.sort_by(|a, b| a.whole.total_cmp(&b.whole));
        figure(&format!("{level}, {kind}: to the client"), trips[1].whole, "ms");
        figure(&format!("{level}, {kind}: of that, drawing"), trips[1].draw, "ms");
        if look == Look::Finished {
            figure(&format!("{level}, {kind}: of that, the field"), trips[1].field, "ms");
        }
    }
}

/// The median time to the client, and of drawing alone, from a lamp-lit hall of the demo. With shadows, all else is on too.
async fn hall_ms(world: &World, shadows: Option<Shadows>) -> [f64; 2] {
    let camera = Camera::look_at([19.4, 1.6, 32.8], [19.8, 1.6, 31.8]);
    let view = View::new(camera.clone()).size(1280, 720).color();
    let view = view.antialias(shadows.is_some()).ambient_occlusion(shadows.is_some());
    let view = view.options(|options| options.set_shadows(shadows.unwrap_or(Shadows::None)));
    let mut stream = world.stream(view, StreamOptions::lockstep()).await.unwrap();
    stream.next().await.unwrap();
    let (mut whole, mut draw) = (Vec::new(), Vec::new());
    for _ in 0..11 {
        let (frame, milliseconds) = timed(stream.render(camera.clone())).await;
        whole.push(milliseconds);
        draw.push(frame.unwrap().timings().draw_ms.into());
    }
    [median(&whole), median(&draw)]
}

async fn stop_lamps_casting(world: &World) {
    let mut edit = Edit::new();
    for mut entity in world.query(v1::QueryEntitiesRequest::default()).await.unwrap() {
        if let Some(lamp) = entity.light.as_mut().filter(|light| light.kind() != v1::LightKind::Directional) {
            lamp.casts_shadow = Some(false);
            edit = edit.put(entity);
        }
    }
    world.edit(edit).await.unwrap();
}

async fn hall() {
    let kinds = [
        ("plain", None, true),
        ("sharp shadows", Some(Shadows::Sharp), true),
        ("soft shadows", Some(Shadows::DistanceField), true),
        // This is the picture that 0.1.0 draws.
        ("the sun's soft shadows", Some(Shadows::DistanceField), false),
    ];
    for (name, shadows, lamps_cast) in kinds {
        if !selected(&format!("the hall, {name}")) {
            continue;
        }
        let mut worlds = vec![museum_on(native(None).await).await];
        if !lamps_cast {
            stop_lamps_casting(&worlds[0]).await;
        }
        if let Ok(address) = std::env::var("ORIEL_BASELINE_SERVER") {
            worlds.push(Client::connect(&address).await.unwrap().world("museum").await.unwrap());
        }
        let mut times = vec![Vec::new(); worlds.len()];
        for _ in 0..ROUNDS {
            // The release has only the field's shadows.
            for ((world, times), shadows) in
                worlds.iter().zip(&mut times).zip([shadows, shadows.and(Some(Shadows::DistanceField))])
            {
                times.push(hall_ms(world, shadows).await[0]);
            }
        }
        figure(&format!("the hall, {name}: to the client"), median(&times[0]), "ms");
        if let Some(baseline) = times.get(1) {
            figure(&format!("the hall, {name}: the baseline"), median(baseline), "ms");
            let (label, ratio) =
                (format!("the hall, {name}: frame rate over the baseline's"), median_ratio(baseline, &times[0]));
            if shadows.is_some() { at_least(&label, ratio, "x", 8.0) } else { figure(&label, ratio, "x") }
        }
    }
}

/// The hall with and without sharp shadows, as `oriel render` draws it: anti-aliased and with ambient occlusion.
async fn shadows() {
    let camera = |step: usize| {
        let eye = Vec3::new(19.4, 1.6, 32.8) + Vec3::new(0.4, 0.0, -1.0) * 0.05 * step as f32;
        Camera::look_at(eye, eye + Vec3::new(0.4, 0.0, -1.0))
    };
    let (mut first, mut ratios) = (Vec::new(), [Vec::new(), Vec::new()]);
    for _ in 0..3 {
        // A new server has no pages.
        let world = museum_on(native(None).await).await;
        let view = View::new(camera(0)).size(1280, 720).color().antialias(true).ambient_occlusion(true);
        let mut without = world.stream(view.clone(), StreamOptions::lockstep()).await.unwrap();
        without.next().await.unwrap();
        let mut with = world.stream(view.shadows(true), StreamOptions::lockstep()).await.unwrap();
        first.push(timed(with.next()).await.1);
        for (pace, ratios) in ratios.iter_mut().enumerate() {
            for step in 1..=20 {
                let (with, without) =
                    (timed(with.render(camera(pace * step))).await, timed(without.render(camera(pace * step))).await);
                with.0.and(without.0).unwrap();
                ratios.push(with.1 / without.1);
            }
        }
    }
    at_most("the hall: the first frame with shadows", median(&first), "ms", 1000.0);
    at_most("the hall: with shadows over without, standing", median(&ratios[0]), "x", 1.5);
    at_most("the hall: with shadows over without, walking 5 cm a frame", median(&ratios[1]), "x", 1.5);
}

async fn cores() {
    let (one, two) = (museum_on(native(Some("1")).await).await, museum_on(native(Some("2")).await).await);
    let mut rounds = Vec::new();
    for _ in 0..ROUNDS {
        rounds.push([hall_ms(&one, Some(Shadows::Sharp)).await, hall_ms(&two, Some(Shadows::Sharp)).await]);
    }
    for (measure, name) in ["to the client", "drawing alone"].into_iter().enumerate() {
        let ratios: Vec<f64> = rounds.iter().map(|[one, two]| one[measure] / two[measure]).collect();
        at_least(&format!("the hall, everything on: two threads over one, {name}"), median(&ratios), "x", 1.8);
    }
}

/// Small frames of one world, while another draws a wall under 2,000 lights of no range.
async fn turns() {
    let client = native(None).await;
    let wall =
        || Edit::new().put_mesh(Mesh::new("wall", shapes::quad(20.0, 20.0))).spawn(Entity::new("wall").mesh("wall"));
    let (heavy, light) = (client.temporary_world().await.unwrap(), client.temporary_world().await.unwrap());
    let lamp =
        |n: u32| Entity::new(format!("lamp {n}")).light(Light::point(0.01)).at([(n % 50) as f32, (n / 50) as f32, 2.0]);
    heavy.edit(wall().spawn_all((0..2000).map(lamp))).await.unwrap();
    light.edit(wall()).await.unwrap();
    let view = || View::look_at(Vec3::Z * 5.0, Vec3::ZERO).color();
    let slow = tokio::spawn(async move { timed(heavy.render(view().size(1280, 720))).await });
    let mut waits = Vec::new();
    while !slow.is_finished() {
        let (frame, milliseconds) = timed(light.render(view().size(320, 180))).await;
        frame.unwrap();
        waits.push(milliseconds);
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    let (frame, milliseconds) = slow.await.unwrap();
    frame.unwrap();
    figure("a frame with 2,000 lights of no range", milliseconds, "ms");
    at_most("another world's slowest small frame meanwhile", percentile(&waits, 1.0), "ms", 50.0);
}
