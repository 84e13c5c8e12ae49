//! Files go in, and the ops that come out are checked against values worked out by hand.

#![allow(clippy::unwrap_used)]

mod animation;
mod geometry;
mod levels;
mod materials;
mod model;
mod mutation;
mod nodes;
mod play;
mod refusals;
mod rooms;

use std::collections::BTreeMap;

use bytemuck::Pod;
use bytes::Bytes;
use glam::{Affine3A, Vec3};
use oriel_proto::BlobId;
use oriel_proto::v1::{self, buffer::Source, op::Kind};
use oriel_scene::{Error, Expansion, Limits, World};

use crate::model::Model;

/// The root is "m". `files` are by URI.
fn expand(file: &[u8], files: &[(&str, &[u8])], scene: Option<u32>, limits: &Limits) -> Result<Expansion, Error> {
    let contents = files.iter().map(|(_, bytes)| *bytes).chain([file]);
    let blobs: BTreeMap<_, _> = contents.map(|bytes| (BlobId::of(bytes), Bytes::copy_from_slice(bytes))).collect();
    let files = files.iter().map(|(uri, bytes)| (uri.to_string(), BlobId::of(bytes).to_string())).collect();
    let request =
        v1::GltfImport { root: "m".into(), blob: BlobId::of(file).to_string(), files, scene, ..Default::default() };
    oriel_import::import(&request, &|id| Ok(blobs.get(&id).cloned()), limits)
}

#[derive(Debug, Default, PartialEq)]
struct Imported {
    entities: BTreeMap<String, v1::Entity>,
    meshes: BTreeMap<String, v1::Mesh>,
    materials: BTreeMap<String, v1::Material>,
    textures: Vec<String>,
    clips: Vec<v1::Clip>,
    /// The code and the subject of each warning.
    warnings: Vec<(String, String)>,
}

impl Imported {
    /// Sorts the ops by kind, and checks that a world takes them and that parents come first.
    fn new(expansion: Result<Expansion, Error>) -> Self {
        let Expansion { ops, warnings, .. } = expansion.unwrap();
        World::default().apply_inline(ops.clone()).unwrap();
        let warnings = warnings.into_iter().map(|(warning, _)| (warning.code, warning.subject)).collect();
        let mut all = Self { warnings, ..Self::default() };
        for op in ops {
            match op.kind.unwrap() {
                Kind::Spawn(entity) => {
                    assert!(entity.id == "m" || all.entities.contains_key(entity.parent()), "{}", entity.id);
                    all.entities.insert(entity.id.clone(), entity);
                }
                Kind::PutMesh(mesh) => assert!(all.meshes.insert(mesh.id.clone(), mesh).is_none()),
                Kind::PutMaterial(material) => _ = all.materials.insert(material.id.clone(), material),
                Kind::PutTexture(texture) => all.textures.push(texture.id),
                Kind::PutClip(clip) => all.clips.push(clip),
                other => panic!("{other:?}"),
            }
        }
        all
    }

    fn of(model: &Model) -> Self {
        Self::new(expand(&model.glb(), &[], None, &Limits::default()))
    }

    fn ids(&self) -> Vec<&str> {
        self.entities.keys().map(String::as_str).collect()
    }

    fn mesh_of(&self, entity: &str) -> &v1::Mesh {
        &self.meshes[&self.entities[entity].instance.as_ref().unwrap().mesh]
    }

    fn primitive_of(&self, entity: &str) -> &v1::Primitive {
        &self.mesh_of(entity).levels[0].primitives[0]
    }

    fn world_from(&self, id: &str) -> Affine3A {
        let entity = &self.entities[id];
        let above = entity.parent.as_ref().map_or(Affine3A::IDENTITY, |parent| self.world_from(parent));
        above * Affine3A::from(entity.transform.unwrap_or_default())
    }

    fn warned(&self, code: &str, subject: &str) -> bool {
        self.warnings.contains(&(code.into(), subject.into()))
    }
}

fn values<T: Pod>(buffer: &Option<v1::Buffer>) -> Vec<T> {
    match buffer.as_ref().and_then(|buffer| buffer.source.as_ref()) {
        Some(Source::Data(data)) => bytemuck::pod_collect_to_vec(data),
        _ => Vec::new(),
    }
}

#[track_caller]
fn assert_near(found: impl IntoIterator<Item = impl Into<Vec3>>, expected: &[[f32; 3]]) {
    let found: Vec<Vec3> = found.into_iter().map(Into::into).collect();
    let near = found.iter().zip(expected).all(|(found, expected)| found.abs_diff_eq((*expected).into(), 1e-4));
    assert!(near && found.len() == expected.len(), "{found:?} is not {expected:?}");
}
