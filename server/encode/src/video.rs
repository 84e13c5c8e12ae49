//! H.264 in Annex B: one access unit a frame, at a constant quantizer, with no reordering and no skipped frames.

use openh264::OpenH264API;
use openh264::encoder::{
    BitRate, Complexity, Encoder, EncoderConfig, FrameRate, FrameType, MatrixCoefficients, QpRange, RateControlMode,
    VuiConfig,
};

use crate::planes::Planes;
use crate::{Error, Quality, RawPicture, SizeLimit};

/// H.264's last quantizer, and how many of them double the size of a step.
const COARSEST: u8 = 51;
const DOUBLING: u8 = 6;
/// After this many frames at a coarser quantizer than the quality asks for, the finer one is tried again.
const COARSE_FRAMES: u64 = 30;

/// One encoded frame.
#[derive(Debug)]
pub struct VideoFrame {
    /// NAL units with their start codes.
    pub data: Vec<u8>,
    /// A decoder can start here: the frame is an IDR picture, and its parameter sets come with it.
    pub key_frame: bool,
}

/// Encodes the frames of one stream, each against the one before.
#[derive(Default)]
pub struct VideoEncoder {
    sequence: Option<Sequence>,
}

/// A run of frames of one size and quality.
struct Sequence {
    size: (u32, u32),
    quality: Quality,
    quantizer: u8,
    frames: u64,
    encoder: Encoder,
    planes: Planes,
}

impl VideoEncoder {
    /// Encodes the next frame. It is a key frame when asked, at the start, and when the size or quality changes.
    ///
    /// A picture that would come out larger than it is raw is quantized more coarsely, as are the next few. Each
    /// change of quantizer makes a key frame too.
    ///
    /// The coded picture is padded, right and below, to even sides of at least 16.
    pub fn encode(&mut self, picture: RawPicture<'_>, quality: Quality, key_frame: bool) -> Result<VideoFrame, Error> {
        SizeLimit::H264.check(picture.width, picture.height)?;
        let size = (picture.width, picture.height);
        // Taken out, so that after a failure the next frame starts afresh.
        let mut sequence = match self.sequence.take() {
            Some(mut sequence) if sequence.size == size && sequence.quality == quality && !sequence.has_expired() => {
                if key_frame {
                    sequence.encoder.force_intra_frame();
                }
                sequence
            }
            _ => Sequence::new(size, quality, quantizer(quality))?,
        };
        loop {
            match sequence.encode(picture) {
                Ok(frame) => {
                    self.sequence = Some(sequence);
                    return Ok(frame);
                }
                Err(error) if sequence.quantizer == COARSEST => return Err(error),
                // OpenH264 has room for as many bytes as the raw picture, and finely quantized noise takes more.
                Err(_) => sequence = Sequence::new(size, quality, (sequence.quantizer + DOUBLING).min(COARSEST))?,
            }
        }
    }
}

impl Sequence {
    fn new(size: (u32, u32), quality: Quality, quantizer: u8) -> Result<Self, Error> {
        let colours = VuiConfig::srgb().matrix_coefficients(MatrixCoefficients::Smpte170M).full_range(false);
        let config = EncoderConfig::new()
            // Of the modes that heed the range, this one alone neither skips frames nor prints a warning about that.
            .rate_control_mode(RateControlMode::Bufferbased)
            .qp(QpRange::new(quantizer, quantizer))
            .bitrate(BitRate::from_bps(20_000_000))
            .max_frame_rate(FrameRate::from_hz(30.0))
            .complexity(Complexity::High)
            .skip_frames(false)
            .adaptive_quantization(false)
            .background_detection(false)
            .scene_change_detect(false)
            .num_threads(1)
            .vui(colours);
        let encoder = Encoder::with_api_config(OpenH264API::from_source(), config)?;
        Ok(Self { size, quality, quantizer, frames: 0, encoder, planes: Planes::default() })
    }

    fn has_expired(&self) -> bool {
        self.quantizer != quantizer(self.quality) && self.frames >= COARSE_FRAMES
    }

    fn encode(&mut self, picture: RawPicture<'_>) -> Result<VideoFrame, Error> {
        self.frames += 1;
        let units = self.encoder.encode(&self.planes.fill(picture))?;
        Ok(VideoFrame { key_frame: units.frame_type() == FrameType::IDR, data: units.to_vec() })
    }
}

/// Spreads qualities 1 to 100 over quantizers 51 to 12, the finest that OpenH264's rate control allows. The curve is
/// steeper at the top, as JPEG's is, so that one number means about the same in both.
fn quantizer(Quality(percent): Quality) -> u8 {
    let loss = f32::from(100 - percent) / 99.0;
    (12.0 + 39.0 * libm::powf(loss, 0.6)).round() as u8
}

#[cfg(test)]
mod tests {
    use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

    use openh264::decoder::Decoder;
    use openh264::formats::YUVSource;

    use super::*;
    use crate::samples::{psnr, waves};

    fn encode(encoder: &mut VideoEncoder, (width, height): (u32, u32), shift: u32, key_frame: bool) -> VideoFrame {
        let rgba = waves(width, height, shift);
        encoder.encode(RawPicture::new(width, height, &rgba).unwrap(), Quality::new(0), key_frame).unwrap()
    }

