//! What each entity inherits from the rooms and room groups above it.

use oriel_scene::{Changed, Changes, EntityKey, World};

/// An entity counts among its own ancestors here.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Lineage {
    pub room: Option<EntityKey>,
    pub group: Option<EntityKey>,
    /// The update that spawned the entity, which tells it from an earlier one of the same id.
    pub born: u64,
    stale: bool,
}

#[derive(Default)]
pub(crate) struct Lineages(Vec<Lineage>);

impl Lineages {
    pub fn of(&self, key: EntityKey) -> &Lineage {
        &self.0[key.index()]
    }

    pub fn priority(&self, world: &World, key: EntityKey) -> i32 {
        self.of(key).group.and_then(|group| world.entity(group).room_group()).unwrap_or(0)
    }

    /// The room groups around an entity, from the nearest out.
    pub fn groups(&self, world: &World, key: EntityKey) -> impl Iterator<Item = EntityKey> {
        std::iter::successors(self.of(key).group, |&group| self.of(world.parent(group)?).group)
    }

    pub fn update(&mut self, world: &World, changes: &Changes, update: u64) {
        self.0.resize(world.key_capacity(), Lineage::default());
        let changed = || changes.entities.iter().filter(|(_, changed)| changed.contains(Changed::ANCESTRY));
        for (key, changed) in changed() {
            let lineage = &mut self.0[key.index()];
            lineage.stale = true;
            if changed.contains(Changed::SPAWNED) {
                lineage.born = update;
            }
        }
        let mut path = Vec::new();
        for &(key, _) in changed() {
            path.extend(std::iter::once(key).chain(world.ancestors(key)).take_while(|&key| self.of(key).stale));
            while let Some(key) = path.pop() {
                let above = world.parent(key).map(|parent| *self.of(parent)).unwrap_or_default();
                let (entity, lineage) = (world.entity(key), &mut self.0[key.index()]);
                lineage.room = entity.room().map(|_| key).or(above.room);
                lineage.group = entity.room_group().map(|_| key).or(above.group);
                lineage.stale = false;
            }
        }
    }
}
