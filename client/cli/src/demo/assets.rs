//! The museum's meshes and materials. A wall stands at the -Z edge of a hall that is centred on the origin.

use std::f32::consts::PI;

use oriel_client::glam::{Vec2, Vec3, vec2, vec3};
use oriel_client::{Edit, Material, Mesh};

use super::shape::Shape;

/// Half the side of a hall, to the middle of its walls.
pub const HALF: f32 = 5.0;
pub const HEIGHT: f32 = 6.0;
pub const DOOR_RADIUS: f32 = 1.3;
/// The height at which a doorway's arch begins.
pub const SPRING: f32 = 2.7;
/// Where a wall's face is.
pub const FACE: f32 = -HALF + 0.3;
const SKYLIGHT: f32 = 2.6;

pub const PAINTS: [(&str, [f32; 3]); 5] = [
    ("teal", [0.05, 0.24, 0.27]),
    ("terracotta", [0.58, 0.17, 0.08]),
    ("ochre", [0.72, 0.46, 0.12]),
    ("indigo", [0.09, 0.13, 0.36]),
    ("sage", [0.28, 0.40, 0.24]),
];

pub fn put_all(edit: Edit) -> Edit {
    let paints = PAINTS.map(|(name, color)| Material::new(name).color(color).roughness(0.9));
    let materials = [
        Material::new("stone").color([0.80, 0.75, 0.66]).roughness(0.7),
        Material::new("white marble").color([0.74, 0.70, 0.63]).roughness(0.35),
        Material::new("grey marble").color([0.20, 0.19, 0.19]).roughness(0.35),
        Material::new("gold").color([1.0, 0.71, 0.29]).metallic(1.0).roughness(0.3),
        Material::new("copper").color([0.95, 0.52, 0.36]).metallic(1.0).roughness(0.35),
        Material::new("porcelain").color([0.06, 0.16, 0.55]).roughness(0.2),
        Material::new("glow").color([0.0; 3]).emissive([2.2, 1.6, 0.9]),
    ];
    let meshes = [
        floor(),
        ceiling(),
        wall(),
        arch(),
        pedestal(),
        picture(),
        with_levels("column", [32, 14, 6], "stone", column),
        with_levels("vase", [40, 16, 8], "porcelain", vase),
        with_levels("trefoil", [20, 10, 5], "gold", |sides| Shape::default().knot([2.0, 3.0], 14 * sides, sides)),
        with_levels("cinquefoil", [20, 10, 5], "copper", |sides| Shape::default().knot([2.0, 5.0], 16 * sides, sides)),
        lamp(),
    ];
    meshes.into_iter().fold(paints.into_iter().chain(materials).fold(edit, Edit::put_material), Edit::put_mesh)
}

fn with_levels(id: &str, sides: [u32; 3], material: &str, shape: impl Fn(u32) -> Shape) -> Mesh {
    let [fine, middle, coarse] = sides.map(|sides| shape(sides).of(material));
    Mesh::new(id, fine).level([middle]).level([coarse])
}

fn floor() -> Mesh {
    let tiles = |parity: i32| {
        let corners = (-5..5).flat_map(|x| (-5..5).map(move |z| (x, z))).filter(|(x, z)| (x + z) & 1 == parity);
        corners.fold(Shape::default(), |shape, (x, z)| {
            shape.quad([(0, 0), (0, 1), (1, 1), (1, 0)].map(|(dx, dz)| vec3((x + dx) as f32, 0.0, (z + dz) as f32)))
        })
    };
    Mesh::from_primitives("floor", [tiles(0).of("white marble"), tiles(1).of("grey marble")])
}

/// Four slabs around a skylight.
fn ceiling() -> Mesh {
    let (low, high) = (HEIGHT - 0.4, HEIGHT);
    let side = |shape: Shape, (near, far): (f32, f32)| {
        shape.cuboid([-HALF, low, near], [HALF, high, far]).cuboid([near, low, -SKYLIGHT], [far, high, SKYLIGHT])
    };
    Mesh::new("ceiling", [(-HALF, -SKYLIGHT), (SKYLIGHT, HALF)].into_iter().fold(Shape::default(), side).of("stone"))
}

/// The cornice, and the panelling of these stretches of wall.
fn trim(stretches: &[(f32, f32)]) -> Shape {
    let cornice = Shape::default()
        .cuboid([-HALF, 5.0, -HALF], [HALF, 5.25, FACE + 0.1])
        .cuboid([-HALF, 5.25, -HALF], [HALF, HEIGHT - 0.4, FACE + 0.25]);
    stretches.iter().fold(cornice, |shape, &(from, to)| {
        shape.cuboid([from, 0.0, -HALF], [to, 0.9, FACE + 0.05]).cuboid([from, 0.9, -HALF], [to, 1.0, FACE + 0.1])
    })
}

fn plaster(from: Vec2, to: Vec2) -> [Vec3; 4] {
    [from, to, to.with_y(5.0), from.with_y(5.0)].map(|point| point.extend(FACE))
}

