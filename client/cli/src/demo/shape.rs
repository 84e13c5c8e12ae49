//! Triangles from a few simple solids.

use std::f32::consts::TAU;

use oriel_client::Primitive;
use oriel_client::glam::{Quat, Vec2, Vec3};

#[derive(Default)]
pub struct Shape {
    positions: Vec<Vec3>,
    normals: Vec<Vec3>,
    indices: Vec<u32>,
}

impl Shape {
    /// A smooth sheet of `(position, normal)` by column and row. It faces the side from which columns run right and
    /// rows run up.
    pub fn sheet(mut self, columns: u32, rows: u32, vertex: impl Fn(u32, u32) -> (Vec3, Vec3)) -> Self {
        let first = self.positions.len() as u32;
        let index = |column, row| first + row * (columns + 1) + column;
        for (column, row) in (0..=rows).flat_map(|row| (0..=columns).map(move |column| (column, row))) {
            let (position, normal) = vertex(column, row);
            self.positions.push(position);
            self.normals.push(normal);
            if column < columns && row < rows {
                let corners = [(0, 0), (1, 0), (1, 1), (0, 0), (1, 1), (0, 1)];
                self.indices.extend(corners.map(|(right, up)| index(column + right, row + up)));
            }
        }
        self
    }

    /// Corners are counter-clockwise as seen from the front.
    pub fn quad(self, [a, b, c, d]: [Vec3; 4]) -> Self {
        let normal = (c - a).cross(d - b).normalize();
        self.sheet(1, 1, |column, row| ([[a, b], [d, c]][row as usize][column as usize], normal))
    }

    pub fn cuboid(self, min: [f32; 3], max: [f32; 3]) -> Self {
        let face = |shape: Self, (axis, high): (usize, bool)| {
            let corner = |(u, v): (bool, bool)| {
                let mut picks = [high; 3];
                (picks[(axis + 1) % 3], picks[(axis + 2) % 3]) = if high { (u, v) } else { (v, u) };
                Vec3::select(picks.into(), max.into(), min.into())
            };
            shape.quad([(false, false), (true, false), (true, true), (false, true)].map(corner))
        };
        (0..3).flat_map(|axis| [(axis, false), (axis, true)]).fold(self, face)
    }

    /// A square block that stands on the Y axis.
    pub fn block(self, side: f32, bottom: f32, top: f32) -> Self {
        self.cuboid([-side / 2.0, bottom, -side / 2.0], [side / 2.0, top, side / 2.0])
    }

    /// Turns `(radius, height)` points, from the bottom up, about the Y axis.
    pub fn lathe(self, profile: &[Vec2], sides: u32) -> Self {
        let last = profile.len() - 1;
        self.sheet(sides, last as u32, |side, row| {
            let row = row as usize;
            let outward = -(profile[(row + 1).min(last)] - profile[row.saturating_sub(1)]).perp().normalize();
            let turn = Quat::from_rotation_y(TAU * (side % sides) as f32 / sides as f32);
            let place = |point: Vec2| turn * Vec3::new(0.0, point.y, point.x);
            (place(profile[row]), place(outward))
        })
    }

    pub fn ball(self, radius: f32, height: f32, sides: u32) -> Self {
        let rows = sides / 2;
        let point = |row| Vec2::from_angle(TAU * (0.5 * row as f32 / rows as f32 - 0.25)) * radius + Vec2::Y * height;
        self.lathe(&(0..=rows).map(point).collect::<Vec<_>>(), sides)
    }

    /// A tube along an upright torus knot, about two metres across.
    pub fn knot(self, [p, q]: [f32; 2], steps: u32, sides: u32) -> Self {
        let centre = |angle: f32| {
            let (sin, cos) = (q * angle).sin_cos();
            (Vec2::from_angle(p * angle) * (0.62 + 0.27 * cos)).extend(0.3 * sin)
        };
        self.sheet(sides, steps, |side, step| {
            let angle = TAU * (step % steps) as f32 / steps as f32;
            let along = (centre(angle + 1e-2) - centre(angle - 1e-2)).normalize();
            let outward = centre(angle).reject_from_normalized(along).normalize();
            let normal = Quat::from_axis_angle(along, TAU * (side % sides) as f32 / sides as f32) * outward;
            (centre(angle) + 0.125 * normal, normal)
        })
    }

    pub fn of(self, material: &str) -> Primitive {
        Primitive::new(self.positions).normals(self.normals).indices(self.indices).material(material)
    }
}
