use glam::{Affine3A, Vec3};

use super::{DEFAULT_GRID, SMALL_GRID, job, random_transform, random_vector};
use crate::samples::{cuboid, exact_distance, quad, sphere};
use crate::{FieldJob, FieldSampler};

/// Checks random points within `half_size` of the centre, and returns how many were within the band.
fn check(job: &FieldJob, half_size: f32, exact: impl Fn(Vec3) -> f32) -> usize {
    let mut random = fastrand::Rng::with_seed(4);
    let points: Vec<_> = (0..1500).map(|_| job.layout.center + random_vector(&mut random, half_size)).collect();
    let samples = FieldSampler::default().sample(job, &points);
    for (&point, sample) in points.iter().zip(&samples) {
        let exact = exact(point);
        if sample.saturated {
            assert!(exact / sample.distance >= 1.0, "{sample:?} is no bound of {exact} at {point}");
            assert_eq!(sample.distance.abs(), 4.0 * sample.cell_size);
        } else {
            assert!((sample.distance - exact).abs() <= sample.cell_size, "{sample:?} for {exact} at {point}");
        }
    }
    samples.iter().filter(|sample| !sample.saturated).count()
}

fn distance_to_box(point: Vec3, half_size: Vec3) -> f32 {
    let beyond = point.abs() - half_size;
    beyond.max(Vec3::ZERO).length() + beyond.max_element().min(0.0)
}

#[test]
fn a_sphere_matches_its_closed_form_at_the_origin_and_ten_kilometres_out() {
    for center in [Vec3::ZERO, Vec3::new(-10_000.0, 10_000.3, -7.7)] {
        let job = job(SMALL_GRID, center, &[(sphere(2.5, 48), Affine3A::from_translation(center))]);
        assert!(check(&job, 5.0, |point| point.distance(center) - 2.5) > 500);
    }
}

#[test]
fn a_thin_floor_and_a_lone_quad_are_there_at_every_offset() {
    for step in 0..6 {
        let offset = Vec3::splat(step as f32 * 0.05);
        let half_size = Vec3::new(10.0, 0.025, 10.0);
        let floor = job(SMALL_GRID, Vec3::ZERO, &[(cuboid(half_size), Affine3A::from_translation(offset))]);
        assert!(check(&floor, 11.0, |point| distance_to_box(point - offset, half_size)) > 300);
        let quad = job(SMALL_GRID, Vec3::ZERO, &[(quad(1.0), Affine3A::from_translation(offset))]);
        assert!(check(&quad, 2.0, |point| distance_to_box(point - offset, Vec3::new(1.0, 0.0, 1.0))) > 500);
    }
}

#[test]
fn any_transform_keeps_distance_and_sign() {
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..12 {
        let transform = random_transform(&mut random, Vec3::new(0.3, -0.2, 0.1));
        let triangles = cuboid(Vec3::splat(1.5));
        let placed: Vec<_> = triangles.iter().map(|t| t.map(|corner| transform.transform_point3(corner))).collect();
        let sign = |point| (transform.inverse().transform_point3(point).abs().max_element() - 1.5).signum();
        let job = job(SMALL_GRID, Vec3::ZERO, &[(triangles, transform)]);
        assert!(check(&job, 3.0, |point| sign(point) * exact_distance(point, &placed)) > 500);
    }
}

#[test]
fn rays_along_edges_and_through_corners_keep_their_sign() {
    let half_size = Vec3::new(1.0, 2.0, 2.0);
    let job = job(DEFAULT_GRID, Vec3::ZERO, &[(cuboid(half_size), Affine3A::IDENTITY)]);
    let cells = crate::layout::CellBox { min: glam::I64Vec3::splat(-10), end: glam::I64Vec3::splat(11) };
    let points: Vec<_> = cells.iter().map(|cell| cell.as_vec3() * 0.25).collect();
    for (point, sample) in points.iter().zip(FieldSampler::default().sample(&job, &points)) {
        let exact = distance_to_box(*point, half_size);
        assert!(sample.saturated && exact > 1.0 || (sample.distance - exact).abs() < 1e-4, "{sample:?} at {point}");
    }
}

