//! Several authors edit, undo and import at random, beside a plain model of what each of those means.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use oriel_proto::user_data;

use super::*;
use crate::edit::op_list;
use crate::{ErrorKind, Limits};

const ROOT: &str = "r";
const MESHES: [&str; 4] = ["a", "b", "c", "d"];
const EDITED: [&str; 4] = ["x", "reach", "colour", "note"];

/// Fields by name. A mesh goes by its name, whatever its id.
type Thing = BTreeMap<&'static str, String>;
type Things = BTreeMap<String, Thing>;

#[derive(Clone, Debug, Default, PartialEq)]
struct File {
    meshes: Vec<&'static str>,
    nodes: Things,
}

#[derive(Clone, Debug, Default, PartialEq)]
struct Oracle {
    things: Things,
    base: File,
}

fn message(id: &str, thing: &Thing, mesh_id: impl Fn(&str) -> String) -> v1::Entity {
    let vector = |field| thing.get(field).map(|value| (Vec3::X * value.parse::<f32>().unwrap()).into());
    let materials = thing.get("colour").cloned().into_iter().collect();
    let note = thing.get("note").map(|note| ("note".into(), user_data::value_from_json(note.as_str().into())));
    v1::Entity {
        parent: thing.get("parent").cloned(),
        transform: vector("x").map(|x| v1::Transform { translation: Some(x), ..Default::default() }),
        notifier: vector("reach").map(|max| v1::Bounds { min: None, max: Some(max) }),
        instance: thing.get("mesh").map(|mesh| v1::Instance { mesh: mesh_id(mesh), materials, stages: Vec::new() }),
        user_data: note.map(|note| user_data::Struct { fields: [note].into() }),
        ..entity(id, "")
    }
}

fn random_thing(rng: &mut Rng, parent: &str) -> Thing {
    [("parent", parent.into()), ("x", rng.u8(0..3).to_string()), ("mesh", rng.choice(MESHES).unwrap().into())].into()
}

impl File {
    /// A parent's id sorts before its children's.
    fn change(&mut self, rng: &mut Rng) {
        rng.shuffle(&mut self.meshes);
        for _ in 0..rng.u8(0..4) {
            let id = format!("{ROOT}/n{}", rng.u8(0..7));
            let parent =
                rng.choice(self.nodes.keys().filter(|other| **other < id).collect::<Vec<_>>()).unwrap().clone();
            let is_leaf = !self.nodes.values().any(|node| node.get("parent") == Some(&id));
            match self.nodes.get_mut(&id) {
                Some(_) if is_leaf && rng.u8(0..3) == 0 => _ = self.nodes.remove(&id),
                Some(node) => node.extend(
                    random_thing(rng, &parent)
                        .into_iter()
                        .chain([("note", rng.u8(0..3).to_string())])
                        .filter(|_| rng.bool()),
                ),
                None => _ = self.nodes.insert(id, random_thing(rng, &parent)),
            }
        }
    }

    fn ops(&self) -> Vec<v1::Op> {
        let id = |name: &str| format!("{ROOT}/{}", self.meshes.iter().position(|mesh| *mesh == name).unwrap());
        let meshes = self.meshes.iter().map(|name| triangle(&id(name), f32::from(name.as_bytes()[0])));
        meshes
            .chain(self.nodes.iter().map(|(node, thing)| Kind::Spawn(message(node, thing, id))))
            .map(Into::into)
            .collect()
    }
}

impl Oracle {
    fn children(&self, id: &str) -> Vec<String> {
        self.things
            .iter()
            .filter(|(_, thing)| thing.get("parent").is_some_and(|parent| parent == id))
            .map(|(id, _)| id.clone())
            .collect()
    }

    fn despawn(&mut self, id: &str) {
        self.children(id).iter().for_each(|child| self.despawn(child));
        self.things.remove(id);
    }

