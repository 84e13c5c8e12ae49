//! Chooses the field's scale and centre from the boxes of what is in it, and from where the eye is.

use glam::{FloatExt, Vec3};
use oriel_scene::Aabb;

use crate::snapshot::Source;

/// The occlusion radius in a level of human scale, in metres.
const HUMAN_RADIUS: f32 = 1.0;
/// A model's size in occlusion radii.
const RADII_ACROSS_A_MODEL: f32 = 12.0;
/// A level that suggests a larger radius than this is taken to be in smaller units than metres.
const LARGEST_HUMAN_RADIUS: f32 = 16.0;
/// A level that is smaller than this is a model of one, or in larger units than metres.
const SMALLEST_HUMAN_SIZE: f32 = 3.0;
/// The centre stays at an eye that is within this many cells of the subject, so that edits seldom move it.
const NEAR_CELLS: f32 = 32.0;
const SMALLEST_RADIUS: f32 = 1e-5;

/// How large the things in a field are. It does not depend on the order in which they are counted.
#[derive(Clone, Copy, Debug)]
pub struct Extent {
    all: Aabb,
    /// Without level sheets, since ground may be endless.
    upright: Aabb,
    /// About the side of a triangle of the most finely made source.
    detail: f32,
}

impl Extent {
    pub(crate) const EMPTY: Self = Self { all: Aabb::EMPTY, upright: Aabb::EMPTY, detail: f32::INFINITY };

    pub(crate) fn of(source: &Source) -> Self {
        let all = source.bounds();
        let upright = if all.is_level_sheet() { Aabb::EMPTY } else { all };
        Self { all, upright, detail: all.size() / (source.shape.triangle_count as f32).sqrt() }
    }

    pub(crate) fn union(self, other: Self) -> Self {
        Self {
            all: self.all.union(&other.all),
            upright: self.upright.union(&other.upright),
            detail: self.detail.min(other.detail),
        }
    }

    /// What stands on the ground, from the lowest floor to the highest roof.
    fn subject(&self) -> Aabb {
        let Self { all, upright, .. } = self;
        if upright.is_empty() { *all } else { Aabb::new(upright.min.with_y(all.min.y), upright.max.with_y(all.max.y)) }
    }

    /// The radius of ambient occlusion is usually one metre for an eye within the subject, and a share of its size from
    /// half that size away. It changes evenly between them.
    pub fn occlusion_radius(&self, eye: Vec3) -> f32 {
        let subject = self.subject();
        let size = subject.size();
        if size == 0.0 {
            return HUMAN_RADIUS;
        }
        let suggested = ((subject.max.y - subject.min.y) / 4.0).min(16.0 * self.detail);
        let is_human = suggested <= LARGEST_HUMAN_RADIUS && size >= SMALLEST_HUMAN_SIZE;
        let within = if is_human { HUMAN_RADIUS } else { suggested.max(size.min(SMALLEST_HUMAN_SIZE) / 100.0) };
        let remoteness = (2.0 * subject.distance(eye) / size).min(1.0);
        let radius = if remoteness < 1.0 {
            within.lerp(size / RADII_ACROSS_A_MODEL, remoteness)
        } else {
            size / RADII_ACROSS_A_MODEL
        };
        radius.max(SMALLEST_RADIUS)
    }

    /// The eye, or the subject's nearest point where the finest cells would be spent on empty air.
    pub fn center(&self, eye: Vec3, cell_size: f32) -> Vec3 {
        let subject = self.subject();
        let is_afar = !subject.is_empty() && subject.distance(eye) > NEAR_CELLS * cell_size;
        if is_afar { eye.clamp(subject.min, subject.max) } else { eye }
    }
}
