//! What can only be checked against the world as it stands at the end of an edit.

use super::Origin;
use crate::{EntityKey, Error, Limits, World};

/// An entity that the edit wrote.
pub(super) struct Written {
    pub key: EntityKey,
    pub origin: Origin,
    /// It is new, or has another parent.
    pub relinked: bool,
    pub is_new: bool,
}

pub(super) fn hierarchy_and_components(world: &World, written: &[Written], limits: &Limits) -> Result<(), Error> {
    // Latest first, so that the op which made the fault is the one named.
    let alive = || written.iter().rev().filter(|written| world.get(written.key).is_some());
    let blame = |written: &Written, error: Error| error.about(world.id(written.key)).at(written.origin);
    for written in alive() {
        let entity = world.entity(written.key);
        if entity.lod_switch().is_some() && entity.instance().is_none() {
            return Err(blame(written, Error::invalid("needs an `instance` on the same entity").at("lod_switch")));
        }
        if let (true, Some(parent), None) = (written.relinked, entity.parent(), world.parent(written.key)) {
            return Err(blame(written, Error::not_found("entity", parent).at("parent")));
        }
    }
    let mut too_deep = None;
    for written in alive().filter(|written| written.relinked) {
        match depth(world, written.key, limits) {
            Depth::Cycle => {
                let cause = Error::invalid("makes a cycle: the entity would be its own ancestor");
                return Err(blame(written, cause.at("parent")));
            }
            // It may only hang under a cycle, which another op is to blame for.
            Depth::Past => too_deep = too_deep.or(Some(written)),
            Depth::Within(depth) if !written.is_new && depth + height(world, written.key) > limits.hierarchy_depth => {
                too_deep = too_deep.or(Some(written));
            }
            Depth::Within(_) => {}
        }
    }
    let allowed = limits.hierarchy_depth;
    let refusal = || Error::limit("hierarchy_depth", allowed, allowed.saturating_add(1)).at("parent");
    too_deep.map_or(Ok(()), |written| Err(blame(written, refusal())))
}

enum Depth {
    /// A root has depth 1.
    Within(u64),
    Past,
    Cycle,
}

fn depth(world: &World, key: EntityKey, limits: &Limits) -> Depth {
    let most = limits.hierarchy_depth.min(world.entity_count() as u64);
    let mut depth = 1;
    for above in world.ancestors(key) {
        depth += 1;
        if above == key {
            return Depth::Cycle;
        } else if depth > most {
            return Depth::Past;
        }
    }
    Depth::Within(depth)
}

/// The generations below an entity that is in no cycle.
fn height(world: &World, key: EntityKey) -> u64 {
    let deepest = world.subtree(key).pop().filter(|&deepest| deepest != key);
    deepest.map_or(0, |deepest| 1 + world.ancestors(deepest).take_while(|&above| above != key).count() as u64)
}
