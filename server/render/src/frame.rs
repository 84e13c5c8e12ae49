//! A frame's images, and the last steps that make them the protocol's.

use std::sync::Arc;

use bytes::Bytes;
use glam::UVec2;
use oriel_packet::FramePacket;
use oriel_proto::v1::{self, OutputKind};

use crate::{Lease, Pool, RenderError, outline};

/// Memory for images, by its length in words. Fresh memory would cost a page fault every thousand pixels.
pub type ImagePool = Pool<usize, Vec<u32>>;

/// A frame's raw images.
#[derive(Clone, Debug)]
pub struct Frame {
    /// The images are in the order of the view's outputs, laid out as [`OutputKind`] says.
    pub images: Vec<(OutputKind, Bytes)>,
    /// If there is an id image, these are the entities that own a pixel, sorted bytewise. The image's `n` is `ids[n -
    /// 1]`.
    pub ids: Vec<Arc<str>>,
    /// Triangles are counted once, however many passes drew them.
    pub stats: v1::DrawStats,
    /// The time of its passes by the GPU's clock, or zero.
    pub gpu_ms: f32,
}

/// One output while it is made. An id is an entity's index plus one until the frame is finished.
pub struct Image {
    pub kind: OutputKind,
    /// It starts with whatever it held last.
    pub words: Lease<usize, Vec<u32>>,
    size: UVec2,
}

impl Image {
    /// `lease` takes a number of words.
    pub fn new(
        kind: OutputKind,
        size: UVec2,
        lease: impl FnOnce(usize) -> Result<Lease<usize, Vec<u32>>, RenderError>,
    ) -> Result<Self, RenderError> {
        Ok(Self { kind, words: lease(bytes_of(kind, size).div_ceil(4))?, size })
    }
}

impl AsRef<[u8]> for Image {
    fn as_ref(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.words)[..bytes_of(self.kind, self.size)]
    }
}

fn bytes_of(kind: OutputKind, size: UVec2) -> usize {
    let pixel = match kind {
        OutputKind::LinearColor => 16,
        OutputKind::Normal => 12,
        OutputKind::Occlusion => 2,
        _ => 4,
    };
    pixel * size.x as usize * size.y as usize
}

/// What turns a renderer's images into the frame's.
pub struct Finish {
    outputs: Vec<OutputKind>,
    /// The names are listed by entity index. The list is empty without an id output.
    names: Vec<Arc<str>>,
    /// The flags are listed by entity index. The list is empty if nothing is outlined.
    selected: Vec<bool>,
}

impl Finish {
    pub fn new(FramePacket { view, main, entities, .. }: &FramePacket) -> Self {
        let mut selected = Vec::new();
        if view.wants(OutputKind::Color) && !view.options.selection.is_empty() {
            for instance in main.draws.iter().flat_map(|draw| &draw.instances).filter(|instance| instance.selected) {
                selected.resize(entities.len(), false);
                selected[instance.entity.0 as usize] = true;
            }
        }
        let names = if view.wants(OutputKind::Id) { entities.clone() } else { Vec::new() };
        Self { outputs: view.outputs.iter().map(|output| output.kind).collect(), names, selected }
    }

    /// The images that it needs: the outputs, and ids for a selection's outline.
    pub fn kinds(&self) -> impl Iterator<Item = OutputKind> {
        let needs_ids = !self.selected.is_empty() && !self.outputs.contains(&OutputKind::Id);
        self.outputs.iter().copied().chain(needs_ids.then_some(OutputKind::Id))
    }

    pub fn apply(self, mut images: Vec<Image>, stats: v1::DrawStats) -> Frame {
        let mut take = |kind| images.iter().position(|image| image.kind == kind).map(|at| images.swap_remove(at));
        let [mut color, mut id] = [OutputKind::Color, OutputKind::Id].map(&mut take);
        if let (Some(color), Some(id)) = (color.as_mut().filter(|_| !self.selected.is_empty()), &id) {
            outline::draw(bytemuck::cast_slice_mut(&mut color.words), &id.words, id.size.x as usize, &self.selected);
        }
        id.take_if(|_| !self.outputs.contains(&OutputKind::Id));
        let ids = id.as_mut().map(|id| renumber(&mut id.words, &self.names)).unwrap_or_default();

        images.extend([color, id].into_iter().flatten());
        images.sort_by_key(|image| self.outputs.iter().position(|&kind| kind == image.kind));
        let images = images.into_iter().map(|image| (image.kind, Bytes::from_owner(image))).collect();
        Frame { images, ids, stats, gpu_ms: 0.0 }
    }
}

/// Turns each entity index plus one into a place in the sorted list of those that own a pixel, and returns the list.
fn renumber(pixels: &mut [u32], names: &[Arc<str>]) -> Vec<Arc<str>> {
    let mut numbers = vec![0; names.len() + 1];
    pixels.iter().for_each(|&pixel| numbers[pixel as usize] = 1);
    numbers[0] = 0;
    let mut owners: Vec<usize> = (0..names.len()).filter(|entity| numbers[entity + 1] != 0).collect();
    owners.sort_unstable_by_key(|&entity| &names[entity]);
    owners.iter().zip(1..).for_each(|(entity, number)| numbers[entity + 1] = number);
    pixels.iter_mut().for_each(|pixel| *pixel = numbers[*pixel as usize]);
    owners.into_iter().map(|entity| names[entity].clone()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_owners_are_listed_and_in_byte_order() {
        let names = ["b", "unseen", "a", "Z"].map(Arc::from);
        let mut pixels = [1, 0, 3, 4, 1];
        assert_eq!(renumber(&mut pixels, &names), ["Z", "a", "b"].map(Arc::from));
        assert_eq!(pixels, [3, 0, 2, 1, 3]);
    }
}
