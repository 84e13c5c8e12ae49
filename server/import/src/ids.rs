//! The ids of what an import makes.

use std::collections::{HashMap, HashSet};

use oriel_proto::v1;
use oriel_scene::Limits;

use crate::error::{Locate, Result};
use crate::file::schema::Node;

/// The id of the entity that holds the import, which begins every other id.
#[derive(Clone, Copy)]
pub struct Root<'a>(pub &'a str);

impl Root<'_> {
    pub fn asset(self, index: usize) -> String {
        format!("{}/{index}", self.0)
    }
}

/// The entities of a file's nodes, while they are put together.
pub struct Entities<'a> {
    pub ids: EntityIds<'a>,
    /// The components gathered so far. Only those of the scene's nodes are spawned.
    pub by_node: Vec<v1::Entity>,
}

pub struct EntityIds<'a> {
    by_node: Vec<String>,
    /// The node that has each name, or `None` if several nodes share it.
    by_name: HashMap<&'a str, Option<usize>>,
    taken: HashSet<String>,
}

impl<'a> EntityIds<'a> {
    /// Names are compared across the whole file, so that a node has one id whichever scene is imported.
    pub fn new(Root(root): Root, nodes: &'a [Node]) -> Result<Self> {
        let mut by_name = HashMap::with_capacity(nodes.len());
        for (index, node) in nodes.iter().enumerate().filter(|(_, node)| !node.name().is_empty()) {
            Limits::check("id_bytes", Limits::ID_BYTES, node.name().len() as u64).at("name").at_item("nodes", index)?;
            by_name.entry(node.name()).and_modify(|only| *only = None).or_insert(Some(index));
        }
        let verbatim =
            |node: &Node| by_name.get(node.name()).copied().flatten().map(|_| format!("{root}/{}", node.name()));
        let verbatim: Vec<_> = nodes.iter().map(verbatim).collect();
        let mut ids = Self { by_node: Vec::new(), by_name, taken: verbatim.iter().flatten().cloned().collect() };
        for (index, (id, node)) in verbatim.into_iter().zip(nodes).enumerate() {
            let id = id.unwrap_or_else(|| ids.claim(format!("{root}/{}#{index}", node.name())));
            ids.by_node.push(id);
        }
        Ok(ids)
    }

    pub fn of(&self, node: usize) -> &str {
        &self.by_node[node]
    }

    /// The id of the one node that has this name.
    pub fn named(&self, name: &str) -> Option<&str> {
        self.by_name.get(name).copied().flatten().map(|node| self.of(node))
    }

    /// Takes `id`, with `#` added for as long as a node's own name is in the way.
    pub fn claim(&mut self, mut id: String) -> String {
        while !self.taken.insert(id.clone()) {
            id.push('#');
        }
        id
    }
}
