use std::{
    mem,
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
};

use bytes::Bytes;
use oriel_proto::{
    BlobId, Fields,
    v1::{self, op::Kind},
};
use prost::Message;

use super::{
    EditContext, Origin, PreparedEdit,
    change::{Transaction, copy_masked},
    condition,
    journal::Journal,
    op_list,
    parsed::{Parsed, ParsedOp},
    undo, verify,
};
use crate::asset::AssetKind;
use crate::{At, Error, ErrorKind, Limits, World, check};

/// An edit that is in the world.
pub struct Applied {
    pub revision: u64,
    /// Plain ops that have the same effect on the revision before: what is stored and watched.
    pub ops: Vec<v1::Op>,
    /// Inline data that `ops` name as blobs, and an undo that is too large for a message. They must be stored with the
    /// edit.
    pub new_blobs: Vec<(BlobId, Bytes)>,
    /// Every blob that `ops` name.
    pub named_blobs: Vec<BlobId>,
    /// The blobs of assets that it replaced or removed, and that of its undo. Its undo and slow watchers still name
    /// them.
    pub released_blobs: Vec<BlobId>,
    /// The warnings from the edit's imports.
    pub warnings: Vec<v1::Warning>,
    /// The ops that undo the edit, if they were asked for.
    pub undo: Vec<v1::Op>,
    journal: Journal,
}

