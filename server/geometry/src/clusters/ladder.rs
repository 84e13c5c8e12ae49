//! Cuts of even detail, made ahead of time. Small instances take one by a look-up, and those on one rung share a draw.

use std::sync::Arc;

use super::{Cut, Hierarchy};

/// Larger cuts are made for each instance, which also culls their clusters.
const MOST_TRIANGLES: u32 = 2048;

/// The cut that opens exactly the groups with an error above `error`.
#[derive(Debug)]
pub(super) struct Rung {
    error: f32,
    cut: Cut,
}

pub(super) fn build(hierarchy: &Hierarchy) -> Vec<Rung> {
    let mut errors: Vec<f32> = hierarchy.groups.iter().map(|group| group.error).filter(|e| e.is_finite()).collect();
    errors.push(0.0);
    errors.sort_unstable_by(|a, b| b.total_cmp(a));
    errors.dedup();
    (errors.into_iter().zip(0..))
        .map(|(error, rung)| {
            let mut clusters = Vec::new();
            let triangles = hierarchy.walk(|group| group.error > error, |_| true, |_| true, &mut clusters);
            Rung { error, cut: Cut { clusters: Arc::from(clusters), triangles, rung: Some(rung) } }
        })
        .take_while(|rung| rung.cut.triangles <= MOST_TRIANGLES)
        .collect()
}

/// The coarsest cut on the ladder whose error is at most `allowed`.
pub(super) fn find(ladder: &[Rung], allowed: f32) -> Option<&Cut> {
    ladder.get(ladder.partition_point(|rung| rung.error > allowed)).map(|rung| &rung.cut)
}
