//! The clipmap of a world's last `Render`, which the next brings up to date.

use oriel_proto::v1::op::Kind;
use oriel_scene::Applied;
use parking_lot::Mutex;

use crate::renderer::FieldVolume;

/// A clipmap holds the meshes that it was made of, so it is kept only until the world lets go of one.
#[derive(Default)]
pub(crate) struct SpareVolume(Mutex<RetainedVolume>);

#[derive(Default)]
struct RetainedVolume {
    volume: FieldVolume,
    oldest_revision: u64,
}

impl SpareVolume {
    pub fn take(&self) -> FieldVolume {
        std::mem::take(&mut self.0.lock().volume)
    }

    /// Keeps the clipmap of a frame that showed `revision`.
    pub fn keep(&self, volume: FieldVolume, revision: u64) {
        let mut kept = self.0.lock();
        if revision >= kept.oldest_revision {
            kept.volume = volume;
        }
    }

    /// Drops the kept clipmap, and turns away those of earlier revisions, whose frames may still be being drawn.
    pub(super) fn discard_before(&self, revision: u64) {
        *self.0.lock() = RetainedVolume { volume: FieldVolume::default(), oldest_revision: revision };
    }
}

/// Whether an edit removed a mesh, or may have replaced a large one.
pub(super) fn frees_meshes(edit: &Applied) -> bool {
    edit.ops.iter().any(|op| match op.kind {
        Some(Kind::RemoveMesh(_)) => true,
        Some(Kind::PutMesh(_)) => !edit.released_blobs.is_empty(),
        _ => false,
    })
}
