//! Keeps every rig bound to its clip and its skins, and poses it.
//!
//! A pose lies over the entities and is no part of the world's content. It raises the same flags as an edit would, so
//! every later stage follows it as it follows edits.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::sync::Arc;

use foldhash::HashMap;
use glam::DAffine3;
use oriel_proto::v1::op::Kind;
use oriel_proto::{Reference, v1};

use super::binding::{Binding, BoundMesh};
use super::entity_pose::EntityPose;
use super::placement::Placement;
use super::{Envelope, MeshPose, World};
use crate::asset::Channel;
use crate::{Changed, Changes, EntityKey, Material, Mesh};

#[derive(Default)]
pub(super) struct Rigs {
    by_root: BTreeMap<EntityKey, Rig>,
    /// The roots of the rigs whose binding no longer holds.
    stale: BTreeSet<EntityKey>,
    /// The roots of the rigs that are not at rest, each with its moment.
    posed: BTreeMap<EntityKey, f32>,
    /// The roots of the rigs whose clip is not there.
    waiting: BTreeSet<EntityKey>,
    pub entity_poses: HashMap<EntityKey, EntityPose>,
    pub mesh_poses: HashMap<EntityKey, Arc<MeshPose>>,
}

#[derive(Default)]
struct Rig {
    /// The rig's root, the entities at or below an animation target, and the instances of meshes that deform.
    members: BTreeSet<EntityKey>,
    /// The rig that its root's parent is in.
    outer: Option<EntityKey>,
    binding: Arc<Binding>,
    /// The rig's envelope in the space of its root's parent, if it plays.
    envelope: Option<Envelope>,
}

impl Rigs {
    /// Takes note that an entity is no longer in the rig of this root.
    pub fn leave(&mut self, key: EntityKey, root: EntityKey) {
        if self.by_root.get_mut(&root).is_some_and(|rig| rig.members.remove(&key) || rig.binding.reaches_all) {
            self.stale.insert(root);
        }
    }
}

impl World {
    /// The root of the rig that an entity is in.
    #[inline]
    pub fn rig_of(&self, key: EntityKey) -> Option<EntityKey> {
        self.placements[key.index()].rig
    }

    /// Returns `None` unless this is the root of a rig that plays.
    pub fn envelope(&self, root: EntityKey) -> Option<Envelope> {
        Some(self.rigs.by_root.get(&root)?.envelope?.placed(self, self.parent(root)))
    }

    /// The duration of the clip that the rig of this root plays.
    pub fn duration(&self, root: EntityKey) -> Option<f32> {
        Some(self.rigs.by_root.get(&root)?.binding.clip.as_ref()?.duration)
    }

    /// The moment of a rig's clip that shows at a view's time.
    pub fn moment(&self, root: EntityKey, time: f64) -> Option<f32> {
        Some(self.entity(root).animation()?.moment(time, self.duration(root)?))
    }

    /// The roots of the rigs that are not at rest.
    pub fn posed_rigs(&self) -> impl Iterator<Item = EntityKey> {
        self.rigs.posed.keys().copied()
    }

    /// The roots of the rigs whose clip is not there, each with the clip's id.
    pub fn rigs_without_clips(&self) -> impl Iterator<Item = (EntityKey, &str)> {
        self.rigs.waiting.iter().filter_map(|&root| Some((root, self.entity(root).animation()?.clip.as_deref()?)))
    }

