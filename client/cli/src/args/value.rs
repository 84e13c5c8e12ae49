//! Parsers for the values of flags.

use oriel_client::glam::{DVec3, Vec3, Vec4};

/// `N` finite numbers with commas between them. Spaces, and the brackets of a pasted JSON array, are allowed.
pub fn numbers<const N: usize>(text: &str) -> Result<[f32; N], String> {
    doubles(text).map(|numbers| numbers.map(|number| number as f32))
}

fn doubles<const N: usize>(text: &str) -> Result<[f64; N], String> {
    let parts = text.trim().trim_start_matches(['[', '(']).trim_end_matches([']', ')']).split(',');
    let numbers = parts.map(finite).collect::<Result<Vec<_>, _>>()?;
    numbers.try_into().map_err(|found: Vec<_>| format!("expected {N} numbers with commas between, not {}", found.len()))
}

fn finite(text: &str) -> Result<f64, String> {
    let text = text.trim();
    text.parse()
        .ok()
        .filter(|number: &f64| (*number as f32).is_finite())
        .ok_or_else(|| format!("{text:?} is not a finite number"))
}

/// `X,Y,Z`.
pub fn vector(text: &str) -> Result<Vec3, String> {
    numbers(text).map(Vec3::from_array)
}

/// `X,Y,Z` in double precision.
pub fn point(text: &str) -> Result<DVec3, String> {
    doubles(text).map(DVec3::from_array)
}

/// A number above zero.
pub fn positive(text: &str) -> Result<f64, String> {
    Some(finite(text)?).filter(|number| *number > 0.0).ok_or_else(|| "expected a number above zero".into())
}

/// One moment, or a range of them, in seconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Time {
    At(f64),
    /// A start and an end. Without an end, the range lasts as long as the clip.
    Range(f64, Option<f64>),
}

/// `SECONDS`, or `FROM..TO` where either end may be left out.
pub fn time(text: &str) -> Result<Time, String> {
    let Some((from, to)) = text.split_once("..") else { return finite(text).map(Time::At) };
    let end = |text: &str| (!text.trim().is_empty()).then(|| finite(text)).transpose();
    let (from, to) = (end(from)?.unwrap_or(0.0), end(to)?);
    if to.is_some_and(|to| to <= from) {
        Err("a range must end after it starts".into())
    } else {
        Ok(Time::Range(from, to))
    }
}

/// `AZIMUTH,ELEVATION` in degrees, from +Z towards +X and up from the horizon, or else `X,Y,Z`.
pub fn direction(text: &str) -> Result<Vec3, String> {
    if text.matches(',').count() == 2 {
        return vector(text)?.try_normalize().ok_or_else(|| "a direction cannot be zero".into());
    }
    let [azimuth, elevation] = numbers(text)?.map(f32::to_radians);
    Ok(Vec3::new(azimuth.sin() * elevation.cos(), elevation.sin(), azimuth.cos() * elevation.cos()))
}

/// An angle of view in degrees, as radians.
pub fn angle_of_view(text: &str) -> Result<f32, String> {
    let degrees = Some(finite(text)? as f32).filter(|degrees| *degrees > 0.0 && *degrees < 180.0);
    degrees.map(f32::to_radians).ok_or_else(|| "expected degrees between 0 and 180".into())
}

/// `WIDTHxHEIGHT`.
pub fn size(text: &str) -> Result<(u32, u32), String> {
    let side = |side: &str| side.trim().parse().ok().filter(|pixels| *pixels > 0);
    let sides = text.split_once(['x', 'X', '×']).and_then(|(width, height)| side(width).zip(side(height)));
    sides.ok_or_else(|| "expected a width and a height above zero, such as 1280x720".into())
}

/// `transparent`, or sRGB as `RRGGBB` or `RRGGBBAA` with or without `#`, as linear RGBA.
pub fn color(text: &str) -> Result<Vec4, String> {
    let digits = if text == "transparent" { "00000000" } else { text.trim_start_matches('#') };
    let rgba = match (digits.len(), u32::from_str_radix(digits, 16)) {
        (6, Ok(rgb)) => rgb << 8 | 0xff,
        (8, Ok(rgba)) => rgba,
        _ => return Err("expected RRGGBB, RRGGBBAA or transparent".into()),
    };
    let [r, g, b, a] = rgba.to_be_bytes().map(|byte| f32::from(byte) / 255.0);
    let linear = |c: f32| if c <= 0.04045 { c / 12.92 } else { ((c + 0.055) / 1.055).powf(2.4) };
    Ok(Vec4::new(linear(r), linear(g), linear(b), a))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn vectors_read_as_people_type_them() {
        for text in ["-1,0.5,2", " -1, .5, 2e0 ", "[-1, 0.5, 2]"] {
            assert_eq!(vector(text), Ok(Vec3::new(-1.0, 0.5, 2.0)));
        }
        for text in ["1,2", "1,2,3,4", "1,nan,3", "1,,3", "1 2 3"] {
            assert!(vector(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_direction_is_two_angles_or_a_vector() {
        assert!(direction("90, 30").unwrap().abs_diff_eq(Vec3::new(0.75f32.sqrt(), 0.5, 0.0), 1e-6));
        assert_eq!(direction("0,-2,0"), Ok(Vec3::NEG_Y));
        assert!(direction("0,0,0").is_err() && direction("45").is_err());
    }

    #[test]
    fn a_time_is_a_moment_or_a_range() {
        assert_eq!((time("1.5"), time("0.5..2")), (Ok(Time::At(1.5)), Ok(Time::Range(0.5, Some(2.0)))));
        assert_eq!((time(".."), time("1 ..")), (Ok(Time::Range(0.0, None)), Ok(Time::Range(1.0, None))));
        assert!(time("2..1").is_err() && time("1,5").is_err() && time("inf").is_err());
    }

    #[test]
    fn sizes_have_two_sides_above_zero() {
        assert_eq!((size("640X360"), size("1 x 2")), (Ok((640, 360)), Ok((1, 2))));
        assert!(size("0x5").is_err() && size("640").is_err() && size("-1x5").is_err());
    }

    #[test]
    fn colours_become_linear() {
        assert!(color("#ff8000").unwrap().abs_diff_eq(Vec4::new(1.0, 0.21586, 0.0, 1.0), 1e-5));
        assert_eq!(color("transparent"), Ok(Vec4::ZERO));
        assert!(color("fff").is_err());
    }
}