    /// Returns the ids with a conflict.
    fn import(&mut self, file: &File) -> BTreeSet<String> {
        let base = std::mem::replace(&mut self.base, file.clone()).nodes;
        let base = if self.things.contains_key(ROOT) { base } else { Things::new() };
        let mut conflicts = BTreeSet::new();
        for (id, theirs) in &file.nodes {
            let has_parent = theirs.get("parent").is_none_or(|parent| self.things.contains_key(parent));
            match (base.get(id), self.things.get_mut(id)) {
                (Some(before), Some(ours)) => {
                    let is_stranded = !has_parent
                        && before.get("parent") != theirs.get("parent")
                        && before.get("parent") == ours.get("parent");
                    for field in ["parent", "x", "mesh", "note"] {
                        if theirs.get(field) == before.get(field) || theirs.get(field) == ours.get(field) {
                        } else if ours.get(field) != before.get(field)
                            || (is_stranded && ["parent", "x"].contains(&field))
                        {
                            conflicts.insert(id.clone());
                        } else {
                            set(ours, field, theirs.get(field));
                        }
                    }
                }
                (Some(before), None) => conflicts.extend((before != theirs).then(|| id.clone())),
                (None, _) if has_parent => _ = self.things.insert(id.clone(), theirs.clone()),
                (None, _) => conflicts.extend(self.base.nodes.remove_entry(id).map(|(id, _)| id)),
            }
        }
        for id in base.keys().filter(|id| !file.nodes.contains_key(*id)) {
            let children = self.children(id);
            let Some(gone) = self.things.remove(id) else { continue };
            for child in children {
                let child = self.things.get_mut(&child).unwrap();
                let x: u32 = [&gone, &*child].map(|thing| thing["x"].parse::<u32>().unwrap()).iter().sum();
                child.extend([("parent", gone["parent"].clone()), ("x", x.to_string())]);
            }
        }
        conflicts
    }

    /// `None` if the edit that led from `before` to `after` cannot be undone any more.
    fn undone(&self, before: &Self, after: &Self) -> Option<Self> {
        let mut undone = self.clone();
        if before.base != after.base {
            undone.base = Some(before.base.clone()).filter(|_| self.base == after.base)?;
        }
        for id in BTreeSet::from_iter(before.things.keys().chain(after.things.keys())) {
            match (before.things.get(id), after.things.get(id), self.things.get(id)) {
                (Some(old), Some(new), now) => {
                    for &field in old.keys().chain(new.keys()).filter(|field| old.get(*field) != new.get(*field)) {
                        (now?.get(field) == new.get(field)).then_some(())?;
                        set(undone.things.get_mut(id)?, field, old.get(field));
                    }
                }
                (Some(old), None, None) => _ = undone.things.insert(id.clone(), old.clone()),
                (None, new, now) if new == now => _ = undone.things.remove(id),
                _ => return None,
            }
        }
        let has_parent = |thing: &Thing| thing.get("parent").is_none_or(|parent| undone.things.contains_key(parent));
        undone.things.values().all(has_parent).then_some(undone)
    }
}

fn set(thing: &mut Thing, field: &'static str, value: Option<&String>) {
    thing.remove(field);
    thing.extend(value.map(|value| (field, value.clone())));
}

/// The id that the first import gave a mesh, which it must keep.
fn first_id(name: &str) -> String {
    format!("{ROOT}/{}", MESHES.iter().position(|mesh| *mesh == name).unwrap())
}

fn send(world: &mut World, ops: Vec<v1::Op>, file: &File) -> Result<Applied, Error> {
    let context = EditContext {
        blobs: &|_| Ok(Some(op_list::encode(file.ops()))),
        importer: |_, blobs, _| {
            let ops = op_list::decode(blobs.get(oriel_proto::BlobId([0; 32]))?.unwrap(), &Limits::NONE)?;
            Ok(Expansion { ops, ..Default::default() })
        },
        ..EditContext::INLINE
    };
    world.apply(PreparedEdit::new(ops, context)?, true)
}

