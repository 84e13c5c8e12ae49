//! What shading is specialised for: a GPU's pipeline, or the branches that the native renderer takes.

use glam::{Affine2, Vec3};
use oriel_packet::{DebugLine, Draw, Faces, FramePacket, Phase, Surface};
use oriel_scene::{
    Background, DebugView, EnvironmentSource, FactorSlot, MapSlot, Material, OutputKind, Shadows, TintSlot,
    ToneMapping, Topology,
};

use crate::lights::{Lights, is_in_studio};

/// From this roughness on no reflection shows, as in `environment.wesl`.
pub const MATTE: f32 = 0.85;

bitflags::bitflags! {
    /// Each name is also a flag in the shaders. So is each map's field, in capitals: see [`Variant::map`].
    #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
    pub struct Variant: u128 {
        // The material.
        /// It has a normal map or is anisotropic.
        const TANGENT_FRAME = 1 << 4;
        /// Some map has a transform, or reads the second set of coordinates.
        const MAPPED = 1 << 5;
        const METAL = 1 << 6;
        /// Smooth enough, somewhere, to show reflections.
        const GLOSSY = 1 << 7;
        const EMISSIVE = 1 << 8;
        const UNLIT = 1 << 9;
        const MASK = 1 << 10;
        const BLEND = 1 << 11;
        const DOUBLE_SIDED = 1 << 12;
        /// Set by the pass, for a material that is neither `UNLIT` nor replaced by a `TINT`.
        const LIT = 1 << 13;

        // The vertex attributes that are read.
        const NORMALS = 1 << 16;
        const TANGENTS = 1 << 17;
        const COLORS = 1 << 18;
        const UV0 = 1 << 19;
        const UV1 = 1 << 20;

        // The draw. With neither `TRIANGLES` nor `LINES`, it is of points.
        const TRIANGLES = 1 << 24;
        const LINES = 1 << 25;
        const MIRRORED = 1 << 26;
        const FADE = 1 << 27;
        const CULL_BACK = 1 << 28;
        const CULL_FRONT = 1 << 29;
        /// An overlay's parts that lie behind something.
        const HIDDEN = 1 << 30;
        const GROUND = 1 << 31;

        // The light.
        const SUN = 1 << 32;
        const LISTED_LIGHTS = 1 << 33;
        const FILL_LIGHT = 1 << 34;
        const ENVIRONMENT_MAP = 1 << 35;
        const ENVIRONMENT_COLOR = 1 << 36;
        const FIELD = 1 << 37;
        const PBR_NEUTRAL = 1 << 38;
        /// The field has traced shadows of listed lights.
        const LISTED_SHADOWS = 1 << 39;
        /// The environment has a rotation.
        const TURNED = 1 << 40;
        const ACES = 1 << 41;
        const AGX = 1 << 42;
        /// Pages of sharp shadows are read.
        const SHADOWS = 1 << 43;
        const SUN_SHADOW = 1 << 44;
        /// The sun stands for the studio's brightest soft box.
        const STUDIO_KEY = 1 << 45;

        // The pass.
        const ORTHOGRAPHIC = 1 << 48;
        const MULTISAMPLE = 1 << 49;
        const TINT = 1 << 50;
        const WRITES_ID = 1 << 51;
        const WRITES_NORMAL = 1 << 52;
        const WRITES_OCCLUSION = 1 << 53;
        const WRITES_SURFACE = 1 << 54;
        /// Colour is neither tone mapped nor clipped.
        const LINEAR = 1 << 55;

        // The material's extensions.
        /// Any of them has an effect.
        const LAYERED = 1 << 96;
        const SPECULAR_GLOSSINESS = 1 << 97;
        const TRANSMISSION = 1 << 98;
        const VOLUME = 1 << 99;
        const DISPERSION = 1 << 100;
        const DIFFUSE_TRANSMISSION = 1 << 101;
        const CLEARCOAT = 1 << 102;
        const SHEEN = 1 << 103;
        const IRIDESCENCE = 1 << 104;
        const ANISOTROPY = 1 << 105;

        // The maps take the bits from 64 to 95.
        const _ = 0xffff_ffff << 64;
    }
}