    /// Binds again each rig that edits have touched, which takes time for all of its members.
    pub(super) fn settle_rigs(&mut self, changes: &mut Changes) {
        let mut last = (None, false);
        for place in 0..self.tree.changed().len() {
            let key = self.tree.changed()[place];
            let model = self.models.of(key);
            if model.is_some() && model != last.0 {
                last = (model, self.mesh_of(key).is_some_and(|mesh| mesh.is_deformable()));
            }
            self.follow_in_rig(key, model.is_some() && last.1);
        }
        if !changes.clips.is_empty() {
            let plays_one = |root: &EntityKey| {
                let clip = self.get(*root).and_then(|entity| entity.animation()?.clip.as_deref());
                clip.is_some_and(|clip| changes.clips.binary_search_by(|id| (**id).cmp(clip)).is_ok())
            };
            let affected: Vec<_> = self.rigs.by_root.keys().copied().filter(plays_one).collect();
            self.rigs.stale.extend(affected);
        }
        // Whether a rig carries another bears on its envelope.
        let stale = Vec::from_iter(self.rigs.stale.iter().copied());
        let carriers: Vec<_> = stale.into_iter().flat_map(|root| self.relink(root)).flatten().collect();
        self.rigs.stale.extend(carriers);
        for root in mem::take(&mut self.rigs.stale) {
            self.bind(root);
            changes.rigs.push(root);
        }
    }

    fn follow_in_rig(&mut self, key: EntityKey, is_deformable: bool) {
        let Placement { rig: root, is_articulated, .. } = self.placements[key.index()];
        let changed = self.tree.changes_of(key);
        if changed.contains(Changed::REMOVED) {
            root.into_iter().for_each(|root| self.rigs.leave(key, root));
            self.rigs.mesh_poses.remove(&key);
            self.placements[key.index()] = Placement::ROOT;
            return;
        }
        if let Some(root) = root {
            let rig = self.rigs.by_root.entry(root).or_default();
            let belongs = key == root || is_articulated || is_deformable;
            let belonged = if belongs { !rig.members.insert(key) } else { rig.members.remove(&key) };
            if belongs || belonged || rig.binding.reaches_all {
                self.rigs.stale.insert(root);
            }
        }
        // A rig poses its own deformable meshes.
        let is_reshaped = changed.intersects(Changed::INSTANCE | Changed::MESH | Changed::MORPH | Changed::ANCESTRY);
        if is_reshaped && !(is_deformable && root.is_some()) {
            let mesh = is_deformable.then(|| self.mesh_of(key)).flatten();
            let pose = mesh.and_then(|mesh| MeshPose::new(mesh, &[], self.weights(key, mesh), Vec::new()));
            self.set_mesh_pose(key, pose);
        }
    }

    /// The rigs that a root was in and is in, if it may have moved between them.
    fn relink(&mut self, root: EntityKey) -> [Option<EntityKey>; 2] {
        let outer = self.get(root).and_then(|_| self.rig_of(self.parent(root)?));
        let is_relinked = self.tree.changes_of(root).intersects(Changed::ANCESTRY | Changed::REMOVED);
        let rig = self.rigs.by_root.get_mut(&root).filter(|_| is_relinked);
        rig.map_or([None; 2], |rig| [mem::replace(&mut rig.outer, outer), outer])
    }

    fn bind(&mut self, root: EntityKey) {
        let Some(mut rig) = self.rigs.by_root.remove(&root) else { return };
        self.rigs.waiting.remove(&root);
        if self.rig_of(root) == Some(root) {
            let binding = Binding::new(self, root, &rig.members);
            if binding.clip.is_none() && self.entity(root).animation().is_some_and(|own| own.clip.is_some()) {
                self.rigs.waiting.insert(root);
            }
            rig.envelope = binding.clip.is_some().then(|| Envelope::of(self, &binding));
            rig.binding = Arc::new(binding);
            self.pose_meshes(&rig.binding, None);
            self.rigs.by_root.insert(root, rig);
        }
    }

    pub(super) fn set_moment(&mut self, root: EntityKey, moment: Option<f32>) {
        let Some(binding) = self.rigs.by_root.get(&root).map(|rig| rig.binding.clone()) else { return };
        let moment = moment.filter(|_| binding.clip.is_some());
        let before = match moment {
            Some(moment) => self.rigs.posed.insert(root, moment),
            None => self.rigs.posed.remove(&root),
        };
        if before == moment {
            return;
        }
        let mut value = Vec::new();
        for bone in &binding.bones {
            let Some((channels, flags)) = &bone.driver else { continue };
            let pose = moment.map(|moment| self.sample(bone.key, channels, moment, &mut value));
            if self.rigs.entity_poses.get(&bone.key) != pose.as_ref() {
                self.tree.mark(bone.key, *flags);
                match pose {
                    Some(pose) => self.rigs.entity_poses.insert(bone.key, pose),
                    None => self.rigs.entity_poses.remove(&bone.key),
                };
            }
        }
        self.pose_meshes(&binding, moment);
    }

