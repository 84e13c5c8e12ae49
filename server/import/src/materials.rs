//! Materials, and the textures that they use.

use std::collections::{BTreeMap, BTreeSet};

use glam::{Vec2, Vec3, Vec4};
use oriel_proto::v1::{self, AlphaMode, Filter, Wrap, op::Kind};
use oriel_proto::{FactorSlot, MapSlot, TintSlot};
use oriel_scene::{ErrorKind, ImportedImage};

use crate::error::{Locate, Result, invalid, item, shortened};
use crate::file::File;
use crate::file::schema::{Document, Int, Material, Sampler, Texture, TextureInfo};
use crate::ids::Root;
use crate::{extras, labels};

/// What a material needs of the primitives that it covers.
#[derive(Clone, Copy)]
pub struct VertexRequirements {
    /// The glTF texture coordinate sets that become the protocol's two.
    pub uv_sets: [usize; 2],
    /// Which of those two its tangents follow, if it needs any.
    pub tangents_from: Option<usize>,
}

impl Default for VertexRequirements {
    fn default() -> Self {
        Self { uv_sets: [0, 1], tangents_from: None }
    }
}

/// Appends the ops that put textures and materials, and returns each material's needs. The texture index in
/// `environment` is replaced by that texture's id.
pub fn import(
    file: &File,
    root: Root,
    environment: Option<&mut String>,
    ops: &mut Vec<v1::Op>,
    imported: &mut Vec<ImportedImage>,
) -> Result<Vec<VertexRequirements>> {
    let textures = file.document.textures.iter().enumerate();
    let images =
        textures.map(|(index, texture)| ImageSource::of(texture).at_item("textures", index)).collect::<Result<_>>()?;
    let mut converter = Converter { file, root, images, textures: BTreeMap::new(), ops, imported };
    if let Some(texture) = environment {
        let id = texture.parse().ok().map(|index| converter.texture(Int(index))).transpose()?.flatten();
        *texture =
            id.ok_or_else(|| invalid!("extras.oriel.settings: {texture:?} is not the index of an image's texture"))?;
        converter.imported.iter_mut().for_each(|image| image.is_required = true);
    }
    let convert = |(index, material)| converter.material(index, material).at_item("materials", index);
    file.document.materials.iter().enumerate().map(convert).collect()
}

/// The names of the variants. One that is empty, or that an earlier one has, gains `#INDEX`.
pub fn variant_names(document: &Document) -> Vec<String> {
    let mut taken = BTreeSet::from([String::new()]);
    let names = document.extensions.variants.variants.iter().map(|variant| labels::text(&variant.name)).enumerate();
    names.map(|(index, name)| if taken.insert(name.clone()) { name } else { format!("{name}#{index}") }).collect()
}

struct Converter<'a> {
    file: &'a File<'a>,
    root: Root<'a>,
    /// The image of each texture, by texture index.
    images: Vec<Option<ImageSource>>,
    /// The id of the texture that was put for each image. Textures that differ only in sampler share one.
    textures: BTreeMap<ImageSource, Option<String>>,
    ops: &'a mut Vec<v1::Op>,
    imported: &'a mut Vec<ImportedImage>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum ImageSource {
    Listed(Int),
    InView(Int),
}

impl ImageSource {
    fn of(texture: &Texture) -> Result<Option<Self>> {
        let listed = texture.extensions.webp.as_ref().and_then(|webp| webp.source).or(texture.source);
        // A fallback has lost less than Basis Universal has, and either is decoded in full.
        let listed = listed.or(texture.extensions.basisu.as_ref().and_then(|basisu| basisu.source));
        Ok(extras::image_view(&texture.extras)?.map(Self::InView).or(listed.map(Self::Listed)))
    }
}

