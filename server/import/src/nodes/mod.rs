//! Nodes become entities.

mod attachments;
mod instancing;
mod lod;
mod outline;
mod rooms;
mod suffix;

use glam::Affine3A;
use oriel_proto::v1::{self, op::Kind};
use prost::Message;

use self::lod::MeshChoice;
use crate::context::Context;
use crate::error::{Error, Locate, Result, item};
use crate::file::schema::{Instancing, Int};
use crate::ids::{Entities, EntityIds};
use crate::materials::VertexRequirements;
use crate::meshes::{self, BuiltMesh};
use crate::skins::Skins;
use crate::targets::{self, Targets};
use crate::{animations, extras};

/// Appends the ops that put clips and meshes, then those that spawn the root and its descendants, parents first.
pub fn import(
    context: &Context,
    requirements: &[VertexRequirements],
    mut root: v1::Entity,
    ops: &mut Vec<v1::Op>,
) -> Result<()> {
    let (nodes, order) = (&context.document().nodes, &context.tree.order);
    if order.is_empty()
        && let Some(other) = context.document().scenes.iter().position(|scene| !scene.nodes.is_empty())
    {
        let message = format!("the scene is empty, but scene {other} has nodes (--scene {other})");
        context.file.warnings.add("gltf_scene_empty", context.root.0, message);
    }
    context.file.budget.spawn(order.len() + 1)?;
    context.file.budget.charge(nodes.len(), size_of::<v1::Op>() + 2 * context.root.0.len())?;
    let mut entities =
        Entities { ids: EntityIds::new(context.root, nodes)?, by_node: vec![v1::Entity::default(); nodes.len()] };
    for &node in order {
        entities.by_node[node] = stated_components(context, node, &entities.ids).at_item("nodes", node)?;
    }
    let mut targets = Targets { root: context.root, ids: &entities.ids, entities: &mut entities.by_node };
    let skins = Skins::read(context, &mut targets)?;
    let clips = animations::import(context, &mut targets, ops)?;
    // The nodes of an export say themselves which of them are rigs.
    if !context.is_export && (!clips.is_empty() || !skins.is_empty()) {
        root.animation = Some(Box::new(v1::Animation { clips, ..Default::default() }));
    }
    let markers = rooms::apply(context, &mut entities)?;
    let marked = order.iter().filter(|&&node| markers[node]).filter_map(|&node| Some((node, nodes[node].mesh?.0)));
    let checked = |(node, mesh)| item(&context.document().meshes, "meshes", mesh).at_item("nodes", node).map(|_| mesh);
    let marker_meshes = marked.map(checked).collect::<Result<Vec<_>>>()?;
    let choices = lod::choices(context, &skins, markers)?;
    let recipes = choices.iter().flatten().map(|choice| &choice.recipe);
    let meshes = meshes::import(context, (requirements, &skins), recipes, marker_meshes.into_iter(), ops)?;

    ops.push(Kind::Spawn(root).into());
    let mut spawner = Spawner { context, ids: entities.ids, ops };
    for &node in order {
        let node_mesh = choices[node].as_ref().map(|choice| NodeMesh { choice, mesh: &meshes[&choice.recipe] });
        spawner.node(node, std::mem::take(&mut entities.by_node[node]), node_mesh).at_item("nodes", node)?;
    }
    Ok(())
}

/// What `extras.oriel` says, and beside it the node's labels, camera and light.
fn stated_components(context: &Context, index: usize, ids: &EntityIds) -> Result<v1::Entity> {
    let (document, warnings) = (context.document(), context.file.warnings);
    let node = &document.nodes[index];
    let mut entity = extras::components(&node.extras)?.unwrap_or_default();
    if !entity.id.is_empty() || entity.parent.is_some() {
        warnings.add("gltf_extras_ignored", ids.of(index), "the node gives the id and the parent, not extras.oriel");
    }
    // An export names its nodes by their ids, and has their names for people in `extras.oriel`.
    entity.name = entity.name.or_else(|| node.name.clone().filter(|name| !name.is_empty() && !context.explicit));
    entity.user_data = entity.user_data.or(context.file.user_data(&node.extras, ids.of(index))?);
    entity.file = entity.file.or(context.file.attachment_info(node, ids.of(index))?);
    if let Some(portal) = &mut entity.portal
        && let Some(room) = ids.named(&portal.linked_room)
    {
        portal.linked_room = room.into();
    }

    // The model is worth seeing without a camera or a light that is broken.
    let skip = |code, error: &Error| warnings.add(code, ids.of(index), format!("it is left out: {error}"));
    if let (None, Some(camera)) = (&entity.camera, node.camera) {
        entity.camera =
            attachments::camera(document, camera).inspect_err(|error| skip("gltf_camera_skipped", error)).ok();
    }
    if let (None, Some(light)) = (&entity.light, &node.extensions.light) {
        entity.light =
            attachments::light(document, light.light).inspect_err(|error| skip("gltf_light_skipped", error)).ok();
    }
    Ok(entity)
}

