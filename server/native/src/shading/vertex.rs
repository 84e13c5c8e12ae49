//! Places the vertices of one primitive, and fits planes across the picture to their attributes.
//!
//! This is done only for what is seen. The planes come from homogeneous coordinates (Olano and Greer, 1997), so they
//! need no clipping.

use glam::{Mat3A, Vec2, Vec3, Vec3A, Vec3Swizzles, Vec4};
use oriel_render::Variant;

use crate::assets::MESHLET_SIZE;
use crate::raster::Viewport;
use crate::scene::{NOTHING, PrimitiveId, Scene};

/// The first of each attribute's slots. All are divided by w.
pub(super) const NORMAL: usize = 0;
/// This slot holds one over the depth under perspective, and otherwise the depth.
pub(super) const DEPTH: usize = 3;
/// These slots hold both sets of texture coordinates.
pub(super) const UVS: usize = 4;
pub(super) const COLOR: usize = 8;
pub(super) const TANGENT: usize = 12;
pub(super) const SLOTS: usize = 16;

/// The value of a slot at a pixel is `across * x + down * y + at_origin`, where `x` and `y` count from `origin`.
#[derive(Clone, Copy)]
pub(super) struct Planes {
    pub id: PrimitiveId,
    pub origin: Vec2,
    /// The unit normal, if it is the same all over.
    pub flat_normal: Option<Vec3>,
    pub across: [f32; SLOTS],
    pub down: [f32; SLOTS],
    pub at_origin: [f32; SLOTS],
}

impl Planes {
    pub const NONE: Self = Self {
        id: NOTHING,
        origin: Vec2::ZERO,
        flat_normal: None,
        across: [0.0; SLOTS],
        down: [0.0; SLOTS],
        at_origin: [0.0; SLOTS],
    };

    /// Fits the attributes that `variant` reads. The normal and the tangent are those of the side that is seen.
    #[inline(never)]
    pub fn place(&mut self, scene: &Scene, viewport: &Viewport, id: PrimitiveId, variant: Variant) {
        let (batch, instance, meshlet) = scene.parts(scene.item_of(id));
        let (geometry, count) = (&*batch.draw.geometry, batch.draw.geometry.topology.corners());
        let indices = &batch.indices[meshlet.first_index as usize + id as usize % MESHLET_SIZE * count..][..count];
        let vertices = [0, 1, 2].map(|corner| indices[corner.min(count - 1)] as usize);
        let local = vertices.map(|vertex| Vec3A::from(geometry.positions[vertex]));
        let relative_from_object = scene.relative_from_object(instance);
        let image =
            local.map(|at| viewport.image_from_relative.transform_point3a(relative_from_object.transform_point3a(at)));
        let Barycentrics { origin, weights, is_counterclockwise } = Barycentrics::new(viewport, image, count);
        (self.id, self.origin) = (id, origin);

        let linear = &relative_from_object.matrix3;
        let edges = || [1, 2].map(|corner| *linear * (local[corner] - local[0]));
        let is_back = match batch.traits & (Variant::CULL_BACK | Variant::CULL_FRONT) {
            Variant::CULL_BACK => false,
            Variant::CULL_FRONT => true,
            _ => is_counterclockwise == batch.draw.mirrored,
        };
        let side = if is_back && batch.traits.contains(Variant::DOUBLE_SIDED) { -1.0 } else { 1.0 };
        let handedness = if batch.draw.mirrored { -1.0 } else { 1.0 };
        let flat_normal = || match edges() {
            [a, b] if count == 3 => unit(a.cross(b)) * if is_counterclockwise { 1.0 } else { -1.0 },
            _ => Vec3A::from(-scene.packet.main.camera.forward()),
        };
        let normals = if variant.contains(Variant::NORMALS) {
            // The cofactor matrix keeps normals perpendicular under any scale and shear.
            let Mat3A { x_axis: x, y_axis: y, z_axis: z } = *linear;
            let cofactors = Mat3A::from_cols(y.cross(z), z.cross(x), x.cross(y));
            let normals =
                vertices.map(|vertex| unit(cofactors * Vec3A::from(geometry.normals[vertex])) * (handedness * side));
            if normals == [Vec3A::ZERO; 3] { [flat_normal(); 3] } else { normals }
        } else {
            [flat_normal(); 3]
        };
        self.flat_normal = (normals[0] == normals[1] && normals[0] == normals[2]).then(|| normals[0].into());
        let depth = |corner: usize| if viewport.orthographic { image[corner].z } else { 1.0 };
        self.fit(NORMAL, &weights, [0, 1, 2].map(|corner| normals[corner].extend(depth(corner))));

        let uv = |set: usize, vertex: usize| geometry.uvs[set].get(vertex).copied().unwrap_or_default();
        if variant.intersects(Variant::MAPS | Variant::UV0) {
            self.fit(UVS, &weights, vertices.map(|vertex| Vec4::from((uv(0, vertex), uv(1, vertex)))));
        }
        if variant.contains(Variant::TINT) {
            let [red, green, blue] = oriel_render::tint(scene.packet, batch.draw, instance, meshlet.cluster);
            self.fit(COLOR, &weights, [Vec4::from([red, green, blue, 255].map(f32::from)) / 255.0; 3]);
        } else if variant.contains(Variant::COLORS) {
            self.fit(COLOR, &weights, vertices.map(|vertex| geometry.colors[vertex].into()));
        }
        if variant.contains(Variant::TANGENT_FRAME) {
            let tangents = if variant.contains(Variant::TANGENTS) {
                let given = vertices.map(|vertex| Vec4::from(geometry.tangents[vertex]));
                given.map(|tangent| unit(*linear * Vec3A::from_vec4(tangent)).extend(handedness * tangent.w))
            } else {
                let slot = Variant::DIRECTED_MAPS.into_iter().find(|&slot| variant.contains(Variant::map(slot)));
                let uvs = match slot.and_then(|slot| batch.draw.surface.material.map(slot)) {
                    Some(map) => vertices.map(|vertex| map.image_from_uv.matrix2 * uv(map.tex_coord, vertex)),
                    None => vertices.map(|vertex| uv(0, vertex)),
                };
                derived_tangents(edges(), uvs, normals.map(|normal| normal * side))
            };
            self.fit(TANGENT, &weights, tangents.map(|tangent| tangent * side));
        }
    }

