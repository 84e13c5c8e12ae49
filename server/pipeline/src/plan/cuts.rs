//! Takes the cut of each virtualized part for one view.

use std::collections::BTreeMap;
use std::sync::Arc;

use glam::{Affine3A, Vec2, Vec3, Vec4};
use oriel_geometry::{Cut, CutCamera, Hierarchy, Placement, Tolerance};
use oriel_scene::{Aabb, Camera, Culling, MapSlot, Material, Options};

use crate::Job;
use crate::extraction::Part;
use crate::prepare::UvFidelity;

/// Parts whose hierarchies are not built yet are drawn at full detail until a frame has this many triangles of them.
/// The rest appear when they are ready, which is sooner than such a frame would.
const MOST_UNPREPARED_TRIANGLES: usize = 2_000_000;

/// A highlight magnifies an error in the normals, so a polished surface is allowed this share of the view's error.
const POLISHED_ERROR: f32 = 0.25;
/// Most materials have a roughness map, so it counts as polish only on a part that is this many pixels across.
const CLOSE_UP_PIXELS: f32 = 320.0;
/// The least share of the view's error that a layer is allowed.
const LAYER_ERROR: f32 = 1.0 / 16.0;
/// Layers are taken to be this share of their size apart, so that a smaller error never shows.
const LAYER_GAP: f32 = 1e-3;
/// Something fewer pixels across than this is not searched for layers.
const RESOLVED_PIXELS: f32 = 16.0;

/// `[left, bottom, right, top]` in normalised device coordinates.
type Region = [f32; 4];

/// How much of a part is drawn.
pub(super) enum Detail<'a> {
    Nothing,
    Whole,
    Cut(&'a Arc<Hierarchy>, Cut),
}

pub(super) struct Cutter<'a> {
    camera: &'a Camera,
    options: &'a Options,
    viewer: CutCamera,
    /// A pixel's side: at distance 1, or at any distance when orthographic.
    pixel: f32,
    /// What the viewer's planes enclose.
    region: Option<Region>,
    /// The jobs for missing hierarchies, keyed by the shape's address and the UV fidelity.
    jobs: BTreeMap<(usize, UvFidelity), Job>,
    unprepared_triangles: usize,
}

impl<'a> Cutter<'a> {
    pub fn new(camera: &'a Camera, options: &'a Options) -> Self {
        let pixel = ((camera.right - camera.left) / camera.width as f32)
            .min((camera.top - camera.bottom) / camera.height as f32);
        let error = options.pixel_error * pixel;
        let corner = Vec2::new(camera.left, camera.bottom).abs().max(Vec2::new(camera.right, camera.top).abs());
        let tolerance = if camera.orthographic {
            Tolerance::Orthographic { metres: error }
        } else {
            Tolerance::Perspective {
                slope: error,
                z_near: camera.near,
                widest_cosine: corner.extend(1.0).length_recip(),
            }
        };
        let viewer = CutCamera { eye: camera.eye, forward: camera.forward(), tolerance, planes: Vec::new() };
        Self { camera, options, viewer, pixel, region: None, jobs: BTreeMap::new(), unprepared_triangles: 0 }
    }

    /// Whether a box is large enough in the picture for its layers to be told apart.
    pub fn resolves(&self, bounds: &Aabb) -> bool {
        bounds.size() >= RESOLVED_PIXELS * self.pixel_at(bounds)
    }

    /// A pixel's side where a box is nearest.
    fn pixel_at(&self, bounds: &Aabb) -> f32 {
        self.pixel * if self.camera.orthographic { 1.0 } else { bounds.distance(self.camera.eye) }
    }

    /// `region` is the part of the picture in which the instance can be seen.
    #[inline]
    pub fn detail<'p>(
        &mut self,
        part: &'p Part,
        world_from_local: &Affine3A,
        is_layer: bool,
        region: impl Fn() -> Region,
    ) -> Detail<'p> {
        if !part.shape.is_virtualized() || self.options.pixel_error == 0.0 {
            return Detail::Whole;
        }
        let Some(hierarchy) = part.shape.hierarchy(part.fidelity) else { return self.unprepared(part) };
        let culls = self.options.culling != Culling::None;
        if culls {
            self.look_through(region());
        }
        let cull_back_faces = culls && !part.surface.material.double_sided;
        let bounds = part.shape.geometry.bounds.transformed(world_from_local);
        let is_close_up = bounds.size() >= CLOSE_UP_PIXELS * self.pixel_at(&bounds);
        let mut error_share = error_share(&part.surface.material, is_close_up);
        if is_layer {
            let farthest_pixel =
                self.pixel_at(&bounds) + if self.camera.orthographic { 0.0 } else { self.pixel * bounds.size() };
            error_share = error_share.min((LAYER_GAP * bounds.size() / farthest_pixel).max(LAYER_ERROR));
        }
        let cut = hierarchy
            .cut(&self.viewer, &Placement { world_from_local: *world_from_local, cull_back_faces, error_share });
        if cut.triangles == 0 { Detail::Nothing } else { Detail::Cut(hierarchy, cut) }
    }

    fn unprepared(&mut self, part: &Part) -> Detail<'static> {
        let key = (Arc::as_ptr(&part.shape).addr(), part.fidelity);
        self.jobs.entry(key).or_insert_with(|| Job::new(&part.shape, part.fidelity));
        if self.unprepared_triangles >= MOST_UNPREPARED_TRIANGLES {
            return Detail::Nothing;
        }
        self.unprepared_triangles += part.shape.geometry.triangles().len();
        Detail::Whole
    }

    fn look_through(&mut self, region: Region) {
        if self.region.replace(region) == Some(region) {
            return;
        }
        let Camera { left, right, bottom, top, near, far, .. } = *self.camera;
        let (low, size) = (Vec2::new(left, bottom), Vec2::new(right - left, top - bottom));
        // The region is grown by a pixel, so that rounding in the rasterizer never shows a culled cluster.
        let pixel = size / Vec2::new(self.camera.width as f32, self.camera.height as f32);
        let min = low + size * (0.5 * Vec2::new(region[0], region[1]) + 0.5) - pixel;
        let max = low + size * (0.5 * Vec2::new(region[2], region[3]) + 0.5) + pixel;
        let side = |inward: Vec3, edge: f32| match self.camera.orthographic {
            true => inward.extend(-edge),
            false => (inward + Vec3::Z * edge).normalize().extend(0.0),
        };
        let sides = [side(Vec3::X, min.x), side(-Vec3::X, -max.x), side(Vec3::Y, min.y), side(-Vec3::Y, -max.y)];
        let ends = [Vec4::new(0.0, 0.0, -1.0, -near), Vec4::new(0.0, 0.0, 1.0, far)];
        self.viewer.planes.clear();
        self.viewer.planes.extend(sides.into_iter().chain(ends).filter(|plane| plane.is_finite()).map(|in_view| {
            let normal = self.camera.world_from_view.transform_vector3(in_view.truncate());
            normal.extend(in_view.w)
        }));
    }

    /// The hierarchies that were wanted and are not there.
    pub fn into_jobs(self) -> Vec<Job> {
        self.jobs.into_values().collect()
    }
}

/// The share of the view's error that a material hides. A roughness map may polish any part of it.
fn error_share(material: &Material, is_close_up: bool) -> f32 {
    match material.map(MapSlot::MetallicRoughness) {
        _ if material.unlit => 1.0,
        Some(_) if is_close_up => POLISHED_ERROR,
        _ => (4.0 * material.roughness * material.roughness).clamp(POLISHED_ERROR, 1.0),
    }
}
