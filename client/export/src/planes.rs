//! A frame's images other than colour as files: NumPy arrays and OpenEXR to compute with, and PNGs to look at.

use std::hash::{DefaultHasher, Hash, Hasher};

use exr::prelude::{Image, SpecificChannels, Vec2, WritableImage};
use image::codecs::png::PngEncoder;
use image::{ExtendedColorType, ImageEncoder};
use oriel_client::Frame;
use oriel_client::v1::OutputKind;

use crate::Error;

/// The image exactly, in version 1.0 of NumPy's file format.
pub fn to_npy(frame: &Frame, kind: OutputKind) -> Result<Vec<u8>, Error> {
    const MAGIC: &[u8] = b"\x93NUMPY\x01\x00";
    const HEADER_BYTES: u16 = 118;
    let (element, channels) = match kind {
        OutputKind::Depth => ("<f4", ""),
        OutputKind::Id => ("<u4", ""),
        OutputKind::Normal => ("<f4", ", 3"),
        OutputKind::LinearColor => ("<f4", ", 4"),
        OutputKind::Occlusion => ("|u1", ", 2"),
        OutputKind::Color | OutputKind::Unspecified => ("|u1", ", 4"),
    };
    let (width, height) = (frame.width(), frame.height());
    let header = format!("{{'descr': '{element}', 'fortran_order': False, 'shape': ({height}, {width}{channels})}}");
    // The padding puts the data on a 64-byte boundary.
    let header = format!("{header:0$}\n", usize::from(HEADER_BYTES) - 1);
    Ok([MAGIC, &HEADER_BYTES.to_le_bytes(), header.as_bytes(), frame.image(kind)?.1].concat())
}

/// The linear colour exactly. OpenEXR also takes colour to be multiplied by alpha.
pub fn to_exr(frame: &Frame) -> Result<Vec<u8>, Error> {
    let (pixels, width) = (frame.linear_color()?, frame.width() as usize);
    let pixel = |at: Vec2<usize>| <(f32, f32, f32, f32)>::from(pixels[at.y() * width + at.x()]);
    let image = Image::from_channels((width, frame.height() as usize), SpecificChannels::rgba(pixel));
    let mut file = std::io::Cursor::new(Vec::new());
    image.write().to_buffered(&mut file).map_err(encoding)?;
    Ok(file.into_inner())
}

/// The image in colours that a person can read. It is black where nothing is drawn.
pub fn to_png(frame: &Frame, kind: OutputKind) -> Result<Vec<u8>, Error> {
    let pixels: Vec<[u8; 3]> = match kind {
        OutputKind::Depth => shade_depth(&frame.depth()?),
        OutputKind::Id => {
            let palette: Vec<_> = [[0; 3]].into_iter().chain(frame.ids().iter().map(|id| color_of(id))).collect();
            frame.id_image()?.iter().map(|&id| palette.get(id as usize).copied().unwrap_or_default()).collect()
        }
        OutputKind::Normal => (frame.normals()?.iter())
            .map(|normal| ((normal + normal.length()) * 127.5).round().to_array().map(|channel| channel as u8))
            .collect(),
        _ => frame.occlusion()?.iter().map(|&[ambient, sun]| [ambient.min(sun), ambient.min(sun), ambient]).collect(),
    };
    let mut png = Vec::new();
    PngEncoder::new(&mut png)
        .write_image(pixels.as_flattened(), frame.width(), frame.height(), ExtendedColorType::Rgb8)
        .map_err(encoding)?;
    Ok(png)
}

fn encoding(cause: impl ToString) -> Error {
    Error::Encoding(cause.to_string())
}

/// White at the nearest surface and dark grey at the farthest, by the logarithm of depth.
fn shade_depth(depths: &[f32]) -> Vec<[u8; 3]> {
    let drawn = || depths.iter().copied().filter(|depth| depth.is_finite());
    let nearest = drawn().fold(f32::MAX, f32::min).max(f32::MIN_POSITIVE);
    let span = (drawn().fold(0.0, f32::max) / nearest).ln().max(f32::EPSILON);
    // Infinite depth comes to negative infinity, which the cast makes black.
    depths.iter().map(|depth| [(255.0 - 215.0 * (depth / nearest).ln() / span).round() as u8; 3]).collect()
}

/// The colour is a hash of the id, so that an entity keeps it from picture to picture.
fn color_of(id: &str) -> [u8; 3] {
    let mut hasher = DefaultHasher::new();
    id.hash(&mut hasher);
    let [r, g, b, ..] = hasher.finish().to_le_bytes();
    [r, g, b].map(|channel| 64 + channel / 4 * 3)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn depth_runs_from_white_to_grey_on_black() {
        assert_eq!(shade_depth(&[1.0, 100.0, f32::INFINITY]), [[255; 3], [40; 3], [0; 3]]);
        assert_eq!(shade_depth(&[3.0, f32::INFINITY]), [[255; 3], [0; 3]]);
    }
}
