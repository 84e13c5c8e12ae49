//! Choosing a camera for a world that nobody has looked at yet.

use std::f32::consts::TAU;

use glam::Vec3;

use crate::{Camera, Hit, Result, World};

const OUTSIDE_FOV_Y: f32 = 35.0 / 360.0 * TAU;
const INSIDE_FOV_Y: f32 = 60.0 / 360.0 * TAU;
const EYE_HEIGHT: f32 = 1.6;
const ELBOW_ROOM: f32 = 2.0;
/// Nobody stands in less than this.
const SMALLEST_INTERIOR: Vec3 = Vec3::new(3.0, 2.0, 3.0);
const PROBES: usize = 192;
const SPOTS: usize = 24;
const HEADINGS: usize = 24;
/// The slopes of the rays cast at each heading.
const SLOPES: [f32; 3] = [-0.2, 0.0, 0.25];
const AXES: [Vec3; 6] = [Vec3::NEG_Y, Vec3::Y, Vec3::X, Vec3::NEG_X, Vec3::Z, Vec3::NEG_Z];

/// A camera chosen by [`World::viewpoint`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Viewpoint {
    /// Where it is.
    pub eye: Vec3,
    /// What it looks at, which suits orbiting.
    pub target: Vec3,
    /// Its vertical angle, in radians.
    pub fov_y: f32,
    /// A near plane to suit the world's size.
    pub near: f32,
    /// Whether it stands inside the world, and does not look at it from outside.
    pub indoors: bool,
}

impl Viewpoint {
    /// Frames a box from the front, a little to the right and above, for a picture of this width over height.
    pub fn around(min: Vec3, max: Vec3, aspect: f32) -> Self {
        let (target, half) = ((min + max) / 2.0, (max - min) / 2.0);
        // A picture on a wall or a floor plan is best seen nearly face on.
        let back = match half / half.max_element() {
            shape if shape.z < 0.1 && shape.y > 0.1 => Vec3::new(0.0, 0.0, 1.0),
            shape if shape.y < 0.1 => Vec3::new(0.3, 1.0, 1.0),
            _ => Vec3::new(0.5, 0.35, 1.0),
        }
        .normalize();
        let right = Vec3::Y.cross(back).normalize();
        let (up, slope) = (back.cross(right), (OUTSIDE_FOV_Y / 2.0).tan() / 1.05);
        let fits_from = |signs: Vec3| {
            let corner = half * signs;
            corner.dot(back) + (corner.dot(right).abs() / aspect).max(corner.dot(up).abs()) / slope
        };
        let distance = corner_signs().map(fits_from).fold(0.0, f32::max);
        let distance = if distance > 0.0 { distance } else { 1.0 };
        Self { eye: target + back * distance, target, fov_y: OUTSIDE_FOV_Y, near: distance / 100.0, indoors: false }
    }

    /// The camera.
    pub fn camera(&self) -> Camera {
        Camera::look_at(self.eye, self.target).fov_y(self.fov_y).near(self.near)
    }
}

fn corner_signs() -> impl Iterator<Item = Vec3> {
    (0..8).map(|bits| Vec3::from_array([1, 2, 4].map(|bit| if bits & bit == 0 { -1.0 } else { 1.0 })))
}

impl World {
    /// Chooses a useful camera for a picture of this width over height, the same one for the same content.
    ///
    /// A model is framed from outside. In a level, with rooms or without, the camera stands on a floor at eye height,
    /// where rays find a deep and varied view.
    pub async fn viewpoint(&self, aspect: f32) -> Result<Viewpoint> {
        let (min, max) = self.bounds().await?.unwrap_or((Vec3::NEG_ONE, Vec3::ONE));
        let outside = Viewpoint::around(min, max, aspect);
        if (max - min).cmplt(SMALLEST_INTERIOR).any() {
            return Ok(outside);
        }
        let centers = self.room_centers().await?;
        let has_rooms = !centers.is_empty();
        let probes = if has_rooms { centers } else { (0..PROBES).map(|n| min + (max - min) * scatter(n)).collect() };
        let hits = self.raycast(probes.iter().flat_map(|&probe| AXES.map(|axis| (probe, axis)))).await?;
        let mut spots: Vec<_> = hits.chunks(AXES.len()).filter_map(standing_spot).collect();
        // A few enclosed probes are a nook of a model, not a level.
        if !has_rooms && spots.len() < PROBES / 32 {
            return Ok(outside);
        }
        spots.truncate(SPOTS);
        let rays: Vec<_> = spots.iter().flat_map(|&eye| fan().map(move |direction| (eye, direction))).collect();
        let hits = self.raycast(rays).await?;
        let views =
            spots.iter().zip(hits.chunks(HEADINGS * SLOPES.len())).flat_map(|(&eye, hits)| views_from(eye, hits));
        Ok(views.max_by(|a, b| a.0.total_cmp(&b.0)).map_or(outside, |(_, viewpoint)| viewpoint))
    }

