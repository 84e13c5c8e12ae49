//! Finding a place to stand in a level, by ray casts alone.
//!
//! Probes find floors. A fan of rays finds each spot's best heading. A coarse picture of rays decides among the best.

use std::collections::BTreeSet;
use std::f32::consts::TAU;

use glam::{Vec3, Vec3Swizzles};
use oriel_proto::v1;
use oriel_scene::{Aabb, Projection};

use super::survey::{Hit, Survey};

const FOV_Y: f32 = 60f32.to_radians();
// Lengths are in metres, which are then converted to the world's own unit.
const EYE_HEIGHT: f32 = 1.6;
const ELBOW_ROOM: f32 = 1.0;
const USUAL_HEADROOM: f32 = 2.7;
const LEAST_HEADROOM: f32 = 2.0;
const MOST_ROOM_HEADROOM: f32 = 12.0;
/// A world whose ceilings are mostly higher than this, or lower than the least, is not in metres unless it has rooms.
const MOST_HEADROOM: f32 = 80.0;
/// A sky is this many times as high as the rooms under it. A ceiling is less high over a desk.
const LOWEST_SKY: f32 = 5.0;
const AXES: [Vec3; 6] = [Vec3::NEG_Y, Vec3::Y, Vec3::X, Vec3::NEG_X, Vec3::Z, Vec3::NEG_Z];
const PROBES: usize = 192;
/// Fewer enclosed probes than this are a nook of a model, not a level.
const FEWEST_SPOTS: usize = 6;
/// This many enclosed probes are needed where they are not in something that was built, as in a cave or a bowl.
const FEWEST_UNBUILT_SPOTS: usize = 24;
const ROOMS: usize = 48;
const SPOTS: usize = 32;
const HEADINGS: usize = 16;
const FINALISTS: usize = 12;
const COLUMNS: usize = 14;
const ROWS: usize = 8;

/// An origin and a direction.
type SightLine = (Vec3, Vec3);
/// What is met along each of [`AXES`].
type Probe = [Option<Hit>; 6];

/// Finds the best view from inside, if the world has an interior or the caller insists.
pub(super) fn find(
    survey: &Survey,
    subject: &Aabb,
    rooms: Vec<Aabb>,
    aspect: f32,
    insists: bool,
) -> Option<v1::GetViewpointResponse> {
    let is_known = insists || !rooms.is_empty();
    let probes = probes_over_floors(survey, probe_points(subject, rooms));
    let is_usual = usual_headroom(&probes).is_some_and(|height| (LEAST_HEADROOM..=MOST_HEADROOM).contains(&height));
    let under_sky = if is_usual { None } else { within_sky_box(survey, subject) };
    let (is_hollow, mut probes) = (is_known || under_sky.is_some(), under_sky.unwrap_or(probes));
    keep_if_any(&mut probes, is_known, |probe| probe.iter().flatten().count() >= 5);
    // The inside of a thick floor is enclosed too, so it comes last.
    if probes.iter().filter(|probe| !is_within_a_solid(*probe)).count() >= FEWEST_SPOTS {
        probes.retain(|probe| !is_within_a_solid(probe));
    }
    if !is_hollow && !has_interior(&probes) {
        return None;
    }
    let metre = metre(&probes);
    let mut spots: Vec<_> = probes.iter().filter_map(|probe| standing_spot(probe, metre)).collect();
    spots.truncate(SPOTS);
    if spots.is_empty() && insists {
        spots.push(subject.center());
    }

    // From here on, hits are in metres from the eye.
    let see = |(eye, along): SightLine| {
        let hit = survey.cast(eye, along)?;
        Some(Hit { distance: hit.distance / metre, position: (hit.position - eye) / metre, ..hit })
    };
    let fan = |eye| Vec::from_iter((0..HEADINGS).map(|index| see((eye, heading(index)))));
    let mut gazes: Vec<_> = spots.iter().map(|&eye| best_gaze(eye, &fan(eye))).collect();
    gazes.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut pictures: Vec<(SightLine, Vec<_>)> =
        gazes.iter().take(FINALISTS).map(|&(_, gaze)| (gaze, picture_rays(gaze, aspect).map(see).collect())).collect();
    // A room need have no walls, as when one prop was exported from a level.
    let shows_something = |seen: &[Option<Hit>]| holes(seen) < 0.75 * seen.len() as f32;
    pictures.retain(|(_, seen)| insists || if is_known { shows_something(seen) } else { is_interior(seen) });
    let ((eye, forward), seen) = pictures.into_iter().max_by(|a, b| interest(&a.1).total_cmp(&interest(&b.1)))?;
    let ahead = seen[(ROWS + 1) * COLUMNS / 2].map_or(4.0, |hit| hit.distance.clamp(2.0, 8.0)) * metre;
    let (eye, target) = (Some(eye.into()), Some((eye + forward * ahead).into()));
    Some(v1::GetViewpointResponse {
        eye,
        target,
        fov_y: FOV_Y,
        z_near: Projection::USUAL_NEAR * metre,
        indoors: true,
        ..Default::default()
    })
}

