//! Merges a file's nodes.

use std::borrow::Cow;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use oriel_proto::{Fields, v1};

use super::{Item, Sides, Unplaced, entity_ids, entity_of, renamed_in};
use crate::edit::change::{Transaction, copy_masked};
use crate::edit::parsed::ParsedOp;
use crate::edit::restructure::{carried, sorted_children, space_of};
use crate::{Entity, EntityKey, Error};

impl Sides<'_> {
    /// An entity of the file under the ids that people have given it, its parent and its linked room.
    fn as_renamed<'a>(&self, entity: &'a v1::Entity) -> Cow<'a, v1::Entity> {
        if self.renamed.is_empty() {
            return Cow::Borrowed(entity);
        }
        let mut entity = entity.clone();
        let linked_room = entity.portal.iter_mut().map(|portal| &mut portal.linked_room);
        for id in entity.parent.iter_mut().chain(linked_room).chain([&mut entity.id]) {
            self.renamed.get(id.as_str()).into_iter().for_each(|current| id.clone_from(current));
        }
        Cow::Owned(entity)
    }
}

/// The record of an import by Oriel 0.1.0 has no names, extras or animation, though the file had them.
fn only_gained_labels(before: &v1::Entity, now: &v1::Entity) -> bool {
    let bare = v1::Entity { name: None, user_data: None, file: None, animation_target: None, ..now.clone() };
    now.name.is_some() && *before == bare
}

