//! Requests that are within every limit on counts and sizes, and still ask for much time or memory.

use glam::Vec3;
use oriel_client::{Edit, Entity, Mesh, Primitive};

/// Instances at the origin of one mesh with many primitives, so that a frame draws their product.
pub fn many_parts(instances: u32, primitives: u32) -> Edit {
    let triangle = |index: u32| Primitive::new(vec![[0.0, 0.0, index as f32 * 1e-4], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]]);
    let mesh = Mesh::from_primitives("parts", (0..primitives).map(triangle));
    Edit::new()
        .put_mesh(mesh)
        .spawn_all((0..instances).map(|index| Entity::new(format!("parts/{index}")).mesh("parts")))
}

/// A row along x of triangles, each of which fills one corner of its box.
pub fn row_of_corners(count: u32) -> Edit {
    let corner = Primitive::new(vec![[0.0, 0.0, 0.0], [0.0, 0.0, 1.0], [0.0, 1.0, 0.0]]);
    let instance = |index: u32| Entity::new(format!("corner/{index}")).mesh("corner").at([index as f32, 0.0, 0.0]);
    Edit::new().put_mesh(Mesh::new("corner", corner)).spawn_all((0..count).map(instance))
}

/// A ray that hits the first of [`row_of_corners`], and one that crosses every box and hits nothing.
pub const INTO_THE_ROW: (Vec3, Vec3) = (Vec3::new(-1.0, 0.2, 0.2), Vec3::X);
pub const ALONG_THE_ROW: (Vec3, Vec3) = (Vec3::new(-1.0, 0.9, 0.9), Vec3::X);
