//! Tests on a real device of what no client can see or cause. The pictures are tested end to end.

use std::sync::Arc;
use std::time::Duration;

use glam::Vec3;
use oriel_scene::Geometry;

use crate::pipelines::Program;
use crate::{Options, Renderer};
use oriel_render::Variant;
use oriel_render::{Frame, RenderError, Unsupervised, trial_packet};

fn renderer() -> Renderer {
    Renderer::open(&Options::default()).unwrap()
}

fn trial_frame(renderer: &Renderer) -> Frame {
    renderer.draw(&trial_packet(), None, &Unsupervised).unwrap().wait().unwrap()
}

#[test]
fn shaders_link_and_validate_with_any_mix_of_flags() {
    let pipelines = &renderer().resident().unwrap().pipelines;
    let mut random = fastrand::Rng::with_seed(11);
    let in_bits = |bits: u128| Variant::from_bits_truncate(bits) - Variant::from_bits_retain(0xffff_ffff << 64);
    for _ in 0..24 {
        let traits = (in_bits(random.u128(..) & (0x8fff_ffff | !0 << 96))
            | Variant::from_bits_retain(random.u128(..)) & Variant::MAPS)
            - Variant::LIT
            - Variant::UNLIT.when(random.bool());
        // The ground is always lit.
        let traits = traits - Variant::GROUND.when(traits.contains(Variant::UNLIT));
        let (maps, camera) = (traits & Variant::MAPS, Variant::ORTHOGRAPHIC.when(random.bool()));
        let color = camera | Variant::MULTISAMPLE.when(random.bool()) | Variant::LINEAR.when(random.bool());
        let light = in_bits(random.u128(..)) & Variant::LIGHT;
        let outputs = in_bits(random.u128(..)) & (Variant::WRITES_NORMAL | Variant::WRITES_OCCLUSION | Variant::FIELD);
        let outputs = outputs | Variant::SHADOWS.when(outputs.contains(Variant::WRITES_OCCLUSION) && random.bool());
        let measuring = if random.u8(..4) == 0 { Variant::WRITES_SURFACE } else { Variant::WRITES_ID | outputs };
        let programs = [
            (Program::Shade { maps }, traits.shaded(color | light | Variant::TINT.when(random.u8(..6) == 0))),
            (Program::Measure { maps }, traits.measured(camera | measuring)),
            (Program::Measure { maps }, traits.measured(camera | Variant::MULTISAMPLE)),
        ];
        for (program, variant) in programs {
            pipelines
                .program(program, variant, None)
                .unwrap_or_else(|error| panic!("{program:?}, {variant:?}: {error}"));
        }
    }
    for flags in [Variant::empty(), Variant::ENVIRONMENT_COLOR | Variant::ORTHOGRAPHIC, Variant::ENVIRONMENT_MAP] {
        pipelines.program(Program::Backdrop, flags | Variant::PBR_NEUTRAL, None).unwrap();
        pipelines.program(Program::Overlay, flags | Variant::HIDDEN.when(flags.is_empty()), None).unwrap();
    }
}

#[test]
fn a_lost_device_fails_the_frame_in_flight_and_is_built_again() {
    let renderer = renderer();
    let before = trial_frame(&renderer);
    assert_ne!(before.images[0].1[..4], before.images[0].1[4 * (16 * 6 + 9)..][..4], "the triangle shows");
    let in_flight = renderer.draw(&trial_packet(), None, &Unsupervised).unwrap();
    renderer.destroy_device();
    renderer.trim();
    assert_eq!(in_flight.wait().unwrap_err(), RenderError::DeviceLost);
    assert_eq!(trial_frame(&renderer).images, before.images);
    assert_eq!(renderer.devices_lost(), 1);
}

