//! Draws one page. It takes time in proportion to the triangles that reach into it, at the detail of its texels.

use glam::{Affine3A, DAffine3, DVec3, Vec3, Vec4};
use oriel_geometry::{CutCamera, Placement, Tolerance, TriangleTree};
use oriel_packet::{Caster, CasterPart, FIELD_TRANSMITTANCE, SurfacePoint};
use oriel_scene::Geometry;

use super::PAGE_SAMPLES;
use super::address::Frustum;
use super::layer::{DepthBuffer, Layer, PageTriangle};
use super::ledge::ledges;
use super::raster::Projected;
use crate::{RenderError, Supervisor};

/// What lets less than this share of the light through is opaque, and what lets all but this share through is absent.
const NEXT_TO_NOTHING: f32 = 0.01;
/// A part with no more triangles than this is quicker to draw whole than to search.
const FEW_TRIANGLES: usize = 32;
const FEW_CASTERS: usize = 64;

pub struct Page {
    /// What its planes are relative to.
    pub origin: DVec3,
    /// A plane like a layer's. What is behind it is far behind every sample, and so is dark without a look at them.
    pub umbra: Vec4,
    /// The shadow of one of its triangles, which may reach far beyond it. It lies on the positive side of these planes.
    pub volume: Option<[Vec4; 4]>,
    pub opaque: Layer,
    pub glass: Option<Box<Glass>>,
}

/// What is translucent, and nearer to the light than anything opaque.
pub struct Glass {
    /// The translucent surfaces that the light meets first.
    pub nearest: Layer,
    /// The share of red, green and blue that gets through all of the glass at each sample, in ten bits each.
    pub tints: Vec<u32>,
}

impl Page {
    pub(super) fn bytes(&self) -> usize {
        let of_glass = |glass: &Glass| size_of::<Glass>() + glass.nearest.bytes() + size_of_val(&glass.tints[..]);
        size_of::<Self>() + self.opaque.bytes() + self.glass.as_deref().map_or(0, of_glass)
    }
}

/// What a page's casters are drawn with.
#[derive(Clone, Copy)]
pub(super) struct Detail {
    /// How far simplifying may move a surface, in texels.
    pub error: f32,
    /// Whether to leave out what the distance field holds.
    pub is_beside_field: bool,
}

/// The buffers in which one thread draws pages.
#[derive(Default)]
pub struct PageScratch {
    opaque: DepthBuffer,
    glass: DepthBuffer,
    /// The light that gets through the fronts of surfaces at each sample, and the light that gets through their backs.
    /// A closed mesh of single sides is seen through once, so light takes the lesser of the two and not their product.
    through: Vec<[Vec3; 2]>,
}

/// A triangle of a part in a page.
struct Piece<'a> {
    part: &'a CasterPart,
    indices: [u32; 3],
    corners: [DVec3; 3],
    projected: Projected,
}

impl Piece<'_> {
    /// What it lets through, by column and row.
    fn transmittance(&self) -> impl Fn(usize, usize) -> Vec3 {
        let CasterPart { surface, geometry, .. } = self.part;
        let at = move |weights| surface.transmittance(SurfacePoint { geometry, corners: self.indices, weights });
        let everywhere = surface.is_even(geometry).then(|| at(Vec3::X));
        move |column, row| everywhere.unwrap_or_else(|| at(self.projected.weights(column, row)))
    }
}

