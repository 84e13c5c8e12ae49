//! What is wrong with a level, kept current as it is edited.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use foldhash::HashMap;
use oriel_proto::v1;
use oriel_scene::EntityKey;
use smallvec::SmallVec;

/// Something wrong with one entity.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Fault {
    PortalWithoutRoom,
    PortalLeadsNowhere { named: Option<Arc<str>> },
    PortalBackwards,
    PortalBent { metres: f32 },
    PortalNotConvex,
    PortalWithoutArea,
    PortalOffHull { room: Arc<str> },
    HullGap { rooms: [Arc<str>; 2], metres: f32 },
    HullsOverlap { other: Arc<str> },
    HullsCrowded { most: usize },
    RoomWithoutVolume,
    OutsideHulls { home: Option<Arc<str>> },
    NotAutoplaced,
    InTooManyRooms { most: usize },
}

impl Fault {
    /// Returns the fault's rank in a list, which puts a level's structure before its contents, and its code.
    fn kind(&self) -> (u8, &'static str) {
        match self {
            Self::PortalWithoutRoom => (0, "portal_without_room"),
            Self::PortalLeadsNowhere { .. } => (1, "portal_leads_nowhere"),
            Self::PortalBackwards => (2, "portal_backwards"),
            Self::PortalBent { .. } => (3, "portal_bent"),
            Self::PortalNotConvex => (4, "portal_not_convex"),
            Self::PortalWithoutArea => (5, "portal_without_area"),
            Self::PortalOffHull { .. } => (6, "portal_off_hull"),
            Self::RoomWithoutVolume => (7, "room_without_volume"),
            Self::HullGap { .. } => (8, "hull_gap"),
            Self::HullsOverlap { .. } | Self::HullsCrowded { .. } => (9, "hulls_overlap"),
            Self::OutsideHulls { .. } => (10, "outside_hulls"),
            Self::NotAutoplaced => (11, "not_autoplaced"),
            Self::InTooManyRooms { .. } => (12, "in_too_many_rooms"),
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const ALL_DRAWN: &str = "so everything in view through it is drawn";
        match self {
            Self::PortalWithoutRoom => write!(f, "the portal has no ancestor room, so it is not used"),
            Self::PortalLeadsNowhere { named: Some(named) } => {
                write!(f, "the portal links to {named:?}, which is not another room, {ALL_DRAWN}")
            }
            Self::PortalLeadsNowhere { named: None } => write!(f, "there is no room beyond the portal, {ALL_DRAWN}"),
            Self::PortalBackwards => write!(f, "the portal faces into its own room, so it is used turned round"),
            Self::PortalBent { metres } => {
                write!(f, "the portal is {metres:.3} m out of flat, so a slab around it is used")
            }
            Self::PortalNotConvex => write!(f, "the portal is not convex, so its convex hull is used"),
            Self::PortalWithoutArea => write!(f, "the portal has no area, so next to nothing shows through it"),
            Self::PortalOffHull { room } => write!(f, "the portal does not face the hull of {room:?}, {ALL_DRAWN}"),
            Self::HullGap { rooms: [from, to], metres } => {
                write!(
                    f,
                    "the hulls of {from:?} and {to:?} are {metres:.3} m apart here, and a camera between them is in no room"
                )
            }
            Self::HullsOverlap { other } => write!(f, "the hull overlaps that of {other:?}, at the same priority"),
            Self::RoomWithoutVolume => {
                write!(f, "the room has no volume: give it points, or contents to estimate a hull from")
            }
            Self::OutsideHulls { home: Some(home) } => {
                write!(f, "it touches no room's hull, and stays in its ancestor {home:?}")
            }
            Self::OutsideHulls { home: None } => write!(f, "it touches no room's hull, so only the frustum culls it"),
            Self::NotAutoplaced => write!(f, "its centre is in no room, so only the frustum culls it"),
            Self::HullsCrowded { most } => {
                write!(f, "the hull's box meets those of over {most} rooms of the same priority")
            }
            Self::InTooManyRooms { most } => write!(f, "it touches over {most} rooms, so only the frustum culls it"),
        }
    }
}

/// What an entity is judged as. It can be several of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Role {
    Room,
    Portal,
    Object,
}

type WarningKey = (u8, Arc<str>);

#[derive(Default)]
pub(crate) struct Warnings {
    faults: BTreeMap<WarningKey, Fault>,
    entries: HashMap<(EntityKey, Role), SmallVec<[WarningKey; 1]>>,
    /// `raised` holds what is new since [`Warnings::start_round`], and `lifted` what was there before and is gone for
    /// now.
    raised: BTreeSet<WarningKey>,
    lifted: BTreeSet<WarningKey>,
}

impl Warnings {
    pub fn start_round(&mut self) {
        self.raised.clear();
        self.lifted.clear();
    }

    pub fn clear(&mut self, key: EntityKey, role: Role) {
        for entry in self.entries.remove(&(key, role)).into_iter().flatten() {
            self.faults.remove(&entry);
            if !self.raised.remove(&entry) {
                self.lifted.insert(entry);
            }
        }
    }

    pub fn add(&mut self, key: EntityKey, role: Role, id: &Arc<str>, fault: Fault) {
        let entry = (fault.kind().0, id.clone());
        self.entries.entry((key, role)).or_default().push(entry.clone());
        if !self.lifted.remove(&entry) {
            self.raised.insert(entry.clone());
        }
        self.faults.insert(entry, fault);
    }

    pub fn of(&self, key: EntityKey, role: Role) -> impl Iterator<Item = &Fault> {
        self.entries.get(&(key, role)).into_iter().flatten().filter_map(|entry| self.faults.get(entry))
    }

    /// The first `limit` warnings, and how many there are.
    pub fn all(&self, limit: usize) -> (Vec<v1::Warning>, u32) {
        self.list(self.faults.keys(), limit)
    }

    /// The first `limit` warnings that are new in this round, and how many there are.
    pub fn raised(&self, limit: usize) -> (Vec<v1::Warning>, u32) {
        self.list(self.raised.iter(), limit)
    }

    fn list<'a>(
        &self,
        entries: impl ExactSizeIterator<Item = &'a WarningKey>,
        limit: usize,
    ) -> (Vec<v1::Warning>, u32) {
        let count = entries.len() as u32;
        let describe = |entry: &WarningKey| {
            let fault = self.faults.get(entry)?;
            Some(v1::Warning {
                code: fault.kind().1.to_owned(),
                subject: entry.1.to_string(),
                message: fault.to_string(),
            })
        };
        (entries.take(limit).filter_map(describe).collect(), count)
    }
}