fn random_edit(rng: &mut Rng, model: &mut Oracle, step: usize) -> Option<v1::Op> {
    let id = rng.choice(model.things.keys())?.clone();
    match rng.u8(0..8) {
        0 => {
            model.despawn(&id);
            Some(Kind::Despawn(id).into())
        }
        1 | 2 => {
            let (child, thing) = (format!("own{step}"), random_thing(rng, &id));
            model.things.insert(child.clone(), thing.clone());
            Some(Kind::Spawn(message(&child, &thing, first_id)).into())
        }
        _ => {
            let (which, value) = (rng.usize(0..if id == ROOT { 2 } else { 4 }), rng.u8(0..4).to_string());
            model.things.get_mut(&id)?.insert(EDITED[which], value.clone());
            // Every other field is stale, as an editor's may be.
            let mut stale = random_thing(rng, "nobody");
            stale.insert(EDITED[which], value);
            let path = ["transform.translation", "notifier", "instance.materials", "user_data.note"][which];
            Some(v1::Op { mask: vec![path.into()], ..update(message(&id, &stale, first_id)).into() })
        }
    }
}

#[test]
fn edits_undos_and_imports_of_several_authors_do_what_a_plain_model_does() {
    let import = || vec![Kind::ImportGltf(v1::GltfImport { root: ROOT.into(), ..Default::default() }).into()];
    let (mut undone, mut aborted, mut conflicts) = (0, 0, 0);
    for seed in 0..40 {
        let mut rng = Rng::with_seed(seed);
        let mut file = File { meshes: MESHES.into(), nodes: [(ROOT.into(), Thing::new())].into() };
        let (mut world, mut replica, mut model) = (World::default(), World::default(), Oracle::default());
        replica.apply_inline(send(&mut world, import(), &file).unwrap().ops).unwrap();
        model.import(&file);
        let mut histories: [Vec<(Vec<v1::Op>, Oracle, Oracle)>; 3] = Default::default();
        for step in 0..120 {
            let (history, before) = (&mut histories[rng.usize(0..3)], model.clone());
            let applied = match rng.u8(0..10) {
                0..=2 => {
                    let Some((undo, then, after)) = history.pop() else { continue };
                    match (send(&mut world, undo, &file), model.undone(&then, &after)) {
                        (Ok(applied), Some(expected)) => {
                            (model, undone) = (expected, undone + 1);
                            applied
                        }
                        (Err(error), None) if error.kind == ErrorKind::Conflict && error.subject.is_some() => {
                            aborted += 1;
                            continue;
                        }
                        (outcome, expected) => {
                            panic!("seed {seed}, step {step}: {:?}, not {expected:?}", outcome.err())
                        }
                    }
                }
                3 | 4 => {
                    file.change(&mut rng);
                    // An undo can bring back a node that has left the file. It is then people's, and its id with it.
                    let is_peoples = |id: &String| model.things.contains_key(id) && !model.base.nodes.contains_key(id);
                    if file.nodes.keys().any(is_peoples) {
                        continue;
                    }
                    let applied = send(&mut world, import(), &file).unwrap();
                    let warned = applied.warnings.iter().filter(|warning| warning.code == "import_conflict");
                    let warned: BTreeSet<_> = warned.map(|warning| warning.subject.clone()).collect();
                    assert_eq!(warned, model.import(&file), "seed {seed}, step {step}");
                    conflicts += warned.len();
                    applied
                }
                _ => send(&mut world, Vec::from_iter(random_edit(&mut rng, &mut model, step)), &file).unwrap(),
            };
            // Sometimes an undo goes on the history too, to be redone.
            if rng.u8(0..4) > 0 {
                history.push((applied.undo, before, model.clone()));
            }
            let actual: BTreeMap<_, _> =
                world.keys().map(|key| (world.id(key).to_string(), world.entity(key).to_proto())).collect();
            let expected = model.things.iter().map(|(id, thing)| (id.clone(), message(id, thing, first_id))).collect();
            assert_eq!(actual, expected, "seed {seed}, step {step}");
            assert!(
                MESHES
                    .iter()
                    .all(|name| world.mesh(&first_id(name)).unwrap().bounds.max.x == f32::from(name.as_bytes()[0]))
            );
            replica.apply_inline(applied.ops).unwrap();
        }
        assert_eq!(content(&replica), content(&world), "seed {seed}");
    }
    assert!(
        undone > 500 && aborted > 100 && conflicts > 30,
        "{undone} undone, {aborted} aborted, {conflicts} conflicts"
    );
}
