//! Draws and their instances.

use std::sync::Arc;

use glam::{Affine3A, Vec3};
use oriel_geometry::Hierarchy;
use oriel_scene::{AlphaMode, Geometry, Material, Topology};

use crate::Surface;

/// The phases of a view, in the order in which they are drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    /// These are drawn from near to far. Only these hide what is behind them from the occlusion culler.
    Opaque,
    /// Near to far, with holes cut by alpha.
    Masked,
    /// These are drawn from near to far. What the earlier phases drew shows through them.
    Transmissive,
    /// The floor that shows only shadow. It is blended, and in no output but colour.
    Ground,
    /// These are drawn from far to near.
    Blended,
}

impl Phase {
    pub fn of(material: &Material) -> Self {
        match material.alpha_mode {
            AlphaMode::Opaque if material.transmits() => Self::Transmissive,
            AlphaMode::Opaque => Self::Opaque,
            AlphaMode::Mask => Self::Masked,
            AlphaMode::Blend => Self::Blended,
        }
    }
}

/// The clusters of a virtualized geometry that are drawn in place of its own triangles.
pub struct Cut {
    /// The hierarchy's indices refer to the geometry's own vertices.
    pub hierarchy: Arc<Hierarchy>,
    /// The clusters are in ascending order.
    pub clusters: Arc<[u32]>,
    /// Numbers a ready-made cut, which culling never changes, so that its instances are drawn together.
    pub rung: Option<u32>,
}

/// An index into [`FramePacket::entities`](crate::FramePacket::entities).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct EntityIndex(pub u32);

/// Which pixels of the dither pattern an instance keeps. The two sides of one fade are exact complements.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Coverage {
    #[default]
    Whole,
    /// The finer level of a cross-fade, which keeps `1 - fade` of its pixels.
    FadingOut(f32),
    /// The coarser level, which keeps the other `fade` of them.
    FadingIn(f32),
}

/// One placement of a geometry.
#[derive(Clone, Copy, Debug)]
pub struct Instance {
    pub world_from_object: Affine3A,
    pub entity: EntityIndex,
    /// The mesh level that the geometry belongs to.
    pub level: u8,
    pub coverage: Coverage,
    /// Whether it gets a selection outline.
    pub selected: bool,
    /// The linear colour that replaces its material in the debug view by room: see [`palette`]. Grey if there is none.
    pub tint: Option<[u8; 3]>,
}

/// Which sides of its triangles a draw shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Faces {
    /// The far half of a blended, double-sided shell, which is ordered apart from its near half.
    Back,
    Front,
    Both,
}

/// Instances that share everything but their place.
#[derive(Clone)]
pub struct Draw {
    pub phase: Phase,
    pub geometry: Arc<Geometry>,
    pub surface: Surface,
    pub cut: Option<Arc<Cut>>,
    pub faces: Faces,
    /// Whether the instances' transforms turn the winding round.
    pub mirrored: bool,
    /// Whether the instances' coverage is other than [`Coverage::Whole`].
    pub fading: bool,
    pub instances: Vec<Instance>,
    /// The triangles of its one instance from far to near, which are drawn in place of the geometry's.
    pub sorted: Option<Arc<[u32]>>,
}

impl Draw {
    /// The indices that it draws, or that its cut takes ranges of.
    pub fn indices(&self) -> &[u32] {
        match (&self.sorted, &self.cut) {
            (Some(sorted), _) => sorted,
            (None, Some(cut)) => cut.hierarchy.indices(),
            (None, None) => &self.geometry.indices,
        }
    }

    /// The runs of indices that it draws.
    pub fn index_runs(&self) -> impl Iterator<Item = &[u32]> {
        let ranges = self.cut.iter().flat_map(|cut| cut.clusters.iter().map(|&cluster| cut.hierarchy.range(cluster)));
        ranges.map(|range| &self.indices()[range]).chain(self.cut.is_none().then(|| self.indices()))
    }

    /// Whether its triangles hide, in every output, all that is behind them.
    pub fn is_solid(&self) -> bool {
        self.phase == Phase::Opaque && !self.fading && self.geometry.topology == Topology::Triangles
    }
}

/// Whether a triangle is a line but for the rounding of its coordinates, and so is never drawn. Snapped to the pixel
/// grid it could own a sample, where its plane would give any depth at all.
#[inline]
pub fn is_sliver([a, b, c]: [Vec3; 3]) -> bool {
    let (first, second) = (b - a, c - a);
    // Nearly every triangle is plainly wide, which single precision is enough to tell.
    let sides = first.length_squared() + second.length_squared();
    if first.cross(second).length_squared() > 1e-6 * sides * sides && sides > 1e-15 {
        return false;
    }
    let size = f64::from(a.abs().max(b.abs()).max(c.abs()).max_element());
    let [a, b, c] = [a, b, c].map(Vec3::as_dvec3);
    let longest = a.distance_squared(b).max(b.distance_squared(c)).max(c.distance_squared(a)).sqrt();
    // Far from the origin rounding is coarse, and only what is thin in itself counts.
    let least_height = (5e-7 * size.max(longest)).min(1e-4 * longest);
    (b - a).cross(c - a).length() <= least_height * longest
}

/// The `n`th of a sequence of distinct linear colours for debug views. It starts green, and hues step by the golden angle.
pub fn palette(n: u32) -> [u8; 3] {
    const GOLDEN_TURN: u32 = 0x9e37_79b9;
    let hue = n.wrapping_mul(GOLDEN_TURN).wrapping_add(u32::MAX / 3) as f32 / u32::MAX as f32;
    [0.0, 1.0 / 3.0, 2.0 / 3.0].map(|peak: f32| {
        let closeness = 0.5 + 0.5 * libm::cosf((hue - peak) * std::f32::consts::TAU);
        (12.0 + 200.0 * (closeness * closeness * closeness)) as u8
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_rounded_lines_are_slivers() {
        let (a, b) = (Vec3::new(1.3, 2.7, -0.9), Vec3::new(1.41, 2.63, -0.77));
        assert!(is_sliver([a, b, a.lerp(b, 0.37)]) && is_sliver([a, a, b]) && is_sliver([a; 3]));
        let shape =
            |at: f32, length: f32, height: f32| [Vec3::ZERO, Vec3::X * length, Vec3::Y * height].map(|p| p + at);
        for (at, length, height) in [(0.0, 1e-9, 1e-9), (0.0, 100.0, 1e-3), (4e6, 0.5, 0.5)] {
            assert!(!is_sliver(shape(at, length, height)), "{length} by {height} at {at}");
        }
    }
}
