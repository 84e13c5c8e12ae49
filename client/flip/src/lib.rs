//! The LDR image difference of Andersson et al., "FLIP: A Difference Evaluator for Alternating Images" (2020).
//! Internal to `oriel-golden`, and a crate apart so that it alone is fully optimised.
//!
//! The error at a pixel depends only on the pixels within `RADIUS` of it. So the picture is cut into tiles that fit
//! the cache, and a tile with no change in reach costs one comparison. The worst case is linear in the pixels.

mod filter;

use std::{array, f32::consts::PI, ops::Range, sync::LazyLock};

use filter::{Kernel, LANES, RADIUS, TILE, TileChannel};
use glam::{Mat3, Vec3};
use image::RgbaImage;
use rayon::prelude::*;
use wide::f32x8;

/// A 0.7 m wide 4K screen, seen from 0.7 m.
const PIXELS_PER_DEGREE: f32 = 67.0;
/// The paper's q_c, p_c and p_t: the power of a colour distance, and where its two linear pieces meet.
const COLOR_POWER: f32 = 0.7;
const KNEE: (f32, f32) = (0.4, 0.95);
/// The width of an edge or a point, in degrees.
const FEATURE_WIDTH: f32 = 0.082;

/// What does not depend on the pictures.
struct VisionModel {
    linear_from_srgb: [f32; 256],
    /// The matrix from linear RGB to CIE XYZ divided by D65's, so that white is 1 on each axis.
    xyz_from_rgb: Mat3,
    rgb_from_xyz: Mat3,
    /// The eye's contrast sensitivity in each opponent channel. That of blue and yellow is the sum of two parts.
    luminance: Kernel,
    red_green: Kernel,
    blue_yellow: [Kernel; 2],
    /// A Gaussian of the features' width, and its first and second derivatives.
    features: [Kernel; 3],
}

static MODEL: LazyLock<VisionModel> = LazyLock::new(|| {
    let rows = [
        [0.412_386_56, 0.357_591_5, 0.180_450_5],
        [0.212_636_82, 0.715_183, 0.072_180_2],
        [0.019_330_62, 0.119_197_16, 0.950_372_6],
    ];
    let xyz_from_rgb = Mat3::from_cols_array_2d(&rows.map(|row| (Vec3::from(row) / row.iter().sum::<f32>()).into()));
    let sensitivity = |b: f32| Kernel::even(move |x| (-(PI * x / PIXELS_PER_DEGREE).powi(2) / b).exp());
    let blue_yellow = [(34.1, 0.04), (13.5, 0.025)].map(|(a, b): (f32, f32)| (a * (PI / b).sqrt(), sensitivity(b)));
    let volume: f32 = blue_yellow.iter().map(|(height, kernel)| height * kernel.sum().powi(2)).sum();
    let sigma = FEATURE_WIDTH * PIXELS_PER_DEGREE / 2.0;
    let gaussian = move |x: f32| if x.abs() <= (3.0 * sigma).ceil() { (-(x / sigma).powi(2) / 2.0).exp() } else { 0.0 };
    let features = [
        Kernel::even(gaussian),
        Kernel::odd(|x| x * gaussian(x)),
        Kernel::even(|x| ((x / sigma).powi(2) - 1.0) * gaussian(x)),
    ];
    VisionModel {
        linear_from_srgb: array::from_fn(|byte| match byte as f32 / 255.0 {
            dark @ ..=0.04045 => dark / 12.92,
            light => ((light + 0.055) / 1.055).powf(2.4),
        }),
        xyz_from_rgb: xyz_from_rgb.transpose(),
        rgb_from_xyz: xyz_from_rgb.transpose().inverse(),
        luminance: sensitivity(0.0047).normalized(),
        red_green: sensitivity(0.0053).normalized(),
        blue_yellow: blue_yellow.map(|(height, kernel)| kernel.scaled((height / volume).sqrt())),
        features: features.map(Kernel::normalized),
    }
});

