//! Bounds all that a clip changes over its whole length, so that a rig out of sight need never be posed.

use glam::{Affine3A, Quat, Vec3};
use oriel_proto::Property;

use super::World;
use super::binding::{Binding, Bone, BoundMesh};
use crate::{Aabb, Limits, PortalMode};
use crate::{Changed, EntityKey};

/// Where a playing rig can make a difference.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Envelope {
    /// Each instance that it changes stays in this box, at rest and at every moment. It may be empty.
    Within(Aabb),
    /// It changes a light, a room, a portal, an occluder or the place of another rig.
    Everywhere,
}

/// The points within `radius` of a box. A rotation leaves the radius alone, so a chain of joints adds up and does
/// not multiply.
#[derive(Clone, Copy)]
struct Sweep {
    core: Aabb,
    radius: f32,
}

impl Sweep {
    fn add(&mut self, core: &Aabb, radius: f32) {
        *self = Self { core: self.core.union(core), radius: self.radius.max(radius) };
    }

    /// Takes the sweep from a bone's space to its parent's, at rest and at every moment.
    /// Returns `None` if it goes past the largest coordinates.
    fn through(self, world: &World, bone: &Bone) -> Option<Self> {
        if self.core.is_empty() {
            return Some(self);
        }
        let rest = world.entity(bone.key).transform().unwrap_or_default();
        let channel = |property| bone.channels().iter().find(|channel| channel.property == property);
        let range = |property, rest: Vec3| {
            let ends = channel(property).map(|channel| channel.ranges()).into_iter().flat_map(|ranges| {
                [Vec3::new(ranges[0].0, ranges[1].0, ranges[2].0), Vec3::new(ranges[0].1, ranges[1].1, ranges[2].1)]
            });
            Aabb::from_points(ends.chain([rest]))
        };
        let scale = range(Property::Scale, rest.scale.map_or(Vec3::ONE, Vec3::from));
        let (core, radius) = (self.core.times(&scale), self.radius * farthest(&scale).max_element());
        let (core, radius) = match channel(Property::Rotation) {
            Some(_) => (Aabb::ZERO, radius + farthest(&core).length()),
            None => {
                let rotation =
                    rest.rotation.map_or(Quat::IDENTITY, |own| Quat::from(own).as_dquat().normalize().as_quat());
                (core.transformed(&Affine3A::from_quat(rotation)), radius)
            }
        };
        let core = core.plus(&range(Property::Translation, rest.exact_translation().as_vec3()));
        (farthest(&core).max_element() + radius <= Limits::COORDINATE).then_some(Self { core, radius })
    }
}

fn farthest(bounds: &Aabb) -> Vec3 {
    bounds.min.abs().max(bounds.max.abs())
}

impl Envelope {
    /// Finds a rig's envelope in the space of its root's parent. This takes time for each bone and each joint.
    pub(super) fn of(world: &World, binding: &Binding) -> Self {
        Self::bounds(world, binding).map_or(Self::Everywhere, Self::Within)
    }

    fn bounds(world: &World, Binding { bones, meshes, .. }: &Binding) -> Option<Aabb> {
        let root = bones[0].key;
        let mut sweeps = vec![Sweep { core: Aabb::EMPTY, radius: 0.0 }; bones.len()];
        let mut moves = vec![false; bones.len()];
        let mut is_in_estimate = vec![world.ancestors(root).any(|above| is_estimated_room(world, above)); bones.len()];
        let mut meshes = meshes.iter().peekable();
        for (place, bone) in bones.iter().enumerate() {
            let (entity, flags) = (world.entity(bone.key), bone.driver.as_ref().map_or(Changed::empty(), |own| own.1));
            moves[place] = moves[bone.parent] || flags.intersects(Changed::TRANSFORM | Changed::HIDDEN);
            is_in_estimate[place] = is_in_estimate[bone.parent] || is_estimated_room(world, bone.key);
            let is_fixture = || {
                let culls = entity.room().is_some() || entity.portal().is_some() || entity.occluder().is_some();
                culls
                    || entity.light().is_some()
                    || world.children(bone.key).any(|child| world.rig_of(child) != Some(root))
            };
            if flags.contains(Changed::LIGHT) || (moves[place] && is_fixture()) {
                return None;
            }
            match (meshes.next_if(|bound| bound.bone == place), moves[place].then(|| world.mesh_of(bone.key)).flatten())
            {
                (Some(bound), _) => add_posed(world, bound, bone, &mut sweeps),
                (None, Some(mesh)) => sweeps[place].add(&mesh.bounds, 0.0),
                (None, None) => continue,
            }
            let cull = entity.cull();
            if is_in_estimate[place]
                && cull.include_in_bound
                && matches!(cull.mode, PortalMode::Static | PortalMode::Dynamic)
            {
                return None;
            }
        }
        for (place, bone) in bones.iter().enumerate().skip(1).rev() {
            let Sweep { core, radius } = sweeps[place].through(world, bone)?;
            sweeps[bone.parent].add(&core, radius);
        }
        sweeps[0].through(world, &bones[0]).map(|Sweep { core, radius }| core.grown(radius))
    }

    /// Moves it into the world, with room for rounding.
    pub(super) fn placed(self, world: &World, parent: Option<EntityKey>) -> Self {
        let Self::Within(local) = self else { return self };
        let padded = |bounds: Aabb, share: f32| {
            if bounds.is_empty() { bounds } else { bounds.grown(share * farthest(&bounds).max_element()) }
        };
        let (local, world_from_parent) = (padded(local, 1e-5), parent.map(|parent| world.world_from_local(parent)));
        Self::Within(padded(world_from_parent.map_or(local, |matrix| local.transformed(matrix)), 1e-6))
    }
}

fn is_estimated_room(world: &World, key: EntityKey) -> bool {
    world.entity(key).room().is_some_and(|room| room.points.is_empty())
}

fn add_posed(world: &World, BoundMesh { bone: own, mesh, joints, .. }: &BoundMesh, bone: &Bone, sweeps: &mut [Sweep]) {
    let rest = world.entity(bone.key).weights().unwrap_or(&mesh.weights);
    let weights = (0..mesh.target_bounds.len()).map(|target| {
        let ranges = bone.channels().iter().filter_map(|channel| match channel.property {
            Property::Weights => Some(channel.ranges().get(target).copied().unwrap_or_default()),
            Property::Weight(own) if usize::from(own) == target => Some(channel.ranges()[0]),
            _ => None,
        });
        let rest = rest.get(target).copied().unwrap_or_default();
        ranges.fold((rest, rest), |(least, most), (low, high)| (least.min(low), most.max(high)))
    });
    let morphed = mesh.morph_bounds(weights);
    sweeps[*own].add(&if mesh.is_skinned() { mesh.rigid_bounds } else { mesh.bounds }.plus(&morphed), 0.0);
    for (joint, bone) in mesh.joints.iter().zip(joints) {
        let bounds = joint.bounds.plus(&morphed);
        match bone {
            Some(bone) => sweeps[*bone as usize].add(&bounds.transformed(&joint.joint_from_mesh), 0.0),
            None => sweeps[*own].add(&bounds, 0.0),
        }
    }
}