    /// How the four texture coordinates change across and down at a point of the picture.
    #[inline(always)]
    pub fn uv_slopes(&self, point: Vec2, orthographic: bool) -> [Vec4; 2] {
        let [across, down, at_origin] =
            [&self.across, &self.down, &self.at_origin].map(|plane| Vec4::from_slice(&plane[UVS..]));
        if orthographic {
            return [across, down];
        }
        let Vec2 { x, y } = point - self.origin;
        let w = 1.0 / (x * self.across[DEPTH] + y * self.down[DEPTH] + self.at_origin[DEPTH]);
        let uvs = (x * across + y * down + at_origin) * w;
        [(across - uvs * self.across[DEPTH]) * w, (down - uvs * self.down[DEPTH]) * w]
    }

    #[inline(always)]
    fn fit(&mut self, first: usize, [a, b, c]: &[Vec3A; 3], [at_a, at_b, at_c]: [Vec4; 3]) {
        (at_a * a.x + at_b * b.x + at_c * c.x).write_to_slice(&mut self.across[first..]);
        (at_a * a.y + at_b * b.y + at_c * c.y).write_to_slice(&mut self.down[first..]);
        (at_a * a.z + at_b * b.z + at_c * c.z).write_to_slice(&mut self.at_origin[first..]);
    }
}

/// Each corner's barycentric coordinate over w, as a plane across the picture.
struct Barycentrics {
    origin: Vec2,
    weights: [Vec3A; 3],
    is_counterclockwise: bool,
}

impl Barycentrics {
    #[inline(always)]
    fn new(viewport: &Viewport, image: [Vec3A; 3], corners: usize) -> Self {
        let homogeneous = image.map(|point| if viewport.orthographic { point.with_z(1.0) } else { point });
        // Counting from a corner keeps a small triangle precise, wherever it is in the picture.
        let origin = (homogeneous[0].xy() / homogeneous[0].z.max(1e-30)).clamp(Vec2::ZERO, viewport.size.as_vec2());
        let [a, b, c] = homogeneous.map(|point| point - Vec3A::from(origin.extend(0.0)) * point.z);
        // A line's third corner lies at infinity, across from it, and has no weight.
        let c = if corners == 2 { a.cross(b).with_z(0.0) } else { c };
        let sides = [b.cross(c), c.cross(a), a.cross(b)];
        let determinant = sides[2].dot(c);
        let mut weights = sides.map(|side| side * (1.0 / determinant));
        if corners == 2 {
            weights[2] = Vec3A::ZERO;
        }
        if corners == 1 || !(weights[0] + weights[1] + weights[2]).is_finite() {
            weights = [Vec3A::Z / a.z, Vec3A::ZERO, Vec3A::ZERO];
        }
        Self { origin, weights, is_counterclockwise: determinant < 0.0 }
    }
}

/// The direction in which u grows, and the handedness that makes the bitangent point up the image.
fn derived_tangents([first, second]: [Vec3A; 2], uvs: [Vec2; 3], outward: [Vec3A; 3]) -> [Vec4; 3] {
    let (a, b) = (uvs[1] - uvs[0], uvs[2] - uvs[0]);
    let winding = f32::from(a.perp_dot(b) > 0.0) - f32::from(a.perp_dot(b) < 0.0);
    let along_u = unit(first * b.y - second * a.y) * winding;
    let along_v = unit(second * a.x - first * b.x) * winding;
    outward.map(|outward| along_u.extend(-outward.cross(along_u).dot(along_v)))
}

/// A zero vector stays zero.
#[inline(always)]
fn unit(vector: Vec3A) -> Vec3A {
    vector * (1.0 / vector.length_squared().max(1e-36).sqrt())
}
