//! Tells which asset or node of a file is which of the file as it was, so that each keeps its id.
//!
//! glTF knows things by their place in a list, which changes with every insertion. So they are paired by what they
//! are, in rounds from the surest sign to the weakest. Each round takes time in proportion to what is still unpaired.

use std::hash::Hash;

use foldhash::{HashMap, HashSet};
use oriel_proto::Reference;
use oriel_proto::v1::{self, op::Kind};
use prost::Message;

use super::{Sides, entity_of, index_under};
use crate::World;
use crate::asset::AssetKind;

/// Maps each id of a first import to the id to use in its place, where the two differ.
pub(super) fn kept_ids<'a>(file: &'a [v1::Op], sides: &Sides<'a>, world: &World) -> HashMap<Reference<'a>, String> {
    let (new, old) = (Side::new(file), Side::new(sides.base));
    let mut pairs = Pairs { new: &new, old: &old, old_of: HashMap::default(), taken: HashSet::default() };
    let assets = |op: &v1::Op| AssetKind::put_by(op).is_some();
    pairs.round(|side, op, _| assets(op).then(|| (name(op), side.content(op))));
    pairs.sole_round(|_, op, _| assets(op).then(|| name(op)).filter(|name| !name.is_empty()));
    pairs.round(|side, op, _| assets(op).then(|| side.content(op)));

    let node = |op: &'a v1::Op| entity_of(op).map(|entity| (entity, stem(&entity.id)));
    let place =
        |entity: &v1::Entity| (entity.transform.map(|transform| transform.encode_to_vec()), stem(entity.parent()));
    pairs.round(|_, op, _| entity_of(op).filter(|entity| has_own_name(entity, sides.root)).map(|entity| &entity.id));
    pairs.round(|_, op, mesh| node(op).map(|(entity, stem)| (stem, place(entity), mesh)));
    pairs.round(|_, op, mesh| {
        node(op).zip(mesh).map(|((entity, stem), mesh)| (stem, self::stem(entity.parent()), mesh))
    });
    pairs.round(|_, op, _| node(op).map(|(entity, stem)| (stem, place(entity))));
    pairs.sole_round(|_, op, mesh| node(op).zip(mesh).map(|((_, stem), mesh)| (stem, mesh)));
    pairs.sole_round(|_, op, _| node(op).map(|(_, stem)| stem));
    pairs.round(|_, op, _| entity_of(op).map(|entity| &entity.id));

    pairs.follow_references();
    pairs.into_ids(sides, world)
}

/// The file as it is, or as it was.
struct Side<'a> {
    ops: &'a [v1::Op],
    by_id: HashMap<Reference<'a>, &'a v1::Op>,
}

impl<'a> Side<'a> {
    fn new(ops: &'a [v1::Op]) -> Self {
        Self { ops, by_id: ops.iter().filter_map(|op| Some((op.subject()?, op))).collect() }
    }

    /// What an asset is whatever it and other assets are called: geometry, an image, or factors and images.
    fn content(&self, op: &v1::Op) -> Vec<u8> {
        let mut op = op.clone();
        op.replace_ids(|id| match id {
            Reference::Texture(_) => self.by_id.get(&id).and_then(|texture| match &texture.kind {
                Some(Kind::PutTexture(texture)) => Some(format!("{:?}", texture.image)),
                _ => None,
            }),
            _ => Some(String::new()),
        });
        if let Some(
            Kind::PutTexture(v1::Texture { name, user_data, .. })
            | Kind::PutMaterial(v1::Material { name, user_data, .. })
            | Kind::PutMesh(v1::Mesh { name, user_data, .. })
            | Kind::PutClip(v1::Clip { name, user_data, .. }),
        ) = &mut op.kind
        {
            (*name, *user_data) = Default::default();
        }
        op.encode_to_vec()
    }
}

fn name(op: &v1::Op) -> &str {
    match &op.kind {
        Some(
            Kind::PutTexture(v1::Texture { name, .. })
            | Kind::PutMaterial(v1::Material { name, .. })
            | Kind::PutMesh(v1::Mesh { name, .. })
            | Kind::PutClip(v1::Clip { name, .. }),
        ) => name,
        _ => "",
    }
}

/// Whether a node's id owes nothing to its place in the file.
fn has_own_name(entity: &v1::Entity, root: &str) -> bool {
    let rest = entity.id.strip_prefix(root).unwrap_or_default();
    !rest.contains('#') || rest.strip_prefix('/') == entity.name.as_deref()
}

/// An id without each `#INDEX` that was added to tell it from others.
fn stem(id: &str) -> String {
    let mut parts = id.split('#');
    let first = parts.next().into_iter();
    first.chain(parts.map(|part| part.trim_start_matches(|digit: char| digit.is_ascii_digit()))).collect()
}

struct Pairs<'a, 'b> {
    new: &'b Side<'a>,
    old: &'b Side<'a>,
    old_of: HashMap<Reference<'a>, Reference<'a>>,
    taken: HashSet<Reference<'a>>,
}

/// The unpaired things that have one key: those that are in the file, and those that were.
type Group<'a> = (Vec<Reference<'a>>, Vec<Reference<'a>>);

