//! Stores of format 1 kept no record of an import, but their logs hold the ops that it expanded to.

use oriel_proto::v1;

use super::{entity_of, index_under, is_under};
use crate::asset::{AssetKind, hashed};
use crate::edit::op_list;

/// The records of the imports among the ops of one edit: assets "ROOT/INDEX", a bare ROOT, then its nodes.
pub fn recover_import_records(ops: &[v1::Op]) -> Vec<v1::ImportRecord> {
    let record = |(place, op): (usize, &v1::Op)| {
        let root = entity_of(op).filter(|entity| entity.components().next().is_none())?.id.as_str();
        let is_asset = |op: &&v1::Op| AssetKind::put_by(op).is_some_and(|(_, id)| index_under(root, id).is_some());
        let is_node =
            |op: &&v1::Op| entity_of(op).is_some_and(|node| is_under(root, &node.id) && node.parent.is_some());
        let start = place - ops[..place].iter().rev().take_while(is_asset).count();
        let end = place + 1 + ops[place + 1..].iter().take_while(is_node).count();
        let base = (end > place + 1).then(|| op_list::encode(ops[start..end].iter().map(hashed)))?;
        Some(v1::ImportRecord { root: root.into(), base: Some(v1::Buffer::inline(base)), keeps_ids: false })
    };
    ops.iter().enumerate().filter_map(record).collect()
}