impl Converter<'_> {
    fn material(&mut self, index: usize, material: &Material) -> Result<VertexRequirements> {
        let id = self.root.asset(index);
        let pbr = &material.pbr_metallic_roughness;
        // Where maps want more sets of coordinates than there are, those that show most choose first.
        let mut slots = MapSlot::ALL;
        slots.sort_by_key(|&slot| (slot != MapSlot::BaseColor, slot != MapSlot::Normal, slot == MapSlot::Occlusion));
        let mut maps = Vec::new();
        for slot in slots {
            maps.extend(material.map(slot)?.map(|map| (slot, map)));
        }
        let uv_sets = pick_uv_sets(maps.iter().map(|(_, map)| uv_set(map)));
        let mut mapped = extension_factors(material)?;
        for (slot, map) in &maps {
            *mapped.map_mut(*slot) = self.map(map, uv_sets, &id)?;
        }
        let unlit = material.extensions.get("KHR_materials_unlit").is_some();
        let directed = [MapSlot::Normal, MapSlot::ClearcoatNormal, MapSlot::Anisotropy];
        let directed = directed.into_iter().find_map(|slot| mapped.map(slot)).map(|map| map.tex_coord as usize);
        let tangents_from = directed.or(mapped.anisotropy.is_some().then_some(0)).filter(|_| !unlit);

        let fraction = |value: f32| value.clamp(0.0, 1.0);
        let emissive_strength: Option<f32> =
            material.extension("/extensions/KHR_materials_emissive_strength/emissiveStrength")?;
        let (name, user_data) = self.file.labels(&material.name, &material.extras, &id)?;
        let converted = v1::Material {
            name,
            user_data,
            base_color: material.base_color_factor()?.map(|rgba| Vec4::from(rgba.map(fraction)).into()),
            unlit,
            double_sided: material.double_sided,
            metallic_factor: pbr.metallic_factor.map_or(1.0, fraction),
            roughness_factor: pbr.roughness_factor.map(fraction),
            emissive_factor: material.emissive_factor.map(|rgb| Vec3::from(rgb).max(Vec3::ZERO).into()),
            emissive_strength: emissive_strength.map(|strength| strength.max(0.0)),
            alpha_mode: self.alpha_mode(material, &id).into(),
            alpha_cutoff: material.alpha_cutoff.map(|cutoff| cutoff.max(0.0)),
            normal_scale: material.normal_texture.as_ref().and_then(|map| map.scale),
            occlusion_strength: material.occlusion_texture.as_ref().and_then(|map| map.strength).map(fraction),
            id,
            ..mapped
        };
        self.ops.push(Kind::PutMaterial(converted).into());
        Ok(VertexRequirements { uv_sets, tangents_from })
    }

    fn alpha_mode(&self, material: &Material, id: &str) -> AlphaMode {
        match material.alpha_mode.as_deref() {
            None | Some("OPAQUE") => AlphaMode::Opaque,
            Some("MASK") => AlphaMode::Mask,
            Some("BLEND") => AlphaMode::Blend,
            Some(other) => {
                let message = format!("alphaMode {other:?} is unknown, so the material is opaque");
                self.file.warnings.add("gltf_alpha_mode_unknown", id, message);
                AlphaMode::Opaque
            }
        }
    }

    fn map(&mut self, info: &TextureInfo, uv_sets: [usize; 2], material: &str) -> Result<Option<v1::TextureInfo>> {
        let File { document, warnings, .. } = self.file;
        let texture = item(&document.textures, "textures", info.index.0)?;
        let skip = |why: &str| {
            warnings.add("gltf_texture_skipped", material, format!("textures[{}] {why}", info.index.0));
            Ok(None)
        };
        let Some(tex_coord) = uv_sets.iter().position(|&set| set == uv_set(info)) else {
            return skip("needs a third set of texture coordinates, and a material has two");
        };
        if self.images[info.index.0].is_none() {
            return skip("has no image in PNG, JPEG, WebP or KTX2");
        }
        let Some(id) = self.texture(info.index)? else { return Ok(None) };
        let sampler = texture.sampler.map(|sampler| item(&document.samplers, "samplers", sampler.0)).transpose();
        let transform = info.extensions.transform.as_ref().map(|transform| v1::TextureTransform {
            offset: transform.offset.map(|offset| Vec2::from(offset).into()),
            rotation: transform.rotation,
            scale: transform.scale.map(|scale| Vec2::from(scale).into()),
        });
        Ok(Some(v1::TextureInfo {
            texture: id,
            tex_coord: tex_coord as u32,
            sampler: sampler.at_item("textures", info.index.0)?.map(convert_sampler),
            transform,
        }))
    }

    /// Puts a texture if it is new, and returns its id. Returns `None` if it has no image that can be read.
    fn texture(&mut self, Int(index): Int) -> Result<Option<String>> {
        let Some(image) = *item(&self.images, "textures", index)? else {
            return Ok(None);
        };
        if let Some(id) = self.textures.get(&image) {
            return Ok(id.clone());
        }
        let (bytes, description) = match image {
            ImageSource::Listed(image) => {
                (self.file.image(image), describe(&self.file.document, image).at_item("textures", index)?)
            }
            ImageSource::InView(view) => (self.file.view(view), format!("bufferViews[{}]", view.0)),
        };
        let has_uri =
            matches!(image, ImageSource::Listed(Int(image)) if self.file.document.images[image].buffer_view.is_none());
        let bytes = match bytes {
            Err(error) if has_uri && error.kind == ErrorKind::Invalid => {
                let message = format!("an image is left out: {}", error.cause);
                self.file.warnings.add_each("gltf_image_unreadable", self.root.0, message);
                self.textures.insert(image, None);
                return Ok(None);
            }
            bytes => bytes.at_item("textures", index)?,
        };
        let (id, texture) = (self.root.asset(index), &self.file.document.textures[index]);
        // Without a fallback, the file has said that it cannot do without its KTX2.
        let is_required =
            texture.extensions.basisu.is_some() && texture.extensions.webp.is_none() && texture.source.is_none();
        self.imported.push(ImportedImage { texture: id.clone(), description, is_required });
        self.file.budget.emit(bytes.len())?;
        let texture = self.labelled(index, image, &id)?;
        self.ops.push(Kind::PutTexture(v1::Texture { image: Some(v1::Buffer::inline(bytes)), ..texture }).into());
        self.textures.insert(image, Some(id.clone()));
        Ok(Some(id))
    }

    /// A texture with the names and extras of glTF's texture and its image, and no pixels yet.
    fn labelled(&self, index: usize, image: ImageSource, id: &str) -> Result<v1::Texture> {
        let texture = &self.file.document.textures[index];
        let (mut name, mut user_data) = self.file.labels(&texture.name, &texture.extras, id)?;
        if let ImageSource::Listed(Int(image)) = image {
            let image = &self.file.document.images[image];
            if name.is_empty() {
                (name, _) = self.file.labels(&image.name, &texture.extras, id)?;
            }
            if let Some(mut data) = self.file.user_data(&image.extras, id)? {
                data.fields.extend(user_data.take().into_iter().flat_map(|own| own.fields));
                user_data = Some(data);
            }
        }
        Ok(v1::Texture { id: id.into(), name, user_data, image: None })
    }
}

