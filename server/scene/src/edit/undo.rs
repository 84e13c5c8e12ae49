//! The ops that revert the fields which an edit changed, each on condition that nobody has changed those since.

use std::sync::Arc;

use foldhash::HashSet;
use oriel_proto::Fields;
use oriel_proto::v1::{self, condition::Subject, op::Kind};

use super::journal::{AssetSlot, Journal, UndoRecord};
use super::usage::{AssetId, User};
use crate::asset::{AssetKind, hashed};
use crate::{Entity, Settings, World};

/// `world` is as the edit left it.
///
/// Old entities are put back before new ones are despawned, since the edit may have moved an old one under a new one.
pub(super) fn ops<'a>(journal: &'a Journal, world: &'a World) -> impl Iterator<Item = v1::Op> + 'a {
    let (mut entities, mut assets, mut has_settings) = (HashSet::default(), HashSet::default(), false);
    let firsts: Vec<&UndoRecord> = (journal.0.iter())
        .filter(|before| match before {
            UndoRecord::NoEntity(entity) | UndoRecord::Entity(entity) => entities.insert(&entity.id),
            UndoRecord::Asset(slot) => assets.insert((slot.kind, &slot.id)),
            UndoRecord::Settings(_) => !std::mem::replace(&mut has_settings, true),
        })
        .collect();
    let (despawns, unawaited) = (despawns(&firsts, world), unawaited_assets(&firsts, &entities, world));
    let restores = firsts.into_iter().rev().filter_map(move |before| match before {
        UndoRecord::NoEntity(_) => None,
        UndoRecord::Entity(old) => {
            let mut op = restore_entity(old, world.find(&old.id))?;
            // A parent that is gone now comes back with this undo. One that goes later must stop it.
            let is_relinked = op.mask.is_empty() || op.mask.iter().any(|path| path == "parent");
            let parent = old.parent().filter(|parent| is_relinked && world.key(parent).is_some());
            op.expect.extend(parent.map(|parent| equal(Subject::Entity(bare(parent)), vec!["id".into()])));
            Some(op)
        }
        UndoRecord::Asset(slot) => {
            let mut op = restore_asset(slot, world)?;
            op.expect[0].unused = unawaited.contains(&(slot.kind, &*slot.id));
            Some(op)
        }
        UndoRecord::Settings(old) => restore_settings(old, world.settings()),
    });
    restores.chain(despawns)
}

/// The assets that the edit added and that nothing waited for.
/// Whatever uses one at the time of the undo began to use it after the edit.
fn unawaited_assets<'a>(
    firsts: &[&'a UndoRecord],
    touched: &HashSet<&Arc<str>>,
    world: &World,
) -> HashSet<AssetId<'a>> {
    let slots = firsts.iter().filter_map(|before| match before {
        UndoRecord::Asset(slot) => Some(&**slot),
        _ => None,
    });
    let is_added = |slot: &&AssetSlot| slot.asset.is_none() && slot.kind != AssetKind::Import;
    let added: HashSet<AssetId> = slots.clone().filter(is_added).map(|slot| (slot.kind, &*slot.id)).collect();
    if added.is_empty() {
        return added;
    }
    let replaced: HashSet<_> = slots.map(|slot| (slot.kind, &slot.id)).collect();
    let has_settings = firsts.iter().any(|before| matches!(before, UndoRecord::Settings(_)));
    let untouched = User::all_in(world).filter(|user| match user {
        User::Entity(entity) => !touched.contains(entity.id()),
        User::Asset(asset) => !replaced.contains(&(asset.kind, &asset.id)),
        User::Settings(_) => !has_settings,
    });
    let earlier = firsts.iter().filter_map(|before| match before {
        UndoRecord::NoEntity(_) => None,
        UndoRecord::Entity(entity) => Some(User::Entity(entity)),
        UndoRecord::Asset(slot) => slot.asset.as_ref().map(User::Asset),
        UndoRecord::Settings(settings) => Some(User::Settings(settings)),
    });
    let mut awaited = HashSet::default();
    for user in untouched.chain(earlier) {
        user.for_each_asset(|asset| awaited.extend(added.contains(&asset).then(|| (asset.0, asset.1.to_owned()))));
    }
    added.into_iter().filter(|&(kind, id)| !awaited.contains(&(kind, id.to_owned()))).collect()
}

fn bare(id: &str) -> v1::Entity {
    v1::Entity { id: id.into(), ..Default::default() }
}

