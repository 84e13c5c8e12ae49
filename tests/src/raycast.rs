//! Ray casts and distances that share no code with the server: another glTF reader, and one flat list of triangles.

use std::path::Path;

use glam::{Mat4, Vec3};
use parry3d::{
    bounding_volume::Aabb,
    partitioning::{Bvh, BvhBuildStrategy},
    query::{PointQuery, Ray},
    shape::Triangle,
};

pub struct RayScene {
    /// The triangles are in world space, and counter-clockwise from the front.
    pub triangles: Vec<[Vec3; 3]>,
    owners: Vec<u32>,
    /// Each node's name, and whether it is double-sided.
    nodes: Vec<(String, bool)>,
    tree: Bvh,
}

#[derive(Clone, Copy, Debug)]
pub struct RayHit<'a> {
    /// The node's name in the file.
    pub node: &'a str,
    /// The distance, in lengths of the ray's direction.
    pub distance: f32,
    /// The normal of the front face.
    pub normal: Vec3,
}

impl RayScene {
    /// The drawn triangles of a .glb, so without room bounds and portals.
    pub fn open(path: &Path) -> Self {
        let file = gltf::Gltf::from_slice_without_validation(&std::fs::read(path).unwrap()).unwrap();
        let scene = file.default_scene().or(file.scenes().next()).unwrap();
        let mut pending: Vec<_> = scene.nodes().map(|node| (node, Mat4::IDENTITY)).collect();
        let mut parts = Vec::new();
        while let Some((node, above)) = pending.pop() {
            let matrix = above * Mat4::from_cols_array_2d(&node.transform().matrix());
            pending.extend(node.children().map(|child| (child, matrix)));
            let name = node.name().unwrap_or_default();
            if name.ends_with("-bound") || name.ends_with("-portal") {
                continue;
            }
            for primitive in node.mesh().iter().flat_map(gltf::Mesh::primitives) {
                let reader = primitive.reader(|_| file.blob.as_deref());
                let points: Vec<_> =
                    reader.read_positions().unwrap().map(|p| matrix.transform_point3(p.into())).collect();
                let corners: Vec<_> = reader.read_indices().unwrap().into_u32().map(|i| points[i as usize]).collect();
                let order = if matrix.determinant() < 0.0 { [0, 2, 1] } else { [0, 1, 2] };
                let triangles = corners.chunks(3).map(|triangle| order.map(|corner| triangle[corner])).collect();
                parts.push((name.to_owned(), primitive.material().double_sided(), triangles));
            }
        }
        Self::new(parts)
    }

    /// From each node's name, whether it is double-sided, and its world triangles.
    pub fn new(parts: impl IntoIterator<Item = (String, bool, Vec<[Vec3; 3]>)>) -> Self {
        let (mut triangles, mut owners, mut nodes) = (Vec::new(), Vec::new(), Vec::new());
        for (name, double_sided, part) in parts {
            triangles.extend(part.into_iter().filter(|&[a, b, c]| (b - a).cross(c - a) != Vec3::ZERO));
            owners.resize(triangles.len(), nodes.len() as u32);
            nodes.push((name, double_sided));
        }
        let boxes: Vec<_> = triangles.iter().map(|&[a, b, c]| Aabb::new(a.min(b).min(c), a.max(b).max(c))).collect();
        Self { tree: Bvh::from_leaves(BvhBuildStrategy::Binned, &boxes), triangles, owners, nodes }
    }

    /// The first surface that a camera would draw: back faces are passed through.
    pub fn first_front(&self, origin: Vec3, direction: Vec3) -> Option<RayHit<'_>> {
        self.cast(origin, direction, f32::MAX, false)
    }

    /// The first surface within `reach`, from either side.
    pub fn first_any(&self, origin: Vec3, direction: Vec3, reach: f32) -> Option<RayHit<'_>> {
        self.cast(origin, direction, reach, true)
    }

    fn cast(&self, origin: Vec3, direction: Vec3, reach: f32, back_faces: bool) -> Option<RayHit<'_>> {
        let node = |index: u32| &self.nodes[self.owners[index as usize] as usize];
        // Möller and Trumbore's test.
        let (index, distance) = self.tree.cast_ray(&Ray::new(origin, direction), reach, |index, _| {
            let [a, b, c] = self.triangles[index as usize];
            let (p, q) = (direction.cross(c - a), (origin - a).cross(b - a));
            let facing = (b - a).dot(p);
            let (u, v, t) = ((origin - a).dot(p) / facing, direction.dot(q) / facing, (c - a).dot(q) / facing);
            let inside = u >= -1e-5 && v >= -1e-5 && u + v <= 1.0 + 1e-5 && t > 0.0;
            (inside && (facing > 0.0 || back_faces || node(index).1)).then_some(t)
        })?;
        let [a, b, c] = self.triangles[index as usize];
        Some(RayHit { node: &node(index).0, distance, normal: (b - a).cross(c - a).normalize_or_zero() })
    }

    /// The unsigned distance to the nearest triangle.
    pub fn distance(&self, point: Vec3) -> f32 {
        let to_triangle = |index: u32, _| {
            let [a, b, c] = self.triangles[index as usize];
            Some(Triangle::new(a, b, c).distance_to_local_point(point, true))
        };
        let to_box = |node: &parry3d::partitioning::BvhNode, _| node.aabb().distance_to_local_point(point, true);
        self.tree.find_best(f32::MAX, to_box, to_triangle).map_or(f32::INFINITY, |(_, distance)| distance)
    }
}
