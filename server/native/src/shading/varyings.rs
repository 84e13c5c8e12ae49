//! Interpolates attributes at sixteen pixels, each of which may show another primitive.

use glam::{UVec2, Vec3, Vec4};
use oriel_render::Variant;

use super::vertex::{COLOR, DEPTH, NORMAL, Planes, SLOTS, TANGENT, UVS};
use crate::lanes::*;
use crate::raster::{BLOCK, Rect, Viewport, block_centers, block_place};
use crate::scene::{PrimitiveId, Scene};

/// How many primitives keep their planes. It is about what a row of a tile's blocks shows of a dense mesh.
const CACHED: usize = 256;

/// Pixels to be shaded.
#[derive(Clone, Copy)]
pub(crate) struct Fragments<S: Simd> {
    /// The pixels' centres.
    pub x: Floats<S>,
    pub y: Floats<S>,
    pub ids: Ints<S>,
    /// One bit for each lane in use. There is at least one.
    pub lanes: u16,
}

impl<S: Simd> Fragments<S> {
    #[inline(always)]
    pub fn first_id(&self) -> PrimitiveId {
        self.ids[self.lanes.trailing_zeros() as usize % LANES]
    }

    /// Keeps the lanes that share a style with the first, and returns that style and the lanes that were taken out.
    #[inline(always)]
    pub fn split_by_style(&mut self, scene: &Scene) -> (usize, u16) {
        let (style, mut rest, mut others) = (scene.item_of(self.first_id()).style, self.lanes, 0);
        let items = Scene::items_of(self.ids);
        while rest != 0 {
            let item = items[rest.trailing_zeros() as usize % LANES];
            let same = bits(items.simd_eq(item)) & rest;
            others |= if scene.items[item as usize].style == style { 0 } else { same };
            rest &= !same;
        }
        self.lanes &= !others;
        (style as usize, others)
    }
}

/// The attributes at some fragments. A lane that is not in use repeats the first that is.
pub(crate) struct Varyings<S: Simd> {
    pub x: Floats<S>,
    pub y: Floats<S>,
    /// The depth along the view axis, in metres.
    pub depth: Floats<S>,
    /// The column and the row of their block, if one primitive fills it. What hardly changes over that is found once.
    pub whole_block: Option<UVec2>,
    /// How the texture coordinates change across and down at the middle of such a block, and its normal if it is flat.
    pub uv_slopes: [Vec4; 2],
    flat_normal: Option<Vec3>,
    /// What the slots are multiplied by.
    w: Floats<S>,
    slots: [Floats<S>; SLOTS],
    /// How the slots of the depth and of the coordinates change from pixel to pixel.
    across: [Floats<S>; COLOR],
    down: [Floats<S>; COLOR],
    orthographic: bool,
}

impl<S: Simd> Varyings<S> {
    /// It is of unit length.
    #[inline(always)]
    pub fn normal(&self) -> Vectors<S> {
        match self.flat_normal {
            Some(normal) => Vectors::splat(self.x.simd, normal),
            None => Vectors::new(self.slots[NORMAL], self.slots[NORMAL + 1], self.slots[NORMAL + 2]).unit(),
        }
    }

    #[inline(always)]
    pub fn tangent(&self) -> (Vectors<S>, Floats<S>) {
        (self.vector(TANGENT), self.slots[TANGENT + 3] * self.w)
    }

    #[inline(always)]
    pub fn color(&self) -> Vectors<S> {
        self.vector(COLOR)
    }

    #[inline(always)]
    pub fn alpha(&self) -> Floats<S> {
        self.slots[COLOR + 3] * self.w
    }

    /// One coordinate of one set.
    #[inline(always)]
    pub fn coordinate(&self, set: usize, axis: usize) -> Floats<S> {
        self.slots[UVS + 2 * (set & 1) + axis] * self.w
    }

