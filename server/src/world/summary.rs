//! A world's description for listings, which must not wait for the world.

use std::time::Instant;

use oriel_pipeline::Pipeline;
use oriel_proto::v1;

/// Finding the bounds looks at every entity, and may take one part in this many of a busy world's time.
const TIME_OVER_MEASURING: u32 = 50;

/// Its revision and counts are exact. The bounds and resident bytes of a large world may be of an earlier revision.
#[derive(Clone)]
pub(super) struct Summary {
    pub world: v1::World,
    next_measure: Instant,
}

impl Default for Summary {
    fn default() -> Self {
        Self { world: v1::World::default(), next_measure: Instant::now() }
    }
}

impl Summary {
    pub fn update(&mut self, pipeline: &mut Pipeline) {
        let started = Instant::now();
        if started >= self.next_measure {
            self.world = pipeline.info();
            self.next_measure = started + started.elapsed() * TIME_OVER_MEASURING;
        }
        let (summary, world) = (&mut self.world, pipeline.world());
        (summary.revision, summary.entities) = (world.revision(), world.entity_count() as u32);
        summary.payload_bytes = world.payload_bytes();
    }
}
