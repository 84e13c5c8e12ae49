//! An edit under way, and the few changes to a world that every op comes down to.

use std::{mem, sync::Arc};

use bytes::Bytes;
use oriel_proto::v1::{self, op::Kind};
use oriel_proto::{BlobId, Fields};

use super::Origin;
use super::buffers::IncomingAsset;
use super::journal::{AssetSlot, Journal, UndoRecord};
use super::verify::WrittenEntity;
use crate::asset::{AssetKind, Stored};
use crate::{Entity, Error, Limits, Settings, World};

pub(super) struct Transaction<'a> {
    pub world: &'a mut World,
    pub limits: &'a Limits,
    /// The op that is being applied.
    pub origin: Origin,
    pub journal: Journal,
    pub written: Vec<WrittenEntity>,
    /// The plain ops that the current op has come to so far. `None` for one that is plain itself.
    pub expansion: Option<Vec<v1::Op>>,
    /// The memory of all the expansions, roughly.
    expanded_bytes: u64,
    pub new_blobs: Vec<(BlobId, Bytes)>,
    pub named_blobs: Vec<BlobId>,
    pub warnings: Vec<v1::Warning>,
}

impl<'a> Transaction<'a> {
    pub fn new(world: &'a mut World, limits: &'a Limits) -> Self {
        Self {
            world,
            limits,
            origin: Origin { index: 0, field: "" },
            journal: Journal::default(),
            written: Vec::new(),
            expansion: None,
            expanded_bytes: 0,
            new_blobs: Vec::new(),
            named_blobs: Vec::new(),
            warnings: Vec::new(),
        }
    }

    fn record(&mut self, before: UndoRecord, op: impl FnOnce() -> v1::Op) {
        self.journal.0.push(before);
        if let Some(expansion) = &mut self.expansion {
            expansion.push(op());
        }
    }

    /// Counts memory that an op takes beyond its own size against the limits.
    pub fn reserve(&mut self, bytes: usize) -> Result<(), Error> {
        self.expanded_bytes += bytes as u64;
        self.limits.check_expansion(self.expanded_bytes)
    }

    pub fn put(&mut self, entity: Arc<Entity>) -> Result<(), Error> {
        let (key, old) = self.world.tree.put(entity.clone());
        let (is_new, relinked) = (old.is_none(), old.as_ref().is_none_or(|old| old.parent() != entity.parent()));
        self.written.push(WrittenEntity { key, origin: self.origin, relinked, is_new });
        let kind = if is_new { Kind::Spawn } else { Kind::Put };
        self.record(old.map_or_else(|| UndoRecord::NoEntity(entity.clone()), UndoRecord::Entity), || {
            kind(entity.to_proto()).into()
        });
        if is_new { Limits::check("entities", self.limits.entities, self.world.entity_count() as u64) } else { Ok(()) }
    }

    /// Validates an entity and puts it.
    pub fn write(&mut self, source: v1::Entity) -> Result<(), Error> {
        let like = self.world.find(&source.id).map(|old| &**old);
        self.put(Arc::new(Entity::parse(source, like)?))
    }

    /// Changes an entity that is there.
    pub fn modify(&mut self, id: &str, change: impl FnOnce(&mut v1::Entity)) -> Result<(), Error> {
        let mut source = self.world.find(id).ok_or_else(|| Error::not_found("entity", id))?.to_proto();
        change(&mut source);
        self.write(source)
    }

    /// Despawns an entity, and returns whether it was there.
    pub fn despawn(&mut self, id: &str) -> bool {
        let Some(root) = self.world.key(id) else { return false };
        for key in self.world.subtree(root).into_iter().rev() {
            self.journal.0.push(UndoRecord::Entity(self.world.tree.remove(key)));
        }
        self.expansion.iter_mut().for_each(|expansion| expansion.push(Kind::Despawn(id.into()).into()));
        true
    }

    pub fn put_asset(&mut self, IncomingAsset { asset, new_blobs }: IncomingAsset) {
        self.new_blobs.extend(new_blobs);
        self.named_blobs.extend(&asset.blobs);
        let (kind, id, op) = (asset.kind, asset.id.clone(), asset.op.clone());
        let asset = self.world.assets.set(kind, &id, Some(asset));
        self.record(UndoRecord::Asset(Box::new(AssetSlot { kind, id, asset })), || v1::Op::clone(&op));
    }

    /// Sets some fields of an asset to those in `op`. `incoming` has the op's bulk data, if that is among them.
    pub fn patch_asset(
        &mut self,
        old: &Stored,
        op: &v1::Op,
        paths: &[String],
        incoming: Option<IncomingAsset>,
    ) -> Result<(), Error> {
        let mut fields = AssetKind::fields(&old.op);
        copy_masked(&mut fields, &AssetKind::fields(op), paths)?;
        let incoming = incoming.filter(|_| paths.iter().any(|path| Some(path.as_str()) == old.kind.bulk_field()));
        let IncomingAsset { asset, new_blobs } =
            incoming.unwrap_or_else(|| IncomingAsset { asset: old.clone(), new_blobs: Vec::new() });
        let asset = asset.with_op(&old.kind.op(&fields)).map_err(|error| error.about(&old.id))?;
        self.put_asset(IncomingAsset { asset, new_blobs });
        Ok(())
    }

    /// Removes an asset, and returns whether it was there.
    pub fn remove_asset(&mut self, kind: AssetKind, id: &str) -> bool {
        let Some(id) = self.world.assets.get(kind, id).map(|asset| asset.id.clone()) else { return false };
        let asset = self.world.assets.set(kind, &id, None);
        self.record(UndoRecord::Asset(Box::new(AssetSlot { kind, id: id.clone(), asset })), || kind.removal(&id));
        true
    }

    /// Replaces each section that `sections` has.
    pub fn set_settings(&mut self, sections: &v1::WorldSettings) -> Result<(), Error> {
        let mut source = self.world.settings.source.clone();
        source.apply(sections);
        let old = mem::replace(&mut self.world.settings, Settings::parse(source)?);
        self.world.settings_changed = true;
        self.record(UndoRecord::Settings(Box::new(old)), || Kind::SetSettings(sections.clone()).into());
        Ok(())
    }

    /// Sets some fields of the settings to those in `given`, and writes only the sections that this changes.
    pub fn patch_settings(&mut self, given: &v1::WorldSettings, paths: &[String]) -> Result<(), Error> {
        let old = Fields::of(&Settings::every_section(&self.world.settings.source));
        let mut new = old.clone();
        copy_masked(&mut new, &Fields::of(&Settings::every_section(given)), paths)?;
        let changed: Vec<String> =
            old.differences(&new).iter().filter_map(|path| path.split('.').next()).map(Into::into).collect();
        let mut sections = Fields::of(&v1::WorldSettings::default());
        copy_masked(&mut sections, &new, &changed)?;
        if changed.is_empty() { Ok(()) } else { self.set_settings(&sections.to_message()) }
    }

    pub fn warn(&mut self, code: &str, subject: &str, message: String) {
        self.warnings.push(v1::Warning { code: code.into(), subject: subject.into(), message });
    }
}

pub(super) fn copy_masked(target: &mut Fields, source: &Fields, mask: &[String]) -> Result<(), Error> {
    target.copy(source, mask).map_err(|error| Error::invalid(format_args!("in the op's mask, {error}")))
}
