//! Who changed what, summed up for the page.

use std::collections::{BTreeMap, VecDeque};

use oriel_client::v1::{self, op::Kind};
use oriel_client::{Content, MirrorEvent};
use oriel_proto::Fields;
use prost::Message;
use serde::Serialize;

use crate::tree;

const EDITS_KEPT: usize = 100;
const OPS_NAMED: usize = 3;

/// What has happened since the page was last told.
#[derive(Default, Serialize)]
pub(crate) struct ChangeDigest {
    edits: VecDeque<EditSummary>,
    /// Whether the tree's rows may differ. A drag leaves them alone, so a large tree is not walked for each step of it.
    rows_changed: bool,
    assets_changed: bool,
}

#[derive(Serialize)]
struct EditSummary {
    revision: u64,
    author: String,
    /// The first few of the edit's `op_count` ops.
    ops: Vec<OpSummary>,
    op_count: usize,
}

#[derive(Serialize)]
struct OpSummary {
    verb: &'static str,
    /// "entity", "settings" or a kind of asset.
    kind: &'static str,
    id: String,
    label: String,
    /// The paths of an entity's fields that changed.
    fields: Vec<String>,
}

impl ChangeDigest {
    /// The digest for a page that knows nothing yet.
    pub(crate) fn of_everything() -> Self {
        Self { edits: VecDeque::new(), rows_changed: true, assets_changed: true }
    }
}

/// Turns a mirror's events into digests. A watch gives a changed entity whole, so this keeps what each entity was before.
pub(crate) struct Differ {
    /// The entities are kept encoded, which takes far less memory.
    before: BTreeMap<String, Vec<u8>>,
}

impl Differ {
    pub(crate) fn new(content: &Content) -> Self {
        Self { before: content.entities().iter().map(|(id, entity)| (id.clone(), entity.encode_to_vec())).collect() }
    }

    /// Adds an event that `content` has just been through. It takes time in proportion to the event's ops.
    pub(crate) fn add(&mut self, digest: &mut ChangeDigest, event: &MirrorEvent, content: &Content) {
        let MirrorEvent::Edited(change) = event else {
            (*self, digest.rows_changed, digest.assets_changed) = (Self::new(content), true, true);
            return;
        };
        let mut ops = Vec::new();
        for op in &change.ops {
            let mut summary = summarize(op);
            let (old, new) = match summary.kind {
                "entity" => self.replace(&summary.id, content),
                _ => (None, None),
            };
            let unplaced = |entity: &v1::Entity| v1::Entity { transform: None, ..entity.clone() };
            let only_moved = old.as_ref().zip(new).is_some_and(|(old, new)| unplaced(old) == unplaced(new));
            digest.rows_changed |= summary.kind == "entity" && !only_moved;
            digest.assets_changed |= !matches!(summary.kind, "entity" | "settings");
            if ops.len() == OPS_NAMED {
                continue;
            }
            match (old, new) {
                (Some(old), Some(new)) => {
                    summary.fields = Fields::of(&old).differences(&Fields::of(new));
                    summary.verb = verb_for(&summary.fields, new);
                }
                (None, Some(_)) => summary.verb = "added",
                (Some(old), None) => summary.label = tree::label(content, &old).to_owned(),
                (None, None) => {}
            }
            summary.label = new.map_or(summary.label, |new| tree::label(content, new).to_owned());
            ops.push(summary);
        }
        // A despawn does not name the descendants that it takes.
        if self.before.len() > 2 * content.entities().len() {
            self.before.retain(|id, _| content.entities().contains_key(id));
        }
        if digest.edits.len() == EDITS_KEPT {
            digest.edits.pop_front();
        }
        let (revision, author, op_count) = (change.revision, change.author.clone(), change.ops.len());
        digest.edits.push_back(EditSummary { revision, author, ops, op_count });
    }

    /// Remembers an entity as it is now, and gives it as it was and as it is.
    fn replace<'a>(&mut self, id: &str, content: &'a Content) -> (Option<v1::Entity>, Option<&'a v1::Entity>) {
        let new = content.entities().get(id);
        let old = match new {
            Some(new) => self.before.insert(id.to_owned(), new.encode_to_vec()),
            None => self.before.remove(id),
        };
        (old.and_then(|old| v1::Entity::decode(old.as_slice()).ok()), new)
    }
}

/// The word for the most telling of the fields that changed.
fn verb_for(fields: &[String], entity: &v1::Entity) -> &'static str {
    let is_closed = entity.portal.as_ref().is_some_and(|portal| portal.closed);
    let verbs = [
        ("parent", "reparented"),
        ("name", "renamed"),
        ("transform.rotation", "turned"),
        ("transform.scale", "scaled"),
        ("transform.translation", "moved"),
        ("transform.translation_offset", "moved"),
        ("hidden", if entity.hidden() { "hid" } else { "showed" }),
        ("portal.closed", if is_closed { "closed" } else { "opened" }),
    ];
    verbs.into_iter().find(|(path, _)| fields.iter().any(|field| field == path)).map_or("changed", |(_, verb)| verb)
}

fn summarize(op: &v1::Op) -> OpSummary {
    let summary = |verb, kind, id: &str, name: &str| {
        let label = if name.is_empty() { id } else { name }.to_owned();
        OpSummary { verb, kind, id: id.to_owned(), label, fields: Vec::new() }
    };
    match &op.kind {
        Some(Kind::Spawn(entity)) => summary("added", "entity", &entity.id, ""),
        Some(Kind::Put(entity) | Kind::Update(v1::EntityUpdate { set: Some(entity), .. })) => {
            summary("changed", "entity", &entity.id, "")
        }
        Some(Kind::Despawn(id)) => summary("deleted", "entity", id, ""),
        Some(Kind::PutMesh(mesh)) => summary("changed", "mesh", &mesh.id, &mesh.name),
        Some(Kind::PutMaterial(material)) => summary("changed", "material", &material.id, &material.name),
        Some(Kind::PutTexture(texture)) => summary("changed", "texture", &texture.id, &texture.name),
        Some(Kind::RemoveMesh(id)) => summary("deleted", "mesh", id, ""),
        Some(Kind::RemoveMaterial(id)) => summary("deleted", "material", id, ""),
        Some(Kind::RemoveTexture(id)) => summary("deleted", "texture", id, ""),
        Some(Kind::PutClip(clip)) => summary("changed", "clip", &clip.id, &clip.name),
        Some(Kind::RemoveClip(id)) => summary("deleted", "clip", id, ""),
        Some(Kind::SetSettings(_)) => summary("changed", "settings", "", ""),
        _ => summary("changed", "asset", "", ""),
    }
}
