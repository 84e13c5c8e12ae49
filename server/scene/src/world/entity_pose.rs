//! What a clip makes of one entity's components.

use std::f32::consts::{FRAC_PI_2, PI};

use glam::{Quat, Vec3, Vec4};
use oriel_proto::{Owner, Property, v1};

use super::Changed;
use crate::{Entity, Lens, Light, LightKind, Projection};

/// The least that a length or an angle of a camera or a light can be.
const LEAST: f32 = 1e-6;

#[derive(PartialEq)]
pub(super) struct EntityPose {
    pub transform: v1::Transform,
    pub hidden: bool,
    pub light: Option<Light>,
    pub camera: Option<Projection>,
    pub weights: Vec<f32>,
}

impl EntityPose {
    pub fn at_rest(entity: &Entity, weights: &[f32]) -> Self {
        Self {
            transform: entity.transform().unwrap_or_default(),
            hidden: entity.hidden(),
            light: entity.light().copied(),
            camera: entity.camera().copied(),
            weights: weights.to_vec(),
        }
    }

    /// The flag that a change of a property raises. Weights raise none, since they show in the pose of the mesh.
    pub fn flag(property: Property) -> Changed {
        match property {
            Property::Translation | Property::Rotation | Property::Scale => Changed::TRANSFORM,
            Property::Hidden => Changed::HIDDEN,
            _ if property.owner() == Owner::Light => Changed::LIGHT,
            _ if property.owner() == Owner::Camera => Changed::CAMERA,
            _ => Changed::empty(),
        }
    }

    /// A value is brought within its range, and one for a component that the entity lacks is ignored.
    pub fn set(&mut self, property: Property, value: &[f32]) {
        let transform = &mut self.transform;
        match property {
            Property::Translation => {
                (transform.translation, transform.translation_offset) = (Some(Vec3::from_slice(value).into()), None);
            }
            Property::Rotation => {
                transform.rotation = Some(Quat::from_vec4(Vec4::from_slice(value).normalize_or(Vec4::W)).into());
            }
            Property::Scale => transform.scale = Some(Vec3::from_slice(value).into()),
            Property::Weights => value.clone_into(&mut self.weights),
            Property::Weight(target) => {
                self.weights.resize(self.weights.len().max(usize::from(target) + 1), 0.0);
                self.weights[usize::from(target)] = value[0];
            }
            Property::Hidden => self.hidden = value[0] != 0.0,
            _ => {
                self.light.iter_mut().for_each(|light| set_in_light(light, property, value));
                self.camera.iter_mut().for_each(|camera| set_in_camera(camera, property, value[0].max(LEAST)));
            }
        }
    }

    /// Puts right the values that are only valid together, once all of them are set.
    pub fn reconcile(&mut self) {
        if let Some(Light { kind: LightKind::Spot { inner, outer }, .. }) = &mut self.light {
            *inner = inner.min(*outer);
        }
        if let Some(Projection { near, far, .. }) = &mut self.camera {
            *far = far.max(near.unwrap_or(Projection::USUAL_NEAR).next_up());
        }
    }
}

fn set_in_light(light: &mut Light, property: Property, value: &[f32]) {
    match (property, &mut light.kind) {
        (Property::LightColor, _) => light.color = Vec3::from_slice(value).max(Vec3::ZERO),
        (Property::Intensity, _) => light.intensity = value[0].max(0.0),
        (Property::Range, _) => light.range = Some(value[0].max(LEAST)),
        (Property::InnerCone, LightKind::Spot { inner: angle, .. })
        | (Property::OuterCone, LightKind::Spot { outer: angle, .. }) => *angle = value[0].clamp(0.0, FRAC_PI_2),
        _ => {}
    }
}

fn set_in_camera(camera: &mut Projection, property: Property, value: f32) {
    match (property, &mut camera.lens) {
        (Property::FovY, Lens::Perspective { fov_y }) => *fov_y = value.min(PI.next_down()),
        (Property::OrthographicHeight, Lens::Orthographic { height }) => *height = value,
        (Property::ZNear, _) => camera.near = Some(value),
        (Property::ZFar, _) => camera.far = value,
        _ => {}
    }
}
