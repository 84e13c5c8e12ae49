//! The slow part of an edit, which needs no world: expanding imports, reading blobs, decoding and validating.

use std::mem;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use oriel_proto::v1::{self, op::Kind};
use oriel_proto::{MapSlot, Reference};
use rayon::prelude::*;

use super::{
    EditContext, Expansion, Origin,
    buffers::{AssetParser, IncomingAsset},
    op_list,
    parsed::{Import, Parsed, ParsedOp},
};
use crate::asset::{AssetKind, hashed};
use crate::{At, Entity, Error, ErrorKind, Limits, Settings, check};

/// An edit whose ops are valid on their own.
pub struct PreparedEdit {
    pub(super) parsed: Parsed,
    /// Where each op came from.
    pub(super) origins: Vec<Origin>,
    pub(super) limits: Limits,
}

impl EditContext<'_> {
    pub(super) fn check_cancelled(&self) -> Result<(), Error> {
        if (self.cancelled)() { Err(Error::new(ErrorKind::Cancelled, "the edit was cancelled")) } else { Ok(()) }
    }
}

impl PreparedEdit {
    /// Whether these ops can be prepared in a moment, since they neither carry nor expand to bulk data.
    pub fn is_light(ops: &[v1::Op]) -> bool {
        ops.iter().all(|op| match &op.kind {
            Some(Kind::PutMesh(_) | Kind::PutTexture(_) | Kind::PutClip(_) | Kind::Duplicate(_)) => false,
            Some(Kind::ApplyBlob(_) | Kind::ImportGltf(_) | Kind::RestoreVersion(_)) => false,
            Some(Kind::SetSettings(settings)) => settings.imports.is_empty(),
            _ => true,
        })
    }

    /// Errors name fields from the request down, as in `ops[2].spawn.transform`.
    pub fn new(ops: Vec<v1::Op>, context: EditContext<'_>) -> Result<Self, Error> {
        Limits::check("ops_per_edit", context.limits.ops_per_edit, ops.len() as u64).at("ops")?;
        let (ops, origins) = unpack(ops, context)?;
        let mut preparer = Preparer { context, assets: AssetParser::new(context), expanded_entities: 0 };
        let parsed = preparer.parse(ops).map_err(|(index, error)| error.at(origins[index]))?;
        context.check_cancelled()?;
        Ok(Self { parsed, origins, limits: context.limits.clone() })
    }
}

/// Replaces each op that holds others by those, and returns where each of the resulting ops came from.
fn unpack(ops: Vec<v1::Op>, context: EditContext<'_>) -> Result<(Vec<v1::Op>, Vec<Origin>), Error> {
    let origin = |(index, op): (usize, &v1::Op)| {
        let field = check_kind(op).at(format_args!("ops[{index}]"))?;
        Ok(Origin { index: index as u32, field })
    };
    let given = ops.iter().enumerate().map(origin).collect::<Result<Vec<_>, Error>>()?;
    let holds_others = |op: &v1::Op| match &op.kind {
        Some(Kind::SetSettings(settings)) => !settings.imports.is_empty(),
        kind => matches!(kind, Some(Kind::ApplyBlob(_))),
    };
    if !ops.iter().any(holds_others) {
        return Ok((ops, given));
    }
    let (mut unpacked, mut origins) = (Vec::new(), Vec::new());
    for (mut op, origin) in ops.into_iter().zip(given) {
        let mut held = match &op.kind {
            Some(Kind::ApplyBlob(blob)) => read_list(blob, context).at(origin)?,
            _ => Vec::new(),
        };
        match (&op.kind, held.first_mut()) {
            (_, Some(first)) => _ = first.expect.splice(..0, mem::take(&mut op.expect)),
            (Some(Kind::ApplyBlob(_)), None) => return Err(Error::invalid("the blob holds no ops").at(origin)),
            _ => held.push(op),
        }
        unpacked.extend(held.into_iter().flat_map(one_record_each));
        context.limits.check_expansion(size_of_val(&unpacked[..]) as u64).at(origin)?;
        origins.resize(unpacked.len(), origin);
    }
    Ok((unpacked, origins))
}

fn read_list(blob: &str, context: EditContext<'_>) -> Result<Vec<v1::Op>, Error> {
    let ops = op_list::decode(context.blobs.read(blob)?, context.limits)?;
    check::each("ops", &ops, |op| match op.kind {
        Some(Kind::ApplyBlob(_)) => Err(Error::invalid("a blob of ops cannot name another")),
        _ => check_kind(op),
    })?;
    Ok(ops)
}

