//! Chooses a camera for a world that nobody has looked at yet.

mod interior;
mod subject;
mod survey;

use oriel_proto::v1::{self, Vantage};
use oriel_scene::Aabb;

use crate::Pipeline;
use crate::raycast::Target;
use survey::Survey;

/// All that a camera could draw, and the boxes of the rooms.
pub struct ViewpointTask {
    targets: Vec<Target>,
    rooms: Vec<Aabb>,
}

impl Pipeline {
    /// Takes time in proportion to the number of entities.
    pub fn viewpoint(&mut self) -> ViewpointTask {
        let rooms = self.rooms().into_iter().map(|room| Aabb::from_points(room.hull.into_iter().map(Into::into)));
        ViewpointTask {
            targets: self.world.keys().filter_map(|key| self.target(key)).collect(),
            rooms: rooms.collect(),
        }
    }
}

impl ViewpointTask {
    /// The camera for a picture of this width over height. Slow, since rays build the trees of the meshes they reach.
    pub fn run(mut self, aspect: f32, vantage: Vantage) -> v1::GetViewpointResponse {
        self.targets.sort_unstable_by(|a, b| a.id.cmp(&b.id));
        let subject = subject::bounds(&self.targets);
        let inside = match vantage {
            Vantage::Outside => None,
            _ => interior::find(
                &Survey::new(&self.targets, subject.size()),
                &subject,
                self.rooms,
                aspect,
                vantage == Vantage::Inside,
            ),
        };
        inside.unwrap_or_else(|| v1::GetViewpointResponse::around(subject.min, subject.max, aspect))
    }
}
