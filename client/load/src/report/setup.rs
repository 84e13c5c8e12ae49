//! What a run was made with, so that two reports can be told apart.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// The scenario, the server and the machine of a run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Setup {
    /// The scenario under the keys that its file would have, with times in seconds.
    pub scenario: Value,
    /// The server's address.
    pub server: String,
    /// The server's version.
    pub server_version: String,
    /// The adapter that the server draws with, if it has one.
    pub adapter: String,
    /// The driver of the server's adapter.
    pub driver: String,
    /// The version of the load generator.
    pub generator_version: String,
    /// The cores of the generator's machine, which a private server shares.
    pub cores: usize,
}

impl Setup {
    /// Lists each fact as text, by a path such as `scenario.viewers.0.rate`.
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
