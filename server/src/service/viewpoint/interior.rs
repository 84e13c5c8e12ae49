//! Finding a place to stand in a level, by ray casts alone.
//!
//! Probes find floors. A fan of rays finds each spot's best heading. A coarse picture of rays decides among the best.

use std::collections::BTreeSet;
use std::f32::consts::TAU;

use glam::Vec3;
use oriel_proto::v1;

use super::{Hit, Result, raycast};
use crate::world::World;

const FOV_Y: f32 = 60f32.to_radians();
const EYE_HEIGHT: f32 = 1.6;
const ELBOW_ROOM: f32 = 1.0;
/// Nobody stands in less than this.
const SMALLEST_INTERIOR: Vec3 = Vec3::new(3.0, 2.0, 3.0);
const AXES: [Vec3; 6] = [Vec3::NEG_Y, Vec3::Y, Vec3::X, Vec3::NEG_X, Vec3::Z, Vec3::NEG_Z];
const PROBES: usize = 192;
/// Fewer enclosed probes than this are a nook of a model, not a level.
const FEWEST_SPOTS: usize = 6;
const ROOMS: usize = 48;
const SPOTS: usize = 32;
const HEADINGS: usize = 16;
const FINALISTS: usize = 12;
const COLUMNS: usize = 14;
const ROWS: usize = 8;

/// An origin and a direction.
type Ray = (Vec3, Vec3);

/// The best view from within, if the world has a within.
pub(super) async fn find(world: &World, min: Vec3, max: Vec3, aspect: f32) -> Result<Option<v1::GetViewpointResponse>> {
    if (max - min).cmplt(SMALLEST_INTERIOR).any() {
        return Ok(None);
    }
    let rooms = large_rooms(world).await?;
    let spots = standing_spots(world, &rooms, min, max).await?;
    let fans = spots.iter().flat_map(|&eye| (0..HEADINGS).map(move |index| (eye, heading(index))));
    let fans = sight(world, fans.collect()).await?;
    let mut gazes: Vec<_> = spots.iter().zip(fans.chunks(HEADINGS)).map(|(&eye, fan)| best_gaze(eye, fan)).collect();
    gazes.sort_by(|a, b| b.0.total_cmp(&a.0));
    gazes.truncate(FINALISTS);

    let pictures = sight(world, gazes.iter().flat_map(|(_, gaze)| picture_rays(*gaze, aspect)).collect()).await?;
    let judged =
        gazes.iter().zip(pictures.chunks(COLUMNS * ROWS)).map(|((_, gaze), seen)| (interest(seen), gaze, seen));
    let best = judged.max_by(|a, b| a.0.total_cmp(&b.0));
    Ok(best.filter(|(_, _, seen)| !rooms.is_empty() || is_interior(seen)).map(|(_, &(eye, forward), seen)| {
        let ahead = seen[(ROWS + 1) * COLUMNS / 2].as_ref().map_or(4.0, |hit| hit.distance.clamp(2.0, 8.0));
        let (eye, target) = (Some(eye.into()), Some((eye + forward * ahead).into()));
        v1::GetViewpointResponse { eye, target, fov_y: FOV_Y, z_near: 0.05, indoors: true }
    }))
}

async fn standing_spots(world: &World, rooms: &[(Vec3, Vec3)], min: Vec3, max: Vec3) -> Result<Vec<Vec3>> {
    let probes: Vec<_> = match rooms.len() {
        0 => (0..PROBES).map(|n| min + (max - min) * scatter(n)).collect(),
        _ => (0..2 * ROOMS)
            .zip(rooms.iter().cycle())
            .map(|(n, (min, size))| min + size * (0.1 + 0.8 * scatter(n)))
            .collect(),
    };
    let hits = raycast(world, probes.iter().flat_map(|&probe| AXES.map(|axis| (probe, axis))).collect()).await?;
    let spots: Vec<_> = hits.chunks(AXES.len()).filter_map(standing_spot).take(SPOTS).collect();
    Ok(if rooms.is_empty() && spots.len() < FEWEST_SPOTS { Vec::new() } else { spots })
}

/// The lowest corner and the size of some rooms from across the larger half. The very largest are often empty sky.
async fn large_rooms(world: &World) -> Result<Vec<(Vec3, Vec3)>> {
    let hulls = world
        .turn(|pipeline| Ok(pipeline.rooms()))
        .await?
        .into_iter()
        .map(|room| room.hull.into_iter().map(|at| (at.into(), at.into())));
    let boxes = hulls.filter_map(|hull| hull.reduce(|a: (Vec3, Vec3), b| (a.0.min(b.0), a.1.max(b.1))));
    let mut rooms: Vec<_> = boxes.map(|(min, max)| (min, max - min)).collect();
    rooms.sort_by(|a, b| b.1.element_product().total_cmp(&a.1.element_product()));
    let stride = (rooms.len() / 2 / ROOMS).max(1);
    Ok(rooms.into_iter().step_by(stride).take(ROOMS).collect())
}

/// The `n`th point of a sequence that fills the unit cube evenly (Roberts' R3).
fn scatter(n: usize) -> Vec3 {
    (Vec3::new(0.819_172_5, 0.671_043_6, 0.549_700_5) * n as f32 + 0.5).fract()
}

