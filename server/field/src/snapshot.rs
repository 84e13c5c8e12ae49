//! The instances in the field at one moment. Snapshots share what they have in common, so two are compared quickly.

use std::sync::Arc;

use glam::{Affine3A, DAffine3, DMat3, DVec3};
use oriel_scene::Aabb;

use crate::BAND;
use crate::layout::{CellBox, floor_to_cell};
use crate::shape::Shape;

pub(crate) const CHUNK: usize = 256;

/// A shape, placed in the world.
#[derive(Clone)]
pub struct Source {
    pub(crate) shape: Arc<Shape>,
    world_from_local: Affine3A,
    /// The translation of that in double precision.
    position: DVec3,
    min: DVec3,
    max: DVec3,
    /// More than single precision can be wrong by, in metres, when it measures a distance to this source.
    pub(crate) rounding: f64,
}

impl Source {
    pub fn new(shape: Arc<Shape>, world_from_local: Affine3A) -> Self {
        Self::exact(shape, world_from_local.as_daffine3())
    }

    pub(crate) fn exact(shape: Arc<Shape>, transform: DAffine3) -> Self {
        let (world_from_local, position) = (transform.as_affine3a(), transform.translation);
        let (min, max) = (shape.min.as_dvec3(), shape.max.as_dvec3());
        let center = transform.transform_point3(min.midpoint(max));
        let half_size = transform.matrix3.abs() * ((max - min) * 0.5);
        let rounding = 1e-5 * (transform.matrix3.abs() * min.abs().max(max.abs())).max_element();
        Self { shape, world_from_local, position, min: center - half_size, max: center + half_size, rounding }
    }

    pub(crate) fn transform(&self) -> DAffine3 {
        DAffine3 { matrix3: self.world_from_local.matrix3.as_dmat3(), translation: self.position }
    }

    pub(crate) fn bounds(&self) -> Aabb {
        Aabb::new(self.min.as_vec3(), self.max.as_vec3())
    }

    /// The cells whose value this source can change.
    pub(crate) fn reach(&self, cell_size: f64) -> CellBox {
        let margin = f64::from(BAND) + 0.01 + self.rounding / cell_size;
        let [min, max] = [self.min / cell_size - margin, self.max / cell_size + margin].map(floor_to_cell);
        CellBox { min: min + 1, end: max + 1 }
    }

    /// An upper bound on the factor by which the transform lengthens anything. It is exact without shear.
    pub(crate) fn stretch(&self) -> f64 {
        let linear: DMat3 = self.transform().matrix3;
        ((linear.transpose() * linear).abs() * DVec3::ONE).max_element().sqrt()
    }
}

impl PartialEq for Source {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.shape, &other.shape)
            && (self.world_from_local, self.position) == (other.world_from_local, other.position)
    }
}

/// Sources in numbered slots. Cloning is free, and changing a clone copies only the chunk of that slot.
#[derive(Clone, Default)]
pub struct SourceSnapshot {
    chunks: Arc<Vec<Arc<Vec<Option<Source>>>>>,
    filled: usize,
}

impl SourceSnapshot {
    /// Fills or empties a slot.
    pub fn set(&mut self, slot: usize, source: Option<Source>) {
        if self.get(slot) == source.as_ref() {
            return;
        }
        self.filled = self.filled + usize::from(source.is_some()) - usize::from(self.get(slot).is_some());
        let chunks = Arc::make_mut(&mut self.chunks);
        if chunks.len() <= slot / CHUNK {
            chunks.resize(slot / CHUNK + 1, Arc::new(vec![None; CHUNK]));
        }
        Arc::make_mut(&mut chunks[slot / CHUNK])[slot % CHUNK] = source;
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.filled == 0
    }

    pub(crate) fn get(&self, slot: usize) -> Option<&Source> {
        self.chunks.get(slot / CHUNK)?[slot % CHUNK].as_ref()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (usize, &Source)> {
        let slots = self.chunks.iter().flat_map(|chunk| chunk.iter()).enumerate();
        slots.filter_map(|(slot, source)| Some((slot, source.as_ref()?)))
    }

    /// The slots that hold something else in `other`.
    pub(crate) fn differences(&self, other: &Self) -> Vec<usize> {
        if Arc::ptr_eq(&self.chunks, &other.chunks) {
            return Vec::new();
        }
        (0..self.chunks.len().max(other.chunks.len()))
            .filter(|&chunk| self.chunks.get(chunk).map(Arc::as_ptr) != other.chunks.get(chunk).map(Arc::as_ptr))
            .flat_map(|chunk| chunk * CHUNK..(chunk + 1) * CHUNK)
            .filter(|&slot| self.get(slot) != other.get(slot))
            .collect()
    }
}
