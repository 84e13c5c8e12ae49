//! What a world holds, on the client's side.

use std::collections::{BTreeMap, BTreeSet};

use oriel_proto::v1::{self, op::Kind};

use crate::{Error, Result};

/// A world's entities, assets and settings, as the ops so far have left them. Blobs stay on the server.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Content {
    entities: BTreeMap<String, v1::Entity>,
    meshes: BTreeMap<String, v1::Mesh>,
    materials: BTreeMap<String, v1::Material>,
    textures: BTreeMap<String, v1::Texture>,
    clips: BTreeMap<String, v1::Clip>,
    settings: v1::WorldSettings,
    /// The ids of each parent's children, with "" as the parent of the roots. No set is empty.
    children: BTreeMap<String, BTreeSet<String>>,
}

impl Content {
    /// The entities, by id.
    pub fn entities(&self) -> &BTreeMap<String, v1::Entity> {
        &self.entities
    }

    /// The meshes, by id.
    pub fn meshes(&self) -> &BTreeMap<String, v1::Mesh> {
        &self.meshes
    }

    /// The materials, by id.
    pub fn materials(&self) -> &BTreeMap<String, v1::Material> {
        &self.materials
    }

    /// The textures, by id.
    pub fn textures(&self) -> &BTreeMap<String, v1::Texture> {
        &self.textures
    }

    /// The clips, by id.
    pub fn clips(&self) -> &BTreeMap<String, v1::Clip> {
        &self.clips
    }

    /// The settings.
    pub fn settings(&self) -> &v1::WorldSettings {
        &self.settings
    }

    /// The ids of an entity's children, sorted. The children of `""` are the entities without a parent.
    pub fn children(&self, parent: &str) -> impl Iterator<Item = &str> + use<'_> {
        self.children.get(parent).into_iter().flatten().map(String::as_str)
    }

    /// An entity's transform with those of all its ancestors.
    pub fn world_from_local(&self, id: &str) -> glam::Affine3A {
        let lineage = std::iter::successors(self.entities.get(id), |entity| self.entities.get(entity.parent()));
        let transforms = lineage.take(self.entities.len()).filter_map(|entity| entity.transform);
        transforms.fold(glam::Affine3A::IDENTITY, |below, transform| glam::Affine3A::from(transform) * below)
    }

    /// Applies ops that the server accepted, from a snapshot or a watch.
    pub(crate) fn apply(&mut self, ops: impl IntoIterator<Item = v1::Op>) -> Result<()> {
        ops.into_iter().try_for_each(|op| self.apply_op(op))
    }

    fn apply_op(&mut self, op: v1::Op) -> Result<()> {
        match op.kind {
            Some(Kind::Spawn(entity) | Kind::Put(entity)) => self.put(entity),
            Some(Kind::Update(update)) => {
                let id = update.set.as_ref().map_or("", |set| &set.id);
                let mut entity = self.take(id).ok_or_else(|| Error::protocol(format_args!("{id:?} is unknown")))?;
                entity.apply(&update).map_err(Error::protocol)?;
                self.put(entity);
            }
            Some(Kind::Despawn(id)) => self.despawn(id),
            Some(Kind::PutMesh(mesh)) => drop(self.meshes.insert(mesh.id.clone(), mesh)),
            Some(Kind::PutMaterial(material)) => drop(self.materials.insert(material.id.clone(), material)),
            Some(Kind::PutTexture(texture)) => drop(self.textures.insert(texture.id.clone(), texture)),
            Some(Kind::PutClip(clip)) => drop(self.clips.insert(clip.id.clone(), clip)),
            Some(Kind::RemoveClip(id)) => drop(self.clips.remove(&id)),
            Some(Kind::RemoveMesh(id)) => drop(self.meshes.remove(&id)),
            Some(Kind::RemoveMaterial(id)) => drop(self.materials.remove(&id)),
            Some(Kind::RemoveTexture(id)) => drop(self.textures.remove(&id)),
            Some(Kind::SetSettings(settings)) => self.settings.apply(&settings),
            _ => {
                return Err(Error::protocol("it has an op that this client cannot mirror"));
            }
        }
        Ok(())
    }

    fn put(&mut self, entity: v1::Entity) {
        self.take(&entity.id);
        self.children.entry(entity.parent().to_owned()).or_default().insert(entity.id.clone());
        self.entities.insert(entity.id.clone(), entity);
    }

    /// Removes an entity and leaves its children.
    fn take(&mut self, id: &str) -> Option<v1::Entity> {
        let entity = self.entities.remove(id)?;
        if let Some(siblings) = self.children.get_mut(entity.parent())
            && siblings.remove(id)
            && siblings.is_empty()
        {
            self.children.remove(entity.parent());
        }
        Some(entity)
    }

    fn despawn(&mut self, id: String) {
        let mut doomed = vec![id];
        while let Some(id) = doomed.pop() {
            self.take(&id);
            doomed.extend(self.children.remove(&id).into_iter().flatten());
        }
    }
}

#[cfg(test)]
mod tests {
    use glam::{Quat, Vec3};

    use super::*;
    use crate::{Edit, Entity};

    fn content(edit: Edit) -> Content {
        let mut content = Content::default();
        content.apply(v1::EditRequest::from(edit).ops).unwrap();
        content
    }

    #[test]
    fn a_despawn_takes_the_descendants_of_that_moment() {
        let family = [Entity::new("a"), Entity::new("b").parent("a"), Entity::new("c").parent("b")];
        let edit = Edit::new().spawn_all(family).spawn(Entity::new("d").parent("b")).clear("d", ["parent"]);
        assert_eq!(
            content(edit.put(Entity::new("a").hidden(true)).despawn("a")),
            content(Edit::new().put(Entity::new("d")))
        );
    }

    #[test]
    fn transforms_compose_from_the_root_down() {
        let parent = Entity::new("a").at(Vec3::Y).rotation(Quat::from_rotation_y(std::f32::consts::FRAC_PI_2));
        let content = content(Edit::new().spawn(parent).spawn(Entity::new("b").parent("a").at(Vec3::X)));
        let origin = content.world_from_local("b").transform_point3(Vec3::ZERO);
        assert!(origin.abs_diff_eq(Vec3::new(0.0, 1.0, -1.0), 1e-6), "{origin}");
    }
}