#[test]
fn a_room_that_faces_inward_has_no_inside() {
    let room: Vec<_> = cuboid(Vec3::splat(2.0)).into_iter().map(|[a, b, c]| [a, c, b]).collect();
    let job = job(SMALL_GRID, Vec3::ZERO, &[(room, Affine3A::IDENTITY)]);
    assert!(check(&job, 3.0, |point| distance_to_box(point, Vec3::splat(2.0)).abs()) > 1000);
}

#[test]
fn overlapping_solids_give_the_least_of_their_distances() {
    let (ball, block) = (Vec3::X * 0.8, Vec3::new(1.5, 1.0, 2.0));
    let meshes = [(sphere(1.5, 24), Affine3A::from_translation(ball)), (cuboid(block), Affine3A::IDENTITY)];
    let exact = |point: Vec3| (point.distance(ball) - 1.5).min(distance_to_box(point, block));
    assert!(check(&job(SMALL_GRID, Vec3::ZERO, &meshes), 2.5, exact) > 1000);
}

#[test]
fn a_speck_and_a_flattened_solid_are_not_lost() {
    let speck = job(SMALL_GRID, Vec3::ZERO, &[(sphere(0.001, 8), Affine3A::from_translation(Vec3::splat(0.15)))]);
    assert!(check(&speck, 1.0, |point| point.distance(Vec3::splat(0.15))) > 500);
    let flat = Vec3::new(1.0, 0.0, 1.0);
    let flattened = job(SMALL_GRID, Vec3::ZERO, &[(cuboid(Vec3::ONE), Affine3A::from_scale(flat))]);
    assert!(check(&flattened, 1.5, |point| distance_to_box(point, flat)) > 500);
}

#[test]
fn the_gradient_points_away_from_the_surface() {
    let job = job(SMALL_GRID, Vec3::ZERO, &[(sphere(1.5, 24), Affine3A::IDENTITY)]);
    let mut random = fastrand::Rng::with_seed(6);
    let points: Vec<_> =
        (0..200).map(|i| random_vector(&mut random, 1.0).normalize() * (1.0 + i as f32 / 200.0)).collect();
    for (point, sample) in points.iter().zip(FieldSampler::default().sample(&job, &points)) {
        assert!(Vec3::from(sample.gradient.unwrap()).dot(point.normalize()) > 0.95, "{sample:?} at {point}");
    }
}

#[test]
fn nothing_is_claimed_beyond_the_coarsest_level() {
    let job = job(SMALL_GRID, Vec3::ZERO, &[(quad(100.0), Affine3A::IDENTITY)]);
    for sample in FieldSampler::default().sample(&job, &[Vec3::X * 50.0, Vec3::MAX]) {
        assert!(sample.saturated && sample.distance == 0.0);
    }
}

#[test]
fn extreme_transforms_leave_every_cell_finite() {
    let scales = [0.0, 1e-30, 1e12, 1e30, f32::MAX];
    let mut meshes = scales.map(|scale| (sphere(2.0, 4), Affine3A::from_scale(Vec3::splat(scale)))).to_vec();
    meshes.extend([(quad(1.0), Affine3A::from_translation(Vec3::MAX)), (Vec::new(), Affine3A::IDENTITY)]);
    meshes.push((quad(1.0), Affine3A::from_scale(Vec3::INFINITY)));
    for center in [Vec3::ZERO, Vec3::MAX, Vec3::MIN] {
        let mut sampler = FieldSampler::default();
        sampler.update(&job(SMALL_GRID, center, &meshes));
        assert!(sampler.cells().texels().iter().all(|texel| texel.abs() <= crate::BAND));
    }
}
