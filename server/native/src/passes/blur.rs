//! Makes the mip levels of the picture behind glass, as `blur.wesl` does.

use fearless_simd::dispatch;
use glam::UVec2;
use rayon::prelude::*;

use super::film::pack_radiance;
use crate::assets::{Border, Level};
use crate::lanes::*;
use crate::shading::sampler::{Taps, shared_exponent_sum};

/// Makes the mip levels down to one texel. Each is filtered with a tent, since a box would show its edges through rough
/// glass.
pub(super) fn mip_levels(instructions: fearless_simd::Level, size: UVec2, picture: &[u32]) -> Vec<Level> {
    let bordered = |size, texels: &[u32]| Level::new(size, texels, [Border::SameEdge; 2], |texel| texel);
    let halved = |source: &Level| {
        let size = (source.size / 2).max(UVec2::ONE);
        (source.size != UVec2::ONE).then(|| {
            let mut texels = vec![0; size.element_product() as usize];
            let rows = texels.par_chunks_mut(size.x as usize).enumerate().with_min_len(16);
            rows.for_each(|(y, row)| dispatch!(instructions, simd => filter_row(simd, source, (y, size), row)));
            bordered(size, &texels)
        })
    };
    std::iter::successors(Some(bordered(size, picture)), halved).collect()
}

#[inline(always)]
fn filter_row<S: Simd>(simd: S, source: &Level, (y, size): (usize, UVec2), row: &mut [u32]) {
    let (limit, scale) = (source.size.as_vec2() + 0.5, source.size.as_vec2() / size.as_vec2());
    let lanes = Floats::load_array(simd, std::array::from_fn(|lane| lane as f32 + 0.5));
    for (chunk, texels) in row.chunks_mut(LANES).enumerate() {
        let (x, y) = ((lanes + (chunk * LANES) as f32) * scale.x + 0.5, splat(simd, (y as f32 + 0.5) * scale.y + 0.5));
        let mut sum = Vectors::grey(splat(simd, 0.0));
        for [across, down] in [[-0.75, -0.75], [0.75, -0.75], [-0.75, 0.75], [0.75, 0.75]] {
            let (x, y) = ((x + across).at_least(0.5).at_most(limit.x), (y + down).at_least(0.5).at_most(limit.y));
            sum = sum + shared_exponent_sum(Taps::new(source, x, y, splat(simd, 0.25)));
        }
        texels.iter_mut().zip(pack_radiance(sum).to_array()).for_each(|(texel, word)| *texel = word as u32);
    }
}
