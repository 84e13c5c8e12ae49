//! Sets the worlds up, lets the users loose, and cleans up after them.

use std::{
    future::pending,
    pin::{Pin, pin},
    sync::Arc,
    time::Duration,
};

use oriel_client::{ClientBuilder, Edit, Viewpoint, World};
use tokio::{
    task::JoinSet,
    time::{Instant, interval_at},
};

use crate::{
    CameraPath, Error, Report, Scenario, Viewers, record::Recorder, schedule::Schedule, sightings::Sightings,
    users::User, worlds::Worlds,
};

/// What ends a run early.
pub(crate) type StopSignal<'a> = Pin<&'a mut (dyn Future<Output = ()> + Send)>;

type Running<'a> = Pin<Box<dyn Future<Output = Result<Report, Error>> + Send + 'a>>;

/// Worlds that are ready for a load.
pub(crate) struct Testbed {
    server: ClientBuilder,
    info: oriel_client::v1::GetServerInfoResponse,
    worlds: Vec<World>,
    viewpoint: Viewpoint,
}

/// Does work that has nothing to report if it is stopped.
pub(crate) async fn unless_stopped<T>(
    stop: StopSignal<'_>,
    work: impl Future<Output = Result<T, Error>>,
) -> Result<T, Error> {
    tokio::select! {
        biased;
        () = stop => Err(Error::new("stopped before the load began")),
        done = work => done,
    }
}

impl Testbed {
    pub async fn prepare(scenario: &Scenario, server: ClientBuilder, worlds: &mut Worlds) -> Result<Self, Error> {
        scenario.validate()?;
        let client = server.clone().connect().await?;
        let info = client.info().await?;
        if scenario.durable && !info.features.iter().any(|feature| feature == "durable") {
            return Err(Error::new(
                "the run is to be durable, but the server does not say that it keeps worlds on disk",
            ));
        }
        worlds.prepare(scenario, &client).await?;
        let viewpoint = worlds.all[0].viewpoint(16.0 / 9.0).await?;
        Ok(Self { server: server.retry(false), info, worlds: worlds.all.clone(), viewpoint })
    }

    fn path(&self, group: &Viewers) -> CameraPath {
        group.path.clone().unwrap_or_else(|| CameraPath::around(self.viewpoint))
    }

    /// Has each world drawn once for each group, so that what only a first frame pays for is paid.
    pub async fn prime(&self, scenario: &Scenario) -> Result<(), Error> {
        for group in scenario.viewers.iter().chain(&scenario.renders).filter(|group| group.count > 0) {
            for world in &self.worlds {
                world.render(group.view_from(self.path(group).at(0, Duration::ZERO))).await?;
            }
        }
        Ok(())
    }

    /// Gives the editors their boxes, and every user a connection. Users are dealt out to the worlds group by group.
    async fn admit(&self, scenario: &Scenario, props: &[String]) -> Result<Vec<World>, Error> {
        for (group, props) in scenario.editors.iter().zip(props) {
            for (first, world) in (0..).zip(&self.worlds) {
                let editors = (first..group.count).step_by(self.worlds.len());
                if let Some(edit) = group.set_up(props, editors, self.viewpoint.target) {
                    world.edit(edit).await?;
                }
            }
        }
        let mut connections = Vec::new();
        for count in scenario.counts() {
            for number in 0..count as usize {
                let id = self.worlds[number % self.worlds.len()].id();
                connections.push(self.server.clone().connect().await?.world(id).await?);
            }
        }
        Ok(connections)
    }

    /// Takes the boxes of the last load away, for another.
    pub async fn clear(&self, scenario: &Scenario) -> Result<(), Error> {
        for (group, props) in scenario.editors.iter().zip(props(scenario)) {
            for world in self.worlds.iter().take(if group.drags_boxes() { group.count as usize } else { 0 }) {
                world.edit(Edit::new().despawn(&props).remove_mesh(&props)).await?;
            }
        }
        Ok(())
    }

    /// The future is boxed so that it is compiled here, and not in a caller that may not be optimised.
    pub fn load<'a>(&'a self, scenario: &'a Scenario, stop: StopSignal<'a>) -> Running<'a> {
        Box::pin(self.generate(scenario, stop))
    }

    async fn generate(&self, scenario: &Scenario, mut stop: StopSignal<'_>) -> Result<Report, Error> {
        let props = props(scenario);
        let mut connections =
            unless_stopped(stop.as_mut(), self.admit(scenario, &props)).await?.into_iter().enumerate();
        let (start, length) = (Instant::now(), scenario.warm_up + scenario.duration);
        let recorder = Arc::new(Recorder::new(start, scenario.warm_up, scenario.duration));
        let sightings: Vec<Arc<Sightings>> = self.worlds.iter().map(|_| Arc::default()).collect();
        let mut users = |count: u32, rate: f64| -> Vec<User> {
            let user = |(number, (serial, world))| User {
                number,
                serial,
                world,
                schedule: Schedule::new(start, length, scenario.ramp, rate, number, count),
                deadline: start + length + scenario.grace,
                recorder: recorder.clone(),
                sightings: sightings[number as usize % sightings.len()].clone(),
            };
            (0..count).zip(&mut connections).map(user).collect()
        };
        let mut tasks = JoinSet::new();
        for group in &scenario.viewers {
            for user in users(group.count, group.rate) {
                tasks.spawn(group.clone().stream(self.path(group), user));
            }
        }
        for group in &scenario.renders {
            for user in users(group.count, group.rate) {
                tasks.spawn(group.clone().call(self.path(group), user));
            }
        }
        for (group, props) in scenario.editors.iter().zip(&props) {
            for user in users(group.count, group.rate) {
                tasks.spawn(group.clone().stream(props.clone(), user));
            }
        }
        let mut probe = JoinSet::new();
        probe.spawn(recorder.clone().watch_generator());

        let second = Duration::from_secs(1);
        let mut seconds = interval_at(start + second, second);
        let interrupted = loop {
            tokio::select! {
                biased;
                () = &mut stop => break true,
                _ = seconds.tick() => (scenario.on_second)(&recorder.close_second()),
                ended = tasks.join_next() => match ended {
                    Some(ended) => ended.map_err(Error::new)?,
                    None => break false,
                },
            }
        };
        let setup = scenario.setup(self.worlds[0].client().url(), &self.info);
        Ok(recorder.report(setup, &scenario.thresholds, interrupted))
    }
}

/// The id of each group of editors' boxes.
fn props(scenario: &Scenario) -> Vec<String> {
    (0..scenario.editors.len()).map(|group| format!("load-{}-{group}", scenario.id)).collect()
}

impl Scenario {
    /// Runs the scenario. Every user has a connection of its own, and no request is retried.
    pub async fn run(&self, server: ClientBuilder) -> Result<Report, Error> {
        self.run_until(server, pending()).await
    }

    /// Runs the scenario until its end, or until `stop` is ready. Then the report has what was measured so far.
    pub async fn run_until(
        &self,
        server: ClientBuilder,
        stop: impl Future<Output = ()> + Send,
    ) -> Result<Report, Error> {
        let (mut worlds, mut stop) = (Worlds::default(), pin!(stop));
        let report = match unless_stopped(stop.as_mut(), Testbed::prepare(self, server, &mut worlds)).await {
            Ok(testbed) => testbed.load(self, stop).await,
            Err(error) => Err(error),
        };
        worlds.free().await;
        report
    }
}
