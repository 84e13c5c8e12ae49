//! From the device's pixel layouts to the protocol's.

use oriel_render::SRGB;

/// Packs pixels of four floats as pixels of three.
pub(super) fn drop_fourth_component(wide: &[u8], packed: &mut [u8]) {
    for (packed, wide) in packed.chunks_exact_mut(12).zip(wide.chunks_exact(16)) {
        packed.copy_from_slice(&wide[..12]);
    }
}

/// Blending and anti-aliasing leave colour multiplied by alpha, in linear light.
pub(super) fn unpremultiply(pixels: &mut [[u8; 4]]) {
    let srgb = &*SRGB;
    for [red, green, blue, alpha] in pixels.iter_mut().filter(|pixel| pixel[3] != 0 && pixel[3] != 255) {
        for channel in [red, green, blue] {
            *channel = srgb.encode(srgb.decode(*channel) * 255.0 / f32::from(*alpha));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn half_covered_white_is_white() {
        let mut pixels = [[188, 188, 0, 128], [10, 20, 30, 255], [0, 0, 0, 0]];
        unpremultiply(&mut pixels);
        assert_eq!(pixels, [[255, 255, 0, 128], [10, 20, 30, 255], [0, 0, 0, 0]]);
    }
}
