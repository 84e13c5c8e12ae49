//! Whether the world is as an op expects it.

use foldhash::HashMap;
use oriel_proto::Fields;
use oriel_proto::v1::{self, condition::Subject, op::Kind};

use super::usage::{AssetId, User};
use crate::asset::{AssetKind, hashed};
use crate::{At, Error, ErrorKind, Settings, World, check};

pub(super) fn check(world: &World, condition: &v1::Condition) -> Result<(), Error> {
    let asset = match condition.subject.as_ref().ok_or_else(|| check::missing().at("subject"))? {
        Subject::Entity(expected) => return check_entity(world, condition, expected),
        Subject::Settings(expected) => {
            let sections =
                || [&world.settings.source, expected].map(|source| Fields::of(&Settings::every_section(source)));
            return compare(condition, "settings", Some(sections));
        }
        Subject::Texture(texture) => Kind::PutTexture(texture.clone()).into(),
        Subject::Material(material) => Kind::PutMaterial(material.clone()).into(),
        Subject::Mesh(mesh) => Kind::PutMesh(mesh.clone()).into(),
        Subject::Clip(clip) => Kind::PutClip(clip.clone()).into(),
        Subject::Import(record) => AssetKind::record_op(record.clone()),
    };
    let (kind, id) = AssetKind::put_by(&asset).ok_or_else(|| check::missing().at("import.base"))?;
    let both = world.assets.get(kind, check::id(id).at(kind.noun())?).map(|actual| [&*actual.op, &asset]);
    let fields = both.map(|both| move || both.map(|op| AssetKind::fields(&hashed(op))));
    compare(condition, kind.noun(), fields).map_err(|error| error.about(id))
}

/// The asset that a condition wants unused at the end of the edit.
pub(super) fn unused_asset(condition: &v1::Condition) -> Option<(AssetKind, String)> {
    match condition.subject.as_ref().filter(|_| condition.unused)? {
        Subject::Texture(texture) => Some((AssetKind::Texture, texture.id.clone())),
        Subject::Material(material) => Some((AssetKind::Material, material.id.clone())),
        Subject::Mesh(mesh) => Some((AssetKind::Mesh, mesh.id.clone())),
        Subject::Clip(clip) => Some((AssetKind::Clip, clip.id.clone())),
        _ => None,
    }
}

/// Each asset comes with the index of the op that has the condition.
pub(super) fn check_unused(world: &World, assets: &[(u32, (AssetKind, String))]) -> Result<(), Error> {
    if assets.is_empty() {
        return Ok(());
    }
    let ops: HashMap<AssetId, u32> = assets.iter().map(|(op, (kind, id))| ((*kind, id.as_str()), *op)).collect();
    let mut uses = Vec::new();
    for user in User::all_in(world) {
        user.for_each_asset(|asset| {
            uses.extend(ops.get(&asset).map(|&op| (op, asset.0, asset.1.to_owned(), user.describe())))
        });
        // Only the least use is named, so that the answer does not depend on the world's history.
        uses = Vec::from_iter(uses.into_iter().min());
    }
    uses.pop().map_or(Ok(()), |(op, kind, id, user)| {
        Err(conflict(format_args!("the {} is used by {user}", kind.noun()))
            .about(&id)
            .at(format_args!("ops[{op}].expect")))
    })
}

fn check_entity(world: &World, condition: &v1::Condition, expected: &v1::Entity) -> Result<(), Error> {
    let key = world.key(check::id(&expected.id).at("entity.id")?);
    let actual = key.map(|key| world.entity(key).to_proto());
    // Undoing a large spawn asks this of every entity, and equal ones need no look at their fields.
    if condition.absent || !condition.fields.is_empty() || actual.as_ref() != Some(expected) {
        let fields = actual.map(|actual| move || [Fields::of(&actual), Fields::of(expected)]);
        compare(condition, "entity", fields).map_err(|error| error.about(&expected.id))?;
    }
    let child =
        key.filter(|_| condition.childless).and_then(|key| world.children(key).map(|child| world.id(child)).min());
    child.map_or(Ok(()), |child| Err(conflict(format_args!("the entity has the child {child:?}")).about(&expected.id)))
}

/// `fields` gives what is there and what is expected, if anything is there.
fn compare(condition: &v1::Condition, noun: &str, fields: Option<impl FnOnce() -> [Fields; 2]>) -> Result<(), Error> {
    let [actual, expected] = match (fields, condition.absent) {
        (None, true) => return Ok(()),
        (None, false) => return Err(conflict(format_args!("the {noun} is not there"))),
        (Some(_), true) => return Err(conflict(format_args!("the {noun} is there already"))),
        (Some(fields), false) => fields(),
    };
    let changed = actual.first_difference(&expected, &condition.fields).map_err(Error::invalid).at("fields")?;
    changed.map_or(Ok(()), |path| Err(conflict(format_args!("`{path}` of the {noun} has been changed"))))
}

fn conflict(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Conflict, cause)
}