/// Gives each record of an import an op of its own, as an asset has.
fn one_record_each(mut op: v1::Op) -> Vec<v1::Op> {
    let Some(Kind::SetSettings(settings)) = &mut op.kind else { return vec![op] };
    let mut ops: Vec<v1::Op> = mem::take(&mut settings.imports).into_iter().map(AssetKind::record_op).collect();
    match ops.first_mut().filter(|_| *settings == v1::WorldSettings::default() && op.mask.is_empty()) {
        Some(first) => first.expect = op.expect,
        None => ops.insert(0, op),
    }
    ops
}

/// The asset that an op brings, if it brings one.
type ParsedAsset = Result<Option<Box<IncomingAsset>>, Box<Error>>;

struct Preparer<'a> {
    context: EditContext<'a>,
    assets: AssetParser<'a>,
    /// Several imports that each fit must not add up without bound.
    expanded_entities: u64,
}

impl Preparer<'_> {
    /// An error comes with the place of its op.
    fn parse(&mut self, mut ops: Vec<v1::Op>) -> Result<Parsed, (usize, Error)> {
        let assets = self.parse_assets(&mut ops);
        self.plan_steps(ops, assets)
    }

    fn parse_asset(&self, op: &mut v1::Op) -> ParsedAsset {
        self.assets.parse(op).map(|parsed| parsed.map(Box::new)).map_err(Box::new)
    }

    fn parse_assets(&self, ops: &mut [v1::Op]) -> Vec<ParsedAsset> {
        match PreparedEdit::is_light(ops) {
            true => ops.iter_mut().map(|op| self.parse_asset(op)).collect(),
            false => ops.par_iter_mut().map(|op| self.parse_asset(op)).collect(),
        }
    }

    fn plan_steps(&mut self, ops: Vec<v1::Op>, assets: Vec<ParsedAsset>) -> Result<Parsed, (usize, Error)> {
        let (mut steps, mut last_entity) = (Vec::with_capacity(ops.len()), None);
        for (index, (op, asset)) in ops.iter().zip(assets).enumerate() {
            steps.push(match asset.map_err(|error| (index, *error))? {
                Some(asset) => ParsedOp::Asset(asset),
                None => self.step(op, &mut last_entity).map_err(|error| (index, error))?,
            });
        }
        Ok(Parsed { ops, steps })
    }

    fn step(&mut self, op: &v1::Op, last_entity: &mut Option<Arc<Entity>>) -> Result<ParsedOp, Error> {
        match &op.kind {
            Some(Kind::Spawn(source) | Kind::Put(source)) => {
                let entity = Arc::new(Entity::parse(source.clone(), last_entity.as_deref())?);
                return Ok(ParsedOp::Entity(last_entity.insert(entity).clone()));
            }
            Some(Kind::ImportGltf(request)) => {
                return self.import(request).map(|import| ParsedOp::Import(Box::new(import)));
            }
            Some(Kind::RestoreVersion(name)) => {
                let ops = (self.context.versions)(name)?;
                self.count_entities(&ops)?;
                return self.parse(ops).map(|parsed| ParsedOp::Restore(Box::new(parsed))).map_err(|(_, error)| error);
            }
            Some(Kind::Update(update)) => _ = check::id(update.set.as_ref().map_or("", |set| &set.id)).at("set.id")?,
            Some(
                Kind::Despawn(id)
                | Kind::RemoveMesh(id)
                | Kind::RemoveMaterial(id)
                | Kind::RemoveTexture(id)
                | Kind::RemoveClip(id),
            ) => {
                check::id(id)?;
            }
            Some(Kind::Duplicate(v1::Duplicate { entity, id }) | Kind::Rename(v1::Rename { entity, id })) => {
                check::id(entity).at("entity").and(check::id(id).at("id"))?;
            }
            Some(Kind::Reparent(v1::Reparent { entity, parent })) => {
                check::id(entity).at("entity").and(check::reference(parent).at("parent"))?;
            }
            Some(Kind::SetSettings(settings)) if op.mask.is_empty() => _ = Settings::parse(settings.clone())?,
            _ => {}
        }
        Ok(ParsedOp::AsWritten)
    }

    fn import(&mut self, request: &v1::GltfImport) -> Result<Import, Error> {
        self.context.check_cancelled()?;
        check::id(&request.root).at("root")?;
        let mut expansion = (self.context.importer)(request, self.context.blobs, self.context.limits)?;
        self.count_entities(&expansion.ops)?;
        let mut assets = self.parse_assets(&mut expansion.ops);
        self.leave_out_unreadable_images(&mut expansion, &mut assets, &request.root);
        let mut file = self.plan_steps(expansion.ops, assets).map_err(|(_, error)| error)?;
        file.ops.par_iter_mut().filter(|op| AssetKind::put_by(op).is_some()).for_each(|op| *op = hashed(op));
        let Expansion { exported_ids, is_partial, warnings, .. } = expansion;
        Ok(Import { file, exported_ids, is_partial, warnings })
    }

    /// Takes the optional textures that failed out of an import, with every map that reads them, and warns of each.
    fn leave_out_unreadable_images(&self, expansion: &mut Expansion, assets: &mut Vec<ParsedAsset>, root: &str) {
        let Expansion { ops, exported_ids, warnings, images, .. } = expansion;
        let images: HashMap<&str, _> = images.iter().map(|image| (image.texture.as_str(), image)).collect();
        let (mut places, mut lost) = (Vec::new(), HashSet::default());
        for (place, (op, asset)) in ops.iter_mut().zip(assets.iter_mut()).enumerate() {
            match (&mut op.kind, &mut *asset) {
                (Some(Kind::PutTexture(texture)), Err(error)) if error.kind == ErrorKind::Invalid => {
                    let Some((&id, image)) = images.get_key_value(texture.id.as_str()) else { continue };
                    error.cause = format!("{}: {}", image.description, error.cause);
                    if image.is_required {
                        continue;
                    }
                    let message = format!("an image is left out: {}", error.cause);
                    let warning = v1::Warning { code: "gltf_image_unreadable".into(), subject: root.into(), message };
                    warnings.push((warning, |id| Reference::Entity(id)));
                    places.push(place);
                    lost.insert(id);
                }
                // A texture comes before the materials that use it.
                (Some(Kind::PutMaterial(material)), _) if !lost.is_empty() => {
                    for slot in MapSlot::ALL {
                        if material.map(slot).is_some_and(|map| lost.contains(map.texture.as_str())) {
                            *material.map_mut(slot) = None;
                        }
                    }
                    *asset = self.parse_asset(op);
                }
                _ => {}
            }
        }
        remove_at(ops, &places);
        remove_at(assets, &places);
        exported_ids.retain(|(place, _)| places.binary_search(place).is_err());
        exported_ids.iter_mut().for_each(|(place, _)| *place -= places.partition_point(|lost| *lost < *place));
    }

    fn count_entities(&mut self, ops: &[v1::Op]) -> Result<(), Error> {
        self.expanded_entities += ops.iter().filter(|op| matches!(op.kind, Some(Kind::Spawn(_)))).count() as u64;
        Limits::check("entities", self.context.limits.entities, self.expanded_entities)
    }
}

