//! Imports a file into a world that may hold an earlier state of it, and people's changes to that.
//!
//! It is a three-way merge, field by field. The base is the file as it was last imported, which the import's record
//! keeps. Where both sides changed a field, the world's value stays, and a warning names it.

mod assets;
mod entities;
mod export;
mod identity;
mod recover;

use std::mem;

use foldhash::{HashMap, HashSet};
use oriel_proto::v1::{self, op::Kind};
use oriel_proto::{Fields, Merge, Reference};

use self::export::Export;
pub use self::recover::recover_import_records;
use super::buffers::{IncomingAsset, to_stored_form};
use super::change::{Transaction, copy_masked};
use super::op_list;
use super::parsed::{Import, ParsedOp};
use crate::asset::{AssetContent, AssetKind, Stored, hashed};
use crate::{At, Error, Settings, World};

/// An entity, an asset or the settings as the file has them now, with the ids that they have kept.
struct Item {
    /// The op, in its [`hashed`] form.
    op: v1::Op,
    /// What was parsed of it, under the ids of a first import.
    step: ParsedOp,
    has_new_ids: bool,
}

/// What a merge starts from.
struct Sides<'a> {
    root: &'a str,
    /// The file as it was. Without a record, this is what the world holds under the ids of a first import.
    base: &'a [v1::Op],
    has_record: bool,
    /// The file is an export whose ids are the world's.
    keeps_ids: bool,
    /// The file wins over whatever is in its way.
    replaces: bool,
    /// The file changes nothing that the world has, and leaves no record.
    only_adds: bool,
    /// People have deleted all that the last import spawned, so this one starts again.
    starts_again: bool,
    /// The present ids of the entities that people have renamed, keyed by their ids in the base.
    renamed: HashMap<&'a str, String>,
}

impl Sides<'_> {
    /// Sorts the fields in which the file differs from the world into those that are taken and those in conflict.
    fn merge(&self, ours: &Fields, base: Option<&Fields>, theirs: &Fields) -> Merge {
        let mut merge = ours.merge(base, theirs);
        if self.only_adds {
            merge.conflicts.append(&mut merge.taken);
        }
        merge
    }
}