impl PageScratch {
    /// Each caster comes with its level of detail, and they go from near to far, and else by their content.
    pub(super) fn draw(
        &mut self,
        mut frustum: Frustum,
        casters: &[(&Caster, usize)],
        detail: Detail,
        supervisor: &dyn Supervisor,
    ) -> Result<Page, RenderError> {
        if let (None, Some((first, _))) = (frustum.lamp_range, casters.first()) {
            // Planes are precise only near the origin.
            frustum.origin += frustum.forward * frustum.forward.dot(first.bounds.center() - frustum.origin);
        }
        let parts = || {
            casters
                .iter()
                .flat_map(|&(caster, level)| caster.shape.levels[level].iter().map(move |part| (caster, part)))
        };
        self.opaque.clear();
        // No sample is farther from the light than this.
        let mut farthest = f32::NEG_INFINITY;
        for &(caster, level) in casters.iter().filter(|_| !detail.is_beside_field) {
            supervisor.proceed()?;
            let drawn = self.opaque.triangles.len();
            if frustum.nearness(&caster.bounds) < f64::from(farthest) {
                continue;
            }
            for part in &caster.shape.levels[level] {
                for_each_piece(&frustum, (caster, part), detail, |piece| self.draw_opaque(piece, &mut farthest));
            }
            // Looking takes a pass over the page, which a crowd of small casters would repeat for nothing.
            if self.opaque.triangles.len() > drawn
                && (casters.len() <= FEW_CASTERS
                    || drawn.leading_zeros() != self.opaque.triangles.len().leading_zeros())
            {
                farthest = self.opaque.farthest();
            }
        }
        let mut translucent = parts().filter(|(_, part)| part.surface.is_translucent()).peekable();
        let mut glass = None;
        if translucent.peek().is_some() {
            self.glass.clear();
            self.through.clear();
            self.through.resize(PAGE_SAMPLES * PAGE_SAMPLES, [Vec3::ONE; 2]);
            for (caster, part) in translucent {
                supervisor.proceed()?;
                for_each_piece(&frustum, (caster, part), detail, |piece| self.draw_glass(&frustum, piece, detail));
            }
            glass = (!self.glass.triangles.is_empty()).then(|| {
                let tints = self.through.iter().map(|[front, back]| pack(front.min(*back))).collect();
                Box::new(Glass { nearest: self.glass.to_layer(&frustum), tints })
            });
        }
        Ok(Page {
            origin: frustum.origin,
            umbra: self.opaque.umbra(&frustum),
            volume: self.opaque.volume(&frustum),
            opaque: self.opaque.to_layer(&frustum),
            glass,
        })
    }

    #[inline]
    fn draw_opaque(&mut self, piece: &Piece, farthest: &mut f32) {
        let [least, most] = piece.projected.nearness_range();
        if most < *farthest {
            return;
        }
        let (buffer, CasterPart { surface, geometry, .. }) = (&mut self.opaque, piece.part);
        let (number, mut is_seen) = (buffer.triangles.len() as u32, false);
        let transmittance = piece.transmittance();
        let is_opaque = |column, row| transmittance(column, row).max_element() < NEXT_TO_NOTHING;
        let is_even = surface.is_even(geometry);
        if is_even && !is_opaque(0, 0) {
            return;
        }
        if is_even && piece.projected.fills_page() {
            *farthest = farthest.max(least);
        }
        piece.projected.for_each_span(|row, columns, [first, step]| {
            let samples = row * PAGE_SAMPLES + columns.start..row * PAGE_SAMPLES + columns.end;
            let (held, owners) = (&mut buffer.nearness[samples.clone()], &mut buffer.owners[samples]);
            let mut drawn = 0;
            if is_even {
                let (mut counts, own) = (Vec4::new(0.0, 1.0, 2.0, 3.0), Vec4::splat(f32::from_bits(number)));
                for (held, owners) in held.as_chunks_mut().0.iter_mut().zip(owners.as_chunks_mut::<4>().0) {
                    let nearness = first + step * counts;
                    let wins = nearness.cmpgt(Vec4::from(*held));
                    *held = Vec4::select(wins, nearness, Vec4::from(*held)).into();
                    *owners = bytemuck::cast(Vec4::select(wins, own, bytemuck::cast(*owners)));
                    (is_seen, counts, drawn) = (is_seen | wins.any(), counts + 4.0, drawn + 4);
                }
            }
            for n in drawn..held.len() {
                let nearness = first + step * n as i32 as f32;
                if nearness > held[n] && (is_even || is_opaque(columns.start + n, row)) {
                    (held[n], owners[n], is_seen) = (nearness, number, true);
                }
            }
        });
        if is_seen {
            let is_curved = !is_flat(geometry, &piece.indices);
            buffer.triangles.push(PageTriangle { corners: piece.corners, is_curved, is_solid: is_even });
        }
    }

