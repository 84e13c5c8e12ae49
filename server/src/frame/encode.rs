//! Encodes a frame's images as its view asks.

use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use oriel_encode::{Quality, RawPicture};
use oriel_proto::v1::{self, Encoding};

use super::{EncodedFrame, FrameProducer, Spec, milliseconds_since};
use crate::error::Error;

/// Which of a frame's sendings this is.
#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    First { key_frame: bool },
    Rest,
}

impl Purpose {
    fn encoding(self, output: &oriel_scene::Output) -> Encoding {
        match self {
            Self::First { .. } => output.encoding,
            Self::Rest => output.rest_encoding.unwrap_or(output.encoding),
        }
    }
}

impl FrameProducer {
    /// Takes a frame whose images are raw.
    pub async fn encode(
        self: Arc<Self>,
        frame: EncodedFrame,
        spec: Arc<Spec>,
        purpose: Purpose,
    ) -> Result<EncodedFrame, Error> {
        if spec.view.outputs.iter().all(|output| purpose.encoding(output) == Encoding::Raw) {
            return self.encode_here(frame, &spec, purpose);
        }
        self.world.clone().encoders.run(move |_| self.encode_here(frame, &spec, purpose)).await
    }

    fn encode_here(&self, mut frame: EncodedFrame, spec: &Spec, purpose: Purpose) -> Result<EncodedFrame, Error> {
        let (_span, started) = (tracing::debug_span!("encode").entered(), Instant::now());
        for (output, image) in spec.view.outputs.iter().zip(&mut frame.images) {
            let (encoding, quality) = (purpose.encoding(output), Quality::new(output.quality.into()));
            let picture = || RawPicture::new(spec.view.width, spec.view.height, image);
            let (encoded, key_frame) = match encoding {
                Encoding::Unspecified | Encoding::Raw => (image.clone(), true),
                Encoding::Png => (oriel_encode::png(picture()?)?.into(), true),
                Encoding::Jpeg => (oriel_encode::jpeg(picture()?, quality)?.into(), true),
                Encoding::H264 => {
                    let key_frame = !matches!(purpose, Purpose::First { key_frame: false });
                    self.video.lock().encode(picture()?, quality, key_frame)?
                }
            };
            let too_large = |_| oriel_scene::Error::limit("image_size", u32::MAX.into(), encoded.len() as u64);
            let size = u32::try_from(encoded.len()).map_err(too_large)?;
            frame.header.images.push(v1::ImageInfo {
                kind: output.kind.into(),
                encoding: encoding.into(),
                size,
                key_frame,
            });
            *image = encoded;
        }
        frame.header.stats.get_or_insert_default().timings.get_or_insert_default().encode_ms =
            milliseconds_since(started);
        Ok(frame)
    }
}

/// A stream's H.264 encoder, where the server has one.
#[derive(Default)]
pub(super) struct Video {
    #[cfg(feature = "h264")]
    encoder: oriel_encode::VideoEncoder,
}

impl Video {
    /// Returns the access unit, and whether it is a key frame.
    #[cfg(feature = "h264")]
    fn encode(&mut self, picture: RawPicture<'_>, quality: Quality, key_frame: bool) -> Result<(Bytes, bool), Error> {
        let frame = self.encoder.encode(picture, quality, key_frame)?;
        Ok((frame.data.into(), frame.key_frame))
    }

    #[cfg(not(feature = "h264"))]
    fn encode(&mut self, _: RawPicture<'_>, _: Quality, _: bool) -> Result<(Bytes, bool), Error> {
        Err(Error::Internal("a view for H.264 was accepted by a server without it".to_owned()))
    }
}
