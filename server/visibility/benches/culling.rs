//! What culling and its upkeep cost in large worlds, each beside a yardstick from the same run.

use std::hint::black_box;
use std::time::Instant;

use glam::{Vec3, Vec4, vec3};
use oriel_client::v1::{self, PortalMode};
use oriel_client::{Edit, Entity};
use oriel_scene::{Aabb, Camera, Culling, Lens, Projection, World};
use oriel_tests::bench::{at_least, at_most, figure, median, milliseconds_since, selected};
use oriel_tests::rooms::{block, meshes, prop};
use oriel_visibility::Visibility;

const ROOM: f32 = 8.0;
const MILLION: usize = 1_000_000;

#[derive(Default)]
struct Fixture {
    world: World,
    visibility: Visibility,
}

impl Fixture {
    fn apply(&mut self, edit: Edit) {
        self.world.apply_inline(v1::EditRequest::from(edit).ops).expect("the edit is valid");
    }

    /// The milliseconds that visibility takes to catch up.
    fn update(&mut self) -> f64 {
        let changes = self.world.settle();
        let start = Instant::now();
        self.visibility.update(&self.world, &changes, &[], |_| true);
        milliseconds_since(start)
    }

    fn cull(&self, camera: &Camera) -> v1::CullStats {
        self.visibility.cull(&self.world, camera, Culling::Full).stats
    }
}

fn camera(eye: Vec3, target: Vec3, fov_y: f32, far: f32) -> Camera {
    let projection = Projection { lens: Lens::Perspective { fov_y }, far, ..Projection::default() };
    Camera::look_at(eye, target, projection, 1280, 720).expect("the camera is valid")
}

fn scatter(rng: &mut fastrand::Rng) -> Vec3 {
    vec3(rng.f32(), rng.f32(), rng.f32())
}

/// The median milliseconds of two jobs, run in turns so that both meet the same noise.
fn race<A, B>(mut first: impl FnMut() -> A, mut second: impl FnMut() -> B) -> [f64; 2] {
    fn time<T>(job: &mut impl FnMut() -> T) -> f64 {
        black_box(job());
        let start = Instant::now();
        black_box(job());
        milliseconds_since(start)
    }
    let (firsts, seconds): (Vec<f64>, Vec<f64>) = (0..101).map(|_| (time(&mut first), time(&mut second))).unzip();
    [median(&firsts), median(&seconds)]
}

/// A square of rooms. Each has `instances`, the first of them a wall, and doors that are staggered unless `open`.
fn grid(side: usize, instances: usize, open: bool) -> Fixture {
    let mut stage = Fixture::default();
    stage.apply(meshes());
    for (x, z) in (0..side * side).map(|n| (n % side, n / side)) {
        let (id, corner) = (format!("{x},{z}"), vec3(x as f32, 0.0, z as f32) * ROOM);
        let (hull, mut rng) =
            (block(corner, corner + vec3(ROOM, 3.0, ROOM)), fastrand::Rng::with_seed((x * 1000 + z) as u64));
        let mut edit = Edit::new().spawn(hull.room(&id));
        for (towards, along, _) in
            [(Vec3::X, Vec3::Z, x), (Vec3::Z, Vec3::X, z)].into_iter().filter(|way| way.2 + 1 < side)
        {
            let face = block(hull.min + towards * ROOM, hull.max);
            let door = face.grown(along * -3.0).moved(along * if (x + z) % 2 == 0 { 1.5 } else { -1.5 });
            let portal = if open { face } else { door }.portal(towards);
            edit = edit.spawn(Entity::new(format!("{id}/door{towards}")).parent(&id).portal(portal));
        }
        let content = (0..instances).map(|n| match n {
            0 => block(hull.min, hull.min + vec3(0.0, 3.0, ROOM)).solid(format!("{id}/wall")),
            _ => prop(&format!("{id}/{n}"), corner + scatter(&mut rng) * hull.size()),
        });
        stage.apply(edit.spawn_all(content.map(|entity| entity.parent(&id))));
    }
    stage
}

/// The yardstick: every box against the frustum's six planes, four at a time and without branches.
struct LinearTest {
    /// Centres and half extents.
    boxes: Vec<(Vec3, Vec3)>,
}

impl LinearTest {
    fn of(bounds: impl Iterator<Item = Aabb>) -> Self {
        Self { boxes: bounds.map(|bounds| (bounds.center(), bounds.half_extent())).collect() }
    }

