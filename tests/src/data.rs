use std::path::{Path, PathBuf};

use glam::Vec3;
use oriel_client::Camera;
use serde::Deserialize;

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// A path in the folder of real levels and tools, which lies beside the repository.
pub fn shared(path: &str) -> PathBuf {
    let path = repository().join("../shared").join(path);
    assert!(path.exists(), "{} is missing", path.display());
    path
}

/// Cameras from which a level does not leak.
#[derive(Deserialize)]
pub struct Tour {
    pub fov_y_degrees: f32,
    pub cameras: Vec<TourCamera>,
}

#[derive(Clone, Copy, Deserialize)]
pub struct TourCamera {
    pub eye: [f32; 3],
    pub target: [f32; 3],
}

impl Tour {
    pub fn of(level: &str) -> Self {
        serde_json::from_slice(&std::fs::read(shared(&format!("data/levels/{level}.tour.json"))).unwrap()).unwrap()
    }

    pub fn camera(&self, index: usize) -> Camera {
        self.ahead_of(index, 0.0)
    }

    /// A camera of the tour, moved along its line of sight.
    pub fn ahead_of(&self, index: usize, metres: f32) -> Camera {
        let [eye, target] = [self.cameras[index].eye, self.cameras[index].target].map(Vec3::from);
        let step = (target - eye).normalize() * metres;
        Camera::look_at(eye + step, target + step).fov_y(self.fov_y_degrees.to_radians())
    }

    pub fn iter(&self) -> impl Iterator<Item = Camera> + '_ {
        (0..self.cameras.len()).map(|index| self.camera(index))
    }

    /// The ray through a pixel's centre, scaled so that its parameter is the depth along the view axis.
    pub fn ray(&self, index: usize, [width, height]: [u32; 2], [x, y]: [u32; 2]) -> (Vec3, Vec3) {
        let TourCamera { eye, target } = self.cameras[index];
        let ahead = (Vec3::from(target) - Vec3::from(eye)).normalize();
        let right = ahead.cross(Vec3::Y).normalize();
        let pixel = 2.0 * (self.fov_y_degrees.to_radians() / 2.0).tan() / height as f32;
        let across = (x as f32 + 0.5 - width as f32 / 2.0) * pixel;
        let down = (y as f32 + 0.5 - height as f32 / 2.0) * pixel;
        (eye.into(), ahead + across * right - down * right.cross(ahead))
    }
}
