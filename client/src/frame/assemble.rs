//! Joining a frame's parts.

use bytes::Bytes;
use oriel_proto::v1;

use super::Frame;
use crate::{Error, Result};

/// Collects parts until a frame is whole.
#[derive(Debug, Default)]
pub(crate) struct Assembler {
    partial: Option<PartialFrame>,
}

#[derive(Debug)]
struct PartialFrame {
    frame: Frame,
    /// The images that come in several chunks, by their place in the header.
    joined: Vec<Vec<u8>>,
}

impl Assembler {
    /// Takes the next part, and returns the frame if that was its last.
    pub(crate) fn push(&mut self, part: v1::FramePart) -> Result<Option<Frame>> {
        let mut partial = match (self.partial.take(), part.header) {
            (None, Some(header)) => {
                PartialFrame { joined: vec![Vec::new(); header.images.len()], frame: Frame::new(header) }
            }
            (Some(partial), None) => partial,
            (None, None) => return Err(Error::protocol("a frame begins without a header")),
            (Some(_), Some(_)) => return Err(Error::protocol("a frame begins inside another")),
        };
        for chunk in part.chunks {
            partial.add(chunk)?;
        }
        partial.frame.ids.extend(part.ids);
        partial.frame.drawn.extend(part.drawn);
        partial.frame.events.extend(part.events);
        if part.last {
            return partial.finish().map(Some);
        }
        self.partial = Some(partial);
        Ok(None)
    }
}

impl PartialFrame {
    fn add(&mut self, chunk: v1::ImageChunk) -> Result<()> {
        let images = &self.frame.header.images;
        let index = images.iter().position(|image| image.kind == chunk.kind);
        let index = index.ok_or_else(|| Error::protocol(format_args!("a chunk of {:?} has no image", chunk.kind())))?;
        let (size, joined) = (images[index].size as usize, &mut self.joined[index]);
        let received = self.frame.images[index].len() + joined.len();
        if received + chunk.data.len() > size {
            return Err(Error::protocol(format_args!("{:?} runs past its {size} bytes", chunk.kind())));
        }
        if chunk.data.len() == size {
            self.frame.images[index] = chunk.data;
        } else {
            joined.reserve_exact(size - received);
            joined.extend_from_slice(&chunk.data);
        }
        Ok(())
    }

    fn finish(self) -> Result<Frame> {
        let Self { mut frame, joined } = self;
        for ((image, joined), info) in frame.images.iter_mut().zip(joined).zip(&frame.header.images) {
            if !joined.is_empty() {
                *image = Bytes::from(joined);
            }
            if image.len() != info.size as usize {
                return Err(Error::protocol(format_args!(
                    "{:?} has {} of {} bytes",
                    info.kind(),
                    image.len(),
                    info.size
                )));
            }
        }
        Ok(frame)
    }
}

#[cfg(test)]
mod tests {
    use v1::OutputKind::{self, Depth, Id};

    use super::*;

    fn first_part(chunks: Vec<v1::ImageChunk>) -> v1::FramePart {
        let images = [Depth, Id].map(|kind| v1::ImageInfo { kind: kind.into(), size: 8, ..Default::default() });
        let header = v1::FrameHeader { width: 2, height: 1, images: images.into(), ..Default::default() };
        v1::FramePart { header: Some(header), chunks, ..Default::default() }
    }

    fn chunk(kind: OutputKind, data: &[u8]) -> v1::ImageChunk {
        v1::ImageChunk { kind: kind.into(), data: Bytes::copy_from_slice(data) }
    }

    #[test]
    fn chunks_and_lists_concatenate_across_parts() {
        let depth = [1.5f32, f32::INFINITY].map(f32::to_le_bytes).concat();
        // A slice of a network buffer starts at any address.
        let unaligned =
            v1::ImageChunk { kind: Id.into(), data: Bytes::from(vec![9, 2, 0, 0, 0, 0, 0, 0, 0]).slice(1..) };
        let first = v1::FramePart { ids: vec!["a".into()], ..first_part(vec![chunk(Depth, &depth[..3]), unaligned]) };
        let chunks = vec![chunk(Depth, &depth[3..])];
        let last = v1::FramePart { chunks, ids: vec!["b".into()], last: true, ..Default::default() };
        let mut assembler = Assembler::default();
        assert!(assembler.push(first).unwrap().is_none());
        let frame = assembler.push(last).unwrap().unwrap();
        assert_eq!(*frame.depth().unwrap(), [1.5, f32::INFINITY]);
        assert_eq!(*frame.id_image().unwrap(), [2, 0]);
        assert_eq!([frame.entity_at(0, 0), frame.entity_at(1, 0), frame.entity_at(2, 0)], [Some("b"), None, None]);
        assert!(frame.color().unwrap_err().message().contains("Color"));
    }

    #[test]
    fn an_image_of_the_wrong_length_is_an_error() {
        for length in [7, 9] {
            let part = first_part(vec![chunk(Depth, &[0; 8]), chunk(Id, &vec![0; length])]);
            assert!(Assembler::default().push(v1::FramePart { last: true, ..part }).is_err(), "{length}");
        }
    }
}
