use std::{path::Path, sync::Arc, time::Duration};

use glam::{Quat, Vec3};
use oriel_client::{Camera, Viewpoint};
use serde::Deserialize;

use crate::Error;

/// Where each viewer looks as time goes by.
#[derive(Clone)]
pub struct CameraPath(Arc<dyn Fn(u32, Duration) -> Camera + Send + Sync>);

#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Waypoint {
    pub eye: Point,
    pub target: Point,
}

/// It is read from a list, so that a decimal comma is an error and not another point.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "Vec<f32>")]
pub(crate) struct Point(pub Vec3);

impl TryFrom<Vec<f32>> for Point {
    type Error = String;

    fn try_from(numbers: Vec<f32>) -> Result<Self, String> {
        (numbers.len() == 3)
            .then(|| Self(Vec3::from_slice(&numbers)))
            .ok_or(format!("expected 3 numbers, not {}", numbers.len()))
    }
}

#[derive(Deserialize)]
struct Tour {
    fov_y_degrees: Option<f32>,
    cameras: Vec<Waypoint>,
}

impl CameraPath {
    /// Makes a path from a function of the viewer's number in its group and the time since it joined.
    pub fn new(camera: impl Fn(u32, Duration) -> Camera + Send + Sync + 'static) -> Self {
        Self(Arc::new(camera))
    }

    /// Glides round a loop of `(eye, target)` stops, a leg in two seconds. Viewer n starts at stop n.
    pub fn through(stops: impl IntoIterator<Item = (Vec3, Vec3)>) -> Result<Self, Error> {
        let stops: Vec<_> = stops.into_iter().map(|(eye, target)| (eye, target - eye)).collect();
        if stops.is_empty() || stops.iter().any(|(_, gaze)| gaze.try_normalize().is_none()) {
            return Err(Error::new("a camera path needs at least one stop, and each a target apart from its eye"));
        }
        Ok(Self::new(move |viewer, time| {
            let legs = f64::from(viewer) + time.as_secs_f64() / 2.0;
            let [from, to] = [0, 1].map(|ahead| stops[(legs as usize + ahead) % stops.len()]);
            let along = legs.fract() as f32;
            let eye = from.0.lerp(to.0, along);
            Camera::look_at(eye, eye + from.1.slerp(to.1, along))
        }))
    }

    /// Reads `{"fov_y_degrees": 60, "cameras": [{"eye": [..], "target": [..]}, ..]}`, and jumps to the next camera
    /// each second, since a straight line between two may lead through walls.
    pub fn tour(file: impl AsRef<Path>) -> Result<Self, Error> {
        let file = file.as_ref();
        let text = std::fs::read_to_string(file).map_err(|error| Error::in_file(file, error))?;
        let tour: Tour =
            serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| Error::in_file(file, error))?;
        if tour.cameras.is_empty() {
            return Err(Error::in_file(file, "there are no cameras"));
        }
        Ok(Self::new(move |viewer, time| {
            let Waypoint { eye, target } =
                tour.cameras[(viewer as usize + time.as_secs() as usize) % tour.cameras.len()];
            Camera::look_at(eye.0, target.0).fov_y(tour.fov_y_degrees.unwrap_or(60.0).to_radians())
        }))
    }

    /// Turns on the spot indoors, and circles the world from outside.
    pub(crate) fn around(viewpoint: Viewpoint) -> Self {
        let Viewpoint { eye, target, fov_y, near, indoors, .. } = viewpoint;
        Self::new(move |viewer, time| {
            let turn = Quat::from_rotation_y(viewer as f32 + time.as_secs_f32() / 2.0);
            let pivot = if indoors { eye } else { target };
            Camera::look_at(pivot + turn * (eye - pivot), pivot + turn * (target - pivot)).fov_y(fov_y).near(near)
        })
    }

    pub(crate) fn at(&self, viewer: u32, time: Duration) -> Camera {
        self.0(viewer, time)
    }
}
