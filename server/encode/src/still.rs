//! Formats in which every frame stands alone.

use image::ImageEncoder;
use image::codecs::png::{CompressionType, FilterType, PngEncoder};

use crate::{Error, Quality, RawPicture, SizeLimit};

/// From this quality up, JPEG keeps colour at full resolution.
const FULL_CHROMA: u8 = 95;

/// Encodes losslessly, alpha included, favouring speed over size.
pub fn png(picture: RawPicture<'_>) -> Result<Vec<u8>, Error> {
    let mut file = Vec::with_capacity(picture.rgba.len() / 4);
    let encoder = PngEncoder::new_with_quality(&mut file, CompressionType::Fast, FilterType::Paeth);
    encoder.write_image(picture.rgba, picture.width, picture.height, image::ExtendedColorType::Rgba8)?;
    Ok(file)
}

/// Encodes a sequential JPEG with libjpeg-turbo's settings. Alpha is dropped.
pub fn jpeg(picture: RawPicture<'_>, Quality(quality): Quality) -> Result<Vec<u8>, Error> {
    SizeLimit::JPEG.check(picture.width, picture.height)?;
    let mut settings = mozjpeg::Compress::new(mozjpeg::ColorSpace::JCS_EXT_RGBA);
    settings.set_fastest_defaults();
    settings.set_size(picture.width as usize, picture.height as usize);
    settings.set_quality(f32::from(quality));
    if quality >= FULL_CHROMA {
        settings.set_chroma_sampling_pixel_sizes((1, 1), (1, 1));
    }
    let mut encoder = settings.start_compress(Vec::with_capacity(picture.rgba.len() / 16))?;
    encoder.write_scanlines(picture.rgba)?;
    Ok(encoder.finish()?)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::samples::{psnr, waves};

    fn decode(file: &[u8]) -> image::RgbaImage {
        image::load_from_memory(file).unwrap().into_rgba8()
    }

    #[test]
    fn png_keeps_every_byte() {
        let mut rgba = waves(67, 31, 0);
        rgba[3] = 40;
        let decoded = decode(&png(RawPicture::new(67, 31, &rgba).unwrap()).unwrap());
        assert_eq!(decoded.dimensions(), (67, 31));
        assert_eq!(decoded.into_raw(), rgba);
    }

    #[test]
    fn jpeg_trades_bytes_for_fidelity() {
        let rgba = waves(131, 77, 0);
        let picture = RawPicture::new(131, 77, &rgba).unwrap();
        let [low, usual, high] = [20, 0, 98].map(|percent| jpeg(picture, Quality::new(percent)).unwrap());
        assert!(low.len() < usual.len() && usual.len() < high.len());
        let [low, usual, high] = [low, usual, high].map(|file| psnr(&decode(&file), &rgba));
        assert!(low < usual && usual > 35.0 && high > 45.0, "{low} {usual} {high}");
    }

    #[test]
    fn jpeg_takes_one_pixel_at_the_lowest_quality() {
        let file = jpeg(RawPicture::new(1, 1, &[200, 100, 50, 255]).unwrap(), Quality::new(1)).unwrap();
        assert_eq!(decode(&file).dimensions(), (1, 1));
    }
}
