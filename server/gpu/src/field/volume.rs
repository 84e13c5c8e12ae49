//! One clipmap's texture, and how it is kept up to date.

use glam::UVec3;
use oriel_field::{Clipmap, FieldJob, Grid, Layout};
use oriel_proto::v1;

use super::composite::Compositor;
use super::proxies::ResidentProxies;
use crate::gpu::Gpu;
use oriel_render::RenderError;
use oriel_render::Supervisor;

/// The distance field of one stream. It allocates nothing until it is first updated, and can then be moved to any
/// job of any world: only the cells that differ are computed.
#[derive(Default)]
pub struct FieldVolume {
    resident: Option<Box<Resident>>,
}

struct Resident {
    device: wgpu::Device,
    cells: wgpu::TextureView,
    clipmap: Clipmap,
    proxies: ResidentProxies,
}

impl FieldVolume {
    /// Makes it hold the field of `job`.
    pub(crate) fn update(
        &mut self,
        gpu: &Gpu,
        compositor: &Compositor,
        job: &FieldJob,
        supervisor: &dyn Supervisor,
    ) -> Result<v1::FieldStats, RenderError> {
        let device = &gpu.device;
        let grid = job.layout.grid;
        // Taken out, so that a failure leaves no clipmap that claims cells which were never computed.
        let mut resident = match self.resident.take().filter(|resident| resident.device == *device) {
            Some(resident) if resident.cells.texture().size() == extent(grid.texels()) => resident,
            Some(resident) => Box::new(Resident { cells: texture(device, &grid)?, ..*resident }),
            None => Box::new(Resident {
                device: device.clone(),
                cells: texture(device, &grid)?,
                clipmap: Clipmap::default(),
                proxies: ResidentProxies::default(),
            }),
        };
        let (update, stats) = resident.clipmap.advance(job);
        if !update.is_empty() {
            resident.proxies.admit(gpu, &update)?;
            compositor.run(gpu, (&update, &resident.proxies), &resident.cells, supervisor)?;
        }
        self.resident = Some(resident);
        Ok(stats)
    }

    /// The texture and where its levels are. The device that it was on may have been lost since the update.
    pub(super) fn on(&self, device: &wgpu::Device) -> Result<(&wgpu::TextureView, Layout), RenderError> {
        let resident = self.resident.as_ref().filter(|resident| resident.device == *device);
        resident.and_then(|resident| Some((&resident.cells, resident.clipmap.layout()?))).ok_or(RenderError::DeviceLost)
    }
}

fn texture(device: &wgpu::Device, grid: &Grid) -> Result<wgpu::TextureView, RenderError> {
    let limit = device.limits().max_texture_dimension_3d;
    RenderError::check_limit("the depth of the distance field's texture", grid.texels().z.into(), limit.into())?;
    let texture = device.create_texture(&wgpu::TextureDescriptor {
        label: Some("distance field"),
        size: extent(grid.texels()),
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D3,
        format: wgpu::TextureFormat::R32Float,
        usage: wgpu::TextureUsages::TEXTURE_BINDING
            | wgpu::TextureUsages::STORAGE_BINDING
            | wgpu::TextureUsages::COPY_SRC,
        view_formats: &[],
        texture_binding_view_dimension: None,
    });
    Ok(texture.create_view(&wgpu::TextureViewDescriptor::default()))
}

fn extent(size: UVec3) -> wgpu::Extent3d {
    wgpu::Extent3d { width: size.x, height: size.y, depth_or_array_layers: size.z }
}
