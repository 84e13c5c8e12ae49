//! Tests the composite shader against its twin on the CPU.

use std::f32::consts::{PI, TAU};

use glam::{Affine3A, Quat, Vec3};
use oriel_field::{Clipmap, FieldJob, FieldSampler, Grid, Layout, Shape, Source, SourceSnapshot};

use super::FieldVolume;
use super::composite::STEPS_A_ROUND;
use super::proxies::ResidentProxies;
use crate::gpu::Gpu;
use crate::{Options, shader};
use oriel_render::{RenderError, Unsupervised};

/// The tolerance, in cells. The shader and its twin differ only in how they round.
const TOLERANCE: f32 = 1e-3;

fn sphere(rings: u32) -> Vec<[Vec3; 3]> {
    let point = |(ring, segment): (u32, u32)| {
        let (down, around) = (PI * ring as f32 / rings as f32, TAU * segment as f32 / (2 * rings) as f32);
        Vec3::new(down.sin() * around.cos(), down.cos(), down.sin() * around.sin())
    };
    let patch =
        |r, s| [[(r, s), (r, s + 1), (r + 1, s + 1)], [(r, s), (r + 1, s + 1), (r + 1, s)]].map(|t| t.map(point));
    (0..rings).flat_map(|ring| (0..2 * rings).flat_map(move |segment| patch(ring, segment))).collect()
}

fn empty_job(levels: u32, resolution: u32, center: Vec3) -> FieldJob {
    FieldJob {
        demand: None,
        sources: SourceSnapshot::default(),
        layout: Layout { grid: Grid { levels, resolution, cell_size: 0.25 }, center, anchor: Default::default() },
    }
}

/// Brings `volume` up to date, and reads its texture back.
fn texels(gpu: &Gpu, volume: &mut FieldVolume, job: &FieldJob) -> Vec<f32> {
    gpu.guarded(|| volume.update(gpu, &super::FieldPasses::new(&gpu.device)?.compositor, job, &Unsupervised)).unwrap();
    let texture = volume.on(&gpu.device).unwrap().0.texture();
    let (size, row_bytes) = (texture.size(), wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
    let buffer = gpu.device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: (row_bytes * size.height * size.depth_or_array_layers).into(),
        usage: wgpu::BufferUsages::COPY_DST | wgpu::BufferUsages::MAP_READ,
        mapped_at_creation: false,
    });
    let layout =
        wgpu::TexelCopyBufferLayout { offset: 0, bytes_per_row: Some(row_bytes), rows_per_image: Some(size.height) };
    let mut encoder = gpu.device.create_command_encoder(&wgpu::CommandEncoderDescriptor::default());
    encoder.copy_texture_to_buffer(
        texture.as_image_copy(),
        wgpu::TexelCopyBufferInfo { buffer: &buffer, layout },
        size,
    );
    encoder.map_buffer_on_submit(&buffer, wgpu::MapMode::Read, .., Result::unwrap);
    gpu.wait_for(gpu.queue.submit([encoder.finish()]).unwrap()).unwrap();
    let bytes = buffer.get_mapped_range(..).unwrap();
    let rows = bytes.chunks(row_bytes as usize).map(|row| &row[..4 * size.width as usize]);
    rows.flat_map(bytemuck::pod_collect_to_vec).collect()
}

fn twin(job: &FieldJob) -> Vec<f32> {
    let mut sampler = FieldSampler::default();
    sampler.update(job);
    sampler.cells().texels().to_vec()
}

fn assert_close(shader: &[f32], twin: &[f32]) {
    assert_eq!(shader.len(), twin.len());
    for (texel, (shader, twin)) in shader.iter().zip(twin).enumerate() {
        assert!((shader - twin).abs() <= TOLERANCE, "texel {texel} is {shader}, and the twin's is {twin}");
    }
}

