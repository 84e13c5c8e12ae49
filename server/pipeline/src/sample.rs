//! Reads the distance field on the CPU.

use std::sync::Arc;

use glam::Vec3;
use oriel_field::{FieldJob, FieldSampler};
use oriel_proto::v1;
use oriel_scene::{At, Error, Limits};
use parking_lot::Mutex;

use crate::Pipeline;

/// Points, with the field's sources at one revision.
pub struct SampleTask {
    sampler: Arc<Mutex<FieldSampler>>,
    job: FieldJob,
    points: Vec<Vec3>,
}

impl Pipeline {
    /// Samples a clipmap around `center`.
    pub fn sample_field(&mut self, center: Vec3, points: Vec<Vec3>) -> Result<SampleTask, Error> {
        self.settle();
        check_point(center).at("center")?;
        for (index, &point) in points.iter().enumerate() {
            check_point(point).at(format_args!("points[{index}]"))?;
        }
        let settings = self.world.settings().field;
        let job = self.field().job(settings, center);
        Ok(SampleTask { sampler: self.sampler.clone(), job, points })
    }

    /// Frees the clipmap of the last samples, and the meshes that it holds.
    pub fn discard_sampler(&mut self) {
        self.sampler = Arc::default();
    }
}

impl SampleTask {
    /// Slow when cells must be composited first.
    pub fn run(self) -> Vec<v1::FieldSample> {
        self.sampler.lock().sample(&self.job, &self.points)
    }
}

pub(crate) fn check_point(point: Vec3) -> Result<Vec3, Error> {
    match point.to_array().into_iter().zip(["x", "y", "z"]).find(|(x, _)| x.is_nan() || x.abs() > Limits::COORDINATE) {
        Some((value, axis)) => {
            let limit = Limits::COORDINATE;
            Err(Error::invalid(format_args!("must be a number from -{limit} to {limit}, not {value}")).at(axis))
        }
        None => Ok(point),
    }
}
