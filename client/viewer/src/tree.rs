//! The rows of the entity tree. The page asks only for those on screen, so a world of any size makes a small page.

use std::collections::BTreeSet;

use oriel_client::{Content, v1};
use serde::{Deserialize, Serialize};

/// Which rows the page wants.
#[derive(Default, Deserialize)]
pub(crate) struct RowRange {
    /// The entities whose children show.
    open: BTreeSet<String>,
    /// If it is not blank, the tree has only the entities whose name or id holds it, and their ancestors.
    filter: String,
    start: usize,
    count: usize,
    /// The entity whose place among all rows is wanted.
    locate: Option<String>,
}

#[derive(Serialize)]
pub(crate) struct Rows<'a> {
    total: usize,
    located: Option<usize>,
    rows: Vec<Row<'a>>,
}

#[derive(Serialize)]
struct Row<'a> {
    id: &'a str,
    label: &'a str,
    kind: &'static str,
    depth: usize,
    /// It is unset for an entity that has no children to show.
    open: Option<bool>,
    /// It is false for an ancestor that only leads to a search's hit.
    hit: bool,
    hidden: bool,
    closed: bool,
}

pub(crate) fn kind(entity: &v1::Entity) -> &'static str {
    let kinds = [
        (entity.portal.is_some(), "portal"),
        (entity.room.is_some() || entity.room_group.is_some(), "room"),
        (entity.instance.is_some(), "mesh"),
        (entity.light.is_some(), "light"),
        (entity.camera.is_some(), "camera"),
        (entity.occluder.is_some(), "occluder"),
    ];
    kinds.into_iter().find_map(|(is, kind)| is.then_some(kind)).unwrap_or("group")
}

/// An entity's ancestors, from its parent up.
pub(crate) fn ancestors<'a>(content: &'a Content, id: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    let parent = |id: &str| content.entities().get(id).map(v1::Entity::parent).filter(|parent| !parent.is_empty());
    std::iter::successors(parent(id), move |id| parent(id))
}

/// The nearest ancestor that is a room.
pub(crate) fn room_above<'a>(content: &'a Content, id: &str) -> Option<&'a str> {
    ancestors(content, id).find(|above| content.entities()[*above].room.is_some())
}

/// The name, or else the id, less the `ANCESTOR/` that imports put in front.
pub(crate) fn label<'a>(content: &Content, entity: &'a v1::Entity) -> &'a str {
    let text = if entity.name().is_empty() { &entity.id } else { entity.name() };
    let below = |prefix| text.strip_prefix(prefix)?.strip_prefix('/').filter(|rest| !rest.is_empty());
    let parent = |entity: &v1::Entity| content.entities().get(entity.parent());
    let ancestors = std::iter::successors(parent(entity), |above| parent(above));
    ancestors.flat_map(|above| [above.name(), above.id.as_str()]).find_map(below).unwrap_or(text)
}

/// It walks every row that could be scrolled to, and with a filter every entity, but describes only the rows asked for.
pub(crate) fn rows<'a>(content: &'a Content, range: &RowRange) -> Rows<'a> {
    let filter = range.filter.trim().to_lowercase();
    let is_hit =
        |entity: &v1::Entity| [entity.name(), &entity.id].iter().any(|text| text.to_lowercase().contains(&filter));
    let search = (!filter.is_empty()).then(|| Search::new(content, is_hit));
    let is_open = |id: &str| search.as_ref().map_or_else(|| range.open.contains(id), |found| found.above.contains(id));
    let mut answer = Rows { total: 0, located: None, rows: Vec::new() };
    let mut stack = vec![content.children("")];
    while let Some(siblings) = stack.last_mut() {
        let Some(id) = siblings.next() else {
            stack.pop();
            continue;
        };
        let (open, hit) = (is_open(id), search.as_ref().is_none_or(|found| found.hits.contains(id)));
        if !open && !hit {
            continue;
        }
        if answer.total >= range.start && answer.rows.len() < range.count {
            let entity = &content.entities()[id];
            let opens = content.children(id).next().is_some() && (open || search.is_none());
            answer.rows.push(Row {
                id,
                label: label(content, entity),
                kind: kind(entity),
                depth: stack.len() - 1,
                open: opens.then_some(open),
                hit,
                hidden: entity.hidden(),
                closed: entity.portal.as_ref().is_some_and(|portal| portal.closed),
            });
        }
        if range.locate.as_deref() == Some(id) {
            answer.located = Some(answer.total);
        }
        answer.total += 1;
        if open {
            stack.push(content.children(id));
        }
    }
    answer
}

struct Search<'a> {
    hits: BTreeSet<&'a str>,
    /// The ancestors of the hits.
    above: BTreeSet<&'a str>,
}

impl<'a> Search<'a> {
    fn new(content: &'a Content, is_hit: impl Fn(&v1::Entity) -> bool) -> Self {
        let hits: Vec<_> = content.entities().values().filter(|entity| is_hit(entity)).collect();
        let mut above = BTreeSet::new();
        for hit in &hits {
            // An ancestor that is there already has brought its own ancestors.
            let mut parent = hit.parent();
            while !parent.is_empty() && above.insert(parent) {
                parent = content.entities()[parent].parent();
            }
        }
        Self { hits: hits.iter().map(|entity| entity.id.as_str()).collect(), above }
    }
}

#[cfg(test)]
mod tests {
    use oriel_client::{Edit, Entity, Snapshot};

    use super::*;

    fn crowd() -> Content {
        let crowd = (0..1000).map(|n| Entity::new(format!("a/Box{n:03}")).parent("a"));
        let lamp = Entity::new("x17").parent("a/Box500").with(|entity| entity.name = Some("Große Lampe".into()));
        let edit = Edit::new().spawn(Entity::new("a")).spawn_all(crowd).spawn(lamp).spawn(Entity::new("b"));
        let mut snapshot = Snapshot::default();
        snapshot.ops = edit.ops.clone();
        snapshot.into_content().unwrap()
    }

    fn outline(rows: &Rows) -> Vec<String> {
        rows.rows.iter().map(|row| format!("{} {}{}", row.depth, row.label, if row.hit { "" } else { "…" })).collect()
    }

    #[test]
    fn only_the_rows_asked_for_are_listed_and_any_row_is_located() {
        let content = crowd();
        assert_eq!(outline(&rows(&content, &RowRange { count: 9, ..Default::default() })), ["0 a", "0 b"]);
        let (open, locate) = (BTreeSet::from(["a".into()]), Some("a/Box777".into()));
        let end = rows(&content, &RowRange { open, start: 1000, count: 9, locate, ..Default::default() });
        assert_eq!((outline(&end), end.total, end.located), (vec!["1 Box999".into(), "0 b".into()], 1002, Some(778)));
    }

    #[test]
    fn a_search_finds_names_and_ids_in_any_case_within_their_parents() {
        let content = crowd();
        let find =
            |text: &str| outline(&rows(&content, &RowRange { filter: text.into(), count: 9, ..Default::default() }));
        assert_eq!(find(" große l"), ["0 a…", "1 Box500…", "2 Große Lampe"]);
        assert_eq!(find("bOX123"), ["0 a…", "1 Box123"]);
    }
}
