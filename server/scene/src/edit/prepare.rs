//! The slow part of an edit, which needs no world: expanding imports, reading blobs, decoding and validating.

use std::sync::Arc;

use bytes::Bytes;
use oriel_proto::{
    BlobId,
    v1::{self, op::Kind},
};
use rayon::prelude::*;

use super::{
    EditContext, Origin,
    buffers::{Asset, AssetParser},
};
use crate::{At, Entity, Error, ErrorKind, Limits, Settings, check};

/// What is left to do for an op once the world is at hand.
pub(super) enum Step {
    Spawn(Arc<Entity>),
    Put(Arc<Entity>),
    PutAsset(Box<Asset>),
    /// The op itself says it all.
    AsWritten,
}

/// An import, which first clears what an earlier one of the same root made.
pub(super) struct Import {
    pub root: String,
    /// Where its ops begin.
    pub first_op: usize,
}

/// An edit whose ops are valid on their own.
pub struct PreparedEdit {
    /// With imports expanded, and large buffers replaced by blobs.
    pub(super) ops: Vec<v1::Op>,
    pub(super) steps: Vec<(Origin, Step)>,
    pub(super) imports: Vec<Import>,
    pub(super) limits: Limits,
    pub(super) new_blobs: Vec<(BlobId, Bytes)>,
    pub(super) named_blobs: Vec<BlobId>,
    pub(super) warnings: Vec<v1::Warning>,
}

impl EditContext<'_> {
    pub(super) fn check_cancelled(&self) -> Result<(), Error> {
        if (self.cancelled)() { Err(Error::new(ErrorKind::Cancelled, "the edit was cancelled")) } else { Ok(()) }
    }
}

impl PreparedEdit {
    /// Whether these ops can be prepared in a moment, since they carry no bulk data.
    pub fn is_light(ops: &[v1::Op]) -> bool {
        !ops.iter().any(|op| matches!(op.kind, Some(Kind::PutMesh(_) | Kind::PutTexture(_) | Kind::ImportGltf(_))))
    }

    /// Errors name fields from the request down, as in `ops[2].spawn.transform`.
    pub fn new(ops: Vec<v1::Op>, context: EditContext<'_>) -> Result<Self, Error> {
        Limits::check("ops_per_edit", context.limits.ops_per_edit, ops.len() as u64).at("ops")?;
        let is_light = Self::is_light(&ops);
        let mut edit = Self {
            ops,
            steps: Vec::new(),
            imports: Vec::new(),
            limits: context.limits.clone(),
            new_blobs: Vec::new(),
            named_blobs: Vec::new(),
            warnings: Vec::new(),
        };
        let origins = edit.expand_imports(context)?;
        let parser = AssetParser::new(context);
        let parse = |op: &mut v1::Op| parser.parse(op).map(|parsed| parsed.map(Box::new)).map_err(Box::new);
        let assets: Vec<_> = match is_light {
            true => edit.ops.iter_mut().map(parse).collect(),
            false => edit.ops.par_iter_mut().map(parse).collect(),
        };
        let mut last_entity = None;
        for ((op, origin), asset) in edit.ops.iter().zip(origins).zip(assets) {
            let step = match asset.map_err(|error| error.at(origin))?.map(|parsed| *parsed) {
                Some((asset, new_blobs)) => {
                    edit.new_blobs.extend(new_blobs);
                    edit.named_blobs.extend(asset.blobs());
                    Step::PutAsset(Box::new(asset))
                }
                None => parse_step(op, &mut last_entity).at(origin)?,
            };
            edit.steps.push((origin, step));
        }
        context.check_cancelled()?;
        Ok(edit)
    }

    /// Returns where each of the resulting ops came from.
    fn expand_imports(&mut self, context: EditContext<'_>) -> Result<Vec<Origin>, Error> {
        let origin = |(index, op): (usize, &v1::Op)| {
            let kind = op.kind.as_ref().ok_or_else(|| Error::invalid("is empty, or of a kind that this server lacks"));
            Ok(Origin { index: index as u32, field: field_name(kind.at(format_args!("ops[{index}]"))?) })
        };
        let given = self.ops.iter().enumerate().map(origin).collect::<Result<Vec<_>, Error>>()?;
        if !self.ops.iter().any(|op| matches!(op.kind, Some(Kind::ImportGltf(_)))) {
            return Ok(given);
        }
        let mut origins = Vec::new();
        for (op, origin) in std::mem::take(&mut self.ops).into_iter().zip(given) {
            if let Some(Kind::ImportGltf(import)) = op.kind {
                context.check_cancelled()?;
                check::id(&import.root).at("root").at(origin)?;
                let expansion = (context.importer)(&import, context.blobs, context.limits).at(origin)?;
                self.imports.push(Import { root: import.root, first_op: self.ops.len() });
                self.ops.extend(expansion.ops);
                self.warnings.extend(expansion.warnings);
                // Several imports that each fit must not add up without bound.
                let spawned = self.ops.iter().filter(|op| matches!(op.kind, Some(Kind::Spawn(_)))).count();
                Limits::check("entities", context.limits.entities, spawned as u64).at(origin)?;
            } else {
                self.ops.push(op);
            }
            origins.resize(self.ops.len(), origin);
        }
        Ok(origins)
    }
}

impl Asset {
    fn blobs(&self) -> &[BlobId] {
        match self {
            Self::Mesh(mesh) => &mesh.blobs,
            Self::Material(material) => &material.blobs,
            Self::Texture(texture) => &texture.blobs,
        }
    }
}

fn parse_step(op: &v1::Op, last_entity: &mut Option<Arc<Entity>>) -> Result<Step, Error> {
    let mut entity = |source: &v1::Entity| {
        let entity = Arc::new(Entity::parse(source.clone(), last_entity.as_deref())?);
        Ok::<_, Error>(last_entity.insert(entity).clone())
    };
    match &op.kind {
        Some(Kind::Spawn(source)) => return entity(source).map(Step::Spawn),
        Some(Kind::Put(source)) => return entity(source).map(Step::Put),
        Some(Kind::Update(update)) => {
            check::id(update.set.as_ref().map_or("", |set| &set.id)).at("set.id")?;
        }
        Some(Kind::Despawn(id) | Kind::RemoveMesh(id) | Kind::RemoveMaterial(id) | Kind::RemoveTexture(id)) => {
            check::id(id)?;
        }
        Some(Kind::SetSettings(settings)) => _ = Settings::parse(settings.clone())?,
        _ => return Err(Error::new(ErrorKind::Internal, "the import expanded to an op that is not plain")),
    }
    Ok(Step::AsWritten)
}

fn field_name(kind: &Kind) -> &'static str {
    match kind {
        Kind::Spawn(_) => "spawn",
        Kind::Put(_) => "put",
        Kind::Update(_) => "update",
        Kind::Despawn(_) => "despawn",
        Kind::PutMesh(_) => "put_mesh",
        Kind::PutMaterial(_) => "put_material",
        Kind::PutTexture(_) => "put_texture",
        Kind::RemoveMesh(_) => "remove_mesh",
        Kind::RemoveMaterial(_) => "remove_material",
        Kind::RemoveTexture(_) => "remove_texture",
        Kind::SetSettings(_) => "set_settings",
        Kind::ImportGltf(_) => "import_gltf",
    }
}