/// What a node draws, and the mesh that was built for it.
#[derive(Clone, Copy)]
struct NodeMesh<'a> {
    choice: &'a MeshChoice,
    mesh: &'a BuiltMesh,
}

impl NodeMesh<'_> {
    /// Borders are world distances, so they grow with the placement. A switch from `extras.oriel` stays.
    fn add_switch(self, entity: &mut v1::Entity, root_from_mesh: Affine3A) {
        let matrix = root_from_mesh.matrix3;
        let scale = matrix.x_axis.length().max(matrix.y_axis.length()).max(matrix.z_axis.length());
        entity.lod_switch = entity.lod_switch.take().or_else(|| self.choice.switch(self.mesh.radius * scale));
    }
}

struct Spawner<'a> {
    context: &'a Context<'a>,
    ids: EntityIds<'a>,
    ops: &'a mut Vec<v1::Op>,
}

impl Spawner<'_> {
    fn node(&mut self, index: usize, mut entity: v1::Entity, node_mesh: Option<NodeMesh>) -> Result<()> {
        let Context { tree, root, .. } = self.context;
        let (node, placement) = (&self.context.document().nodes[index], tree.placements[index]);
        entity.id = self.ids.of(index).into();
        entity.parent = Some(tree.parents[index].map_or(root.0, |parent| self.ids.of(parent)).into());
        let invisible = node.extensions.visibility.as_ref().is_some_and(|visibility| visibility.visible == Some(false));
        entity.hidden = entity.hidden.or((invisible || tree.only_for_joints.contains(&index)).then_some(true));
        entity.morph = entity.morph.or(node.weights.clone().map(|weights| v1::Morph { weights }));
        if entity.transform.is_none() {
            entity.transform = placement.transform;
            if placement.outer.is_some() {
                self.context.file.budget.spawn(1)?;
                let id = self.ids.claim(format!("{}#shear", entity.id));
                let parent = entity.parent.replace(id.clone());
                self.spawn(v1::Entity { id, parent, transform: placement.outer, ..Default::default() });
            }
        }

        if let Some(node_mesh) = node_mesh {
            let instance = entity.instance.get_or_insert_default();
            if instance.mesh.is_empty() {
                instance.mesh.clone_from(&node_mesh.mesh.id);
            }
            if instance.materials.is_empty() {
                instance.materials.clone_from(&node_mesh.choice.overrides);
            }
            if let Some(instancing) = &node.extensions.instancing {
                return self.instanced(index, entity, node_mesh, instancing).at("EXT_mesh_gpu_instancing");
            }
            node_mesh.add_switch(&mut entity, tree.root_from_node[index]);
        }
        self.spawn(entity);
        Ok(())
    }

    /// Spawns a node that draws nothing itself, and under it the copies that do.
    fn instanced(
        &mut self,
        index: usize,
        mut entity: v1::Entity,
        node_mesh: NodeMesh,
        instancing: &Instancing,
    ) -> Result<()> {
        let (instance, lod_switch, cull) = (entity.instance.take(), entity.lod_switch.take(), entity.cull.take());
        let has_targets =
            |mesh: Int| self.context.document().meshes[mesh.0].primitives.iter().any(|own| !own.targets.is_empty());
        let morphs = self.context.document().nodes[index].mesh.is_some_and(has_targets);
        let (morph, animation_target) =
            (entity.morph.take(), entity.animation_target.as_deref().filter(|_| morphs).map(targets::of_copies));
        let parent = Some(entity.id.clone());
        let model = v1::Entity { parent, instance, lod_switch, cull, morph, animation_target, ..Default::default() };
        self.spawn(entity);
        let switch_bytes = node_mesh.choice.recipe.len() * size_of::<v1::LodBoundary>();
        let bytes_each = size_of::<v1::Op>() + 2 * model.encoded_len() + switch_bytes;
        for (number, placement) in instancing::placements(self.context, instancing, bytes_each)?.iter().enumerate() {
            let id = self.ids.claim(format!("{}/{number}", self.ids.of(index)));
            let mut copy = v1::Entity { id, transform: placement.transform, ..model.clone() };
            node_mesh.add_switch(&mut copy, self.context.tree.root_from_node[index] * placement.parent_from_node());
            self.spawn(copy);
        }
        Ok(())
    }

    fn spawn(&mut self, entity: v1::Entity) {
        self.ops.push(Kind::Spawn(entity).into());
    }
}