/// A pass that draws colour.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ColorPass {
    Displayed,
    Linear,
    /// Linear, and without what is transmissive, which then reads it.
    BehindGlass,
}

impl ColorPass {
    /// Whether it shows a draw with these traits. `flags` are the pass's own.
    pub fn shows(self, traits: Variant, flags: Variant) -> bool {
        let left_out = Variant::TRANSMISSION.when(self == Self::BehindGlass);
        !traits.intersects(left_out | Variant::GROUND.when(flags.contains(Variant::TINT)))
    }

    /// Whether a frame needs the pass of what is behind glass.
    pub fn is_glass_seen(packet: &FramePacket) -> bool {
        (packet.view.wants(OutputKind::Color) || packet.view.wants(OutputKind::LinearColor))
            && packet.main.draws.iter().any(|draw| draw.surface.material.transmits())
    }

    /// The overlay, which only the displayed picture has.
    pub fn lines(self, packet: &FramePacket) -> &[DebugLine] {
        if self == Self::Displayed { &packet.main.lines } else { &[] }
    }

    /// Glass cannot pass transparency on, so in place of such a background it shows the environment.
    pub fn background(self, packet: &FramePacket) -> Background {
        match packet.view.options.background {
            Background::Color(color) if color.w < 1.0 && self == Self::BehindGlass => Background::Environment,
            background => background,
        }
    }
}

impl Variant {
    pub const MAPS: Self = Self::from_bits_retain(((1 << MapSlot::COUNT) - 1) << 64);
    pub const LIGHT: Self = Self::from_bits_retain(0xffff << 32);
    const DRAW: Self = Self::from_bits_retain(0xff << 24);
    pub const TONE_MAPS: Self = Self::PBR_NEUTRAL.union(Self::ACES).union(Self::AGX);
    /// The maps that are read along the tangents, which follow the coordinates of the first.
    pub const DIRECTED_MAPS: [MapSlot; 3] = [MapSlot::Normal, MapSlot::ClearcoatNormal, MapSlot::Anisotropy];
    const COORDINATES: Self = Self::UV0.union(Self::UV1).union(Self::MAPPED);

    /// The flag of the map in a slot.
    #[inline]
    pub const fn map(slot: MapSlot) -> Self {
        Self::from_bits_retain(1 << (64 + slot as u32))
    }

    pub fn when(self, condition: bool) -> Self {
        if condition { self } else { Self::empty() }
    }

    /// The slots of its maps.
    pub fn maps(self) -> impl Iterator<Item = MapSlot> {
        MapSlot::ALL.into_iter().filter(move |&slot| self.contains(Self::map(slot)))
    }

    /// The shaders' flags.
    pub fn names(self) -> Vec<String> {
        let maps = self.maps().map(|slot| slot.field().replace('.', "_").to_uppercase());
        self.iter_names().map(|(name, _)| name.to_owned()).chain(maps).collect()
    }

    /// What a material needs, the sets of coordinates that it reads included.
    pub fn of_surface(surface: &Surface) -> Self {
        let material = &*surface.material;
        let mut traits = Self::METAL.when(material.metallic > 0.0 && !material.is_specular_glossiness)
            | Self::of_extensions(material).when(!material.unlit)
            | Self::EMISSIVE.when(material.emissive != Vec3::ZERO && !material.unlit)
            | Self::UNLIT.when(material.unlit)
            | Self::DOUBLE_SIDED.when(material.double_sided);
        for (slot, info, _) in surface.maps() {
            traits |= Self::map(slot) | [Self::UV0, Self::UV1][info.tex_coord];
            traits |= Self::MAPPED.when(info.tex_coord != 0 || info.image_from_uv != Affine2::IDENTITY);
        }
        let is_directed = Self::DIRECTED_MAPS.into_iter().any(|slot| traits.contains(Self::map(slot)));
        let may_be_smooth = Self::map(MapSlot::MetallicRoughness) | Self::SPECULAR_GLOSSINESS;
        traits
            | Self::TANGENT_FRAME.when(is_directed || traits.contains(Self::ANISOTROPY))
            | Self::UV0.when(!is_directed && traits.contains(Self::ANISOTROPY))
            | Self::GLOSSY.when(material.roughness < MATTE || traits.intersects(may_be_smooth))
    }

