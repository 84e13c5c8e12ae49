//! Pairs each edit of a world with the first frame that shows it, on each viewer of that world.

use std::collections::{BTreeMap, VecDeque};

use parking_lot::Mutex;
use tokio::time::Instant;

/// A frame can overtake the answer to its edit, so this many of each viewer's are remembered.
const FRAMES_KEPT: usize = 256;
/// For a viewer that has stalled, the oldest edits are the ones that tell.
const EDITS_KEPT: usize = 16_384;

#[derive(Default)]
struct Observer {
    /// The revisions that it has shown, and when each first arrived.
    frames: VecDeque<(u64, Instant)>,
    /// The revision of each edit that it has yet to show, and when that edit was due.
    waiting: BTreeMap<u64, Instant>,
}

/// When an edit was due, and when a viewer had it on screen.
pub(crate) type Sighting = (Instant, Instant);

/// Viewers are told apart by a number of the caller's.
#[derive(Default)]
pub(crate) struct Sightings(Mutex<BTreeMap<usize, Observer>>);

impl Sightings {
    pub fn edited(&self, revision: u64, due: Instant) -> Vec<Sighting> {
        let mut sightings = Vec::new();
        for Observer { frames, waiting } in self.0.lock().values_mut() {
            match frames.partition_point(|&(shown, _)| shown < revision) {
                // The edit is older than the viewer's first frame.
                0 => {}
                first if first < frames.len() => sightings.push((due, frames[first].1)),
                _ if waiting.len() < EDITS_KEPT => drop(waiting.insert(revision, due)),
                _ => {}
            }
        }
        sightings
    }

    pub fn shown(&self, viewer: usize, revision: u64, now: Instant) -> Vec<Sighting> {
        let mut viewers = self.0.lock();
        let Observer { frames, waiting } = viewers.entry(viewer).or_default();
        if frames.back().is_none_or(|&(shown, _)| shown < revision) {
            frames.drain(..frames.len().saturating_sub(FRAMES_KEPT));
            frames.push_back((revision, now));
        }
        waiting.extract_if(..=revision, |_, _| true).map(|(_, due)| (due, now)).collect()
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn an_edit_meets_its_first_frame_whichever_arrives_first() {
        let (sightings, start) = (Sightings::default(), Instant::now());
        let at = |ms| start + Duration::from_millis(ms);
        assert_eq!([sightings.shown(0, 4, at(0)), sightings.shown(1, 4, at(0))], [[]; 2]);
        assert_eq!(sightings.edited(4, at(1)), [], "it was there before the viewers");
        assert_eq!(sightings.edited(6, at(20)), []);
        assert_eq!(sightings.shown(0, 5, at(30)), []);
        assert_eq!(sightings.shown(0, 7, at(40)), [(at(20), at(40))]);
        assert_eq!(sightings.edited(5, at(10)), [(at(10), at(30))]);
        assert_eq!(sightings.shown(1, 7, at(90)), [(at(10), at(90)), (at(20), at(90))]);
        assert_eq!(sightings.shown(1, 7, at(99)), []);
    }
}