impl Transaction<'_> {
    pub(super) fn import(&mut self, request: &v1::GltfImport, import: Import) -> Result<(), Error> {
        let (root, Import { file, exported_ids, is_partial, warnings }) = (request.root.as_str(), import);
        let export = Export::new(root, &file.ops, &exported_ids, is_partial);
        let record = self.world.assets.get(AssetKind::Import, root).cloned();
        let kept_ids_before =
            record.as_ref().and_then(|record| settings_of(&record.op)).map(|settings| settings.imports[0].keeps_ids);
        let recorded = record.as_ref().map(|record| self.read_base(record)).transpose();
        let mut recorded = if request.replace { recorded.unwrap_or_default() } else { recorded.at("root")? };
        // An export that held the root had people's work and other roots in it, so only another is its next state.
        let holds_root = |base: &mut Vec<v1::Op>| entity_ids(&*base).any(|id| id == root);
        recorded.take_if(|base| !export.is_of_a_world() && kept_ids_before == Some(true) && holds_root(base));
        if request.replace {
            self.clear(root, &recorded.take().unwrap_or_default());
        }
        let keeps_ids = export.keeps_ids(self.world, request, kept_ids_before);
        let only_adds = export.only_adds(self.world, request, kept_ids_before);
        let has_record = recorded.is_some() && !only_adds;
        let base = if only_adds { Vec::new() } else { recorded.unwrap_or_else(|| first_import_in(self.world, root)) };
        let nodes = if only_adds { export.entity_ids() } else { entity_ids(&base).collect() };
        let renamed = HashMap::from_iter(renamed_in(self.world, nodes));
        let starts_again = entity_ids(&base).all(|id| !renamed.contains_key(id) && self.world.key(id).is_none());
        let replaces = request.replace && !only_adds;
        let sides = Sides { root, base: &base, has_record, keeps_ids, replaces, only_adds, starts_again, renamed };

        let ids = match keeps_ids {
            true => export.ids(),
            false => identity::kept_ids(&file.ops, &sides, self.world),
        };
        for (mut warning, kind) in warnings {
            let kept = ids.get(&kind(&warning.subject)).cloned();
            warning.subject = kept.unwrap_or(warning.subject);
            self.warnings.push(warning);
        }
        let mut items = items(&file.ops, file.steps, &ids, keeps_ids.then_some(root));
        let unplaced = self.merge_entities(&mut items, &sides)?;
        self.merge_settings(&items, &sides)?;
        let kept = self.merge_assets(&mut items, &sides)?;
        if only_adds {
            return Ok(());
        }

        let is_placed = |op: &&v1::Op| entity_of(op).is_none_or(|entity| !unplaced.contains(&entity.id));
        let new_base = op_list::encode(items.iter().map(|item| &item.op).filter(is_placed).chain(kept));
        let new_record =
            v1::ImportRecord { root: root.into(), base: Some(v1::Buffer::inline(new_base.clone())), keeps_ids };
        let mut op = AssetKind::record_op(new_record);
        let (blobs, new_blobs) = to_stored_form(&mut op);
        if record.is_none_or(|record| *record.op != op) {
            self.put_asset(IncomingAsset {
                asset: Stored::new(&op, AssetContent::Import(new_base), blobs)?,
                new_blobs,
            });
        }
        Ok(())
    }

    fn read_base(&self, record: &Stored) -> Result<Vec<v1::Op>, Error> {
        let AssetContent::Import(base) = &record.content else { unreachable!("it is the record of an import") };
        let advice =
            |error: Error| Error { cause: format!("its record is unreadable, so set `replace`: {error}"), ..error };
        op_list::decode(base.clone(), self.limits).map_err(advice)
    }

    /// Deletes what earlier imports of a root made, wherever it is now.
    fn clear(&mut self, root: &str, base: &[v1::Op]) {
        let (renamed, present) =
            (HashMap::from_iter(renamed_in(self.world, entity_ids(base))), first_import_in(self.world, root));
        for subject in present.iter().chain(base).filter_map(v1::Op::subject) {
            match AssetKind::named_by(subject) {
                Some((kind, id)) => self.remove_asset(kind, id),
                None => self.despawn(renamed.get(subject.id()).map_or(subject.id(), |id| id)),
            };
        }
    }

    fn merge_settings(&mut self, items: &[Item], sides: &Sides) -> Result<(), Error> {
        let Some(theirs) = items.iter().find_map(|item| settings_of(&item.op)) else { return Ok(()) };
        let base = sides.base.iter().find_map(settings_of).filter(|_| !sides.starts_again);
        if base.is_none() && !sides.only_adds {
            return self.replace_settings(theirs, sides.root);
        }
        let merge =
            sides.merge(&fields_of(&self.world.settings.source), base.map(fields_of).as_ref(), &fields_of(theirs));
        self.warn_of_conflicts("settings", sides.root, &merge.conflicts, base.is_some());
        self.patch_settings(theirs, &merge.taken)
    }

    /// Takes a file's settings as they are, and warns if that loses a value that the world had set.
    fn replace_settings(&mut self, theirs: &v1::WorldSettings, root: &str) -> Result<(), Error> {
        let before = fields_of(&self.world.settings.source);
        let set = fields_of(&v1::WorldSettings::default()).differences(&before);
        self.set_settings(theirs)?;
        let mut kept = before.clone();
        copy_masked(&mut kept, &fields_of(&self.world.settings.source), &set)?;
        if !before.differences(&kept).is_empty() {
            self.warn(
                "gltf_settings_applied",
                root,
                "the file holds a world's settings, which replace this world's".into(),
            );
        }
        Ok(())
    }

    fn warn_of_conflicts(&mut self, noun: &str, id: &str, paths: &[String], has_base: bool) {
        if paths.is_empty() {
            return;
        }
        let how = if has_base { "changed both in the file and in the world" } else { "the file and the world differ" };
        let mut listed = paths.join(", ");
        listed.truncate(listed.floor_char_boundary(500));
        self.warn("import_conflict", id, format!("{listed} of the {noun}: {how}, and the world's value stays"));
    }
}

