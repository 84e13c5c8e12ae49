//! The distance field's targets, at the default 4 levels of 64 x 64 x 64 cells.
//!
//! Composites are timed by the server (`field_ms`), with their upload. Frames are timed by the client, raw colour and
//! all. The first frame is compared with Panda3D's if `ORIEL_PEERS_PYTHON` names a Python that has it.

use std::process::Command;
use std::time::Instant;

use glam::{Affine3A, Quat, Vec3};
use oriel_client::{
    Camera, Client, Edit, Entity, Frame, Import, Light, Mesh, Primitive, StreamOptions, View, ViewStream, World, v1,
};
use oriel_tests::bench::{at_least, at_most, figure, median, milliseconds_since, selected, timed};
use oriel_tests::{Tour, level, shared, world};
use parry3d::query::PointQuery;
use parry3d::shape::{Ball, TriMesh};

const ALL_CELLS: u32 = 4 * 64 * 64 * 64;

#[tokio::main(flavor = "current_thread")]
async fn main() {
    if selected("updates") {
        let (world, tour) = (level("library").await, Tour::of("library"));
        updates("library", &world, tour.cameras[0].eye.into()).await;
    }
    if selected("props") {
        props().await;
    }
    if selected("frames") {
        frames().await;
    }
    if selected("first-frame") {
        first_frame().await;
    }
}

/// A view that costs next to nothing but its field, of which soft shadows may read any cell.
fn probe(center: Vec3) -> View {
    View::look_at(Vec3::Y * 1e4, Vec3::new(1.0, 2e4, 0.0)).size(8, 8).color().soft_shadows().field_center(center)
}

async fn centered(stream: &mut ViewStream, center: Vec3) -> Frame {
    let sequence = stream.set_view(probe(center)).await.unwrap();
    stream.next_where(|frame| frame.sequence() == sequence).await.unwrap()
}

fn field_ms(frame: &Frame) -> f64 {
    assert!(frame.field().cells_computed > 0);
    frame.timings().field_ms.into()
}

/// Returns the milliseconds of a full composite.
async fn updates(name: &str, world: &World, center: Vec3) -> f64 {
    // The probe's eye is far away, and cells that followed it would be coarse.
    let field = Some(v1::FieldSettings { cell_size: Some(0.25), ..Default::default() });
    world.edit(Edit::new().settings(v1::WorldSettings { field, ..Default::default() })).await.unwrap();
    let mut stream = world.stream(probe(center), StreamOptions::lockstep()).await.unwrap();
    figure(&format!("{name}: first composite, preparing the meshes"), field_ms(&stream.next().await.unwrap()), "ms");
    let mut fulls = Vec::new();
    for _ in 0..7 {
        centered(&mut stream, Vec3::splat(1e4)).await;
        let frame = centered(&mut stream, center).await;
        assert_eq!(frame.field().cells_computed, ALL_CELLS);
        fulls.push(field_ms(&frame));
    }
    let full = median(&fulls);
    figure(&format!("{name}: full composite"), full, "ms");

    // Over 16 steps along each axis every level scrolls, so the mean is what a walk costs.
    let (mut scrolls, mut walked) = (Vec::new(), center);
    for axis in Vec3::AXES.into_iter().flat_map(|axis| [[axis; 8], [-axis; 8]]).flatten() {
        walked += axis * 0.25;
        scrolls.push(field_ms(&centered(&mut stream, walked).await));
    }
    let mean = scrolls.iter().sum::<f64>() / scrolls.len() as f64;
    at_most(&format!("{name}: one-cell scroll, mean, of a full composite"), 100.0 * mean / full, "%", 5.0);

    world.edit(Edit::new().put_mesh(Mesh::new("crate", Primitive::cuboid(Vec3::ONE)))).await.unwrap();
    let mut moves = Vec::new();
    for step in 0..21 {
        let place = center + Quat::from_rotation_y(step as f32 * 0.3) * Vec3::X * 2.0;
        world.edit(Edit::new().put(Entity::new("crate").mesh("crate").at(place))).await.unwrap();
        moves.push(field_ms(&centered(&mut stream, walked).await));
    }
    at_most(&format!("{name}: moving a 1 m prop, of a full composite"), 100.0 * median(&moves) / full, "%", 2.0);
    full
}

/// 10,000 props of about 1 m and 224 triangles, scattered over all that the field covers.
async fn props() {
    let mut random = fastrand::Rng::with_seed(1);
    let place = |_| {
        let mut vector = || Vec3::new(random.f32(), random.f32(), random.f32()) - 0.5;
        (vector() * Vec3::new(128.0, 16.0, 128.0), Quat::from_scaled_axis(vector() * 6.0))
    };
    let places: Vec<_> = (0..10_000).map(place).collect();
    let (mut corners, triangles) = Ball::new(0.5).to_trimesh(16, 8);
    corners.iter_mut().for_each(|corner| corner.y *= 0.6);

    let world = world().await;
    let mesh = Primitive::new(corners.iter().copied()).indices(triangles.iter().flatten().copied());
    let prop = |(i, &(at, rotation))| Entity::new(format!("prop{i}")).mesh("prop").at(at).rotation(rotation);
    world
        .edit(Edit::new().put_mesh(Mesh::new("prop", mesh)).spawn_all(places.iter().enumerate().map(prop)))
        .await
        .unwrap();
    let full = updates("10,000 props", &world, Vec3::splat(0.1)).await;

    let to_local: Vec<_> =
        places.iter().map(|&(at, turn)| Affine3A::from_rotation_translation(turn, at).inverse()).collect();
    let unbinned = every_cell_against_every_instance(&TriMesh::new(corners, triangles).unwrap(), &to_local);
    figure("10,000 props: every cell against every instance, extrapolated", unbinned, "ms");
    at_least("10,000 props: a full composite is faster by", unbinned / full, "times", 50.0);
}

