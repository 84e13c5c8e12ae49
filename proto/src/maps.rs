//! The one table of a material's maps.

use crate::v1;

macro_rules! map_slots {
    ($($slot:ident: $field:ident, $gltf:literal, srgb: $srgb:literal;)*) => {
        /// A place in a material that can hold a map. It is for Oriel's own crates, and gains variants in any release.
        #[doc(hidden)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum MapSlot {
            $(#[doc = concat!("`", stringify!($field), "`.")] $slot,)*
        }

        impl MapSlot {
            /// How many slots there are.
            pub const COUNT: usize = [$(Self::$slot),*].len();
            /// Every slot, in the order of their numbers.
            pub const ALL: [Self; Self::COUNT] = [$(Self::$slot),*];

            /// The name of its field in [`v1::Material`].
            pub const fn field(self) -> &'static str {
                match self { $(Self::$slot => stringify!($field),)* }
            }

            /// Where it is in a glTF material, as a JSON pointer.
            pub const fn gltf_pointer(self) -> &'static str {
                match self { $(Self::$slot => $gltf,)* }
            }

            /// Whether its image holds sRGB colours, and not linear data.
            pub const fn is_srgb(self) -> bool {
                match self { $(Self::$slot => $srgb,)* }
            }
        }

        #[doc(hidden)]
        impl v1::Material {
            /// The map in a slot.
            pub fn map(&self, slot: MapSlot) -> Option<&v1::TextureInfo> {
                match slot { $(MapSlot::$slot => self.$field.as_ref(),)* }
            }

            /// The field of a slot.
            pub fn map_mut(&mut self, slot: MapSlot) -> &mut Option<v1::TextureInfo> {
                match slot { $(MapSlot::$slot => &mut self.$field,)* }
            }
        }
    };
}

map_slots! {
    BaseColor: base_color_texture, "/pbrMetallicRoughness/baseColorTexture", srgb: true;
    MetallicRoughness: metallic_roughness_texture, "/pbrMetallicRoughness/metallicRoughnessTexture", srgb: false;
    Normal: normal_texture, "/normalTexture", srgb: false;
    Occlusion: occlusion_texture, "/occlusionTexture", srgb: false;
    Emissive: emissive_texture, "/emissiveTexture", srgb: true;
}
