use bytes::Bytes;
use oriel_proto::v1::{self, op::Kind};

use super::strings;

builder! {
    /// Ops that apply together or not at all. It also converts from a `Vec` of [`v1::Op`].
    #[derive(Default)]
    Edit(EditRequest)
}

impl Edit {
    /// An edit with no ops yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds any op.
    pub fn op(self, op: impl Into<v1::Op>) -> Self {
        self.with(|edit| edit.ops.push(op.into()))
    }

    /// Adds any ops.
    pub fn ops(self, ops: impl IntoIterator<Item = impl Into<v1::Op>>) -> Self {
        self.with(|edit| edit.ops.extend(ops.into_iter().map(Into::into)))
    }

    /// Creates an entity whose id is not taken.
    pub fn spawn(self, entity: impl Into<v1::Entity>) -> Self {
        self.op(Kind::Spawn(entity.into()))
    }

    /// Creates several entities.
    pub fn spawn_all(self, entities: impl IntoIterator<Item = impl Into<v1::Entity>>) -> Self {
        self.ops(entities.into_iter().map(|entity| Kind::Spawn(entity.into())))
    }

    /// Creates an entity, or replaces it whole.
    pub fn put(self, entity: impl Into<v1::Entity>) -> Self {
        self.op(Kind::Put(entity.into()))
    }

    /// Replaces the components that `entity` has, and keeps the others.
    pub fn update(self, entity: impl Into<v1::Entity>) -> Self {
        self.op(Kind::Update(v1::EntityUpdate { set: Some(entity.into()), clear: Vec::new() }))
    }

    /// Sets only these fields, such as `"transform.scale"`, to what `entity` has there. Those that it lacks are reset.
    pub fn update_fields(
        self,
        entity: impl Into<v1::Entity>,
        paths: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        let update = v1::EntityUpdate { set: Some(entity.into()), clear: Vec::new() };
        self.masked(Kind::Update(update), paths)
    }

    /// Adds an op that changes only these fields of its entity or asset, or of the settings.
    pub fn masked(self, op: impl Into<v1::Op>, paths: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.op(v1::Op { mask: strings(paths), ..op.into() })
    }

    /// Fails with `Aborted` unless, after the ops so far, these fields of an entity are as in `entity`. With no
    /// fields, all of it must be.
    pub fn expect_fields(
        self,
        entity: impl Into<v1::Entity>,
        paths: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        let entity = entity.into();
        // A condition belongs to an op, so it gets one that changes nothing.
        let set = Some(v1::Entity { id: entity.id.clone(), ..Default::default() });
        let subject = Some(v1::condition::Subject::Entity(entity));
        let expect = vec![v1::Condition { subject, fields: strings(paths), ..Default::default() }];
        self.op(v1::Op { expect, ..Kind::Update(v1::EntityUpdate { set, clear: Vec::new() }).into() })
    }

    /// Copies an entity with its descendants, to a sibling of this id.
    pub fn duplicate(self, entity: impl Into<String>, id: impl Into<String>) -> Self {
        self.op(Kind::Duplicate(v1::Duplicate { entity: entity.into(), id: id.into() }))
    }

    /// Gives an entity another id. Its children and the portals that link to it follow.
    pub fn rename(self, entity: impl Into<String>, id: impl Into<String>) -> Self {
        self.op(Kind::Rename(v1::Rename { entity: entity.into(), id: id.into() }))
    }

    /// Gives an entity another parent, or with `""` none, and keeps its place in the world.
    pub fn reparent(self, entity: impl Into<String>, parent: impl Into<String>) -> Self {
        self.op(Kind::Reparent(v1::Reparent { entity: entity.into(), parent: parent.into() }))
    }

    /// Makes the world's content that of one of its versions.
    pub fn restore_version(self, name: impl Into<String>) -> Self {
        self.op(Kind::RestoreVersion(name.into()))
    }

    /// Removes components from an entity, by their field names.
    pub fn clear(self, id: impl Into<String>, components: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let set = Some(v1::Entity { id: id.into(), ..Default::default() });
        self.op(Kind::Update(v1::EntityUpdate { set, clear: strings(components) }))
    }

    /// Deletes an entity with its descendants.
    pub fn despawn(self, id: impl Into<String>) -> Self {
        self.op(Kind::Despawn(id.into()))
    }

    /// Creates or replaces a mesh.
    pub fn put_mesh(self, mesh: impl Into<v1::Mesh>) -> Self {
        self.op(Kind::PutMesh(mesh.into()))
    }

    /// Creates or replaces a material.
    pub fn put_material(self, material: impl Into<v1::Material>) -> Self {
        self.op(Kind::PutMaterial(material.into()))
    }

    /// Creates or replaces a texture, from the bytes of a PNG, JPEG, WebP, KTX2 or Radiance HDR file.
    pub fn put_texture(self, id: impl Into<String>, file: impl Into<Bytes>) -> Self {
        self.op(Kind::PutTexture(v1::Texture {
            id: id.into(),
            image: Some(v1::Buffer::inline(file)),
            ..Default::default()
        }))
    }

    /// Creates or replaces a clip.
    pub fn put_clip(self, clip: impl Into<v1::Clip>) -> Self {
        self.op(Kind::PutClip(clip.into()))
    }

    /// Deletes a clip.
    pub fn remove_clip(self, id: impl Into<String>) -> Self {
        self.op(Kind::RemoveClip(id.into()))
    }

    /// Deletes a mesh.
    pub fn remove_mesh(self, id: impl Into<String>) -> Self {
        self.op(Kind::RemoveMesh(id.into()))
    }

    /// Deletes a material.
    pub fn remove_material(self, id: impl Into<String>) -> Self {
        self.op(Kind::RemoveMaterial(id.into()))
    }

    /// Deletes a texture.
    pub fn remove_texture(self, id: impl Into<String>) -> Self {
        self.op(Kind::RemoveTexture(id.into()))
    }

    /// Replaces each section of the world's settings that `settings` has.
    pub fn settings(self, settings: v1::WorldSettings) -> Self {
        self.op(Kind::SetSettings(settings))
    }

    /// Fails with `Aborted` unless the world is at this revision.
    pub fn expect_revision(self, revision: u64) -> Self {
        self.with(|edit| edit.expected_revision = Some(revision))
    }

    /// Names the edit, so that it applies once however often it is sent. A client that retries names edits itself.
    pub fn request_id(self, id: impl Into<String>) -> Self {
        self.with(|edit| edit.request_id = id.into())
    }

    /// Tells watchers who makes it.
    pub fn author(self, author: impl Into<String>) -> Self {
        self.with(|edit| edit.author = author.into())
    }

    /// Asks for the ops that revert the fields that it changes. They are `Aborted` if those have changed since.
    pub fn want_undo(self) -> Self {
        self.with(|edit| edit.want_undo = true)
    }
}

impl From<Vec<v1::Op>> for Edit {
    fn from(ops: Vec<v1::Op>) -> Self {
        Self(v1::EditRequest { ops, ..Default::default() })
    }
}

impl From<&Edit> for Edit {
    fn from(edit: &Edit) -> Self {
        edit.clone()
    }
}