    /// How it changes across and down, unless the block is whole.
    #[inline(always)]
    pub fn coordinate_slopes(&self, set: usize, axis: usize) -> [Floats<S>; 2] {
        let (slot, value) = (UVS + 2 * (set & 1) + axis, self.coordinate(set, axis));
        if self.orthographic {
            return [self.across[slot], self.down[slot]];
        }
        [
            (self.across[slot] - value * self.across[DEPTH]) * self.w,
            (self.down[slot] - value * self.down[DEPTH]) * self.w,
        ]
    }

    /// The depth at so many pixels across and down from the centre.
    #[inline(always)]
    pub fn depth_at(&self, across: Floats<S>, down: Floats<S>) -> Floats<S> {
        let value = self.slots[DEPTH] + self.across[DEPTH] * across + self.down[DEPTH] * down;
        if self.orthographic { value } else { 1.0 / value.at_least(1e-12) }
    }

    /// How the depth changes across and down.
    #[inline(always)]
    pub fn depth_slope(&self) -> [Floats<S>; 2] {
        let scale = if self.orthographic { self.w } else { -self.w * self.w };
        [self.across[DEPTH] * scale, self.down[DEPTH] * scale]
    }

    #[inline(always)]
    fn vector(&self, first: usize) -> Vectors<S> {
        Vectors::new(self.slots[first], self.slots[first + 1], self.slots[first + 2]) * self.w
    }

    /// Writes one primitive's values to every lane, or with `MASKED` to those of `mask`.
    #[inline(always)]
    fn write<const MASKED: bool>(&mut self, planes: &Planes, mask: &Ints<S>, variant: Variant) {
        let (x, y) = (self.x - planes.origin.x, self.y - planes.origin.y);
        macro_rules! write {
            ($lanes:expr, $value:expr) => {
                let (value, held): (Ints<S>, Ints<S>) = ($value.bitcast(), $lanes.bitcast());
                $lanes = (if MASKED { held ^ ((held ^ value) & *mask) } else { value }).bitcast();
            };
        }
        macro_rules! values {
            ($($slot:expr),*) => {$(
                write!(self.slots[$slot], x * planes.across[$slot] + y * planes.down[$slot] + planes.at_origin[$slot]);
            )*};
        }
        macro_rules! slopes {
            ($($slot:expr),*) => {$(
                write!(self.across[$slot], splat(x.simd, planes.across[$slot]));
                write!(self.down[$slot], splat(x.simd, planes.down[$slot]));
            )*};
        }
        values!(DEPTH);
        if self.flat_normal.is_none() {
            values!(NORMAL, NORMAL + 1, NORMAL + 2);
        }
        if variant.contains(Variant::UV0) {
            values!(UVS, UVS + 1);
        }
        if variant.contains(Variant::UV1) {
            values!(UVS + 2, UVS + 3);
        }
        if variant.intersects(Variant::FIELD.union(Variant::SHADOWS))
            || (self.whole_block.is_none() && variant.intersects(Variant::MAPS))
        {
            slopes!(DEPTH);
        }
        if self.whole_block.is_none() && variant.contains(Variant::UV0) {
            slopes!(UVS, UVS + 1);
        }
        if self.whole_block.is_none() && variant.contains(Variant::UV1) {
            slopes!(UVS + 2, UVS + 3);
        }
        if variant.intersects(Variant::COLORS.union(Variant::TINT)) {
            values!(COLOR, COLOR + 1, COLOR + 2, COLOR + 3);
        }
        if variant.contains(Variant::TANGENT_FRAME) {
            values!(TANGENT, TANGENT + 1, TANGENT + 2, TANGENT + 3);
        }
    }

    #[inline(always)]
    fn divide(&mut self) -> &Self {
        if !self.orthographic {
            // The centre of a pixel can lie outside its triangle, and past the horizon of the triangle's plane.
            self.w = 1.0 / self.slots[DEPTH].at_least(1e-12);
        }
        self.depth = if self.orthographic { self.slots[DEPTH] } else { self.w };
        self
    }
}

