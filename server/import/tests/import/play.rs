//! Shared with the fuzz target.

use oriel_proto::v1::{self, op::Kind};
use oriel_scene::{EntityKey, World};

/// Has every rig play each of its clips, and makes the vertices of a few moments.
pub fn every_clip(world: &mut World) {
    let offered = |key: EntityKey| Some((key, world.entity(key).to_proto().animation?.clips));
    for (root, clips) in Vec::from_iter(world.keys().filter_map(offered)) {
        for clip in clips.into_iter().take(8) {
            let animation = Some(Box::new(v1::Animation { clip, ..Default::default() }));
            let set = Some(v1::Entity { id: world.id(root).to_string(), animation, ..Default::default() });
            world
                .apply_inline([Kind::Update(v1::EntityUpdate { set, ..Default::default() })])
                .expect("any clip can be named");
            world.settle();
            for time in [0.0, 0.7, 1e6] {
                world.pose([(root, world.moment(root, time))]);
                make_vertices(world);
            }
            world.pose([(root, None)]);
        }
    }
}

fn make_vertices(world: &World) {
    let posed = |key| Some((world.mesh_pose(key)?, world.mesh(world.model(world.model_of(key)?).mesh())?));
    for (pose, mesh) in world.keys().filter_map(posed) {
        for primitive in mesh.levels.iter().flat_map(|level| &level.primitives) {
            assert!(pose.deform(&primitive.geometry).positions.iter().all(|position| position.is_finite()));
        }
    }
}
