use std::sync::Arc;

use glam::{Affine3A, Vec3};

use super::{DEFAULT_GRID, SMALL_GRID, job, random_transform, random_vector};
use crate::samples::{cuboid, quad, sphere};
use crate::{Clipmap, FieldJob, FieldSampler, Grid, Shape, Source, SourceSnapshot};

fn bits(texels: &[f32]) -> Vec<u32> {
    texels.iter().map(|texel| texel.to_bits()).collect()
}

fn fresh(job: &FieldJob) -> Vec<u32> {
    let mut sampler = FieldSampler::default();
    sampler.update(job);
    bits(sampler.cells().texels())
}

/// A job that is changed at random.
struct Churn {
    random: fastrand::Rng,
    shapes: [Arc<Shape>; 4],
    home: Vec3,
    job: FieldJob,
}

impl Churn {
    fn new(seed: u64, home: Vec3) -> Self {
        let shapes = [cuboid(Vec3::ONE), sphere(0.8, 10), quad(2.0), cuboid(Vec3::new(10.0, 0.025, 10.0))];
        let (random, job) = (fastrand::Rng::with_seed(seed), job(SMALL_GRID, home, &[]));
        let mut churn = Self { random, shapes: shapes.map(Shape::from_triangles), home, job };
        (0..20).for_each(|_| churn.place());
        churn
    }

    fn slot(&mut self) -> usize {
        self.random.usize(..24) * 37
    }

    fn place(&mut self) {
        let shape = Arc::clone(&self.shapes[self.random.usize(..4)]);
        let spread = if self.random.bool() { 4.0 } else { 30.0 };
        let position = self.home + random_vector(&mut self.random, spread);
        let (slot, transform) = (self.slot(), random_transform(&mut self.random, position));
        self.job.sources.set(slot, Some(Source::new(shape, transform)));
    }

    fn step(&mut self) {
        match self.random.u32(..12) {
            0..=3 => self.job.layout.center += random_vector(&mut self.random, 0.7),
            4 => self.job.layout.center = self.home + random_vector(&mut self.random, 25.0),
            5 => self.job.layout.center = self.home,
            6 | 7 => {
                let slot = self.slot();
                self.job.sources.set(slot, None);
            }
            8 => (0..30).for_each(|_| self.place()),
            _ => self.place(),
        }
    }
}

#[test]
fn any_sequence_of_changes_ends_bit_for_bit_as_a_fresh_composite() {
    for (seed, home) in [(1, Vec3::ZERO), (2, Vec3::splat(-33.3)), (3, Vec3::new(10_000.0, -3.0, -10_000.0))] {
        let mut churn = Churn::new(seed, home);
        let mut sampler = FieldSampler::default();
        for step in 0..60 {
            (0..churn.random.u32(1..3)).for_each(|_| churn.step());
            sampler.update(&churn.job);
            assert!(bits(sampler.cells().texels()) == fresh(&churn.job), "seed {seed}, step {step}");
        }
    }
}

#[test]
fn neither_thread_count_nor_instance_order_changes_a_bit() {
    let job = Churn::new(5, Vec3::ZERO).job;
    let on = |threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| fresh(&job));
    assert!(on(1) == on(5));
    let mut sources = SourceSnapshot::default();
    job.sources.iter().for_each(|(slot, source)| sources.set(1000 - slot, Some(source.clone())));
    assert!(fresh(&FieldJob { sources, ..job }) == fresh(&job));
}

#[test]
fn other_settings_start_afresh() {
    let mut job = Churn::new(6, Vec3::ZERO).job;
    let mut sampler = FieldSampler::default();
    for grid in [SMALL_GRID, Grid { cell_size: 0.5, ..SMALL_GRID }, Grid { levels: 1, resolution: 17, cell_size: 1.0 }]
    {
        job.layout.grid = grid;
        assert_eq!(sampler.update(&job).cells_computed, grid.cell_count());
        assert!(bits(sampler.cells().texels()) == fresh(&job));
    }
}

#[test]
fn only_uncovered_slabs_are_computed() {
    let mut job = job(DEFAULT_GRID, Vec3::splat(0.1), &[(quad(20.0), Affine3A::IDENTITY)]);
    let mut clipmap = Clipmap::default();
    let mut step_to = |x: f32| {
        job.layout.center.x = x;
        let stats = clipmap.advance(&job).1;
        assert_eq!(stats.cells_computed + stats.cells_reused, 4 * 64 * 64 * 64);
        (stats.composites, stats.cells_computed / (64 * 64))
    };
    assert_eq!(step_to(0.1), (1, 4 * 64));
    assert_eq!(step_to(0.1), (1, 0));
    assert_eq!(step_to(0.24), (1, 0));
    assert_eq!(step_to(0.26), (2, 1));
    assert_eq!(step_to(0.51), (3, 2));
    assert_eq!(step_to(0.01), (4, 3));
    assert_eq!(step_to(-0.01), (5, 4));
}

#[test]
fn an_edit_computes_only_the_cells_that_it_can_reach() {
    let mut job = job(DEFAULT_GRID, Vec3::ZERO, &[]);
    let mut clipmap = Clipmap::default();
    clipmap.advance(&job);
    let prop = Shape::from_triangles(cuboid(Vec3::splat(0.5)));
    let mut move_to = |x: f32| {
        job.sources.set(0, Some(Source::new(Arc::clone(&prop), Affine3A::from_translation(Vec3::X * x))));
        clipmap.advance(&job).1.cells_computed
    };
    assert_eq!(move_to(80.0), 0);
    assert_eq!(move_to(-500.0), 0);
    assert_eq!(move_to(0.0), 13u32.pow(3) + 2 * 11u32.pow(3) + 9u32.pow(3));
    assert_eq!(move_to(0.0), 0);
}
