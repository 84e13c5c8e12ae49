//! Rooms, room groups and portals, from Godot's names.

use std::collections::{BTreeMap, HashMap};

use glam::Vec3;
use oriel_proto::v1::Topology;

use super::outline::outline;
use super::suffix::{self, Suffix};
use crate::context::Context;
use crate::error::{Locate, Result, item};
use crate::geometry::{Deformers, Geometry};
use crate::hierarchy::relative;
use crate::ids::Entities;

/// What a node's name makes it, and the name of the room that it speaks of.
type Role<'a> = Option<(Suffix, &'a str)>;

/// Gives entities the components that their names ask for, and fills in those that `extras.oriel` left open.
/// Returns, by node, whether its mesh is a marker: the shape of a room or a portal, which is never drawn.
pub fn apply(context: &Context, entities: &mut Entities) -> Result<Vec<bool>> {
    let roles = roles(context);
    let mut rooms = Rooms { context, by_name: HashMap::new(), enclosing: vec![None; roles.len()] };
    for &node in &context.tree.order {
        let entity = &mut entities.by_node[node];
        match roles[node] {
            Some((Suffix::Room, name)) => {
                entity.room.get_or_insert_default();
                rooms.by_name.entry(name).and_modify(|only| *only = None).or_insert(Some(node));
            }
            Some((Suffix::RoomGroup, _)) => _ = entity.room_group.get_or_insert_default(),
            _ => {}
        }
        let above = context.tree.parents[node].and_then(|parent| rooms.enclosing[parent]);
        rooms.enclosing[node] = entity.room.as_ref().map(|_| node).or(above);
    }

    let mut markers = vec![false; roles.len()];
    let mut hulls: BTreeMap<usize, Vec<Vec3>> = BTreeMap::new();
    for &node in context.tree.order.iter().filter(|&&node| context.document().nodes[node].mesh.is_some()) {
        let lacks_points = entities.by_node[node].portal.as_ref().is_some_and(|portal| portal.points.is_empty());
        match roles[node] {
            Some((Suffix::Bound, name)) => rooms.bound(node, name, entities, &mut hulls),
            Some((Suffix::Portal, name)) => rooms.portal(node, name, entities),
            _ if lacks_points => rooms.portal(node, "", entities),
            _ => continue,
        }
        .at_item("nodes", node)?;
        markers[node] = true;
    }
    for (room, points) in hulls {
        if let Some(room) = entities.by_node[room].room.as_mut().filter(|room| room.points.is_empty()) {
            room.points = distinct(points).into_iter().map(Into::into).collect();
        }
    }
    Ok(markers)
}

/// Reads each node's role from its name. Names mean nothing in a file without a portal.
fn roles<'a>(context: &'a Context) -> Vec<Role<'a>> {
    let nodes = &context.document().nodes;
    let mut roles: Vec<Role> = nodes.iter().map(|node| suffix::parse(node.name())).collect();
    let has_portal =
        roles.iter().zip(nodes).any(|(role, node)| matches!(role, Some((Suffix::Portal, _))) && node.mesh.is_some());
    if context.explicit || !has_portal {
        roles.fill(None);
    }
    roles
}

struct Rooms<'a> {
    context: &'a Context<'a>,
    /// The room that has each name, or `None` if several rooms share it, as copies do.
    by_name: HashMap<&'a str, Option<usize>>,
    /// The nearest room at or above each node, by node index.
    enclosing: Vec<Option<usize>>,
}

impl Rooms<'_> {
    fn bound(
        &self,
        node: usize,
        name: &str,
        entities: &Entities,
        hulls: &mut BTreeMap<usize, Vec<Vec3>>,
    ) -> Result<()> {
        let Some(room) = self.enclosing[node].or_else(|| *self.by_name.get(name)?) else {
            self.warn(
                "gltf_bound_without_room",
                entities.ids.of(node),
                "the bound is under no room and names none".into(),
            );
            return Ok(());
        };
        let root_from_node = &self.context.tree.root_from_node;
        let room_from_bound = relative(root_from_node[room], root_from_node[node]);
        for geometry in self.shapes(node)? {
            let points = geometry.points().iter().map(|&point| room_from_bound.transform_point3(point));
            hulls.entry(room).or_default().extend(points);
        }
        Ok(())
    }

    fn portal(&self, node: usize, name: &str, entities: &mut Entities) -> Result<()> {
        let id = entities.ids.of(node);
        let mut portal = entities.by_node[node].portal.take().unwrap_or_default();
        if portal.points.is_empty() {
            let faces = self.shapes(node)?.into_iter().filter(|geometry| geometry.topology == Topology::Triangles);
            let Some(outline) = outline(&faces.flat_map(|geometry| geometry.corners()).collect::<Vec<_>>()) else {
                self.warn("gltf_portal_skipped", id, "the portal's mesh has no area".into());
                return Ok(());
            };
            if outline.concave {
                self.warn("gltf_portal_concave", id, "the portal is not convex, so its convex hull is used".into());
            }
            portal.points = outline.points.into_iter().map(Into::into).collect();
        }
        if portal.linked_room.is_empty() && !name.is_empty() {
            match self.by_name.get(name) {
                Some(&Some(room)) if Some(room) != self.enclosing[node] => {
                    portal.linked_room = entities.ids.of(room).into()
                }
                // If several rooms have the name, automatic linking finds the one that lies beyond the portal.
                Some(None) => {}
                _ => {
                    let message =
                        format!("no other room is named \"{name}-room\", so the portal is linked automatically");
                    self.warn("gltf_portal_room_unknown", id, message);
                }
            }
        }
        entities.by_node[node].portal = Some(portal);
        Ok(())
    }

    fn shapes(&self, node: usize) -> Result<Vec<Geometry>> {
        let file = &self.context.file;
        let index = file.document.nodes[node].mesh.unwrap_or_default().0;
        let mesh = item(&file.document.meshes, "meshes", index)?;
        file.budget.charge(mesh.primitives.len(), size_of::<Geometry>())?;
        let read = |primitive| Geometry::read(file, primitive, &Deformers::NONE, [0, 1]).transpose();
        let shapes: Vec<Geometry> =
            mesh.primitives.iter().filter_map(read).collect::<Result<_>>().at_item("meshes", index)?;
        file.budget
            .charge(shapes.iter().map(|shape| shape.points().len() + shape.indices.len()).sum(), size_of::<Vec3>())?;
        Ok(shapes)
    }

    fn warn(&self, code: &'static str, id: &str, message: String) {
        self.context.file.warnings.add(code, id, message);
    }
}

/// Removes repeated points. Flat-shaded meshes repeat each corner for every face.
fn distinct(mut points: Vec<Vec3>) -> Vec<Vec3> {
    points.sort_by_key(|point| (*point + Vec3::ZERO).to_array().map(f32::to_bits));
    points.dedup();
    points
}