#[test]
fn an_upload_that_the_device_refuses_is_an_error_and_no_panic() {
    let gpu = &renderer().resident().unwrap().gpu;
    let upload = |usage| gpu.guarded(|| Ok(crate::upload::buffer_with(&gpu.device, "test", &[7; 16], usage)));
    assert!(matches!(upload(wgpu::BufferUsages::empty()), Err(RenderError::Validation(_))));
    upload(wgpu::BufferUsages::UNIFORM).unwrap();
    gpu.destroy();
    assert_eq!(upload(wgpu::BufferUsages::UNIFORM).unwrap_err(), RenderError::DeviceLost);
}

#[test]
fn a_validation_error_fails_one_call_and_no_other() {
    let renderer = renderer();
    let before = trial_frame(&renderer);
    let gpu = &renderer.resident().unwrap().gpu;
    let in_flight = renderer.draw(&trial_packet(), None, &Unsupervised).unwrap();
    let refused = gpu.scratch_buffer("test", 16, wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::VERTEX);
    assert!(matches!(refused, Err(RenderError::Validation(_))));
    assert_eq!(in_flight.wait().unwrap().images, before.images);
    assert_eq!(trial_frame(&renderer).images, before.images);
}

#[test]
fn a_frame_beyond_the_adapter_is_refused_by_name() {
    let renderer = renderer();
    let mut packet = trial_packet();
    packet.main.camera.width = 1 << 20;
    let refused = renderer.draw(&packet, None, &Unsupervised).map(drop).unwrap_err();
    assert!(matches!(refused, RenderError::TooLarge { size: 1_048_576, .. }), "{refused}");
}

#[test]
fn a_frame_that_nobody_waits_for_leaves_its_buffers_usable() {
    let renderer = renderer();
    let before = trial_frame(&renderer);
    drop(renderer.draw(&trial_packet(), None, &Unsupervised).unwrap());
    assert_eq!(trial_frame(&renderer).images, before.images);
}

#[test]
fn a_pipeline_goes_once_its_geometry_has_and_nothing_else_has_wanted_it() {
    let (renderer, packet) = (renderer(), trial_packet());
    drop(renderer.draw(&packet, None, &Unsupervised).unwrap().wait().unwrap());
    let pipelines = &renderer.resident().unwrap().pipelines.programs;
    let count_after = |grace| {
        pipelines.trim_with_grace(Duration::MAX, grace);
        pipelines.count()
    };
    assert_eq!(count_after(Duration::ZERO), 1);
    drop(packet);
    assert_eq!([Duration::MAX, Duration::ZERO].map(count_after), [1, 0]);
}

#[test]
fn work_is_tried_once_more_on_a_full_device() {
    let (resident, mut tries) = (renderer().resident().unwrap(), 0);
    let outcome = resident.making_room::<()>(|| {
        tries += 1;
        Err(RenderError::OutOfMemory)
    });
    assert_eq!((outcome, tries), (Err(RenderError::OutOfMemory), 2));
}

#[test]
fn geometry_spreads_over_buffers_and_is_freed_with_its_last_holder() {
    let renderer = renderer();
    let expected = trial_frame(&renderer);
    // Unused vertices make each copy of the triangle 6 MB, and one of them larger than a shared buffer.
    let padded = |vertices: usize| {
        let mut positions = vec![Vec3::ZERO; vertices - 3];
        positions.extend([Vec3::ZERO, Vec3::X, Vec3::Y].map(|corner| corner - Vec3::Z));
        Arc::new(Geometry::from_triangles(&positions, &[3, 2, 1].map(|back| vertices as u32 - back)).unwrap())
    };
    let packets = [500_000, 500_001, 500_002, 500_003, 500_004, 2_000_000].map(|vertices| {
        let mut packet = trial_packet();
        packet.main.draws[0].geometry = padded(vertices);
        packet
    });
    for packet in packets.iter().chain(&packets) {
        assert_eq!(renderer.draw(packet, None, &Unsupervised).unwrap().wait().unwrap().images, expected.images);
    }
    let counts = || {
        renderer.trim();
        renderer.resident().unwrap().assets.counts()
    };
    assert_eq!(counts(), [6, 1, 0, 3]);
    drop(packets);
    assert_eq!(counts(), [0; 4]);
}