    fn count(&self, camera: &Camera) -> usize {
        let sides = [
            vec3(1.0, 0.0, camera.left),
            vec3(-1.0, 0.0, -camera.right),
            vec3(0.0, 1.0, camera.bottom),
            vec3(0.0, -1.0, -camera.top),
        ];
        let groups = [
            (sides, Vec4::ZERO),
            ([Vec3::NEG_Z, Vec3::Z, Vec3::ZERO, Vec3::ZERO], Vec4::new(-camera.near, camera.far, 0.0, 0.0)),
        ];
        let groups = groups.map(|(normals, offsets)| {
            let normals = normals.map(|normal| camera.rotation * normal);
            let parts = [0, 1, 2].map(|axis| Vec4::from(normals.map(|normal| normal[axis])));
            (parts, parts.map(Vec4::abs), offsets - Vec4::from(normals.map(|normal| normal.dot(camera.eye))))
        });
        let is_inside = |&(centre, half): &(Vec3, Vec3)| {
            let mut lowest = Vec4::INFINITY;
            for ([x, y, z], [wide, high, deep], offset) in &groups {
                let reach = wide * half.x + high * half.y + deep * half.z;
                lowest = lowest.min(x * centre.x + y * centre.y + z * centre.z + offset + reach);
            }
            lowest.cmpge(Vec4::ZERO).all()
        };
        black_box(&self.boxes).iter().map(|entry| usize::from(is_inside(entry))).sum()
    }
}

fn scaling() {
    let (mut small, mut large) = (grid(10, 100, false), grid(100, 100, false));
    small.update();
    let build = large.update();
    figure("building the graph of 10,000 rooms and 1M instances", build, "ms");
    // It looks towards the corner that both worlds share.
    let view = camera(vec3(68.0, 1.6, 66.0), vec3(0.0, 1.6, 30.0), 1.05, f32::INFINITY);
    assert_eq!(small.cull(&view).visible, large.cull(&view).visible);
    let [small_ms, large_ms] = race(|| small.cull(&view), || large.cull(&view));
    figure(&format!("culling it, with {} visible", large.cull(&view).visible), large_ms, "ms");
    at_most("  to 100 rooms and 10k instances", large_ms / small_ms, "x", 1.5);

    let mut rng = fastrand::Rng::with_seed(1);
    let moves: Vec<f64> = (0..12)
        .map(|_| {
            let mut roamer = |n| {
                prop(&format!("roamer{n}"), scatter(&mut rng) * vec3(800.0, 3.0, 800.0))
                    .portal_mode(PortalMode::Roaming)
            };
            large.apply((0..1000).fold(Edit::new(), |edit, n| edit.put(roamer(n))));
            large.update()
        })
        .collect();
    at_most("moving 1,000 roaming objects anywhere, to the build", 100.0 * median(&moves[1..]) / build, "%", 2.0);
    let deletions: Vec<f64> = (20..31)
        .map(|n| {
            large.apply(Edit::new().despawn(format!("{n},{n}/wall")));
            large.update()
        })
        .collect();
    at_most("deleting one wall, to the build", 100.0 * median(&deletions) / build, "%", 2.0);
}

fn without_rooms() {
    let (mut stage, mut rng) = (Fixture::default(), fastrand::Rng::with_seed(2));
    stage.apply(meshes());
    for batch in 0..100 {
        let props =
            (0..MILLION / 100).map(|n| prop(&format!("{batch}/{n}"), scatter(&mut rng) * vec3(1000.0, 100.0, 1000.0)));
        stage.apply(Edit::new().spawn_all(props));
    }
    figure("indexing 1M instances without rooms", stage.update(), "ms");
    let linear = LinearTest::of(stage.world.keys().filter_map(|key| stage.world.bounds(key)));
    let view = camera(vec3(500.0, 50.0, 500.0), vec3(0.0, 50.0, 200.0), 1.05, 113.0);
    let visible = stage.cull(&view).visible as usize;
    assert!(visible >= MILLION / 100 && visible.abs_diff(linear.count(&view)) < 100, "{visible} are visible");
    let [ours, yardstick] = race(|| stage.cull(&view), || linear.count(&view));
    figure("a linear frustum test of 1M boxes", yardstick, "ms");
    figure(&format!("culling them, with {visible} visible"), ours, "ms");
    at_least("  faster than the linear test by", yardstick / ours, "x", 10.0);

    let mut open = grid(64, 0, true);
    open.update();
    let across = camera(vec3(1.0, 1.5, 1.0), vec3(512.0, 1.5, 512.0), 1.2, f32::INFINITY);
    assert_eq!(open.cull(&across).rooms_visited, 64 * 64);
    let [ours, yardstick] = race(|| open.cull(&across), || linear.count(&view));
    figure("tracing all of 64 x 64 rooms that are open on every side", ours, "ms");
    at_most("  to the linear test", ours / yardstick, "x", 1.0);
}

fn main() {
    if selected("scaling") {
        scaling();
    }
    if selected("linear") {
        without_rooms();
    }
}
