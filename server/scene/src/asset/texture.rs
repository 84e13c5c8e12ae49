use std::io::Cursor;

use image::{ColorType, DynamicImage, ImageDecoder, ImageReader, ImageResult, codecs::hdr::HdrDecoder};

use super::ContentHash;
use super::ktx::KtxFile;
use crate::{Error, Limits};

/// An image's pixels, in rows from the top and without padding.
#[derive(Debug)]
pub enum Pixels {
    /// Alpha is straight, not premultiplied. Whether the colour is sRGB depends on the use.
    Rgba8(Vec<u8>),
    /// Linear radiance, three values a pixel.
    RgbF32(Vec<f32>),
}

/// A decoded image of at least one pixel.
#[derive(Debug)]
pub struct Texture {
    pub width: u32,
    pub height: u32,
    pub pixels: Pixels,
    pub hash: ContentHash,
}

impl Texture {
    /// Decodes a PNG, JPEG, WebP, KTX2 or Radiance HDR file. `reserve` may refuse its decoded size before it is
    /// allocated.
    pub fn decode(file: &[u8], limits: &Limits, reserve: impl FnOnce(u64) -> Result<(), Error>) -> Result<Self, Error> {
        let admit = |(width, height): (u32, u32), pixel_bytes: u8| {
            if width == 0 || height == 0 {
                return Err(Error::invalid(format_args!("an image of {width}x{height} has no pixels")));
            }
            let bytes = (u64::from(width) * u64::from(height)).saturating_mul(pixel_bytes.max(4).into());
            Limits::check("image_bytes", limits.image_bytes, bytes)?;
            reserve(bytes).map(|()| (width, height))
        };
        let ((width, height), pixels) = if file.starts_with(&ktx2::MAGIC) {
            let ktx = KtxFile::open(file)?;
            match ktx.is_radiance() {
                true => (admit((ktx.width, ktx.height), 16)?, Pixels::RgbF32(ktx.to_rgb_f32()?)),
                false => (admit((ktx.width, ktx.height), 4)?, Pixels::Rgba8(ktx.to_rgba8()?)),
            }
        } else {
            let unreadable = |cause| {
                Error::invalid(format_args!("cannot be read as PNG, JPEG, WebP, KTX2 or Radiance HDR: {cause}"))
            };
            let decoder = open(file).map_err(unreadable)?;
            let size = admit(decoder.dimensions(), decoder.color_type().bytes_per_pixel())?;
            let is_radiance = decoder.color_type() == ColorType::Rgb32F;
            let image = DynamicImage::from_decoder(decoder).map_err(unreadable)?;
            match is_radiance {
                true => (size, Pixels::RgbF32(image.into_rgb32f().into_raw())),
                false => (size, Pixels::Rgba8(image.into_rgba8().into_raw())),
            }
        };
        Ok(Self { width, height, pixels, hash: ContentHash::of([file]) })
    }

    /// The size of its pixels.
    pub fn bytes(&self) -> u64 {
        match &self.pixels {
            Pixels::Rgba8(values) => values.len() as u64,
            Pixels::RgbF32(values) => size_of_val(&values[..]) as u64,
        }
    }
}

fn open(file: &[u8]) -> ImageResult<Box<dyn ImageDecoder + '_>> {
    // Radiance files begin with "#?" and a program's name, but `image` only knows them by "#?RADIANCE".
    if file.starts_with(b"#?") {
        return Ok(Box::new(HdrDecoder::new_nonstrict(Cursor::new(file))?));
    }
    let mut reader = ImageReader::new(Cursor::new(file)).with_guessed_format()?;
    reader.no_limits();
    Ok(Box::new(reader.into_decoder()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_radiance_file_reads_the_same_whichever_program_signed_it() {
        for program in ["RADIANCE", "RGBE"] {
            let header = format!("#?{program}\nFORMAT=32-bit_rle_rgbe\n\n-Y 1 +X 1\n");
            let file = [header.as_bytes(), &[128, 64, 32, 130]].concat();
            let texture = Texture::decode(&file, &Limits::default(), |_| Ok(())).unwrap();
            assert!(matches!(texture.pixels, Pixels::RgbF32(rgb) if rgb == [2.0, 1.0, 0.5]), "{program}");
        }
    }
}
