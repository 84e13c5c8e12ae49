use std::{
    mem,
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
    sync::Arc,
};

use bytes::Bytes;
use oriel_proto::{
    BlobId,
    v1::{self, op::Kind},
};
use prost::Message;

use super::{
    EditContext, Origin, PreparedEdit,
    buffers::Asset,
    journal::{Before, Journal, Slot},
    prepare::{Import, Step},
    verify::{self, Written},
};
use crate::{
    At, Entity, Error, ErrorKind, Limits, Settings, World,
    world::{Assets, Stored},
};

/// An edit that is in the world.
pub struct Applied {
    pub revision: u64,
    /// Plain ops that have the same effect on the revision before: what is stored and watched.
    pub ops: Vec<v1::Op>,
    /// Inline data that `ops` name as blobs. They must be stored with the edit.
    pub new_blobs: Vec<(BlobId, Bytes)>,
    /// Every blob that `ops` name.
    pub named_blobs: Vec<BlobId>,
    /// The blobs of assets that it replaced or removed. Its undo and slow watchers still name them.
    pub released_blobs: Vec<BlobId>,
    /// From imports.
    pub warnings: Vec<v1::Warning>,
    /// Empty unless asked for.
    pub undo: Vec<v1::Op>,
    journal: Journal,
}

impl World {
    /// Applies all of an edit, or leaves the world's content and revision as they were, even if it panics.
    pub fn apply(&mut self, edit: PreparedEdit, want_undo: bool) -> Result<Applied, Error> {
        let PreparedEdit { ops, steps, imports, limits, new_blobs, named_blobs, warnings } = edit;
        let mut change = Change { world: self, limits: &limits, journal: Journal::default(), written: Vec::new() };
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            let ops = change.run(ops, steps, &imports)?;
            verify::hierarchy_and_components(change.world, &change.written, &limits)?;
            Ok((ops, if want_undo { change.undo()? } else { Vec::new() }))
        }));
        let journal = change.journal;
        match outcome {
            Ok(Ok((ops, undo))) => {
                self.revision += 1;
                let (revision, released_blobs) = (self.revision, journal.released_blobs());
                Ok(Applied { revision, ops, new_blobs, named_blobs, released_blobs, warnings, undo, journal })
            }
            Ok(Err(error)) => {
                journal.roll_back(self);
                Err(error)
            }
            Err(panic) => {
                journal.roll_back(self);
                resume_unwind(panic)
            }
        }
    }

    /// Takes back the latest edit, for when it could not be made durable.
    pub fn revert(&mut self, applied: Applied) {
        assert_eq!(applied.revision, self.revision, "edits are reverted latest first");
        applied.journal.roll_back(self);
        self.revision -= 1;
    }

    /// Prepares and applies ops that neither name a blob nor import, under no limits.
    pub fn apply_inline(&mut self, ops: impl IntoIterator<Item = impl Into<v1::Op>>) -> Result<Applied, Error> {
        self.apply(PreparedEdit::new(ops.into_iter().map(Into::into).collect(), EditContext::INLINE)?, false)
    }
}

/// An edit under way.
struct Change<'a> {
    world: &'a mut World,
    limits: &'a Limits,
    journal: Journal,
    written: Vec<Written>,
}

