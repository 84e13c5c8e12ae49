use glam::Vec3;
use oriel_proto::v1;

use super::points;

builder! {
    /// A convex planar opening between two rooms.
    Portal(Portal)
}

impl Portal {
    /// An open two-way portal that links itself. The points go counter-clockwise as seen from the room beyond.
    pub fn new(outline: impl IntoIterator<Item = impl Into<Vec3>>) -> Self {
        Self(v1::Portal { points: points(outline), ..Default::default() })
    }

    /// Names the room beyond.
    pub fn to(self, room: impl Into<String>) -> Self {
        self.with(|portal| portal.linked_room = room.into())
    }

    /// Lets it be seen through only from its own room.
    pub fn one_way(self) -> Self {
        self.with(|portal| portal.one_way = true)
    }

    /// Closes or opens it.
    pub fn closed(self, closed: bool) -> Self {
        self.with(|portal| portal.closed = closed)
    }
}

builder! {
    /// A punctual light.
    Light(Light)
}

impl Light {
    fn new(kind: v1::LightKind, intensity: f32) -> Self {
        Self(v1::Light { kind: kind.into(), intensity: Some(intensity), ..Default::default() })
    }

    /// A light from infinitely far away, like the sun.
    pub fn directional(lux: f32) -> Self {
        Self::new(v1::LightKind::Directional, lux)
    }

    /// A light that shines in every direction.
    pub fn point(candela: f32) -> Self {
        Self::new(v1::LightKind::Point, candela)
    }

    /// A cone of light that fades out between two angles from its axis, in radians.
    pub fn spot(candela: f32, inner_angle: f32, outer_angle: f32) -> Self {
        Self::new(v1::LightKind::Spot, candela)
            .with(|light| (light.inner_cone_angle, light.outer_cone_angle) = (inner_angle, Some(outer_angle)))
    }

    /// Sets its linear colour.
    pub fn color(self, rgb: impl Into<Vec3>) -> Self {
        self.with(|light| light.color = Some(rgb.into().into()))
    }

    /// Sets where its light ends.
    pub fn range(self, metres: f32) -> Self {
        self.with(|light| light.range = Some(metres))
    }

    /// Says whether it casts shadows in views that ask for them.
    pub fn casts_shadow(self, casts: bool) -> Self {
        self.with(|light| light.casts_shadow = Some(casts))
    }
}
