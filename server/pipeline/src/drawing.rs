//! Puts a frame's instances in order, off the world's thread.

use oriel_packet::{Draw, DrawList, FramePacket};
use oriel_scene::DebugView;

use crate::occlusion::{AdapterProfile, remove_hidden, remove_hidden_after_portals};

/// A frame's instances, not yet in order.
pub struct Drawing {
    pub(crate) list: DrawList,
    pub(crate) ground: Option<Draw>,
    pub(crate) packet: FramePacket,
    pub(crate) through_portals: bool,
}

/// What the renderer takes.
pub struct Finished {
    pub packet: FramePacket,
    /// Render objects that automatic occlusion culling took out.
    pub hidden_objects: u32,
}

impl Drawing {
    /// Sorts and batches, and culls what is hidden for an adapter that needs that. Takes time in proportion to what
    /// is drawn.
    pub fn finish_for(self, adapter: Option<AdapterProfile>) -> Finished {
        let mut packet = self.packet;
        (packet.main.draws, packet.entities) = self.list.finish();
        let remove = if self.through_portals { remove_hidden_after_portals } else { remove_hidden };
        let hidden_objects = adapter.map_or(0, |adapter| remove(&mut packet, adapter));
        if let Some(ground) = self.ground {
            packet.main.draws.insert(packet.main.draws.partition_point(|draw| draw.phase < ground.phase), ground);
        }
        // The view of clusters needs each triangle in its cluster, and blends nothing.
        if packet.view.options.debug_view != Some(DebugView::Clusters) {
            packet.main.sort_blended_triangles();
        }
        Finished { packet, hidden_objects }
    }
}
