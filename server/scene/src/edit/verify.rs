//! What can only be checked against the world as it stands at the end of an edit.

use foldhash::{HashMap, HashSet};

use super::Origin;
use crate::{EntityKey, Error, Limits, World};

/// An entity that the edit wrote.
pub(super) struct WrittenEntity {
    pub key: EntityKey,
    pub origin: Origin,
    /// It is new, or has another parent.
    pub relinked: bool,
    pub is_new: bool,
}

pub(super) fn hierarchy_and_components(world: &World, written: &[WrittenEntity], limits: &Limits) -> Result<(), Error> {
    // The latest writes come first, so that the op which made the fault is the one named.
    let alive = || written.iter().rev().filter(|written| world.get(written.key).is_some());
    let blame = |written: &WrittenEntity, error: Error| error.about(world.id(written.key)).at(written.origin);
    for written in alive() {
        let entity = world.entity(written.key);
        if entity.lod_switch().is_some() && entity.instance().is_none() {
            return Err(blame(written, Error::invalid("needs an `instance` on the same entity").at("lod_switch")));
        }
        if let (true, Some(parent), None) = (written.relinked, entity.parent(), world.parent(written.key)) {
            return Err(blame(written, Error::not_found("entity", parent).at("parent")));
        }
    }
    let mut depths = Depths { world, known: HashMap::default(), explored: HashSet::default() };
    let relinked = || alive().filter(|written| written.relinked);
    if let Some(written) = relinked().find(|written| depths.of(written.key) == Depth::OnCycle) {
        return Err(blame(written, Error::invalid("makes a cycle: the entity would be its own ancestor").at("parent")));
    }
    let allowed = limits.hierarchy_depth;
    let too_deep = relinked().find(|written| match depths.of(written.key) {
        Depth::Is(depth) => depth > allowed || (!written.is_new && depths.reaches_past(written.key, depth, allowed)),
        Depth::OnCycle | Depth::UnderCycle => false,
    });
    let refusal = || Error::limit("hierarchy_depth", allowed, allowed.saturating_add(1)).at("parent");
    too_deep.map_or(Ok(()), |written| Err(blame(written, refusal())))
}

#[derive(Clone, Copy, PartialEq)]
enum Depth {
    /// A root has depth 1.
    Is(u64),
    OnCycle,
    /// The entity hangs below a cycle, for which another op is to blame.
    UnderCycle,
}

/// Remembers what it has seen, so that all of an edit's checks together visit an entity at most twice.
struct Depths<'a> {
    world: &'a World,
    known: HashMap<EntityKey, Depth>,
    /// The entities whose descendants have been looked at.
    explored: HashSet<EntityKey>,
}

impl Depths<'_> {
    fn of(&mut self, key: EntityKey) -> Depth {
        // Most entities are leaves, which nobody else asks about, so they are not worth remembering.
        if self.world.children(key).next().is_none() {
            return self.world.parent(key).map_or(Depth::Is(0), |parent| self.of(parent)).below();
        }
        // The way up is marked as a cycle, which is what it is from wherever it meets itself.
        let (mut way, mut next) = (Vec::new(), Some(key));
        while let Some(above) = next.filter(|above| !self.known.contains_key(above)) {
            self.known.insert(above, Depth::OnCycle);
            way.push(above);
            next = self.world.parent(above);
        }
        way.truncate(way.iter().position(|&passed| Some(passed) == next).unwrap_or(way.len()));
        let mut depth = next.map_or(Depth::Is(0), |above| self.known[&above]);
        for passed in way.into_iter().rev() {
            depth = depth.below();
            self.known.insert(passed, depth);
        }
        self.known[&key]
    }

    /// Whether a descendant of an entity at `depth` lies deeper than `allowed`.
    fn reaches_past(&mut self, key: EntityKey, depth: u64, allowed: u64) -> bool {
        let mut pending = vec![(key, depth)];
        while let Some((key, depth)) = pending.pop() {
            if depth > allowed {
                return true;
            }
            let mut children = self.world.children(key).peekable();
            if children.peek().is_some() && self.explored.insert(key) {
                pending.extend(children.map(|child| (child, depth + 1)));
            }
        }
        false
    }
}

impl Depth {
    fn below(self) -> Self {
        match self {
            Self::Is(depth) => Self::Is(depth + 1),
            Self::OnCycle | Self::UnderCycle => Self::UnderCycle,
        }
    }
}