    fn decode(decoder: &mut Decoder, frame: &VideoFrame, (width, height): (u32, u32)) -> Vec<u8> {
        let planes = decoder.decode(&frame.data).unwrap().expect("each frame decodes at once");
        let mut rgba = vec![0; planes.rgba8_len()];
        planes.write_rgba8(&mut rgba);
        let rows = rgba.chunks(4 * planes.dimensions().0).take(height as usize);
        rows.flat_map(|row| &row[..4 * width as usize]).copied().collect()
    }

    #[test]
    fn later_frames_are_small_and_faithful() {
        let (mut encoder, mut decoder, size) = (VideoEncoder::default(), Decoder::new().unwrap(), (320, 180));
        let frames: Vec<_> = (0..6).map(|shift| encode(&mut encoder, size, shift, false)).collect();
        for (shift, frame) in (0..).zip(&frames) {
            assert_eq!(frame.key_frame, shift == 0);
            assert!(frame.key_frame || frame.data.len() * 3 < frames[0].data.len());
            let psnr = psnr(&decode(&mut decoder, frame, size), &waves(size.0, size.1, shift));
            assert!(psnr > 32.0, "frame {shift}: {psnr} dB");
        }
    }

    #[test]
    fn a_new_decoder_starts_at_a_requested_key_frame() {
        let (mut encoder, size) = (VideoEncoder::default(), (64, 48));
        encode(&mut encoder, size, 0, true);
        let frame = encode(&mut encoder, size, 1, true);
        assert!(frame.key_frame);
        assert!(psnr(&decode(&mut Decoder::new().unwrap(), &frame, size), &waves(64, 48, 1)) > 32.0);
        assert!(!encode(&mut encoder, size, 2, false).key_frame);
    }

    #[test]
    fn any_size_encodes_and_starts_a_new_sequence() {
        let (mut encoder, mut decoder) = (VideoEncoder::default(), Decoder::new().unwrap());
        for size in [(1, 1), (33, 7), (15, 101), (130, 75)] {
            let frame = encode(&mut encoder, size, 0, false);
            assert!(frame.key_frame);
            let psnr = psnr(&decode(&mut decoder, &frame, size), &waves(size.0, size.1, 0));
            assert!(psnr > 30.0, "{size:?}: {psnr} dB");
        }
    }

    /// Every channel is 0 or 255, which is the hardest to compress.
    fn noise((width, height): (u32, u32), seed: u64) -> Vec<u8> {
        let hash = |index| BuildHasherDefault::<DefaultHasher>::default().hash_one((seed, index));
        (0..width * height * 4).map(|index| if index % 4 == 3 || hash(index) & 1 == 1 { 255 } else { 0 }).collect()
    }

    #[test]
    fn noise_encodes_at_any_quality() {
        let cases = [((1280, 720), 100), ((320, 180), 100), ((320, 180), 90), ((320, 180), 1), ((17, 150), 100)];
        for (size, percent) in cases {
            let (mut encoder, mut decoder) = (VideoEncoder::default(), Decoder::new().unwrap());
            for rgba in [waves(size.0, size.1, 0), noise(size, 1), noise(size, 2)] {
                let picture = RawPicture::new(size.0, size.1, &rgba).unwrap();
                let frame = encoder.encode(picture, Quality::new(percent), false).unwrap();
                let decoded = decoder.decode(&frame.data).unwrap().unwrap();
                // Luma alone, since subsampling loses the colours of noise at any quality.
                let mut planes = Planes::default();
                let source = planes.fill(picture);
                let rows = source.y().chunks(source.strides().0).zip(decoded.y().chunks(decoded.strides().0));
                let errors = rows.flat_map(|(a, b)| a.iter().zip(b)).map(|(a, b)| u32::from(a.abs_diff(*b)));
                let mean_error = errors.sum::<u32>() / (size.0 * size.1);
                assert!(percent == 1 || mean_error < 8, "{size:?} at {percent}: {mean_error}");
            }
        }
    }

    #[test]
    fn the_quality_returns_after_noise() {
        let (mut encoder, size) = (VideoEncoder::default(), (320, 180));
        let encode = |encoder: &mut VideoEncoder, rgba: &[u8]| {
            encoder.encode(RawPicture::new(size.0, size.1, rgba).unwrap(), Quality::new(100), true).unwrap().data.len()
        };
        let calm = waves(size.0, size.1, 0);
        let fine = encode(&mut encoder, &calm);
        encode(&mut encoder, &noise(size, 1));
        let after: Vec<_> = (0..COARSE_FRAMES).map(|_| encode(&mut encoder, &calm)).collect();
        assert!(after[0] < fine && after.last() == Some(&fine), "{fine}, then {after:?}");
    }

    #[test]
    fn quality_sets_the_size() {
        let rgba = waves(128, 128, 0);
        let picture = RawPicture::new(128, 128, &rgba).unwrap();
        let size = |percent| VideoEncoder::default().encode(picture, Quality::new(percent), false).unwrap().data.len();
        assert!(size(1) < size(60) && size(60) < size(100));
    }
}
