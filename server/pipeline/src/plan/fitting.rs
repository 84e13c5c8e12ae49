//! Fits the distance field and the ground to the world as it stands at rest.

use oriel_field::{Extent, Grid, Layout};
use oriel_scene::{Camera, Error, FieldSettings, View};

use crate::Pipeline;
use crate::anchor::anchor_near;
use crate::ground::Ground;

impl Pipeline {
    pub(super) fn extent_at_rest(&mut self) -> Result<Extent, Error> {
        if let Some(extent) = self.at_rest.extent {
            return Ok(extent);
        }
        self.rest();
        let extent = self.field()?.extent();
        Ok(*self.at_rest.extent.insert(extent))
    }

    pub(super) fn ground_at_rest(&mut self) -> Result<Option<Ground>, Error> {
        if let Some(ground) = self.at_rest.ground {
            return Ok(ground);
        }
        self.rest();
        self.extraction.check_poses()?;
        let (casters, pending) = self.casters.refresh(&self.world, &self.extraction);
        let ground = Ground::under(&casters);
        // Casters that are still being prepared may yet lower the ground.
        self.at_rest.ground = pending.is_empty().then_some(ground);
        Ok(ground)
    }
}

/// The view with its occlusion radius filled in, and the place of the field that it reads.
pub(super) fn fit_field(view: &View, camera: &Camera, settings: FieldSettings, extent: Extent) -> (View, Layout) {
    let (mut view, radius) = (view.clone(), extent.occlusion_radius(camera.eye));
    view.options.ambient_occlusion_radius.get_or_insert(radius);
    let grid = Grid::new(settings, Grid::cell_size_for(radius));
    let center = view.options.field_center.unwrap_or_else(|| extent.center(camera.eye, grid.cell_size));
    let anchor = anchor_near(camera.exact_eye(), Some(grid.period()));
    (view, Layout { grid, center: (center.as_dvec3() - anchor).as_vec3(), anchor })
}
