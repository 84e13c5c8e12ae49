//! Internal to oriel-server: glTF in, plain ops out.
//!
//! [`import`] is a pure function of its arguments. It opens no path and fetches no URI: external files are blobs that
//! the client uploaded. It refuses what is malformed, and warns of what it leaves out.

mod animations;
mod budget;
mod context;
mod error;
mod exported;
mod extras;
mod file;
mod geometry;
mod hierarchy;
mod ids;
mod labels;
mod materials;
mod meshes;
mod nodes;
mod skins;
mod targets;
mod warnings;

use std::collections::BTreeMap;

use oriel_proto::v1::{self, environment_settings::Source, op::Kind};
use oriel_scene::{At, BlobSource, Expansion, Limits};

use crate::budget::Budget;
use crate::context::Context;
use crate::error::{Error, Result, invalid, shortened};
use crate::extras::ImportHints;
use crate::file::File;

use crate::hierarchy::Tree;
use crate::ids::Root;
use crate::warnings::Warnings;

/// Expands an import to the ops that put its assets, then spawn its root and its nodes, parents first.
///
/// This is an [`oriel_scene::Importer`]. It is slow for a large file.
pub fn import(request: &v1::GltfImport, blobs: &dyn BlobSource, limits: &Limits) -> Result<Expansion> {
    expand(request, blobs, limits).map_err(|error| {
        let field = if error.field.is_empty() { "blob".into() } else { error.field };
        Error { field, cause: shortened(error.cause), ..error }
    })
}

fn expand(request: &v1::GltfImport, blobs: &dyn BlobSource, limits: &Limits) -> Result<Expansion> {
    let read_uri = |uri: &str| {
        let absent = || invalid!("the external file {uri:?} is missing: upload it, and name it in `files`");
        request.files.get(uri).ok_or_else(absent).and_then(|blob| blobs.read(blob)).at("files")
    };
    let (root, warnings) = (Root(&request.root), Warnings::default());
    let file = File::open(&blobs.read(&request.blob)?, &read_uri, Budget::new(limits), &warnings)?;
    let tree = Tree::new(&file.document, request.scene)?;
    let hints = ImportHints::read(&file.document.extras)?;
    let overridden = if hints.ids { exported::overridden_meshes(&file.document, root)? } else { BTreeMap::new() };
    let variant_names = materials::variant_names(&file.document);
    let context =
        Context { file, root, tree, explicit: hints.explicit, is_export: hints.ids, overridden, variant_names };

    let (mut ops, mut images) = (Vec::new(), Vec::new());
    let mut settings = hints.settings()?;
    let requirements =
        materials::import(&context.file, root, settings.as_mut().and_then(environment_texture), &mut ops, &mut images)?;
    let top = v1::Entity { id: root.0.into(), file: context.file.info(request.scene, root.0)?, ..Default::default() };
    nodes::import(&context, &requirements, top, &mut ops)?;
    ops.extend(settings.map(|settings| Kind::SetSettings(settings).into()));
    let exported_ids = if hints.ids { exported::ids(context.document(), root, &ops) } else { Vec::new() };
    Ok(Expansion { ops, exported_ids, is_partial: hints.partial, warnings: warnings.take(), images })
}

fn environment_texture(settings: &mut v1::WorldSettings) -> Option<&mut String> {
    match &mut settings.environment.as_mut()?.source {
        Some(Source::Texture(texture)) => Some(texture),
        _ => None,
    }
}
