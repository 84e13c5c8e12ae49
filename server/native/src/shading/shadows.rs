//! Looks a pixel up in the pages of a light's sharp shadows. `shadows.wesl` explains the tests.

use fearless_simd::{i8x16, i16x16};
use glam::{Mat4, Vec3, Vec4, Vec4Swizzles};
use oriel_render::Variant;
use oriel_render::shadow::{Glass, Layer, PAGE_SAMPLES, PAGE_TEXELS, PageSamples, ShadowSource, key};

use super::frame::{Uniforms, ray_through};
use super::shadow_pages::PageReader;
use super::varyings::Varyings;
use crate::lanes::*;

const PULL: f32 = 0.25;
const PARALLEL: f32 = 0.7;
const LOW: f32 = 8.0;
const CONTACT: f32 = 1.5;
const FORESHORTENED: f32 = 1.0 / 4.0;
const GRAZING: f32 = 1.0 / 16.0;
const TEXELS: f32 = PAGE_TEXELS as f32;

/// A point that shadows fall on.
pub(crate) struct Receiver<'a, S: Simd> {
    frame: &'a Uniforms<'a>,
    at: &'a Varyings<S>,
    variant: Variant,
    /// A little nearer to the eye than the surface.
    position: Vectors<S>,
    to_eye: Vectors<S>,
    pixel: Floats<S>,
    surface_normal: Vectors<S>,
    /// The area of the surface that a page would cover, with a texel to each pixel.
    page_area: Floats<S>,
    /// The triangle's own normal, on the eye's side. Few blocks need it.
    normal: Option<Vectors<S>>,
}

/// What reaches a point of one light.
pub(crate) struct Transmittance<S: Simd> {
    pub share: Floats<S>,
    /// What glass multiplies that by.
    pub tint: Option<Vectors<S>>,
}

/// Where each lane is in the pages of a light.
struct Location<S: Simd> {
    keys: Ints<S>,
    /// The position, in texels from the corner of the lane's page.
    x: Floats<S>,
    y: Floats<S>,
    /// A texel's side there.
    texel: Floats<S>,
}

/// The lanes that read one page.
struct Lookup<'a, S: Simd> {
    source: &'a ShadowSource,
    location: &'a Location<S>,
    key: u32,
    lanes: Mask<S>,
    /// The translation from the eye's space to the page's.
    shift: Vec3,
}

