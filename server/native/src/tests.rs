//! Tests of what no client can see or cause. The pictures are tested end to end.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use glam::{Vec2, Vec3, Vec4};
use oriel_packet::{ANTIALIASING_SAMPLES, Faces, Phase};
use oriel_render::{Unsupervised, trial_packet};
use oriel_scene::{AlphaMode, Background, Camera, Geometry, Lens, Material, Projection};

use super::*;

const SIZE: [u32; 2] = [150, 70];

/// Unlit white triangles on black, seen from the origin. Where their alpha is below one they are blended.
fn packet_of(positions: &[Vec3], indices: &[u32], lens: Lens, alpha: f32) -> FramePacket {
    let mut packet = trial_packet();
    let projection = Projection { lens, near: Some(0.5), ..Default::default() };
    packet.main.camera = Camera::new(Vec3::ZERO, glam::Quat::IDENTITY, projection, SIZE[0], SIZE[1]);
    packet.view.options.background = Background::Color(Vec4::ZERO);
    let draw = &mut packet.main.draws[0];
    let alpha_mode = if alpha < 1.0 { AlphaMode::Blend } else { AlphaMode::Opaque };
    let material =
        Material { base_color: Vec4::ONE.with_w(alpha), unlit: true, alpha_mode, ..Material::neutral_grey() };
    (draw.phase, draw.faces) = (Phase::of(&material), Faces::Both);
    draw.surface.material = Arc::new(material);
    draw.geometry = Arc::new(Geometry::from_triangles(positions, indices).unwrap());
    packet
}

fn alphas(renderer: &Renderer, packet: &FramePacket) -> Vec<u8> {
    renderer.draw(packet, None, &Unsupervised).unwrap().images[0].1.iter().skip(3).step_by(4).copied().collect()
}

#[test]
fn a_triangle_covers_the_samples_that_the_top_left_rule_gives_it() {
    let (renderer, mut random) = (Renderer::default(), fastrand::Rng::with_seed(1));
    let size = Vec2::from(SIZE.map(|side| side as f32));
    for case in 0..300 {
        // The step is in subpixels. A coarse grid puts corners and edges right on samples.
        let (step, reach) = [(1, 60_000), (32, 900), (128, 300), (1, 1_500_000)][case % 4];
        let corners = [(); 3].map(|()| [(); 2].map(|()| random.i64(-reach / 4..reach) * step));
        let place = |[x, y]: [i64; 2]| {
            (Vec2::new(x as f32 / 256.0 - size.x / 2.0, size.y / 2.0 - y as f32 / 256.0)).extend(-1.0)
        };
        let mut packet = packet_of(&corners.map(place), &[0, 1, 2], Lens::Orthographic { height: size.y }, 1.0);
        packet.view.options.antialias = case % 3 == 0;
        let samples = if case % 3 == 0 { &ANTIALIASING_SAMPLES[..] } else { &[[0.5; 2]; 4] };

        let turn =
            |a: [i64; 2], b: [i64; 2], c: [i64; 2]| (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0]);
        let [a, b, c] = corners;
        let edges = if turn(a, b, c) > 0 { [(a, b), (b, c), (c, a)] } else { [(b, a), (c, b), (a, c)] };
        let is_inside = |point| {
            edges.iter().all(|&(from, to)| {
                let is_top_or_left = to[1] < from[1] || (to[1] == from[1] && to[0] > from[0]);
                turn(from, to, point) > 0 || (turn(from, to, point) == 0 && is_top_or_left)
            })
        };
        for (pixel, alpha) in (0..).zip(alphas(&renderer, &packet)) {
            let [x, y] = [pixel % SIZE[0], pixel / SIZE[0]].map(f64::from);
            let covered = samples.iter().filter(|at| is_inside([x + at[0], y + at[1]].map(|at| (at * 256.0) as i64)));
            assert_eq!(alpha, [0, 64, 128, 191, 255][covered.count()], "case {case}: {corners:?} at {x}, {y}");
        }
    }
}

#[test]
fn a_closed_mesh_round_the_eye_covers_every_sample_once_however_it_is_clipped() {
    let (renderer, mut random) = (Renderer::default(), fastrand::Rng::with_seed(2));
    for case in 0..60 {
        // The faces of an octahedron, each split at random points that keep it star-shaped about the eye.
        let rotation = glam::Quat::from_scaled_axis(Vec3::new(random.f32(), random.f32(), random.f32()) * 6.0);
        let axes = [Vec3::X, Vec3::Y, Vec3::Z, -Vec3::X, -Vec3::Y, -Vec3::Z];
        let mut positions: Vec<Vec3> =
            axes.iter().map(|&axis| rotation * axis * (4.0 + random.f32() * 900.0)).collect();
        let mut triangles: Vec<[u32; 3]> = (0..8).map(|n| [n % 2 * 3, 1 + n / 2 % 2 * 3, 2 + n / 4 * 3]).collect();
        for _ in 0..case * 3 {
            let [a, b, c] = triangles.swap_remove(random.usize(..triangles.len()));
            let middle: Vec3 = [a, b, c].map(|corner| positions[corner as usize].normalize()).into_iter().sum();
            let new = positions.len() as u32;
            positions.push(middle.normalize() * (4.0 + random.f32() * 50.0));
            triangles.extend([[a, b, new], [b, c, new], [c, a, new]]);
        }
        let lens = Lens::Perspective { fov_y: [1.0, 0.02][case % 2] };
        let mut packet = packet_of(&positions, triangles.as_flattened(), lens, 0.4);
        packet.view.options.antialias = case % 3 == 0;
        let wrong = alphas(&renderer, &packet).into_iter().filter(|&alpha| alpha != 102).count();
        assert_eq!(wrong, 0, "case {case}");
    }
}

/// Lets a frame go on a number of times, and refuses it memory.
struct Strict(AtomicU32);

impl Supervisor for Strict {
    fn proceed(&self) -> Result<(), RenderError> {
        let left = self.0.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(1));
        left.map(drop).map_err(|_| RenderError::Cancelled)
    }

    fn admit(&self, wanted: u64) -> Result<(), RenderError> {
        Err(RenderError::MemoryLimit { wanted, allowed: 0 })
    }
}

#[test]
fn a_frame_ends_between_tiles_once_nobody_waits_and_asks_before_it_takes_much_memory() {
    let (renderer, mut packet) = (Renderer::default(), trial_packet());
    let mut draw = |side, patience| {
        (packet.main.camera.width, packet.main.camera.height) = (side, side);
        renderer.draw(&packet, None, &Strict(AtomicU32::new(patience))).map(drop)
    };
    assert_eq!(draw(1024, 100), Err(RenderError::Cancelled));
    assert_eq!(draw(1024, u32::MAX), Ok(()));
    assert_eq!(draw(4096, u32::MAX), Err(RenderError::MemoryLimit { wanted: 64 << 20, allowed: 0 }));
    assert!(matches!(draw(1 << 20, u32::MAX), Err(RenderError::TooLarge { size: 1_048_576, .. })));
}

#[test]
fn assets_are_freed_with_their_last_holder() {
    let (renderer, packet) = (Renderer::default(), trial_packet());
    drop(renderer.draw(&packet, None, &Unsupervised).unwrap());
    renderer.trim();
    assert_eq!(renderer.assets.counts(), [1, 1, 0]);
    drop(packet);
    renderer.trim();
    assert_eq!(renderer.assets.counts(), [0; 3]);
}
