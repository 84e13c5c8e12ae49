//! The tables of a material's maps, and of the numbers and colours of its extensions.
//!
//! Validation, references, import, export and the renderers' bindings all follow from them. They are for Oriel's own
//! crates, and gain rows in any release.

use std::ops::RangeInclusive;

use crate::v1;

/// Declares an enum of places in [`v1::Material`], with a getter and a setter there. Each row has the place's field, its
/// JSON pointer in a glTF material, and what else is known of it.
macro_rules! slots {
    (
        $name:ident($value:ty, $get:ident, $get_mut:ident) -> $facts:ty;
        $($slot:ident: $(($group:ident))? $field:ident, $gltf:expr, $fact:expr;)*
    ) => {
        #[doc(hidden)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum $name {
            $($slot,)*
        }

        impl $name {
            pub const COUNT: usize = [$(Self::$slot),*].len();
            /// Every slot, in the order of their numbers.
            pub const ALL: [Self; Self::COUNT] = [$(Self::$slot),*];

            /// The path of its field in [`v1::Material`].
            pub const fn field(self) -> &'static str {
                match self { $(Self::$slot => concat!($(stringify!($group), ".",)? stringify!($field)),)* }
            }

            /// Where it is in a glTF material, as a JSON pointer.
            pub const fn gltf_pointer(self) -> &'static str {
                match self { $(Self::$slot => $gltf,)* }
            }

            const fn facts(self) -> $facts {
                match self { $(Self::$slot => $fact,)* }
            }
        }

        #[doc(hidden)]
        impl v1::Material {
            pub fn $get(&self, slot: $name) -> Option<&$value> {
                match slot { $($name::$slot => self$(.$group.as_ref()?)?.$field.as_ref(),)* }
            }

            /// It makes the message that holds the slot, if that is missing.
            pub fn $get_mut(&mut self, slot: $name) -> &mut Option<$value> {
                match slot { $($name::$slot => &mut self$(.$group.get_or_insert_default())?.$field,)* }
            }
        }
    };
}

macro_rules! khr {
    ($path:literal) => {
        concat!("/extensions/KHR_materials_", $path)
    };
}

/// What is read of a map.
#[derive(Clone, Copy)]
enum Channels {
    Srgb,
    Linear,
    Alpha,
    SrgbAndAlpha,
}

slots! {
    MapSlot(v1::TextureInfo, map, map_mut) -> Channels;
    BaseColor: base_color_texture, "/pbrMetallicRoughness/baseColorTexture", Channels::Srgb;
    MetallicRoughness: metallic_roughness_texture, "/pbrMetallicRoughness/metallicRoughnessTexture", Channels::Linear;
    Normal: normal_texture, "/normalTexture", Channels::Linear;
    Occlusion: occlusion_texture, "/occlusionTexture", Channels::Linear;
    Emissive: emissive_texture, "/emissiveTexture", Channels::Srgb;
    Specular: (specular) texture, khr!("specular/specularTexture"), Channels::Alpha;
    SpecularColor: (specular) color_texture, khr!("specular/specularColorTexture"), Channels::Srgb;
    Transmission: (transmission) texture, khr!("transmission/transmissionTexture"), Channels::Linear;
    Thickness: (volume) thickness_texture, khr!("volume/thicknessTexture"), Channels::Linear;
    DiffuseTransmission: (diffuse_transmission) texture,
        khr!("diffuse_transmission/diffuseTransmissionTexture"), Channels::Alpha;
    DiffuseTransmissionColor: (diffuse_transmission) color_texture,
        khr!("diffuse_transmission/diffuseTransmissionColorTexture"), Channels::Srgb;
    Clearcoat: (clearcoat) texture, khr!("clearcoat/clearcoatTexture"), Channels::Linear;
    ClearcoatRoughness: (clearcoat) roughness_texture, khr!("clearcoat/clearcoatRoughnessTexture"), Channels::Linear;
    ClearcoatNormal: (clearcoat) normal_texture, khr!("clearcoat/clearcoatNormalTexture"), Channels::Linear;
    SheenColor: (sheen) color_texture, khr!("sheen/sheenColorTexture"), Channels::Srgb;
    SheenRoughness: (sheen) roughness_texture, khr!("sheen/sheenRoughnessTexture"), Channels::Alpha;
    Iridescence: (iridescence) texture, khr!("iridescence/iridescenceTexture"), Channels::Linear;
    IridescenceThickness: (iridescence) thickness_texture,
        khr!("iridescence/iridescenceThicknessTexture"), Channels::Linear;
    Anisotropy: (anisotropy) texture, khr!("anisotropy/anisotropyTexture"), Channels::Linear;
    SpecularGlossiness: (specular_glossiness) texture,
        khr!("pbrSpecularGlossiness/specularGlossinessTexture"), Channels::SrgbAndAlpha;
}

