//! The table of what a clip can change, with the place of each in the protocol and in glTF.

use std::sync::LazyLock;

use glam::{Vec2, Vec3, Vec4};

use crate::{FactorSlot, MapSlot, TintSlot, v1};

/// What a channel of a clip changes. It is for Oriel's own crates, and gains cases in any release.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Property {
    Translation,
    Rotation,
    Scale,
    Weights,
    /// One of the weights.
    Weight(u8),
    Hidden,
    LightColor,
    Intensity,
    Range,
    InnerCone,
    OuterCone,
    FovY,
    OrthographicHeight,
    ZNear,
    ZFar,
    BaseColor,
    Metallic,
    Roughness,
    Emissive,
    EmissiveStrength,
    AlphaCutoff,
    NormalScale,
    OcclusionStrength,
    Factor(FactorSlot),
    Tint(TintSlot),
    MapOffset(MapSlot),
    MapRotation(MapSlot),
    MapScale(MapSlot),
}

/// The kind of glTF object that has a property.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Owner {
    Node,
    Light,
    Camera,
    Material,
}

impl Owner {
    pub const ALL: [Self; 4] = [Self::Node, Self::Light, Self::Camera, Self::Material];

    /// The JSON pointer of the list that holds such objects.
    pub const fn gltf_list(self) -> &'static str {
        match self {
            Self::Node => "/nodes",
            Self::Light => "/extensions/KHR_lights_punctual/lights",
            Self::Camera => "/cameras",
            Self::Material => "/materials",
        }
    }
}

struct PropertyRow {
    property: Property,
    owner: Owner,
    path: String,
    pointer: String,
    /// How many numbers a value has, or 0 if it may have any number.
    width: usize,
}

/// The rows are sorted by property. A property with two places in glTF has two rows, the usual one first.
static ROWS: LazyLock<Vec<PropertyRow>> = LazyLock::new(|| {
    use Owner::{Camera, Light, Material, Node};
    use Property::*;
    let mut rows = Vec::new();
    let mut add = |property, owner, path: &str, pointer: &str, width| {
        rows.push(PropertyRow { property, owner, path: path.into(), pointer: pointer.into(), width });
    };
    add(Translation, Node, "transform.translation", "/translation", 3);
    add(Rotation, Node, "transform.rotation", "/rotation", 4);
    add(Scale, Node, "transform.scale", "/scale", 3);
    add(Weights, Node, "morph.weights", "/weights", 0);
    (0..=u8::MAX).for_each(|n| add(Weight(n), Node, &format!("morph.weights.{n}"), &format!("/weights/{n}"), 1));
    add(Hidden, Node, "hidden", "/extensions/KHR_node_visibility/visible", 1);
    add(LightColor, Light, "light.color", "/color", 3);
    add(Intensity, Light, "light.intensity", "/intensity", 1);
    add(Range, Light, "light.range", "/range", 1);
    add(InnerCone, Light, "light.inner_cone_angle", "/spot/innerConeAngle", 1);
    add(OuterCone, Light, "light.outer_cone_angle", "/spot/outerConeAngle", 1);
    add(FovY, Camera, "camera.fov_y", "/perspective/yfov", 1);
    add(OrthographicHeight, Camera, "camera.orthographic_height", "/orthographic/ymag", 1);
    for lens in ["perspective", "orthographic"] {
        add(ZNear, Camera, "camera.z_near", &format!("/{lens}/znear"), 1);
        add(ZFar, Camera, "camera.z_far", &format!("/{lens}/zfar"), 1);
    }
    add(BaseColor, Material, "base_color", "/pbrMetallicRoughness/baseColorFactor", 4);
    add(BaseColor, Material, "base_color", "/extensions/KHR_materials_pbrSpecularGlossiness/diffuseFactor", 4);
    add(Metallic, Material, "metallic_factor", "/pbrMetallicRoughness/metallicFactor", 1);
    add(Roughness, Material, "roughness_factor", "/pbrMetallicRoughness/roughnessFactor", 1);
    add(Emissive, Material, "emissive_factor", "/emissiveFactor", 3);
    let strength = "/extensions/KHR_materials_emissive_strength/emissiveStrength";
    add(EmissiveStrength, Material, "emissive_strength", strength, 1);
    add(AlphaCutoff, Material, "alpha_cutoff", "/alphaCutoff", 1);
    add(NormalScale, Material, "normal_scale", "/normalTexture/scale", 1);
    add(OcclusionStrength, Material, "occlusion_strength", "/occlusionTexture/strength", 1);
    FactorSlot::ALL.into_iter().for_each(|slot| add(Factor(slot), Material, slot.field(), slot.gltf_pointer(), 1));
    TintSlot::ALL.into_iter().for_each(|slot| add(Tint(slot), Material, slot.field(), slot.gltf_pointer(), 3));
    for slot in MapSlot::ALL {
        for (property, name, width) in
            [(MapOffset(slot), "offset", 2), (MapRotation(slot), "rotation", 1), (MapScale(slot), "scale", 2)]
        {
            let pointer = format!("{}/extensions/KHR_texture_transform/{name}", slot.gltf_pointer());
            add(property, Material, &format!("{}.transform.{name}", slot.field()), &pointer, width);
        }
    }
    rows.sort_by_key(|row| row.property);
    rows
});

