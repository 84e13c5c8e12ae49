//! A camera as cluster selection sees it: how much error it tolerates where, and what it cannot see.

use glam::{Affine3A, Vec3, Vec3A, Vec4};

use super::{Cluster, Sphere};

/// How large an error goes unnoticed.
#[derive(Clone, Copy, Debug)]
pub enum Tolerance {
    Perspective {
        /// Metres of error for each metre of depth: the pixel error over the focal length in pixels.
        slope: f32,
        z_near: f32,
        /// The cosine of the widest angle between the view axis and a ray through the picture.
        widest_cosine: f32,
    },
    Orthographic {
        metres: f32,
    },
}

/// A camera, in world space.
#[derive(Clone, Debug)]
pub struct CutCamera {
    pub eye: Vec3,
    /// The view axis, of unit length.
    pub forward: Vec3,
    pub tolerance: Tolerance,
    /// Only points with `plane.dot((point - eye).extend(1.0)) >= 0` for every plane are seen.
    pub planes: Vec<Vec4>,
}

/// One instance of a mesh.
#[derive(Clone, Copy, Debug)]
pub struct Placement {
    pub world_from_local: Affine3A,
    /// Whether clusters that face away are left out.
    pub cull_back_faces: bool,
    /// How much of the viewer's tolerance it may use, up to 1.
    pub error_share: f32,
}

/// A [`CutCamera`] for bounds in the space of one instance. It is conservative under any affine transform.
pub(super) struct LocalViewer<'a> {
    viewer: &'a CutCamera,
    placement: &'a Placement,
    /// The transform to world axes, with the eye at the origin.
    eye_from_local: Affine3A,
    /// No length grows by more than this.
    stretch: f32,
    /// Those of the viewer's planes that cut the instance.
    planes: Vec<Vec4>,
    /// The eye (w = 1), or the way to it (w = 0).
    back_face_eye: Option<Vec4>,
}

impl<'a> LocalViewer<'a> {
    pub fn new(viewer: &'a CutCamera, placement: &'a Placement) -> Self {
        let mut eye_from_local = placement.world_from_local;
        eye_from_local.translation -= Vec3A::from(viewer.eye);
        // Gershgorin's bound on the largest singular value, which is exact without shear.
        let gram = (eye_from_local.matrix3.transpose() * eye_from_local.matrix3).abs();
        let stretch = (gram * Vec3A::ONE).max_element().sqrt();
        Self { viewer, placement, eye_from_local, stretch, planes: Vec::new(), back_face_eye: None }
    }

    /// The error, in the mesh's units, that goes unnoticed anywhere in `bounds`. No larger for a larger sphere.
    pub fn allowed_error(&self, bounds: Sphere) -> f32 {
        let metres = match self.viewer.tolerance {
            Tolerance::Orthographic { metres } => metres,
            Tolerance::Perspective { slope, z_near, widest_cosine } => {
                let center = self.eye_from_local.transform_point3(bounds.center);
                let radius = bounds.radius * self.stretch;
                // What is in the picture is at least this deep, even if the sphere reaches behind the eye.
                let depth_in_view = (center.length() - radius) * widest_cosine;
                slope * (center.dot(self.viewer.forward) - radius).max(depth_in_view).max(z_near)
            }
        };
        metres * self.placement.error_share / self.stretch
    }

    /// Until this is called, everything may be seen. `mesh` encloses the whole mesh.
    pub fn prepare_culling(&mut self, mesh: Sphere) {
        let Affine3A { matrix3, translation } = self.eye_from_local;
        for plane in &self.viewer.planes {
            let normal = matrix3.transpose() * plane.truncate();
            let plane = normal.extend(plane.dot(translation.extend(1.0))) / normal.length();
            if plane.dot(mesh.center.extend(1.0)) < mesh.radius {
                self.planes.push(plane);
            }
        }
        // Which side of a triangle the eye is on is the same in any space, and mirrored instances keep their faces.
        let invertible = matrix3.determinant().abs() > 1e-4 * self.stretch.powi(3);
        self.back_face_eye = (self.placement.cull_back_faces && invertible).then(|| match self.viewer.tolerance {
            Tolerance::Perspective { .. } => self.eye_from_local.inverse().translation.extend(1.0),
            Tolerance::Orthographic { .. } => (matrix3.inverse() * -self.viewer.forward).extend(0.0),
        });
    }

    pub fn may_see(&self, bounds: Sphere) -> bool {
        !self.planes.iter().any(|plane| plane.dot(bounds.center.extend(1.0)) < -bounds.radius)
    }

    pub fn sees_only_the_back_of(&self, cluster: &Cluster) -> bool {
        self.back_face_eye.is_some_and(|eye| {
            let sight = cluster.bounds.center * eye.w - eye.truncate();
            sight.dot(cluster.cone_axis) > cluster.cone_cutoff * sight.length() + cluster.bounds.radius * eye.w
        })
    }
}