    /// Points in the largest rooms: their centres, and halfway from there to a corner.
    async fn room_centers(&self) -> Result<Vec<Vec3>> {
        let mut rooms: Vec<_> = (self.rooms().await?.into_iter().filter(|room| !room.hull.is_empty()))
            .map(|room| {
                let hull = || room.hull.iter().map(|&corner| Vec3::from(corner));
                let size = hull().fold(Vec3::MIN, Vec3::max) - hull().fold(Vec3::MAX, Vec3::min);
                let center = hull().sum::<Vec3>() / room.hull.len() as f32;
                (size.element_product(), [center, center.lerp(room.hull[0].into(), 0.6)])
            })
            .collect();
        rooms.sort_by(|a, b| b.0.total_cmp(&a.0));
        Ok(rooms.into_iter().flat_map(|(_, points)| points).take(PROBES).collect())
    }
}

/// The `n`th point of a sequence that fills the unit cube evenly (Roberts' R3).
fn scatter(n: usize) -> Vec3 {
    (Vec3::new(0.819_172_5, 0.671_043_6, 0.549_700_5) * n as f32 + 0.5).fract()
}

fn facing(hit: &Option<Hit>, direction: Vec3) -> Option<&Hit> {
    hit.as_ref().filter(|hit| hit.normal.dot(direction) < 0.0)
}

/// Where the eye goes if the hits along [`AXES`] show a floor, headroom and walls that face the probe.
fn standing_spot(hits: &[Option<Hit>]) -> Option<Vec3> {
    let walls: Vec<_> = hits.iter().zip(AXES).map(|(hit, axis)| facing(hit, axis)).collect();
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

fn heading(index: usize) -> Vec3 {
    let (sin, cos) = (index as f32 / HEADINGS as f32 * TAU).sin_cos();
    Vec3::new(sin, 0.0, cos)
}

fn fan() -> impl Iterator<Item = Vec3> {
    (0..HEADINGS).flat_map(|index| SLOPES.map(|slope| heading(index) + Vec3::Y * slope))
}

/// Each heading from a spot, with a score for the quarter turn around it.
fn views_from(eye: Vec3, hits: &[Option<Hit>]) -> Vec<(f32, Viewpoint)> {
    let seen: Vec<_> = hits.iter().zip(fan()).map(|(hit, direction)| facing(hit, direction)).collect();
    let view = |index: usize| {
        let first = (index + HEADINGS - HEADINGS / 8) * SLOPES.len();
        let in_view = || seen.iter().cycle().skip(first).take((HEADINGS / 4 + 1) * SLOPES.len());
        // Depth counts for less and less; a wall at arm's length or a hole in the level counts against.
        let depth: f32 = in_view().map(|hit| hit.map_or(-2.0, |hit| (hit.distance.clamp(0.1, 12.0) / 2.0).ln())).sum();
        let entities: std::collections::BTreeSet<_> = in_view().flatten().map(|hit| &hit.entity).collect();
        let ahead = seen[index * SLOPES.len() + 1].map_or(4.0, |hit| hit.distance.clamp(1.0, 8.0));
        let target = eye + heading(index) * ahead;
        (depth + entities.len() as f32, Viewpoint { eye, target, fov_y: INSIDE_FOV_Y, near: 0.05, indoors: true })
    };
    (0..HEADINGS).map(view).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_box_of_any_shape_and_size_fills_the_picture_without_leaving_it() {
        let sizes = [Vec3::ONE, Vec3::splat(0.001), Vec3::new(900.0, 1.0, 700.0), Vec3::new(2.0, 5.0, 0.0)];
        for (size, aspect) in sizes.into_iter().flat_map(|size| [(size, 0.5), (size, 16.0 / 9.0)]) {
            let view = Viewpoint::around(size, size * 2.0, aspect);
            let view_from_world = glam::camera::rh::view::look_at_mat4(view.eye, view.target, Vec3::Y);
            let reach = corner_signs().map(|signs| {
                let corner = view_from_world.transform_point3(size * 1.5 + size / 2.0 * signs);
                assert!(-corner.z > view.near);
                (corner.x.abs() / aspect).max(corner.y.abs()) / -corner.z / (view.fov_y / 2.0).tan()
            });
            let reach = reach.fold(0.0, f32::max);
            assert!((0.9..1.0).contains(&reach), "{size} at {aspect}: {reach}");
        }
    }

    #[test]
    fn a_point_still_gets_a_valid_camera() {
        let view = Viewpoint::around(Vec3::ONE, Vec3::ONE, 1.0);
        assert!(view.eye.is_finite() && view.eye != view.target && view.near > 0.0);
    }
}