fn probes_over_floors(survey: &Survey, points: impl Iterator<Item = Vec3>) -> Vec<Probe> {
    let probes = points.map(|at| AXES.map(|axis| survey.cast(at, axis)));
    probes.filter(|probe| probe[0].is_some_and(|floor| floor.normal.y > 0.7)).collect()
}

/// Probes in the rooms of what stands clear of the outer walls, if it has rooms. Those walls are then a sky.
fn within_sky_box(survey: &Survey, subject: &Aabb) -> Option<Vec<Probe>> {
    let is_within =
        |share: f32, at: Vec3| (at - subject.center()).xz().abs().cmple(subject.half_extent().xz() * share).all();
    let probes = probes_over_floors(survey, probe_points(subject, Vec::new()));
    let walls = probes.iter().flat_map(|probe| probe[2..].iter().flatten()).map(|wall| wall.position);
    let building = Aabb::from_points(walls.filter(|&at| is_within(0.9, at)));
    if building.is_empty() || !is_within(0.8, building.min) || !is_within(0.8, building.max) {
        return None;
    }
    let points = (0..2 * PROBES).map(|n| building.min + (building.max - building.min) * scatter(n));
    let mut inner = probes_over_floors(survey, points);
    // The rays have met its walls only here and there.
    let reach = building.half_extent() * 1.2;
    let is_own = |hit: &Option<Hit>| {
        hit.is_some_and(|hit| !hit.is_back && (hit.position - building.center()).abs().cmple(reach).all())
    };
    inner.retain(|probe| probe[..2].iter().all(is_own) && probe[2..].iter().filter(|wall| is_own(wall)).count() >= 3);
    (inner.len() >= FEWEST_SPOTS && LOWEST_SKY * usual_headroom(&inner)? < usual_headroom(&probes)?).then_some(inner)
}

/// Keeps the probes that pass. If none does and `spares` is set, it keeps them all.
fn keep_if_any(probes: &mut Vec<Probe>, spares: bool, passes: impl Fn(&Probe) -> bool) {
    if !spares || probes.iter().any(&passes) {
        probes.retain(passes);
    }
}

/// Points all over the subject, or in some rooms from across the larger half. The very largest are often empty sky.
fn probe_points(subject: &Aabb, mut rooms: Vec<Aabb>) -> impl Iterator<Item = Vec3> {
    rooms.sort_by(|a, b| b.half_extent().element_product().total_cmp(&a.half_extent().element_product()));
    let stride = (rooms.len() / 2 / ROOMS).max(1);
    let (boxes, count, margin) = match rooms.is_empty() {
        true => (vec![*subject], PROBES, 0.0),
        false => (rooms.into_iter().step_by(stride).take(ROOMS).collect(), 2 * ROOMS, 0.1),
    };
    let point = move |(n, Aabb { min, max })| min + (max - min) * (margin + (1.0 - 2.0 * margin) * scatter(n));
    (0..count).zip(boxes.into_iter().cycle()).map(point)
}

fn headroom(probe: &Probe) -> Option<f32> {
    Some(probe[0]?.distance + probe[1]?.distance)
}

fn usual_headroom(probes: &[Probe]) -> Option<f32> {
    let mut heights: Vec<f32> = probes.iter().filter_map(headroom).filter(|height| *height > 0.0).collect();
    heights.sort_by(f32::total_cmp);
    heights.get(heights.len() / 2).copied()
}

/// Whether enough of the subject is hollow. No length is looked at, so the answer is the same in any unit.
fn has_interior(probes: &[Probe]) -> bool {
    let is_built = |probe: &&Probe| !is_within_a_solid(*probe) && !probe.iter().flatten().any(is_slanting);
    probes.len() >= FEWEST_UNBUILT_SPOTS || probes.iter().filter(is_built).count() >= FEWEST_SPOTS
}

/// The length of a metre in the world's unit, judged by its ceilings. Most of them may be a level's sky.
fn metre(probes: &[Probe]) -> f32 {
    let Some(median) = usual_headroom(probes) else { return 1.0 };
    // In inches the gaps under furniture are as high as a hall, but seldom as low as a room.
    let heights = probes.iter().filter_map(headroom);
    let rooms = heights.filter(|height| (LEAST_HEADROOM..=MOST_ROOM_HEADROOM).contains(height)).count();
    if (LEAST_HEADROOM..=MOST_HEADROOM).contains(&median) || rooms >= FEWEST_SPOTS {
        1.0
    } else {
        median / USUAL_HEADROOM
    }
}

