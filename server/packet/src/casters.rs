//! A world's casters at one moment, in a tree of boxes.
//!
//! The tree is a crit-bit trie of the Morton codes of their centres. A clone shares every node, and a change copies only
//! its own path of at most 128 nodes, so frames hold the tree while the world moves on.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::{Caster, DAabb};

/// Centres that are nearer than this many metres may share a code. That costs only speed.
const GRID: f64 = 1.0 / 256.0;

#[derive(Clone, Default)]
pub struct Casters {
    root: Option<Arc<TrieNode>>,
    version: u64,
    translucent: usize,
}

/// Where a caster is in the tree.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct CasterKey(u128);

enum TrieNode {
    Leaf(CasterKey, Caster),
    /// The keys below it share their bits above `bit` with `key`, and `bit` picks the child.
    Fork {
        key: CasterKey,
        bit: u32,
        bounds: DAabb,
        children: [Arc<TrieNode>; 2],
    },
}

impl Casters {
    /// `number` must differ from that of every other caster in the tree.
    pub fn insert(&mut self, number: u32, caster: Caster) -> CasterKey {
        let cell = (caster.bounds.center() / GRID + f64::from(1u32 << 31)).as_uvec3().to_array();
        let triple = |bit: u32| cell.iter().fold(0, |bits, axis| bits << 1 | u128::from(axis >> bit & 1));
        let key = CasterKey((0..32).rev().fold(0, |code, bit| code << 3 | triple(bit)) << 32 | u128::from(number));
        self.translucent += usize::from(is_translucent(&caster));
        let leaf = Arc::new(TrieNode::Leaf(key, caster));
        self.replace(Some(match &self.root {
            Some(root) => with(root, key, leaf),
            None => leaf,
        }));
        key
    }

    pub fn remove(&mut self, key: CasterKey) {
        let root = self.root.as_ref().and_then(|root| without(root, key, &mut self.translucent));
        self.replace(root);
    }

    fn replace(&mut self, root: Option<Arc<TrieNode>>) {
        static LAST_VERSION: AtomicU64 = AtomicU64::new(0);
        (self.root, self.version) = (root, LAST_VERSION.fetch_add(1, Ordering::Relaxed) + 1);
    }

    /// Trees of one version are the same tree.
    pub fn version(&self) -> u64 {
        self.version
    }

    /// Whether any caster lets some light through.
    pub fn has_translucent(&self) -> bool {
        self.translucent > 0
    }

    pub fn bounds(&self) -> Option<&DAabb> {
        self.root.as_deref().map(TrieNode::bounds)
    }

    /// The casters whose boxes `meets` accepts. It must accept every box that encloses one that it accepts.
    pub fn within(&self, mut meets: impl FnMut(&DAabb) -> bool) -> impl Iterator<Item = &Caster> {
        let mut stack: Vec<&TrieNode> = Vec::from_iter(self.root.as_deref());
        std::iter::from_fn(move || {
            loop {
                match stack.pop()? {
                    node if !meets(node.bounds()) => {}
                    TrieNode::Leaf(_, caster) => return Some(caster),
                    TrieNode::Fork { children, .. } => stack.extend(children.iter().map(Arc::as_ref)),
                }
            }
        })
    }

    /// The height of the lowest vertex, which is infinite without any.
    pub fn lowest(&self) -> f64 {
        let lowest = std::cell::Cell::new(f64::INFINITY);
        self.within(|bounds| bounds.min.y < lowest.get())
            .for_each(|caster| lowest.set(lowest.get().min(caster.lowest())));
        lowest.get()
    }
}

impl TrieNode {
    fn bounds(&self) -> &DAabb {
        match self {
            Self::Leaf(_, Caster { bounds, .. }) | Self::Fork { bounds, .. } => bounds,
        }
    }

    /// A fork of the child on the side of `key`, and the other child.
    fn fork(key: CasterKey, bit: u32, own: Arc<Self>, other: Arc<Self>) -> Arc<Self> {
        let bounds = own.bounds().union(other.bounds());
        Arc::new(Self::Fork {
            key,
            bit,
            bounds,
            children: if key.side(bit) == 0 { [own, other] } else { [other, own] },
        })
    }
}

impl CasterKey {
    fn side(self, bit: u32) -> usize {
        (self.0 >> bit & 1) as usize
    }
}

fn with(node: &Arc<TrieNode>, key: CasterKey, leaf: Arc<TrieNode>) -> Arc<TrieNode> {
    let (TrieNode::Leaf(own, _) | TrieNode::Fork { key: own, .. }) = &**node;
    let differs = (own.0 ^ key.0).checked_ilog2().unwrap_or(0);
    match &**node {
        TrieNode::Fork { bit, children, .. } if differs <= *bit => {
            let side = key.side(*bit);
            TrieNode::fork(key, *bit, with(&children[side], key, leaf), children[1 - side].clone())
        }
        _ => TrieNode::fork(key, differs, leaf, node.clone()),
    }
}

fn without(node: &Arc<TrieNode>, key: CasterKey, translucent: &mut usize) -> Option<Arc<TrieNode>> {
    match &**node {
        TrieNode::Leaf(own, _) if *own != key => Some(node.clone()),
        TrieNode::Leaf(_, caster) => {
            *translucent -= usize::from(is_translucent(caster));
            None
        }
        TrieNode::Fork { bit, children, .. } => {
            let other = children[1 - key.side(*bit)].clone();
            Some(match without(&children[key.side(*bit)], key, translucent) {
                Some(own) => TrieNode::fork(key, *bit, own, other),
                None => other,
            })
        }
    }
}

fn is_translucent(caster: &Caster) -> bool {
    caster.shape.levels.iter().flatten().any(|part| part.surface.is_translucent())
}

#[cfg(test)]
mod tests {
    use glam::{DAffine3, DVec3, Vec3};
    use oriel_scene::Aabb;

    use super::*;
    use crate::CasterShape;

    #[test]
    fn a_tree_finds_what_a_scan_finds_and_a_clone_keeps_its_moment() {
        let mut random = fastrand::Rng::with_seed(1);
        let shape = Arc::new(CasterShape::new(vec![Vec::new()], Aabb::new(Vec3::NEG_ONE, Vec3::ONE)));
        let (mut tree, mut held, mut moments) = (Casters::default(), Vec::new(), Vec::new());
        for number in 0..600 {
            if random.u8(..3) == 0 && !held.is_empty() {
                let (key, _) = held.swap_remove(random.usize(..held.len()));
                tree.remove(key);
            } else {
                // Whole numbers, so that many share a place.
                let at = DVec3::from([(); 3].map(|()| random.i8(-4..4).into()));
                held.push((tree.insert(number, Caster::new(shape.clone(), DAffine3::from_translation(at), None)), at));
            }
            moments.push((tree.clone(), held.clone()));
        }
        for (tree, held) in moments {
            let point = DVec3::from([(); 3].map(|()| random.f64() * 8.0 - 4.0));
            let is_near = |bounds: &DAabb| bounds.distance(point) < 1.5;
            let scanned = held.iter().filter(|(_, at)| is_near(&DAabb { min: at - 1.0, max: at + 1.0 }));
            assert_eq!(tree.within(is_near).count(), scanned.count());
        }
    }
}
