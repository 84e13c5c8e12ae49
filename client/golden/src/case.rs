//! One case, as a suite's file writes it.

use std::{num::NonZeroU32, path::PathBuf};

use glam::Vec4;
use oriel_client::{Camera, View, json, v1};
use serde::{Deserialize, Deserializer, de::Error as _};

use crate::{compare::Tolerance, expect::Expectations, picture::Output};

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Case {
    pub name: String,
    pub scene: Option<PathBuf>,
    pub environment: Option<PathBuf>,
    #[serde(default)]
    pub edits: Vec<TomlOp>,
    eye: Option<[f32; 3]>,
    target: Option<[f32; 3]>,
    up: Option<[f32; 3]>,
    /// The name of a camera node, in place of `eye` and `target`.
    pub camera: Option<String>,
    fov_y_degrees: Option<f32>,
    orthographic_height: Option<f32>,
    #[serde(default)]
    path: Vec<Stop>,
    size: Option<[NonZeroU32; 2]>,
    #[serde(default = "colour_only")]
    pub outputs: Vec<Output>,
    #[serde(default)]
    options: Options,
    #[serde(default)]
    pub tolerance: Tolerance,
    #[serde(default)]
    pub expect: Expectations,
}

fn colour_only() -> Vec<Output> {
    vec![Output::Color]
}

/// An op in the shape of its protobuf JSON.
#[derive(Clone, Debug)]
pub(crate) struct TomlOp(pub v1::Op);

impl<'de> Deserialize<'de> for TomlOp {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        json::from_value(&Deserialize::deserialize(deserializer)?).map(Self).map_err(D::Error::custom)
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Stop {
    eye: [f32; 3],
    target: [f32; 3],
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Options {
    ambient_occlusion: bool,
    shadows: bool,
    antialias: bool,
    pixel_error: Option<f32>,
    exposure: Option<f32>,
    background: Option<[f32; 4]>,
    show_environment: bool,
    #[serde(deserialize_with = "culling")]
    culling: v1::Culling,
    #[serde(deserialize_with = "tone_mapping")]
    tone_mapping: v1::ToneMapping,
    #[serde(deserialize_with = "debug_view")]
    debug_view: v1::DebugView,
}

/// Reads a value of the protocol by its short name: "frustum_only" for `CULLING_FRUSTUM_ONLY`.
macro_rules! short_names {
    ($($function:ident: $enum:ty;)+) => {$(
        fn $function<'de, D: Deserializer<'de>>(deserializer: D) -> Result<$enum, D::Error> {
            let given = String::deserialize(deserializer)?;
            let values = || (1..).map_while(|number| <$enum>::try_from(number).ok());
            let name = |value: $enum| value.as_str_name()[stringify!($function).len() + 1..].to_lowercase();
            values().find(|&value| name(value) == given).ok_or_else(|| {
                let names: Vec<_> = values().map(name).collect();
                D::Error::custom(format_args!("unknown value `{given}`, expected one of {}", names.join(", ")))
            })
        }
    )+};
}

short_names! {
    culling: v1::Culling;
    tone_mapping: v1::ToneMapping;
    debug_view: v1::DebugView;
}

impl Case {
    /// What the types alone cannot refuse.
    pub fn validate(&self) -> Result<(), &'static str> {
        let faults = [
            (self.name.trim().is_empty(), "`name` is empty"),
            (self.scene.is_none() && self.edits.is_empty(), "it needs a `scene`, or `edits` that build one"),
            (self.eye.is_some() != self.target.is_some(), "`eye` and `target` go together"),
            (self.camera.is_some() && self.eye.is_some(), "it has both `camera` and `eye`"),
            (
                self.camera.is_none() && self.eye.is_none() && self.path.is_empty(),
                "it needs `eye` and `target`, a `camera` or a `path`",
            ),
            (
                self.fov_y_degrees.is_some() && self.orthographic_height.is_some(),
                "it has both `fov_y_degrees` and `orthographic_height`",
            ),
            (self.outputs.is_empty() && self.expect.is_empty(), "with no `outputs` and no `expect` it checks nothing"),
        ];
        faults.into_iter().find(|(faulty, _)| *faulty).map_or(Ok(()), |(_, fault)| Err(fault))
    }

    /// Every camera in order, at least one. Only the last is compared.
    pub fn cameras(&self, camera_entity: Option<String>) -> Vec<Camera> {
        let own = self.eye.zip(self.target).map(|(eye, target)| Stop { eye, target });
        let look = |Stop { eye, target }| match self.up {
            Some(up) => Camera::look_at_with_up(eye, target, up),
            None => Camera::look_at(eye, target),
        };
        let lens = |camera: Camera| match (self.fov_y_degrees, self.orthographic_height) {
            (Some(degrees), _) => camera.fov_y(degrees.to_radians()),
            (_, Some(height)) => camera.orthographic(height),
            _ => camera,
        };
        self.path.iter().copied().chain(own).map(look).chain(camera_entity.map(Camera::entity)).map(lens).collect()
    }

    /// Without outputs.
    pub fn view(&self, camera: Camera) -> View {
        let [width, height] = self.size.map_or([1280, 720], |size| size.map(NonZeroU32::get));
        let given = &self.options;
        View::new(camera).size(width, height).shadows(given.shadows).options(|options| {
            options.ambient_occlusion = given.ambient_occlusion;
            options.antialias = given.antialias;
            options.pixel_error = given.pixel_error;
            options.exposure = given.exposure;
            options.background = given.background.map(|rgba| Vec4::from(rgba).into());
            options.show_environment = given.show_environment;
            options.set_culling(given.culling);
            options.set_tone_mapping(given.tone_mapping);
            options.set_debug_view(given.debug_view);
        })
    }
}