    fn of_extensions(material: &Material) -> Self {
        let has = |slot| material.factor(slot) > 0.0;
        let passes_light = has(FactorSlot::Transmission) || has(FactorSlot::DiffuseTransmission);
        let is_volume = passes_light && has(FactorSlot::Thickness);
        let lobes = Self::SPECULAR_GLOSSINESS.when(material.is_specular_glossiness)
            | Self::TRANSMISSION.when(material.transmits())
            | Self::VOLUME.when(is_volume)
            | Self::DISPERSION.when(is_volume && has(FactorSlot::Dispersion))
            | Self::DIFFUSE_TRANSMISSION.when(has(FactorSlot::DiffuseTransmission))
            | Self::CLEARCOAT.when(has(FactorSlot::Clearcoat))
            | Self::SHEEN.when(material.tint(TintSlot::Sheen) != Vec3::ZERO)
            | Self::IRIDESCENCE.when(has(FactorSlot::Iridescence))
            | Self::ANISOTROPY.when(has(FactorSlot::Anisotropy));
        let reflects_otherwise = material.tint(TintSlot::Specular) != Vec3::ONE
            || [FactorSlot::Ior, FactorSlot::Specular]
                .iter()
                .any(|&slot| material.factor(slot) != slot.default_value())
            || [MapSlot::Specular, MapSlot::SpecularColor].iter().any(|&slot| material.map(slot).is_some());
        lobes | Self::LAYERED.when(!lobes.is_empty() || reflects_otherwise)
    }

    /// A draw's traits: its material's needs, less the attributes that it does not read or the geometry does not have.
    pub fn of_draw(draw: &Draw) -> Self {
        let geometry = &*draw.geometry;
        let mut traits = Self::of_surface(&draw.surface)
            - Self::UV0.when(geometry.uvs[0].is_empty())
            - Self::UV1.when(geometry.uvs[1].is_empty());
        traits |= Self::NORMALS.when(!geometry.normals.is_empty()) | Self::COLORS.when(!geometry.colors.is_empty());
        // glTF ignores tangents without normals, and leaves lines and points without normals unlit.
        traits |=
            Self::TANGENTS.when(!geometry.tangents.is_empty() && traits.contains(Self::NORMALS | Self::TANGENT_FRAME));
        if geometry.topology != Topology::Triangles {
            traits |= Self::UNLIT.when(!traits.contains(Self::NORMALS));
            let directed = Self::DIRECTED_MAPS.into_iter().map(Self::map).collect::<Self>();
            let directed = directed | Self::ANISOTROPY | Self::TANGENT_FRAME;
            traits -= Self::DOUBLE_SIDED | directed.when(!traits.contains(Self::TANGENTS));
        }
        traits
            | Self::TRIANGLES.when(geometry.topology == Topology::Triangles)
            | Self::LINES.when(geometry.topology == Topology::Lines)
            | Self::MASK.when(draw.phase == Phase::Masked)
            | Self::BLEND.when(draw.phase == Phase::Blended)
            | (Self::BLEND | Self::GROUND).when(draw.phase == Phase::Ground)
            | Self::CULL_BACK.when(draw.faces == Faces::Front)
            | Self::CULL_FRONT.when(draw.faces == Faces::Back)
            | Self::MIRRORED.when(draw.mirrored)
            | Self::FADE.when(draw.fading)
    }

    /// What the camera, the light and the display ask of a frame's colour pass.
    pub fn of_colors(packet: &FramePacket, lights: &Lights, pass: ColorPass) -> Self {
        let options = &packet.view.options;
        // An image that has not arrived yet leaves the studio in its place.
        let environment = match packet.environment.source {
            EnvironmentSource::Texture(_) if packet.environment_map.is_some() => Self::ENVIRONMENT_MAP,
            EnvironmentSource::Uniform(_) => Self::ENVIRONMENT_COLOR,
            _ => Self::FILL_LIGHT.when(is_in_studio(packet)),
        };
        let is_tinted = matches!(options.debug_view, Some(DebugView::Rooms | DebugView::Levels | DebugView::Clusters));
        let tone_map = match options.tone_mapping {
            _ if pass != ColorPass::Displayed => Self::LINEAR,
            ToneMapping::PbrNeutral => Self::PBR_NEUTRAL,
            ToneMapping::Aces => Self::ACES,
            ToneMapping::Agx => Self::AGX,
            ToneMapping::None => Self::empty(),
        };
        Self::of_lights(packet, lights)
            | environment
            | tone_map
            | Self::TURNED.when(packet.environment.rotation != 0.0)
            | Self::ORTHOGRAPHIC.when(packet.main.camera.orthographic)
            | Self::MULTISAMPLE.when(options.antialias)
            | Self::TINT.when(is_tinted)
    }