impl<'a> Pairs<'a, '_> {
    fn pair(&mut self, new: Reference<'a>, old: Reference<'a>) {
        if !self.old_of.contains_key(&new) && self.taken.insert(old) {
            self.old_of.insert(new, old);
        }
    }

    /// `key` is also given the old id of the mesh that a node places, if that is known.
    fn groups<Key: Hash + Eq>(
        &self,
        key: impl Fn(&Side<'a>, &'a v1::Op, Option<&'a str>) -> Option<Key>,
    ) -> Vec<Group<'a>> {
        let mesh = |op: &'a v1::Op| Some(entity_of(op)?.instance.as_ref()?.mesh.as_str());
        let (mut places, mut groups) = (HashMap::default(), Vec::<Group>::new());
        for op in self.old.ops {
            let Some(id) = op.subject().filter(|id| !self.taken.contains(id)) else { continue };
            let Some(key) = key(self.old, op, mesh(op)) else { continue };
            let place = *places.entry((std::mem::discriminant(&id), key)).or_insert(groups.len());
            groups.resize_with(groups.len().max(place + 1), Group::default);
            groups[place].1.push(id);
        }
        for op in self.new.ops.iter().take_while(|_| !places.is_empty()) {
            let Some(id) = op.subject().filter(|id| !self.old_of.contains_key(id)) else { continue };
            let old_mesh = mesh(op).and_then(|mesh| self.old_of.get(&Reference::Mesh(mesh))).map(|old| old.id());
            let place = key(self.new, op, old_mesh).and_then(|key| places.get(&(std::mem::discriminant(&id), key)));
            place.into_iter().for_each(|&place| groups[place].0.push(id));
        }
        groups
    }

    /// Pairs the things with equal keys, in the order of the file.
    fn round<Key: Hash + Eq>(&mut self, key: impl Fn(&Side<'a>, &'a v1::Op, Option<&'a str>) -> Option<Key>) {
        for (new, old) in self.groups(key) {
            new.into_iter().zip(old).for_each(|(new, old)| self.pair(new, old));
        }
    }

    /// Pairs the things whose key nothing else has.
    fn sole_round<Key: Hash + Eq>(&mut self, key: impl Fn(&Side<'a>, &'a v1::Op, Option<&'a str>) -> Option<Key>) {
        for (new, old) in self.groups(key).into_iter().filter(|(new, old)| new.len() == 1 && old.len() == 1) {
            self.pair(new[0], old[0]);
        }
    }

    /// Pairs the changed assets that the same node, mesh or material uses, unless their names say that they differ.
    fn follow_references(&mut self) {
        // Ops put what they refer to first, so in reverse each user is paired before what it uses.
        for user in self.new.ops.iter().rev() {
            let Some(old_user) = user.subject().and_then(|id| self.old_of.get(&id)).map(|old| self.old.by_id[old])
            else {
                continue;
            };
            let [new, old] = [user, old_user]
                .map(|op| Vec::from_iter(op.references().into_iter().filter(|id| !matches!(id, Reference::Entity(_)))));
            for (new, old) in new
                .iter()
                .zip(&old)
                .filter(|(a, b)| new.len() == old.len() && std::mem::discriminant(*a) == std::mem::discriminant(*b))
            {
                if let (Some(a), Some(b)) = (self.new.by_id.get(new), self.old.by_id.get(old))
                    && (name(a) == name(b) || name(a).is_empty() || name(b).is_empty())
                {
                    self.pair(*new, *old);
                }
            }
        }
    }

    /// What is new keeps the id of a first import, unless that is or was something else's.
    fn into_ids(self, sides: &Sides, world: &World) -> HashMap<Reference<'a>, String> {
        let is_taken = |like: Reference, id: &str| {
            let (reference, in_world) = match like {
                Reference::Mesh(_) => (Reference::Mesh(id), world.mesh(id).is_some()),
                Reference::Clip(_) => (Reference::Clip(id), world.clip(id).is_some()),
                Reference::Material(_) => (Reference::Material(id), world.material(id).is_some()),
                Reference::Texture(_) => (Reference::Texture(id), world.texture(id).is_some()),
                // Without a record, an entity with a node's id is that node, which people moved away from the root.
                _ => (Reference::Entity(id), world.key(id).is_some() && (sides.has_record || sides.replaces)),
            };
            in_world
                || self.old.by_id.contains_key(&reference)
                || (id != like.id() && self.new.by_id.contains_key(&reference))
        };
        let mut last_indices = HashMap::default();
        for id in self.old.ops.iter().chain(self.new.ops).filter_map(v1::Op::subject) {
            let last: &mut u64 = last_indices.entry(std::mem::discriminant(&id)).or_default();
            *last = index_under(sides.root, id.id()).filter(|&index| index < u64::MAX / 2).unwrap_or(0).max(*last);
        }
        let (mut ids, mut made_up) = (HashMap::default(), HashSet::default());
        for first in self.new.ops.iter().filter_map(v1::Op::subject) {
            let paired = self.old_of.get(&first).map(|old| old.id());
            if paired.map_or_else(|| !is_taken(first, first.id()), |old| old == first.id()) {
                continue;
            }
            let mut id = paired.unwrap_or(first.id()).to_owned();
            while paired.is_none()
                && (is_taken(first, &id) || !made_up.insert((std::mem::discriminant(&first), id.clone())))
            {
                match (first, last_indices.get_mut(&std::mem::discriminant(&first))) {
                    (Reference::Entity(_), _) | (_, None) => id.push('#'),
                    (_, Some(last)) => {
                        *last += 1;
                        id = format!("{}/{last}", sides.root);
                    }
                }
            }
            ids.insert(first, id);
        }
        ids
    }
}