fn equal(subject: Subject, fields: Vec<String>) -> v1::Condition {
    v1::Condition { subject: Some(subject), fields, ..Default::default() }
}

fn absent(subject: Subject) -> v1::Condition {
    v1::Condition { subject: Some(subject), absent: true, ..Default::default() }
}

fn guarded(op: impl Into<v1::Op>, condition: v1::Condition) -> v1::Op {
    v1::Op { mask: condition.fields.clone(), expect: vec![condition], ..op.into() }
}

/// Despawns children first, so that a child which somebody added is found under its parent and not taken along.
fn despawns<'a>(firsts: &[&UndoRecord], world: &'a World) -> impl Iterator<Item = v1::Op> + use<'a> {
    let spawned = firsts.iter().filter_map(|before| match before {
        UndoRecord::NoEntity(entity) => world.key(&entity.id),
        _ => None,
    });
    let is_new: HashSet<_> = spawned.clone().collect();
    let mut keys: Vec<_> =
        spawned.filter(|&key| world.parent(key).is_none_or(|parent| !is_new.contains(&parent))).collect();
    let mut visited = 0;
    while let Some(&key) = keys.get(visited) {
        keys.extend(world.children(key).filter(|child| is_new.contains(child)));
        visited += 1;
    }
    keys.into_iter().rev().map(|key| {
        let unchanged = equal(Subject::Entity(world.entity(key).to_proto()), Vec::new());
        guarded(Kind::Despawn(world.id(key).to_string()), v1::Condition { childless: true, ..unchanged })
    })
}

fn restore_entity(old: &Entity, now: Option<&Arc<Entity>>) -> Option<v1::Op> {
    let Some(now) = now else {
        return Some(guarded(Kind::Put(old.to_proto()), absent(Subject::Entity(bare(&old.id)))));
    };
    let [before, after] = [old, now].map(|entity| Fields::of(&entity.to_proto()));
    let paths = Some(before.differences(&after)).filter(|paths| !paths.is_empty())?;
    let mut components: Vec<String> = paths.iter().filter_map(|path| path.split('.').next()).map(Into::into).collect();
    components.dedup();
    let touched = |entity: &Fields| {
        let mut part = Fields::of(&bare(&old.id));
        part.copy(entity, &components).expect("the paths are an entity's");
        part.to_message::<v1::Entity>()
    };
    let (set, expected) = (touched(&before), touched(&after));
    components.retain(|name| !set.components().any(|own| own == name));
    let update = v1::EntityUpdate { set: Some(set), clear: components };
    Some(guarded(Kind::Update(update), equal(Subject::Entity(expected), paths)))
}

fn restore_asset(AssetSlot { kind, id, asset: old }: &AssetSlot, world: &World) -> Option<v1::Op> {
    match (old, world.assets.get(*kind, id).map(|now| hashed(&now.op))) {
        (None, None) => None,
        (None, Some(now)) => Some(guarded(kind.removal(id), equal(subject_of(now), Vec::new()))),
        (Some(old), None) => Some(guarded(v1::Op::clone(&old.op), absent(subject_of(hashed(&old.op))))),
        (Some(old), Some(now)) => {
            let paths = AssetKind::fields(&hashed(&old.op)).differences(&AssetKind::fields(&now));
            let paths = Some(paths).filter(|paths| !paths.is_empty())?;
            // A record takes no mask: it is only replaced whole.
            let paths = if *kind == AssetKind::Import { Vec::new() } else { paths };
            Some(guarded(v1::Op::clone(&old.op), equal(subject_of(now), paths)))
        }
    }
}

fn subject_of(op: v1::Op) -> Subject {
    match op.kind {
        Some(Kind::PutTexture(texture)) => Subject::Texture(texture),
        Some(Kind::PutMaterial(material)) => Subject::Material(material),
        Some(Kind::PutMesh(mesh)) => Subject::Mesh(mesh),
        Some(Kind::PutClip(clip)) => Subject::Clip(clip),
        Some(Kind::SetSettings(mut settings)) => Subject::Import(settings.imports.remove(0)),
        _ => unreachable!("the op puts an asset"),
    }
}

fn restore_settings(old: &Settings, now: &Settings) -> Option<v1::Op> {
    let [old, now] = [old, now].map(|settings| Settings::every_section(&settings.source));
    let paths = Some(Fields::of(&old).differences(&Fields::of(&now))).filter(|paths| !paths.is_empty())?;
    Some(guarded(Kind::SetSettings(old), equal(Subject::Settings(now), paths)))
}
