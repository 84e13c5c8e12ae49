//! RGBA to 4:2:0 planes in limited-range BT.601. The `openh264` crate's conversion truncates where this one rounds,
//! which tints the picture.

use std::borrow::Cow;

use openh264::formats::YUVSlices;

use crate::RawPicture;

/// OpenH264 takes nothing smaller than one macroblock.
const SMALLEST_SIDE: usize = 16;

/// The weights of red, green and blue, in 65,536ths.
const LUMA: [i32; 3] = [16_829, 33_039, 6_416];
const BLUE_DIFFERENCE: [i32; 3] = [-9_714, -19_070, 28_784];
const RED_DIFFERENCE: [i32; 3] = [28_784, -24_103, -4_681];

/// Buffers that are filled again for each frame.
#[derive(Default)]
pub(crate) struct Planes {
    y: Vec<u8>,
    u: Vec<u8>,
    v: Vec<u8>,
}

impl Planes {
    /// Converts a picture, padded right and below to even sides of at least 16.
    pub fn fill(&mut self, picture: RawPicture<'_>) -> YUVSlices<'_> {
        let [width, height] =
            [picture.width, picture.height].map(|side| (side as usize).next_multiple_of(2).max(SMALLEST_SIDE));
        let pixels = padded(picture, width, height);
        self.y.clear();
        self.y.extend(pixels.iter().map(|&pixel| weigh(LUMA, channels(pixel), 16, 16)));
        self.u.clear();
        self.v.clear();
        let mut sums = Vec::with_capacity(width / 2);
        for rows in pixels.chunks_exact(2 * width) {
            let (upper, lower) = rows.split_at(width);
            sums.clear();
            sums.extend(
                upper.as_chunks().0.iter().zip(lower.as_chunks().0).map(|(&[a, b], &[c, d])| sum([a, b, c, d])),
            );
            self.u.extend(sums.iter().map(|&sum| weigh(BLUE_DIFFERENCE, sum, 128, 18)));
            self.v.extend(sums.iter().map(|&sum| weigh(RED_DIFFERENCE, sum, 128, 18)));
        }
        YUVSlices::new((&self.y, &self.u, &self.v), (width, height), (width, width / 2, width / 2))
    }
}

fn channels(pixel: [u8; 4]) -> [i32; 3] {
    let word = i32::from_le_bytes(pixel);
    [word & 255, word >> 8 & 255, word >> 16 & 255]
}

fn sum(block: [[u8; 4]; 4]) -> [i32; 3] {
    let (a, b, c, d) = (channels(block[0]), channels(block[1]), channels(block[2]), channels(block[3]));
    [a[0] + b[0] + c[0] + d[0], a[1] + b[1] + c[1] + d[1], a[2] + b[2] + c[2] + d[2]]
}

/// `offset` plus a weighted sum that has `bits` of fraction, rounded.
fn weigh(weights: [i32; 3], [red, green, blue]: [i32; 3], offset: i32, bits: u32) -> u8 {
    (offset + ((weights[0] * red + weights[1] * green + weights[2] * blue + (1 << (bits - 1))) >> bits)) as u8
}

/// Repeats the last column and row.
fn padded(picture: RawPicture<'_>, width: usize, height: usize) -> Cow<'_, [[u8; 4]]> {
    let given = picture.rgba.as_chunks().0;
    if given.len() == width * height {
        return Cow::Borrowed(given);
    }
    let mut pixels = Vec::with_capacity(width * height);
    for row in given.chunks_exact(picture.width as usize) {
        pixels.extend_from_slice(row);
        pixels.extend(std::iter::repeat_n(row[row.len() - 1], width - row.len()));
    }
    while pixels.len() < width * height {
        pixels.extend_from_within(pixels.len() - width..);
    }
    Cow::Owned(pixels)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colour_bars_get_their_standard_values_all_over_the_padding() {
        let bars = [
            ([255, 255, 255], [235, 128, 128]),
            ([0, 0, 0], [16, 128, 128]),
            ([255, 0, 0], [81, 90, 240]),
            ([0, 255, 0], [145, 54, 34]),
            ([0, 0, 255], [41, 240, 110]),
        ];
        let mut planes = Planes::default();
        for ([red, green, blue], [y, u, v]) in bars {
            let _ = planes.fill(RawPicture::new(1, 1, &[red, green, blue, 255]).unwrap());
            assert_eq!((&planes.y[..], &planes.u[..], &planes.v[..]), (&[y; 256][..], &[u; 64][..], &[v; 64][..]));
        }
    }
}
