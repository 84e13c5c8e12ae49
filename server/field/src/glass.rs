//! Gives glass its share of ambient occlusion.
//!
//! A distance cannot say how much a surface lets through. So glass is sorted by its opacity, and each grade that a
//! world has gets a field of its own.

use oriel_proto::v1;

use crate::clipmap::FieldJob;

/// Glass counts as the nearest of these, or as nothing if it is nearer to zero.
pub const GLASS_OPACITIES: [f32; 3] = [0.25, 0.5, 0.75];

/// One for each of [`GLASS_OPACITIES`].
pub type ByGrade<T> = [T; GLASS_OPACITIES.len()];

/// The place in [`GLASS_OPACITIES`] of a surface that is not solid.
pub fn grade_of(opacity: f32) -> Option<usize> {
    GLASS_OPACITIES.iter().rposition(|&grade| opacity >= grade - 0.5 * GLASS_OPACITIES[0])
}

/// One thing for what is solid, and one for each grade of glass that there is.
#[derive(Clone, Default)]
pub struct WithGlass<T> {
    pub solid: T,
    pub glass: ByGrade<Option<T>>,
}

impl<T> WithGlass<T> {
    pub fn map<U>(self, change: impl Fn(T) -> U) -> WithGlass<U> {
        WithGlass { solid: change(self.solid), glass: self.glass.map(|held| held.map(&change)) }
    }

    /// Returns each grade of glass that is present, with its opacity.
    pub fn grades(&self) -> impl Iterator<Item = (f32, &T)> {
        GLASS_OPACITIES.into_iter().zip(&self.glass).filter_map(|(opacity, held)| Some((opacity, held.as_ref()?)))
    }
}

impl<T: Default> WithGlass<T> {
    /// Brings a store of cells up to date for each of `jobs`, and frees the others.
    pub fn update<E>(
        &mut self,
        jobs: &WithGlass<FieldJob>,
        mut update: impl FnMut(&mut T, &FieldJob) -> Result<v1::FieldStats, E>,
    ) -> Result<v1::FieldStats, E> {
        let mut stats = update(&mut self.solid, &jobs.solid)?;
        for (store, job) in self.glass.iter_mut().zip(&jobs.glass) {
            let Some(job) = job else {
                *store = None;
                continue;
            };
            let of_grade = update(store.get_or_insert_default(), job)?;
            stats.cells_computed += of_grade.cells_computed;
            stats.cells_reused += of_grade.cells_reused;
        }
        Ok(stats)
    }
}
