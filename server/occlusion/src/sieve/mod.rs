//! Takes out the single triangles that own no sample, for a software adapter, which pays dearly for each.
//!
//! Those that face the camera are rasterized into a depth buffer, a band of rows at a time. One is kept if it may be
//! the nearest at some sample, and it hides others only where it is certain to.

mod band;
mod face;
mod pile;
mod shape;

use std::sync::LazyLock;

use oriel_packet::{Draw, FramePacket, Sifted};
use oriel_scene::Topology;
use rayon::prelude::*;

use self::band::Band;
use self::pile::{Candidate, Pile};
use crate::occluder::triangle_count;
use crate::samples::{Lattice, SOFTWARE_SNAP, Samples};
use crate::screen::Screen;

/// It pays from one triangle to this many pixels,
const PIXELS_A_TRIANGLE: f64 = 600.0;
/// and from this many triangles.
const LEAST_TRIANGLES: usize = 200;
/// Bounds its memory. Draws that do not fit are left whole.
const MOST_TRIANGLES: usize = 1_000_000;
/// A sifted instance is drawn apart from its like, which costs as much as this many triangles.
const COST_OF_INSTANCE: usize = 4;

/// Apart from rayon's own, where a frame would queue behind the meshes that are being prepared.
static THREADS: LazyLock<Option<rayon::ThreadPool>> =
    LazyLock::new(|| rayon::ThreadPoolBuilder::new().thread_name(|_| "sieve".into()).build().ok());

pub(crate) fn sift(packet: &mut FramePacket) {
    let screen = Screen::new(&packet.camera);
    let samples = Samples::new(screen.size, &packet.view, SOFTWARE_SNAP);
    let (mut draws, mut triangles, mut room) = (Vec::new(), 0, MOST_TRIANGLES);
    for draw in packet.draws.iter_mut().filter(|draw| draw.geometry.topology == Topology::Triangles) {
        let (each, instances) = (triangle_count(draw), draw.instances.len());
        if let Some(left) = room.checked_sub((each + COST_OF_INSTANCE) * instances) {
            (room, triangles) = (left, triangles + each * instances);
            draws.push(draw);
        }
    }
    if triangles >= LEAST_TRIANGLES
        && triangles as f64 * PIXELS_A_TRIANGLE >= screen.size.element_product()
        && let Some(threads) = &*THREADS
    {
        let sifted = threads.install(|| sift_draws(&draws, &screen, &samples));
        draws.into_iter().zip(sifted).for_each(|(draw, sifted)| draw.sifted = sifted);
    }
}

fn sift_draws(draws: &[&mut Draw], screen: &Screen, samples: &Samples) -> Vec<Option<Sifted>> {
    let instances: Vec<_> =
        draws.iter().flat_map(|draw| draw.instances.iter().map(move |instance| (draw, instance))).collect();
    let piles: Vec<Pile> =
        instances.par_iter().map(|(draw, instance)| Pile::new(screen, samples, draw, instance)).collect();
    let shown = find_shown(&piles, samples);
    let (mut shown, mut piles) = (&shown[..], piles.iter());
    let sift = |draw: &&mut Draw| {
        let (mut sifted, each) = (Sifted::default(), triangle_count(draw));
        for pile in piles.by_ref().take(draw.instances.len()) {
            pile.keep(shown.split_off(..pile.candidates.len()).unwrap_or_default(), &mut sifted);
        }
        let counts = sifted.iter().map(|kept| kept.map_or(each, |kept| kept.len() / 3));
        let cost: usize = counts.filter(|&count| count > 0).map(|count| count + COST_OF_INSTANCE).sum();
        (cost < each * draw.instances.len() + COST_OF_INSTANCE).then_some(sifted)
    };
    draws.iter().map(sift).collect()
}

/// For each candidate of each pile in turn, whether it may own a sample.
fn find_shown(piles: &[Pile], samples: &Samples) -> Vec<bool> {
    let candidates: Vec<(&Pile, &Candidate)> =
        piles.iter().flat_map(|pile| pile.candidates.iter().map(move |candidate| (pile, candidate))).collect();
    // Occluders go from near to far, so that most of the hidden ones are never filled in, and then the rest.
    let (mut order, rest): (Vec<u32>, Vec<u32>) =
        (0..candidates.len() as u32).partition(|&index| candidates[index as usize].1.is_occluder());
    order.sort_by(|&a, &b| candidates[b as usize].1.nearest.total_cmp(&candidates[a as usize].1.nearest));
    order.extend(rest);

    let bands = samples.lattices.iter().flat_map(|lattice| {
        bin(lattice, &order, &candidates).into_iter().zip((0..).step_by(band::ROWS)).map(move |bin| (lattice, bin))
    });
    let sift_band = |band: &mut Band, (&lattice, (mut bin, first_row)): (_, (Vec<u32>, _))| {
        band.start(lattice, first_row);
        bin.retain(|&index| band.add(candidates[index as usize].0, candidates[index as usize].1));
        bin
    };
    let lists: Vec<_> =
        bands.filter(|(_, (bin, _))| !bin.is_empty()).par_bridge().map_init(Band::default, sift_band).collect();
    let mut shown = vec![false; candidates.len()];
    lists.into_iter().flatten().for_each(|index| shown[index as usize] = true);
    shown
}

/// For each band, the candidates that reach into it.
fn bin(lattice: &Lattice, order: &[u32], candidates: &[(&Pile, &Candidate)]) -> Vec<Vec<u32>> {
    let mut bins = vec![Vec::new(); lattice.height.div_ceil(band::ROWS)];
    for &index in order {
        let bounds = &candidates[index as usize].1.bounds;
        if let Some(rows) = lattice.rows_sampling(bounds) {
            bins[rows.start / band::ROWS..rows.end.div_ceil(band::ROWS)].iter_mut().for_each(|bin| bin.push(index));
        }
    }
    bins
}