impl<'a, S: Simd> Receiver<'a, S> {
    /// `inside` goes from each pixel's centre to a place that its triangle covers, where that is not the centre.
    #[inline(always)]
    pub fn new(
        frame: &'a Uniforms<'a>,
        (at, variant): (&'a Varyings<S>, Variant),
        inside: Option<&[Floats<S>; 2]>,
        [center, to_eye, surface_normal]: [Vectors<S>; 3],
    ) -> Self {
        let (mut point, mut depth) = (center, at.depth);
        if let Some(&[across, down]) = inside {
            let (x, y) = (at.x + across, at.y + down);
            depth = at.depth_at(across, down);
            point = frame.point_at([x, y, depth], ray_through(&frame.rays, x, y).direction);
        }
        let is_flat = frame.flags.contains(Variant::ORTHOGRAPHIC);
        let pixel = if is_flat { splat(depth.simd, frame.pixel_size) } else { depth * frame.pixel_size };
        let page_area = (pixel * pixel * (TEXELS * TEXELS)) / surface_normal.dot(to_eye).abs().at_least(FORESHORTENED);
        let position = point + to_eye * (PULL * pixel);
        Self { frame, at, variant, position, to_eye, pixel, surface_normal, page_area, normal: None }
    }

    /// Whether all of `lanes` lie so deep in a shadow that the tile has met that they need no page.
    #[inline(always)]
    pub fn is_in_volume(&self, pages: &PageReader, slot: u32, lanes: Mask<S>) -> bool {
        let Some(planes) = pages.volume(slot) else { return false };
        let mut depth = splat(self.pixel.simd, f32::INFINITY);
        for plane in planes {
            depth = depth.at_most(self.position.along(plane.xyz()) + plane.w);
        }
        // The margin is in pixels. It exceeds both the filter's reach and how far off another level of detail of the
        // caster may be.
        let margin = 4.0 * pages.shared.shadows.source(slot).coarseness.sqrt() + 1.25 * self.frame.pixel_error;
        !(lanes & !depth.simd_gt(margin * self.pixel)).any_true()
    }

    /// Only `lanes` are looked up, and the others get all of the light.
    #[inline(never)]
    pub fn passed(&mut self, pages: &mut PageReader, slot: u32, lanes: &Mask<S>) -> Transmittance<S> {
        let (simd, source) = (self.pixel.simd, pages.shared.shadows.source(slot));
        vectorized!(simd, {
            let location = if source.is_sun() { self.in_sunlight(source) } else { self.in_lamplight(source) };
            let mut passed = Transmittance { share: splat(simd, 1.0), tint: None };
            let mut rest = *lanes;
            while rest.any_true() {
                let Some(fetched) = pages.page_of_any(slot, &location.keys, rest) else { break };
                let in_page = rest & location.keys.simd_eq(fetched.key as i32);
                let is_dark = in_page & self.position.along(fetched.umbra.xyz()).simd_lt(fetched.umbra.w);
                let lanes = in_page & !is_dark;
                passed.share = passed.share.only(!is_dark);
                rest &= !in_page;
                if !lanes.any_true() {
                    let volume = fetched.volume();
                    pages.keep_volume(slot, volume);
                    continue;
                }
                let (key, shift, page) = (fetched.key, fetched.shift, fetched.read());
                let lookup = Lookup { source, location: &location, key, lanes, shift };
                if let Some(hidden) = self.hidden(&page.opaque, &lookup) {
                    passed.share -= hidden.only(lanes);
                }
                if let Some(glass) = &page.glass {
                    self.tint(glass, &lookup, &mut passed.tint);
                }
            }
            passed
        })
    }

    #[inline(always)]
    fn in_lamplight(&self, source: &ShadowSource) -> Location<S> {
        let offset = self.position - source.place;
        let (x, y, z) = (offset.x.abs(), offset.y.abs(), offset.z.abs());
        let depth = x.at_least(y).at_least(z).at_least(1e-30);
        let on_x = x.simd_ge(depth);
        let on_y = !on_x & y.simd_ge(z);
        let major = on_x.select(offset.x, on_y.select(offset.y, offset.z));
        let face = (!on_x).to_vector() & (on_y.to_vector() + on_y.to_vector() + 4);
        let face = face - (major.bitcast::<Ints<S>>() >> 31);
        let to_face = 0.5 / depth;
        let slant = (self.surface_normal.dot(offset).abs() * (to_face + to_face)).at_least(GRAZING);
        let share_of_face = (self.page_area * source.coarseness) * (slant * to_face * to_face);
        let level = (-(exponent(share_of_face) >> 1)).max(0).min(key::FINEST_LAMP_LEVEL);
        let pages = power_of_two(level);
        let x = (on_x.select(offset.y, offset.x) * to_face + 0.5).at_least(0.0).at_most(1.0 - f32::EPSILON) * pages;
        let y = ((on_x | on_y).select(offset.z, offset.y) * to_face + 0.5).at_least(0.0).at_most(1.0 - f32::EPSILON)
            * pages;
        locate((face << key::FACE_SHIFT) | level, [x, y], 0, depth * (2.0 / TEXELS) * power_of_two(-level))
    }

    #[inline(always)]
    fn in_sunlight(&self, source: &ShadowSource) -> Location<S> {
        let (x, y) = (self.position.along(source.across.xyz()), self.position.along(source.down.xyz()));
        // Pages grow where a key could not count that far from the eye.
        let least_side = x.abs().at_least(y.abs()) * (4.0 / key::EYE_PAGE as f32);
        let area = self.page_area * source.coarseness * self.surface_normal.along(source.place).abs().at_least(GRAZING);
        let level = (exponent(area.at_least(least_side * least_side)) >> 1).max(-60).min(60);
        let (scale, last) = (power_of_two(-level), key::EYE_PAGE as f32 - 1.0);
        let (eye_x, eye_y) = (source.eye.x * scale, source.eye.y * scale);
        let x = ((x + source.eye.z) * scale + (eye_x - eye_x.floor())).at_least(-last).at_most(last);
        let y = ((y + source.eye.w) * scale + (eye_y - eye_y.floor())).at_least(-last).at_most(last);
        locate(level + key::METRE_LEVEL, [x, y], key::EYE_PAGE, power_of_two(level) * (1.0 / TEXELS))
    }

    /// The share of the light that a layer hides. Nothing, if it hides none in any lane.
    #[inline(always)]
    fn hidden(&mut self, layer: &Layer, lookup: &Lookup<S>) -> Option<Floats<S>> {
        let Location { x, y, .. } = *lookup.location;
        let mut place = 0;
        if !matches!(layer.samples, PageSamples::Uniform) {
            // The lanes of other pages would miss the cache for nothing.
            let index = (y.to_ints() * PAGE_SAMPLES as i32 + x.to_ints()) & lookup.lanes.to_vector();
            let samples = samples_at(&layer.samples, index);
            place = layer.samples.place(index[bits(lookup.lanes).trailing_zeros() as usize % LANES] as usize);
            if (!samples.simd_eq(place as i32) & lookup.lanes).any_true() {
                return Some(self.filtered(layer, lookup, &index, &samples));
            }
        }
        let plane = layer.planes[place];
        let behind = plane.w - (self.position + lookup.shift).along(plane.xyz());
        if !(behind.simd_gt(0.0) & lookup.lanes).any_true() {
            return None;
        }
        Some(self.hidden_by_one(plane, lookup, &behind))
    }

    /// What [`Self::filtered`] gives where all four samples have this plane.
    #[inline(never)]
    fn hidden_by_one(&mut self, plane: Vec4, lookup: &Lookup<S>, behind: &Floats<S>) -> Floats<S> {
        vectorized!(behind.simd, {
            let (normal, to_light) = self.facing(lookup.source);
            hidden_by_plane(behind, normal.along(plane.xyz()), normal.dot(to_light), self.slack(lookup))
        })
    }

    #[inline(never)]
    fn filtered(&mut self, layer: &Layer, lookup: &Lookup<S>, index: &Ints<S>, samples: &Ints<S>) -> Floats<S> {
        let Location { x, y, texel, .. } = *lookup.location;
        let simd = x.simd;
        vectorized!(simd, {
            let (column, row) = (x.to_ints(), y.to_ints());
            let mixed = bits(lookup.lanes & samples.simd_lt(0));
            let [[nx, ny], [nz, offset]] =
                gather_pairs(bytemuck::cast_slice(&layer.planes), samples.max(!*samples) << 2, [0, 2]);
            let facing = Vectors::new(nx.bitcast(), ny.bitcast(), nz.bitcast());
            let position = self.position + lookup.shift;
            let behind = offset.bitcast::<Floats<S>>() - position.dot(facing);
            if mixed == 0 && !(behind.simd_gt(0.0) & lookup.lanes).any_true() {
                return splat(simd, 0.0);
            }

            let (normal, to_light) = self.facing(lookup.source);
            let (cosine, slack) = (normal.dot(to_light), self.slack(lookup));
            let mut hidden = hidden_by_plane(&behind, normal.dot(facing), cosine, slack);
            // Few lanes have samples that differ, so each is taken by itself, with its four samples as one vector.
            let (across, down) = (x - to_floats(column), y - to_floats(row));
            let (lift, axes) = (PULL * self.pixel * normal.dot(self.to_eye), axes(lookup.source, lookup.key));
            for lane in each_lane(mixed) {
                let plane = |corner: usize| layer.planes[layer.samples.place(index[lane] as usize + corner)];
                let planes = [plane(0), plane(1), plane(PAGE_SAMPLES), plane(PAGE_SAMPLES + 1)];
                let point = PenumbraPoint {
                    position: position.lane(lane),
                    normal: normal.lane(lane),
                    to_light: to_light.lane(lane),
                    within_texel: [across[lane], down[lane]],
                    cosine: cosine[lane],
                    lift: lift[lane],
                    slack: slack[lane],
                    texel: texel[lane],
                };
                hidden[lane] = point.hidden_by(&planes, axes);
            }
            hidden
        })
    }

    #[inline(never)]
    fn tint(&mut self, glass: &Glass, lookup: &Lookup<S>, tint: &mut Option<Vectors<S>>) {
        let Location { x, y, .. } = *lookup.location;
        vectorized!(x.simd, {
            let Some(hidden) = self.hidden(&glass.nearest, lookup) else { return };
            let (column, row) = (x.to_ints(), y.to_ints());
            let (across, down) = (x - to_floats(column), y - to_floats(row));
            let [[a, b], [c, d]] = gather_pairs(&glass.tints, row * PAGE_SAMPLES as i32 + column, [0, PAGE_SAMPLES]);
            let share = unpack(a).mix(unpack(b), across).mix(unpack(c).mix(unpack(d), across), down);
            let is_under = hidden.simd_gt(0.0) & lookup.lanes;
            *tint = Some(share.or(is_under, tint.unwrap_or(Vectors::splat(x.simd, Vec3::ONE))));
        })
    }

    /// How far a plane that is parallel to the surface must be from it to be another surface.
    #[inline(always)]
    fn slack(&self, lookup: &Lookup<S>) -> Floats<S> {
        1.25 * lookup.location.texel + (1.25 * self.frame.pixel_error + PULL) * self.pixel
    }

    /// The triangle's normal, on the light's side if light passes through it, and the unit vector to the light.
    #[inline(always)]
    fn facing(&mut self, source: &ShadowSource) -> (Vectors<S>, Vectors<S>) {
        let simd = self.pixel.simd;
        let normal = match self.normal {
            Some(normal) => normal,
            None if !self.variant.contains(Variant::TRIANGLES) => self.to_eye,
            None => {
                let (rays, at) = (&self.frame.rays, self.at);
                let (direction, [across, down]) = (ray_through(rays, at.x, at.y).direction, at.depth_slope());
                let depth = Vectors::grey(at.depth);
                let across =
                    direction * across + depth * rays.direction_from_pixel[0].xyz() + rays.origin_from_pixel[0].xyz();
                let down =
                    direction * down + depth * rays.direction_from_pixel[1].xyz() + rays.origin_from_pixel[1].xyz();
                *self.normal.insert(down.cross(across).unit())
            }
        };
        let place = Vectors::splat(simd, source.place);
        let to_light = if source.is_sun() { place } else { (place - self.position).unit() };
        if self.variant.intersects(Variant::TRANSMISSION.union(Variant::DIFFUSE_TRANSMISSION)) {
            return (normal.or(normal.dot(to_light).simd_ge(0.0), -normal), to_light);
        }
        (normal, to_light)
    }
}

#[inline(always)]
fn samples_at<S: Simd>(samples: &PageSamples, index: Ints<S>) -> Ints<S> {
    let (low, high) = match samples {
        PageSamples::Uniform => return Ints::splat(index.simd, 0),
        PageSamples::Narrow(samples) => {
            let (low, high) = i8x16::load_array(index.simd, gather(samples, index)).widen();
            low.combine(high).widen()
        }
        PageSamples::Wide(samples) => i16x16::load_array(index.simd, gather(samples, index)).widen(),
    };
    low.combine(high)
}

/// Returns 1 where a point is behind a plane that is not its own. `to_plane` and `to_light` are the cosines of the
/// point's normal with the plane's normal and with the direction to the light.
#[inline(always)]
fn hidden_by_plane<S: Simd>(
    behind: &Floats<S>,
    to_plane: Floats<S>,
    to_light: Floats<S>,
    slack: Floats<S>,
) -> Floats<S> {
    let is_own = to_plane.simd_gt(PARALLEL) & (behind.simd_lt(slack) | to_light.simd_le(0.0));
    splat(behind.simd, 1.0).only(behind.simd_gt(0.0) & !is_own)
}

/// One lane, among four samples that differ.
struct PenumbraPoint {
    position: Vec3,
    normal: Vec3,
    to_light: Vec3,
    within_texel: [f32; 2],
    cosine: f32,
    lift: f32,
    slack: f32,
    texel: f32,
}

impl PenumbraPoint {
    #[inline(always)]
    fn hidden_by(&self, planes: &[Vec4; 4], [right, below]: [Vec3; 2]) -> f32 {
        let Self { normal, within_texel: [across, down], cosine, texel, .. } = *self;
        let planes = Mat4::from_cols(planes[0], planes[1], planes[2], planes[3]).transpose();
        let facing = [planes.x_axis, planes.y_axis, planes.z_axis];
        let along = |[x, y, z]: [Vec4; 3], axis: Vec3| x * axis.x + y * axis.y + z * axis.z;
        let (dx, dy) = (Vec4::new(0.0, 1.0, 0.0, 1.0) - across, Vec4::new(0.0, 0.0, 1.0, 1.0) - down);
        let step = |axis: usize| dx * texel * right[axis] + dy * texel * below[axis];
        let step = [step(0), step(1), step(2)];

        let (behind, slant) = (planes.w_axis - along(facing, self.position), along(facing, self.to_light));
        let drop = facing[0] * step[0] + facing[1] * step[1] + facing[2] * step[2];
        let height = (behind - drop) * cosine + (along(step, normal) + self.lift) * slant;
        let (is_behind, is_low) = (behind.cmpgt(Vec4::ZERO), height.cmplt(LOW * texel * slant));
        let is_turned = Vec4::splat(cosine).cmple(Vec4::ZERO);
        let is_own =
            along(facing, normal).cmpgt(Vec4::splat(PARALLEL)) & (behind.cmplt(Vec4::splat(self.slack)) | is_turned);
        let hides =
            !is_own & ((is_turned & is_behind) | (!is_turned & height.cmpgt(Vec4::ZERO) & (is_behind | !is_low)));
        let is_sealed = (hides & is_behind & (behind * cosine).cmplt(Vec4::splat(CONTACT * texel))).any();
        let shares = Vec4::select(hides, (1.0 - dx.abs()) * (1.0 - dy.abs()), Vec4::ZERO);
        let hidden = shares.x + shares.y + shares.z + shares.w + f32::from(is_sealed);
        if hidden < 1.0 { hidden } else { 1.0 }
    }
}

/// `x` and `y` are in pages from the one whose column and row in a key are `first`.
#[inline(always)]
fn locate<S: Simd>(level: Ints<S>, [x, y]: [Floats<S>; 2], first: i32, texel: Floats<S>) -> Location<S> {
    const LAST: f32 = TEXELS * (1.0 - f32::EPSILON);
    let (column, row) = (x.floor(), y.floor());
    let keys =
        (level << key::LEVEL_SHIFT) | ((column.to_ints() + first) << key::COLUMN_SHIFT) | (row.to_ints() + first);
    Location { keys, x: ((x - column) * TEXELS).at_most(LAST), y: ((y - row) * TEXELS).at_most(LAST), texel }
}

/// The directions in which a page's columns and rows count.
#[inline(always)]
fn axes(source: &ShadowSource, key: u32) -> [Vec3; 2] {
    match key >> (key::LEVEL_SHIFT + key::FACE_SHIFT + 1) {
        _ if source.is_sun() => [source.across.xyz(), source.down.xyz()],
        0 => [Vec3::Y, Vec3::Z],
        1 => [Vec3::X, Vec3::Z],
        _ => [Vec3::X, Vec3::Y],
    }
}

#[inline(always)]
fn unpack<S: Simd>(tints: Ints<S>) -> Vectors<S> {
    Vectors::new(to_floats(tints & 1023), to_floats((tints >> 10) & 1023), to_floats((tints >> 20) & 1023))
        * (1.0 / 1023.0)
}
