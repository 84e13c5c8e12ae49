//! Conversions to and from glam's types. They fill in defaults and check nothing.

use glam::{Affine3A, Quat, Vec2, Vec3, Vec4};

use crate::v1;

macro_rules! same_fields {
    ($name:ident, $build:path, $($field:ident),+) => {
        impl From<$name> for v1::$name {
            fn from(value: $name) -> Self {
                Self { $($field: value.$field),+ }
            }
        }

        impl From<v1::$name> for $name {
            fn from(value: v1::$name) -> Self {
                $build($(value.$field),+)
            }
        }
    };
}

same_fields!(Vec2, Vec2::new, x, y);
same_fields!(Vec3, Vec3::new, x, y, z);
same_fields!(Quat, Quat::from_xyzw, x, y, z, w);

impl From<Vec3> for v1::Color {
    fn from(rgb: Vec3) -> Self {
        Self { r: rgb.x, g: rgb.y, b: rgb.z, a: None }
    }
}

impl From<Vec4> for v1::Color {
    fn from(rgba: Vec4) -> Self {
        Self { a: Some(rgba.w), ..rgba.truncate().into() }
    }
}

impl From<v1::Color> for Vec4 {
    fn from(color: v1::Color) -> Self {
        Self::new(color.r, color.g, color.b, color.a.unwrap_or(1.0))
    }
}

impl From<v1::Transform> for Affine3A {
    fn from(transform: v1::Transform) -> Self {
        Self::from_scale_rotation_translation(
            transform.scale.map_or(Vec3::ONE, Vec3::from),
            transform.rotation.map_or(Quat::IDENTITY, |rotation| Quat::from(rotation).as_dquat().normalize().as_quat()),
            transform.exact_translation().as_vec3(),
        )
    }
}

/// Loses shear, and needs a matrix that can be inverted.
impl From<Affine3A> for v1::Transform {
    fn from(matrix: Affine3A) -> Self {
        let (scale, rotation, translation) = matrix.to_scale_rotation_translation();
        Self {
            translation: Some(translation.into()),
            rotation: Some(rotation.into()),
            scale: Some(scale.into()),
            translation_offset: None,
        }
    }
}

impl v1::Buffer {
    /// A buffer that carries its bytes.
    pub fn inline(data: impl Into<bytes::Bytes>) -> Self {
        Self { source: Some(v1::buffer::Source::Data(data.into())) }
    }

    /// A buffer whose bytes were uploaded.
    pub fn blob(id: crate::BlobId) -> Self {
        Self { source: Some(v1::buffer::Source::Blob(id.to_string())) }
    }
}

impl From<v1::op::Kind> for v1::Op {
    fn from(kind: v1::op::Kind) -> Self {
        Self { kind: Some(kind), ..Self::default() }
    }
}

impl From<v1::asset_ref::Kind> for v1::AssetRef {
    fn from(kind: v1::asset_ref::Kind) -> Self {
        Self { kind: Some(kind) }
    }
}
