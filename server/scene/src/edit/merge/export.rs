//! An export that comes back: which ids it takes, and how much of the world it speaks for.

use foldhash::{HashMap, HashSet};
use oriel_proto::{Reference, v1};

use super::{entity_of, renamed_in};
use crate::World;
use crate::asset::AssetKind;

/// What a file says of the world that it came from. It is empty for a file that is no export.
pub(super) struct Export<'a> {
    ops: &'a [v1::Op],
    /// The ids that things had there, keyed by those of a first import.
    ids: HashMap<Reference<'a>, &'a str>,
    entity: Option<&'a str>,
    /// One of its entities had the id of the import's root.
    pub holds_root: bool,
}

/// The ids of an exported entity and its descendants.
pub(super) struct Subtree<'a>(HashSet<&'a str>);

impl<'a> Export<'a> {
    pub fn new(root: &str, ops: &'a [v1::Op], ids: &'a [(usize, String)], entity: Option<&'a str>) -> Self {
        let ids: HashMap<_, _> =
            ids.iter().filter_map(|(place, id)| Some((ops[*place].subject()?, id.as_str()))).collect();
        let holds_root = ids.iter().any(|(first, id)| matches!(first, Reference::Entity(_)) && *id == root);
        Self { ops, ids, entity, holds_root }
    }

    pub fn is_empty(&self) -> bool {
        self.ids.is_empty()
    }

    pub fn ids(&self) -> HashMap<Reference<'a>, String> {
        self.ids.iter().map(|(&first, &id)| (first, id.to_owned())).collect()
    }

    /// `before` says whether the last import of this root kept its ids, if there was one.
    pub fn keeps_ids(&self, world: &World, request: &v1::GltfImport, before: Option<bool>) -> bool {
        let is_taken = |(first, id): (&Reference, &&str)| match AssetKind::named_by(*first) {
            Some((kind, _)) => world.assets.get(kind, id).is_some(),
            None => world.key(id).is_some(),
        };
        let is_wanted = || request.keep_ids && world.key(&request.root).is_none() && !self.ids.iter().any(is_taken);
        !self.is_empty() && (self.holds_root || before.unwrap_or_else(is_wanted))
    }

    /// What an export of one entity is about, if it comes back under a root that it holds.
    pub fn part(&self) -> Option<Subtree<'a>> {
        let (top, mut subtree) = (self.entity.filter(|_| self.holds_root)?, HashSet::default());
        let exported = |first: &'a str| self.ids.get(&Reference::Entity(first)).copied();
        for entity in self.ops.iter().filter_map(entity_of) {
            let is_below = exported(entity.parent()).is_some_and(|parent| subtree.contains(parent));
            subtree.extend(exported(&entity.id).filter(|&id| id == top || is_below));
        }
        Some(Subtree(subtree))
    }
}

impl Subtree<'_> {
    /// Keeps the entities that both the subtree and the world have. So the merge removes nothing, and brings back what
    /// people deleted.
    pub fn narrow_base(&self, world: &World, base: &mut Vec<v1::Op>) {
        let renamed: HashSet<String> = renamed_in(world, &*base).into_iter().map(|(id, _)| id.to_owned()).collect();
        let is_shared = |id: &str| self.0.contains(id) && (world.key(id).is_some() || renamed.contains(id));
        base.retain(|op| entity_of(op).is_none_or(|entity| is_shared(&entity.id)));
    }

    /// Whether an entity of the file is merged. Those outside the subtree are bare, so they only fill gaps.
    pub fn brings(&self, world: &World, id: &str) -> bool {
        self.0.contains(id) || world.key(id).is_none()
    }
}
