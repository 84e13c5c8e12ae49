//! A dynamic index of boxes: a k-d tree over their centres whose nodes carry bounds, with buckets for leaves.
//!
//! Changes cost O(log n) and leave it correct. [`BoxTree::tidy`] then splits the buckets that overflowed and rebuilds
//! subtrees that are too deep, as a scapegoat tree does, so a million new boxes cost one build.

use std::cell::Cell;
use std::hash::Hash;

use foldhash::HashMap;
use oriel_scene::Aabb;
use smallvec::{SmallVec, smallvec};

use super::encloses;

const BUCKET: usize = 32;
const ROOT: usize = 0;

/// How a box lies relative to a region.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Overlap {
    Outside,
    Partial,
    Inside,
}

enum NodeContent<K> {
    Bucket(Vec<(K, Aabb)>),
    Split { axis: u8, at: f32, children: [u32; 2] },
}

struct BoxNode<K> {
    bounds: Aabb,
    count: u32,
    parent: u32,
    content: NodeContent<K>,
}

impl<K> BoxNode<K> {
    fn empty(parent: usize) -> Self {
        Self { bounds: Aabb::EMPTY, count: 0, parent: parent as u32, content: NodeContent::Bucket(Vec::new()) }
    }
}

pub(crate) struct BoxTree<K> {
    nodes: Vec<BoxNode<K>>,
    free: Vec<u32>,
    /// The node of each key, and the key's position in that node's bucket.
    places: HashMap<K, (u32, u32)>,
    overflowed: Vec<u32>,
}

impl<K> Default for BoxTree<K> {
    fn default() -> Self {
        Self { nodes: vec![BoxNode::empty(ROOT)], free: Vec::new(), places: HashMap::default(), overflowed: Vec::new() }
    }
}

impl BoxTree<usize> {
    /// An index of a list. Its shape depends on that list alone.
    pub fn of(boxes: &[Aabb]) -> Self {
        let mut tree = Self::default();
        tree.build(ROOT, &mut boxes.iter().copied().enumerate().collect::<Vec<_>>());
        tree
    }
}

impl<K: Copy + Eq + Hash> BoxTree<K> {
    pub fn len(&self) -> usize {
        self.places.len()
    }

    /// Adds a key, or moves it.
    pub fn set(&mut self, key: K, bounds: Aabb) {
        if let Some(&(bucket, position)) = self.places.get(&key) {
            if self.move_within(bucket as usize, position as usize, bounds) {
                return;
            }
            self.remove(key);
        }
        let mut index = ROOT;
        loop {
            let node = &mut self.nodes[index];
            node.bounds = node.bounds.union(&bounds);
            node.count += 1;
            match &mut node.content {
                &mut NodeContent::Split { axis, at, children } => {
                    let centre = doubled_centre(&bounds, axis);
                    let [low, high] = children.map(|child| self.nodes[child as usize].count);
                    index = children[usize::from(if centre == at { high < low } else { centre > at })] as usize;
                }
                NodeContent::Bucket(entries) => {
                    self.places.insert(key, (index as u32, entries.len() as u32));
                    entries.push((key, bounds));
                    if entries.len() == BUCKET + 1 {
                        self.overflowed.push(index as u32);
                    }
                    return;
                }
            }
        }
    }

    /// Moves an entry without taking it out of its bucket, unless it now belongs in another.
    fn move_within(&mut self, bucket: usize, position: usize, bounds: Aabb) -> bool {
        let fits = encloses(&self.nodes[bucket].bounds, &bounds);
        let stays = fits || self.splits_lead_to(bucket, &bounds);
        let node = &mut self.nodes[bucket];
        let (true, NodeContent::Bucket(entries)) = (stays, &mut node.content) else { return false };
        entries[position].1 = bounds;
        if fits {
            return true;
        }
        node.bounds = if entries.len() <= BUCKET { bounds_of(entries) } else { node.bounds.union(&bounds) };
        let mut index = bucket;
        while index != ROOT {
            index = self.nodes[index].parent as usize;
            let before = self.nodes[index].bounds;
            self.refit(index);
            if self.nodes[index].bounds == before {
                break;
            }
        }
        true
    }

    fn splits_lead_to(&self, mut index: usize, bounds: &Aabb) -> bool {
        while index != ROOT {
            let parent = self.nodes[index].parent as usize;
            if let NodeContent::Split { axis, at, children } = self.nodes[parent].content {
                let centre = doubled_centre(bounds, axis);
                if centre != at && children[usize::from(centre > at)] as usize != index {
                    return false;
                }
            }
            index = parent;
        }
        true
    }

