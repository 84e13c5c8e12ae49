//! A million instances, a field of skulls and a crowd of robots. The parts are `million`, `skulls`, `outline` and
//! `animation`.

#![allow(clippy::unwrap_used)]

#[path = "extraction/animation.rs"]
mod animation;
#[path = "../tests/extraction/skulls.rs"]
mod skulls;

use std::time::Instant;

use glam::Vec3;
use oriel_client::{
    Camera, Edit, Entity, Frame, Mesh, Primitive, PrivateServer, StreamOptions, View, ViewStream, World, v1,
};
use oriel_tests::bench::{at_least, at_most, figure, median, milliseconds_since, resident_mib, selected, timed};

#[tokio::main]
async fn main() {
    if selected("million") {
        million().await;
    }
    if selected("skulls") {
        field_of_skulls().await;
    }
    if selected("outline") {
        outline().await;
    }
    if selected("animation") {
        animation::crowd().await;
    }
}

/// Boxes on a square grid at a pitch of 2 m, on a server of their own. Every size shows the camera the same ones.
struct Grid {
    server: PrivateServer,
    world: World,
    stream: ViewStream,
    side: u32,
    load_ms: f64,
}

impl Grid {
    fn camera() -> Camera {
        Camera::look_at([60.0, 30.0, 60.0], [60.0, 0.0, 55.0])
    }

    fn placed(side: u32, n: u32, height: f32) -> Entity {
        Entity::new(format!("box{n}")).at([2.0 * (n % side) as f32, height, 2.0 * (n / side) as f32])
    }

    /// Loading lasts until the first statistics frame.
    async fn load(side: u32) -> Self {
        let server = PrivateServer::start().await.unwrap();
        let world = server.connect().await.unwrap().temporary_world().await.unwrap();
        world.edit(Edit::new().put_mesh(Mesh::new("box", Primitive::cuboid(Vec3::ONE)))).await.unwrap();
        let start = Instant::now();
        let spawns = (0..side * side).map(|n| v1::op::Kind::Spawn(Self::placed(side, n, 0.0).mesh("box").into()));
        world.edit_in_batches(spawns).await.unwrap();
        let mut stream = world.stream(View::new(Self::camera()), StreamOptions::lockstep()).await.unwrap();
        assert_eq!(stream.next().await.unwrap().extraction().objects, side * side);
        Self { server, world, stream, side, load_ms: milliseconds_since(start) }
    }

    async fn frame(&mut self) -> Frame {
        self.stream.render(Self::camera()).await.unwrap()
    }

    async fn move_one(&mut self, step: u32) -> f64 {
        let start = Instant::now();
        let moved = Self::placed(self.side, 30 * self.side + 30, 0.01 * (step + 1) as f32);
        self.world.edit(Edit::new().update(moved)).await.unwrap();
        assert_eq!(self.frame().await.extraction().updated, 1);
        milliseconds_since(start)
    }

    /// Moves boxes from all over the grid, a thousand an edit, until a frame shows the last of them.
    async fn updates_a_second(&mut self) -> f64 {
        const EDITS: u32 = 300;
        let mut random = fastrand::Rng::with_seed(1);
        let mut edits = self.world.edit_stream().await.unwrap();
        let start = Instant::now();
        for _ in 0..EDITS {
            let moves = (0..1000).map(|_| Self::placed(self.side, random.u32(..self.side.pow(2)), 3.0 * random.f32()));
            edits.send(moves.fold(Edit::new(), Edit::update)).await.unwrap();
        }
        let revision = edits.flush().await.unwrap().unwrap().revision;
        assert_eq!(self.frame().await.revision(), revision);
        f64::from(EDITS) * 1000.0 / start.elapsed().as_secs_f64()
    }
}

async fn million() {
    let mut tenth_ms = Vec::new();
    for _ in 0..3 {
        tenth_ms.push(Grid::load(316).await.load_ms);
    }
    let (mut small, mut large) = (Grid::load(100).await, Grid::load(1000).await);
    figure("loading 100k instances", median(&tenth_ms), "ms");
    figure("loading 1M instances", large.load_ms, "ms");
    at_most("loading 1M against 100k", large.load_ms / median(&tenth_ms), "x", 12.0);

    let settled = large.frame().await;
    let v1::ExtractionStats { created, updated, destroyed, .. } = settled.extraction();
    assert_eq!(settled.cull().visible, small.frame().await.cull().visible);
    at_most("entities extracted for a settled frame at 1M", f64::from(created + updated + destroyed), "", 0.0);

    let (mut small_ms, mut large_ms) = (Vec::new(), Vec::new());
    for step in 0..300 {
        small_ms.push(small.move_one(step).await);
        large_ms.push(large.move_one(step).await);
    }
    figure("moving one instance, then a statistics frame, at 10k", median(&small_ms), "ms");
    figure("the same at 1M", median(&large_ms), "ms");
    at_most("1M against 10k", median(&large_ms) / median(&small_ms), "x", 2.0);
    at_least("transform updates at 1M, through the client crate", large.updates_a_second().await, "/s", 100_000.0);
    at_most("the server's peak memory at 1M", resident_mib(large.server.pid()).1, "MiB", 1024.0);
}

async fn field_of_skulls() {
    let world = oriel_tests::world().await;
    let view = View::look_at([0.0, 17.0, 31.25], [0.0, 0.0, 7.0]).color();
    let ((), prepare_ms) = timed(async {
        skulls::load_field(&world, 32).await;
        world.render(View::look_at([0.0, 0.0, 30.0], Vec3::ZERO)).await.unwrap();
    })
    .await;
    figure("importing the skull and building its hierarchy", prepare_ms, "ms");

    let mut cut_ms = Vec::new();
    let cut = world.render(&view).await.unwrap();
    for _ in 0..7 {
        cut_ms.push(timed(world.render(&view)).await.1);
    }
    let (full, full_ms) = timed(world.render(view.pixel_error(0.0))).await;
    let full = full.unwrap();
    figure("32x32 skulls at full detail", full.lod().triangles as f64, "tris");
    at_most("32x32 skulls at pixel_error 1", cut.lod().triangles as f64, "tris", 1e6);
    figure("draw calls for them", f64::from(cut.draw().draw_calls), "");
    figure("a frame at full detail", full_ms, "ms");
    figure("a frame at pixel_error 1", median(&cut_ms), "ms");
    at_least("speed against full detail", full_ms / median(&cut_ms), "x", 30.0);
    at_most("mean FLIP error against full detail", mean_flip(&full, &cut), "", 0.05);
}

fn mean_flip(reference: &Frame, test: &Frame) -> f64 {
    let [reference, test] = [reference, test].map(|frame| {
        let rgb: Vec<u8> = frame.color().unwrap().iter().flat_map(|&[r, g, b, _]| [r, g, b]).collect();
        nv_flip::FlipImageRgb8::with_data(frame.width(), frame.height(), &rgb)
    });
    nv_flip::FlipPool::from_image(&nv_flip::flip(reference, test, nv_flip::DEFAULT_PIXELS_PER_DEGREE)).mean().into()
}

async fn outline() {
    let world = oriel_tests::world().await;
    skulls::load_field(&world, 1).await;
    let mut errors = Vec::new();
    for distance in [3.0, 6.0, 12.0, 24.0, 48.0] {
        errors.extend(skulls::outline_errors(&world, distance, 8).await);
    }
    figure("a skull's worst outline error at pixel_error 1, median of 40 views", median(&errors), "px");
    figure("the same, worst of 40 views", errors.iter().copied().fold(0.0, f64::max), "px");
}