impl MapSlot {
    /// Whether its image holds sRGB colours, and not linear data.
    pub const fn is_srgb(self) -> bool {
        matches!(self.facts(), Channels::Srgb | Channels::SrgbAndAlpha)
    }

    pub const fn reads_color(self) -> bool {
        !matches!(self.facts(), Channels::Alpha)
    }

    /// Whether its alpha is data. The base colour's is coverage, and is read as the material's alpha mode says.
    pub const fn reads_alpha(self) -> bool {
        matches!(self.facts(), Channels::Alpha | Channels::SrgbAndAlpha)
    }
}

const SHARE: RangeInclusive<f32> = 0.0..=1.0;
const AMOUNT: RangeInclusive<f32> = 0.0..=1e9;
const SIGNED: RangeInclusive<f32> = -1e9..=1e9;

slots! {
    FactorSlot(f32, factor, factor_mut) -> (f32, RangeInclusive<f32>);
    Ior: ior, khr!("ior/ior"), (1.5, AMOUNT);
    Dispersion: dispersion, khr!("dispersion/dispersion"), (0.0, AMOUNT);
    Specular: (specular) factor, khr!("specular/specularFactor"), (1.0, SHARE);
    Transmission: (transmission) factor, khr!("transmission/transmissionFactor"), (0.0, SHARE);
    Thickness: (volume) thickness_factor, khr!("volume/thicknessFactor"), (0.0, AMOUNT);
    AttenuationDistance: (volume) attenuation_distance, khr!("volume/attenuationDistance"), (f32::MAX, 1e-9..=f32::MAX);
    DiffuseTransmission: (diffuse_transmission) factor,
        khr!("diffuse_transmission/diffuseTransmissionFactor"), (0.0, SHARE);
    Clearcoat: (clearcoat) factor, khr!("clearcoat/clearcoatFactor"), (0.0, SHARE);
    ClearcoatRoughness: (clearcoat) roughness_factor, khr!("clearcoat/clearcoatRoughnessFactor"), (0.0, SHARE);
    ClearcoatNormalScale: (clearcoat) normal_scale, khr!("clearcoat/clearcoatNormalTexture/scale"), (1.0, SIGNED);
    SheenRoughness: (sheen) roughness_factor, khr!("sheen/sheenRoughnessFactor"), (0.0, SHARE);
    Iridescence: (iridescence) factor, khr!("iridescence/iridescenceFactor"), (0.0, SHARE);
    IridescenceIor: (iridescence) ior, khr!("iridescence/iridescenceIor"), (1.3, 1.0..=1e3);
    IridescenceThinnest: (iridescence) thickness_minimum,
        khr!("iridescence/iridescenceThicknessMinimum"), (100.0, AMOUNT);
    IridescenceThickest: (iridescence) thickness_maximum,
        khr!("iridescence/iridescenceThicknessMaximum"), (400.0, AMOUNT);
    Anisotropy: (anisotropy) strength, khr!("anisotropy/anisotropyStrength"), (0.0, SHARE);
    AnisotropyRotation: (anisotropy) rotation, khr!("anisotropy/anisotropyRotation"), (0.0, SIGNED);
    Glossiness: (specular_glossiness) glossiness_factor, khr!("pbrSpecularGlossiness/glossinessFactor"), (1.0, SHARE);
}

impl FactorSlot {
    pub const fn default_value(self) -> f32 {
        self.facts().0
    }

    pub const fn range(self) -> RangeInclusive<f32> {
        self.facts().1
    }
}

slots! {
    TintSlot(v1::Color, tint, tint_mut) -> (f32, RangeInclusive<f32>);
    Specular: (specular) color_factor, khr!("specular/specularColorFactor"), (1.0, AMOUNT);
    Attenuation: (volume) attenuation_color, khr!("volume/attenuationColor"), (1.0, SHARE);
    DiffuseTransmission: (diffuse_transmission) color_factor,
        khr!("diffuse_transmission/diffuseTransmissionColorFactor"), (1.0, SHARE);
    Sheen: (sheen) color_factor, khr!("sheen/sheenColorFactor"), (0.0, SHARE);
    Reflectance: (specular_glossiness) specular_factor, khr!("pbrSpecularGlossiness/specularFactor"), (1.0, SHARE);
}

impl TintSlot {
    /// The default value of each channel.
    pub const fn default_value(self) -> f32 {
        self.facts().0
    }

    /// The range of each channel.
    pub const fn range(self) -> RangeInclusive<f32> {
        self.facts().1
    }
}
