//! The alpha mask on the CPU, so that a ray passes where the picture has a hole. It reads the full-size image.

use glam::{Vec2, Vec3};
use oriel_packet::Surface;
use oriel_scene::{AlphaMode, Filter, Geometry, MapSlot, Pixels, Sampler, Texture, Wrap};

/// Whether a surface is drawn at the point of a triangle whose corners have these weights.
pub(crate) fn covers(surface: &Surface, geometry: &Geometry, triangle: usize, weights: Vec3) -> bool {
    let material = &surface.material;
    material.alpha_mode != AlphaMode::Mask || alpha(surface, geometry, triangle, weights) >= material.alpha_cutoff
}

/// The alpha at such a point, whatever the material's mode.
pub(crate) fn alpha(surface: &Surface, geometry: &Geometry, triangle: usize, weights: Vec3) -> f32 {
    let material = &surface.material;
    let corners = geometry.triangles()[triangle].map(|corner| corner as usize);
    let mut alpha = material.base_color.w;
    if !geometry.colors.is_empty() {
        alpha *= Vec3::from(corners.map(|corner| geometry.colors[corner][3])).dot(weights).max(0.0);
    }
    if let (Some(map), Some(texture)) =
        (material.map(MapSlot::BaseColor), &surface.textures[MapSlot::BaseColor as usize])
    {
        let uv_at = |corner: usize| geometry.uvs[map.tex_coord].get(corners[corner]).copied().unwrap_or_default();
        let uv: Vec2 = (0..3).map(|corner| uv_at(corner) * weights[corner]).sum();
        alpha *= sample_alpha(texture, &map.sampler, map.image_from_uv.transform_point2(uv));
    }
    alpha
}

fn sample_alpha(texture: &Texture, sampler: &Sampler, uv: Vec2) -> f32 {
    let Pixels::Rgba8(pixels) = &texture.pixels else { return 1.0 };
    let texel = |at: Vec2| {
        let (x, y) = (wrapped(at.x, texture.width, sampler.wrap_s), wrapped(at.y, texture.height, sampler.wrap_t));
        f32::from(pixels[4 * (y * texture.width as usize + x) + 3]) / 255.0
    };
    let at = uv * Vec2::new(texture.width as f32, texture.height as f32);
    if sampler.mag_filter == Filter::Nearest {
        return texel(at.floor());
    }
    let (first, share) = ((at - 0.5).floor(), (at - 0.5).fract_gl());
    let row = |start: Vec2| texel(start) * (1.0 - share.x) + texel(start + Vec2::X) * share.x;
    row(first) * (1.0 - share.y) + row(first + Vec2::Y) * share.y
}

/// The texel of an image that stands at a whole-numbered place, which may lie outside it.
fn wrapped(place: f32, size: u32, wrap: Wrap) -> usize {
    let (place, size) = (place as i64, i64::from(size));
    let texel = match wrap {
        Wrap::Repeat => place.rem_euclid(size),
        Wrap::ClampToEdge => place.clamp(0, size - 1),
        Wrap::MirroredRepeat => {
            let within_pair = place.rem_euclid(2 * size);
            within_pair.min(2 * size - 1 - within_pair)
        }
    };
    texel as usize
}
