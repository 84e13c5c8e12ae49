//! The sweep from near to far.
//!
//! Occluders are filled within a budget. The rest is one sort, and for each object the rows of its rectangle.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use oriel_packet::{Draw, FramePacket, Instance};

use super::AdapterProfile;
use super::mask::Mask;
use super::occluder::{self, DEPTH_SLACK, Occluder};
use super::samples::Samples;
use super::screen::{Placed, Screen};

/// The share of a saving that may be spent in the hope of more.
const REINVESTED: f64 = 0.3;
/// The costs are rough nanoseconds. They are counted, not measured, so that the result is the same every time.
const COST_TO_START_A_ROW: f64 = 800.0;
const COST_OF_OBJECT: f64 = 150.0;
const COST_OF_SCAN: f64 = 15.0;
const COST_OF_OCCLUDER: f64 = 200.0;
const COST_OF_ROW: f64 = 8.0;
/// An object with fewer pixels than this to a triangle is not searched for large ones.
const LEAST_PIXELS_A_TRIANGLE: f64 = 24.0;
/// A triangle that runs away from the camera is filled in steps, each reaching twice as far, and at most this many.
const MOST_STEPS: i32 = 3;

/// One instance of one draw.
struct Object<'a> {
    draw: &'a Draw,
    instance: &'a Instance,
    triangles: f64,
    nearest: f64,
    /// The next of its entity's objects, in a ring.
    sibling: usize,
    /// Whether its triangles were considered as occluders.
    searched: bool,
}

struct Sweep<'a> {
    screen: Screen,
    samples: Samples,
    mask: Mask,
    objects: Vec<Object<'a>>,
    occluders: Vec<Occluder>,
    /// When an occluder is due, how far it is then filled, and which it is. Depths are bits, which sort alike.
    due: BinaryHeap<Reverse<(u64, u64, usize)>>,
    /// Nanoseconds left to spend on occluders.
    budget: f64,
}

/// Returns whether each instance of each draw in turn is hidden. The list is empty if it does not pay to find out.
///
/// `stake` is the share of the drawing time that may be spent before anything is saved.
pub(super) fn find_hidden(packet: &FramePacket, adapter: AdapterProfile, stake: f64) -> Vec<bool> {
    let cost_of_triangle = adapter.nanoseconds_a_triangle;
    let count: usize = packet.main.draws.iter().map(|draw| draw.instances.len()).sum();
    let mut ahead: f64 = packet.main.draws.iter().map(|draw| triangles(draw) * draw.instances.len() as f64).sum();
    let budget = stake * ahead * cost_of_triangle - COST_OF_OBJECT * count as f64;
    if count < 2 || budget < COST_TO_START_A_ROW * f64::from(packet.main.camera.height) {
        return Vec::new();
    }
    let screen = Screen::new(&packet.main.camera);
    let samples = Samples::new(screen.size, &packet.view, adapter.subpixel_bits);
    let (mask, objects) = (Mask::new(&samples), objects(packet, &screen));
    let mut order: Vec<usize> = (0..count).collect();
    order.sort_by(|&a, &b| objects[a].nearest.total_cmp(&objects[b].nearest));
    let mut sweep = Sweep { screen, samples, mask, objects, occluders: Vec::new(), due: BinaryHeap::new(), budget };
    let mut hidden = vec![false; count];
    for index in order {
        let Object { triangles, nearest, .. } = sweep.objects[index];
        // No more is spent than could still be saved.
        sweep.budget = sweep.budget.min(ahead * cost_of_triangle);
        ahead -= triangles;
        sweep.advance(nearest);
        if sweep.is_hidden(index) {
            hidden[index] = true;
            sweep.budget += REINVESTED * triangles * cost_of_triangle;
        } else {
            sweep.add_occluders(index);
        }
    }
    hidden
}

fn triangles(draw: &Draw) -> f64 {
    occluder::triangle_count(draw) as f64
}

fn objects<'a>(packet: &'a FramePacket, screen: &Screen) -> Vec<Object<'a>> {
    let mut objects: Vec<Object> = Vec::new();
    let mut first_of_entity = vec![None; packet.entities.len()];
    for draw in &packet.main.draws {
        let (triangles, bounds) = (triangles(draw), &draw.geometry.bounds);
        for instance in &draw.instances {
            let (nearest, index) = (screen.place(&instance.world_from_object, bounds).depths(bounds).0, objects.len());
            objects.push(Object { draw, instance, triangles, nearest, sibling: index, searched: !draw.is_solid() });
            let first: usize = *first_of_entity[instance.entity.0 as usize].get_or_insert(index);
            objects[index].sibling = std::mem::replace(&mut objects[first].sibling, index);
        }
    }
    objects
}

impl Sweep<'_> {
    fn place(&self, object: &Object) -> Placed {
        self.screen.place(&object.instance.world_from_object, &object.draw.geometry.bounds)
    }

    /// A selection's outline shows through walls.
    fn is_hidden(&self, index: usize) -> bool {
        let object = &self.objects[index];
        let footprint = self.screen.footprint(&self.place(object), &object.draw.geometry.bounds);
        !object.instance.selected && footprint.is_some_and(|footprint| self.mask.covers(&footprint))
    }

    /// Fills in all that is nearer than `depth`.
    fn advance(&mut self, depth: f64) {
        while let Some(&Reverse((due, reach, index))) = self.due.peek()
            && f64::from_bits(due) < depth
            && self.budget > 0.0
        {
            self.due.pop();
            let region = self.occluders[index].region_up_to(&self.screen, f64::from_bits(reach));
            self.budget -= COST_OF_ROW * self.mask.fill(&region) as f64;
        }
    }

    /// Takes all the objects of an entity together, since its floor and its walls may share edges.
    fn add_occluders(&mut self, index: usize) {
        let (first, mut error, mut sibling) = (self.occluders.len(), 0.0_f64, index);
        if self.objects[index].searched {
            return;
        }
        loop {
            if !std::mem::replace(&mut self.objects[sibling].searched, true) {
                error = error.max(self.search(sibling));
            }
            sibling = self.objects[sibling].sibling;
            if sibling == index {
                break;
            }
        }
        occluder::shrink(&self.screen, &self.samples, &mut self.occluders[first..], error);
        for (index, occluder) in self.occluders.iter().enumerate().skip(first) {
            let farthest = occluder.depths.1.min(self.screen.far * (1.0 - DEPTH_SLACK) - occluder.slack);
            let steps = (0..MOST_STEPS).map(|step| farthest * 0.5_f64.powi(step));
            for reach in steps.take_while(|&reach| reach > self.screen.near && reach >= occluder.depths.0) {
                let due = reach * (1.0 + DEPTH_SLACK) + occluder.slack;
                self.due.push(Reverse((due.to_bits(), reach.to_bits(), index)));
            }
            self.budget -= COST_OF_OCCLUDER;
        }
    }

    /// Collects an object's occluders if it is likely to have some, and returns the error of their corners.
    fn search(&mut self, index: usize) -> f64 {
        let object = &self.objects[index];
        let (placed, cost) = (self.place(object), COST_OF_SCAN * object.triangles);
        let footprint = self.screen.footprint(&placed, &object.draw.geometry.bounds);
        let pixels = footprint.map_or(f64::INFINITY, |footprint| (footprint.max - footprint.min).element_product());
        if cost > self.budget || pixels < LEAST_PIXELS_A_TRIANGLE * (object.triangles + 20.0) {
            return 0.0;
        }
        self.budget -= cost;
        occluder::collect(&self.screen, object.draw, &placed, &mut self.occluders);
        placed.error
    }
}
