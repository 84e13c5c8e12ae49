//! Internal to oriel-server: glTF in, plain ops out.
//!
//! [`import`] is a pure function of its arguments. It opens no path and fetches no URI: external files are blobs that
//! the client uploaded. It refuses what is malformed, and warns of what it leaves out.

mod budget;
mod error;
mod exported;
mod extras;
mod file;
mod geometry;
mod ids;
mod labels;
mod materials;
mod meshes;
mod nodes;
mod warnings;

use std::collections::BTreeMap;

use oriel_proto::v1::{self, environment_settings::Source, op::Kind};
use oriel_scene::{At, BlobSource, Expansion, Limits};

use crate::budget::Budget;
use crate::error::{Error, Result, invalid, shortened};
use crate::extras::Directions;
use crate::file::File;
use crate::file::schema::Document;
use crate::ids::Root;
use crate::nodes::Tree;
use crate::warnings::Warnings;

/// What every stage of one import reads.
struct Context<'a> {
    file: File<'a>,
    root: Root<'a>,
    tree: Tree,
    /// See [`Directions::explicit`].
    explicit: bool,
    variants: BTreeMap<usize, exported::Variant>,
}

impl Context<'_> {
    fn document(&self) -> &Document {
        &self.file.document
    }
}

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
    let directions = Directions::read(&file.document.extras)?;
    let variants = if directions.ids { exported::variants(&file.document, root)? } else { BTreeMap::new() };
    let context = Context { file, root, tree, explicit: directions.explicit, variants };
    warn_of_still_pose(&context);

    let mut ops = Vec::new();
    let mut settings = directions.settings()?;
    let needs = materials::import(&context.file, root, settings.as_mut().and_then(environment_texture), &mut ops)?;
    let top = v1::Entity { id: root.0.into(), file: context.file.info(request.scene, root.0)?, ..Default::default() };
    nodes::import(&context, &needs, top, &mut ops)?;
    if let Some(settings) = settings {
        warnings.add("gltf_settings_applied", root.0, "the file holds a world's settings, which replace this world's");
        ops.push(Kind::SetSettings(settings).into());
    }
    let exported_ids = if directions.ids { exported::ids(context.document(), root, &ops) } else { Vec::new() };
    Ok(Expansion { ops, exported_ids, warnings: warnings.take() })
}

fn environment_texture(settings: &mut v1::WorldSettings) -> Option<&mut String> {
    match &mut settings.environment.as_mut()?.source {
        Some(Source::Texture(texture)) => Some(texture),
        _ => None,
    }
}

fn warn_of_still_pose(context: &Context) {
    let Document { animations, skins, meshes, .. } = context.document();
    let morphs = meshes.iter().flat_map(|mesh| &mesh.primitives).any(|primitive| !primitive.targets.is_empty());
    if !animations.is_empty() || !skins.is_empty() || morphs {
        let message = "animation is not played: nodes, skins and morph targets are drawn in their default pose";
        context.file.warnings.add("gltf_animation_not_played", context.root.0, message);
    }
}
