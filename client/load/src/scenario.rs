use std::{collections::BTreeMap, path::PathBuf, sync::Arc, time::Duration};

use oriel_client::v1;
use serde_json::json;

use crate::{Editors, Error, Second, Setup, Step, Threshold, Viewers};

pub(crate) const MAX_USERS: u64 = 100_000;
const MAX_LENGTH: Duration = Duration::from_secs(7 * 24 * 3600);

#[derive(Clone)]
pub(crate) enum WorldSource {
    Scene(PathBuf),
    World(String),
}

/// Who does what in which worlds, for how long, and what counts as a pass.
#[derive(Clone)]
#[must_use]
pub struct Scenario {
    /// It sets the boxes apart from whatever the scene holds.
    pub(crate) id: uuid::Uuid,
    pub(crate) place: WorldSource,
    pub(crate) worlds: u32,
    pub(crate) durable: bool,
    pub(crate) viewers: Vec<Viewers>,
    pub(crate) renders: Vec<Viewers>,
    pub(crate) editors: Vec<Editors>,
    pub(crate) duration: Duration,
    pub(crate) warm_up: Duration,
    pub(crate) ramp: Duration,
    pub(crate) grace: Duration,
    pub(crate) thresholds: BTreeMap<Threshold, f64>,
    pub(crate) on_second: Arc<dyn Fn(&Second) + Send + Sync>,
    pub(crate) on_step: Arc<dyn Fn(&Step) + Send + Sync>,
}

impl Scenario {
    fn new(place: WorldSource) -> Self {
        Self {
            id: uuid::Uuid::new_v4(),
            place,
            worlds: 1,
            durable: false,
            viewers: Vec::new(),
            renders: Vec::new(),
            editors: Vec::new(),
            duration: Duration::from_secs(10),
            warm_up: Duration::from_secs(1),
            ramp: Duration::ZERO,
            grace: Duration::from_secs(10),
            thresholds: BTreeMap::from([(Threshold::MaxErrors, 0.0)]),
            on_second: Arc::new(|_| {}),
            on_step: Arc::new(|_| {}),
        }
    }

    /// Makes a scenario that runs in a temporary world that holds this glTF file.
    pub fn in_scene(file: impl Into<PathBuf>) -> Self {
        Self::new(WorldSource::Scene(file.into()))
    }

    /// Makes a scenario that runs in a world that is on the server already. Editors that drag boxes would change that
    /// world, so with them the run is in a copy.
    pub fn in_world(id: impl Into<String>) -> Self {
        Self::new(WorldSource::World(id.into()))
    }

    /// Makes this many worlds of the same content, and deals each group's users out among them. The default is 1.
    pub fn worlds(self, worlds: u32) -> Self {
        Self { worlds, ..self }
    }

    /// Runs in worlds of its own that are kept on disk, so that edits wait for it. By default they are in memory.
    pub fn durable(self, durable: bool) -> Self {
        Self { durable, ..self }
    }

    /// Whether it needs a server that keeps worlds on disk.
    pub fn is_durable(&self) -> bool {
        self.durable
    }

    /// Adds viewers that each keep a stream open.
    pub fn viewers(mut self, viewers: Viewers) -> Self {
        self.viewers.push(viewers);
        self
    }

    /// Adds viewers that ask for each frame with a call of its own.
    pub fn renders(mut self, viewers: Viewers) -> Self {
        self.renders.push(viewers);
        self
    }

    /// Adds editors.
    pub fn editors(mut self, editors: Editors) -> Self {
        self.editors.push(editors);
        self
    }

    /// Sets how long the load is measured, after the warm-up. The default is 10 s.
    pub fn duration(self, duration: Duration) -> Self {
        Self { duration, ..self }
    }

    /// How long the load runs before it is measured. The default is 1 s. Errors count from the start.
    pub fn warm_up(self, warm_up: Duration) -> Self {
        Self { warm_up, ..self }
    }

    /// Lets each group's users join one by one over this long, from the start. By default all start at once.
    pub fn ramp(self, ramp: Duration) -> Self {
        Self { ramp, ..self }
    }

    /// How long answers are waited for after the end, before they count as `DeadlineExceeded`. The default is 10 s.
    pub fn grace(self, grace: Duration) -> Self {
        Self { grace, ..self }
    }

