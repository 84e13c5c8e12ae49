//! PNG, JPEG and H.264 encoding of colour frames. Internal to `oriel-server`: its API may change in any release.

#[cfg(feature = "h264")]
mod planes;
mod still;
#[cfg(feature = "h264")]
mod video;

pub use still::{jpeg, png};
#[cfg(feature = "h264")]
pub use video::{VideoEncoder, VideoFrame};

/// Why a picture was not encoded.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{bytes} bytes are not a {width}x{height} RGBA picture")]
    NotAPicture { width: u32, height: u32, bytes: usize },
    #[error("{format} holds at most {long}x{short} pixels, either way up, not {width}x{height}")]
    TooLarge { format: &'static str, long: u32, short: u32, width: u32, height: u32 },
    #[error("PNG encoding failed: {0}")]
    Png(#[from] image::ImageError),
    #[error("JPEG encoding failed: {0}")]
    Jpeg(#[from] std::io::Error),
    #[cfg(feature = "h264")]
    #[error("H.264 encoding failed: {0}")]
    H264(#[from] openh264::Error),
}

/// sRGB RGBA8 pixels, in rows from the top, with no padding.
#[derive(Clone, Copy, Debug)]
pub struct RawPicture<'a> {
    width: u32,
    height: u32,
    rgba: &'a [u8],
}

impl<'a> RawPicture<'a> {
    /// Checks that `rgba` holds exactly `width` by `height` pixels, and at least one.
    pub fn new(width: u32, height: u32, rgba: &'a [u8]) -> Result<Self, Error> {
        if rgba.is_empty() || rgba.len() as u128 != 4 * u128::from(width) * u128::from(height) {
            return Err(Error::NotAPicture { width, height, bytes: rgba.len() });
        }
        Ok(Self { width, height, rgba })
    }
}

/// How faithful a lossy encoding is, from 1 to 100.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Quality(u8);

impl Quality {
    /// The nearest quality to `percent`; 0 stands for the default, as on the wire.
    pub fn new(percent: u32) -> Self {
        if percent == 0 { Self(85) } else { Self(percent.min(100) as u8) }
    }
}

/// The largest picture that a format holds.
#[derive(Clone, Copy, Debug)]
pub struct SizeLimit {
    format: &'static str,
    long: u32,
    short: u32,
}

impl SizeLimit {
    /// libjpeg's `JPEG_MAX_DIMENSION`.
    pub const JPEG: Self = Self { format: "JPEG", long: 65_500, short: 65_500 };
    /// OpenH264 stops at level 5.2.
    pub const H264: Self = Self { format: "H.264", long: 3840, short: 2160 };

    /// Refuses a size that the format cannot hold, so that callers can do so before they draw it.
    pub fn check(self, width: u32, height: u32) -> Result<(), Error> {
        let Self { format, long, short } = self;
        if width.max(height) > long || width.min(height) > short {
            return Err(Error::TooLarge { format, long, short, width, height });
        }
        Ok(())
    }
}

#[cfg(test)]
mod samples {
    /// Smooth waves that differ in each channel, shifted sideways by `shift` pixels.
    pub fn waves(width: u32, height: u32, shift: u32) -> Vec<u8> {
        let wave = |phase: f32| (128.0 + 100.0 * phase.sin()) as u8;
        let pixel = |x: f32, y: f32| [wave(x / 9.0), wave(y / 7.0), wave((x + y) / 13.0), 255];
        (0..height).flat_map(|y| (0..width).flat_map(move |x| pixel((x + shift) as f32, y as f32))).collect()
    }

    /// Peak signal-to-noise ratio in decibels.
    pub fn psnr(a: &[u8], b: &[u8]) -> f64 {
        assert_eq!(a.len(), b.len());
        let squares: f64 = a.iter().zip(b).map(|(&a, &b)| f64::from(a.abs_diff(b)).powi(2)).sum();
        10.0 * (255.0 * 255.0 * a.len() as f64 / squares).log10()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_picture_has_exactly_its_pixels() {
        assert!(RawPicture::new(2, 3, &[0; 24]).is_ok());
        assert!(RawPicture::new(2, 3, &[0; 28]).is_err());
        assert!(RawPicture::new(0, 0, &[]).is_err());
    }

    #[test]
    fn size_limits_hold_either_way_up() {
        assert!(SizeLimit::H264.check(2160, 3840).is_ok());
        assert!(SizeLimit::H264.check(3841, 16).is_err());
        let message = SizeLimit::H264.check(2200, 2200).unwrap_err().to_string();
        assert!(message.contains("3840x2160") && message.contains("2200x2200"), "{message}");
    }
}