/// Whether a surface is neither plumb nor level.
fn is_slanting(hit: &Hit) -> bool {
    (0.02..0.999).contains(&hit.normal.y.abs())
}

fn is_within_a_solid(hits: &[Option<Hit>]) -> bool {
    2 * hits.iter().flatten().filter(|hit| hit.is_back).count() > hits.iter().flatten().count()
}

/// The `n`th point of a sequence that fills the unit cube evenly (Roberts' R3).
fn scatter(n: usize) -> Vec3 {
    (Vec3::new(0.819_172_5, 0.671_043_6, 0.549_700_5) * n as f32 + 0.5).fract()
}

/// Where the eye goes, if there is room to stand.
fn standing_spot(probe: &Probe, metre: f32) -> Option<Vec3> {
    // Steps back from a near wall, at most to the middle of a corridor.
    let step = |ahead: usize, behind: usize| {
        let [ahead, behind] = [ahead, behind].map(|axis| probe[axis].map_or(f32::MAX, |wall| wall.distance));
        let room = (ELBOW_ROOM * metre).min(ahead / 2.0 + behind / 2.0);
        (room - behind).max(0.0) - (room - ahead).max(0.0)
    };
    let eye = probe[0]?.position + Vec3::new(step(2, 3), EYE_HEIGHT * metre, step(4, 5));
    headroom(probe).is_none_or(|height| height >= LEAST_HEADROOM * metre).then_some(eye)
}

fn heading(index: usize) -> Vec3 {
    let (sin, cos) = libm::sincosf(index as f32 / HEADINGS as f32 * TAU);
    Vec3::new(sin, 0.0, cos)
}

fn entities<'a>(hits: impl IntoIterator<Item = &'a Option<Hit>>) -> f32 {
    hits.into_iter().flatten().map(|hit| hit.target).collect::<BTreeSet<_>>().len() as f32
}

fn holes(hits: &[Option<Hit>]) -> f32 {
    hits.iter().filter(|hit| hit.is_none()).count() as f32
}

/// The heading whose quarter turn is deepest and most varied, with its score.
fn best_gaze(eye: Vec3, fan: &[Option<Hit>]) -> (f32, SightLine) {
    let depth = |hit: &Option<Hit>| hit.as_ref().map_or(-3.0, |hit| libm::logf(hit.distance.clamp(0.1, 10.0) / 2.0));
    let score = |index: usize| {
        let in_view = || fan.iter().cycle().skip(index + HEADINGS - HEADINGS / 8).take(HEADINGS / 4 + 1);
        in_view().map(depth).sum::<f32>() + depth(&fan[index]) + entities(in_view()) / 2.0
    };
    let best = (0..HEADINGS).max_by(|a, b| score(*a).total_cmp(&score(*b))).unwrap_or_default();
    (score(best) - holes(fan), (eye, heading(best)))
}

fn picture_rays((eye, forward): SightLine, aspect: f32) -> impl Iterator<Item = SightLine> {
    let offset = |index: usize, of: usize| ((index as f32 + 0.5) / of as f32 * 2.0 - 1.0) * libm::tanf(FOV_Y / 2.0);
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
    let depth = |hit: &Hit| if hit.distance < 1.2 { -1.0 } else { 0.3 * libm::logf(hit.distance.min(8.0)) };
    edges(picture) + entities(picture) + picture.iter().flatten().map(depth).sum::<f32>() - 4.0 * holes(picture)
}

/// Between the parts of a large model, the sky shows through or there is nothing to see. Inside a hollow one, such as
/// a car, all is seen from behind. So is a room that was made of a box, but its walls are plumb and it is furnished.
fn is_interior(picture: &[Option<Hit>]) -> bool {
    let backs = || picture.iter().flatten().filter(|hit| hit.is_back);
    let slanting = backs().filter(|hit| is_slanting(hit)).count();
    let is_room =
        !is_within_a_solid(picture) || (20 * slanting < picture.len() && backs().count() + ROWS / 2 < picture.len());
    // Under a ceiling, the holes are windows.
    let ceiling = picture.iter().rev().take(COLUMNS).flatten().filter(|hit| hit.normal.y < -0.99).count();
    let most_holes = if 2 * ceiling >= COLUMNS { 0.2 } else { 0.05 };
    is_room && holes(picture) < picture.len() as f32 * most_holes && edges(picture) >= ROWS as f32
}
