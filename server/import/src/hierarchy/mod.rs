//! The node hierarchy, checked to be a forest, and the part of it that one scene holds.

mod placement;

use std::collections::BTreeSet;

use glam::Affine3A;

pub use self::placement::{NodePlacement, relative};
use crate::error::{Locate, Result, invalid, item, require};
use crate::file::schema::Document;

pub struct Tree {
    /// The scene's nodes, parents before children.
    pub order: Vec<usize>,
    /// The tops of the trees that the scene leaves out, and that come along hidden since they hold its joints.
    pub only_for_joints: BTreeSet<usize>,
    /// This field and those below are indexed by node, and cover the whole file: joints and coarser levels may lie
    /// outside the scene.
    pub parents: Vec<Option<usize>>,
    pub placements: Vec<NodePlacement>,
    pub root_from_node: Vec<Affine3A>,
}

impl Tree {
    pub fn new(document: &Document, scene: Option<u32>) -> Result<Self> {
        let parents = find_parents(document)?;
        let tops = || (0..parents.len()).filter(|&node| parents[node].is_none());
        let everything = descend(document, tops());
        if everything.len() < parents.len() {
            let node = node_on_cycle(&parents, &everything);
            return Err(invalid!("nodes[{node}] is its own ancestor: the nodes form a cycle"));
        }

        let place = |(index, node)| NodePlacement::of(node).at_item("nodes", index);
        let placements: Vec<_> = document.nodes.iter().enumerate().map(place).collect::<Result<_>>()?;
        let mut root_from_node = vec![Affine3A::IDENTITY; parents.len()];
        for &node in &everything {
            let root_from_parent = parents[node].map_or(Affine3A::IDENTITY, |parent| root_from_node[parent]);
            root_from_node[node] = root_from_parent * placements[node].parent_from_node();
        }

        // A scene should list only nodes without a parent. One that has a parent brings its whole tree.
        let mut wanted = listed_nodes(document, scene)?;
        for &node in everything.iter().rev() {
            if let Some(parent) = parents[node] {
                wanted[parent] |= wanted[node];
            }
        }
        let only_for_joints = tops_of_joints(document, &parents, &everything, &wanted);
        let order = descend(document, tops().filter(|node| wanted[*node] || only_for_joints.contains(node)));
        Ok(Self { order, only_for_joints, parents, placements, root_from_node })
    }
}

/// Lists `tops` and their descendants, depth first.
pub fn descend(document: &Document, tops: impl DoubleEndedIterator<Item = usize>) -> Vec<usize> {
    let (mut order, mut stack) = (Vec::new(), Vec::from_iter(tops.rev()));
    while let Some(node) = stack.pop() {
        order.push(node);
        stack.extend(document.nodes[node].children.iter().rev().map(|child| child.0));
    }
    order
}

/// The tops that are not wanted, and that hold a joint of a skin which is drawn. `everything` has parents first.
fn tops_of_joints(
    document: &Document,
    parents: &[Option<usize>],
    everything: &[usize],
    wanted: &[bool],
) -> BTreeSet<usize> {
    let (mut tops, mut is_drawn) = (Vec::from_iter(0..parents.len()), wanted.to_vec());
    document.nodes.iter().flat_map(|node| node.coarser_levels()).for_each(|level| is_drawn[level.0] = true);
    for (node, parent) in everything.iter().filter_map(|&node| Some((node, parents[node]?))) {
        (tops[node], is_drawn[node]) = (tops[parent], is_drawn[node] || is_drawn[parent]);
    }
    let drawn = document.nodes.iter().zip(is_drawn).filter_map(|(node, is_drawn)| node.skin.filter(|_| is_drawn));
    let skins = BTreeSet::from_iter(drawn).into_iter().filter_map(|skin| document.skins.get(skin.0));
    let joints = skins.flat_map(|skin| &skin.joints).filter_map(|joint| tops.get(joint.0).copied());
    joints.filter(|&top| !wanted[top]).collect()
}

fn find_parents(document: &Document) -> Result<Vec<Option<usize>>> {
    let mut parents = vec![None; document.nodes.len()];
    for (parent, node) in document.nodes.iter().enumerate() {
        for named in node.children.iter().chain(node.coarser_levels()) {
            item(&document.nodes, "nodes", named.0).at_item("nodes", parent)?;
        }
        for child in &node.children {
            if let Some(other) = parents[child.0].replace(parent) {
                let child = child.0;
                return Err(invalid!(
                    "nodes[{child}] is a child of nodes[{other}] and of nodes[{parent}]: \
                     nodes must form trees, with no cycle and no shared child"
                ));
            }
        }
    }
    Ok(parents)
}

/// A node that no top reaches hangs from a cycle, so climbing for long enough ends on it.
fn node_on_cycle(parents: &[Option<usize>], reached: &[usize]) -> usize {
    let mut is_reached = vec![false; parents.len()];
    reached.iter().for_each(|&node| is_reached[node] = true);
    let stray = is_reached.iter().position(|reached| !reached).unwrap_or_default();
    parents.iter().fold(stray, |node, _| parents[node].unwrap_or(node))
}

/// Returns, for each node, whether the scene lists it.
/// A file without scenes shows all its nodes but the coarser levels.
fn listed_nodes(document: &Document, scene: Option<u32>) -> Result<Vec<bool>> {
    let mut listed = vec![document.scenes.is_empty(); document.nodes.len()];
    if document.scenes.is_empty() && scene.is_none() {
        let mut coarser: Vec<_> = document.nodes.iter().flat_map(|node| node.coarser_levels()).map(|id| id.0).collect();
        while let Some(node) = coarser.pop() {
            if std::mem::take(&mut listed[node]) {
                coarser.extend(document.nodes[node].children.iter().map(|child| child.0));
            }
        }
        return Ok(listed);
    }
    let index = scene.map(|scene| scene as usize).or(document.scene.map(|scene| scene.0)).unwrap_or_default();
    let field = if scene.is_some() { "scene" } else { "blob" };
    for node in &item(&document.scenes, "scenes", index).map_err(|error| error.at(field))?.nodes {
        require!(node.0 < listed.len(), "scenes[{index}] lists nodes[{}], which does not exist", node.0);
        listed[node.0] = true;
    }
    Ok(listed)
}