impl Transaction<'_> {
    pub(super) fn merge_entities(&mut self, items: &mut [Item], sides: &Sides) -> Result<Unplaced, Error> {
        let earlier = || sides.base.iter().filter_map(entity_of).filter(|_| !sides.starts_again);
        let mut base: HashMap<&str, &v1::Entity> = earlier().map(|entity| (entity.id.as_str(), entity)).collect();
        let (mut unplaced, mut adopted) = (Unplaced::default(), HashSet::default());
        for item in items.iter_mut().filter(|item| entity_of(&item.op).is_some()) {
            let (step, Some(stated)) = (item.take_step(), entity_of(&item.op)) else { continue };
            let before = base.remove(stated.id.as_str()).filter(|_| sides.has_record);
            if before == Some(stated) {
                continue;
            }
            let (theirs, before) = (sides.as_renamed(stated), before.map(|before| sides.as_renamed(before)));
            let has_parent = theirs.parent.as_ref().is_none_or(|parent| self.world.key(parent).is_some());
            match (self.world.find(&theirs.id).filter(|_| !sides.replaces).cloned(), step) {
                (Some(ours), _) => {
                    // An entity of people's that an export brings back is not the file's to delete later.
                    if before.is_none() && sides.has_record {
                        adopted.insert(ours.id.clone());
                        unplaced.insert(stated.id.clone());
                    }
                    self.merge_entity(&ours, before.as_deref(), &theirs, sides)?;
                }
                (None, _) if before.is_some() => {
                    if before.is_some_and(|before| !only_gained_labels(&before, &theirs)) {
                        let message = "the file changed the node, but it was deleted in the world and stays so";
                        self.warn("import_conflict", &theirs.id, message.into());
                    }
                }
                (None, _) if !has_parent => {
                    let message =
                        format!("the node is left out, as its parent {:?} was deleted in the world", theirs.parent());
                    self.warn("import_conflict", &theirs.id, message);
                    unplaced.insert(stated.id.clone());
                }
                (None, ParsedOp::Entity(parsed)) if !item.has_new_ids && *theirs == *stated => self.put(parsed)?,
                (None, _) => {
                    let wanted = theirs.id.trim_end_matches('#');
                    if theirs.name.is_some()
                        && wanted != theirs.id
                        && wanted == format!("{}/{}", sides.root, theirs.name())
                    {
                        self.warn(
                            "import_id_taken",
                            &theirs.id,
                            format!("the node is new, and {wanted:?} is another entity's id"),
                        );
                    }
                    self.write(theirs.into_owned())?;
                }
            }
        }
        let left =
            earlier().filter(|entity| base.contains_key(entity.id.as_str())).map(|entity| sides.as_renamed(entity));
        let left: Vec<_> = left.filter(|entity| !adopted.contains(entity.id.as_str())).collect();
        self.forget_former_ids(items, sides)?;
        if sides.has_record {
            self.remove_nodes(&left)?;
        } else {
            let message =
                "the file has no such node; with no record of the last import, it is taken to be the world's own";
            left.iter().for_each(|entity| self.warn("import_node_kept", &entity.id, message.into()));
        }
        Ok(unplaced)
    }

    /// An entity that had the id of a node before the node did must not be taken for that node next time.
    fn forget_former_ids(&mut self, items: &[Item], sides: &Sides) -> Result<(), Error> {
        let mut strangers = renamed_in(self.world, entity_ids(items.iter().map(|item| &item.op)));
        strangers.retain(|(node, _)| !sides.renamed.contains_key(node));
        strangers.iter().try_for_each(|(_, id)| self.modify(id, |entity| entity.original_id = None))
    }

    fn merge_entity(
        &mut self,
        ours: &Entity,
        base: Option<&v1::Entity>,
        theirs: &v1::Entity,
        sides: &Sides,
    ) -> Result<(), Error> {
        let (mut merged, their_fields) = (Fields::of(&ours.to_proto()), Fields::of(theirs));
        let mut merge = sides.merge(&merged, base.map(Fields::of).as_ref(), &their_fields);
        if merge.taken.iter().any(|path| path == "parent") && !self.can_hang(&ours.id, theirs.parent()) {
            // The file's transform is relative to the parent that it cannot have.
            merge
                .conflicts
                .extend(merge.taken.extract_if(.., |path| path == "parent" || path.starts_with("transform")));
        }
        if !merge.taken.is_empty() {
            copy_masked(&mut merged, &their_fields, &merge.taken)?;
            // Each side may be valid and the two together not, as with one's inner cone and the other's outer.
            let entity = Entity::parse(merged.to_message(), Some(ours)).ok();
            match entity.filter(|entity| entity.lod_switch().is_none() || entity.instance().is_some()) {
                Some(entity) => self.put(Arc::new(entity))?,
                None => merge.conflicts.append(&mut merge.taken),
            }
        }
        self.warn_of_conflicts("entity", &ours.id, &merge.conflicts, base.is_some());
        Ok(())
    }

    /// Whether `parent` is there, and is not the entity or one of its descendants.
    fn can_hang(&self, id: &str, parent: &str) -> bool {
        let Some(parent) = self.world.key(parent) else { return parent.is_empty() };
        let lineage = [parent].into_iter().chain(self.world.ancestors(parent)).take(self.world.entity_count());
        lineage.map(|key| self.world.id(key)).all(|above| **above != *id)
    }

    /// Despawns the nodes that left the file. What else hangs on them moves up, and keeps its place in the world.
    fn remove_nodes(&mut self, left: &[Cow<v1::Entity>]) -> Result<(), Error> {
        let leaving: HashSet<EntityKey> = left.iter().filter_map(|entity| self.world.key(&entity.id)).collect();
        for before in left {
            let Some(key) = self.world.key(&before.id) else { continue };
            let now = v1::Entity { original_id: None, ..self.world.entity(key).to_proto() };
            if !Fields::of(&now).differences(&Fields::of(&**before)).is_empty() {
                self.warn(
                    "import_node_removed",
                    &before.id,
                    "the node left the file, and goes with the world's changes to it".into(),
                );
            }
            let mut staying = sorted_children(self.world, key);
            staying.retain(|child| self.world.key(child).is_some_and(|child| !leaving.contains(&child)));
            for child in staying {
                let top =
                    self.world.ancestors(key).take(self.world.entity_count()).find(|above| !leaving.contains(above));
                let (parent, top_from_node) =
                    (top.map(|top| self.world.id(top).to_string()), space_of(self.world, Some(key), top));
                let message = format!("its parent {:?} left the file, so it has moved up in the hierarchy", before.id);
                self.warn("import_child_moved", &child, message);
                self.modify(&child, |child| {
                    (child.parent, child.transform) = (parent, carried(child.transform, top_from_node).0)
                })?;
            }
        }
        left.iter().for_each(|entity| _ = self.despawn(&entity.id));
        Ok(())
    }
}
