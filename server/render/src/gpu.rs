//! One device, and everything that lives on it. When the device is lost, all of this is built anew.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::assets::Assets;
use crate::cache::Cache;
use crate::field::FieldPasses;
use crate::pipelines::Program;
use crate::scratch::Scratch;
use crate::variant::Variant;
use crate::{OpenError, Options, RenderError, adapter, layouts};

/// How long an asset that a world still holds stays on the device without being drawn.
const ASSET_IDLE: Duration = Duration::from_secs(600);
/// How long spare targets and buffers are kept.
const SCRATCH_IDLE: Duration = Duration::from_secs(5);
/// How often drawing itself releases what is no longer needed.
const TRIM_INTERVAL: Duration = Duration::from_millis(500);

pub(crate) struct Gpu {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub software: bool,
    pub limits: wgpu::Limits,
    pub frame_layout: wgpu::BindGroupLayout,
    pub pipelines: Cache<(Program, Variant), wgpu::RenderPipeline>,
    pub assets: Assets,
    pub scratch: Scratch,
    field: Cache<(), FieldPasses>,
    lost: Arc<AtomicBool>,
    trimmed: Mutex<Instant>,
}

impl Gpu {
    pub(crate) fn open(options: &Options) -> Result<Self, OpenError> {
        let (device, queue) = adapter::open(options)?;
        let lost = Arc::new(AtomicBool::new(false));
        let flag = lost.clone();
        device.set_device_lost_callback(move |reason, message| {
            flag.store(true, Ordering::Release);
            tracing::debug!(?reason, message, "the graphics device has ended");
        });
        // The default handler panics.
        device.on_uncaptured_error(Arc::new(|error| tracing::error!(%error, "graphics error outside a frame")));
        Ok(Self {
            software: adapter::is_software(&device.adapter_info()),
            limits: device.limits(),
            frame_layout: layouts::frame_layout(&device),
            pipelines: Cache::default(),
            assets: Assets::default(),
            scratch: Scratch::default(),
            field: Cache::default(),
            lost,
            trimmed: Mutex::new(Instant::now()),
            device,
            queue,
        })
    }

    pub(crate) fn is_lost(&self) -> bool {
        self.lost.load(Ordering::Acquire)
    }

    pub(crate) fn destroy(&self) {
        self.lost.store(true, Ordering::Release);
        self.device.destroy();
    }

    /// Runs `work`, and fails if the device objects to anything that this thread asks of it meanwhile.
    pub(crate) fn guarded<T>(&self, work: impl FnOnce() -> Result<T, RenderError>) -> Result<T, RenderError> {
        let internal = self.device.push_error_scope(wgpu::ErrorFilter::Internal);
        let validation = self.device.push_error_scope(wgpu::ErrorFilter::Validation);
        let memory = self.device.push_error_scope(wgpu::ErrorFilter::OutOfMemory);
        let result = work();
        let errors = [memory, validation, internal].map(|scope| pollster::block_on(scope.pop()));
        if self.is_lost() {
            return Err(RenderError::DeviceLost);
        }
        errors.into_iter().flatten().next().map_or(result, |error| Err(error.into()))
    }

    /// Blocks until a submission has run.
    pub(crate) fn wait_for(&self, submission: wgpu::SubmissionIndex) -> Result<(), RenderError> {
        self.poll(wgpu::PollType::Wait { submission_index: Some(submission), timeout: None })
    }

    fn poll(&self, kind: wgpu::PollType) -> Result<(), RenderError> {
        // wgpu panics when the driver reports a fault during a poll.
        match catch_unwind(AssertUnwindSafe(|| self.device.poll(kind))) {
            Ok(Ok(_)) if !self.is_lost() => Ok(()),
            Ok(Err(error)) if !self.is_lost() => Err(RenderError::Validation(error.to_string())),
            _ => {
                self.lost.store(true, Ordering::Release);
                Err(RenderError::DeviceLost)
            }
        }
    }

    pub(crate) fn field_passes(&self) -> Result<Arc<FieldPasses>, RenderError> {
        self.field.get_or_build((), Vec::new, || self.guarded(|| FieldPasses::new(&self.device, self.software)))
    }

    pub(crate) fn trim(&self) {
        self.release(ASSET_IDLE, SCRATCH_IDLE);
    }

    pub(crate) fn trim_if_due(&self) {
        if self.trimmed.lock().elapsed() > TRIM_INTERVAL {
            self.trim();
        }
    }

    /// Releases everything that no frame is using at this moment.
    pub(crate) fn release_all(&self) {
        self.release(Duration::ZERO, Duration::ZERO);
        let _ = self.poll(wgpu::PollType::Wait { submission_index: self.queue.submit([]), timeout: None });
    }

    fn release(&self, asset_idle: Duration, scratch_idle: Duration) {
        *self.trimmed.lock() = Instant::now();
        self.assets.trim(asset_idle);
        self.scratch.trim(scratch_idle);
        // wgpu frees memory only on submit or poll. A failure here shows in the next frame.
        let _ = self.poll(wgpu::PollType::Poll);
    }
}