impl World {
    /// Applies all of an edit, or leaves the world's content and revision as they were, even if it panics.
    pub fn apply(&mut self, edit: PreparedEdit, want_undo: bool) -> Result<Applied, Error> {
        let PreparedEdit { parsed, origins, limits } = edit;
        let mut change = Transaction::new(self, &limits);
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            let ops = change.run(parsed, &origins)?;
            verify::hierarchy_and_components(change.world, &change.written, &limits)?;
            Ok((ops, if want_undo { change.undo() } else { Default::default() }))
        }));
        let Transaction { journal, new_blobs, named_blobs, warnings, .. } = change;
        match outcome {
            Ok(Ok((ops, (undo, undo_blob)))) => {
                self.revision += 1;
                let (revision, mut released_blobs) = (self.revision, journal.released_blobs());
                released_blobs.extend(undo_blob);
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

impl Transaction<'_> {
    /// Returns the ops, with each that is not plain replaced by what it came to.
    fn run(&mut self, Parsed { mut ops, steps }: Parsed, origins: &[Origin]) -> Result<Vec<v1::Op>, Error> {
        let (mut expansions, mut unused) = (Vec::new(), Vec::new());
        for (index, ((op, step), &origin)) in ops.iter_mut().zip(steps).zip(origins).enumerate() {
            let conditions = mem::take(&mut op.expect);
            let met = check::each("expect", &conditions, |expected| condition::check(self.world, expected));
            met.at(format_args!("ops[{}]", origin.index))?;
            unused.extend(conditions.iter().filter_map(condition::unused_asset).map(|asset| (origin.index, asset)));
            (self.origin, self.expansion) = (origin, (!is_plain(op)).then(Vec::new));
            self.step(op, step).at(origin)?;
            expansions.extend(self.expansion.take().map(|expansion| (index, expansion)));
        }
        condition::check_unused(self.world, &unused)?;
        if expansions.is_empty() {
            return Ok(ops);
        }
        let (mut plain, mut expansions) = (Vec::new(), expansions.into_iter().peekable());
        for (index, op) in ops.into_iter().enumerate() {
            match expansions.next_if(|(place, _)| *place == index) {
                Some((_, expansion)) if plain.is_empty() => plain = expansion,
                Some((_, expansion)) => plain.extend(expansion),
                None => plain.push(op),
            }
        }
        Ok(plain)
    }

    fn step(&mut self, op: &v1::Op, step: ParsedOp) -> Result<(), Error> {
        if op.mask.iter().any(|path| ["id", "imports"].contains(&path.as_str())) {
            return Err(Error::invalid("a mask cannot name `id` or `imports`"));
        }
        match (step, &op.kind) {
            (ParsedOp::Entity(entity), Some(Kind::Spawn(_))) => {
                self.check_free(&entity.id).at("id").and_then(|()| self.put(entity))
            }
            (ParsedOp::Entity(entity), _) => self.put(entity),
            (ParsedOp::Import(import), Some(Kind::ImportGltf(request))) => self.import(request, *import),
            (ParsedOp::Restore(version), _) => self.restore(*version),
            (_, Some(Kind::Update(update))) => self.update(update, &op.mask),
            (_, Some(Kind::Despawn(id))) => {
                self.despawn(id).then_some(()).ok_or_else(|| Error::not_found("entity", id))
            }
            (_, Some(Kind::Duplicate(request))) => self.duplicate(request),
            (_, Some(Kind::Rename(request))) => self.rename(request),
            (_, Some(Kind::Reparent(request))) => self.reparent(request),
            (_, Some(Kind::SetSettings(given))) if !op.mask.is_empty() => self.patch_settings(given, &op.mask),
            (_, Some(Kind::SetSettings(sections))) if sections.imports.is_empty() => self.set_settings(sections),
            (step, _) => self.asset_step(op, step),
        }
    }

    fn asset_step(&mut self, op: &v1::Op, step: ParsedOp) -> Result<(), Error> {
        if let Some((kind, id)) = AssetKind::removed_by(op) {
            return self.remove_asset(kind, id).then_some(()).ok_or_else(|| Error::not_found(kind.noun(), id));
        }
        let (kind, id) = AssetKind::put_by(op).expect("every other op has been handled");
        let incoming = match step {
            ParsedOp::Asset(incoming) if op.mask.is_empty() => {
                self.put_asset(*incoming);
                return Ok(());
            }
            ParsedOp::Asset(incoming) => Some(*incoming),
            _ => None,
        };
        let old = self.world.assets.get(kind, id).ok_or_else(|| Error::not_found(kind.noun(), id).at("id"))?.clone();
        self.patch_asset(&old, op, &op.mask, incoming)
    }

    pub(super) fn check_free(&self, id: &str) -> Result<(), Error> {
        self.world
            .key(id)
            .map_or(Ok(()), |_| Err(Error::new(ErrorKind::AlreadyExists, format_args!("{id:?} is taken"))))
    }

    fn update(&mut self, update: &v1::EntityUpdate, mask: &[String]) -> Result<(), Error> {
        let set = update.set.as_ref().expect("its id has been checked");
        let mut source =
            self.world.find(&set.id).ok_or_else(|| Error::not_found("entity", &set.id).at("set.id"))?.to_proto();
        let in_clear = |cause: &dyn std::fmt::Display| Error::invalid(cause).about(&set.id).at("clear");
        if mask.is_empty() {
            source.apply(update).map_err(|error| in_clear(&error))?;
        } else {
            let is_masked = |name: &&String| mask.iter().any(|path| path.split('.').next() == Some(name));
            if let Some(name) = update.clear.iter().find(|name| !is_masked(name)) {
                return Err(in_clear(&format_args!("{name:?} is outside the op's mask; name it there to reset it")));
            }
            let mut fields = Fields::of(&source);
            copy_masked(&mut fields, &Fields::of(set), mask)?;
            source = fields.to_message();
        }
        self.origin.field = "update.set";
        self.write(source).at("set")
    }

    /// The undo, and the blob that holds it if it does not fit a message.
    fn undo(&mut self) -> (Vec<v1::Op>, Option<BlobId>) {
        let (mut ops, mut first, mut bytes) = (undo::ops(&self.journal, self.world), Vec::new(), 0);
        while bytes <= Limits::UNDO_BYTES {
            let Some(op) = ops.next() else { return (first, None) };
            let size = op.encoded_len();
            bytes += (1 + prost::length_delimiter_len(size) + size) as u64;
            first.push(op);
        }
        let encoded = op_list::encode(first.into_iter().chain(ops));
        let blob = BlobId::of(&encoded);
        self.new_blobs.push((blob, encoded));
        (vec![Kind::ApplyBlob(blob.to_string()).into()], Some(blob))
    }
}

/// Whether the op can be stored and watched as it is, since what it does depends on nothing that a copy of the world
/// would have to work out.
fn is_plain(op: &v1::Op) -> bool {
    let expands = matches!(
        op.kind,
        Some(Kind::ImportGltf(_) | Kind::Duplicate(_) | Kind::Rename(_) | Kind::Reparent(_) | Kind::RestoreVersion(_))
    );
    !expands && op.mask.is_empty()
}
