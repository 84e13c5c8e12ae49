//! The rows of the entity tree. Only those on show are listed, so a world of any size makes a small page.

use std::collections::BTreeMap;

use oriel_client::{Content, v1};
use serde::Serialize;

/// Children shown under a parent until the page asks for more.
const PAGE: usize = 200;

#[derive(Debug, PartialEq, Serialize)]
#[serde(tag = "row", rename_all = "snake_case")]
pub(crate) enum Row<'a> {
    Entity {
        id: &'a str,
        label: &'a str,
        kind: &'static str,
        depth: usize,
        parent: bool,
        hidden: bool,
        closed: bool,
    },
    /// The children of `id` that are left out, and the number to ask for to see more.
    More {
        id: &'a str,
        depth: usize,
        count: usize,
        next: usize,
    },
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

/// From the parent up.
pub(crate) fn ancestors<'a>(content: &'a Content, id: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    let parent = |id: &str| content.entities().get(id).map(v1::Entity::parent).filter(|parent| !parent.is_empty());
    std::iter::successors(parent(id), move |id| parent(id))
}

/// The id, less the `ANCESTOR/` that imports put in front of it.
pub(crate) fn label<'a>(content: &Content, id: &'a str) -> &'a str {
    let below = |ancestor| id.strip_prefix(ancestor)?.strip_prefix('/').filter(|rest| !rest.is_empty());
    ancestors(content, id).find_map(below).unwrap_or(id)
}

fn row<'a>(content: &'a Content, entity: &'a v1::Entity, depth: usize, parent: bool) -> Row<'a> {
    let closed = entity.portal.as_ref().is_some_and(|portal| portal.closed);
    let (id, hidden) = (entity.id.as_str(), entity.hidden());
    Row::Entity { id, label: label(content, id), kind: kind(entity), depth, parent, hidden, closed }
}

/// The tree in reading order. The way to `reveal` is listed even where it lies past a parent's limit.
pub(crate) fn rows<'a>(content: &'a Content, open: &BTreeMap<String, usize>, reveal: Option<&str>) -> Vec<Row<'a>> {
    let revealed: Vec<_> = reveal.into_iter().flat_map(|id| ancestors(content, id).chain([id])).collect();
    let children = |id: &'a str, depth: usize| {
        let limit = open.get(id).map_or(PAGE, |limit| PAGE.max(*limit));
        let shown = content.children(id).enumerate().filter(|(at, child)| *at < limit || revealed.contains(child));
        let entity_row = |(_, id)| row(content, &content.entities()[id], depth, content.children(id).next().is_some());
        let mut rows: Vec<_> = shown.map(entity_row).collect();
        if let count @ 1.. = content.children(id).count() - rows.len() {
            rows.push(Row::More { id, depth, count, next: limit + PAGE });
        }
        rows.into_iter().rev()
    };
    let mut stack: Vec<_> = children("", 0).collect();
    let mut rows = Vec::new();
    while let Some(row) = stack.pop() {
        if let Row::Entity { id, depth, .. } = row
            && open.contains_key(id)
        {
            stack.extend(children(id, depth + 1));
        }
        rows.push(row);
    }
    rows
}

/// A flat list of the entities whose id holds the filter, in any letter case.
pub(crate) fn matches<'a>(content: &'a Content, filter: &str, open: &BTreeMap<String, usize>) -> Vec<Row<'a>> {
    let (filter, limit) = (filter.to_lowercase(), open.get("").map_or(PAGE, |limit| PAGE.max(*limit)));
    let mut found = content.entities().values().filter(|entity| entity.id.to_lowercase().contains(&filter));
    let mut rows: Vec<_> = found.by_ref().take(limit).map(|entity| row(content, entity, 0, false)).collect();
    if let count @ 1.. = found.count() {
        rows.push(Row::More { id: "", depth: 0, count, next: limit + PAGE });
    }
    rows
}

#[cfg(test)]
mod tests {
    use oriel_client::{Edit, Entity, Snapshot};

    use super::*;

    fn outline(rows: &[Row]) -> Vec<String> {
        let line = |row: &Row| match row {
            Row::Entity { label, depth, .. } => format!("{depth} {label}"),
            Row::More { depth, count, .. } => format!("{depth} +{count}"),
        };
        rows.iter().map(line).collect()
    }

    fn crowd() -> Content {
        let crowd = (0..1000).map(|n| Entity::new(format!("a/Box{n:03}")).parent("a"));
        let mut snapshot = Snapshot::default();
        snapshot.ops = Edit::new().spawn(Entity::new("a")).spawn_all(crowd).spawn(Entity::new("b")).ops.clone();
        snapshot.into_content().unwrap()
    }

    #[test]
    fn a_large_family_is_cut_short_but_never_hides_the_selection() {
        let content = crowd();
        assert_eq!(outline(&rows(&content, &BTreeMap::new(), None)), ["0 a", "0 b"]);
        let lines = outline(&rows(&content, &BTreeMap::from([("a".into(), 0)]), Some("a/Box777")));
        assert_eq!(lines[..2], ["0 a", "1 Box000"]);
        assert_eq!(lines[200..], ["1 Box199", "1 Box777", "1 +799", "0 b"]);
    }

    #[test]
    fn a_filter_ignores_case_and_depth() {
        assert_eq!(outline(&matches(&crowd(), "bOX123", &BTreeMap::new())), ["0 Box123"]);
    }
}
