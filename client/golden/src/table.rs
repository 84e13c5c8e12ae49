//! The keys of a case as a suite's file writes them. The top of the file takes the same keys, as defaults.

use std::{num::NonZeroU32, path::PathBuf};

use glam::{Vec3, Vec4};
use oriel_client::{Camera, View, json::OpsFile, v1};
use serde::{Deserialize, Deserializer, de::Error as _};
use toml::Spanned;

use crate::{
    case::{Case, CaseLens, Pose},
    compare::Tolerance,
    expect::Expectations,
    picture::Output,
};

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Table {
    pub name: Option<String>,
    pub scene: Option<PathBuf>,
    environment: Option<PathBuf>,
    edits: Option<Vec<TomlOp>>,
    animation: Option<ClipName>,
    time: Option<f64>,
    variant: Option<String>,
    eye: Option<ExactArray<f64, 3>>,
    target: Option<ExactArray<f64, 3>>,
    up: Option<ExactArray<f32, 3>>,
    camera: Option<String>,
    fov_y_degrees: Option<f32>,
    orthographic_height: Option<f32>,
    path: Option<Vec<PathPoint>>,
    size: Option<ExactArray<NonZeroU32, 2>>,
    outputs: Option<Vec<Output>>,
    options: CaseOptions,
    tolerance: Tolerance,
    expect: Expectations,
    /// Only the top level of the file has cases.
    pub case: Vec<Spanned<Table>>,
}

/// An array of just this length. TOML would fill a plain array from a longer one, and drop the rest.
#[derive(Clone, Copy)]
struct ExactArray<T, const N: usize>([T; N]);

impl<'de, T: Deserialize<'de>, const N: usize> Deserialize<'de> for ExactArray<T, N> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let refusal = |given: Vec<T>| D::Error::custom(format_args!("expected {N} numbers, not {}", given.len()));
        Vec::deserialize(deserializer)?.try_into().map(Self).map_err(refusal)
    }
}

/// An op, as an ops file has it.
#[derive(Clone, Debug)]
struct TomlOp(v1::Op);