fn wall() -> Mesh {
    let paint = Shape::default().quad(plaster(vec2(-HALF, 1.0), vec2(HALF, 1.0)));
    Mesh::from_primitives("wall", [paint.of("teal"), trim(&[(-HALF, HALF)]).of("stone")])
}

fn arch() -> Mesh {
    const STEPS: u32 = 24;
    let (inner, outer, front) = (DOOR_RADIUS, DOOR_RADIUS + 0.32, FACE + 0.14);
    let spoke = |step: u32| Vec2::from_angle(PI * (1.0 - step as f32 / STEPS as f32));
    let on_arc = |step, radius: f32| spoke(step) * radius + Vec2::Y * SPRING;
    let paint = (0..STEPS)
        .fold(Shape::default(), |shape, step| {
            shape.quad(plaster(on_arc(step, outer - 0.1), on_arc(step + 1, outer - 0.1)))
        })
        .quad(plaster(vec2(-HALF, 1.0), vec2(0.1 - outer, 1.0)))
        .quad(plaster(vec2(outer - 0.1, 1.0), vec2(HALF, 1.0)));
    // Each band of the arch runs between two (radius, depth) edges: its underside, its front and its top.
    let edges = [(inner, -HALF), (inner, front), (outer, front), (outer, FACE)];
    let stone = edges.windows(2).fold(trim(&[(-HALF, -outer), (outer, HALF)]), |shape, band| {
        let across = vec2(band[1].0 - band[0].0, band[1].1 - band[0].1).normalize();
        shape.sheet(STEPS, 1, |step, row| {
            let (radius, depth) = band[row as usize];
            (on_arc(step, radius).extend(depth), (spoke(step) * -across.y).extend(across.x))
        })
    });
    let stone = [(-outer, -inner), (inner, outer)].into_iter().fold(stone, |shape, (from, to)| {
        let jamb = shape.cuboid([from, 0.0, -HALF], [to, SPRING - 0.18, front]);
        jamb.cuboid([from - 0.05, SPRING - 0.18, -HALF], [to + 0.05, SPRING, front + 0.05])
    });
    Mesh::from_primitives("arch", [paint.of("teal"), stone.of("stone")])
}

fn column(sides: u32) -> Shape {
    let top = HEIGHT - 0.4;
    let foot = [(0.36, 0.3), (0.39, 0.36), (0.36, 0.43), (0.30, 0.46), (0.28, 0.56), (0.28, 1.8)];
    let head = [(0.23, 0.75), (0.23, 0.6), (0.27, 0.55), (0.24, 0.5), (0.30, 0.36), (0.38, 0.22)];
    let profile: Vec<_> =
        foot.into_iter().chain(head.map(|(radius, below)| (radius, top - below))).map(Vec2::from).collect();
    Shape::default().block(0.84, 0.0, 0.3).lathe(&profile, sides).block(0.84, top - 0.22, top)
}

fn vase(sides: u32) -> Shape {
    let point = |row: u32| {
        let up = row as f32 / sides as f32;
        vec2(0.2 + 0.1 * (1.0 - up) + 0.15 * (7.0 * up - 1.0).sin(), 1.05 * up)
    };
    let profile: Vec<_> = (0..=sides).map(point).chain([vec2(0.0, 0.95)]).collect();
    Shape::default().lathe(&profile, sides)
}

fn pedestal() -> Mesh {
    Mesh::new(
        "pedestal",
        Shape::default().block(1.0, 0.0, 0.15).block(0.8, 0.15, 0.9).block(0.95, 0.9, 1.0).of("stone"),
    )
}

/// A framed field of colour with a disc, centred on the origin and facing +Z.
fn picture() -> Mesh {
    let frame = Shape::default().cuboid([-0.62, -0.8, 0.0], [0.62, 0.8, 0.06]);
    let canvas = Shape::default().cuboid([-0.53, -0.71, 0.05], [0.53, 0.71, 0.07]);
    let disc = Shape::default().sheet(32, 1, |step, row| {
        ((Vec2::from_angle(PI * step as f32 / 16.0) * 0.34 * (1 - row) as f32 + Vec2::Y * 0.2).extend(0.08), Vec3::Z)
    });
    let band = Shape::default().cuboid([-0.54, -0.72, 0.04], [0.54, -0.1, 0.09]);
    Mesh::from_primitives("picture", [canvas.of("stone"), disc.of("terracotta"), band.of("indigo"), frame.of("gold")])
}

/// A globe on a bracket that reaches back to -Z.
fn lamp() -> Mesh {
    let bracket = Shape::default().cuboid([-0.02, -0.24, -0.35], [0.02, -0.2, 0.0]).block(0.09, -0.26, -0.12);
    Mesh::from_primitives("lamp", [Shape::default().ball(0.14, 0.0, 16).of("glow"), bracket.of("gold")])
}