#[test]
fn through_moves_and_edits_the_shader_equals_its_twin_and_a_fresh_composite() {
    let gpu = Gpu::open(&Options::default()).unwrap();
    let open =
        vec![[Vec3::NEG_X * 3.0, Vec3::Z * 3.0, Vec3::X * 3.0], [Vec3::Y, Vec3::ONE, Vec3::ONE], [Vec3::NEG_Y; 3]];
    let shapes = [sphere(2), sphere(6), open].map(Shape::from_triangles);
    let mut random = fastrand::Rng::with_seed(1);
    let mut vector = || Vec3::new(random.f32(), random.f32(), random.f32()) * 2.0 - 1.0;
    for home in [Vec3::splat(-1.0), Vec3::new(10_000.0, 3.0, -10_000.0)] {
        let mut job = empty_job(2, 18, home);
        let mut by_shader = FieldVolume::default();
        for step in 0..14 {
            let composited = texels(&gpu, &mut by_shader, &job);
            assert!(composited == texels(&gpu, &mut FieldVolume::default(), &job), "step {step}");
            assert_close(&composited, &twin(&job));

            let rotation = Quat::from_scaled_axis(vector() * 2.0);
            let transform = Affine3A::from_scale_rotation_translation(vector() * 2.5, rotation, home + vector() * 2.0);
            job.sources.set(step % 4, (step != 10).then(|| Source::new(shapes[step % 3].clone(), transform)));
            job.layout.center = home + vector() * if step == 6 { 30.0 } else { 0.8 };
        }
    }
}

#[test]
fn a_search_past_the_loop_limit_of_lavapipe_runs_to_its_end() {
    let gpu = Gpu::open(&Options::default()).unwrap();
    // From the centre of a shell every triangle is about as near as any other, so none is ruled out.
    let shell = Shape::from_triangles(sphere(48).into_iter().map(|[a, b, c]| [a, c, b]).collect());
    let mut job = empty_job(1, 8, Vec3::ZERO);
    for slot in 0..10 {
        let shrunk = Affine3A::from_scale(Vec3::splat(1.0 - 0.02 * slot as f32));
        job.sources.set(slot, Some(Source::new(shell.clone(), shrunk)));
    }
    let update = Clipmap::default().advance(&job).0;
    assert!(update.proxies().all(|proxy| 10 * proxy.triangles.len() > 65_535));
    assert!(update.batches().next().unwrap().bricks[0].steps > 4 * STEPS_A_ROUND);
    assert_close(&texels(&gpu, &mut FieldVolume::default(), &job), &twin(&job));
}

#[test]
fn a_volume_refills_itself_on_another_device_or_with_other_settings() {
    let gpus = [(); 2].map(|()| Gpu::open(&Options::default()).unwrap());
    let mut job = empty_job(2, 16, Vec3::ZERO);
    job.sources.set(0, Some(Source::new(Shape::from_triangles(sphere(4)), Affine3A::IDENTITY)));
    let mut volume = FieldVolume::default();
    assert_close(&texels(&gpus[0], &mut volume, &job), &twin(&job));
    assert_eq!(volume.on(&gpus[1].device).unwrap_err(), RenderError::DeviceLost);
    assert_close(&texels(&gpus[1], &mut volume, &job), &twin(&job));
    job.layout.grid.resolution = 21;
    assert_close(&texels(&gpus[1], &mut volume, &job), &twin(&job));
}

#[test]
fn only_new_meshes_are_uploaded_and_removed_ones_are_let_go() {
    let (gpu, mut proxies) = (Gpu::open(&Options::default()).unwrap(), ResidentProxies::default());
    let mut job = empty_job(1, 16, Vec3::ZERO);
    let mut admit = |job: &FieldJob| {
        let uploaded = gpu.guarded(|| proxies.admit(&gpu, &Clipmap::default().advance(job).0)).unwrap();
        (uploaded, proxies.buffers()[1].size())
    };
    let source = |rings| Some(Source::new(Shape::from_triangles(sphere(rings)), Affine3A::IDENTITY));
    job.sources.set(0, source(32));
    let (large, room) = admit(&job);
    assert_eq!(admit(&job), (0, room));
    job.sources.set(1, source(2));
    let (small, same_room) = admit(&job);
    assert!(small > 0 && 50 * small < large && same_room == room, "{small} bytes after {large}");
    job.sources.set(0, None);
    assert!(50 * admit(&job).1 < room);
}

#[test]
fn every_shader_is_valid() {
    let gpu = Gpu::open(&Options::default()).unwrap();
    let traces = [&[][..], &["AMBIENT"], &["SUN"], &["AMBIENT", "GLASS", "SUN"], &["LIGHTS"]]
        .map(|flags| ("field_trace", flags));
    for (root, flags) in traces.into_iter().chain([("field_composite", &[][..]), ("field_debug", &[])]) {
        gpu.guarded(|| shader::module(&gpu.device, root, flags)).unwrap();
    }
}
