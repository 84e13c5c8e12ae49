//! One clipmap's texture, and how it is kept up to date.

use glam::UVec3;
use oriel_field::{Cells, Clipmap, FieldJob, Grid, Layout, Update};
use oriel_proto::v1;

use super::composite::{Compositor, ResidentProxies};
use crate::RenderError;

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
    /// Used when the CPU composites.
    copy: Cells,
    /// Used when the device does.
    proxies: ResidentProxies,
}

impl FieldVolume {
    /// Composites with the shader if there is a `compositor`, and else with its twin.
    pub(super) fn update(
        &mut self,
        device: &wgpu::Device,
        queue: &wgpu::Queue,
        job: &FieldJob,
        compositor: Option<&Compositor>,
    ) -> Result<v1::FieldStats, RenderError> {
        let grid = job.layout.grid;
        // Taken out, so that a failure leaves no clipmap that claims cells which were never computed.
        let mut resident = match self.resident.take().filter(|resident| resident.device == *device) {
            Some(resident) if resident.cells.texture().size() == extent(grid.texels()) => resident,
            Some(resident) => Box::new(Resident { cells: texture(device, &grid)?, ..*resident }),
            None => Box::new(Resident {
                device: device.clone(),
                cells: texture(device, &grid)?,
                clipmap: Clipmap::default(),
                copy: Cells::default(),
                proxies: ResidentProxies::default(),
            }),
        };
        let (update, stats) = resident.clipmap.advance(job);
        match compositor {
            _ if update.is_empty() => {}
            Some(compositor) => compositor.run(device, queue, &update, &mut resident.proxies, &resident.cells)?,
            None => resident.composite_and_upload(queue, &update),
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

impl Resident {
    fn composite_and_upload(&mut self, queue: &wgpu::Queue, update: &Update) {
        self.copy.composite(update);
        let texture = self.cells.texture();
        let (width, height) = (texture.width(), texture.height());
        for texels in update.texel_boxes() {
            let UVec3 { x, y, z } = texels.min;
            let layout = wgpu::TexelCopyBufferLayout {
                offset: 4 * u64::from(x + width * (y + height * z)),
                bytes_per_row: Some(4 * width),
                rows_per_image: Some(height),
            };
            let target = wgpu::TexelCopyTextureInfo { origin: wgpu::Origin3d { x, y, z }, ..texture.as_image_copy() };
            queue.write_texture(target, bytemuck::cast_slice(self.copy.texels()), layout, extent(texels.size));
        }
    }
}

fn texture(device: &wgpu::Device, grid: &Grid) -> Result<wgpu::TextureView, RenderError> {
    let limit = device.limits().max_texture_dimension_3d;
    RenderError::check_limit("the depth of the distance field's texture", grid.texels().z.into(), limit.into())?;
    let copies = wgpu::TextureUsages::COPY_SRC | wgpu::TextureUsages::COPY_DST;
    let texture = device.create_texture(&wgpu::TextureDescriptor {
        label: Some("distance field"),
        size: extent(grid.texels()),
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D3,
        format: wgpu::TextureFormat::R32Float,
        usage: wgpu::TextureUsages::TEXTURE_BINDING | wgpu::TextureUsages::STORAGE_BINDING | copies,
        view_formats: &[],
        texture_binding_view_dimension: None,
    });
    Ok(texture.create_view(&wgpu::TextureViewDescriptor::default()))
}

fn extent(size: UVec3) -> wgpu::Extent3d {
    wgpu::Extent3d { width: size.x, height: size.y, depth_or_array_layers: size.z }
}
