//! A portal fitted between its two rooms.
//!
//! Portals are seldom exactly where the hulls meet. So the trace does not look through the polygon, but through the
//! prism that it sweeps along its normal from one hull to the other.

use glam::Vec3;
use oriel_scene::{Aabb, EntityKey};

use super::{Outline, Room};
use crate::shape::{Hull, TOUCH, encloses, flat};
use crate::view::{CullCamera, Window};

/// The prism follows a hull that reaches past the portal by up to this many metres, as one around thick walls does.
const MOST_OVERHANG: f32 = 0.25;
/// Across a wider gap than this, in metres, anything might show through the portal.
const MOST_GAP: f32 = 0.5;
/// A prism thinner than this, in metres, is within the margins of its polygon.
const THIN: f32 = 1e-4;

/// A way of passing a portal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum PortalDirection {
    /// The way out of the room that owns the portal.
    Out,
    Back,
}

impl PortalDirection {
    pub const BOTH: [Self; 2] = [Self::Out, Self::Back];

    pub fn sign(self) -> f32 {
        if self == Self::Out { 1.0 } else { -1.0 }
    }
}

/// One of a doorway's two rooms.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct End {
    pub room: EntityKey,
    pub priority: i32,
    /// Whether its hull reaches past the portal.
    pub overhangs: bool,
    /// Whether its hull is too far from the portal to be all that shows through it.
    pub distant: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Doorway {
    /// The outline's normal points out of the owner.
    pub outline: Outline,
    pub owner: End,
    /// The room on the far side, or `None` if the portal leads nowhere.
    pub other: Option<End>,
    /// The heights of the prism's ends.
    pub depth: (f32, f32),
    /// The space between the two hulls, in metres.
    pub gap: f32,
    /// Whether the hulls leave it unclear which room is on which side.
    pub ambiguous: bool,
    pub volume: Hull,
}

impl Doorway {
    pub fn new(
        outline: Outline,
        owner: (EntityKey, &Room),
        other: Option<(EntityKey, &Room)>,
        ambiguous: bool,
    ) -> Option<Self> {
        let span = |room: &Room| room.hull.as_ref()?.span(outline.center, outline.normal);
        let owner_ends = span(owner.1).map(|span| span.1);
        let other_starts = other.and_then(|other| span(other.1)).map(|span| span.0);
        let rank = other.map(|other| owner.1.priority.cmp(&other.1.priority));
        // An internal room is left where its hull ends, however far that is past its door.
        let most_overhang = |inner| if rank == Some(inner) { f32::INFINITY } else { MOST_OVERHANG };
        let ends = [
            owner_ends.filter(|&height| height <= most_overhang(std::cmp::Ordering::Greater)),
            other_starts.filter(|&height| -height <= most_overhang(std::cmp::Ordering::Less)),
        ];
        let depth = ends.into_iter().flatten().fold(outline.depth, |(low, high), end| (low.min(end), high.max(end)));
        let gap = match (owner_ends, other_starts) {
            (Some(ends), Some(starts)) => starts - ends,
            _ => f32::INFINITY,
        };
        let end = |(room, data): (EntityKey, &Room), overhang: Option<f32>| End {
            room,
            priority: data.priority,
            overhangs: overhang.is_some_and(|overhang| overhang > TOUCH),
            distant: overhang.is_none() || (gap.is_finite() && gap > MOST_GAP),
        };
        Some(Self {
            owner: end(owner, owner_ends),
            other: other.map(|other| end(other, other_starts.map(|height| -height))),
            volume: Hull::new(outline.at_height(depth.0).chain(outline.at_height(depth.1)))?,
            outline,
            depth,
            gap,
            ambiguous,
        })
    }

    pub fn way_from(&self, room: EntityKey) -> PortalDirection {
        if room == self.owner.room { PortalDirection::Out } else { PortalDirection::Back }
    }

    /// Where passing it this way arrives.
    pub fn end(&self, way: PortalDirection) -> Option<&End> {
        if way == PortalDirection::Out { self.other.as_ref() } else { Some(&self.owner) }
    }

    pub fn rooms(&self) -> impl Iterator<Item = EntityKey> + use<> {
        std::iter::once(self.owner.room).chain(self.other.map(|end| end.room))
    }

    /// Whether more than the room at its end may show through it.
    pub fn leaks(&self, way: PortalDirection) -> bool {
        self.end(way).is_none_or(|end| end.distant)
    }

    /// Every pixel whose ray may pass it this way.
    pub fn window(&self, lens: &CullCamera, way: PortalDirection) -> Window {
        let outline = &self.outline;
        if !self.ambiguous && !self.is_approached(lens, way) {
            return Window::EMPTY;
        }
        if self.depth.1 - self.depth.0 < THIN {
            return lens.window_through(&outline.corners);
        }
        let [back, front] =
            [self.depth.0, self.depth.1].map(|height| outline.at_height(height).collect::<flat::Polygon<_>>());
        let sides =
            flat::edges(&back).zip(flat::edges(&front)).map(|((a, b), (d, c))| lens.window_through(&[a, b, c, d]));
        let ends = [&back, &front].map(|end| lens.window_through(end));
        sides.chain(ends).fold(Window::EMPTY, |all, face| all.union(&face))
    }

    fn is_approached(&self, lens: &CullCamera, way: PortalDirection) -> bool {
        let outline = &self.outline;
        if lens.orthographic {
            return way.sign() * outline.normal.dot(lens.ahead) > -outline.wobble;
        }
        let last = if way == PortalDirection::Out { self.depth.1 } else { -self.depth.0 };
        way.sign() * outline.height(lens.eye) <= last + TOUCH + outline.wobble * lens.eye.distance(outline.center)
    }

    /// Whether rays that start at `corners`, in the room that this way leaves, may have passed the portal already.
    pub fn is_passed(&self, way: PortalDirection, corners: &[Vec3; 4]) -> bool {
        let (Some(from), to) = (
            self.end(if way == PortalDirection::Out { PortalDirection::Back } else { PortalDirection::Out }),
            self.end(way),
        ) else {
            return false;
        };
        let in_overhang = from.overhangs && to.is_none_or(|to| to.priority <= from.priority);
        let in_prism = || self.depth.1 - self.depth.0 >= THIN && self.volume.touches(&Aabb::from_points(*corners));
        corners.iter().any(|&corner| way.sign() * self.outline.height(corner) > 0.0) && (in_overhang || in_prism())
    }

    /// Whether a box that touches it shows from the side that this way arrives at, even if the portal is closed.
    pub fn is_crossed(&self, way: PortalDirection, bounds: &Aabb) -> bool {
        let beyond = |corner: Vec3| way.sign() * self.outline.height(corner) > TOUCH;
        // A door may be flush with its portal.
        bounds.corners().into_iter().any(beyond) || encloses(&self.volume.bounds.grown(MOST_OVERHANG), bounds)
    }
}
