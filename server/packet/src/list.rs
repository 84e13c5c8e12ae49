//! Puts instances in drawing order and batches them.
//!
//! The order decides ties in depth and the result of blending. So each instance's key is made of its own content and
//! the camera alone, and batching only joins neighbours: leaving one instance out never reorders the others.
//!
//! It is one sort, so O(n log n) in the instances.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use glam::{Mat3A, Vec3};
use oriel_scene::{Aabb, Camera, ContentHash, Geometry, Topology};

use crate::{Coverage, Cut, Draw, EntityIndex, Faces, Instance, Phase, Surface};

/// Collects instances in any order.
pub struct DrawList {
    eye: Vec3,
    forward: Vec3,
    names: Vec<Arc<str>>,
    distances: Vec<f32>,
    bounds: Aabb,
    kinds: Vec<Kind>,
    kind_by_address: BTreeMap<Addresses, u32>,
    items: Vec<(u32, Instance)>,
}

/// What the instances of one draw share.
#[derive(Clone)]
struct Kind {
    geometry: Arc<Geometry>,
    surface: Surface,
    cut: Option<Arc<Cut>>,
}

type Addresses = (usize, usize, ContentHash);

/// Fields sort in the order given.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    phase: Phase,
    /// Rises in the order of the phase.
    depth: u32,
    batch: BatchKey,
    name: u64,
    item: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct BatchKey {
    /// The kind's rank by content.
    rank: u32,
    faces: Faces,
    mirrored: bool,
    fading: bool,
}

impl DrawList {
    pub fn new(camera: &Camera) -> Self {
        Self {
            eye: camera.eye,
            names: Vec::new(),
            distances: Vec::new(),
            bounds: Aabb::EMPTY,
            kinds: Vec::new(),
            kind_by_address: BTreeMap::new(),
            items: Vec::new(),
            forward: camera.forward(),
        }
    }

    /// Registers an entity, once, for its instances to refer to.
    pub fn entity(&mut self, name: Arc<str>, world_bounds: &Aabb) -> EntityIndex {
        self.names.push(name);
        self.bounds = self.bounds.union(world_bounds);
        self.distances.push(self.eye.distance(world_bounds.center()));
        EntityIndex(self.names.len() as u32 - 1)
    }

    /// Around the entities so far.
    pub fn bounds(&self) -> Aabb {
        self.bounds
    }

    /// Adds one primitive of an entity. Instances of equal content are drawn together where their order allows.
    pub fn push(&mut self, geometry: &Arc<Geometry>, surface: &Surface, cut: Option<&Arc<Cut>>, instance: Instance) {
        if geometry.indices.is_empty() || cut.is_some_and(|cut| cut.clusters.is_empty()) {
            return;
        }
        let addresses = (Arc::as_ptr(geometry).addr(), cut.map_or(0, |cut| Arc::as_ptr(cut).addr()), surface.key());
        let kind = *self.kind_by_address.entry(addresses).or_insert_with(|| {
            self.kinds.push(Kind { geometry: geometry.clone(), surface: surface.clone(), cut: cut.cloned() });
            self.kinds.len() as u32 - 1
        });
        self.items.push((kind, instance));
    }

    /// The draws in order, and the entities' ids by [`EntityIndex`].
    pub fn finish(self) -> (Vec<Draw>, Vec<Arc<str>>) {
        let mut keys = self.keys();
        keys.sort_unstable();
        let kind_of = |key: &Key| &self.kinds[self.items[key.item as usize].0 as usize];
        let cut_of = |key: &Key| kind_of(key).cut.as_ref().map(|cut| Arc::as_ptr(&cut.clusters));
        let draws =
            keys.chunk_by(|a, b| (a.phase, a.batch) == (b.phase, b.batch) && cut_of(a) == cut_of(b)).map(|run| {
                let Kind { geometry, surface, cut } = kind_of(&run[0]).clone();
                let BatchKey { faces, mirrored, fading, .. } = run[0].batch;
                let instances = run.iter().map(|key| self.items[key.item as usize].1).collect();
                Draw { phase: run[0].phase, geometry, surface, cut, faces, mirrored, fading, instances, sorted: None }
            });
        (draws.collect(), self.names)
    }

    fn keys(&self) -> Vec<Key> {
        let ranks = self.ranks();
        let name_hashes: Vec<u64> = self.names.iter().map(name_hash).collect();
        let mut keys = Vec::with_capacity(self.items.len());
        for ((kind, instance), item) in self.items.iter().zip(0..) {
            let (rank, name) = (ranks[*kind as usize], name_hashes[instance.entity.0 as usize]);
            let mirrored = instance.world_from_object.matrix3.determinant() < 0.0;
            let fading = instance.coverage != Coverage::Whole;
            let kind = &self.kinds[*kind as usize];
            let phase = Phase::of(&kind.surface.material);
            self.place(kind, instance, |depth, faces| {
                keys.push(Key { phase, depth, batch: BatchKey { rank, faces, mirrored, fading }, name, item });
            });
        }
        keys
    }

    /// Each kind's place among the kinds by content. A cut made for one instance takes no part, since culling changes it.
    fn ranks(&self) -> Vec<u32> {
        let rung = |kind: &Kind| kind.cut.as_ref().and_then(|cut| cut.rung);
        let contents: Vec<_> =
            self.kinds.iter().map(|kind| (kind.surface.order(), kind.geometry.hash, rung(kind))).collect();
        let mut sorted: Vec<_> = contents.iter().collect();
        sorted.sort_unstable();
        contents.iter().map(|own| sorted.partition_point(|&other| other < own) as u32).collect()
    }

    /// Gives the instance one place in the order, or two if it is a blended shell whose inside shows.
    fn place(&self, kind: &Kind, instance: &Instance, mut put: impl FnMut(u32, Faces)) {
        let material = &kind.surface.material;
        let faces = if material.double_sided { Faces::Both } else { Faces::Front };
        if Phase::of(material) != Phase::Blended {
            // The exponent and one bit more: two buckets an octave keep batches long and overdraw low.
            return put(self.distances[instance.entity.0 as usize].to_bits() >> 22, faces);
        }
        // Blended instances are sorted by the near and far sides of the largest ball in their box. That sorts panes by
        // their centres, and puts what is inside a shell between the shell's two halves.
        let (bounds, world_from_object) = (&kind.geometry.bounds, &instance.world_from_object);
        let center = (world_from_object.transform_point3(bounds.center()) - self.eye).dot(self.forward);
        let Mat3A { x_axis, y_axis, z_axis } = world_from_object.matrix3;
        let radius =
            (bounds.half_extent() * Vec3::new(x_axis.length(), y_axis.length(), z_axis.length())).min_element();
        let far_to_near = |depth: f32| !ordered_bits(depth);
        if material.double_sided && radius > 0.0 && kind.geometry.topology == Topology::Triangles {
            put(far_to_near(center + radius), Faces::Back);
            put(far_to_near(center - radius), Faces::Front);
        } else {
            put(far_to_near(center - radius), faces);
        }
    }
}

/// `DefaultHasher::new` has fixed keys, so this is the same in every run of one build.
fn name_hash(name: &Arc<str>) -> u64 {
    let mut hasher = DefaultHasher::new();
    name.hash(&mut hasher);
    hasher.finish()
}

/// Bits that sort as the number does.
pub fn ordered_bits(value: f32) -> u32 {
    let bits = value.to_bits();
    if value.is_sign_negative() { !bits } else { bits | 1 << 31 }
}

#[cfg(test)]
mod tests;