/// The error at each pixel of two pictures of one size, from 0 to 1. Alpha is ignored.
pub fn flip(expected: &RgbaImage, actual: &RgbaImage) -> Vec<f32> {
    let (width, height) = (actual.width() as usize, actual.height() as usize);
    let pictures = [expected, actual].map(|picture| picture.as_raw().as_chunks::<4>().0);
    let mut errors = vec![0.0; width * height];
    errors.par_chunks_mut(width * TILE).enumerate().for_each(|(band, errors)| {
        let rows = band * TILE..band * TILE + errors.len() / width;
        for left in (0..width).step_by(TILE) {
            let reach = |start: usize, end: usize| start.saturating_sub(RADIUS)..end.min(start + TILE + RADIUS);
            let row_is_equal = |y: usize| {
                let [a, b] = pictures.map(|pixels| &pixels[y * width..][reach(left, width)]);
                a == b
            };
            if reach(rows.start, height).all(row_is_equal) {
                continue;
            }
            let [a, b] = pictures.map(|pixels| perceive(pixels, width, left, rows.clone()));
            let tile = compare(&a, &b);
            for (row, from) in errors.chunks_mut(width).zip(tile.as_flattened().chunks(TILE)) {
                let across = TILE.min(width - left);
                row[left..left + across].copy_from_slice(&from[..across]);
            }
        }
    });
    errors
}

/// What the eye makes of a run of pixels.
struct Appearance {
    /// CIELAB, with the Hunt effect: colour fades in the dark.
    lab: [f32x8; 3],
    edge: f32x8,
    point: f32x8,
}

/// One tile, row by row. Pixels beyond the picture repeat its border.
fn perceive(pixels: &[[u8; 4]], width: usize, left: usize, rows: Range<usize>) -> Vec<Appearance> {
    let model = &*MODEL;
    let mut planes: [TileChannel; 3] = array::from_fn(|_| TileChannel::new(rows.len()));
    for down in 0..rows.len() + 2 * RADIUS {
        let row = &pixels[(rows.start + down).saturating_sub(RADIUS).min(pixels.len() / width - 1) * width..][..width];
        let [luminance, red_green, blue_yellow] = planes.each_mut().map(|plane| plane.row_mut(down));
        for across in 0..TILE + 2 * RADIUS {
            let [r, g, b, _] = row[(left + across).saturating_sub(RADIUS).min(width - 1)];
            let linear = |byte: u8| model.linear_from_srgb[usize::from(byte)];
            let xyz = model.xyz_from_rgb * Vec3::new(linear(r), linear(g), linear(b));
            (luminance[across], red_green[across], blue_yellow[across]) = (xyz.y, xyz.x - xyz.y, xyz.y - xyz.z);
        }
    }
    let [luminance, red_green, blue_yellow] = &planes;
    let blur = |plane: &TileChannel, kernel| plane.across(kernel).down(kernel);
    let (y, x) = (blur(luminance, &model.luminance), blur(red_green, &model.red_green));
    let [wide, narrow] = model.blue_yellow.each_ref().map(|kernel| blur(blue_yellow, kernel));
    let [gaussian, first, second] = &model.features;
    let smooth = luminance.across(gaussian);
    let [dx, ddx] = [first, second].map(|kernel| luminance.across(kernel).down(gaussian));
    let [dy, ddy] = [first, second].map(|kernel| smooth.down(kernel));
    let appearance = |at: usize| {
        let rgb = transform(&model.rgb_from_xyz, [y[at] + x[at], y[at], y[at] - wide[at] - narrow[at]]);
        let lab = hunt_lab(model, rgb.map(|channel| channel.fast_max(f32x8::ZERO).fast_min(f32x8::ONE)));
        Appearance { lab, edge: length(dx[at], dy[at]), point: length(ddx[at], ddy[at]) }
    };
    (0..y.len()).map(appearance).collect()
}

fn compare(expected: &[Appearance], actual: &[Appearance]) -> Vec<[f32; LANES]> {
    let [green, blue] = [Vec3::Y, Vec3::Z].map(|rgb| hunt_lab(&MODEL, rgb.to_array().map(f32x8::splat)));
    let greatest = power(hyab(green, blue), COLOR_POWER.into());
    let error = |(a, b): (&Appearance, &Appearance)| {
        let share = power(hyab(a.lab, b.lab), COLOR_POWER.into()) / greatest;
        // The first piece is the steeper, so the lower of the two is the one that applies.
        let beyond = (share - KNEE.0) * ((1.0 - KNEE.1) / (1.0 - KNEE.0)) + KNEE.1;
        let color = (share * (KNEE.1 / KNEE.0)).fast_min(beyond);
        let feature = (a.edge - b.edge).abs().fast_max((a.point - b.point).abs()) * std::f32::consts::FRAC_1_SQRT_2;
        power(color, f32x8::ONE - feature.sqrt()).to_array()
    };
    expected.iter().zip(actual).map(error).collect()
}

