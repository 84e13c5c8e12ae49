//! Internal to oriel-server: automatic occlusion culling. Its API can change in any release.
//!
//! Whole objects go first, and then, for a software adapter, [single triangles](sift_triangles).
//!
//! For objects, one sweep goes through a frame from near to far, keeping one bit for each sample that the renderer will
//! take. A sample is set once a triangle that is certain to cover it lies behind the sweep, and an object is dropped if
//! every sample in its rectangle is set when the sweep reaches it. Only objects that are kept add triangles, so the
//! work follows what is seen.
//!
//! Nothing is carried from frame to frame, and no pixel changes: a crack that one sample falls through keeps what is
//! behind it.

mod mask;
mod occluder;
mod region;
mod samples;
mod screen;
mod sieve;
mod sweep;

use oriel_packet::FramePacket;
use oriel_scene::{Culling, DebugView};

/// What a triangle costs to draw, which decides how much is spent on avoiding it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Adapter {
    Software,
    Hardware,
}

impl Adapter {
    fn nanoseconds_a_triangle(self) -> f64 {
        match self {
            Self::Software => 300.0,
            Self::Hardware => 0.3,
        }
    }
}

/// Removes the instances that solid geometry hides from every sample, and returns how many there were.
///
/// Does nothing unless the view asks for full culling, or if too little is drawn for it to pay.
pub fn remove_hidden(packet: &mut FramePacket, adapter: Adapter) -> u32 {
    remove(packet, adapter, 0.1)
}

/// As [`remove_hidden`], for a frame that portals have culled. Little of it is hidden, so less is staked on that.
pub fn remove_hidden_after_portals(packet: &mut FramePacket, adapter: Adapter) -> u32 {
    remove(packet, adapter, 0.02)
}

/// Leaves out the single triangles that own no sample, if the view asks for full culling and that pays.
pub fn sift_triangles(packet: &mut FramePacket, adapter: Adapter) {
    let options = &packet.view.options;
    // Those views need each triangle's cluster, or no triangle.
    let is_of_triangles = !matches!(options.debug_view, Some(DebugView::Clusters | DebugView::Field));
    if adapter == Adapter::Software && options.culling == Culling::Full && is_of_triangles {
        sieve::sift(packet);
    }
}

fn remove(packet: &mut FramePacket, adapter: Adapter, stake: f64) -> u32 {
    let options = &packet.view.options;
    if options.culling != Culling::Full || options.debug_view == Some(DebugView::Field) {
        return 0;
    }
    let hidden = sweep::find_hidden(packet, adapter.nanoseconds_a_triangle(), stake);
    if hidden.is_empty() {
        return 0;
    }
    let mut verdicts = hidden.iter();
    for draw in &mut packet.draws {
        draw.instances.retain(|_| verdicts.next() != Some(&true));
    }
    packet.draws.retain(|draw| !draw.instances.is_empty());
    hidden.iter().map(|&hidden| u32::from(hidden)).sum()
}
