//! What playing costs, in sight and out of it.

use oriel_client::{Animation, Edit, Entity, Import, PrivateServer, StreamOptions, View, ViewStream};
use oriel_tests::bench::{at_most, figure, median, median_ratio, timed};

const IN_SIGHT: u32 = 100;
const OUT_OF_SIGHT: u32 = 10_000;
const FRAMES: u32 = 40;

/// Robots on a server of their own.
struct Crowd {
    _server: PrivateServer,
    stream: ViewStream,
    frame_ms: Vec<f64>,
    before_drawing_ms: Vec<f64>,
}

fn view(frame: u32) -> View {
    View::look_at([22.5, 25.0, 25.0], [22.5, 0.0, -16.0]).color().time(f64::from(frame) / 30.0)
}

impl Crowd {
    /// The first hundred fill the picture, and the others stand behind the camera. No two are in step.
    async fn load(robots: u32, plays: bool) -> Self {
        let server = PrivateServer::start().await.unwrap();
        let world = server.connect().await.unwrap().temporary_world().await.unwrap();
        let file = oriel_tests::shared("data/models/animation/RobotExpressive.glb");
        world.import(Import::file(file).root("model")).await.unwrap();
        let clip = if plays { world.find_clip("Dance").await.unwrap().id } else { String::new() };
        let place = |edit: Edit, &n: &u32| {
            let (x, z) = if n < IN_SIGHT { (n % 10, -((n / 10) as f32)) } else { (n % 100, (20 + n / 100) as f32) };
            let (id, animation) = (format!("robot{n}"), Animation::playing(&clip).start(-0.0137 * f64::from(n)));
            edit.duplicate("model", &id).update(Entity::new(id).at([5.0 * x as f32, 0.0, 5.0 * z]).animation(animation))
        };
        for batch in Vec::from_iter(0..robots).chunks(500) {
            world.edit(batch.iter().fold(Edit::new(), place)).await.unwrap();
        }
        world.edit(Edit::new().despawn("model")).await.unwrap();
        let mut stream = world.stream(view(0), StreamOptions::lockstep()).await.unwrap();
        stream.next().await.unwrap();
        Self { _server: server, stream, frame_ms: Vec::new(), before_drawing_ms: Vec::new() }
    }

    async fn draw(&mut self, number: u32) {
        self.stream.set_view(view(number)).await.unwrap();
        let (frame, ms) = timed(self.stream.next()).await;
        let timings = frame.unwrap().timings();
        self.frame_ms.push(ms);
        self.before_drawing_ms.push(f64::from(timings.extract_ms + timings.cull_ms));
    }
}

pub async fn crowd() {
    let (mut still, mut playing) = (Crowd::load(IN_SIGHT, false).await, Crowd::load(IN_SIGHT, true).await);
    let mut vast = Crowd::load(IN_SIGHT + OUT_OF_SIGHT, true).await;
    for number in 1..=FRAMES {
        for crowd in [&mut still, &mut playing, &mut vast] {
            crowd.draw(number).await;
        }
    }
    for (name, crowd) in [("100 still robots", &still), ("100 playing", &playing), ("10,000 more out of sight", &vast)]
    {
        figure(&format!("a 720p frame of {name}"), median(&crowd.frame_ms), "ms");
        figure("of which posing, culling and level of detail", median(&crowd.before_drawing_ms), "ms");
    }
    at_most("100 playing against 100 still", median_ratio(&playing.frame_ms, &still.frame_ms), "x", 2.0);
    at_most(
        "with 10,000 playing out of sight against without",
        median_ratio(&vast.frame_ms, &playing.frame_ms),
        "x",
        1.2,
    );
}
