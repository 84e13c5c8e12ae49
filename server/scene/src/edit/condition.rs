//! Whether the world is as an op expects it.

use oriel_proto::Fields;
use oriel_proto::v1::{self, condition::Subject, op::Kind};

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
        Subject::Import(record) => AssetKind::record_op(record.clone()),
    };
    let (kind, id) = AssetKind::put_by(&asset).ok_or_else(|| check::missing().at("import.base"))?;
    let both = world.assets.get(kind, check::id(id).at(kind.noun())?).map(|actual| [&*actual.op, &asset]);
    let fields = both.map(|both| move || both.map(|op| AssetKind::fields(&hashed(op))));
    compare(condition, kind.noun(), fields).map_err(|error| error.about(id))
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
