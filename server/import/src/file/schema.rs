//! The parts of glTF's JSON that are read, as the specification names them.
//!
//! The `gltf` crate's schema is not used because it refuses legal files: scenes without nodes, animation channels
//! without a node, and integers written as `1.0`.

use std::collections::BTreeMap;

use oriel_proto::MapSlot;
use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::error::invalid;

/// An index, a count or an enumerant.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Int(pub usize);

impl<'de> Deserialize<'de> for Int {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = f64::deserialize(deserializer)?;
        if value < 0.0 || value.fract() != 0.0 {
            return Err(D::Error::custom(format!("expected a whole number that is not negative, found {value}")));
        }
        Ok(Self(value as usize))
    }
}

/// Application data, which may have any shape, so it is parsed only when looked at.
pub type Extras = Option<Box<RawValue>>;

/// Words for people. A file is not refused for having something else there.
pub type Text = Option<Box<RawValue>>;

/// A map from attribute semantic to accessor index.
pub type Attributes = BTreeMap<String, Int>;

/// What decides whether the rest can be read at all.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Header {
    pub asset: Asset,
    #[serde(default)]
    pub extensions_used: Vec<String>,
    #[serde(default)]
    pub extensions_required: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Asset {
    pub version: String,
    pub min_version: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Document {
    pub asset: Credits,
    pub accessors: Vec<Accessor>,
    pub animations: Vec<Animation>,
    pub buffers: Vec<Buffer>,
    pub buffer_views: Vec<BufferView>,
    pub cameras: Vec<Camera>,
    pub images: Vec<Image>,
    pub materials: Vec<Material>,
    pub meshes: Vec<Mesh>,
    pub nodes: Vec<Node>,
    pub samplers: Vec<Sampler>,
    pub scene: Option<Int>,
    pub scenes: Vec<GltfScene>,
    pub skins: Vec<Skin>,
    pub textures: Vec<Texture>,
    pub extensions: DocumentExtensions,
    pub extras: Extras,
}

/// What `asset` says for people.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Credits {
    pub copyright: Text,
    pub extras: Extras,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct DocumentExtensions {
    #[serde(rename = "KHR_lights_punctual")]
    pub punctual: Punctual,
    #[serde(rename = "KHR_materials_variants")]
    pub variants: Variants,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Variants {
    pub variants: Vec<VariantName>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct VariantName {
    pub name: Text,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Animation {
    pub name: Text,
    pub extras: Extras,
    pub channels: Vec<AnimationChannel>,
    pub samplers: Vec<AnimationSampler>,
}

#[derive(Deserialize)]
pub struct AnimationChannel {
    pub sampler: Int,
    pub target: AnimationTarget,
}

#[derive(Deserialize)]
pub struct AnimationTarget {
    pub node: Option<Int>,
    pub path: String,
    #[serde(default)]
    pub extensions: Value,
}

#[derive(Deserialize)]
pub struct AnimationSampler {
    pub input: Int,
    pub output: Int,
    pub interpolation: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Buffer {
    pub uri: Option<String>,
    pub byte_length: Int,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct BufferView {
    pub buffer: Int,
    #[serde(default)]
    pub byte_offset: Int,
    pub byte_length: Int,
    pub byte_stride: Option<Int>,
    #[serde(default)]
    pub extensions: BufferViewExtensions,
}

#[derive(Default, Deserialize)]
pub struct BufferViewExtensions {
    #[serde(rename = "EXT_meshopt_compression", alias = "KHR_meshopt_compression")]
    pub meshopt: Option<Box<Meshopt>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Meshopt {
    pub buffer: Int,
    #[serde(default)]
    pub byte_offset: Int,
    pub byte_length: Int,
    pub byte_stride: Int,
    pub count: Int,
    pub mode: String,
    pub filter: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Accessor {
    pub buffer_view: Option<Int>,
    #[serde(default)]
    pub byte_offset: Int,
    pub component_type: Int,
    #[serde(default)]
    pub normalized: bool,
    pub count: Int,
    #[serde(rename = "type")]
    pub shape: AccessorType,
    pub sparse: Option<Box<Sparse>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum AccessorType {
    Scalar,
    Vec2,
    Vec3,
    Vec4,
    Mat2,
    Mat3,
    Mat4,
}

#[derive(Deserialize)]
pub struct Sparse {
    pub count: Int,
    pub indices: SparsePart,
    pub values: SparsePart,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SparsePart {
    pub buffer_view: Int,
    #[serde(default)]
    pub byte_offset: Int,
    /// Only the indices have a component type.
    #[serde(default)]
    pub component_type: Int,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Mesh {
    pub name: Text,
    pub primitives: Vec<Primitive>,
    pub weights: Vec<f32>,
    pub extras: Extras,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Primitive {
    pub attributes: Attributes,
    pub indices: Option<Int>,
    pub material: Option<Int>,
    pub mode: Option<Int>,
    pub targets: Vec<Attributes>,
    pub extensions: PrimitiveExtensions,
    pub extras: Extras,
}

#[derive(Default, Deserialize)]
pub struct PrimitiveExtensions {
    #[serde(rename = "KHR_draco_mesh_compression")]
    pub draco: Option<Draco>,
    #[serde(default, rename = "KHR_materials_variants")]
    pub variants: Mappings,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Mappings {
    pub mappings: Vec<Mapping>,
}

#[derive(Deserialize)]
pub struct Mapping {
    pub material: Int,
    pub variants: Vec<Int>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Draco {
    pub buffer_view: Int,
    /// A map from semantic to the attribute's unique id in the stream.
    pub attributes: Attributes,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Skin {
    pub inverse_bind_matrices: Option<Int>,
    pub joints: Vec<Int>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct GltfScene {
    pub nodes: Vec<Int>,
    pub extras: Extras,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Node {
    pub name: Option<String>,
    pub children: Vec<Int>,
    pub matrix: Option<Box<[f64; 16]>>,
    pub translation: Option<[f64; 3]>,
    pub rotation: Option<[f32; 4]>,
    pub scale: Option<[f32; 3]>,
    pub mesh: Option<Int>,
    pub skin: Option<Int>,
    pub weights: Option<Vec<f32>>,
    pub camera: Option<Int>,
    pub extensions: NodeExtensions,
    pub extras: Extras,
}

impl Node {
    pub fn name(&self) -> &str {
        self.name.as_deref().unwrap_or_default()
    }

    /// The nodes that stand in for this one at a distance, finest first.
    pub fn coarser_levels(&self) -> &[Int] {
        self.extensions.lod.as_ref().map_or(&[], |lod| &lod.ids)
    }
}

#[derive(Default, Deserialize)]
pub struct NodeExtensions {
    #[serde(rename = "KHR_lights_punctual")]
    pub light: Option<NodeLight>,
    #[serde(rename = "KHR_node_visibility")]
    pub visibility: Option<Visibility>,
    #[serde(rename = "EXT_mesh_gpu_instancing")]
    pub instancing: Option<Instancing>,
    #[serde(rename = "MSFT_lod")]
    pub lod: Option<Lod>,
}

#[derive(Deserialize)]
pub struct NodeLight {
    pub light: Int,
}

#[derive(Deserialize)]
pub struct Visibility {
    pub visible: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Instancing {
    pub attributes: Attributes,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Lod {
    pub ids: Vec<Int>,
}

#[derive(Deserialize)]
pub struct Camera {
    pub perspective: Option<Lens>,
    pub orthographic: Option<Lens>,
    pub extras: Extras,
}

#[derive(Deserialize)]
pub struct Lens {
    pub yfov: Option<f32>,
    pub ymag: Option<f32>,
    pub znear: Option<f32>,
    pub zfar: Option<f32>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Punctual {
    pub lights: Vec<Light>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Light {
    #[serde(rename = "type")]
    pub kind: String,
    pub color: Option<[f32; 3]>,
    pub intensity: Option<f32>,
    pub range: Option<f32>,
    pub spot: Spot,
    pub extras: Extras,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spot {
    pub inner_cone_angle: f32,
    pub outer_cone_angle: Option<f32>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Material {
    pub name: Text,
    pub extras: Extras,
    pub pbr_metallic_roughness: MetallicRoughness,
    pub normal_texture: Option<TextureInfo>,
    pub occlusion_texture: Option<TextureInfo>,
    pub emissive_texture: Option<TextureInfo>,
    pub emissive_factor: Option<[f32; 3]>,
    pub alpha_mode: Option<String>,
    pub alpha_cutoff: Option<f32>,
    pub double_sided: bool,
    /// The extensions stay JSON, and are read through the JSON pointers in the tables of material slots.
    pub extensions: Value,
}

impl Material {
    /// What a JSON pointer that starts with "/extensions" leads to.
    pub fn extension<T: DeserializeOwned>(&self, pointer: &str) -> crate::error::Result<Option<T>> {
        let value = self.extensions.pointer(pointer.trim_start_matches("/extensions")).filter(|value| !value.is_null());
        value.map(T::deserialize).transpose().map_err(|error| invalid!("{}: {error}", pointer[1..].replace('/', ".")))
    }

    pub fn is_specular_glossiness(&self) -> bool {
        self.extensions.get("KHR_materials_pbrSpecularGlossiness").is_some()
    }

    pub fn base_color_factor(&self) -> crate::error::Result<Option<[f32; 4]>> {
        match self.is_specular_glossiness() {
            true => self.extension("/extensions/KHR_materials_pbrSpecularGlossiness/diffuseFactor"),
            false => Ok(self.pbr_metallic_roughness.base_color_factor),
        }
    }

    pub fn map(&self, slot: MapSlot) -> crate::error::Result<Option<TextureInfo>> {
        let map = match slot {
            MapSlot::BaseColor if self.is_specular_glossiness() => {
                return self.extension("/extensions/KHR_materials_pbrSpecularGlossiness/diffuseTexture");
            }
            MapSlot::MetallicRoughness if self.is_specular_glossiness() => &None,
            MapSlot::BaseColor => &self.pbr_metallic_roughness.base_color_texture,
            MapSlot::MetallicRoughness => &self.pbr_metallic_roughness.metallic_roughness_texture,
            MapSlot::Normal => &self.normal_texture,
            MapSlot::Occlusion => &self.occlusion_texture,
            MapSlot::Emissive => &self.emissive_texture,
            _ => return self.extension(slot.gltf_pointer()),
        };
        Ok(map.clone())
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct MetallicRoughness {
    pub base_color_factor: Option<[f32; 4]>,
    pub base_color_texture: Option<TextureInfo>,
    pub metallic_factor: Option<f32>,
    pub roughness_factor: Option<f32>,
    pub metallic_roughness_texture: Option<TextureInfo>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TextureInfo {
    pub index: Int,
    #[serde(default)]
    pub tex_coord: Int,
    /// Only a normal texture has a scale.
    pub scale: Option<f32>,
    /// Only an occlusion texture has a strength.
    pub strength: Option<f32>,
    #[serde(default)]
    pub extensions: TextureInfoExtensions,
}

#[derive(Clone, Default, Deserialize)]
pub struct TextureInfoExtensions {
    #[serde(rename = "KHR_texture_transform")]
    pub transform: Option<TextureTransform>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TextureTransform {
    pub offset: Option<[f32; 2]>,
    pub rotation: f32,
    pub scale: Option<[f32; 2]>,
    pub tex_coord: Option<Int>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Texture {
    pub name: Text,
    pub sampler: Option<Int>,
    pub source: Option<Int>,
    pub extensions: TextureExtensions,
    pub extras: Extras,
}

#[derive(Default, Deserialize)]
pub struct TextureExtensions {
    #[serde(rename = "EXT_texture_webp")]
    pub webp: Option<TextureSource>,
    #[serde(rename = "KHR_texture_basisu")]
    pub basisu: Option<TextureSource>,
}

#[derive(Deserialize)]
pub struct TextureSource {
    pub source: Option<Int>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Image {
    pub name: Text,
    pub extras: Extras,
    pub uri: Option<String>,
    pub buffer_view: Option<Int>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Sampler {
    pub mag_filter: Option<Int>,
    pub min_filter: Option<Int>,
    pub wrap_s: Option<Int>,
    pub wrap_t: Option<Int>,
}
