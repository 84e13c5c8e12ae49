//! Reads the distance field on the CPU.

use std::sync::Arc;
use std::time::Duration;

use glam::{DVec3, Vec3};
use oriel_field::{FieldJob, FieldSampler, Grid, Layout};
use oriel_proto::v1;
use oriel_scene::{Aabb, At, Error, Limits, check_seconds};
use parking_lot::Mutex;

use crate::Pipeline;
use crate::frame::{IsCancelled, cancellation, check_cancelled};

/// How long a task waits for another to finish before it asks again whether it is cancelled.
const PATIENCE: Duration = Duration::from_millis(20);

/// Points, with the field's sources at one revision.
pub struct SampleTask {
    sampler: Arc<Mutex<FieldSampler>>,
    job: FieldJob,
    points: Vec<Vec3>,
}

impl Pipeline {
    pub fn sample_field(&mut self, request: &v1::SampleFieldRequest) -> Result<SampleTask, Error> {
        let center = check_point(request.center.unwrap_or_default().into()).at("center")?;
        let parse = |(index, &point): (usize, &v1::Vec3)| check_point(point.into()).at(format_args!("points[{index}]"));
        let points = request.points.iter().enumerate().map(parse).collect::<Result<_, _>>()?;
        let time = check_seconds(request.time).at("time")?;

        let grid = Grid::new(self.world.settings().field, Grid::USUAL_CELL_SIZE);
        let region = Aabb::new(center, center).grown(grid.period() as f32 / 2.0 + grid.reach());
        self.pose_unbounded(time);
        self.pose(&self.visibility.rigs_in_box(&region).into_iter().collect(), time);
        let job = self.field()?.jobs(Layout { grid, center, anchor: DVec3::ZERO }, false).solid;
        Ok(SampleTask { sampler: self.sampler.clone(), job, points })
    }

    /// Frees the clipmap of the last samples, and the meshes that it holds.
    pub fn discard_sampler(&mut self) {
        self.sampler = Arc::default();
    }
}

impl SampleTask {
    /// Takes the samples. This is slow when cells must be composited first.
    pub fn run(self, is_cancelled: IsCancelled) -> Result<Vec<v1::FieldSample>, Error> {
        loop {
            check_cancelled(is_cancelled)?;
            if let Some(mut sampler) = self.sampler.try_lock_for(PATIENCE) {
                sampler.update_unless(&self.job, is_cancelled).ok_or_else(cancellation)?;
                return Ok(sampler.sample(&self.job, &self.points));
            }
        }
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
