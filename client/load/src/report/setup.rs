//! What a run was made with, so that two reports can be told apart.

use std::collections::BTreeMap;

use oriel_client::v1;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Editors, Scenario, Viewers, scenario::Place};

/// The scenario, the server and the machine of a run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Setup {
    /// Under the keys of a scenario's file, with times in seconds.
    pub scenario: Value,
    /// The server's address.
    pub server: String,
    /// Its version.
    pub server_version: String,
    /// What it draws with, if anything.
    pub adapter: String,
    /// That adapter's driver.
    pub driver: String,
    /// The version of the load generator.
    pub generator_version: String,
    /// The cores of the generator's machine, which a private server shares.
    pub cores: usize,
}

impl Setup {
    pub(crate) fn new(scenario: &Scenario, url: &str, info: &v1::GetServerInfoResponse) -> Self {
        let viewers = |groups: &[Viewers]| Vec::from_iter(groups.iter().filter_map(Viewers::describe));
        let mut described = json!({
            "worlds": scenario.worlds, "durable": scenario.durable,
            "duration": scenario.duration.as_secs_f64(), "warm_up": scenario.warm_up.as_secs_f64(),
            "ramp": scenario.ramp.as_secs_f64(), "grace": scenario.grace.as_secs_f64(),
            "viewers": viewers(&scenario.viewers), "renders": viewers(&scenario.renders),
            "editors": Vec::from_iter(scenario.editors.iter().filter_map(Editors::describe)),
            "thresholds": scenario.thresholds,
        });
        match &scenario.place {
            Place::Scene(file) => described["scene"] = json!(file.to_string_lossy()),
            Place::World(id) => (described["world"], described["copied"]) = (json!(id), json!(scenario.makes_worlds())),
        }
        let adapter = info.adapter.clone().unwrap_or_default();
        Self {
            scenario: described,
            server: url.to_owned(),
            server_version: info.version.clone(),
            adapter: adapter.name,
            driver: adapter.driver,
            generator_version: env!("CARGO_PKG_VERSION").to_owned(),
            cores: std::thread::available_parallelism().map_or(1, usize::from),
        }
    }

    /// Each fact as text, by a path such as `scenario.viewers.0.rate`.
    pub(super) fn facts(&self) -> BTreeMap<String, String> {
        let mut facts = BTreeMap::new();
        let mut open = vec![(String::new(), json!(self))];
        while let Some((path, value)) = open.pop() {
            let below = |key: &dyn std::fmt::Display| format!("{path}.{key}").trim_start_matches('.').to_owned();
            match value {
                Value::Object(fields) => open.extend(fields.into_iter().map(|(key, value)| (below(&key), value))),
                Value::Array(groups) if groups.iter().all(Value::is_object) => {
                    open.extend(groups.into_iter().enumerate().map(|(at, group)| (below(&at), group)));
                }
                Value::String(text) => drop(facts.insert(path, text)),
                other => drop(facts.insert(path, other.to_string())),
            }
        }
        facts
    }
}