/// Makes [`Varyings`] for one pass on one thread.
pub(crate) struct Interpolator<'a, S: Simd> {
    planes: PlaneCache<'a>,
    varyings: Box<Varyings<S>>,
}

impl<'a, S: Simd> Interpolator<'a, S> {
    #[inline(always)]
    pub fn new(simd: S, scene: &'a Scene<'a>, viewport: &'a Viewport, variants: &'a [Variant]) -> Self {
        let (zero, orthographic) = (splat(simd, 0.0), viewport.orthographic);
        let (slots, slopes) = ([zero; SLOTS], [zero; COLOR]);
        let w = splat(simd, 1.0);
        let varyings = Varyings {
            x: zero,
            y: zero,
            depth: zero,
            whole_block: None,
            uv_slopes: [Vec4::ZERO; 2],
            flat_normal: None,
            w,
            slots,
            across: slopes,
            down: slopes,
            orthographic,
        };
        let kept = vec![Planes::NONE; CACHED].try_into().ok().expect("it has that length");
        Self { planes: PlaneCache { scene, viewport, variants, kept }, varyings: Box::new(varyings) }
    }

    pub fn variant(&self, style: usize) -> Variant {
        self.planes.variants[style]
    }

    /// Interpolates the attributes over a block that one primitive fills.
    #[inline(always)]
    pub fn at_whole(&mut self, id: PrimitiveId, (tile, block): (Rect, usize), variant: Variant) -> &Varyings<S> {
        let (planes, out) = (self.planes.of(id), &mut *self.varyings);
        (out.x, out.y) = block_centers(out.x.simd, tile, block);
        let block = block_place(tile, block);
        (out.whole_block, out.flat_normal) = (Some(block), planes.flat_normal);
        if variant.intersects(Variant::MAPS) {
            out.uv_slopes = planes.uv_slopes((block * BLOCK + BLOCK / 2).as_ivec2().as_vec2(), out.orthographic);
        }
        out.write::<false>(planes, &Ints::splat(out.x.simd, 0), variant);
        out.divide()
    }

    /// `variant` names the attributes to read, which every fragment's style must have.
    #[inline(never)]
    pub fn at(&mut self, fragments: &Fragments<S>, variant: Variant) -> &Varyings<S> {
        let simd = fragments.ids.simd;
        vectorized!(simd, {
            let (out, first) = (&mut *self.varyings, fragments.lanes.trailing_zeros() as usize % LANES);
            let used = Mask::from_bitmask(simd, fragments.lanes.into());
            out.x = used.select(fragments.x, splat(simd, fragments.x[first]));
            out.y = used.select(fragments.y, splat(simd, fragments.y[first]));
            (out.whole_block, out.flat_normal) = (None, None);
            let mut rest = fragments.lanes;
            while rest != 0 {
                let id = fragments.ids[rest.trailing_zeros() as usize % LANES];
                let (planes, mask) = (self.planes.of(id), fragments.ids.simd_eq(id) & used);
                if rest == fragments.lanes {
                    out.write::<false>(planes, &fragments.ids, variant);
                } else {
                    // Seen as a mask, it would be compiled to masked stores, which are slow on AMD's processors.
                    out.write::<true>(planes, std::hint::black_box(&mask.to_vector()), variant);
                }
                rest &= !bits(mask);
            }
            out.divide()
        })
    }
}

/// The planes of the primitives that were met last.
struct PlaneCache<'a> {
    scene: &'a Scene<'a>,
    viewport: &'a Viewport,
    /// The attributes that the pass reads for each style.
    variants: &'a [Variant],
    kept: Box<[Planes; CACHED]>,
}

impl PlaneCache<'_> {
    #[inline(always)]
    fn of(&mut self, id: PrimitiveId) -> &Planes {
        let planes = &mut self.kept[(id as u32).wrapping_mul(0x9e37_79b9) as usize >> (32 - CACHED.ilog2())];
        if planes.id != id {
            planes.place(self.scene, self.viewport, id, self.variants[self.scene.item_of(id).style as usize]);
        }
        planes
    }
}