/// Removes the items at `places`, which must be in ascending order.
fn remove_at<T>(items: &mut Vec<T>, places: &[usize]) {
    let mut numbers = 0..;
    items.retain(|_| numbers.next().is_some_and(|place| places.binary_search(&place).is_err()));
}

/// The name of the op's kind.
fn check_kind(op: &v1::Op) -> Result<&'static str, Error> {
    let (name, takes_mask) = match op.kind {
        None => return Err(Error::invalid("is empty, or of a kind that this server lacks")),
        Some(Kind::Spawn(_)) => ("spawn", false),
        Some(Kind::Put(_)) => ("put", false),
        Some(Kind::Update(_)) => ("update", true),
        Some(Kind::Despawn(_)) => ("despawn", false),
        Some(Kind::PutMesh(_)) => ("put_mesh", true),
        Some(Kind::PutMaterial(_)) => ("put_material", true),
        Some(Kind::PutTexture(_)) => ("put_texture", true),
        Some(Kind::PutClip(_)) => ("put_clip", true),
        Some(Kind::RemoveClip(_)) => ("remove_clip", false),
        Some(Kind::RemoveMesh(_)) => ("remove_mesh", false),
        Some(Kind::RemoveMaterial(_)) => ("remove_material", false),
        Some(Kind::RemoveTexture(_)) => ("remove_texture", false),
        Some(Kind::SetSettings(_)) => ("set_settings", true),
        Some(Kind::ImportGltf(_)) => ("import_gltf", false),
        Some(Kind::Duplicate(_)) => ("duplicate", false),
        Some(Kind::Rename(_)) => ("rename", false),
        Some(Kind::Reparent(_)) => ("reparent", false),
        Some(Kind::RestoreVersion(_)) => ("restore_version", false),
        Some(Kind::ApplyBlob(_)) => ("apply_blob", false),
    };
    if !takes_mask && !op.mask.is_empty() {
        return Err(Error::invalid(format_args!(
            "`{name}` takes no mask; to change fields of an entity, use `update`"
        ))
        .at("mask"));
    }
    Ok(name)
}
