//! What shading is specialised for: a GPU's pipeline, or the branches that the native renderer takes.

use glam::{Affine2, Vec3};
use oriel_packet::{Draw, Faces, FramePacket, Phase, Surface};
use oriel_scene::{DebugView, EnvironmentSource, MapSlot, ToneMapping, Topology};

use crate::Lights;

/// From this roughness on no reflection shows, as in `environment.wesl`.
pub const MATTE: f32 = 0.85;

bitflags::bitflags! {
    /// Each name is also a flag in the shaders. So is each map's field, in capitals: see [`Variant::map`].
    #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
    pub struct Variant: u128 {
        // The material.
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

        // The light.
        const SUN = 1 << 32;
        const LISTED_LIGHTS = 1 << 33;
        const FILL_LIGHT = 1 << 34;
        const ENVIRONMENT_MAP = 1 << 35;
        const ENVIRONMENT_COLOR = 1 << 36;
        const FIELD = 1 << 37;
        const TONE_MAP = 1 << 38;
        const LISTED_SHADOWS = 1 << 39;
        /// The environment has a rotation.
        const TURNED = 1 << 40;

        // The pass.
        const ORTHOGRAPHIC = 1 << 48;
        const MULTISAMPLE = 1 << 49;
        const TINT = 1 << 50;
        const WRITES_ID = 1 << 51;
        const WRITES_NORMAL = 1 << 52;
        const WRITES_OCCLUSION = 1 << 53;
        const WRITES_SURFACE = 1 << 54;

        // The maps take the bits from 64 up.
        const _ = !0 << 64;
    }
}

impl Variant {
    pub const MAPS: Self = Self::from_bits_retain(((1 << MapSlot::COUNT) - 1) << 64);
    pub const LIGHT: Self = Self::from_bits_retain(0xffff << 32);
    const DRAW: Self = Self::from_bits_retain(0xff << 24);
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
        let mut traits = Self::METAL.when(material.metallic > 0.0)
            | Self::EMISSIVE.when(material.emissive != Vec3::ZERO && !material.unlit)
            | Self::UNLIT.when(material.unlit)
            | Self::DOUBLE_SIDED.when(material.double_sided);
        for (slot, info, _) in surface.maps() {
            traits |= Self::map(slot) | [Self::UV0, Self::UV1][info.tex_coord];
            traits |= Self::MAPPED.when(info.tex_coord != 0 || info.image_from_uv != Affine2::IDENTITY);
        }
        traits | Self::GLOSSY.when(material.roughness < MATTE || traits.contains(Self::map(MapSlot::MetallicRoughness)))
    }

    /// A draw's traits: its material's needs, less the attributes that it does not read or the geometry does not have.
    pub fn of_draw(draw: &Draw) -> Self {
        let (geometry, normal_map) = (&*draw.geometry, Self::map(MapSlot::Normal));
        let mut traits = Self::of_surface(&draw.surface)
            - Self::UV0.when(geometry.uvs[0].is_empty())
            - Self::UV1.when(geometry.uvs[1].is_empty());
        traits |= Self::NORMALS.when(!geometry.normals.is_empty()) | Self::COLORS.when(!geometry.colors.is_empty());
        // glTF ignores tangents without normals, and leaves lines and points without normals unlit.
        traits |= Self::TANGENTS.when(!geometry.tangents.is_empty() && traits.contains(Self::NORMALS | normal_map));
        if geometry.topology != Topology::Triangles {
            traits |= Self::UNLIT.when(!traits.contains(Self::NORMALS));
            traits -= Self::DOUBLE_SIDED | normal_map.when(!traits.contains(Self::TANGENTS));
        }
        traits
            | Self::TRIANGLES.when(geometry.topology == Topology::Triangles)
            | Self::LINES.when(geometry.topology == Topology::Lines)
            | Self::MASK.when(draw.phase == Phase::Masked)
            | Self::BLEND.when(draw.phase == Phase::Blended)
            | Self::CULL_BACK.when(draw.faces == Faces::Front)
            | Self::CULL_FRONT.when(draw.faces == Faces::Back)
            | Self::MIRRORED.when(draw.mirrored)
            | Self::FADE.when(draw.fading)
    }

    /// What the camera, the light and the display ask of a frame's colour pass.
    pub fn of_colors(packet: &FramePacket, lights: &Lights) -> Self {
        let options = &packet.view.options;
        // An image that has not arrived yet leaves the studio in its place.
        let environment = match packet.environment.source {
            EnvironmentSource::Texture(_) if packet.environment_map.is_some() => Self::ENVIRONMENT_MAP,
            EnvironmentSource::Uniform(_) => Self::ENVIRONMENT_COLOR,
            _ => Self::FILL_LIGHT.when(packet.lighting.is_empty()),
        };
        let is_tinted = matches!(options.debug_view, Some(DebugView::Rooms | DebugView::Levels | DebugView::Clusters));
        lights.flags
            | environment
            | Self::TURNED.when(packet.environment.rotation != 0.0)
            | Self::TONE_MAP.when(options.tone_mapping == ToneMapping::PbrNeutral)
            | Self::ORTHOGRAPHIC.when(packet.main.camera.orthographic)
            | Self::MULTISAMPLE.when(options.antialias)
            | Self::TINT.when(is_tinted)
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
        if pass.intersects(Self::WRITES_NORMAL | Self::WRITES_SURFACE | Self::FIELD) {
            needs |= self & (Self::NORMALS | Self::DOUBLE_SIDED);
        }
        if pass.contains(Self::WRITES_NORMAL) && self.contains(Self::map(MapSlot::Normal)) {
            needs |= self & Self::TANGENTS | self.reading(MapSlot::Normal);
        }
        needs
    }

    /// Whether ambient occlusion and shadows are traced from its pixels.
    pub fn is_traced(self) -> bool {
        self.contains(Self::TRIANGLES) && !self.contains(Self::BLEND)
    }

    /// Whether it is drawn with [`DECAL_BIAS`](oriel_packet::DECAL_BIAS).
    #[inline]
    pub fn is_decal(self) -> bool {
        self.contains(Self::TRIANGLES) && self.intersects(Self::MASK.union(Self::BLEND))
    }

    fn base_color(self) -> Self {
        self & Self::COLORS | self.reading(MapSlot::BaseColor)
    }

    /// What it takes to read one map, if there is one.
    fn reading(self, slot: MapSlot) -> Self {
        self & (Self::map(slot) | Self::COORDINATES).when(self.contains(Self::map(slot)))
    }
}
