//! One device, and everything that lives on it. When the device is lost, all of this is built anew.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::sync_channel;
use std::time::{Duration, Instant};

use oriel_render::shadow::ShadowCache;
use oriel_render::{ASSET_IDLE, Cache, RenderError, SCRATCH_IDLE, Variant};
use parking_lot::Mutex;

use crate::assets::Assets;
use crate::cover::cover_pipeline;
use crate::field::FieldPasses;
use crate::pipelines::Program;
use crate::scratch::Scratch;
use crate::slices::Pace;
use crate::{OpenError, Options, adapter, error, layouts, shader};

/// How long a pipeline outlives the geometry that it last drew, in case another world wants it.
const PIPELINE_GRACE: Duration = Duration::from_secs(30);
/// A device that takes longer than this over one slice of work is given up as lost.
const PATIENCE: Duration = Duration::from_secs(60);
/// How often drawing itself releases what is no longer needed.
const TRIM_INTERVAL: Duration = Duration::from_millis(500);

pub(crate) struct Gpu {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub subpixel_bits: u32,
    pub pace: Pace,
    pub limits: wgpu::Limits,
    pub frame_layout: wgpu::BindGroupLayout,
    pub pipelines: Cache<(Program, Variant), wgpu::RenderPipeline>,
    pub assets: Assets,
    pub scratch: Scratch,
    pub shadows: ShadowCache,
    field: Cache<(), FieldPasses>,
    /// By their shader's name.
    covers: Cache<&'static str, wgpu::RenderPipeline>,
    lost: Arc<AtomicBool>,
    trimmed: Mutex<Instant>,
}

impl Gpu {
    pub(crate) fn open(options: &Options) -> Result<Self, OpenError> {
        let (device, queue, subpixel_bits) = adapter::open(options)?;
        let lost = Arc::new(AtomicBool::new(false));
        let flag = lost.clone();
        device.set_device_lost_callback(move |reason, message| {
            flag.store(true, Ordering::Release);
            tracing::debug!(?reason, message, "the graphics device has ended");
        });
        // The default handler panics.
        device.on_uncaptured_error(Arc::new(|error| tracing::error!(%error, "graphics error outside a frame")));
        Ok(Self {
            subpixel_bits,
            pace: Pace::default(),
            limits: device.limits(),
            frame_layout: layouts::frame_layout(&device),
            pipelines: Cache::default(),
            assets: Assets::default(),
            scratch: Scratch::default(),
            field: Cache::default(),
            covers: Cache::default(),
            shadows: ShadowCache::default(),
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
        errors.into_iter().flatten().next().map_or(result, |error| Err(error::from_wgpu(error)))
    }

    pub(crate) fn submit(&self, encoder: wgpu::CommandEncoder) -> Result<wgpu::SubmissionIndex, RenderError> {
        let submission = self.queue.submit([encoder.finish()]);
        submission.ok_or_else(|| RenderError::Validation("the commands were not accepted".to_owned()))
    }

    /// Blocks until a submission has run.
    pub(crate) fn wait_for(&self, submission: wgpu::SubmissionIndex) -> Result<(), RenderError> {
        self.poll(wgpu::PollType::Wait { submission_index: Some(submission), timeout: Some(PATIENCE) })
    }

    fn poll(&self, kind: wgpu::PollType) -> Result<(), RenderError> {
        // wgpu panics when the driver reports a fault during a poll.
        match catch_unwind(AssertUnwindSafe(|| self.device.poll(kind))) {
            Ok(Ok(_)) if !self.is_lost() => Ok(()),
            Ok(Err(error)) if !self.is_lost() && !matches!(error, wgpu::PollError::Timeout) => {
                Err(RenderError::Validation(error.to_string()))
            }
            _ => {
                self.lost.store(true, Ordering::Release);
                Err(RenderError::DeviceLost)
            }
        }
    }

    pub(crate) fn field_passes(&self) -> Result<Arc<FieldPasses>, RenderError> {
        self.field.get_or_build((), Vec::new, || self.guarded(|| FieldPasses::new(&self.device)))
    }

    pub(crate) fn encode_pipeline(&self) -> Result<Arc<wgpu::RenderPipeline>, RenderError> {
        self.cover_pipeline("encode", layouts::encode_layout, layouts::ENCODED_FORMAT)
    }

    pub(crate) fn blur_pipeline(&self) -> Result<Arc<wgpu::RenderPipeline>, RenderError> {
        self.cover_pipeline("blur", layouts::blur_layout, layouts::COLOR_FORMAT)
    }

    fn cover_pipeline(
        &self,
        name: &'static str,
        layout: fn(&wgpu::Device) -> wgpu::BindGroupLayout,
        format: wgpu::TextureFormat,
    ) -> Result<Arc<wgpu::RenderPipeline>, RenderError> {
        let build = || {
            let module = shader::module(&self.device, name, &[""; 0])?;
            Ok(cover_pipeline(&self.device, name, &module, [&layout(&self.device)], format))
        };
        self.covers.get_or_build(name, Vec::new, || self.guarded(build))
    }

    pub(crate) fn trim(&self) {
        self.release(ASSET_IDLE, SCRATCH_IDLE);
    }

    pub(crate) fn trim_if_due(&self) {
        if self.trimmed.lock().elapsed() > TRIM_INTERVAL {
            self.trim();
        }
    }

    /// Runs `work`. If the device is full, frees all that no frame is using at this moment and tries once more.
    pub(crate) fn making_room<T>(&self, mut work: impl FnMut() -> Result<T, RenderError>) -> Result<T, RenderError> {
        match work() {
            Err(RenderError::OutOfMemory) => {
                self.release(Duration::ZERO, Duration::ZERO);
                self.poll(wgpu::PollType::Wait { submission_index: self.queue.submit([]), timeout: Some(PATIENCE) })?;
                work()
            }
            outcome => outcome,
        }
    }

    /// Reads the first `bytes` of a buffer once a submission has run.
    pub(crate) fn read<T>(
        &self,
        (buffer, bytes): (&wgpu::Buffer, u64),
        submission: &wgpu::SubmissionIndex,
        take: impl FnOnce(&[u8]) -> T,
    ) -> Result<T, RenderError> {
        let (slice, (sender, receiver)) = (buffer.slice(..bytes), sync_channel(1));
        slice.map_async(wgpu::MapMode::Read, move |result| drop(sender.send(result)));
        self.wait_for(submission.clone())?;
        let failed = |error: &dyn std::error::Error| RenderError::Validation(error.to_string());
        receiver.recv_timeout(PATIENCE).map_err(|error| failed(&error))?.map_err(|error| failed(&error))?;
        let taken = take(&slice.get_mapped_range().map_err(|error| failed(&error))?);
        buffer.unmap();
        Ok(taken)
    }

    fn release(&self, asset_idle: Duration, scratch_idle: Duration) {
        *self.trimmed.lock() = Instant::now();
        self.assets.trim(asset_idle);
        self.pipelines.trim_with_grace(asset_idle, PIPELINE_GRACE);
        self.scratch.trim(scratch_idle);
        self.shadows.trim();
        // wgpu frees memory only on submit or poll. A failure here shows in the next frame.
        let _ = self.poll(wgpu::PollType::Poll);
    }
}
