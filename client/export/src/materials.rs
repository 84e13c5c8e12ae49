//! Writes materials and textures, each once and when first needed.

use std::collections::HashMap;

use glam::{Vec2, Vec3, Vec4};
use oriel_proto::v1::{self, AlphaMode, Filter, Wrap};
use oriel_proto::{FactorSlot, MapSlot, TintSlot};
use serde_json::{Value, json};

use crate::buffers::bytes_of;
use crate::contents::Contents;
use crate::document::Document;
use crate::extras;

/// An asset that the world is still waiting for, as "kind id".
pub(crate) struct Missing(pub String);

impl Missing {
    pub fn new(kind: &str, id: &str) -> Self {
        Self(format!("{kind} {id:?}"))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct WrittenMaterial {
    pub index: usize,
    /// How many sets of texture coordinates it reads.
    pub uv_sets: usize,
}

pub(crate) struct Materials<'a> {
    contents: &'a Contents,
    materials: HashMap<&'a str, WrittenMaterial>,
    /// The members of a glTF texture that do not depend on its sampler.
    images: HashMap<&'a str, Value>,
    textures: HashMap<(&'a str, Option<v1::Sampler>), usize>,
}

impl<'a> Materials<'a> {
    pub fn new(contents: &'a Contents) -> Self {
        Self { contents, materials: HashMap::new(), images: HashMap::new(), textures: HashMap::new() }
    }

    /// The index of a material that has been written.
    pub fn index(&self, id: &str) -> Option<usize> {
        Some(self.materials.get(id)?.index)
    }

    pub fn material(&mut self, document: &mut Document, id: &'a str) -> Result<WrittenMaterial, Missing> {
        if let Some(&written) = self.materials.get(id) {
            return Ok(written);
        }
        let material = self.contents.materials.get(id).ok_or_else(|| Missing::new("material", id))?;
        let mut uv_sets = 0;
        // glTF's emissive factor ends at 1, and its strength carries the rest.
        let (emissive, brightest) =
            within_unit(material.emissive_factor.map_or(Vec3::ZERO, |color| Vec4::from(color).truncate()));
        let strength = material.emissive_strength.unwrap_or(1.0) * brightest;
        let alpha_mode = match material.alpha_mode() {
            AlphaMode::Mask => "MASK",
            AlphaMode::Blend => "BLEND",
            _ => "OPAQUE",
        };
        let mut written = json!({
            "name": extras::name(&material.name, id),
            "extras": extras::of(material.user_data.as_ref(), json!({ "id": id })),
            "pbrMetallicRoughness": {
                "baseColorFactor": material.base_color.map(|color| Vec4::from(color).clamp(Vec4::ZERO, Vec4::ONE).to_array()),
                "metallicFactor": material.metallic_factor,
                "roughnessFactor": material.roughness_factor,
            },
            "emissiveFactor": material.emissive_factor.map(|_| emissive.to_array()),
            "alphaMode": alpha_mode,
            "alphaCutoff": material.alpha_cutoff.filter(|_| alpha_mode == "MASK"),
            "doubleSided": material.double_sided,
        });
        for (slot, info) in MapSlot::ALL.into_iter().filter_map(|slot| Some((slot, material.map(slot)?))) {
            uv_sets = uv_sets.max(info.tex_coord as usize + 1);
            let place = place_of(document, &mut written, slot.gltf_pointer());
            *place = self.map(document, info)?;
            match slot {
                MapSlot::Normal => place["scale"] = json!(material.normal_scale),
                MapSlot::Occlusion => place["strength"] = json!(material.occlusion_strength),
                _ => {}
            }
        }
        write_extension_factors(document, material, &mut written);
        if material.unlit {
            *place_of(document, &mut written, "/extensions/KHR_materials_unlit") = json!({});
        } else if strength != 1.0 && emissive != Vec3::ZERO {
            *place_of(document, &mut written, "/extensions/KHR_materials_emissive_strength/emissiveStrength") =
                strength.into();
        }
        let written = WrittenMaterial { index: document.push("materials", written), uv_sets };
        self.materials.insert(id, written);
        Ok(written)
    }

    fn map(&mut self, document: &mut Document, info: &'a v1::TextureInfo) -> Result<Value, Missing> {
        let pair = |pair: Option<v1::Vec2>| pair.map(|pair| Vec2::from(pair).to_array());
        let transform = |by: v1::TextureTransform| json!({ "offset": pair(by.offset), "rotation": by.rotation, "scale": pair(by.scale) });
        Ok(json!({
            "index": self.texture(document, &info.texture, info.sampler)?,
            "texCoord": info.tex_coord,
            "extensions": document.extensions([("KHR_texture_transform", info.transform.map(transform))]),
        }))
    }

    pub fn texture(
        &mut self,
        document: &mut Document,
        id: &'a str,
        sampler: Option<v1::Sampler>,
    ) -> Result<usize, Missing> {
        if let Some(&index) = self.textures.get(&(id, sampler)) {
            return Ok(index);
        }
        let texture = self.contents.textures.get(id).ok_or_else(|| Missing::new("texture", id))?;
        let mut written = self.images.entry(id).or_insert_with(|| write_image(document, texture)).clone();
        written["sampler"] = json!(sampler.map(|sampler| document.push("samplers", sampler_codes(sampler))));
        let index = document.push("textures", written);
        self.textures.insert((id, sampler), index);
        Ok(index)
    }
}

/// The member of a glTF material at a JSON pointer. It is made if need be, and its extension is listed as used.
fn place_of<'v>(document: &mut Document, material: &'v mut Value, pointer: &'static str) -> &'v mut Value {
    if let Some(extension) = pointer.strip_prefix("/extensions/").and_then(|rest| rest.split('/').next()) {
        document.extensions([(extension, Some(Value::Null))]);
    }
    pointer.split('/').skip(1).fold(material, |object, key| &mut object[key])
}

fn write_extension_factors(document: &mut Document, material: &v1::Material, written: &mut Value) {
    for slot in FactorSlot::ALL {
        let lacks_its_map =
            slot == FactorSlot::ClearcoatNormalScale && material.map(MapSlot::ClearcoatNormal).is_none();
        if let Some(&value) = material.factor(slot).filter(|_| !lacks_its_map) {
            *place_of(document, written, slot.gltf_pointer()) = value.into();
        }
    }
    for slot in TintSlot::ALL {
        if let Some(&color) = material.tint(slot) {
            *place_of(document, written, slot.gltf_pointer()) = json!(Vec4::from(color).truncate().to_array());
        }
    }
    if material.specular_glossiness.is_some() {
        let core = written["pbrMetallicRoughness"].clone();
        let extension = place_of(document, written, "/extensions/KHR_materials_pbrSpecularGlossiness");
        extension["diffuseFactor"] = core["baseColorFactor"].clone();
        extension["diffuseTexture"] = core["baseColorTexture"].clone();
    }
}

/// A colour scaled so that no channel passes 1, and the factor that restores it.
pub(crate) fn within_unit(color: Vec3) -> (Vec3, f32) {
    let factor = color.max_element().max(1.0);
    (color / factor, factor)
}

fn write_image(document: &mut Document, texture: &v1::Texture) -> Value {
    let bytes = bytes_of(&texture.image);
    let view = document.push_view(bytes, None);
    let name = extras::name(&texture.name, &texture.id);
    let labelled = |view: Option<usize>| {
        let notes = json!({ "id": texture.id, "bufferView": view });
        json!({ "name": name, "extras": extras::of(texture.user_data.as_ref(), notes) })
    };
    let (media_type, extension) = match bytes {
        [0x89, b'P', b'N', b'G', ..] => ("image/png", None),
        [0xff, 0xd8, ..] => ("image/jpeg", None),
        [b'R', b'I', b'F', b'F', ..] => ("image/webp", Some("EXT_texture_webp")),
        // Basis Universal is the format 0.
        [0xab, b'K', b'T', b'X', ..] if bytes.get(12..16) == Some(&[0; 4]) => {
            ("image/ktx2", Some("KHR_texture_basisu"))
        }
        // glTF has no HDR images, and no plain KTX2.
        _ => return labelled(Some(view)),
    };
    let source = document.push("images", json!({ "name": name, "bufferView": view, "mimeType": media_type }));
    let mut written = labelled(None);
    if let Some(extension) = extension {
        document.require(extension);
        written["extensions"] = json!(document.extensions([(extension, Some(json!({ "source": source })))]));
    } else {
        written["source"] = source.into();
    }
    written
}

/// The numbers are OpenGL's.
fn sampler_codes(sampler: v1::Sampler) -> Value {
    let linear = |filter| u32::from(filter != Filter::Nearest);
    let wrap = |wrap| match wrap {
        Wrap::ClampToEdge => 33071,
        Wrap::MirroredRepeat => 33648,
        _ => 10497,
    };
    let nearest_minifying = if sampler.no_mipmaps { 9728 } else { 9984 + 2 * linear(sampler.mipmap_filter()) };
    json!({
        "magFilter": 9728 + linear(sampler.mag_filter()),
        "minFilter": nearest_minifying + linear(sampler.min_filter()),
        "wrapS": wrap(sampler.wrap_s()),
        "wrapT": wrap(sampler.wrap_t()),
    })
}