#[inline(always)]
fn hunt_lab(model: &VisionModel, rgb: [f32x8; 3]) -> [f32x8; 3] {
    const DELTA: f32 = 6.0 / 29.0;
    let [x, y, z] = transform(&model.xyz_from_rgb, rgb).map(|t| {
        let is_dark = t.simd_lt(f32x8::splat(DELTA * DELTA * DELTA));
        is_dark.select(t * (1.0 / (3.0 * DELTA * DELTA)) + 4.0 / 29.0, cube_root(t))
    });
    let lightness = y * 116.0 - 16.0;
    [lightness, lightness * (x - y) * 5.0, lightness * (y - z) * 2.0]
}

/// The cube root of values from 0.008 to 1, which is all that CIELAB needs.
#[inline(always)]
fn cube_root(value: f32x8) -> f32x8 {
    // A least-squares mix of the fourth root and the square root is within 0.5%, and Halley's step triples the digits.
    let square_root = value.sqrt();
    let guess = square_root.sqrt() * 0.7269 + square_root * 0.3245 - 0.0475;
    let cube = guess * guess * guess;
    guess * (cube + value + value) / (cube + cube + value)
}

/// The HyAB distance: city-block in lightness, Euclidean in colour.
#[inline(always)]
fn hyab(a: [f32x8; 3], b: [f32x8; 3]) -> f32x8 {
    (a[0] - b[0]).abs() + length(a[1] - b[1], a[2] - b[2])
}

#[inline(always)]
fn length(x: f32x8, y: f32x8) -> f32x8 {
    (x * x + y * y).sqrt()
}

/// The base must be zero or more.
#[inline(always)]
fn power(base: f32x8, exponent: f32x8) -> f32x8 {
    base.simd_lt(f32x8::splat(f32::MIN_POSITIVE)).select(f32x8::ZERO, (base.ln() * exponent).exp())
}

#[inline(always)]
fn transform(matrix: &Mat3, [x, y, z]: [f32x8; 3]) -> [f32x8; 3] {
    array::from_fn(|row| x * matrix.x_axis[row] + y * matrix.y_axis[row] + z * matrix.z_axis[row])
}

#[cfg(test)]
mod tests {
    use image::{Rgba, buffer::ConvertBuffer};

    use super::*;

    type Retouch<'a> = &'a mut dyn FnMut(u32, u32, Rgba<u8>) -> Rgba<u8>;

    fn by_its_authors(expected: &RgbaImage, actual: &RgbaImage) -> Vec<f32> {
        let load = |picture: &RgbaImage| {
            let rgb: image::RgbImage = picture.convert();
            nv_flip::FlipImageRgb8::with_data(picture.width(), picture.height(), &rgb)
        };
        nv_flip::flip(load(expected), load(actual), nv_flip::DEFAULT_PIXELS_PER_DEGREE).to_vec()
    }

    #[test]
    fn every_pixel_agrees_with_the_authors_implementation() {
        let mut random = fastrand::Rng::with_seed(7);
        for (width, height) in [(1, 1), (5, 70), (64, 64), (65, 3), (201, 139)] {
            let mut color = || Rgba([random.u8(..), random.u8(..), random.u8(..), 255]);
            let patches: Vec<_> = (0..31).map(|_| color()).collect();
            let expected = RgbaImage::from_fn(width, height, |x, y| patches[(x / 23 + y / 9 * 7) as usize % 31]);
            let changes: [Retouch; 4] = [
                &mut |_, _, _| color(),
                &mut |_, _, Rgba([r, g, b, a])| Rgba([r.saturating_add(1), g, b, a]),
                &mut |_, _, Rgba([r, g, b, a])| Rgba([r / 16, g / 16, b / 16, a]),
                // These lie just within reach of the next tile.
                &mut |x, y, old| if [(0, 0), (56, 57), (135, 70)].contains(&(x, y)) { Rgba([255; 4]) } else { old },
            ];
            for change in changes {
                let actual = RgbaImage::from_fn(width, height, |x, y| change(x, y, *expected.get_pixel(x, y)));
                let pairs = flip(&expected, &actual).into_iter().zip(by_its_authors(&expected, &actual));
                let gaps: Vec<_> = pairs.map(|(ours, theirs)| (ours - theirs).abs()).collect();
                let (worst, mean) =
                    (gaps.iter().copied().fold(0.0, f32::max), gaps.iter().sum::<f32>() / gaps.len() as f32);
                assert!(worst < 1e-3 && mean < 2e-5, "{width}x{height}: worst {worst}, mean {mean}");
            }
        }
    }
}
