//! Authored occluders: spheres, and convex polygons with holes.
//!
//! The shadow of a convex shape is convex, so a box is hidden if its eight corners are.

use foldhash::HashMap;
use glam::{Affine3A, Vec2, Vec3};
use oriel_scene::{Aabb, EntityKey, World};

use crate::graph::{Outline, place_loop};
use crate::shape::flat::{self, Polygon};
use crate::shape::{BoxTree, TOUCH, rounding_at};
use crate::view::{CullCamera, ViewVolume, Window};

/// The occluders that are not hidden.
#[derive(Default)]
pub(crate) struct Occluders {
    pub by_key: HashMap<EntityKey, PlacedOccluder>,
    index: BoxTree<EntityKey>,
}

impl Occluders {
    pub fn follow(&mut self, world: &World, key: EntityKey) {
        let source = world.get(key).and_then(|entity| entity.occluder()).filter(|_| !world.is_hidden(key));
        if let Some(occluder) = source.and_then(|source| PlacedOccluder::new(source, world.world_from_local(key))) {
            self.index.set(key, occluder.bounds());
            self.by_key.insert(key, occluder);
        } else if self.by_key.remove(&key).is_some() {
            self.index.remove(key);
        }
    }

    pub fn tidy(&mut self) {
        self.index.tidy();
    }

    /// The shadows of those in view, each with the part of the picture that it can cover.
    pub fn cast(&self, lens: &CullCamera) -> Vec<(EntityKey, Window, Shadow)> {
        let mut cast = Vec::new();
        ViewVolume::whole(lens).search(&self.index, |key, bounds| {
            cast.extend(self.by_key[&key].shadow(lens).map(|shadow| (key, shadow.window(lens, bounds), shadow)));
        });
        cast
    }
}

/// An occluder in world space.
pub(crate) enum PlacedOccluder {
    /// The unit sphere under a transform, which may make it an ellipsoid.
    Sphere { world_from_unit: Affine3A },
    /// A one-sided polygon hides things from an eye in front of it.
    Polygon { outline: Outline, points: Vec<Vec3>, holes: Vec<Vec<Vec3>>, one_sided: bool },
}

impl PlacedOccluder {
    pub fn new(source: &oriel_scene::Occluder, world_from_local: &Affine3A) -> Option<Self> {
        Some(match source {
            &oriel_scene::Occluder::Sphere { radius } => {
                Self::Sphere { world_from_unit: world_from_local * Affine3A::from_scale(Vec3::splat(radius)) }
            }
            oriel_scene::Occluder::Polygon { outline, holes, one_sided } => {
                let points = place_loop(outline, world_from_local);
                let holes = holes.iter().map(|hole| place_loop(hole, world_from_local)).collect();
                Self::Polygon { outline: Outline::new(&points)?, points, holes, one_sided: *one_sided }
            }
        })
    }

    pub fn bounds(&self) -> Aabb {
        match self {
            Self::Sphere { world_from_unit } => {
                Aabb { min: Vec3::NEG_ONE, max: Vec3::ONE }.transformed(world_from_unit)
            }
            Self::Polygon { points, .. } => Aabb::from_points(points.iter().copied()),
        }
    }

    /// What it hides from this camera, if anything.
    pub fn shadow(&self, lens: &CullCamera) -> Option<Shadow> {
        match self {
            Self::Sphere { world_from_unit } => sphere_shadow(world_from_unit, lens),
            Self::Polygon { outline, points, holes, one_sided } => {
                let facing = if lens.orthographic { -outline.normal.dot(lens.ahead) } else { outline.height(lens.eye) };
                let (away, depth) = match facing {
                    _ if facing > outline.depth.1 + TOUCH => (-outline.normal, -outline.depth.0),
                    _ if facing < outline.depth.0 - TOUCH && !one_sided => (outline.normal, outline.depth.1),
                    _ => return None,
                };
                // The wall that an occluder stands for must not be hidden by it.
                let behind = outline.center + away * (depth + TOUCH + rounding_at(outline.center));
                let holes = holes.iter().filter_map(|hole| Silhouette::of_hole(lens, hole)).collect();
                Some(Shadow::Polygon { behind, away, outline: Silhouette::of_outline(lens, points)?, holes })
            }
        }
    }
}