fn entity_of(op: &v1::Op) -> Option<&v1::Entity> {
    let Some(Kind::Spawn(entity)) = &op.kind else { return None };
    Some(entity)
}

fn entity_ids<'a>(ops: impl IntoIterator<Item = &'a v1::Op>) -> impl Iterator<Item = &'a str> {
    ops.into_iter().filter_map(entity_of).map(|entity| entity.id.as_str())
}

fn fields_of(settings: &v1::WorldSettings) -> Fields {
    Fields::of(&Settings::every_section(settings))
}

fn settings_of(op: &v1::Op) -> Option<&v1::WorldSettings> {
    let Some(Kind::SetSettings(settings)) = &op.kind else { return None };
    Some(settings)
}

/// The INDEX of an id of the form "ROOT/INDEX".
fn index_under(root: &str, id: &str) -> Option<u64> {
    let index = id.strip_prefix(root)?.strip_prefix('/')?;
    index.parse().ok().filter(|_| index.bytes().all(|digit| digit.is_ascii_digit()))
}

fn is_under(root: &str, id: &str) -> bool {
    id.strip_prefix(root).is_some_and(|rest| rest.starts_with('/'))
}

/// What the world holds under the ids that a first import of `root` gives, as hashed ops.
fn first_import_in(world: &World, root: &str) -> Vec<v1::Op> {
    let subtree = world.key(root).map(|key| world.subtree(key)).unwrap_or_default();
    let mut entities: Vec<_> = subtree.into_iter().map(|key| world.entity(key)).collect();
    entities.retain(|entity| *entity.id == *root || is_under(root, &entity.id));
    entities.sort_unstable_by_key(|entity| entity.id());
    let prefix = format!("{root}/");
    let assets = AssetKind::DRAWN.into_iter().flat_map(|kind| {
        let under_root = world.assets.after(kind, &prefix).take_while(|asset| asset.id.starts_with(&prefix));
        under_root.filter(|asset| index_under(root, &asset.id).is_some()).map(|asset| hashed(&asset.op))
    });
    entities.into_iter().map(|entity| Kind::Spawn(entity.to_proto()).into()).chain(assets).collect()
}

/// Finds each entity that was renamed from the id of one of these nodes, and returns its old id and its new one.
fn renamed_in<'a>(world: &World, nodes: impl IntoIterator<Item = &'a str>) -> Vec<(&'a str, String)> {
    let entities = world.keys().map(|key| world.entity(key));
    let mut renamed: Vec<_> = entities.filter_map(|entity| Some((entity.original_id()?, entity.id()))).collect();
    renamed.sort_unstable();
    let with_original = |node: &'a str| {
        let from_here = &renamed[renamed.partition_point(|(original, _)| *original < node)..];
        from_here.iter().take_while(move |(original, _)| *original == node).map(move |(_, id)| (node, id.to_string()))
    };
    nodes.into_iter().flat_map(with_original).collect()
}

/// The file under its kept ids. The entity `dropped_root` is left out, and its children have no parent.
fn items(
    ops: &[v1::Op],
    steps: Vec<ParsedOp>,
    ids: &HashMap<Reference, String>,
    dropped_root: Option<&str>,
) -> Vec<Item> {
    let item = |(op, step): (&v1::Op, ParsedOp)| {
        let (mut op, mut has_new_ids) = (op.clone(), false);
        if let (Some(Kind::Spawn(entity)), Some(root)) = (&mut op.kind, dropped_root) {
            if entity.id == root {
                return None;
            }
            has_new_ids = entity.parent.take_if(|parent| parent == root).is_some();
        }
        has_new_ids |= !ids.is_empty() && op.replace_ids(|first| ids.get(&first).cloned());
        Some(Item { op, step, has_new_ids })
    };
    ops.iter().zip(steps).filter_map(item).collect()
}

impl Item {
    fn take_step(&mut self) -> ParsedOp {
        mem::replace(&mut self.step, ParsedOp::AsWritten)
    }
}

/// The ids of the entities of a file that were left out of the world, and so are left out of its record.
type Unplaced = HashSet<String>;
