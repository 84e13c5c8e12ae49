//! One picture to draw, and what to hold it against.

use std::{collections::BTreeSet, path::PathBuf};

use oriel_client::{Camera, View, World, v1};

use crate::{Error, compare::Tolerance, expect::Expectations, picture::Output};

#[derive(Clone, Debug)]
pub(crate) struct Case {
    pub name: String,
    pub scene: Option<PathBuf>,
    pub environment: Option<PathBuf>,
    pub edits: Vec<v1::Op>,
    /// The name or the index of the clip that plays.
    pub animation: Option<String>,
    pub variant: Option<String>,
    /// The cameras that are walked before the one that is compared.
    pub path: Vec<Camera>,
    pub pose: Pose,
    pub lens: Option<CaseLens>,
    /// The size and the options, with no camera and no outputs.
    pub view: View,
    pub outputs: BTreeSet<Output>,
    pub tolerance: Tolerance,
    pub expect: Expectations,
}

#[derive(Clone, Debug)]
pub(crate) enum Pose {
    Given(Camera),
    /// The name of a camera node.
    Node(String),
    /// The camera is chosen when the case is approved, and kept with its reference.
    Automatic,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum CaseLens {
    FovY(f32),
    Orthographic(f32),
}

impl Case {
    /// The case's view through a camera, without outputs.
    pub fn view_from(&self, camera: Camera) -> View {
        self.view.clone().camera(match self.lens {
            Some(CaseLens::FovY(radians)) => camera.fov_y(radians),
            Some(CaseLens::Orthographic(height)) => camera.orthographic(height),
            None => camera,
        })
    }

    /// Whether it needs its scene to itself.
    pub fn changes_its_scene(&self) -> bool {
        !self.edits.is_empty() || self.animation.is_some() || self.variant.is_some()
    }

    pub fn aspect(&self) -> f32 {
        self.view.width.unwrap_or(1280) as f32 / self.view.height.unwrap_or(720).max(1) as f32
    }
}

/// A case that is one view of a world as it stands, for [`Suite::of_view`](crate::Suite::of_view).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ViewCase {
    /// The name of the case's references.
    pub name: String,
    /// The world, which is left as it is.
    pub world: World,
    /// The view to draw. Without outputs its colour is compared. Without a camera it gets the automatic one.
    pub view: v1::View,
    /// The highest mean error that passes, in place of the default.
    pub mean: Option<f32>,
    /// The highest error of a region that passes, in place of the default.
    pub region: Option<f32>,
    /// Whether the picture is meant to show nothing.
    pub blank: bool,
}

impl ViewCase {
    /// Makes a case with the default tolerance.
    pub fn new(name: impl Into<String>, world: &World, view: impl Into<v1::View>) -> Self {
        Self { name: name.into(), world: world.clone(), view: view.into(), mean: None, region: None, blank: false }
    }

    pub(crate) fn to_case(&self) -> Result<Case, Error> {
        if let Some(limit) = self.mean.into_iter().chain(self.region).find(|limit| !(0.0..=1.0).contains(limit)) {
            return Err(Error::new(format_args!("a tolerance is from 0 to 1, not {limit}")));
        }
        if self.name.trim().is_empty() {
            return Err(Error::new("the case's name is empty"));
        }
        let is_asked = |output: &Output| self.view.outputs.iter().any(|asked| asked.kind() == output.kind());
        let outputs: BTreeSet<_> = Output::ALL.into_iter().filter(is_asked).collect();
        Ok(Case {
            name: self.name.clone(),
            scene: None,
            environment: None,
            edits: Vec::new(),
            animation: None,
            variant: None,
            path: Vec::new(),
            pose: self.view.camera.clone().map_or(Pose::Automatic, |camera| Pose::Given(camera.into())),
            lens: None,
            view: v1::View { camera: None, outputs: Vec::new(), ..self.view.clone() }.into(),
            outputs: if outputs.is_empty() { [Output::Color].into() } else { outputs },
            tolerance: Tolerance { mean: self.mean, region: self.region },
            expect: Expectations::blank(self.blank),
        })
    }
}
