//! An export that comes back: which ids it takes, and how much of the world it speaks for.

use foldhash::HashMap;
use oriel_proto::{Reference, v1};

use crate::World;
use crate::asset::AssetKind;

/// What a file says of the world that it came from. It is empty for a file that is no export.
pub(super) struct Export<'a> {
    /// The ids that things had there, keyed by those of a first import.
    ids: HashMap<Reference<'a>, &'a str>,
    is_partial: bool,
    /// One of its entities had the id of the import's root.
    holds_root: bool,
}

impl<'a> Export<'a> {
    pub fn new(root: &str, ops: &'a [v1::Op], ids: &'a [(usize, String)], is_partial: bool) -> Self {
        let ids: HashMap<_, _> =
            ids.iter().filter_map(|(place, id)| Some((ops[*place].subject()?, id.as_str()))).collect();
        let holds_root = ids.iter().any(|(first, id)| matches!(first, Reference::Entity(_)) && *id == root);
        Self { ids, is_partial, holds_root }
    }

    pub fn is_of_a_world(&self) -> bool {
        !self.ids.is_empty() && !self.is_partial
    }

    pub fn ids(&self) -> HashMap<Reference<'a>, String> {
        self.ids.iter().map(|(&first, &id)| (first, id.to_owned())).collect()
    }

    pub fn entity_ids(&self) -> Vec<&'a str> {
        self.ids.iter().filter(|(first, _)| matches!(first, Reference::Entity(_))).map(|(_, &id)| id).collect()
    }

    /// `before` says whether the last import of this root kept its ids, if there was one.
    pub fn keeps_ids(&self, world: &World, request: &v1::GltfImport, before: Option<bool>) -> bool {
        let is_taken = |(first, id): (&Reference, &&str)| match AssetKind::named_by(*first) {
            Some((kind, _)) => world.assets.get(kind, id).is_some(),
            None => world.key(id).is_some(),
        };
        let is_wanted = || request.keep_ids && world.key(&request.root).is_none() && !self.ids.iter().any(is_taken);
        !self.ids.is_empty() && (self.holds_root || before.unwrap_or_else(is_wanted))
    }

    /// Whether it comes back to a root that another file made, or is only a part of the root. Nothing then tells what
    /// was changed in it from what has changed in the world since, so it may only add what the world lacks.
    pub fn only_adds(&self, world: &World, request: &v1::GltfImport, before: Option<bool>) -> bool {
        let is_the_roots_file = request.replace || before.unwrap_or_else(|| world.key(&request.root).is_none());
        self.holds_root && (self.is_partial || !is_the_roots_file)
    }
}
