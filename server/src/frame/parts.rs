//! Cuts a frame into messages.

use bytes::Bytes;
use oriel_proto::v1;
use prost::Message;

use crate::message::{PART_BYTES, entry_bytes};

/// A frame that is ready to send.
#[derive(Clone, Debug, Default)]
pub(crate) struct EncodedFrame {
    pub header: v1::FrameHeader,
    /// The images are in the order in which the header lists them.
    pub images: Vec<Bytes>,
    pub ids: Vec<String>,
    pub drawn: Vec<v1::Drawn>,
    pub events: Vec<v1::PresenceEvent>,
}

impl EncodedFrame {
    /// The frame's messages, whose chunks share the images' memory.
    pub fn into_parts(self) -> Vec<v1::FramePart> {
        let kinds: Vec<i32> = self.header.images.iter().map(|image| image.kind).collect();
        let mut parts = FrameParts::new(self.header);
        for (kind, mut image) in kinds.into_iter().zip(self.images) {
            while !image.is_empty() {
                let data = image.split_to(image.len().min(PART_BYTES));
                parts.with_room(data.len()).chunks.push(v1::ImageChunk { kind, data });
            }
        }
        parts.extend(self.ids, |part| &mut part.ids);
        parts.extend(self.drawn, |part| &mut part.drawn);
        parts.extend(self.events, |part| &mut part.events);
        parts.finish()
    }
}

struct FrameParts {
    full: Vec<v1::FramePart>,
    open: v1::FramePart,
    open_bytes: usize,
}

impl FrameParts {
    fn new(header: v1::FrameHeader) -> Self {
        Self { full: Vec::new(), open: v1::FramePart { header: Some(header), ..Default::default() }, open_bytes: 0 }
    }

    fn with_room(&mut self, bytes: usize) -> &mut v1::FramePart {
        if self.open_bytes + bytes > PART_BYTES {
            self.full.push(std::mem::take(&mut self.open));
            self.open_bytes = 0;
        }
        self.open_bytes += bytes;
        &mut self.open
    }

    fn extend<T: Message>(&mut self, entries: Vec<T>, list: fn(&mut v1::FramePart) -> &mut Vec<T>) {
        for entry in entries {
            list(self.with_room(entry_bytes(&entry))).push(entry);
        }
    }

    fn finish(mut self) -> Vec<v1::FramePart> {
        self.full.push(v1::FramePart { last: true, ..self.open });
        self.full
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn statistics_alone_are_one_part() {
        let parts = EncodedFrame::default().into_parts();
        assert!(matches!(parts[..], [v1::FramePart { header: Some(_), last: true, .. }]));
    }

    #[test]
    fn parts_are_small_and_concatenate_to_the_frame() {
        let kinds = [v1::OutputKind::Depth, v1::OutputKind::Color];
        let images = kinds.map(|kind| v1::ImageInfo { kind: kind.into(), ..Default::default() }).into();
        let frame = EncodedFrame {
            header: v1::FrameHeader { images, ..Default::default() },
            images: [5_000_001, 70].map(|size| (0..size).map(|n| (n % 251) as u8).collect()).into(),
            ids: (0..100_000).map(|n| format!("entity {n}")).collect(),
            drawn: (0..100_000).map(|level| v1::Drawn { entity: "e".into(), level, fade: 0.5 }).collect(),
            events: vec![v1::PresenceEvent { entity: "room".into(), entered: true }; 50_000],
        };
        let parts = frame.clone().into_parts();
        for (index, part) in parts.iter().enumerate() {
            assert_eq!(part.header.is_some(), index == 0);
            assert_eq!(part.last, index + 1 == parts.len());
            assert!(part.encoded_len() < PART_BYTES + 1024);
        }
        for (kind, image) in kinds.into_iter().zip(&frame.images) {
            let chunks = parts.iter().flat_map(|part| &part.chunks).filter(|chunk| chunk.kind() == kind);
            assert!(chunks.flat_map(|chunk| chunk.data.iter()).eq(image.iter()));
        }
        assert!(parts.iter().flat_map(|part| &part.ids).eq(&frame.ids));
        assert!(parts.iter().flat_map(|part| &part.drawn).eq(&frame.drawn));
        assert!(parts.iter().flat_map(|part| &part.events).eq(&frame.events));
    }
}
