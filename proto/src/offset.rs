//! Points in double precision, as a `Vec3` and the `Offset` that is added to it.

use glam::{DAffine3, DQuat, DVec3, Quat, Vec3};

use crate::v1;

/// Within this many metres of the origin, single precision is good to about a tenth of a millimetre.
#[doc(hidden)]
pub const NEAR_ORIGIN: f32 = 2048.0;

/// Offsets are whole multiples of this, about a micrometre, so that a number survives JSON's digits.
const GRAIN: f64 = 1.0 / (1 << 20) as f64;

impl From<v1::Offset> for DVec3 {
    fn from(offset: v1::Offset) -> Self {
        Self::new(offset.x, offset.y, offset.z)
    }
}

impl From<DVec3> for v1::Offset {
    fn from(DVec3 { x, y, z }: DVec3) -> Self {
        Self { x, y, z }
    }
}

impl v1::Offset {
    /// The nearest floats to a point, and the rest of it where that matters.
    pub fn split(point: DVec3) -> (Option<v1::Vec3>, Option<Self>) {
        let nearest = point.as_vec3();
        let rest = ((point - nearest.as_dvec3()) / GRAIN).round() * GRAIN + 0.0;
        let matters = nearest.abs().max_element() >= NEAR_ORIGIN && rest != DVec3::ZERO && rest.is_finite();
        (Some(nearest.into()), matters.then(|| rest.into()))
    }

    /// The point that a position and its offset stand for together.
    pub fn join(point: Option<v1::Vec3>, offset: Option<Self>) -> DVec3 {
        let point = Vec3::from(point.unwrap_or_default()).as_dvec3();
        offset.map_or(point, |offset| point + DVec3::from(offset))
    }
}

impl v1::Transform {
    /// The translation with its offset.
    pub fn exact_translation(&self) -> DVec3 {
        v1::Offset::join(self.translation, self.translation_offset)
    }

    /// Replaces the translation and its offset.
    #[must_use]
    pub fn with_exact_translation(self, exact: DVec3) -> Self {
        let (translation, translation_offset) = v1::Offset::split(exact);
        Self { translation, translation_offset, ..self }
    }
}

impl From<v1::Transform> for DAffine3 {
    fn from(transform: v1::Transform) -> Self {
        Self::from_scale_rotation_translation(
            transform.scale.map_or(Vec3::ONE, Vec3::from).as_dvec3(),
            transform.rotation.map_or(DQuat::IDENTITY, |rotation| Quat::from(rotation).as_dquat().normalize()),
            transform.exact_translation(),
        )
    }
}

impl v1::LookAt {
    /// A pose that looks from `eye` to `target`, with the default up.
    pub fn between(eye: DVec3, target: DVec3) -> Self {
        let ((eye, eye_offset), (target, target_offset)) = (v1::Offset::split(eye), v1::Offset::split(target));
        Self { eye, target, up: None, eye_offset, target_offset }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_far_point_keeps_its_micrometres_and_a_near_one_needs_no_offset() {
        let far = DVec3::new(5_173_000.2, -0.1, -412_345.678_9);
        let (point, offset) = v1::Offset::split(far);
        let joined = v1::Offset::join(point, offset);
        assert!(joined.abs_diff_eq(far, 1e-6) && v1::Offset::split(joined) == (point, offset));
        assert_eq!(v1::Offset::split(DVec3::splat(100.1)).1, None);
        assert_eq!(v1::Offset::split(DVec3::X * 5_173_000.0).1, None);
    }
}
