//! The floor that shows only shadow.

use std::sync::{Arc, LazyLock};

use glam::{Affine3A, DVec3, Quat, Vec3};
use oriel_packet::{Casters, Coverage, Draw, EntityIndex, Faces, Instance, Phase, Surface};
use oriel_scene::{Geometry, Material};

/// How far the ground reaches, in sizes of what stands on it. A sun one degree high casts shadows that long.
const REACH: f32 = 60.0;
/// The ground is lowered by this share of the size of what stands on it, so that the world's own floor hides it.
const GAP: f32 = 1e-4;

static SQUARE: LazyLock<(Arc<Geometry>, Surface)> = LazyLock::new(|| {
    let corners = [Vec3::X, Vec3::NEG_Z, Vec3::NEG_X, Vec3::Z];
    let geometry = Geometry::from_triangles(&corners, &[0, 1, 2, 0, 2, 3]).expect("a square is valid");
    (Arc::new(geometry), Surface::plain(Arc::new(Material::neutral_grey())))
});

#[derive(Clone, Copy)]
pub(crate) struct Ground {
    /// The point under the middle of the casters, at the height of their lowest point.
    center: DVec3,
    size: f32,
}

impl Ground {
    /// Returns the ground under the casters, or `None` if nothing casts a shadow.
    pub(crate) fn under(casters: &Casters) -> Option<Self> {
        let bounds = casters.bounds()?;
        let center = bounds.center().with_y(casters.lowest());
        center.is_finite().then_some(Self { center, size: (bounds.max - bounds.min).max_element() as f32 })
    }

    /// The ground owns no pixel of the id output, so the entity of its draw means nothing.
    pub(crate) fn draw(self, anchor: DVec3) -> Draw {
        let size = self.size;
        let center = (self.center - anchor).as_vec3() - Vec3::Y * GAP * size;
        let instance = Instance {
            world_from_object: Affine3A::from_scale_rotation_translation(
                Vec3::splat(REACH * size),
                Quat::IDENTITY,
                center,
            ),
            entity: EntityIndex(0),
            level: 0,
            coverage: Coverage::Whole,
            selected: false,
            tint: None,
        };
        let (geometry, surface) = SQUARE.clone();
        Draw {
            phase: Phase::Ground,
            geometry,
            surface,
            cut: None,
            faces: Faces::Front,
            mirrored: false,
            fading: false,
            instances: vec![instance],
            sorted: None,
        }
    }
}
