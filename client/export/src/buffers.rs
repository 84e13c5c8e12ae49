//! Reads the buffers of assets. Blobs are downloaded before anything is written.

use glam::Quat;
use oriel_proto::v1::{self, buffer::Source};

pub(crate) fn bytes_of(buffer: &Option<v1::Buffer>) -> &[u8] {
    match buffer.as_ref().and_then(|buffer| buffer.source.as_ref()) {
        Some(Source::Data(bytes)) => bytes,
        _ => &[],
    }
}

pub(crate) fn floats_of(buffer: &Option<v1::Buffer>) -> Vec<f32> {
    bytemuck::pod_collect_to_vec(bytes_of(buffer))
}

pub(crate) fn vertex_count(primitive: &v1::Primitive) -> usize {
    bytes_of(&primitive.positions).len() / size_of::<[f32; 3]>()
}

/// One that is a unit already keeps its bits, so that the picture is exactly the same.
pub(crate) fn unit(rotation: Quat) -> Quat {
    match rotation.is_normalized() && rotation.to_array().iter().all(|part| part.abs() <= 1.0) {
        true => rotation,
        false => {
            Some(rotation.as_dquat().normalize().as_quat()).filter(|unit| unit.is_finite()).unwrap_or(Quat::IDENTITY)
        }
    }
}