/// An image's place in the file, with its file's name or its own.
fn describe(document: &Document, Int(index): Int) -> Result<String> {
    let image = item(&document.images, "images", index)?;
    let name = image.uri.clone().filter(|uri| !uri.starts_with("data:")).unwrap_or_else(|| labels::text(&image.name));
    Ok(if name.is_empty() { format!("images[{index}]") } else { shortened(format!("images[{index}] ({name:?})")) })
}

/// A material with the numbers and colours of the extensions, each brought within its range.
fn extension_factors(material: &Material) -> Result<v1::Material> {
    let specular_glossiness = material.is_specular_glossiness().then(Box::default);
    let mut converted = v1::Material { specular_glossiness, ..Default::default() };
    for slot in FactorSlot::ALL {
        if let Some(value) = material.extension::<f32>(slot.gltf_pointer())? {
            *converted.factor_mut(slot) = Some(value.clamp(*slot.range().start(), *slot.range().end()));
        }
    }
    converted.ior = converted.ior.map(|ior| if ior == 0.0 { ior } else { ior.max(1.0) });
    for slot in TintSlot::ALL {
        if let Some(rgb) = material.extension::<[f32; 3]>(slot.gltf_pointer())? {
            *converted.tint_mut(slot) = Some(Vec3::from(rgb.map(|value| value.clamp(0.0, *slot.range().end()))).into());
        }
    }
    Ok(converted)
}

fn uv_set(info: &TextureInfo) -> usize {
    info.extensions.transform.as_ref().and_then(|transform| transform.tex_coord).unwrap_or(info.tex_coord).0
}

/// Sets 0 and 1 keep their places. A later set takes one of them that no map reads.
fn pick_uv_sets(used: impl Iterator<Item = usize> + Clone) -> [usize; 2] {
    let mut sets = [0, 1].map(|set| used.clone().find(|&used| used == set));
    for set in used {
        if !sets.contains(&Some(set))
            && let Some(free) = sets.iter_mut().find(|place| place.is_none())
        {
            *free = Some(set);
        }
    }
    [sets[0].unwrap_or(0), sets[1].unwrap_or(1)]
}

/// The numbers are OpenGL's. One that is unknown gets the default.
fn convert_sampler(sampler: &Sampler) -> v1::Sampler {
    let code = |code: Option<Int>| code.unwrap_or_default().0;
    let filter = |nearest: bool| if nearest { Filter::Nearest } else { Filter::Linear }.into();
    let wrap = |wrap| match code(wrap) {
        33071 => Wrap::ClampToEdge,
        33648 => Wrap::MirroredRepeat,
        _ => Wrap::Repeat,
    };
    let minifying = code(sampler.min_filter);
    v1::Sampler {
        mag_filter: filter(code(sampler.mag_filter) == 9728),
        min_filter: filter(matches!(minifying, 9728 | 9984 | 9986)),
        mipmap_filter: filter(matches!(minifying, 9984 | 9985)),
        no_mipmaps: matches!(minifying, 9728 | 9729),
        wrap_s: wrap(sampler.wrap_s).into(),
        wrap_t: wrap(sampler.wrap_t).into(),
    }
}
