//! Maps from a camera to clip space, and from stored depth back to metres.
//!
//! Depth is a float, which is most precise near zero. A perspective camera therefore stores `near / z`, which falls
//! with distance; an orthographic one stores a multiple of `z - near`, which rises.

use glam::{Mat3, Mat4, Vec3, Vec4};
use oriel_scene::Camera;

/// Stands in for the far plane of an orthographic camera that has none.
const ORTHOGRAPHIC_REACH: f32 = (1u64 << 33) as f32;

/// Stored depth is `offset + scale * z` when orthographic, else `offset + scale / z`.
#[derive(Clone, Copy)]
pub(crate) struct DepthMapping {
    offset: f32,
    scale: f32,
    orthographic: bool,
}

impl DepthMapping {
    pub(crate) fn new(&Camera { near, far, orthographic, .. }: &Camera) -> Self {
        if orthographic {
            let scale = 1.0 / (far - near).min(ORTHOGRAPHIC_REACH);
            Self { offset: -near * scale, scale, orthographic }
        } else {
            let beyond = near / (far - near);
            Self { offset: -beyond, scale: near * (1.0 + beyond), orthographic }
        }
    }

    /// What is stored where nothing is drawn.
    pub(crate) fn farthest(self) -> f32 {
        f32::from(self.orthographic)
    }

    pub(crate) fn metres(self, stored: f32) -> f32 {
        match stored - self.offset {
            _ if stored == self.farthest() => f32::INFINITY,
            part if self.orthographic => part / self.scale,
            part => self.scale / part,
        }
    }
}

/// Takes positions relative to the eye, along the world's axes, so that distance from the origin costs no precision.
pub(crate) fn clip_from_relative(camera: &Camera) -> Mat4 {
    let DepthMapping { offset, scale, orthographic } = DepthMapping::new(camera);
    let (across, up) = (camera.right - camera.left, camera.top - camera.bottom);
    let (shift_x, shift_y) = ((camera.right + camera.left) / across, (camera.top + camera.bottom) / up);
    let (z_axis, w_axis) = if orthographic {
        (Vec4::new(0.0, 0.0, -scale, 0.0), Vec4::new(-shift_x, -shift_y, offset, 1.0))
    } else {
        (Vec4::new(shift_x, shift_y, -offset, -1.0), Vec4::new(0.0, 0.0, scale, 0.0))
    };
    let clip_from_view = Mat4::from_cols(Vec4::X * 2.0 / across, Vec4::Y * 2.0 / up, z_axis, w_axis);
    clip_from_view * Mat4::from_mat3a(camera.world_from_view.matrix3.transpose())
}

/// Takes `(x, y, 1)` of clip space to the direction of the ray through that point.
pub(crate) fn ray_from_clip(camera: &Camera) -> Mat3 {
    let half = if camera.orthographic { 0.0 } else { 0.5 };
    let view_from_clip = Mat3::from_cols(
        Vec3::X * (camera.right - camera.left) * half,
        Vec3::Y * (camera.top - camera.bottom) * half,
        Vec3::new((camera.right + camera.left) * half, (camera.top + camera.bottom) * half, -1.0),
    );
    Mat3::from(camera.world_from_view.matrix3) * view_from_clip
}

#[cfg(test)]
mod tests {
    use glam::Vec2;
    use oriel_proto::v1::Intrinsics;
    use oriel_scene::{Lens, Projection};

    use super::*;

    #[test]
    fn a_point_on_a_pixels_ray_lands_on_that_pixel_at_its_depth() {
        let pinhole = Lens::Pinhole(Intrinsics { fx: 300.0, fy: 250.0, cx: 40.0, cy: 170.0 });
        for lens in [Lens::Perspective { fov_y: 1.0 }, Lens::Orthographic { height: 3.0 }, pinhole] {
            for (far, depth) in [(f32::INFINITY, 0.11), (f32::INFINITY, 900.0), (20.0, 19.0)] {
                let projection = Projection { lens, near: Some(0.1), far };
                let camera = Camera::look_at(Vec3::new(1.0, 2.0, 3.0), Vec3::ZERO, projection, 400, 200).unwrap();
                let (origin, direction) = camera.ray(Vec2::new(100.0, 25.0));
                let clip = clip_from_relative(&camera).project_point3(origin - camera.eye + direction * depth);
                assert!(clip.truncate().abs_diff_eq(Vec2::new(-0.5, 0.75), 1e-3), "{lens:?}: {clip}");
                assert!((0.0..=1.0).contains(&clip.z));
                assert!((DepthMapping::new(&camera).metres(clip.z) / depth - 1.0).abs() < 1e-4, "{lens:?} at {depth}");
                assert!((ray_from_clip(&camera) * Vec3::new(-0.5, 0.75, 1.0)).abs_diff_eq(direction, 1e-5));
            }
        }
    }
}