impl Change<'_> {
    /// Returns `ops`, with those that clear the way for each import put before it.
    fn run(&mut self, ops: Vec<v1::Op>, steps: Vec<(Origin, Step)>, imports: &[Import]) -> Result<Vec<v1::Op>, Error> {
        let mut imports = imports.iter().peekable();
        let mut clearings = Vec::new();
        for (index, (op, (origin, step))) in ops.iter().zip(steps).enumerate() {
            while let Some(import) = imports.next_if(|import| import.first_op == index) {
                let clearing = self.ops_that_clear(&import.root);
                clearing.iter().try_for_each(|op| self.step(op, Step::AsWritten, origin)).at(origin)?;
                clearings.push((index, clearing));
            }
            self.step(op, step, origin).at(origin)?;
        }
        let mut ops = ops;
        for (index, clearing) in clearings.into_iter().rev() {
            ops.splice(index..index, clearing);
        }
        Ok(ops)
    }

    fn ops_that_clear(&self, root: &str) -> Vec<v1::Op> {
        let removals =
            |ids: Vec<Arc<str>>, kind: fn(String) -> Kind| ids.into_iter().map(move |id| kind(id.to_string()));
        (self.world.key(root).map(|_| Kind::Despawn(root.to_owned())).into_iter())
            .chain(removals(self.world.meshes.imported_under(root), Kind::RemoveMesh))
            .chain(removals(self.world.materials.imported_under(root), Kind::RemoveMaterial))
            .chain(removals(self.world.textures.imported_under(root), Kind::RemoveTexture))
            .map(v1::Op::from)
            .collect()
    }

    fn step(&mut self, op: &v1::Op, step: Step, origin: Origin) -> Result<(), Error> {
        let world = &mut *self.world;
        let before = match (step, &op.kind) {
            (Step::Spawn(entity), _) if world.key(&entity.id).is_some() => {
                return Err(Error::new(ErrorKind::AlreadyExists, format_args!("{:?} is taken", entity.id)).at("id"));
            }
            (Step::Spawn(entity) | Step::Put(entity), _) => return self.put(entity, origin),
            (Step::PutAsset(asset), _) => match *asset {
                Asset::Mesh(mesh) => Before::Mesh(put_asset(&mut world.meshes, mesh)),
                Asset::Material(material) => Before::Material(put_asset(&mut world.materials, material)),
                Asset::Texture(texture) => Before::Texture(put_asset(&mut world.textures, texture)),
            },
            (_, Some(Kind::Update(update))) => return self.update(update, origin),
            (_, Some(Kind::Despawn(id))) => return self.despawn(id),
            (_, Some(Kind::RemoveMesh(id))) => Before::Mesh(remove_asset(&mut world.meshes, "mesh", id)?),
            (_, Some(Kind::RemoveMaterial(id))) => {
                Before::Material(remove_asset(&mut world.materials, "material", id)?)
            }
            (_, Some(Kind::RemoveTexture(id))) => Before::Texture(remove_asset(&mut world.textures, "texture", id)?),
            (_, Some(Kind::SetSettings(sections))) => {
                let mut source = world.settings.source.clone();
                source.apply(sections);
                world.settings_changed = true;
                Before::Settings(Box::new(mem::replace(&mut world.settings, Settings::parse(source)?)))
            }
            _ => unreachable!("every other op was prepared into a step of its own"),
        };
        self.journal.push(before);
        Ok(())
    }

    fn put(&mut self, entity: Arc<Entity>, origin: Origin) -> Result<(), Error> {
        let (key, old) = self.world.tree.put(entity.clone());
        let relinked = old.as_ref().is_none_or(|old| old.parent() != entity.parent());
        self.written.push(Written { key, origin, relinked, is_new: old.is_none() });
        let is_new = old.is_none();
        self.journal.push(old.map_or(Before::NoEntity(entity), Before::Entity));
        if is_new { Limits::check("entities", self.limits.entities, self.world.entity_count() as u64) } else { Ok(()) }
    }

    fn update(&mut self, update: &v1::EntityUpdate, origin: Origin) -> Result<(), Error> {
        let id = update.set.as_ref().map_or("", |set| &set.id);
        let old = self.world.entity(self.world.key(id).ok_or_else(|| Error::not_found("entity", id).at("set.id"))?);
        let mut source = old.to_proto();
        source.apply(update).map_err(|error| Error::invalid(error).about(id).at("clear"))?;
        let entity = Entity::parse(source, Some(old)).at("set")?;
        self.put(Arc::new(entity), Origin { field: "update.set", ..origin })
    }

    fn despawn(&mut self, id: &str) -> Result<(), Error> {
        let root = self.world.key(id).ok_or_else(|| Error::not_found("entity", id))?;
        for key in self.world.subtree(root).into_iter().rev() {
            self.journal.push(Before::Entity(self.world.tree.remove(key)));
        }
        Ok(())
    }

    fn undo(&self) -> Result<Vec<v1::Op>, Error> {
        let mut bytes = 0;
        let within_limit = |op: v1::Op| {
            let size = op.encoded_len();
            bytes += (1 + prost::length_delimiter_len(size) + size) as u64;
            Limits::check("undo_bytes", Limits::UNDO_BYTES, bytes).at("want_undo").map(|()| op)
        };
        self.journal.undo(self.world).map(within_limit).collect()
    }
}

fn put_asset<T>(assets: &mut Assets<T>, asset: Stored<T>) -> Box<Slot<T>> {
    let id = asset.id.clone();
    Box::new(Slot { asset: assets.set(&id, Some(asset)), id })
}

fn remove_asset<T>(assets: &mut Assets<T>, what: &str, id: &str) -> Result<Box<Slot<T>>, Error> {
    assets.get(id).ok_or_else(|| Error::not_found(what, id))?;
    let id = id.into();
    Ok(Box::new(Slot { asset: assets.set(&id, None), id }))
}
