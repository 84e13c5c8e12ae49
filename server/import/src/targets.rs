//! The names by which clips and skins know nodes.

use oriel_proto::v1;

use crate::ids::{EntityIds, Root};

/// Gives a node its `animation_target` when something first refers to it.
pub struct Targets<'a> {
    pub root: Root<'a>,
    pub ids: &'a EntityIds<'a>,
    /// The entities, by node index.
    pub entities: &'a mut [v1::Entity],
}

impl Targets<'_> {
    /// Returns a node's target: the one from `extras.oriel`, or else its id without the root, which no other node has.
    pub fn of(&mut self, node: usize) -> &str {
        self.entities[node]
            .animation_target
            .get_or_insert_with(|| self.ids.of(node)[self.root.0.len() + 1..].to_owned())
    }
}

/// The target of the copies that `EXT_mesh_gpu_instancing` makes of a node. They take its weights, and not its place.
pub fn of_copies(target: &str) -> String {
    format!("{target}#instances")
}