impl<'de> Deserialize<'de> for TomlOp {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = format!("[{}]", serde_json::Value::deserialize(deserializer)?);
        // The op's place in that text means nothing to the user. TOML adds its place in the suite.
        let refusal =
            |error: String| D::Error::custom(error.replacen("ops[0]", "op", 1).replacen(", on line 1", "", 1));
        let edit = OpsFile::new(&text).and_then(|file| file.read());
        edit.map(|mut edit| Self(edit.ops.remove(0))).map_err(|error| refusal(error.to_string()))
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
struct PathPoint {
    eye: ExactArray<f64, 3>,
    target: ExactArray<f64, 3>,
}

#[derive(Clone, Deserialize)]
#[serde(untagged, expecting = "expected the name or the index of an animation")]
enum ClipName {
    Name(String),
    Index(u32),
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct CaseOptions {
    ambient_occlusion: Option<bool>,
    shadows: Option<bool>,
    soft_shadows: Option<bool>,
    sun: Option<ExactArray<f32, 3>>,
    ground: Option<bool>,
    antialias: Option<bool>,
    pixel_error: Option<f32>,
    exposure: Option<f32>,
    background: Option<ExactArray<f32, 4>>,
    show_environment: Option<bool>,
    #[serde(deserialize_with = "culling")]
    culling: Option<v1::Culling>,
    #[serde(deserialize_with = "tone_mapping")]
    tone_mapping: Option<v1::ToneMapping>,
    #[serde(deserialize_with = "debug_view")]
    debug_view: Option<v1::DebugView>,
}

/// Reads a value of the protocol by its short name: "frustum_only" for `CULLING_FRUSTUM_ONLY`.
macro_rules! short_names {
    ($($function:ident: $enum:ty;)+) => {$(
        fn $function<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<$enum>, D::Error> {
            let given = String::deserialize(deserializer)?;
            let values = || (1..).map_while(|number| <$enum>::try_from(number).ok());
            let name = |value: $enum| value.as_str_name()[stringify!($function).len() + 1..].to_lowercase();
            values().find(|&value| name(value) == given).map(Some).ok_or_else(|| {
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

impl CaseOptions {
    fn or(self, defaults: Self) -> Self {
        Self {
            ambient_occlusion: self.ambient_occlusion.or(defaults.ambient_occlusion),
            shadows: self.shadows.or(defaults.shadows),
            soft_shadows: self.soft_shadows.or(defaults.soft_shadows.filter(|_| self.shadows.is_none())),
            sun: self.sun.or(defaults.sun),
            ground: self.ground.or(defaults.ground),
            antialias: self.antialias.or(defaults.antialias),
            pixel_error: self.pixel_error.or(defaults.pixel_error),
            exposure: self.exposure.or(defaults.exposure),
            background: self.background.or(defaults.background),
            show_environment: self.show_environment.or(defaults.show_environment),
            culling: self.culling.or(defaults.culling),
            tone_mapping: self.tone_mapping.or(defaults.tone_mapping),
            debug_view: self.debug_view.or(defaults.debug_view),
        }
    }

    fn apply(self, view: View) -> View {
        let view = view.shadows(self.shadows.unwrap_or(self.sun.is_some() || self.ground == Some(true)));
        let view = if self.soft_shadows == Some(true) { view.soft_shadows() } else { view };
        view.ground(self.ground.unwrap_or_default()).options(|options| {
            options.sun = self.sun.map(|towards| Vec3::from(towards.0).into());
            options.ambient_occlusion = self.ambient_occlusion.unwrap_or_default();
            options.antialias = self.antialias.unwrap_or_default();
            options.pixel_error = self.pixel_error;
            options.exposure = self.exposure;
            options.background = self.background.map(|rgba| Vec4::from(rgba.0).into());
            options.show_environment = self.show_environment.unwrap_or_default();
            options.set_culling(self.culling.unwrap_or_default());
            options.set_tone_mapping(self.tone_mapping.unwrap_or_default());
            options.set_debug_view(self.debug_view.unwrap_or_default());
        })
    }
}

impl Table {
    /// Fills in what it leaves out. A camera node, or a lens, replaces the default's of either kind.
    pub fn or(self, defaults: &Self) -> Self {
        let mut defaults = defaults.clone();
        if self.camera.is_some() {
            (defaults.eye, defaults.target) = (None, None);
        }
        if self.eye.is_some() {
            defaults.camera = None;
        }
        if self.fov_y_degrees.or(self.orthographic_height).is_some() {
            (defaults.fov_y_degrees, defaults.orthographic_height) = (None, None);
        }
        Self {
            name: self.name,
            scene: self.scene.or(defaults.scene),
            environment: self.environment.or(defaults.environment),
            edits: self.edits.or(defaults.edits),
            animation: self.animation.or(defaults.animation),
            time: self.time.or(defaults.time),
            variant: self.variant.or(defaults.variant),
            eye: self.eye.or(defaults.eye),
            target: self.target.or(defaults.target),
            up: self.up.or(defaults.up),
            camera: self.camera.or(defaults.camera),
            fov_y_degrees: self.fov_y_degrees.or(defaults.fov_y_degrees),
            orthographic_height: self.orthographic_height.or(defaults.orthographic_height),
            path: self.path.or(defaults.path),
            size: self.size.or(defaults.size),
            outputs: self.outputs.or(defaults.outputs),
            options: self.options.or(defaults.options),
            tolerance: self.tolerance.or(defaults.tolerance),
            expect: self.expect.or(defaults.expect),
            case: self.case,
        }
    }

    /// Refuses the mistakes that the types alone cannot.
    pub fn validate(&self) -> Result<(), &'static str> {
        let no_edits = self.edits.as_ref().is_none_or(Vec::is_empty);
        let no_outputs = self.outputs.as_ref().is_some_and(Vec::is_empty);
        let no_camera = self.eye.is_none() && self.camera.is_none() && self.path.as_ref().is_none_or(Vec::is_empty);
        let faults = [
            (!self.case.is_empty(), "a case cannot hold cases"),
            (self.name.as_ref().is_some_and(|name| name.trim().is_empty()), "`name` is empty"),
            (self.scene.is_none() && no_edits, "it needs a `scene`, or `edits` that build one"),
            (self.scene.is_none() && self.name.is_none(), "without a `scene` it needs a `name`"),
            (self.eye.is_some() != self.target.is_some(), "`eye` and `target` go together"),
            (self.camera.is_some() && self.eye.is_some(), "it has both `camera` and `eye`"),
            (self.up.is_some() && no_camera, "`up` needs `eye` and `target`"),
            (
                self.fov_y_degrees.is_some() && self.orthographic_height.is_some(),
                "it has both `fov_y_degrees` and `orthographic_height`",
            ),
            (no_outputs && self.expect.is_blank(), "`expect.blank` needs `outputs`"),
            (no_outputs && self.expect.is_empty(), "with no `outputs` and no `expect` it checks nothing"),
        ];
        faults.into_iter().find(|(faulty, _)| *faulty).map_or(Ok(()), |(_, fault)| Err(fault))
    }

    /// The case that these keys make of one scene.
    pub fn to_case(&self, name: String, scene: Option<PathBuf>) -> Case {
        let look = |PathPoint { eye, target }| match self.up {
            Some(up) => Camera::look_at_exact(eye.0, target.0).up(up.0),
            None => Camera::look_at_exact(eye.0, target.0),
        };
        let own = self.eye.zip(self.target).map(|(eye, target)| PathPoint { eye, target });
        let mut path: Vec<_> = self.path.iter().flatten().copied().chain(own).map(look).collect();
        let pose = match &self.camera {
            Some(node) => Pose::Node(node.clone()),
            None => path.pop().map_or(Pose::Automatic, Pose::Given),
        };
        let degrees = self.fov_y_degrees.map(|degrees| CaseLens::FovY(degrees.to_radians()));
        let [width, height] = self.size.map_or([1280, 720], |size| size.0.map(NonZeroU32::get));
        let animation = match &self.animation {
            Some(ClipName::Name(name)) => Some(name.clone()),
            Some(ClipName::Index(index)) => Some(index.to_string()),
            // A time means the first clip, unless edits say what plays.
            None => self.time.filter(|_| self.edits.as_ref().is_none_or(Vec::is_empty)).map(|_| "0".into()),
        };
        Case {
            name,
            scene,
            animation,
            variant: self.variant.clone(),
            environment: self.environment.clone(),
            edits: self.edits.iter().flatten().map(|op| op.0.clone()).collect(),
            path,
            pose,
            lens: degrees.or(self.orthographic_height.map(CaseLens::Orthographic)),
            view: self
                .options
                .apply(View::from(v1::View::default()).size(width, height).time(self.time.unwrap_or(0.0))),
            outputs: self.outputs.clone().unwrap_or(vec![Output::Color]).into_iter().collect(),
            tolerance: self.tolerance,
            expect: self.expect.clone(),
        }
    }
}
