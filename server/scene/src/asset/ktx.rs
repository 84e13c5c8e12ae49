//! Decodes the full-size image of a KTX2 file. The renderers make their own mip levels.

use std::fmt::Display;
use std::io::Read;

use basisu::{DecodeFlags, SourceFormat, TargetFormat, Transcoder};
use ktx2::{Format, Header, LevelIndex, SupercompressionScheme};

use crate::Error;

/// UASTC has this many bytes in a block of four by four pixels, and ETC1S has fewer.
const BLOCK_BYTES: u64 = 16;

pub(super) struct KtxFile<'a> {
    file: &'a [u8],
    scheme: Option<SupercompressionScheme>,
    /// The stored bytes of the full-size image, and how many they say that they inflate to.
    level: (&'a [u8], u64),
    pub width: u32,
    pub height: u32,
    /// This is `None` for Basis Universal.
    texel: Option<Texel>,
}

/// How a plain file lays out a pixel.
#[derive(Clone, Copy)]
enum Texel {
    /// This many bytes, red first.
    Bytes(usize),
    Bgra,
    Halves,
    Floats,
}

impl Texel {
    fn of(format: Format) -> Result<Self, Error> {
        Ok(match format {
            Format::R8_UNORM | Format::R8_SRGB => Self::Bytes(1),
            Format::R8G8_UNORM | Format::R8G8_SRGB => Self::Bytes(2),
            Format::R8G8B8_UNORM | Format::R8G8B8_SRGB => Self::Bytes(3),
            Format::R8G8B8A8_UNORM | Format::R8G8B8A8_SRGB => Self::Bytes(4),
            Format::B8G8R8A8_UNORM | Format::B8G8R8A8_SRGB => Self::Bgra,
            Format::R16G16B16A16_SFLOAT => Self::Halves,
            Format::R32G32B32A32_SFLOAT => Self::Floats,
            other => return Err(refusal(format_args!("its format is {other:?}; use ETC1S, UASTC or plain RGBA"))),
        })
    }

    fn bytes(self) -> usize {
        match self {
            Self::Bytes(count) => count,
            Self::Bgra => 4,
            Self::Halves => 8,
            Self::Floats => 16,
        }
    }
}

fn refusal(cause: impl Display) -> Error {
    Error::invalid(format_args!("cannot be read as KTX2: {cause}"))
}

impl<'a> KtxFile<'a> {
    /// Reads only the header. The library's `Reader` also reads the format descriptor, and panics at a damaged one.
    pub fn open(file: &'a [u8]) -> Result<Self, Error> {
        let truncated = || refusal("it is truncated");
        let (header, rest) = file.split_first_chunk().ok_or_else(truncated)?;
        let header = Header::from_bytes(header).map_err(refusal)?;
        let index = LevelIndex::from_bytes(rest.first_chunk().ok_or_else(truncated)?);
        let data = file.get(index.byte_offset as usize..).and_then(|rest| rest.get(..index.byte_length as usize));
        let level = (data.ok_or_else(truncated)?, index.uncompressed_byte_length);
        if header.pixel_depth > 1 || header.layer_count > 1 || header.face_count > 1 {
            return Err(refusal("it is a cube map, an array or a volume, and a texture is one flat image"));
        }
        let texel = header.format.map(Texel::of).transpose()?;
        let (width, height) = (header.pixel_width, header.pixel_height.max(1));
        Ok(Self { file, scheme: header.supercompression_scheme, level, width, height, texel })
    }

    pub fn is_radiance(&self) -> bool {
        matches!(self.texel, Some(Texel::Halves | Texel::Floats))
    }

    /// Decodes a file that does not hold radiance.
    pub fn to_rgba8(&self) -> Result<Vec<u8>, Error> {
        let Some(texel) = self.texel else { return self.transcode() };
        let pixel = |bytes: &[u8]| match (texel, bytes) {
            (Texel::Bgra, &[blue, green, red, alpha]) => [red, green, blue, alpha],
            _ => std::array::from_fn(|channel| bytes.get(channel).copied().unwrap_or([0, 0, 0, u8::MAX][channel])),
        };
        Ok(self.texels(texel)?.chunks_exact(texel.bytes()).flat_map(pixel).collect())
    }

    /// Decodes a file that holds radiance. Values that are negative or not finite become zero.
    pub fn to_rgb_f32(&self) -> Result<Vec<f32>, Error> {
        let texel = self.texel.unwrap_or(Texel::Floats);
        let channel = |bytes: &[u8]| match *bytes {
            [low, high] => half::f16::from_le_bytes([low, high]).to_f32(),
            _ => bytemuck::pod_read_unaligned(bytes),
        };
        let texels = self.texels(texel)?;
        let channels = texels.chunks_exact(texel.bytes()).flat_map(|pixel| pixel.chunks(texel.bytes() / 4).take(3));
        Ok(channels.map(channel).map(|light| if light.is_finite() { light.max(0.0) } else { 0.0 }).collect())
    }

    fn texels(&self, texel: Texel) -> Result<Vec<u8>, Error> {
        let (data, size) = (self.level.0, self.width as usize * self.height as usize * texel.bytes());
        let mut stream: Box<dyn Read> = match self.scheme {
            None => Box::new(data),
            Some(SupercompressionScheme::Zstandard) => Box::new(ruzstd::StreamingDecoder::new(data).map_err(refusal)?),
            Some(other) => return Err(refusal(format_args!("it is compressed with {other:?}; use Zstandard"))),
        };
        let mut texels = vec![0; size];
        stream.read_exact(&mut texels).map_err(|cause| refusal(format_args!("its pixels are damaged: {cause}")))?;
        Ok(texels)
    }

    fn transcode(&self) -> Result<Vec<u8>, Error> {
        // The transcoder allocates what the level says that it inflates to.
        let (stated, blocks) = (self.level.1, [self.width, self.height].map(|side| u64::from(side.div_ceil(4))));
        if stated > blocks[0] * blocks[1] * BLOCK_BYTES {
            return Err(refusal(format_args!("{stated} bytes are too many for {}x{} pixels", self.width, self.height)));
        }
        let damaged = |cause| refusal(format_args!("its Basis Universal data is damaged ({cause:?})"));
        let transcoder = Transcoder::new(self.file).map_err(damaged)?;
        match transcoder.source_format() {
            SourceFormat::Etc1s | SourceFormat::UastcLdr => {}
            other => return Err(refusal(format_args!("its format is {other:?}; use ETC1S, UASTC or plain RGBA"))),
        }
        let pixels = transcoder.transcode(0, TargetFormat::Rgba32, DecodeFlags::NONE).map_err(damaged)?;
        let is_whole = pixels.len() == self.width as usize * self.height as usize * 4;
        is_whole.then_some(pixels).ok_or_else(|| refusal("its image is not of the size that it states"))
    }
}