    fn sample(&self, key: EntityKey, channels: &[Channel], moment: f32, value: &mut Vec<f32>) -> EntityPose {
        let entity = self.entity(key);
        let weights = entity.weights().or_else(|| Some(&self.mesh_of(key)?.weights));
        let mut pose = EntityPose::at_rest(entity, weights.unwrap_or_default());
        for channel in channels {
            channel.sample(moment, value);
            pose.set(channel.property, value);
        }
        pose.reconcile();
        pose
    }

    /// Joints are found in the root's own space, so that two rigs in one pose agree to the last bit.
    fn pose_meshes(&mut self, binding: &Binding, moment: Option<f32>) {
        let mut rig_from_bone: Vec<DAffine3> = Vec::new();
        if binding.meshes.iter().any(|bound| bound.mesh.is_skinned()) {
            rig_from_bone.push(DAffine3::IDENTITY);
            for bone in &binding.bones[1..] {
                rig_from_bone.push(
                    rig_from_bone[bone.parent] * DAffine3::from(self.local_transform(bone.key).unwrap_or_default()),
                );
            }
        }
        let (mut materials, mut matrices) = (HashMap::default(), Vec::new());
        for BoundMesh { bone, mesh, joints, materials: ids } in &binding.meshes {
            matrices.clear();
            matrices.extend(mesh.joints.iter().zip(joints).map(|(joint, found)| match found {
                Some(found) if !joint.bounds.is_empty() => {
                    rig_from_bone[*found as usize] * joint.joint_from_mesh.as_daffine3()
                }
                _ => rig_from_bone[*bone],
            }));
            matrices.extend(mesh.is_skinned().then(|| rig_from_bone[*bone]));
            let changed = ids.iter().filter_map(|id| {
                let make = || self.sample_material(id, &binding.clip.as_ref()?.of_materials[id], moment?);
                Some((id.clone(), materials.entry(id).or_insert_with(make).clone()?))
            });
            let key = binding.bones[*bone].key;
            let pose = MeshPose::new(mesh, &matrices, self.weights(key, mesh), changed.collect());
            self.set_mesh_pose(key, pose);
        }
    }

    fn sample_material(&self, id: &str, channels: &[Channel], moment: f32) -> Option<Arc<Material>> {
        let Some(Kind::PutMaterial(source)) = &self.asset_op(Reference::Material(id))?.kind else { return None };
        let (mut source, mut value) =
            (v1::Material { name: String::new(), user_data: None, ..source.clone() }, Vec::new());
        for channel in channels {
            channel.sample(moment, &mut value);
            channel.property.set_in(&mut source, &value);
        }
        Material::parse(&source).ok().map(Arc::new)
    }

    /// The weights of an entity's mesh, as it is posed.
    fn weights<'a>(&'a self, key: EntityKey, mesh: &'a Mesh) -> &'a [f32] {
        let posed = self.rigs.entity_poses.get(&key).map(|pose| &pose.weights[..]);
        posed.or(self.entity(key).weights()).unwrap_or(&mesh.weights)
    }

    fn set_mesh_pose(&mut self, key: EntityKey, pose: Option<MeshPose>) {
        let identity = |pose: &MeshPose| (pose.hash, pose.rig_from_mesh);
        if self.mesh_pose(key).map(|old| identity(old)) != pose.as_ref().map(identity) {
            self.tree.mark(key, Changed::POSE);
            match pose {
                Some(pose) => self.rigs.mesh_poses.insert(key, Arc::new(pose)),
                None => self.rigs.mesh_poses.remove(&key),
            };
        }
    }
}
