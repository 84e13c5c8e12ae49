//! Sets the world up, lets the users loose, and cleans up after them.

use std::{sync::Arc, time::Duration};

use oriel_client::{ClientBuilder, Edit, World};
use tokio::{
    task::JoinSet,
    time::{Instant, interval_at},
};

use crate::{CameraPath, Error, Report, Scenario, record::Recorder, scenario::Place, schedule::Schedule, users::User};

impl Scenario {
    /// Runs it. Every user has a connection of its own, and no request is retried.
    pub async fn run(&self, server: ClientBuilder) -> Result<Report, Error> {
        self.validate()?;
        let client = server.clone().connect().await?;
        let world = match &self.place {
            Place::World(id) => client.world(id).await?,
            Place::Scene(file) => {
                let world = client.temporary_world().await?;
                world.import(file).await.map_err(|error| Error::in_file(file, error))?;
                world
            }
        };
        let run = uuid::Uuid::new_v4();
        let props: Vec<_> = (0..self.editors.len()).map(|group| format!("load-{run}-{group}")).collect();
        let report = self.load(&world, server.retry(false), &props).await;
        // The server may be gone by now, which the report tells.
        if matches!(self.place, Place::Scene(_)) {
            let _ = world.delete().await;
        } else {
            for id in &props {
                let _ = world.edit(Edit::new().despawn(id).remove_mesh(id)).await;
            }
        }
        report
    }

    async fn load(&self, world: &World, server: ClientBuilder, props: &[String]) -> Result<Report, Error> {
        let viewpoint = world.viewpoint(16.0 / 9.0).await?;
        for edit in self.editors.iter().zip(props).filter_map(|(group, id)| group.set_up(id, viewpoint.target)) {
            world.edit(edit).await?;
        }
        let counts = self.viewers.iter().chain(&self.renders).map(|group| group.count);
        let mut worlds = Vec::new();
        for _ in 0..counts.chain(self.editors.iter().map(|group| group.count)).sum() {
            worlds.push(server.clone().connect().await?.world(world.id()).await?);
        }

        let (start, length) = (Instant::now(), self.warm_up + self.duration);
        let recorder = Arc::new(Recorder::new(start, self.warm_up, self.duration));
        let mut users = |count: u32, rate: f64| -> Vec<User> {
            let user = |(number, world)| User {
                number,
                world,
                schedule: Schedule::new(start, length, self.ramp, rate, number, count),
                deadline: start + length + self.grace,
                recorder: recorder.clone(),
            };
            (0..count).zip(worlds.drain(..count as usize)).map(user).collect()
        };
        let path = |given: &Option<CameraPath>| given.clone().unwrap_or_else(|| CameraPath::around(viewpoint));
        let mut tasks = JoinSet::new();
        for group in &self.viewers {
            for user in users(group.count, group.rate) {
                tasks.spawn(group.clone().stream(path(&group.path), user));
            }
        }
        for group in &self.renders {
            for user in users(group.count, group.rate) {
                tasks.spawn(group.clone().call(path(&group.path), user));
            }
        }
        for (group, props) in self.editors.iter().zip(props) {
            for user in users(group.count, group.rate) {
                tasks.spawn(group.clone().stream(props.clone(), user));
            }
        }

        let second = Duration::from_secs(1);
        let mut seconds = interval_at(start + second, second);
        loop {
            tokio::select! {
                _ = seconds.tick() => (self.on_second)(&recorder.close_second()),
                ended = tasks.join_next() => match ended {
                    Some(ended) => ended.map_err(Error::new)?,
                    None => return Ok(recorder.report(&self.thresholds)),
                },
            }
        }
    }
}