    pub fn remove(&mut self, key: K) {
        let Some((index, position)) = self.places.remove(&key) else { return };
        let mut index = index as usize;
        let node = &mut self.nodes[index];
        if let NodeContent::Bucket(entries) = &mut node.content {
            entries.swap_remove(position as usize);
            if let Some(&(moved, _)) = entries.get(position as usize) {
                self.places.insert(moved, (index as u32, position));
            }
            node.count -= 1;
            if entries.len() <= BUCKET {
                node.bounds = bounds_of(entries);
            }
        }
        while index != ROOT {
            index = self.nodes[index].parent as usize;
            self.refit(index);
        }
    }

    /// Restores the speed of queries after changes.
    pub fn tidy(&mut self) {
        if self.nodes.len() - self.free.len() > 1 + self.len() / 2 {
            let entries = self.take(ROOT);
            *self = Self::default();
            self.build(ROOT, &mut { entries });
        }
        while let Some(index) = self.overflowed.pop() {
            let index = index as usize;
            if !matches!(&self.nodes[index].content, NodeContent::Bucket(entries) if entries.len() > BUCKET) {
                continue;
            }
            let scapegoat = self.scapegoat(index);
            let mut entries = self.take(scapegoat);
            self.build(scapegoat, &mut entries);
        }
    }

    /// Visits the entries that `meets` accepts. `classify` must agree with it about every box within the box it is given.
    pub fn search(
        &self,
        classify: impl Fn(&Aabb) -> Overlap,
        meets: impl Fn(&Aabb) -> bool,
        mut visit: impl FnMut(K, &Aabb),
    ) {
        let mut stack: SmallVec<[(u32, Overlap); 48]> = smallvec![(ROOT as u32, Overlap::Partial)];
        while let Some((index, inherited)) = stack.pop() {
            let node = &self.nodes[index as usize];
            if node.count == 0 {
                continue;
            }
            let overlap = if inherited == Overlap::Inside { inherited } else { classify(&node.bounds) };
            match (&node.content, overlap) {
                (_, Overlap::Outside) => {}
                (NodeContent::Split { children: [low, high], .. }, _) => {
                    stack.push((*high, overlap));
                    stack.push((*low, overlap));
                }
                (NodeContent::Bucket(entries), _) => {
                    for (key, bounds) in entries {
                        if overlap == Overlap::Inside || meets(bounds) {
                            visit(*key, bounds);
                        }
                    }
                }
            }
        }
    }

    /// Visits the entries that `meets` accepts. It must accept every box that encloses one that it accepts.
    pub fn filter(&self, meets: impl Fn(&Aabb) -> bool, visit: impl FnMut(K, &Aabb)) {
        self.search(|bounds| if meets(bounds) { Overlap::Partial } else { Overlap::Outside }, &meets, visit);
    }

    pub fn touching(&self, region: &Aabb, mut visit: impl FnMut(K)) {
        self.filter(|bounds| bounds.intersects(region), |key, _| visit(key));
    }

    /// Whether `is_enough` says so of an entry that `meets` accepts. The search stops there.
    pub fn any(&self, meets: impl Fn(&Aabb) -> bool, mut is_enough: impl FnMut(K) -> bool) -> bool {
        let found = Cell::new(false);
        self.filter(|bounds| !found.get() && meets(bounds), |key, _| found.set(is_enough(key)));
        found.get()
    }

    pub fn for_each(&self, visit: impl FnMut(K, &Aabb)) {
        self.search(|_| Overlap::Inside, |_| true, visit);
    }

    /// Returns the bucket itself, or the lowest subtree that is too deep if splitting the bucket makes the tree too
    /// deep.
    fn scapegoat(&self, bucket: usize) -> usize {
        let levels = |index: usize| (self.nodes[index].count / BUCKET as u32).max(1).ilog2();
        let (mut index, mut height, mut lowest, mut is_too_deep) = (bucket, levels(bucket), None, false);
        while index != ROOT {
            (index, height) = (self.nodes[index].parent as usize, height + 1);
            is_too_deep = height > 2 * levels(index) + 2;
            lowest = lowest.or(is_too_deep.then_some(index));
        }
        lowest.filter(|_| is_too_deep).unwrap_or(bucket)
    }

    fn refit(&mut self, index: usize) {
        if let NodeContent::Split { children, .. } = self.nodes[index].content {
            let [low, high] = children.map(|child| &self.nodes[child as usize]);
            (self.nodes[index].bounds, self.nodes[index].count) =
                (low.bounds.union(&high.bounds), low.count + high.count);
        }
    }

    /// Empties a subtree, and frees all but its top node.
    fn take(&mut self, top: usize) -> Vec<(K, Aabb)> {
        let (mut entries, mut stack) = (Vec::with_capacity(self.nodes[top].count as usize), vec![top as u32]);
        while let Some(index) = stack.pop() {
            match std::mem::replace(&mut self.nodes[index as usize].content, NodeContent::Bucket(Vec::new())) {
                NodeContent::Bucket(bucket) => entries.extend(bucket),
                NodeContent::Split { children, .. } => {
                    stack.extend(children);
                    self.free.extend(children);
                }
            }
        }
        entries
    }

