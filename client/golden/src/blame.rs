//! Which entities own the pixels that changed.

use std::collections::BTreeMap;

use image::RgbaImage;
use serde::Serialize;

use crate::picture::id_color;

/// An id picture, with the entities that it shows.
pub(crate) struct Owners<'a> {
    picture: &'a RgbaImage,
    by_color: BTreeMap<[u8; 4], &'a str>,
}

impl<'a> Owners<'a> {
    pub fn new(picture: &'a RgbaImage, entities: &'a [String]) -> Self {
        Self { picture, by_color: entities.iter().map(|id| (id_color(id), id.as_str())).collect() }
    }

    fn at(&self, pixel: usize) -> Option<&'a str> {
        self.by_color.get(self.picture.as_raw().as_chunks().0.get(pixel)?).copied()
    }
}

/// An entity's share of the changed pixels.
#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Blame {
    pub entity: String,
    /// The pixels that it owned in the reference, and no longer does.
    lost: u32,
    /// The pixels that it owns now, and did not in the reference.
    gained: u32,
    /// The pixels that it owns in both, or owns now if the reference has no ids.
    changed: u32,
}

/// Lists the entities with the most pixels first. Of two that swapped pixels, the one that lost them comes first.
pub(crate) fn blame(pixels: impl Iterator<Item = usize>, before: Option<&Owners<'_>>, now: &Owners<'_>) -> Vec<Blame> {
    let mut counts: BTreeMap<&str, Blame> = BTreeMap::new();
    for pixel in pixels {
        let owner = now.at(pixel);
        let earlier = before.map_or(owner, |before| before.at(pixel));
        if let Some(id) = owner {
            let count = counts.entry(id).or_default();
            *if earlier == owner { &mut count.changed } else { &mut count.gained } += 1;
        }
        if let Some(id) = earlier.filter(|_| earlier != owner) {
            counts.entry(id).or_default().lost += 1;
        }
    }
    let mut blamed: Vec<_> = counts.into_iter().map(|(id, count)| Blame { entity: id.to_owned(), ..count }).collect();
    blamed.sort_by_key(|blame| std::cmp::Reverse((blame.lost + blame.gained + blame.changed, blame.lost)));
    blamed
}

impl std::fmt::Display for Blame {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let counts = [(self.lost, "lost"), (self.gained, "gained"), (self.changed, "changed")];
        let parts: Vec<_> = counts.iter().filter(|(n, _)| *n > 0).map(|(n, how)| format!("{n} {how}")).collect();
        write!(f, "{:?} ({})", self.entity, parts.join(", "))
    }
}