    /// Culling changes only `LISTED_SHADOWS`, which multiplies an unshadowed light by exactly one.
    fn of_lights(packet: &FramePacket, lights: &Lights) -> Self {
        let is_soft = packet.view.options.shadows == Shadows::Soft;
        Self::SUN.when(lights.sun.is_some())
            | Self::SUN_SHADOW.when(lights.sun.as_ref().is_some_and(|sun| sun.casts_shadow))
            | Self::STUDIO_KEY.when(lights.sun.is_some() && is_in_studio(packet))
            | Self::LISTED_LIGHTS.when(packet.lighting.world_has_local_lights || !lights.listed.is_empty())
            | Self::LISTED_SHADOWS.when(is_soft && lights.listed.iter().any(|light| light.casts_shadow()))
            | Self::SHADOWS.when(packet.lighting.shadows.is_some())
    }

    /// Picks from a colour pass's flags those that the sun's visibility in the occlusion output needs.
    pub fn sun_shadow(self) -> Self {
        Self::SHADOWS.when(self.contains(Self::SHADOWS | Self::SUN_SHADOW))
    }

    /// What a draw with these traits needs in a colour pass with the flags `pass`.
    pub fn shaded(self, pass: Self) -> Self {
        if pass.contains(Self::TINT) {
            self & (Self::DRAW | Self::NORMALS | Self::DOUBLE_SIDED) | (pass - Self::LIGHT)
        } else if self.contains(Self::UNLIT) {
            let emission = (Self::EMISSIVE | self.reading(MapSlot::Emissive)).when(self.contains(Self::EMISSIVE));
            self & (Self::DRAW | Self::UNLIT | Self::MASK | Self::BLEND)
                | self.base_color()
                | emission
                | (pass - Self::LIGHT)
        } else {
            self | Self::LIT | (pass - Self::FIELD.when(!self.is_traced()))
        }
    }

    /// What it needs in a pass that measures. A blended surface counts wherever it is not wholly transparent.
    pub fn measured(self, pass: Self) -> Self {
        let pass = pass - Self::FIELD.when(!self.is_traced());
        let mut needs = self & Self::DRAW | pass;
        if self.intersects(Self::MASK | Self::BLEND) {
            needs |= Self::MASK | self.base_color();
        }
        if pass.intersects(Self::WRITES_NORMAL | Self::WRITES_SURFACE | Self::FIELD | Self::SHADOWS) {
            needs |= self & (Self::NORMALS | Self::DOUBLE_SIDED);
        }
        if pass.contains(Self::WRITES_NORMAL) && self.contains(Self::map(MapSlot::Normal)) {
            needs |= self & (Self::TANGENTS | Self::TANGENT_FRAME) | self.reading(MapSlot::Normal);
        }
        needs
    }

    /// Whether ambient occlusion and shadows are traced from its pixels.
    pub fn is_traced(self) -> bool {
        self.contains(Self::GROUND) || (self.contains(Self::TRIANGLES) && !self.contains(Self::BLEND))
    }

    /// Whether it is drawn with [`DECAL_BIAS`](oriel_packet::DECAL_BIAS).
    #[inline]
    pub fn is_decal(self) -> bool {
        self.contains(Self::TRIANGLES) && self.intersects(Self::MASK.union(Self::BLEND)) && !self.contains(Self::GROUND)
    }

    fn base_color(self) -> Self {
        self & Self::COLORS | self.reading(MapSlot::BaseColor)
    }

    /// What it takes to read one map, if there is one.
    fn reading(self, slot: MapSlot) -> Self {
        self & (Self::map(slot) | Self::COORDINATES).when(self.contains(Self::map(slot)))
    }
}