    fn draw_glass(&mut self, frustum: &Frustum, piece: &Piece, detail: Detail) {
        let (number, mut is_seen) = (self.glass.triangles.len() as u32, false);
        let least = if detail.is_beside_field { FIELD_TRANSMITTANCE } else { NEXT_TO_NOTHING };
        let is_double = piece.part.surface.material.double_sided;
        let sides = [is_double || piece.projected.is_front, is_double || !piece.projected.is_front];
        let transmittance = piece.transmittance();
        piece.projected.for_each_span(|row, columns, [first, step]| {
            for (column, n) in columns.zip(0i32..) {
                let (sample, nearness) = (row * PAGE_SAMPLES + column, first + step * n as f32);
                // A sign that lies on a wall shades nothing.
                let margin = frustum.texel as f32 * if frustum.lamp_range.is_some() { nearness } else { 1.0 };
                if nearness - margin <= self.opaque.nearness[sample] {
                    continue;
                }
                let share = transmittance(column, row);
                if share.max_element() < least || share.min_element() > 1.0 - NEXT_TO_NOTHING {
                    continue;
                }
                for (through, _) in self.through[sample].iter_mut().zip(sides).filter(|&(_, counts)| counts) {
                    *through *= share;
                }
                if nearness > self.glass.nearness[sample] {
                    (self.glass.nearness[sample], self.glass.owners[sample], is_seen) = (nearness, number, true);
                }
            }
        });
        self.glass.triangles.extend(is_seen.then_some(PageTriangle {
            corners: piece.corners,
            is_curved: false,
            is_solid: false,
        }));
    }
}

fn for_each_piece(
    frustum: &Frustum,
    (caster, part): (&Caster, &CasterPart),
    detail: Detail,
    mut visit: impl FnMut(&Piece),
) {
    let DAffine3 { matrix3, translation } = caster.world_from_object;
    let relative_from_object = DAffine3 { matrix3, translation: translation - frustum.origin };
    let (geometry, meets) = (&*part.geometry, frustum.local_box_test(&relative_from_object));
    if !meets(geometry.bounds.min, geometry.bounds.max) {
        return;
    }
    let is_mirrored = matrix3.determinant() < 0.0;
    let is_solid = !part.surface.is_translucent() && part.surface.is_even(geometry);
    let mut draw = |indices: &[u32; 3]| {
        let corners =
            indices.map(|index| relative_from_object.transform_point3(geometry.positions[index as usize].into()));
        if let Some(mut projected) = Projected::new(frustum, &corners) {
            projected.is_front ^= is_mirrored;
            visit(&Piece { part, indices: *indices, corners, projected });
        }
        for corners in
            ledges(frustum, &corners).filter(|_| is_solid && is_flat(geometry, indices)).into_iter().flatten()
        {
            if let Some(projected) = Projected::new(frustum, &corners) {
                visit(&Piece { part, indices: *indices, corners, projected });
            }
        }
    };
    if let Some(hierarchy) = &part.hierarchy {
        let world_from_local =
            Affine3A::from_cols_array(&relative_from_object.to_cols_array().map(|value| value as f32));
        let placement = Placement { world_from_local, cull_back_faces: false, error_share: 1.0 };
        for &cluster in hierarchy.cut(&viewer(frustum, detail), &placement).clusters.iter() {
            hierarchy.indices()[hierarchy.range(cluster)].as_chunks().0.iter().for_each(&mut draw);
        }
    } else if geometry.triangles().len() <= FEW_TRIANGLES {
        geometry.triangles().iter().for_each(draw);
    } else {
        let tree = part.tree.get_or_init(|| TriangleTree::build(&geometry.positions, &geometry.indices));
        tree.within(meets).into_iter().for_each(|triangle| draw(&geometry.triangles()[triangle as usize]));
    }
}

/// Whether a triangle is shaded as a plane. A ledge on a curved surface would shade that surface.
fn is_flat(geometry: &Geometry, indices: &[u32; 3]) -> bool {
    let [a, b, c] = indices.map(|index| geometry.normals.get(index as usize).copied().unwrap_or_default());
    a.abs_diff_eq(b, 0.01) && a.abs_diff_eq(c, 0.01)
}

fn viewer(frustum: &Frustum, detail: Detail) -> CutCamera {
    let error = detail.error * frustum.texel as f32;
    let tolerance = match frustum.lamp_range {
        // The cosine is that of the corner of a cube's face.
        Some(_) => Tolerance::Perspective { slope: error, z_near: 0.0, widest_cosine: 0.577 },
        None => Tolerance::Orthographic { metres: error },
    };
    let planes = frustum.sides().map(|side| (side / side.truncate().length()).as_vec4()).into();
    CutCamera { eye: Vec3::ZERO, forward: frustum.forward.as_vec3(), tolerance, planes }
}

fn pack(share: Vec3) -> u32 {
    let [red, green, blue] = (share * 1023.0 + 0.5).as_uvec3().to_array();
    red | green << 10 | blue << 20
}
