//! Moves the automatic outside camera to suit a lens, an up or an orbit that the server did not choose it for.

use oriel_client::Viewpoint;
use oriel_client::glam::{DQuat, DVec3, Vec3};

/// Where a camera stands, as seen from the middle of its subject.
pub struct OutsideStand {
    /// From the middle to the eye.
    pub offset: DVec3,
    pub near: f32,
    radius: f32,
}

impl OutsideStand {
    pub fn new(chosen: &Viewpoint) -> Self {
        let [eye, middle] = chosen.exact();
        Self { offset: eye - middle, near: chosen.near, radius: chosen.radius }
    }

    /// Stands in front, a little to the right and above, in a world that has this up.
    pub fn turn_to(&mut self, up: Vec3) {
        // The server's own side depends on which way the subject is flat, and so may lie along this up.
        let side = Viewpoint::around(Vec3::NEG_ONE, Vec3::ONE, 1.0).eye.as_dvec3().normalize();
        let turn = DQuat::from_rotation_arc(DVec3::Y, up.as_dvec3().normalize_or(DVec3::Y));
        self.offset = turn * side * self.offset.length();
    }

    /// Stands where the whole subject shows from any side. `slope` is the tangent of the angle to the nearest edge.
    pub fn fit(&mut self, slope: f32) {
        if slope > 0.0 {
            let distance = self.radius / slope.atan().sin();
            self.offset = self.offset.normalize() * f64::from(distance);
            self.near = self.near.min((distance - self.radius).max(distance / 1e4) / 2.0);
        }
    }

    /// Backs away until the lower edge of a parallel picture of this height clears the ground, or else all that lies
    /// within `reach` of the middle. Going no farther keeps the camera within a sky.
    pub fn clear_ground(&mut self, height: f32, up: Vec3, reach: f64) {
        let back = self.offset.normalize();
        let rise = back.dot(up.as_dvec3().normalize_or(DVec3::Y));
        if rise > 0.0 {
            let clear = f64::from(height / 2.0) * (1.0 - rise * rise).sqrt() / rise + f64::from(self.radius);
            let distance = clear.min(reach) + f64::from(self.near);
            if distance > self.offset.length() {
                self.offset = back * distance;
            }
        }
    }
}
