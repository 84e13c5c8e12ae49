use glam::{Affine2, Vec2, Vec3, Vec4};
use oriel_proto::{FactorSlot, MapSlot, TintSlot, v1};
use prost::Message;

use super::ContentHash;
use crate::{At, Error, check};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum AlphaMode {
    Opaque,
    Mask,
    Blend,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Filter {
    Linear,
    Nearest,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Wrap {
    Repeat,
    ClampToEdge,
    MirroredRepeat,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Sampler {
    pub mag_filter: Filter,
    pub min_filter: Filter,
    /// `None` reads only the full-size image.
    pub mipmap_filter: Option<Filter>,
    pub wrap_s: Wrap,
    pub wrap_t: Wrap,
}

impl Sampler {
    fn parse(source: v1::Sampler) -> Result<Self, Error> {
        let filter = |value| match check::known(value)? {
            v1::Filter::Unspecified | v1::Filter::Linear => Ok(Filter::Linear),
            v1::Filter::Nearest => Ok(Filter::Nearest),
        };
        let wrap = |value| match check::known(value)? {
            v1::Wrap::Unspecified | v1::Wrap::Repeat => Ok(Wrap::Repeat),
            v1::Wrap::ClampToEdge => Ok(Wrap::ClampToEdge),
            v1::Wrap::MirroredRepeat => Ok(Wrap::MirroredRepeat),
        };
        Ok(Self {
            mag_filter: filter(source.mag_filter).at("mag_filter")?,
            min_filter: filter(source.min_filter).at("min_filter")?,
            mipmap_filter: (!source.no_mipmaps).then_some(filter(source.mipmap_filter).at("mipmap_filter")?),
            wrap_s: wrap(source.wrap_s).at("wrap_s")?,
            wrap_t: wrap(source.wrap_t).at("wrap_t")?,
        })
    }
}

/// A material's use of a texture.
#[derive(Clone, Debug, PartialEq)]
pub struct TextureInfo {
    pub texture: String,
    /// The set of texture coordinates, 0 or 1.
    pub tex_coord: usize,
    pub sampler: Sampler,
    pub image_from_uv: Affine2,
}

impl TextureInfo {
    fn parse(source: &v1::TextureInfo) -> Result<Self, Error> {
        let transform = source.transform.unwrap_or_default();
        let scale = transform.scale.map_or(Ok(Vec2::ONE), check::vec2).at("transform.scale")?;
        let offset = transform.offset.map_or(Ok(Vec2::ZERO), check::vec2).at("transform.offset")?;
        let rotation = check::finite(transform.rotation).at("transform.rotation")?;
        // V points down, so counter-clockwise is a negative angle.
        let (sine, cosine) = libm::sincosf(-rotation);
        Ok(Self {
            texture: check::id(&source.texture).at("texture")?.to_owned(),
            tex_coord: check::within(source.tex_coord, 0..=1).at("tex_coord")? as usize,
            sampler: Sampler::parse(source.sampler.unwrap_or_default()).at("sampler")?,
            image_from_uv: Affine2::from_cols(
                Vec2::new(cosine, sine) * scale.x,
                Vec2::new(-sine, cosine) * scale.y,
                offset,
            ),
        })
    }
}

/// glTF's metallic-roughness material, with its extensions.
#[derive(Clone, Debug, PartialEq)]
pub struct Material {
    pub base_color: Vec4,
    pub metallic: f32,
    pub roughness: f32,
    /// The emissive factor times the emissive strength.
    pub emissive: Vec3,
    pub alpha_mode: AlphaMode,
    pub alpha_cutoff: f32,
    pub normal_scale: f32,
    pub occlusion_strength: f32,
    pub unlit: bool,
    pub double_sided: bool,
    /// Whether [`TintSlot::Reflectance`] and [`FactorSlot::Glossiness`] stand in for metalness and roughness.
    pub is_specular_glossiness: bool,
    /// The factors, indexed by [`FactorSlot`].
    pub factors: [f32; FactorSlot::COUNT],
    /// The tints, indexed by [`TintSlot`].
    pub tints: [Vec3; TintSlot::COUNT],
    /// The maps, indexed by [`MapSlot`].
    pub maps: [Option<Box<TextureInfo>>; MapSlot::COUNT],
    /// The hash of all the fields above. It covers the textures' ids, but not their pixels.
    pub hash: ContentHash,
}

impl Material {
    pub fn parse(source: &v1::Material) -> Result<Self, Error> {
        let share = |value| check::within(value, 0.0..=1.0);
        let mut maps = [const { None }; MapSlot::COUNT];
        for slot in MapSlot::ALL {
            maps[slot as usize] = source.map(slot).map(TextureInfo::parse).transpose().at(slot.field())?.map(Box::new);
        }
        let strength = check::non_negative(source.emissive_strength.unwrap_or(1.0)).at("emissive_strength")?;
        let nameless = v1::Material { id: String::new(), ..source.clone() };
        Ok(Self {
            base_color: check::color(source.base_color, Vec4::ONE).at("base_color")?,
            metallic: share(source.metallic_factor).at("metallic_factor")?,
            roughness: share(source.roughness_factor.unwrap_or(1.0)).at("roughness_factor")?,
            emissive: check::color(source.emissive_factor, Vec4::W).at("emissive_factor")?.truncate() * strength,
            alpha_mode: match check::known(source.alpha_mode).at("alpha_mode")? {
                v1::AlphaMode::Unspecified | v1::AlphaMode::Opaque => AlphaMode::Opaque,
                v1::AlphaMode::Mask => AlphaMode::Mask,
                v1::AlphaMode::Blend => AlphaMode::Blend,
            },
            alpha_cutoff: check::non_negative(source.alpha_cutoff.unwrap_or(0.5)).at("alpha_cutoff")?,
            normal_scale: check::finite(source.normal_scale.unwrap_or(1.0)).at("normal_scale")?,
            occlusion_strength: share(source.occlusion_strength.unwrap_or(1.0)).at("occlusion_strength")?,
            unlit: source.unlit,
            double_sided: source.double_sided,
            is_specular_glossiness: source.specular_glossiness.is_some(),
            factors: factors(source)?,
            tints: tints(source)?,
            maps,
            hash: ContentHash::of([&nameless.encode_to_vec()[..]]),
        })
    }

    /// What a primitive gets when neither it nor the world names a material.
    pub fn neutral_grey() -> Self {
        let source = v1::Material { base_color: Some(Vec3::splat(0.6).into()), ..Default::default() };
        Self::parse(&source).expect("grey is a colour")
    }

    /// glTF's default material, a rough white metal. A primitive from a glTF file gets it in place of the grey one.
    pub fn gltf_default() -> Self {
        Self::parse(&v1::Material { metallic_factor: 1.0, ..Default::default() }).expect("the defaults are valid")
    }

    #[inline]
    pub fn map(&self, slot: MapSlot) -> Option<&TextureInfo> {
        self.maps[slot as usize].as_deref()
    }

    #[inline]
    pub fn factor(&self, slot: FactorSlot) -> f32 {
        self.factors[slot as usize]
    }

    #[inline]
    pub fn tint(&self, slot: TintSlot) -> Vec3 {
        self.tints[slot as usize]
    }

    /// Whether what is behind it shows through, as through glass.
    pub fn transmits(&self) -> bool {
        self.factor(FactorSlot::Transmission) > 0.0 && !self.unlit
    }
}

fn factors(source: &v1::Material) -> Result<[f32; FactorSlot::COUNT], Error> {
    let mut factors = FactorSlot::ALL.map(FactorSlot::default_value);
    for slot in FactorSlot::ALL {
        if let Some(&value) = source.factor(slot) {
            factors[slot as usize] = check::within(value, slot.range()).at(slot.field())?;
        }
    }
    match source.ior {
        Some(ior) if ior > 0.0 && ior < 1.0 => {
            Err(Error::invalid(format_args!("must be 1 or more, or 0, not {ior}")).at("ior"))
        }
        _ => Ok(factors),
    }
}

fn tints(source: &v1::Material) -> Result<[Vec3; TintSlot::COUNT], Error> {
    let mut tints = [Vec3::ZERO; TintSlot::COUNT];
    for slot in TintSlot::ALL {
        let default = Vec3::splat(slot.default_value()).extend(1.0);
        let tint = check::color(source.tint(slot).copied(), default).at(slot.field())?.truncate();
        check::within(tint.max_element(), slot.range()).at(slot.field())?;
        tints[slot as usize] = tint;
    }
    Ok(tints)
}
