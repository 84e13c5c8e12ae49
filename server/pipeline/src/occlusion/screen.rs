//! The projection of objects to pixels.

use glam::{Affine3A, DAffine3, DMat3, DVec2, DVec3, Vec3, Vec3Swizzles, dvec2, dvec3};
use oriel_scene::{Aabb, Camera};

/// A camera. Its *image space* holds `(x, y, depth)`, where `(x, y) / w(depth)` is in pixels from the top left.
pub(super) struct Screen {
    pub size: DVec2,
    pub near: f64,
    pub far: f64,
    pub orthographic: bool,
    /// The greatest number of pixels to a metre where `w` is 1.
    pub zoom: f64,
    eye: DVec3,
    image_from_offset: DMat3,
    image_origin: DVec3,
}

/// An upright rectangle in pixels.
#[derive(Clone, Copy, Debug)]
pub(super) struct Rectangle {
    pub min: DVec2,
    pub max: DVec2,
}

impl Rectangle {
    pub fn widths(&self) -> (f64, f64) {
        (self.min.x, self.max.x)
    }

    pub fn heights(&self) -> (f64, f64) {
        (self.min.y, self.max.y)
    }
}

/// An instance as a camera sees it.
pub(super) struct Placed {
    pub image_from_object: DAffine3,
    /// How far the renderer's single precision may move one of its vertices, in metres.
    pub error: f64,
}

impl Screen {
    pub fn new(camera: &Camera) -> Self {
        let size = dvec2(camera.width.into(), camera.height.into());
        let corner = dvec2(camera.left.into(), camera.top.into());
        let scale = size / (dvec2(camera.right.into(), camera.bottom.into()) - corner);
        let shift = (-corner * scale).extend(0.0);
        let (lean, image_origin) = if camera.orthographic { (DVec3::ZERO, shift) } else { (shift, DVec3::ZERO) };
        let image_from_view = DMat3::from_cols(DVec3::X * scale.x, DVec3::Y * scale.y, -lean - DVec3::Z);
        let farthest_corner = shift.xy().abs().max((size - shift.xy()).abs()).length();
        Self {
            size,
            near: camera.near.into(),
            far: camera.far.into(),
            orthographic: camera.orthographic,
            zoom: scale.abs().max_element() + if camera.orthographic { 0.0 } else { farthest_corner },
            eye: camera.eye.as_dvec3(),
            image_from_offset: image_from_view * camera.world_from_view.as_daffine3().matrix3.transpose(),
            image_origin,
        }
    }

    pub fn w(&self, depth: f64) -> f64 {
        if self.orthographic { 1.0 } else { depth }
    }

    /// A measure that falls with depth, and is linear across the picture of a triangle.
    pub fn nearness(&self, depth: f64) -> f64 {
        if self.orthographic { -depth } else { depth.recip() }
    }

    pub fn homogeneous(&self, point: DVec3) -> DVec3 {
        dvec3(point.x, point.y, self.w(point.z))
    }

    pub fn place(&self, world_from_object: &Affine3A, bounds: &Aabb) -> Placed {
        let DAffine3 { matrix3, translation } = world_from_object.as_daffine3();
        let offset = translation - self.eye;
        let reach = matrix3.abs() * bounds.min.abs().max(bounds.max.abs()).as_dvec3() + offset.abs();
        let image_from_object = DAffine3::from_mat3_translation(
            self.image_from_offset * matrix3,
            self.image_from_offset * offset + self.image_origin,
        );
        Placed { image_from_object, error: 8.0 * f64::from(f32::EPSILON) * reach.max_element() }
    }

    /// The rectangle around some points of image space, if all are past the near plane.
    pub fn around(&self, points: &[DVec3]) -> Option<Rectangle> {
        let empty = Rectangle { min: DVec2::INFINITY, max: DVec2::NEG_INFINITY };
        points.iter().try_fold(empty, |Rectangle { min, max }, point| {
            let at = point.xy() / self.w(point.z);
            (point.z >= self.near).then(|| Rectangle { min: min.min(at), max: max.max(at) })
        })
    }

    /// Every pixel that a box may touch, unless it reaches the near plane.
    pub fn footprint(&self, placed: &Placed, bounds: &Aabb) -> Option<Rectangle> {
        // Lines and points are a pixel wide, and vertices snap.
        const WIDTH: f64 = 2.5;
        let Rectangle { min, max } = self.around(&bounds.corners().map(|corner| placed.to_image(corner)))?;
        let margin = WIDTH + placed.error * self.zoom / self.w(placed.depths(bounds).0.max(self.near));
        Some(Rectangle { min: min - margin, max: max + margin })
    }
}

impl Placed {
    #[inline]
    pub fn to_image(&self, point: Vec3) -> DVec3 {
        self.image_from_object.transform_point3(point.as_dvec3())
    }

    /// The least and the greatest depth of a box.
    pub fn depths(&self, bounds: &Aabb) -> (f64, f64) {
        let middle = self.to_image(bounds.center()).z;
        let half = self.image_from_object.matrix3.row(2).abs().dot(bounds.half_extent().as_dvec3()) + self.error;
        (middle - half, middle + half)
    }
}