impl Property {
    /// The property that a path in `Channel.property` names.
    pub fn from_path(path: &str) -> Option<Self> {
        ROWS.iter().find(|row| row.path == path).map(|row| row.property)
    }

    /// The one at a JSON pointer within a glTF object.
    pub fn from_gltf(owner: Owner, pointer: &str) -> Option<Self> {
        ROWS.iter().find(|row| row.owner == owner && row.pointer == pointer).map(|row| row.property)
    }

    fn rows(self) -> &'static [PropertyRow] {
        &ROWS[ROWS.partition_point(|row| row.property < self)..ROWS.partition_point(|row| row.property <= self)]
    }

    pub fn path(self) -> &'static str {
        &self.rows()[0].path
    }

    pub fn owner(self) -> Owner {
        self.rows()[0].owner
    }

    /// The JSON pointers to the property within its owner, the usual one first.
    pub fn gltf_pointers(self) -> impl DoubleEndedIterator<Item = &'static str> {
        self.rows().iter().map(|row| row.pointer.as_str())
    }

    /// How many numbers a value has. `None` for the weights, which may be any number.
    pub fn width(self) -> Option<usize> {
        Some(self.rows()[0].width).filter(|&width| width > 0)
    }

    /// The map that a material must have for it to mean anything.
    pub fn map(self) -> Option<MapSlot> {
        match self {
            Self::MapOffset(slot) | Self::MapRotation(slot) | Self::MapScale(slot) => Some(slot),
            Self::NormalScale => Some(MapSlot::Normal),
            Self::OcclusionStrength => Some(MapSlot::Occlusion),
            Self::Factor(FactorSlot::ClearcoatNormalScale) => Some(MapSlot::ClearcoatNormal),
            _ => None,
        }
    }

    /// Sets it in a material, brought within its range, since a spline may overshoot.
    pub fn set_in(self, material: &mut v1::Material, value: &[f32]) {
        if self.map().is_some_and(|slot| material.map(slot).is_none()) {
            return;
        }
        let (share, amount) = (value[0].clamp(0.0, 1.0), value[0].max(0.0));
        let mut transform = |slot, change: &dyn Fn(&mut v1::TextureTransform)| {
            material.map_mut(slot).iter_mut().for_each(|map| change(map.transform.get_or_insert_default()));
        };
        match self {
            Self::MapOffset(slot) => transform(slot, &|by| by.offset = Some(Vec2::from_slice(value).into())),
            Self::MapRotation(slot) => transform(slot, &|by| by.rotation = value[0]),
            Self::MapScale(slot) => transform(slot, &|by| by.scale = Some(Vec2::from_slice(value).into())),
            Self::BaseColor => material.base_color = Some(Vec4::from_slice(value).clamp(Vec4::ZERO, Vec4::ONE).into()),
            Self::Metallic => material.metallic_factor = share,
            Self::Roughness => material.roughness_factor = Some(share),
            Self::Emissive => material.emissive_factor = Some(Vec3::from_slice(value).max(Vec3::ZERO).into()),
            Self::EmissiveStrength => material.emissive_strength = Some(amount),
            Self::AlphaCutoff => material.alpha_cutoff = Some(amount),
            Self::NormalScale => material.normal_scale = Some(value[0]),
            Self::OcclusionStrength => material.occlusion_strength = Some(share),
            Self::Factor(FactorSlot::Ior) if amount > 0.0 && amount < 1.0 => material.ior = Some(1.0),
            Self::Factor(slot) => {
                *material.factor_mut(slot) = Some(value[0].clamp(*slot.range().start(), *slot.range().end()));
            }
            Self::Tint(slot) => {
                let tint = Vec3::from_slice(value).clamp(Vec3::ZERO, Vec3::splat(*slot.range().end()));
                *material.tint_mut(slot) = Some(tint.into());
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Fields;

    #[test]
    fn each_property_of_a_material_changes_the_field_that_its_path_names() {
        for row in ROWS.iter().filter(|row| row.owner == Owner::Material) {
            let mut before = v1::Material::default();
            for slot in MapSlot::ALL {
                let transform = Some(v1::TextureTransform::default());
                *before.map_mut(slot) = Some(v1::TextureInfo { transform, ..Default::default() });
            }
            let mut after = before.clone();
            row.property.set_in(&mut after, &[0.25; 4][..row.width]);
            assert_eq!(Fields::of(&before).differences(&Fields::of(&after)), [row.path.as_str()]);
            assert_eq!(Property::from_gltf(row.owner, &row.pointer), Property::from_path(&row.path));
        }
    }
}
