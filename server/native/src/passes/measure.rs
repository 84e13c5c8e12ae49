//! Reads the outputs other than colour from a tile's visibility buffer.

use oriel_render::Variant;

use super::rasterizer::Rasterizer;
use super::tiles::{Canvas, TileWords};
use crate::lanes::*;
use crate::raster::{Rect, VisibilityBuffer, block_centers};
use crate::scene::{NOTHING, Scene};
use crate::shading::frame::{Uniforms, ray_through};
use crate::shading::material::Patch;
use crate::shading::shadow_pages::PageReader;
use crate::shading::shadows::Receiver;
use crate::shading::varyings::Fragments;

/// The images that are wanted.
#[derive(Default)]
pub(super) struct Measurements<'a> {
    pub id: Option<Canvas<'a, u32, 1>>,
    pub depth: Option<Canvas<'a, u32, 1>>,
    pub normal: Option<Canvas<'a, u32, 3>>,
    pub occlusion: Option<Canvas<'a, u8, 2>>,
}

impl Measurements<'_> {
    pub fn any(&self) -> bool {
        self.id.is_some() || self.depth.is_some() || self.normal.is_some() || self.occlusion.is_some()
    }

    #[inline(never)]
    pub fn take<S: Simd>(
        &self,
        (rasterizer, frame, pages): (&mut Rasterizer<S>, &Uniforms, &mut Option<PageReader>),
        (buffer, tile): (&mut VisibilityBuffer<S, 1>, Rect),
        words: &mut [TileWords; 5],
    ) {
        let (simd, pass) = (rasterizer.simd, rasterizer.pass);
        vectorized!(simd, {
            let [first, second, third, ambient, sun] = words;
            if let Some(canvas) = &self.id {
                for block in tile.blocks() {
                    first.set_block(block, entities(pass.scene, buffer.samples(block)[0].ids));
                }
                canvas.write(tile, [first], |word| word);
            }
            if let Some(canvas) = &self.depth {
                for block in tile.blocks() {
                    let [samples] = *buffer.samples(block);
                    let depth = if pass.viewport.orthographic { -samples.nearness } else { 1.0 / samples.nearness };
                    first.set_block(
                        block,
                        samples.ids.simd_eq(NOTHING).select(splat(simd, f32::INFINITY), depth).bitcast(),
                    );
                }
                canvas.write(tile, [first], |word| word);
            }
            if self.normal.is_none() && self.occlusion.is_none() {
                return;
            }
            for block in tile.blocks() {
                let (normal, visibility) =
                    Self::surfaces(rasterizer, (frame, pages), (tile, block), buffer.samples(block)[0].ids);
                first.set_block::<S>(block, normal.x.bitcast());
                second.set_block::<S>(block, normal.y.bitcast());
                third.set_block::<S>(block, normal.z.bitcast());
                ambient.set_block(block, (visibility[0].saturate() * 255.0 + 0.5).to_ints());
                sun.set_block(block, (visibility[1].saturate() * 255.0 + 0.5).to_ints());
            }
            if let Some(canvas) = &self.normal {
                canvas.write(tile, [first, second, third], |word| word);
            }
            if let Some(canvas) = &self.occlusion {
                canvas.write(tile, [ambient, sun], |word| word as u8);
            }
        })
    }

    /// The normals of a block, and the visibility of the environment and of the sun.
    #[inline(always)]
    fn surfaces<S: Simd>(
        Rasterizer { simd, pass, interpolator, .. }: &mut Rasterizer<S>,
        (frame, pages): (&Uniforms, &mut Option<PageReader>),
        (tile, block): (Rect, usize),
        ids: Ints<S>,
    ) -> (Vectors<S>, [Floats<S>; 2]) {
        let (simd, (x, y)) = (*simd, block_centers(*simd, tile, block));
        let (mut normals, mut visibility) = (Vectors::grey(splat(simd, 0.0)), [splat(simd, 1.0); 2]);
        let mut lanes = bits(ids.simd_gt(NOTHING));
        while lanes != 0 {
            let mut fragments = Fragments { x, y, ids, lanes };
            let (style, others) = fragments.split_by_style(pass.scene);
            let (variant, mask) = (interpolator.variant(style), Mask::from_bitmask(simd, fragments.lanes.into()));
            let patch =
                Patch { simd, style: &pass.scene.styles[style], variant, at: interpolator.at(&fragments, variant) };
            let normal = patch.surface_normal();
            normals = patch.shading_normal(normal).or(mask, normals);
            if let Some(traced) = frame.traced.filter(|_| variant.contains(Variant::FIELD)) {
                let found = traced.field_visibility(patch.at, &normal);
                visibility = [mask.select(found.ambient, visibility[0]), mask.select(found.sun, visibility[1])];
            }
            if let Some((pages, sun)) =
                pages.as_mut().zip(frame.lights.sun.as_ref()).filter(|_| variant.contains(Variant::SHADOWS))
            {
                let (at, direction) = (patch.at, ray_through(&frame.rays, patch.at.x, patch.at.y).direction);
                let (position, to_eye) = (frame.point_at([at.x, at.y, at.depth], direction), -direction.unit());
                let is_lit = mask & normal.along(sun.to_light).simd_gt(0.0);
                let passed = Receiver::new(frame, (patch.at, variant), None, [position, to_eye, normal])
                    .passed(pages, 0, &is_lit);
                let tint = passed.tint.unwrap_or(Vectors::splat(simd, glam::Vec3::ONE)).max_element();
                visibility[1] *= mask.select((passed.share * tint).only(is_lit), splat(simd, 1.0));
            }
            lanes = others;
        }
        (normals, visibility)
    }
}

/// The index, plus one, of the entity that owns each primitive.
#[inline(always)]
fn entities<S: Simd>(scene: &Scene, ids: Ints<S>) -> Ints<S> {
    let (items, mut entities, mut rest) = (Scene::items_of(ids), Ints::splat(ids.simd, 0), bits(ids.simd_gt(NOTHING)));
    while rest != 0 {
        let item = items[rest.trailing_zeros() as usize % LANES];
        let (mask, (_, instance, _)) = (items.simd_eq(item), scene.parts(&scene.items[item as usize]));
        entities |= mask.to_vector() & (instance.entity.0 as i32 + 1);
        rest &= !bits(mask);
    }
    entities
}
