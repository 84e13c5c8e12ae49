//! Scenarios as TOML files.

use std::{
    collections::BTreeMap,
    num::NonZeroU32,
    path::{Path, PathBuf},
    time::Duration,
};

use serde::{Deserialize, Deserializer, de::Error as _};

use crate::{CameraPath, Editors, Error, Images, Scenario, Threshold, Viewers, path::Stop};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ScenarioFile {
    scene: Option<PathBuf>,
    world: Option<String>,
    worlds: Option<NonZeroU32>,
    #[serde(default)]
    durable: bool,
    duration: Option<Time>,
    warm_up: Option<Time>,
    ramp: Option<Time>,
    grace: Option<Time>,
    #[serde(default)]
    viewers: Vec<ViewersTable>,
    #[serde(default)]
    renders: Vec<ViewersTable>,
    #[serde(default)]
    editors: Vec<EditorsTable>,
    #[serde(default)]
    thresholds: BTreeMap<Threshold, f64>,
}

struct Time(Duration);

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let hint = |cause: &dyn std::fmt::Display| D::Error::custom(format_args!("{cause}; write a time like \"30s\""));
        let text = String::deserialize(deserializer).map_err(|_| hint(&"a time needs a unit"))?;
        humantime::parse_duration(&text).map(Self).map_err(|error| hint(&error))
    }
}

/// It is read from a list, since TOML would fill a plain array from a longer one and drop the rest.
#[derive(Deserialize)]
#[serde(try_from = "Vec<NonZeroU32>")]
struct Size(u32, u32);

impl TryFrom<Vec<NonZeroU32>> for Size {
    type Error = String;

    fn try_from(sides: Vec<NonZeroU32>) -> Result<Self, String> {
        match sides[..] {
            [width, height] => Ok(Self(width.get(), height.get())),
            _ => Err(format!("expected 2 numbers, not {}", sides.len())),
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ViewersTable {
    count: Option<u32>,
    rate: Option<f64>,
    size: Option<Size>,
    images: Option<Images>,
    path: Option<Vec<Stop>>,
    tour: Option<PathBuf>,
    #[serde(default)]
    lockstep: bool,
    #[serde(default)]
    ambient_occlusion: bool,
    #[serde(default)]
    shadows: bool,
    #[serde(default)]
    soft_shadows: bool,
    #[serde(default)]
    antialias: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct EditorsTable {
    count: Option<u32>,
    rate: Option<f64>,
    entities: Option<NonZeroU32>,
}

/// Calls a builder's method when the file gives its value.
fn given<B, T>(builder: B, value: Option<T>, set: fn(B, T) -> B) -> B {
    value.into_iter().fold(builder, set)
}

impl ViewersTable {
    fn build(self, folder: &Path) -> Result<Viewers, Error> {
        let path = match (self.path, self.tour) {
            (Some(_), Some(_)) => return Err(Error::new("a group has both `path` and `tour`")),
            (Some(stops), _) => Some(CameraPath::through(stops.iter().map(|at| (at.eye.0, at.target.0)))?),
            (_, tour) => tour.map(|tour| CameraPath::tour(folder.join(tour))).transpose()?,
        };
        let mut viewers = Viewers::new(self.count.unwrap_or(1)).lockstep(self.lockstep).view(|view| {
            let view = if self.soft_shadows { view.soft_shadows() } else { view.shadows(self.shadows) };
            view.ambient_occlusion(self.ambient_occlusion).antialias(self.antialias)
        });
        viewers = given(viewers, self.size, |viewers, Size(width, height)| viewers.size(width, height));
        Ok(given(given(given(viewers, self.rate, Viewers::rate), self.images, Viewers::images), path, Viewers::path))
    }
}

impl Scenario {
    /// Reads a TOML file. Paths in it are relative to the file.
    pub fn open(file: impl AsRef<Path>) -> Result<Self, Error> {
        let file = file.as_ref();
        let text = std::fs::read_to_string(file).map_err(|error| Error::in_file(file, error))?;
        parse(&text, file.parent().unwrap_or(Path::new(""))).map_err(|error| Error::in_file(file, error))
    }
}

fn parse(text: &str, folder: &Path) -> Result<Scenario, Error> {
    let file: ScenarioFile = toml::from_str(text).map_err(Error::new)?;
    let mut scenario = match (file.scene, file.world) {
        (Some(scene), None) => Scenario::in_scene(folder.join(scene)),
        (None, Some(world)) => Scenario::in_world(world),
        _ => return Err(Error::new("give either a `scene` or a `world`")),
    };
    scenario = given(scenario.durable(file.durable), file.worlds.map(NonZeroU32::get), Scenario::worlds);
    let times = [
        (file.duration, &mut scenario.duration),
        (file.warm_up, &mut scenario.warm_up),
        (file.ramp, &mut scenario.ramp),
        (file.grace, &mut scenario.grace),
    ];
    for (written, time) in times {
        *time = written.map_or(*time, |written| written.0);
    }
    let build =
        |tables: Vec<ViewersTable>| tables.into_iter().map(|table| table.build(folder)).collect::<Result<_, _>>();
    (scenario.viewers, scenario.renders) = (build(file.viewers)?, build(file.renders)?);
    for table in file.editors {
        let editors = given(Editors::new(table.count.unwrap_or(1)), table.rate, Editors::rate);
        scenario.editors.push(given(editors, table.entities.map(NonZeroU32::get), Editors::entities));
    }
    scenario.thresholds.extend(file.thresholds);
    scenario.validate().map(|()| scenario)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scenario_reads_as_windows_saves_it() {
        let text = "\u{feff}world = \"w\"\r\nduration = \"2m\"\r\n[[viewers]]\r\nrate = 12\r\n[thresholds]\r\nframe_p99_ms = 50\r\n";
        let scenario = parse(text, Path::new("")).unwrap();
        assert_eq!((scenario.duration.as_secs(), scenario.viewers[0].rate), (120, 12.0));
        assert_eq!(Vec::from_iter(scenario.thresholds), [(Threshold::FrameP99Ms, 50.0), (Threshold::MaxErrors, 0.0)]);
    }

    #[test]
    fn mistakes_are_named() {
        let mistakes = [
            ("duration = 30", "line 2"),
            ("duration = 30", "like \"30s\""),
            ("[[viewers]]\ncuont = 2", "line 3"),
            ("[[viewers]]\nsize = [1,280, 720]", "line 3"),
            ("[[viewers]]\nsize = [1,280, 720]", "2 numbers, not 3"),
            ("[[viewers]]\npath = [{ eye = [0, 0,5, 2], target = [0, 0, 0] }]", "line 3"),
            ("[[viewers]]\npath = [{ eye = [0, 0,5, 2], target = [0, 0, 0] }]", "3 numbers, not 4"),
            ("worlds = 0", "line 2"),
            ("[[viewers]]\nrate = 0", "`rate`"),
            ("[[viewers]]\npath = []", "at least one stop"),
            ("[thresholds]\nframe_p98_ms = 1", "frame_p99_ms"),
            ("", "not 0"),
        ];
        for (mistake, cause) in mistakes {
            let message = parse(&format!("world = \"w\"\n{mistake}"), Path::new("")).err().unwrap().to_string();
            assert!(message.contains(cause), "{message}");
        }
    }
}