/// What is nearer than the near plane is not drawn, and so hides nothing: a sphere that it may cut casts no shadow.
fn sphere_shadow(world_from_unit: &Affine3A, lens: &CullCamera) -> Option<Shadow> {
    let unit_from_world = world_from_unit.inverse();
    let eye = unit_from_world.transform_point3(lens.eye);
    let half_depth = world_from_unit.matrix3.transpose().mul_vec3(lens.ahead).length();
    let is_past_near = lens.to_view(world_from_unit.translation.into()).z - half_depth > lens.near;
    let is_clear_of_near = || {
        let reach = lens.near_corners().map(|corner| unit_from_world.transform_point3(corner).distance(eye));
        !lens.orthographic && reach.iter().all(|reach| eye.length() > 1.0 + reach)
    };
    (unit_from_world.is_finite() && (is_past_near || is_clear_of_near())).then_some(Shadow::Sphere { unit_from_world })
}

pub(crate) enum Shadow {
    Sphere { unit_from_world: Affine3A },
    Polygon { behind: Vec3, away: Vec3, outline: Silhouette, holes: Vec<Silhouette> },
}

impl Shadow {
    /// The part of the picture that it may cover, given the box of its occluder.
    fn window(&self, lens: &CullCamera, bounds: &Aabb) -> Window {
        let corners = bounds.corners().map(|corner| lens.to_view(corner));
        match self {
            Self::Polygon { outline, .. } => outline.window,
            Self::Sphere { .. } if corners.iter().any(|corner| corner.z <= lens.near) => lens.screen,
            Self::Sphere { .. } => Window::around(corners.map(|corner| lens.project(corner))),
        }
    }

    pub fn hides(&self, lens: &CullCamera, bounds: &Aabb) -> bool {
        let corners = bounds.corners();
        match self {
            Self::Sphere { unit_from_world } => corners.into_iter().all(|corner| {
                let to_start = if lens.orthographic {
                    lens.ahead * (lens.near - lens.to_view(corner).z)
                } else {
                    lens.eye - corner
                };
                let (corner, to_start) =
                    (unit_from_world.transform_point3(corner), unit_from_world.transform_vector3(to_start));
                let nearest = (-corner.dot(to_start) / to_start.length_squared()).clamp(0.0, 1.0);
                (corner + to_start * nearest).length_squared() < 1.0 - 1e-4
            }),
            Self::Polygon { behind, away, outline, holes } => {
                let is_behind = |&corner: &Vec3| away.dot(corner - *behind) > 0.0 && lens.to_view(corner).z > lens.near;
                if !corners.iter().all(is_behind) {
                    return false;
                }
                let seen = corners.map(|corner| lens.project(lens.to_view(corner)));
                let window = Window::around(seen);
                outline.encloses(&window, &seen) && holes.iter().all(|hole| hole.misses(&window, &seen))
            }
        }
    }
}

/// A polygon on the image plane, counter-clockwise.
pub(crate) struct Silhouette {
    window: Window,
    corners: Polygon<Vec2>,
}

impl Silhouette {
    /// An outline that is not convex encloses only what all its edges agree on, which is less than it covers.
    fn of_outline(lens: &CullCamera, points: &[Vec3]) -> Option<Self> {
        let mut corners = project(lens, points);
        corners.dedup();
        let area: f32 = flat::edges(&corners).map(|(from, to)| (from - corners[0]).perp_dot(to - corners[0])).sum();
        if area < 0.0 {
            corners.reverse();
        }
        (area != 0.0).then(|| Self { window: Window::around(corners.iter().copied()), corners })
    }

    fn of_hole(lens: &CullCamera, points: &[Vec3]) -> Option<Self> {
        let seen = project(lens, points);
        let corners: Polygon<Vec2> = flat::convex_corners(&seen).into_iter().map(|corner| seen[corner]).collect();
        (!corners.is_empty()).then(|| Self { window: Window::around(seen), corners })
    }

    fn encloses(&self, window: &Window, points: &[Vec2; 8]) -> bool {
        let all_left = |(from, to): (Vec2, Vec2)| {
            from == to || points.iter().all(|&point| (to - from).perp_dot(point - from) > 0.0)
        };
        self.window.contains(window) && flat::edges(&self.corners).all(all_left)
    }

    fn misses(&self, window: &Window, points: &[Vec2; 8]) -> bool {
        let all_right = |(from, to): (Vec2, Vec2)| points.iter().all(|&point| (to - from).perp_dot(point - from) < 0.0);
        self.window.intersection(window).is_empty() || flat::edges(&self.corners).any(all_right)
    }
}

/// The part of a polygon past the near plane, on the image plane.
fn project(lens: &CullCamera, points: &[Vec3]) -> Polygon<Vec2> {
    let in_view: Polygon<_> = points.iter().map(|&point| lens.to_view(point)).collect();
    flat::clip(&in_view, |point| point.z - lens.near).into_iter().map(|point| lens.project(point)).collect()
}
