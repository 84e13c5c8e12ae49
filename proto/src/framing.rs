//! The camera that shows a box from outside, which servers and clients both choose.

use glam::Vec3;

use crate::v1;

const OUTSIDE_FOV_Y: f32 = 35f32.to_radians();
/// The tangent of half that angle. It is written out, since `tan` differs between machines.
const OUTSIDE_SLOPE: f32 = 0.315_298_8;

impl v1::GetViewpointResponse {
    /// Frames a box from the front, a little to the right and above, for a picture of this width over height.
    pub fn around(min: Vec3, max: Vec3, aspect: f32) -> Self {
        let (target, half) = ((min + max) / 2.0, (max - min) / 2.0);
        // A picture on a wall or a floor plan is best seen nearly face on.
        let back = match half / half.max_element() {
            shape if shape.z < 0.1 && shape.y > 0.1 => Vec3::new(0.0, 0.0, 1.0),
            shape if shape.y < 0.1 => Vec3::new(0.3, 1.0, 1.0),
            _ => Vec3::new(0.5, 0.35, 1.0),
        }
        .normalize();
        let right = Vec3::Y.cross(back).normalize();
        let (up, slope) = (back.cross(right), OUTSIDE_SLOPE / 1.05);
        let fits_from = |signs: Vec3| {
            let corner = half * signs;
            corner.dot(back) + (corner.dot(right).abs() / aspect).max(corner.dot(up).abs()) / slope
        };
        let distance = corner_signs().map(fits_from).fold(0.0, f32::max);
        let distance = if distance > 0.0 { distance } else { 1.0 };
        let (eye, target) = (Some((target + back * distance).into()), Some(target.into()));
        Self { eye, target, fov_y: OUTSIDE_FOV_Y, z_near: distance / 100.0, radius: half.length(), ..Self::default() }
    }
}

fn corner_signs() -> impl Iterator<Item = Vec3> {
    (0..8).map(|bits| Vec3::from_array([1, 2, 4].map(|bit| if bits & bit == 0 { -1.0 } else { 1.0 })))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_box_of_any_shape_and_size_fills_the_picture_without_leaving_it() {
        let sizes = [Vec3::ONE, Vec3::splat(0.001), Vec3::new(900.0, 1.0, 700.0), Vec3::new(2.0, 5.0, 0.0)];
        for (size, aspect) in sizes.into_iter().flat_map(|size| [(size, 0.5), (size, 16.0 / 9.0)]) {
            let view = v1::GetViewpointResponse::around(size, size * 2.0, aspect);
            let view_from_world =
                glam::camera::rh::view::look_at_mat4(view.eye.unwrap().into(), view.target.unwrap().into(), Vec3::Y);
            let reach = corner_signs().map(|signs| {
                let corner = view_from_world.transform_point3(size * 1.5 + size / 2.0 * signs);
                assert!(-corner.z > view.z_near);
                (corner.x.abs() / aspect).max(corner.y.abs()) / -corner.z / (view.fov_y / 2.0).tan()
            });
            let reach = reach.fold(0.0, f32::max);
            assert!((0.9..1.0).contains(&reach), "{size} at {aspect}: {reach}");
        }
    }

    #[test]
    fn a_point_still_gets_a_valid_camera() {
        let view = v1::GetViewpointResponse::around(Vec3::ONE, Vec3::ONE, 1.0);
        assert!(Vec3::from(view.eye.unwrap()).is_finite() && view.eye != view.target && view.z_near > 0.0);
    }
}
