//! Poses a file by the specification's formulas, from what the `gltf` crate reads. It shares no code with the server.

use std::path::Path;

use glam::{Mat4, Quat, Vec3, Vec4};
use gltf::animation::{Channel, Interpolation, Property, util::ReadOutputs};
use oriel_client::{Edit, Entity, Material, Mesh, Primitive};

pub struct ReferenceFile {
    document: gltf::Document,
    buffers: Vec<Vec<u8>>,
}

#[derive(Clone)]
struct NodePose {
    translation: Vec3,
    rotation: Quat,
    scale: Vec3,
    weights: Vec<f32>,
}

impl ReferenceFile {
    pub fn read(path: &Path) -> Self {
        let gltf::Gltf { document, blob } =
            gltf::Gltf::from_slice_without_validation(&std::fs::read(path).unwrap()).unwrap();
        let buffers = document.buffers().map(|buffer| match buffer.source() {
            gltf::buffer::Source::Bin => blob.clone().unwrap(),
            gltf::buffer::Source::Uri(uri) => std::fs::read(path.with_file_name(uri)).unwrap(),
        });
        Self { buffers: buffers.collect(), document }
    }

    fn sample(&self, channel: &Channel, time: f32) -> Vec<f32> {
        let reader = channel.reader(|buffer| Some(&self.buffers[buffer.index()]));
        let times: Vec<f32> = reader.read_inputs().unwrap().collect();
        let values: Vec<f32> = match reader.read_outputs().unwrap() {
            ReadOutputs::Translations(values) | ReadOutputs::Scales(values) => values.flatten().collect(),
            ReadOutputs::Rotations(values) => values.into_f32().flatten().collect(),
            ReadOutputs::MorphTargetWeights(values) => values.into_f32().collect(),
        };
        let keys: Vec<&[f32]> = values.chunks(values.len() / times.len()).collect();
        let before = times.iter().rposition(|&key| key <= time).unwrap_or(0);
        let after = (before + 1).min(times.len() - 1);
        let span = times[after] - times[before];
        let t = if span > 0.0 { ((time - times[before]) / span).max(0.0) } else { 0.0 };
        let (from, to) = (keys[before], keys[after]);
        match channel.sampler().interpolation() {
            Interpolation::Step => from.to_vec(),
            Interpolation::Linear if channel.target().property() == Property::Rotation => {
                Quat::from_slice(from).normalize().slerp(Quat::from_slice(to).normalize(), t).to_array().into()
            }
            Interpolation::Linear => from.iter().zip(to).map(|(from, to)| from + t * (to - from)).collect(),
            Interpolation::CubicSpline => {
                let (width, t2, t3) = (from.len() / 3, t * t, t * t * t);
                let basis = Vec4::new(
                    2.0 * t3 - 3.0 * t2 + 1.0,
                    span * (t3 - 2.0 * t2 + t),
                    3.0 * t2 - 2.0 * t3,
                    span * (t3 - t2),
                );
                (0..width)
                    .map(|n| basis.dot(Vec4::new(from[width + n], from[2 * width + n], to[width + n], to[n])))
                    .collect()
            }
        }
    }

    fn node_poses(&self, animation: Option<usize>, time: f32) -> Vec<NodePose> {
        let at_rest = |node: gltf::Node| {
            let (translation, rotation, scale) = node.transform().decomposed();
            let weights = node.weights().or(node.mesh().and_then(|mesh| mesh.weights())).unwrap_or_default().to_vec();
            NodePose {
                translation: translation.into(),
                rotation: Quat::from_array(rotation),
                scale: scale.into(),
                weights,
            }
        };
        let mut poses: Vec<NodePose> = self.document.nodes().map(at_rest).collect();
        for channel in animation.iter().flat_map(|&index| self.document.animations().nth(index).unwrap().channels()) {
            let (pose, value) = (&mut poses[channel.target().node().index()], self.sample(&channel, time));
            match channel.target().property() {
                Property::Translation => pose.translation = Vec3::from_slice(&value),
                Property::Rotation => pose.rotation = Quat::from_slice(&value),
                Property::Scale => pose.scale = Vec3::from_slice(&value),
                Property::MorphTargetWeights => pose.weights = value,
            }
        }
        poses
    }

    /// Plain meshes in world space, shaped as the file's are at this moment.
    pub fn posed(&self, animation: Option<usize>, time: f32) -> Edit {
        let poses = self.node_poses(animation, time);
        let mut matrices = vec![Mat4::IDENTITY; poses.len()];
        let scene = self.document.default_scene().or(self.document.scenes().next()).unwrap();
        let (mut unvisited, mut shown) = (Vec::from_iter(scene.nodes().map(|node| (node, Mat4::IDENTITY))), Vec::new());
        while let Some((node, above)) = unvisited.pop() {
            let NodePose { translation, rotation, scale, .. } = poses[node.index()];
            let own = above * Mat4::from_scale_rotation_translation(scale, rotation.normalize(), translation);
            matrices[node.index()] = own;
            unvisited.extend(node.children().map(|child| (child, own)));
            shown.push(node);
        }
        let mut edit =
            Edit::new().put_material(Material::new("false")).put_material(Material::new("true").double_sided());
        for (node, mesh) in shown.iter().filter_map(|node| Some((node, node.mesh()?))) {
            let shape = |primitive| self.shape(node, &primitive, &poses[node.index()].weights, &matrices);
            let id = node.index().to_string();
            edit = edit
                .put_mesh(Mesh::from_primitives(&id, mesh.primitives().map(shape)))
                .spawn(Entity::new(&id).mesh(&id));
        }
        edit
    }

    fn shape(&self, node: &gltf::Node, primitive: &gltf::Primitive, weights: &[f32], matrices: &[Mat4]) -> Primitive {
        let reader = primitive.reader(|buffer| Some(&self.buffers[buffer.index()]));
        let mut points: Vec<Vec3> = reader.read_positions().unwrap().map(Vec3::from).collect();
        for ((moves, ..), &weight) in reader.read_morph_targets().zip(weights) {
            points
                .iter_mut()
                .zip(moves.into_iter().flatten())
                .for_each(|(point, by)| *point += weight * Vec3::from(by));
        }
        let mut placements = vec![matrices[node.index()]; points.len()];
        if let Some(skin) = node.skin().filter(|_| reader.read_joints(0).is_some()) {
            let binds = skin.reader(|buffer| Some(&self.buffers[buffer.index()])).read_inverse_bind_matrices();
            let binds = binds
                .into_iter()
                .flatten()
                .map(|bind| Mat4::from_cols_array_2d(&bind))
                .chain(std::iter::repeat(Mat4::IDENTITY));
            let joints: Vec<Mat4> =
                skin.joints().zip(binds).map(|(joint, bind)| matrices[joint.index()] * bind).collect();
            placements.fill(Mat4::ZERO);
            for (places, shares) in (0..).map_while(|set| reader.read_joints(set).zip(reader.read_weights(set))) {
                for ((places, shares), placement) in places.into_u16().zip(shares.into_f32()).zip(&mut placements) {
                    (0..4).for_each(|n| *placement += joints[usize::from(places[n])] * shares[n]);
                }
            }
        }
        let mut indices: Vec<u32> =
            reader.read_indices().map_or_else(|| (0..points.len() as u32).collect(), |read| read.into_u32().collect());
        if placements[0].determinant() < 0.0 {
            indices.reverse();
        }
        let placed = points.iter().zip(&placements).map(|(&point, placement)| placement.project_point3(point));
        Primitive::new(placed).indices(indices).material(primitive.material().double_sided().to_string())
    }
}
