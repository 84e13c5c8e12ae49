//! What one pipeline is specialised for.

bitflags::bitflags! {
    /// Each name is also a flag in the shaders.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
    pub(crate) struct Variant: u64 {
        // The material's maps, in the order of their slots.
        const BASE_MAP = 1 << 0;
        const METALLIC_ROUGHNESS_MAP = 1 << 1;
        const NORMAL_MAP = 1 << 2;
        const OCCLUSION_MAP = 1 << 3;
        const EMISSIVE_MAP = 1 << 4;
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
        /// The shader encodes its colour, for a target that does not.
        const ENCODE_SRGB = 1 << 55;
    }
}

impl Variant {
    pub(crate) const MAPS: Self = Self::from_bits_retain(0x1f);
    pub(crate) const LIGHT: Self = Self::from_bits_retain(0xffff << 32);
    const DRAW: Self = Self::from_bits_retain(0xff << 24);
    const COORDINATES: Self = Self::UV0.union(Self::UV1).union(Self::MAPPED);

    /// The flag of the map in a material's texture slot.
    pub(crate) fn map(slot: usize) -> Self {
        Self::from_bits_retain(1 << slot)
    }

    pub(crate) fn when(self, condition: bool) -> Self {
        if condition { self } else { Self::empty() }
    }

    pub(crate) fn names(self) -> Vec<&'static str> {
        self.iter_names().map(|(name, _)| name).collect()
    }

    /// What a draw with these traits needs in a colour pass with the flags `pass`.
    pub(crate) fn shaded(self, pass: Self) -> Self {
        if pass.contains(Self::TINT) {
            self & (Self::DRAW | Self::NORMALS | Self::DOUBLE_SIDED) | (pass - Self::LIGHT)
        } else if self.contains(Self::UNLIT) {
            self & (Self::DRAW | Self::UNLIT | Self::MASK | Self::BLEND) | self.base_color() | (pass - Self::LIGHT)
        } else {
            self | Self::LIT | (pass - Self::FIELD.when(!self.is_traced()))
        }
    }

    /// What it needs in a pass that measures. A blended surface counts wherever it is not wholly transparent.
    pub(crate) fn measured(self, pass: Self) -> Self {
        let pass = pass - Self::FIELD.when(!self.is_traced());
        let mut needs = self & Self::DRAW | pass;
        if self.intersects(Self::MASK | Self::BLEND) {
            needs |= Self::MASK | self.base_color();
        }
        if pass.intersects(Self::WRITES_NORMAL | Self::WRITES_SURFACE | Self::FIELD) {
            needs |= self & (Self::NORMALS | Self::DOUBLE_SIDED);
        }
        if pass.contains(Self::WRITES_NORMAL) && self.contains(Self::NORMAL_MAP) {
            needs |= self & (Self::NORMAL_MAP | Self::TANGENTS | Self::COORDINATES);
        }
        needs
    }

    /// Whether ambient occlusion and shadows are traced from its pixels.
    pub(crate) fn is_traced(self) -> bool {
        self.contains(Self::TRIANGLES) && !self.contains(Self::BLEND)
    }

    fn base_color(self) -> Self {
        self & (Self::COLORS | (Self::BASE_MAP | Self::COORDINATES).when(self.contains(Self::BASE_MAP)))
    }
}
