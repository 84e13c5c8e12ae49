//! Meshes for this crate's tests.

use glam::{IVec3, Vec3};

use crate::SourceMesh;

#[derive(Default)]
pub struct TestMesh {
    pub positions: Vec<Vec3>,
    pub indices: Vec<u32>,
}

impl TestMesh {
    /// A unit sphere with bumps of height `bumps`: six sheets of `2 * half` cells a side, whose rims coincide.
    pub fn ball(half: i32, bumps: f32) -> Self {
        let mut shape = Self::default();
        for axis in 0..3 {
            for sign in [1, -1] {
                let [out, right, up] = [0, 1, 2].map(|turn| IVec3::AXES[(axis + turn) % 3]);
                shape.add_sheet(half, |x, y| {
                    let p = ((out * half + right * x) * sign + up * y).as_vec3().normalize();
                    p * (1.0 + bumps * (7.0 * p.x).sin() * (5.0 * p.y).sin() * (6.0 * p.z).cos())
                });
            }
        }
        shape
    }

    /// An open, rolling square that faces +Z.
    pub fn sheet(half: i32) -> Self {
        let mut shape = Self::default();
        shape.add_sheet(half, |x, y| {
            let (x, y) = (x as f32 / half as f32, y as f32 / half as f32);
            Vec3::new(x, y, 0.1 * (4.0 * x).sin() * (3.0 * y).cos())
        });
        shape
    }

    fn add_sheet(&mut self, half: i32, position: impl Fn(i32, i32) -> Vec3) {
        let row = 2 * half as u32 + 1;
        for y in -half..=half {
            for x in -half..=half {
                let i = self.positions.len() as u32;
                self.positions.push(position(x, y));
                if x < half && y < half {
                    self.indices.extend([i, i + 1, i + row + 1, i, i + row + 1, i + row]);
                }
            }
        }
    }

    pub fn surface(&self) -> SourceMesh<'_> {
        SourceMesh { positions: &self.positions, indices: &self.indices, ..SourceMesh::default() }
    }
}
