//! Why an entity is drawn or is not, with every portal on the way to it.

use std::collections::{BTreeMap, VecDeque};

use oriel_client::{Content, Result, World, json, v1};
use serde::Serialize;
use serde_json::{Value, json};

use crate::{space, tree};

/// A portal, as the page draws it.
#[derive(Serialize)]
pub(crate) struct Doorway {
    id: String,
    label: String,
    /// The portal's corners, in world space.
    outline: Vec<[f64; 3]>,
    #[serde(skip)]
    room: String,
    /// It is empty where the server links the portal by itself.
    #[serde(skip)]
    linked_room: String,
}

/// Lists the portals that are in a room. It looks at every entity once.
pub(crate) fn doorways(content: &Content) -> Vec<Doorway> {
    let doorway = |entity: &v1::Entity| {
        let (portal, id) = (entity.portal.as_ref()?, &entity.id);
        let room = content.entities().get(tree::room_above(content, id)?)?;
        let world_from_local = space::world_from_local(content, id);
        Some(Doorway {
            id: id.clone(),
            label: format!("{} › {}", tree::label(content, room), tree::label(content, entity)),
            outline: portal.points.iter().map(|&point| space::placed(world_from_local, point).into()).collect(),
            room: room.id.clone(),
            linked_room: portal.linked_room.clone(),
        })
    };
    content.entities().values().filter_map(doorway).collect()
}

/// The server's explanation, with the portals from the camera on as `way`, and the id of the one that stops the view as
/// `stop`. The server lists only portals that the view passes, so those from `stop` on are found here.
pub(crate) async fn explain(world: &World, view: v1::View, id: &str, doorways: &[Doorway]) -> Result<Value> {
    let explanation = world.explain(view.clone(), id).await?;
    let is_named = |door: &&Doorway| explanation.detail.contains(&format!("the portal {:?} is ", door.id));
    let stop = doorways.iter().filter(|_| explanation.verdict() == v1::Verdict::Unreached).find(is_named);
    let mut way = explanation.portal_path.clone();
    if let Some(stop) = stop {
        let at_stop = world.explain(view.clone(), &stop.id).await?;
        way = at_stop.portal_path;
        way.push(stop.id.clone());
        let rooms = world.rooms().await?;
        for pair in shortest_route(&rooms, &at_stop.rooms, &explanation.rooms).windows(2) {
            way.extend(portal_between(world, &view, [pair[0], pair[1]], doorways).await?);
        }
    }
    let by_id: BTreeMap<_, _> = doorways.iter().map(|door| (&door.id, door)).collect();
    let mut answer = json::to_report(&explanation);
    answer["way"] = way.iter().filter_map(|id| by_id.get(id)).map(|door| json!(door)).collect();
    answer["stop"] = json!(stop.map(|door| &door.id));
    Ok(answer)
}

/// The fewest rooms that lead from one of `starts` to one of `goals`. It is a breadth-first search from the goals, which
/// visits each room and each portal at most once.
fn shortest_route<'a>(rooms: &'a [v1::RoomInfo], starts: &[String], goals: &'a [String]) -> Vec<&'a str> {
    let neighbours: BTreeMap<_, _> = rooms.iter().map(|room| (room.entity.as_str(), &room.neighbours)).collect();
    let mut next: BTreeMap<&str, Option<&str>> = goals.iter().map(|goal| (goal.as_str(), None)).collect();
    let mut queue: VecDeque<&str> = next.keys().copied().collect();
    while let Some(room) = queue.pop_front() {
        if starts.iter().any(|start| start == room) {
            return std::iter::successors(Some(room), |room| next[room]).collect();
        }
        for neighbour in neighbours.get(room).copied().into_iter().flatten() {
            next.entry(neighbour).or_insert_with(|| {
                queue.push_back(neighbour);
                Some(room)
            });
        }
    }
    Vec::new()
}

async fn portal_between(
    world: &World,
    view: &v1::View,
    rooms: [&str; 2],
    doorways: &[Doorway],
) -> Result<Option<String>> {
    for door in doorways.iter().filter(|door| rooms.contains(&door.room.as_str())) {
        let joined = match door.linked_room.as_str() {
            "" => world.explain(view.clone(), &door.id).await?.rooms,
            linked => vec![door.room.clone(), linked.to_owned()],
        };
        if rooms.iter().all(|room| joined.iter().any(|joined| joined == room)) {
            return Ok(Some(door.id.clone()));
        }
    }
    Ok(None)
}