    /// Sets a bound for a pass. By default there is one: no errors.
    pub fn threshold(mut self, threshold: Threshold, limit: f64) -> Self {
        self.thresholds.insert(threshold, limit);
        self
    }

    /// Calls back with each second's figures as the run goes.
    pub fn on_second(self, callback: impl Fn(&Second) + Send + Sync + 'static) -> Self {
        Self { on_second: Arc::new(callback), ..self }
    }

    /// Calls back as each step of a search for capacity ends.
    pub fn on_step(self, callback: impl Fn(&Step) + Send + Sync + 'static) -> Self {
        Self { on_step: Arc::new(callback), ..self }
    }

    /// The size of each group: viewers, renders, editors.
    pub(crate) fn counts(&self) -> Vec<u32> {
        let viewers = self.viewers.iter().chain(&self.renders).map(|group| group.count);
        viewers.chain(self.editors.iter().map(|group| group.count)).collect()
    }

    pub(crate) fn makes_worlds(&self) -> bool {
        let has_boxes = self.editors.iter().any(|group| group.count > 0 && group.drags_boxes());
        matches!(self.place, WorldSource::Scene(_)) || has_boxes || self.worlds > 1 || self.durable
    }

    /// Describes the run's set-up for its report.
    pub(crate) fn setup(&self, url: &str, info: &v1::GetServerInfoResponse) -> Setup {
        let viewers = |groups: &[Viewers]| Vec::from_iter(groups.iter().filter_map(Viewers::describe));
        let mut described = json!({
            "worlds": self.worlds, "durable": self.durable,
            "duration": self.duration.as_secs_f64(), "warm_up": self.warm_up.as_secs_f64(),
            "ramp": self.ramp.as_secs_f64(), "grace": self.grace.as_secs_f64(),
            "viewers": viewers(&self.viewers), "renders": viewers(&self.renders),
            "editors": Vec::from_iter(self.editors.iter().filter_map(Editors::describe)),
            "thresholds": self.thresholds,
        });
        match &self.place {
            WorldSource::Scene(file) => described["scene"] = json!(file.to_string_lossy()),
            WorldSource::World(id) => {
                (described["world"], described["copied"]) = (json!(id), json!(self.makes_worlds()))
            }
        }
        let adapter = info.adapter.clone().unwrap_or_default();
        Setup {
            scenario: described,
            server: url.to_owned(),
            server_version: info.version.clone(),
            adapter: adapter.name,
            driver: adapter.driver,
            generator_version: env!("CARGO_PKG_VERSION").to_owned(),
            cores: std::thread::available_parallelism().map_or(1, usize::from),
        }
    }

    pub(crate) fn validate(&self) -> Result<(), Error> {
        let viewers = self.viewers.iter().chain(&self.renders).map(|group| (group.count, group.rate));
        let groups: Vec<_> = viewers.chain(self.editors.iter().map(|group| (group.count, group.rate))).collect();
        let users: u64 = groups.iter().map(|&(count, _)| u64::from(count)).sum();
        if !(1..=MAX_USERS).contains(&users) {
            return Err(Error::new(format_args!(
                "a scenario has 1 to {MAX_USERS} viewers, renders and editors, not {users}"
            )));
        }
        if self.worlds == 0 {
            return Err(Error::new("a scenario has at least one world"));
        }
        if let Some((_, rate)) = groups.iter().find(|(_, rate)| !(0.001..=100_000.0).contains(rate)) {
            return Err(Error::new(format_args!("a `rate` is from 0.001 to 100000 a second, not {rate}")));
        }
        if self.duration.is_zero()
            || [self.duration, self.warm_up, self.ramp, self.grace].iter().any(|&t| t > MAX_LENGTH)
        {
            return Err(Error::new("`duration` must be above zero, and no time longer than a week"));
        }
        if self.ramp > self.warm_up + self.duration {
            return Err(Error::new("the `ramp` is longer than the run, so some users would never join"));
        }
        match self.thresholds.values().find(|limit| limit.is_nan() || **limit < 0.0) {
            Some(limit) => Err(Error::new(format_args!("a threshold is 0 or more, not {limit}"))),
            None => Ok(()),
        }
    }
}