/// Where the eye goes, if the hits along [`AXES`] show a floor, headroom and walls that face the probe.
fn standing_spot(hits: &[Option<Hit>]) -> Option<Vec3> {
    let walls: Vec<_> =
        hits.iter().zip(AXES).map(|(hit, axis)| hit.as_ref().filter(|hit| hit.normal.dot(axis) < 0.0)).collect();
    let floor = walls[0].filter(|floor| floor.normal.y > 0.7)?;
    let headroom = walls[1].is_none_or(|ceiling| ceiling.position.y - floor.position.y >= SMALLEST_INTERIOR.y);
    // Steps back from a near wall, at most to the middle of a corridor.
    let step = |ahead: usize, behind: usize| {
        let [ahead, behind] = [ahead, behind].map(|axis| walls[axis].map_or(f32::MAX, |wall| wall.distance));
        let room = ELBOW_ROOM.min(ahead / 2.0 + behind / 2.0);
        (room - behind).max(0.0) - (room - ahead).max(0.0)
    };
    let eye = floor.position + Vec3::new(step(2, 3), EYE_HEIGHT, step(4, 5));
    (headroom && walls.iter().flatten().count() >= 5).then_some(eye)
}

/// Casts rays, and counts as a miss any that passed through the back of a wall, which its way back then meets.
async fn sight(world: &World, rays: Vec<Ray>) -> Result<Vec<Option<Hit>>> {
    const CLEARANCE: f32 = 0.02;
    let mut hits = raycast(world, rays.clone()).await?;
    let way_back = |(hit, (_, along)): (&Option<Hit>, &Ray)| Some((hit.as_ref()?.position - along * CLEARANCE, -along));
    let ways_back: Vec<_> = hits.iter().zip(&rays).filter_map(way_back).collect();
    for (hit, wall) in hits.iter_mut().filter(|hit| hit.is_some()).zip(raycast(world, ways_back).await?) {
        hit.take_if(|hit| wall.is_some_and(|wall| wall.distance < hit.distance - 2.0 * CLEARANCE));
    }
    Ok(hits)
}

fn heading(index: usize) -> Vec3 {
    let (sin, cos) = (index as f32 / HEADINGS as f32 * TAU).sin_cos();
    Vec3::new(sin, 0.0, cos)
}

fn entities<'a>(hits: impl IntoIterator<Item = &'a Option<Hit>>) -> f32 {
    hits.into_iter().flatten().map(|hit| &hit.entity).collect::<BTreeSet<_>>().len() as f32
}

fn holes(hits: &[Option<Hit>]) -> f32 {
    hits.iter().filter(|hit| hit.is_none()).count() as f32
}

/// The heading whose quarter turn is deepest and most varied, with its score.
fn best_gaze(eye: Vec3, fan: &[Option<Hit>]) -> (f32, Ray) {
    let depth = |hit: &Option<Hit>| hit.as_ref().map_or(-3.0, |hit| (hit.distance.clamp(0.1, 10.0) / 2.0).ln());
    let score = |index: usize| {
        let in_view = || fan.iter().cycle().skip(index + HEADINGS - HEADINGS / 8).take(HEADINGS / 4 + 1);
        in_view().map(depth).sum::<f32>() + depth(&fan[index]) + entities(in_view()) / 2.0
    };
    let best = (0..HEADINGS).max_by(|a, b| score(*a).total_cmp(&score(*b))).unwrap_or_default();
    (score(best) - holes(fan), (eye, heading(best)))
}

fn picture_rays((eye, forward): Ray, aspect: f32) -> impl Iterator<Item = Ray> {
    let offset = |index: usize, of: usize| ((index as f32 + 0.5) / of as f32 * 2.0 - 1.0) * (FOV_Y / 2.0).tan();
    let right = forward.cross(Vec3::Y) * aspect;
    let direction = move |n| forward + right * offset(n % COLUMNS, COLUMNS) + Vec3::Y * offset(n / COLUMNS, ROWS);
    (0..COLUMNS * ROWS).map(move |n| (eye, direction(n).normalize()))
}

/// How often a ray meets another plane than the ray beside it.
fn edges(picture: &[Option<Hit>]) -> f32 {
    let apart = |a: &Hit, b: &Hit| (b.position - a.position).dot(a.normal).abs() > 0.05;
    let pairs = picture.chunks(COLUMNS).flat_map(|row| row.windows(2));
    pairs.filter(|pair| matches!(pair, [Some(a), Some(b)] if apart(a, b))).count() as f32
}

/// Edges, different entities and depth count for a picture; holes and things at arm's length count against it.
fn interest(picture: &[Option<Hit>]) -> f32 {
    let depth = |hit: &Hit| if hit.distance < 1.2 { -1.0 } else { 0.3 * hit.distance.min(8.0).ln() };
    edges(picture) + entities(picture) + picture.iter().flatten().map(depth).sum::<f32>() - 4.0 * holes(picture)
}

/// Between the parts of a large model, the sky shows through or there is nothing to see.
fn is_interior(picture: &[Option<Hit>]) -> bool {
    holes(picture) < picture.len() as f32 / 20.0 && edges(picture) >= ROWS as f32
}
