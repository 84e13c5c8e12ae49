//! One device: its errors, its queue, and the buffers that frames borrow.

pub(crate) mod scratch;
mod throughput;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::sync_channel;
use std::time::Duration;

use oriel_render::RenderError;

use self::scratch::Scratch;
use self::throughput::Throughput;
use crate::{OpenError, Options, adapter, error, layouts};

/// A device that takes longer than this over one slice of work is given up as lost.
const PATIENCE: Duration = Duration::from_secs(60);

pub(crate) struct Gpu {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub subpixel_bits: u32,
    pub throughput: Throughput,
    pub limits: wgpu::Limits,
    pub frame_layout: wgpu::BindGroupLayout,
    pub scratch: Scratch,
    lost: Arc<AtomicBool>,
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
            throughput: Throughput::default(),
            limits: device.limits(),
            frame_layout: layouts::frame_layout(&device),
            scratch: Scratch::default(),
            lost,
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

    /// Blocks until all that was asked of the device is done.
    pub(crate) fn wait_until_idle(&self) -> Result<(), RenderError> {
        self.poll(wgpu::PollType::Wait { submission_index: self.queue.submit([]), timeout: Some(PATIENCE) })
    }

    pub(crate) fn poll(&self, kind: wgpu::PollType) -> Result<(), RenderError> {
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
}
