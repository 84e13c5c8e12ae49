//! Mip chains with one word a texel, and a border that spares the filter from wrapping each tap.

use glam::{UVec2, Vec4};
use oriel_render::{Budget, Mip, MipRule, RenderError, SRGB};
use oriel_scene::{Texture, Wrap};
use rayon::prelude::*;

/// What the three fields of ten bits in a texel hold.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Channels {
    /// The square roots of linear light. They are finer than sRGB's bytes, and one product decodes them.
    Srgb,
    /// The image's values.
    Linear,
    /// The image's alpha in the first field.
    Alpha,
}

/// What lies just outside an image.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Border {
    OppositeEdge,
    SameEdge,
}

impl From<Wrap> for Border {
    fn from(wrap: Wrap) -> Self {
        if wrap == Wrap::Repeat { Self::OppositeEdge } else { Self::SameEdge }
    }
}

pub(crate) struct Mipmap {
    pub channels: Channels,
    /// The mip levels go down to one texel.
    pub levels: Vec<Level>,
}

/// An image with a border of one texel.
pub(crate) struct Level {
    /// The size without the border.
    pub size: UVec2,
    pub texels: Vec<u32>,
}

impl Mipmap {
    /// The value of a full field. It is a multiple of 255, so that bytes are kept exactly.
    pub const WHITE: f32 = 1020.0;

    pub(super) fn new(
        image: &Texture,
        (rule, channels): (MipRule, Channels),
        borders: [Border; 2],
        budget: &Budget,
    ) -> Result<Self, RenderError> {
        // The chain is a third larger than the image, and the averages that it is made from take as much again, or twice that.
        budget.reserve::<u32>(
            (image.width as usize + 2) * (image.height as usize + 2) / 3 * if rule.has_alpha() { 11 } else { 8 },
        )?;
        let fields = |linear: Vec4| {
            let scaled = if channels == Channels::Srgb { linear.map(f32::sqrt) } else { linear };
            (scaled * Self::WHITE + 0.5).as_uvec4().to_array()
        };
        let pack = |[red, green, blue, alpha]: [u32; 4]| {
            if channels == Channels::Alpha { alpha } else { red | green << 10 | blue << 20 }
        };
        let decode = |byte: u8| if channels == Channels::Srgb { SRGB.decode(byte) } else { f32::from(byte) / 255.0 };
        let field_of_byte: [u32; 256] = std::array::from_fn(|byte| fields(Vec4::splat(decode(byte as u8)))[0]);
        let mut levels = Vec::new();
        oriel_render::for_each_mip(image, rule, |size, mip| {
            levels.push(match mip {
                Mip::Bytes(texels) => {
                    Level::new(size, texels, borders, |bytes| pack(bytes.map(|byte| field_of_byte[usize::from(byte)])))
                }
                Mip::Linear(texels) => Level::new(size, texels, borders, |linear| pack(fields(linear))),
            });
            budget.proceed()
        })?;
        Ok(Self { channels, levels })
    }
}

impl Level {
    pub fn new<T: Copy + Sync>(
        size: UVec2,
        image: &[T],
        [across, down]: [Border; 2],
        pack: impl Fn(T) -> u32 + Sync,
    ) -> Self {
        let (width, height) = (size.x as usize, size.y as usize);
        let mut texels = vec![0; (width + 2) * (height + 2)];
        texels.par_chunks_mut(width + 2).enumerate().with_min_len(64).for_each(|(y, row)| {
            let source = &image[down.source(y, height) * width..][..width];
            row[1..].iter_mut().zip(source).for_each(|(texel, &value)| *texel = pack(value));
            for x in [0, width + 1] {
                row[x] = row[1 + across.source(x, width)];
            }
        });
        Self { size, texels }
    }
}

impl Border {
    /// The row or column of an image that is shown at `place`, which counts the border too.
    fn source(self, place: usize, length: usize) -> usize {
        match self {
            Self::OppositeEdge => (place + length - 1) % length,
            Self::SameEdge => place.clamp(1, length) - 1,
        }
    }
}