/// The milliseconds that a composite without binning takes on all cores, from a slab of 8 x 64 cells of each level.
/// Each pair is one query of the mesh's hierarchy, which gives up at once when the mesh is beyond the nearest so far.
fn every_cell_against_every_instance(mesh: &TriMesh, local_from_world: &[Affine3A]) -> f64 {
    let start = Instant::now();
    for cell_size in [0.25, 0.5, 1.0, 2.0] {
        for cell in 0..8 * 64 {
            let point = Vec3::new((cell / 64) as f32, (cell % 64 - 32) as f32, 0.0) * cell_size;
            std::hint::black_box(local_from_world.iter().fold(4.0 * cell_size, |nearest, transform| {
                let local = transform.transform_point3(point);
                if mesh.local_aabb().distance_to_local_point(local, true) >= nearest {
                    return nearest;
                }
                nearest.min(mesh.distance_to_local_point(local, false))
            }));
        }
    }
    milliseconds_since(start) * (8.0 * 64.0) / std::thread::available_parallelism().unwrap().get() as f64
}

/// Each of the tour's first cameras is reached, and then walked forward at 5 cm a frame, which scrolls the field.
async fn frames() {
    let (world, tour) = (level("library").await, Tour::of("library"));
    add_sun(&world).await;
    let plain = View::new(tour.camera(0)).size(1280, 720).color();
    let mut streams = Vec::new();
    for view in [plain.clone(), plain.ambient_occlusion(true).soft_shadows()] {
        streams.push(world.stream(view, StreamOptions::lockstep()).await.unwrap());
        streams.last_mut().unwrap().next().await.unwrap();
    }
    let (mut walking, mut arriving) = ([Vec::new(), Vec::new()], [Vec::new(), Vec::new()]);
    for camera in &tour.cameras[..16] {
        let (eye, target) = (Vec3::from(camera.eye), Vec3::from(camera.target));
        for (step, kind) in (0..7).flat_map(|step| [(step, 0), (step, 1)]) {
            let camera = Camera::look_at(eye.move_towards(target, 0.05 * step as f32), target);
            let (frame, milliseconds) = timed(streams[kind].render(camera)).await;
            assert_eq!(frame.unwrap().field().composites > 0, kind == 1);
            let times = if step == 0 { &mut arriving } else { &mut walking };
            times[kind].push(milliseconds);
        }
    }
    let [plain, lit] = walking.map(|times| median(&times));
    figure("library, 1280x720, walking: a plain frame", plain, "ms");
    figure("library, 1280x720, walking: with ambient occlusion and sun shadow", lit, "ms");
    at_most("library, 1280x720, walking: that is", lit / plain, "times", 2.5);
    let [plain, lit] = arriving.map(|times| median(&times));
    figure("library, 1280x720, after a jump: with ambient occlusion and sun shadow", lit, "ms");
    figure("library, 1280x720, after a jump: that is", lit / plain, "times");
}

async fn add_sun(world: &World) {
    let sun = Entity::new("sun").light(Light::directional(3.0)).facing([0.4, -1.0, 0.3]);
    world.edit(Edit::new().spawn(sun)).await.unwrap();
}

/// Times the first frame, from starting a server, through the import, to the pixels.
async fn first_frame() {
    let view = View::new(Tour::of("library").camera(0)).size(1280, 720).color().ambient_occlusion(true).soft_shadows();
    let mut times = Vec::new();
    for _ in 0..3 {
        let start = Instant::now();
        let world = Client::private().await.unwrap().temporary_world().await.unwrap();
        world.import(Import::file(shared("data/levels/library.glb"))).await.unwrap();
        add_sun(&world).await;
        assert_eq!(world.render(&view).await.unwrap().field().cells_computed, ALL_CELLS);
        times.push(milliseconds_since(start));
    }
    figure("library: first frame with ambient occlusion and sun shadow", median(&times), "ms");
    let Some(python) = std::env::var_os("ORIEL_PEERS_PYTHON") else { return };
    let mut panda = Command::new(python);
    panda.arg(shared("tools/peers.py")).args(["panda3d", "--frames=1"]);
    panda.args(["library.plain.glb", "library.tour.json"].map(|name| shared("data/levels").join(name)));
    let theirs = [(); 3].map(|()| {
        let report = String::from_utf8(panda.output().unwrap().stdout).unwrap();
        let report: serde_json::Value = serde_json::from_str(report.lines().last().unwrap()).unwrap();
        1e3 * report["first_frame_s"].as_f64().unwrap()
    });
    at_most("library: that is, of Panda3D's first frame,", median(&times) / median(&theirs), "times", 3.0);
}
