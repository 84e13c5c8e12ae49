//! Components for rooms and portals. Points are only checked to be numbers: a bent portal or a flat room is accepted,
//! and gets a warning when the room graph is built.

use glam::Vec3;
use oriel_proto::v1::{self, occluder::Shape};

use crate::{At, Error, check};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PortalMode {
    Static,
    Dynamic,
    Roaming,
    Global,
    Ignore,
}

/// How an instance finds its rooms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cull {
    pub mode: PortalMode,
    pub autoplace_priority: i32,
    pub include_in_bound: bool,
}

impl From<v1::CullInstance> for Cull {
    fn from(source: v1::CullInstance) -> Self {
        let mode = match source.portal_mode() {
            v1::PortalMode::Unspecified | v1::PortalMode::Static => PortalMode::Static,
            v1::PortalMode::Dynamic => PortalMode::Dynamic,
            v1::PortalMode::Roaming => PortalMode::Roaming,
            v1::PortalMode::Global => PortalMode::Global,
            v1::PortalMode::Ignore => PortalMode::Ignore,
        };
        let include_in_bound = source.include_in_bound.unwrap_or(true);
        Self { mode, autoplace_priority: source.autoplace_priority, include_in_bound }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Room {
    /// The points of the hull, in local space. There are none if the hull is to be estimated.
    pub points: Vec<Vec3>,
}

impl Room {
    pub(crate) fn parse(source: &v1::Room) -> Result<Self, Error> {
        Ok(Self { points: points(&source.points)? })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Portal {
    /// The corners in local space, counter-clockwise as seen from the linked room. There are at least three.
    pub points: Vec<Vec3>,
    /// The id of the linked room, which need not exist.
    pub linked_room: Option<String>,
    pub one_way: bool,
    pub closed: bool,
    pub include_in_bound: bool,
}

impl Portal {
    pub(crate) fn parse(source: &v1::Portal) -> Result<Self, Error> {
        let linked_room = check::reference(&source.linked_room).at("linked_room")?;
        Ok(Self {
            points: polygon(&source.points)?,
            linked_room: (!linked_room.is_empty()).then(|| linked_room.to_owned()),
            one_way: source.one_way,
            closed: source.closed,
            include_in_bound: source.include_in_bound.unwrap_or(true),
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Occluder {
    Sphere { radius: f32 },
    Polygon { outline: Vec<Vec3>, holes: Vec<Vec<Vec3>>, one_sided: bool },
}

impl Occluder {
    pub(crate) fn parse(source: &v1::Occluder) -> Result<Self, Error> {
        match source.shape.as_ref().ok_or_else(|| check::missing().at("shape"))? {
            Shape::SphereRadius(radius) => {
                Ok(Self::Sphere { radius: check::positive(*radius).and_then(check::coordinate).at("sphere_radius")? })
            }
            Shape::Polygon(flat) => {
                let outline = flat.outline.as_ref().ok_or_else(check::missing);
                Ok(Self::Polygon {
                    outline: outline.and_then(|outline| polygon(&outline.points)).at("polygon.outline")?,
                    holes: check::each("polygon.holes", &flat.holes, |hole| polygon(&hole.points))?,
                    one_sided: flat.one_sided,
                })
            }
        }
    }
}

fn points(source: &[v1::Vec3]) -> Result<Vec<Vec3>, Error> {
    check::each("points", source, |&point| check::vec3(point))
}

fn polygon(source: &[v1::Vec3]) -> Result<Vec<Vec3>, Error> {
    if source.len() < 3 {
        return Err(Error::invalid(format_args!("a polygon needs at least 3, not {}", source.len())).at("points"));
    }
    points(source)
}