    fn build(&mut self, index: usize, entries: &mut [(K, Aabb)]) {
        if entries.len() <= BUCKET {
            self.places.extend((0..).zip(&*entries).map(|(position, entry)| (entry.0, (index as u32, position))));
            let node = &mut self.nodes[index];
            (node.bounds, node.count) = (bounds_of(entries), entries.len() as u32);
            node.content = NodeContent::Bucket(entries.to_vec());
            return;
        }
        let sample = entries.iter().step_by(entries.len() / 128 + 1);
        let spread = Aabb::from_points(sample.map(|(_, bounds)| bounds.min + bounds.max));
        let axis = (spread.max - spread.min).max_position() as u8;
        let middle = entries.len() / 2;
        entries
            .select_nth_unstable_by(middle, |a, b| doubled_centre(&a.1, axis).total_cmp(&doubled_centre(&b.1, axis)));
        let at = doubled_centre(&entries[middle].1, axis);
        let children = [self.allocate(index), self.allocate(index)];
        let (low, high) = entries.split_at_mut(middle);
        self.build(children[0] as usize, low);
        self.build(children[1] as usize, high);
        self.nodes[index].content = NodeContent::Split { axis, at, children };
        self.refit(index);
    }

    fn allocate(&mut self, parent: usize) -> u32 {
        if let Some(index) = self.free.pop() {
            self.nodes[index as usize] = BoxNode::empty(parent);
            return index;
        }
        self.nodes.push(BoxNode::empty(parent));
        self.nodes.len() as u32 - 1
    }
}

fn doubled_centre(bounds: &Aabb, axis: u8) -> f32 {
    (bounds.min + bounds.max)[usize::from(axis)]
}

fn bounds_of<K>(entries: &[(K, Aabb)]) -> Aabb {
    entries.iter().fold(Aabb::EMPTY, |all, (_, bounds)| all.union(bounds))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use glam::{Vec3, vec3};

    use super::*;

    fn random_box(rng: &mut fastrand::Rng, size: f32) -> Aabb {
        let min = vec3(rng.f32(), rng.f32(), rng.f32()) * 100.0;
        Aabb { min, max: min + vec3(rng.f32(), 0.0, rng.f32()) * size }
    }

    fn depth(tree: &BoxTree<u32>, index: u32) -> u32 {
        match tree.nodes[index as usize].content {
            NodeContent::Bucket(_) => 0,
            NodeContent::Split { children: [low, high], .. } => 1 + depth(tree, low).max(depth(tree, high)),
        }
    }

    #[test]
    fn queries_agree_with_a_list_under_random_changes() {
        let mut rng = fastrand::Rng::with_seed(3);
        let (mut tree, mut list, mut found) = (BoxTree::default(), BTreeMap::new(), 0);
        for round in 0..120 {
            let removals = if round % 40 < 20 { 0.1 } else { 0.99 };
            for _ in 0..rng.usize(..1500) {
                let key = rng.u32(..3000);
                // Half of the moves are short, and so mostly stay in their bucket.
                let step = (vec3(rng.f32(), rng.f32(), rng.f32()) - 0.5) * 12.0;
                let nudged =
                    list.get(&key).filter(|_| rng.bool()).map(|old: &Aabb| Aabb::new(old.min + step, old.max + step));
                let bounds = nudged.unwrap_or_else(|| random_box(&mut rng, 5.0));
                if rng.f32() < removals {
                    tree.remove(key);
                    list.remove(&key);
                } else {
                    tree.set(key, bounds);
                    list.insert(key, bounds);
                }
            }
            if round % 3 != 0 {
                tree.tidy();
            }
            let region = random_box(&mut rng, 30.0).grown(10.0);
            let mut keys = Vec::new();
            tree.touching(&region, |key| keys.push(key));
            keys.sort_unstable();
            assert!(keys.iter().eq(list.iter().filter(|(_, bounds)| bounds.intersects(&region)).map(|(key, _)| key)));
            assert_eq!(tree.len(), list.len());
            found += keys.len();
        }
        assert!(found > 1000);
    }

    #[test]
    fn sorted_and_coincident_boxes_leave_it_shallow() {
        for step in [0.0, 1.0] {
            let mut tree = BoxTree::default();
            for key in 0..10_000 {
                let min = Vec3::X * step * key as f32;
                tree.set(key, Aabb { min, max: min + 1.0 });
                tree.tidy();
            }
            assert!(depth(&tree, 0) <= 27, "depth {}", depth(&tree, 0));
        }
    }
}
