//! Times frames along a level's tour, as the peers' script does.

use oriel_client::{StreamOptions, View, World};

use crate::Tour;
use crate::bench::{median, timed};

/// How many of a tour's cameras are timed.
pub const CAMERAS: usize = 16;

/// How much a frame is asked to do.
#[derive(Clone, Copy, PartialEq)]
pub enum Look {
    Plain,
    /// Anti-aliased, with ambient occlusion.
    Finished,
}

/// Medians, in milliseconds.
pub struct Trip {
    /// The time from sending the camera to having the pixels.
    pub whole: f64,
    /// The server's own timings of the distance field and of drawing.
    pub field: f64,
    pub draw: f64,
}

/// Raw colour at 1280x720, one frame at a time, after one frame that is not timed.
///
/// The cameras lie far apart, so a frame that reads the distance field composites most of it anew. With `step`, the
/// timed frame is instead the next one, that many metres on, as it would be while walking.
pub async fn time_tour(world: &World, tour: &Tour, look: Look, step: Option<f32>) -> Trip {
    let is_finished = look == Look::Finished;
    let view = View::new(tour.camera(0)).size(1280, 720).color().antialias(is_finished).ambient_occlusion(is_finished);
    let mut stream = world.stream(view, StreamOptions::lockstep()).await.unwrap();
    stream.next().await.unwrap();
    let mut times: [Vec<f64>; 3] = Default::default();
    for index in 0..CAMERAS.min(tour.cameras.len()) {
        if step.is_some() {
            stream.render(tour.camera(index)).await.unwrap();
        }
        let (frame, whole) = timed(stream.render(tour.ahead_of(index, step.unwrap_or(0.0)))).await;
        let frame = frame.unwrap();
        assert_eq!(frame.color().unwrap().len(), 1280 * 720);
        let found = [whole, frame.timings().field_ms.into(), frame.timings().draw_ms.into()];
        times.iter_mut().zip(found).for_each(|(times, time)| times.push(time));
    }
    let [whole, field, draw] = times.map(|times| median(&times));
    Trip { whole, field, draw }
}
