//! Matches the names in a rig's clip and in its skins with its entities.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;

use super::World;
use super::entity_pose::EntityPose;
use crate::asset::Channel;
use crate::{Changed, Clip, EntityKey, Mesh};

/// What it takes to pose a rig. It holds until one of the rig's members is edited.
#[derive(Default)]
pub(super) struct Binding {
    /// The root, and then the other entities that matter, parents first.
    pub bones: Vec<Bone>,
    /// The instances whose meshes it poses.
    pub meshes: Vec<BoundMesh>,
    pub clip: Option<Arc<Clip>>,
    /// Whether the clip reaches every entity of the rig, through its root or through materials.
    pub reaches_all: bool,
}

pub(super) struct Bone {
    pub key: EntityKey,
    /// The index of its parent among the bones. The root is its own parent.
    pub parent: usize,
    /// The clip's channels for it, and the flags that they raise.
    pub driver: Option<(Arc<[Channel]>, Changed)>,
}

impl Bone {
    pub fn channels(&self) -> &[Channel] {
        self.driver.as_ref().map_or(&[], |(channels, _)| channels)
    }
}

pub(super) struct BoundMesh {
    pub bone: usize,
    pub mesh: Arc<Mesh>,
    /// For each of the mesh's joints, its bone if there is one.
    pub joints: Vec<Option<u32>>,
    /// The ids of those of its materials that the clip changes, ascending.
    pub materials: Vec<Box<str>>,
}

impl Binding {
    /// It takes time for each member and each joint, times the depth of the rig where names are shared.
    pub fn new(world: &World, root: EntityKey, members: &BTreeSet<EntityKey>) -> Self {
        let clip = world.entity(root).animation().and_then(|animation| world.clip(animation.clip.as_deref()?)).cloned();
        let reaches_all =
            clip.as_ref().is_some_and(|clip| !clip.of_materials.is_empty() || clip.of_entities.contains_key(""));
        let mut bones = if reaches_all { all_bones(world, root) } else { bones_above(world, root, members) };
        if let Some(clip) = &clip {
            for bone in &mut bones {
                let named = world.entity(bone.key).animation_target().and_then(|name| clip.of_entities.get(name));
                let flags =
                    |channels: &[Channel]| channels.iter().map(|channel| EntityPose::flag(channel.property)).collect();
                let channels = clip.of_entities.get("").filter(|_| bone.key == root).or(named);
                bone.driver = channels.map(|channels| (channels.clone(), flags(channels)));
            }
        }
        let names = BoneNames::new(world, &bones);
        let bind = |(bone, &Bone { key, .. }): (usize, &Bone)| {
            let mesh = world.mesh_of(key)?;
            let materials = clip.as_ref().map(|clip| changed_materials(world, key, mesh, clip)).unwrap_or_default();
            let joints = mesh.joints.iter().map(|joint| names.nearest(&joint.target, bone, &bones)).collect();
            (mesh.is_deformable() || !materials.is_empty()).then(|| BoundMesh {
                bone,
                mesh: mesh.clone(),
                joints,
                materials,
            })
        };
        let meshes = bones.iter().enumerate().filter_map(bind).collect();
        Self { bones, meshes, clip, reaches_all }
    }
}

fn all_bones(world: &World, root: EntityKey) -> Vec<Bone> {
    let (mut bones, mut parent) = (vec![Bone { key: root, parent: 0, driver: None }], 0);
    while let Some(above) = bones.get(parent).map(|bone| bone.key) {
        let children = world.children(above).filter(|&child| world.rig_of(child) == Some(root));
        bones.extend(children.map(|key| Bone { key, parent, driver: None }));
        parent += 1;
    }
    bones
}

/// The members and their ancestors.
fn bones_above(world: &World, root: EntityKey, members: &BTreeSet<EntityKey>) -> Vec<Bone> {
    let mut bones = vec![Bone { key: root, parent: 0, driver: None }];
    let (mut places, mut way) = (HashMap::from_iter([(root, 0)]), Vec::new());
    for &member in members {
        way.extend(std::iter::once(member).chain(world.ancestors(member)).take_while(|key| !places.contains_key(key)));
        while let Some(key) = way.pop() {
            let parent = world.parent(key).map_or(0, |parent| places[&parent]);
            places.insert(key, bones.len());
            bones.push(Bone { key, parent, driver: None });
        }
    }
    bones
}

fn changed_materials(world: &World, key: EntityKey, mesh: &Mesh, clip: &Clip) -> Vec<Box<str>> {
    let Some(model) = world.model_of(key).filter(|_| !clip.of_materials.is_empty()) else { return Vec::new() };
    let primitives = mesh.levels.iter().flat_map(|level| level.primitives.iter().enumerate());
    let used = primitives.filter_map(|(place, primitive)| world.model(model).material(place, primitive));
    BTreeSet::from_iter(used.filter(|id| clip.of_materials.contains_key(*id))).into_iter().map(Into::into).collect()
}

/// The bones by their animation targets.
struct BoneNames<'a> {
    /// The bone that has each name, or `None` if several have it.
    sole: HashMap<&'a str, Option<usize>>,
    /// Maps a shared name and a bone to the bone with the lowest id that has the name at or below that bone.
    shared: HashMap<(&'a str, usize), usize>,
}

impl<'a> BoneNames<'a> {
    fn new(world: &'a World, bones: &[Bone]) -> Self {
        let named =
            || (0..bones.len()).filter_map(|bone| Some((world.entity(bones[bone].key).animation_target()?, bone)));
        let mut names = Self { sole: HashMap::default(), shared: HashMap::default() };
        named()
            .for_each(|(name, bone)| _ = names.sole.entry(name).and_modify(|sole| *sole = None).or_insert(Some(bone)));
        let mut sharing: Vec<_> = named().filter(|(name, _)| names.sole[name].is_none()).collect();
        sharing.sort_unstable_by_key(|&(_, bone)| world.id(bones[bone].key));
        for (name, bone) in sharing {
            lineage(bone, bones).for_each(|above| _ = names.shared.entry((name, above)).or_insert(bone));
        }
        names
    }

    /// The bone of this name that is most closely related to `from`.
    fn nearest(&self, name: &str, from: usize, bones: &[Bone]) -> Option<u32> {
        let (&name, sole) = self.sole.get_key_value(name)?;
        let bone = sole.or_else(|| lineage(from, bones).find_map(|above| self.shared.get(&(name, above)).copied()));
        bone.map(|bone| bone as u32)
    }
}

/// Walks from a bone up to the root.
fn lineage(bone: usize, bones: &[Bone]) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(bone), |&bone| (bone > 0).then(|| bones[bone].parent))
}
