//! Automatic occlusion culling, for renderers that cannot skip what is hidden by themselves.
//!
//! One sweep goes through a frame from near to far, keeping one bit for each sample that the renderer will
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
mod sweep;
#[cfg(test)]
mod tests;

use oriel_packet::FramePacket;
use oriel_scene::{Culling, DebugView};

/// What the culler must know of the adapter that draws the frame.
#[derive(Clone, Copy, Debug)]
pub struct AdapterProfile {
    /// Vertices snap to a grid of this many bits within a pixel.
    pub subpixel_bits: u32,
    /// What a triangle costs to draw, which decides how much is spent on avoiding it.
    pub nanoseconds_a_triangle: f64,
}

/// Removes the instances that solid geometry hides from every sample, and returns how many there were.
///
/// Does nothing unless the view asks for full culling, or if too little is drawn for it to pay.
pub(crate) fn remove_hidden(packet: &mut FramePacket, adapter: AdapterProfile) -> u32 {
    remove(packet, adapter, 0.1)
}

/// As [`remove_hidden`], for a frame that portals have culled. Little of it is hidden, so less is staked on that.
pub(crate) fn remove_hidden_after_portals(packet: &mut FramePacket, adapter: AdapterProfile) -> u32 {
    remove(packet, adapter, 0.02)
}

fn remove(packet: &mut FramePacket, adapter: AdapterProfile, stake: f64) -> u32 {
    let options = &packet.view.options;
    if options.culling != Culling::Full || options.debug_view == Some(DebugView::Field) {
        return 0;
    }
    let hidden = sweep::find_hidden(packet, adapter, stake);
    if hidden.is_empty() {
        return 0;
    }
    let mut verdicts = hidden.iter();
    for draw in &mut packet.main.draws {
        draw.instances.retain(|_| verdicts.next() != Some(&true));
    }
    packet.main.draws.retain(|draw| !draw.instances.is_empty());
    hidden.iter().map(|&hidden| u32::from(hidden)).sum()
}
