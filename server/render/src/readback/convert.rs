//! From the device's pixel layouts to the protocol's.

use std::sync::Arc;

use crate::srgb::SRGB;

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

/// Turns each entity index plus one into a place in the sorted list of those that own a pixel, and returns the list.
pub(super) fn renumber(pixels: &mut [u32], names: &[Arc<str>]) -> Vec<Arc<str>> {
    let mut numbers = vec![0; names.len() + 1];
    pixels.iter().for_each(|&pixel| numbers[pixel as usize] = 1);
    numbers[0] = 0;
    let mut owners: Vec<usize> = (0..names.len()).filter(|entity| numbers[entity + 1] != 0).collect();
    owners.sort_unstable_by_key(|&entity| &names[entity]);
    owners.iter().zip(1..).for_each(|(entity, number)| numbers[entity + 1] = number);
    pixels.iter_mut().for_each(|pixel| *pixel = numbers[*pixel as usize]);
    owners.into_iter().map(|entity| names[entity].clone()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_owners_are_listed_and_in_byte_order() {
        let names = ["b", "unseen", "a", "Z"].map(Arc::from);
        let mut pixels = [1, 0, 3, 4, 1];
        assert_eq!(renumber(&mut pixels, &names), ["Z", "a", "b"].map(Arc::from));
        assert_eq!(pixels, [3, 0, 2, 1, 3]);
    }

    #[test]
    fn half_covered_white_is_white() {
        let mut pixels = [[188, 188, 0, 128], [10, 20, 30, 255], [0, 0, 0, 0]];
        unpremultiply(&mut pixels);
        assert_eq!(pixels, [[255, 255, 0, 128], [10, 20, 30, 255], [0, 0, 0, 0]]);
    }
}
