//! Merges a file's assets, once its nodes and settings are in the world.

use foldhash::{HashMap, HashSet};
use oriel_proto::v1;

use super::{Item, Sides};
use crate::asset::{AssetKind, hashed};
use crate::edit::buffers::IncomingAsset;
use crate::edit::change::Transaction;
use crate::edit::parsed::ParsedOp;
use crate::edit::usage::User;
use crate::{Error, World};

impl Transaction<'_> {
    /// Returns the assets of the base that left the file and stay in the world. They stay in the record too, so that
    /// their ids go to nothing else.
    pub(super) fn merge_assets<'a>(&mut self, items: &mut [Item], sides: &Sides<'a>) -> Result<Vec<&'a v1::Op>, Error> {
        let mut kept = Vec::new();
        for kind in AssetKind::DRAWN {
            let id_in = |op| id_of(kind, op);
            let mut base: HashMap<&str, &v1::Op> = sides.base.iter().filter_map(|op| Some((id_in(op)?, op))).collect();
            let mut usage = Usage { kind, ids: None };
            for item in items.iter_mut() {
                let Some(before) = id_of(kind, &item.op).map(|id| base.remove(id)) else { continue };
                self.merge_asset(item, before, sides, &mut usage)?;
            }
            for (id, before) in
                sides.base.iter().filter_map(|op| Some((id_in(op)?, op))).filter(|(id, _)| base.contains_key(id))
            {
                let Some(ours) = self.world.assets.get(kind, id) else { continue };
                // An export leaves out what nothing uses, which does not mean that it is to go.
                let is_dispensable = !sides.keeps_ids && hashed(&ours.op) == *before;
                if is_dispensable && !usage.includes(self.world, id) {
                    self.remove_asset(kind, id);
                    continue;
                }
                if !sides.keeps_ids {
                    let message = format!(
                        "the {} left the file, and stays since the world uses it or has changed it",
                        kind.noun()
                    );
                    self.warn("import_asset_kept", id, message);
                }
                kept.push(before);
            }
        }
        Ok(kept)
    }

    fn merge_asset(
        &mut self,
        item: &mut Item,
        before: Option<&v1::Op>,
        sides: &Sides,
        usage: &mut Usage,
    ) -> Result<(), Error> {
        let step = item.take_step();
        let (ParsedOp::Asset(incoming), Some((kind, id))) = (step, AssetKind::put_by(&item.op)) else {
            unreachable!("the item is an asset")
        };
        let Some(ours) = self.world.assets.get(kind, id).filter(|_| !sides.replaces).cloned() else {
            // An asset that people removed comes back only if something would wait for it.
            if before.is_none() || sides.starts_again || usage.includes(self.world, id) {
                self.put_asset(under_kept_ids(*incoming, item)?);
            }
            return Ok(());
        };
        if before == Some(&item.op) {
            return Ok(());
        }
        // Without a record the base is the world's own, so the file wins. People seldom replace geometry or images
        // under an import's ids, but they do change its materials.
        let before = before.filter(|_| sides.has_record || kind != AssetKind::Material).map(AssetKind::fields);
        let merge = sides.merge(&AssetKind::fields(&hashed(&ours.op)), before.as_ref(), &AssetKind::fields(&item.op));
        self.warn_of_conflicts(kind.noun(), id, &merge.conflicts, before.is_some());
        if merge.taken.is_empty() {
            return Ok(());
        }
        let incoming = under_kept_ids(*incoming, item)?;
        self.patch_asset(&ours, &incoming.asset.op.clone(), &merge.taken, Some(incoming))
    }
}

fn id_of(kind: AssetKind, op: &v1::Op) -> Option<&str> {
    AssetKind::put_by(op).filter(|(own, _)| *own == kind).map(|(_, id)| id)
}

/// Puts the buffers as they are stored into the item's op, which has the right ids.
fn under_kept_ids(incoming: IncomingAsset, item: &Item) -> Result<IncomingAsset, Error> {
    if !item.has_new_ids {
        return Ok(incoming);
    }
    let (mut op, mut stored) = (item.op.clone(), v1::Op::clone(&incoming.asset.op));
    op.buffers_mut().into_iter().zip(stored.buffers_mut()).for_each(|(hash, buffer)| std::mem::swap(hash, buffer));
    Ok(IncomingAsset { asset: incoming.asset.with_op(&op)?, ..incoming })
}

/// Which assets of one kind anything refers to. That takes a look at the whole world, so it waits until it is needed.
struct Usage {
    kind: AssetKind,
    ids: Option<HashSet<String>>,
}

impl Usage {
    fn includes(&mut self, world: &World, id: &str) -> bool {
        let find = || {
            let mut ids = HashSet::default();
            for user in User::all_in(world) {
                user.for_each_asset(|(kind, id)| {
                    if kind == self.kind && !ids.contains(id) {
                        ids.insert(id.to_owned());
                    }
                });
            }
            ids
        };
        self.ids.get_or_insert_with(find).contains(id)
    }
}
