//! The ops that reshape the hierarchy: duplicate, rename and reparent.

use std::sync::Arc;

use foldhash::HashMap;
use glam::{DAffine3, DMat3, DQuat, DVec3, Quat, Vec3};
use oriel_proto::v1;
use prost::Message;

use super::change::Transaction;
use crate::{At, Entity, EntityKey, Error, ErrorKind, World};

/// The cosine between two axes up to which they count as perpendicular.
const SQUARE: f64 = 1e-4;

impl Transaction<'_> {
    fn existing(&self, id: &str) -> Result<EntityKey, Error> {
        self.world.key(id).ok_or_else(|| Error::not_found("entity", id))
    }

    pub(super) fn duplicate(&mut self, v1::Duplicate { entity: top, id }: &v1::Duplicate) -> Result<(), Error> {
        let keys = self.world.subtree(self.existing(top).at("entity")?);
        let originals: Vec<Arc<Entity>> = keys.into_iter().map(|key| self.world.tree.entity(key).clone()).collect();
        let prefix = format!("{top}/");
        let id_of_copy = |original: &str| match original == top {
            true => id.clone(),
            false => format!("{id}/{}", original.strip_prefix(&prefix).unwrap_or(original)),
        };
        let ids: HashMap<&str, String> =
            originals.iter().map(|original| (&*original.id, id_of_copy(&original.id))).collect();
        for original in &originals {
            let mut copy = v1::Entity { original_id: None, ..original.to_proto() };
            let linked_room = copy.portal.iter_mut().map(|portal| &mut portal.linked_room);
            for id in copy.parent.iter_mut().chain(linked_room).chain([&mut copy.id]) {
                ids.get(id.as_str()).into_iter().for_each(|copied| id.clone_from(copied));
            }
            self.check_free(&copy.id).at("id")?;
            self.reserve(size_of::<v1::Op>() + 2 * copy.encoded_len())?;
            self.put(Arc::new(Entity::parse(copy, Some(original))?))?;
        }
        Ok(())
    }

    pub(super) fn rename(&mut self, v1::Rename { entity: old, id }: &v1::Rename) -> Result<(), Error> {
        let key = self.existing(old).at("entity")?;
        self.check_free(id).at("id")?;
        let mut renamed = v1::Entity { id: id.clone(), ..self.world.entity(key).to_proto() };
        renamed.original_id = renamed.original_id.or_else(|| Some(old.clone())).filter(|original| original != id);
        self.write(renamed)?;
        for child in sorted_children(self.world, key) {
            self.modify(&child, |child| child.parent = Some(id.clone()))?;
        }
        self.despawn(old);
        for portal in self.world.portals_to(old) {
            self.modify(&portal, |entity| entity.portal.get_or_insert_default().linked_room = id.clone())?;
        }
        Ok(())
    }

    pub(super) fn reparent(&mut self, v1::Reparent { entity: id, parent }: &v1::Reparent) -> Result<(), Error> {
        let key = self.existing(id).at("entity")?;
        let new_parent = (!parent.is_empty()).then(|| self.existing(parent)).transpose().at("parent")?;
        let refusal = |cause: &str| Error::new(ErrorKind::Precondition, cause).about(id).at("parent");
        if new_parent == self.world.parent(key) && self.world.entity(key).parent().is_some() == new_parent.is_some() {
            return Ok(());
        }
        let [from, to] = [self.world.parent(key), new_parent].map(|top| space_of(self.world, top, None));
        let new_from_old = Some(to.inverse() * from).filter(DAffine3::is_finite);
        let new_from_old =
            new_from_old.ok_or_else(|| refusal("its new parent is scaled to nothing, so it cannot keep its place"))?;
        let (transform, is_exact) = carried(self.world.entity(key).transform(), new_from_old);
        if !is_exact {
            return Err(refusal("keeping its place would take a shear; give its old and new ancestors uniform scales"));
        }
        self.modify(id, |entity| (entity.parent, entity.transform) = (new_parent.map(|_| parent.clone()), transform))
    }
}

pub(super) fn sorted_children(world: &World, key: EntityKey) -> Vec<Arc<str>> {
    let mut children: Vec<_> = world.children(key).map(|child| world.id(child).clone()).collect();
    children.sort_unstable();
    children
}

/// What takes points of `key` to those of its ancestor `top`, or of the world, in the middle of an edit.
pub(super) fn space_of(world: &World, key: Option<EntityKey>, top: Option<EntityKey>) -> DAffine3 {
    // Parents may form a cycle until the edit ends, and it is then refused.
    let lineage = std::iter::successors(key, |&key| world.parent(key)).take(world.entity_count());
    (lineage.take_while(|&key| Some(key) != top)).fold(DAffine3::IDENTITY, |below, key| {
        DAffine3::from(world.entity(key).transform().unwrap_or_default()) * below
    })
}

/// The transform that stands in a new space where this one stood in the old, and whether it does so exactly.
///
/// The entity's own scale is kept apart, so that it may be zero or negative.
pub(super) fn carried(own: Option<v1::Transform>, new_from_old: DAffine3) -> (Option<v1::Transform>, bool) {
    if new_from_old.abs_diff_eq(DAffine3::IDENTITY, 1e-12) {
        return (own, true);
    }
    let own = own.unwrap_or_default();
    let rotation = own.rotation.map_or(DQuat::IDENTITY, |rotation| Quat::from(rotation).as_dquat().normalize());
    let axes = new_from_old.matrix3 * DMat3::from_quat(rotation);
    let mut stretch = DVec3::new(axes.x_axis.length(), axes.y_axis.length(), axes.z_axis.length());
    stretch.x *= axes.determinant().signum();
    let turn = axes * DMat3::from_diagonal(stretch.recip());
    let is_square = (turn.transpose() * turn).abs_diff_eq(DMat3::IDENTITY, SQUARE);
    let rotation = if turn.is_finite() { DQuat::from_mat3(&turn).normalize() } else { rotation }.as_quat();
    let translation = new_from_old.transform_point3(own.exact_translation());
    let scale = (own.scale.map_or(Vec3::ONE, Vec3::from).as_dvec3() * stretch).as_vec3();
    // A part that was unset and is still the default stays so, and is then no change of anybody's.
    let transform = v1::Transform {
        rotation: (own.rotation.is_some() || rotation != Quat::IDENTITY).then(|| rotation.into()),
        scale: (own.scale.is_some() || scale != Vec3::ONE).then(|| scale.into()),
        ..own
    };
    (Some(transform.with_exact_translation(translation)), is_square)
}
