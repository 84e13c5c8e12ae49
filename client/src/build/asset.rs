use glam::{Mat4, Vec2, Vec3, Vec4};
use oriel_proto::v1;

use super::{buffer, floats};

builder! {
    /// Geometry that entities place.
    Mesh(Mesh)
}

impl Mesh {
    /// A mesh of one level with one primitive.
    pub fn new(id: impl Into<String>, primitive: impl Into<v1::Primitive>) -> Self {
        Self::from_primitives(id, [primitive])
    }

    /// A mesh of one level with several primitives.
    pub fn from_primitives(
        id: impl Into<String>,
        primitives: impl IntoIterator<Item = impl Into<v1::Primitive>>,
    ) -> Self {
        Self(v1::Mesh { id: id.into(), ..Default::default() }).level(primitives)
    }

    /// Adds the next coarser level.
    pub fn level(self, primitives: impl IntoIterator<Item = impl Into<v1::Primitive>>) -> Self {
        let primitives = primitives.into_iter().map(Into::into).collect();
        self.with(|mesh| mesh.levels.push(v1::MeshLevel { primitives }))
    }

    /// Adds a level that draws nothing.
    pub fn empty_level(self) -> Self {
        self.with(|mesh| mesh.levels.push(v1::MeshLevel::default()))
    }

    /// Adds the next joint of its skin, which follows the entity with this animation target.
    pub fn joint(self, target: impl Into<String>, inverse_bind_matrix: Mat4) -> Self {
        let joint =
            v1::Joint { target: target.into(), inverse_bind_matrix: inverse_bind_matrix.to_cols_array().into() };
        self.with(|mesh| mesh.joints.push(joint))
    }

    /// Says whether the server simplifies it with distance.
    pub fn detail(self, detail: v1::MeshDetail) -> Self {
        self.with(|mesh| mesh.detail = detail.into())
    }
}

builder! {
    /// Geometry with one material.
    Primitive(Primitive)
}

impl Primitive {
    /// Flat-shaded triangles from these vertices, in order until [`indices`](Self::indices) says otherwise.
    pub fn new(positions: impl IntoIterator<Item = impl Into<Vec3>>) -> Self {
        let positions = floats(positions.into_iter().map(|position| position.into().to_array()));
        Self(v1::Primitive { positions, ..Default::default() })
    }

    /// A flat-shaded box around the origin, facing outwards.
    pub fn cuboid(size: impl Into<Vec3>) -> Self {
        let half = size.into() / 2.0;
        let corner =
            |bits: u8| Vec3::select(glam::BVec3::new(bits & 1 != 0, bits & 2 != 0, bits & 4 != 0), half, -half);
        let faces = [[0, 4, 6, 2], [1, 3, 7, 5], [0, 1, 5, 4], [2, 6, 7, 3], [0, 2, 3, 1], [4, 5, 7, 6]];
        Self::new((0..8).map(corner)).indices(faces.into_iter().flat_map(|[a, b, c, d]| [a, b, c, a, c, d]))
    }

    /// Joins the vertices: three indices a triangle, counter-clockwise as seen from the front.
    pub fn indices(self, indices: impl IntoIterator<Item = u32>) -> Self {
        self.with(|primitive| primitive.indices = buffer(indices.into_iter().map(u32::to_le_bytes)))
    }

    /// Gives each vertex a normal.
    pub fn normals(self, normals: impl IntoIterator<Item = impl Into<Vec3>>) -> Self {
        self.with(|primitive| primitive.normals = floats(normals.into_iter().map(|normal| normal.into().to_array())))
    }

    /// Gives each vertex texture coordinates.
    pub fn uvs(self, uvs: impl IntoIterator<Item = impl Into<Vec2>>) -> Self {
        self.with(|primitive| primitive.uvs = floats(uvs.into_iter().map(|uv| uv.into().to_array())))
    }

    /// Gives each vertex a linear RGBA colour.
    pub fn colors(self, colors: impl IntoIterator<Item = impl Into<Vec4>>) -> Self {
        self.with(|primitive| primitive.colors = floats(colors.into_iter().map(|color| color.into().to_array())))
    }

    /// Gives each vertex `N` of the mesh's joints, each with its weight.
    pub fn joints<const N: usize>(self, vertices: impl IntoIterator<Item = [(u32, f32); N]>) -> Self {
        let (joints, weights): (Vec<u32>, Vec<f32>) = vertices.into_iter().flatten().unzip();
        let (joints, weights) = (joints.into_iter().map(u32::to_le_bytes), weights.into_iter().map(f32::to_le_bytes));
        self.with(|primitive| (primitive.joints, primitive.joint_weights) = (buffer(joints), buffer(weights)))
    }

    /// Adds a morph target, which moves each vertex by this much at a weight of 1.
    pub fn morph_target(self, moves: impl IntoIterator<Item = impl Into<Vec3>>) -> Self {
        let positions = floats(moves.into_iter().map(|by| by.into().to_array()));
        self.with(|primitive| primitive.targets.push(v1::MorphTarget { positions, ..Default::default() }))
    }

    /// Names its material under a variant.
    pub fn variant(self, name: impl Into<String>, material: impl Into<String>) -> Self {
        self.with(|primitive| _ = primitive.variants.insert(name.into(), material.into()))
    }

    /// Names its material.
    pub fn material(self, material: impl Into<String>) -> Self {
        self.with(|primitive| primitive.material = material.into())
    }

    /// Draws lines or points in place of triangles.
    pub fn topology(self, topology: v1::Topology) -> Self {
        self.with(|primitive| primitive.topology = topology.into())
    }
}

builder! {
    /// A metallic-roughness material.
    Material(Material)
}

impl Material {
    /// Rough white paint.
    pub fn new(id: impl Into<String>) -> Self {
        Self(v1::Material { id: id.into(), ..Default::default() })
    }

    /// Sets the linear base colour.
    pub fn color(mut self, rgb: impl Into<Vec3>) -> Self {
        let a = self.0.base_color.and_then(|color| color.a);
        self.0.base_color = Some(v1::Color { a, ..rgb.into().into() });
        self
    }

    /// Blends it over what is behind, with this opacity.
    pub fn opacity(mut self, alpha: f32) -> Self {
        self.0.base_color.get_or_insert(Vec3::ONE.into()).a = Some(alpha);
        self.with(|material| material.alpha_mode = v1::AlphaMode::Blend.into())
    }

    /// Sets how metallic it is, from 0 to 1.
    pub fn metallic(self, metallic: f32) -> Self {
        self.with(|material| material.metallic_factor = metallic)
    }

    /// Sets how rough it is, from 0 to 1.
    pub fn roughness(self, roughness: f32) -> Self {
        self.with(|material| material.roughness_factor = Some(roughness))
    }

    /// Sets the linear light that it gives off.
    pub fn emissive(self, rgb: impl Into<Vec3>) -> Self {
        self.with(|material| material.emissive_factor = Some(rgb.into().into()))
    }

    /// Multiplies the base colour by this texture.
    pub fn texture(self, texture: impl Into<String>) -> Self {
        let texture = v1::TextureInfo { texture: texture.into(), ..Default::default() };
        self.with(|material| material.base_color_texture = Some(texture))
    }

    /// Lets this share of the light through, from 0 to 1, as a thin pane of glass does.
    pub fn transmission(self, share: f32) -> Self {
        self.with(|material| material.transmission.get_or_insert_default().factor = Some(share))
    }

    /// Shows the base colour, whatever the light.
    pub fn unlit(self) -> Self {
        self.with(|material| material.unlit = true)
    }

    /// Draws back faces too.
    pub fn double_sided(self) -> Self {
        self.with(|material| material.double_sided = true)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn elements<T: bytemuck::Pod>(buffer: &Option<v1::Buffer>) -> Vec<T> {
        let Some(v1::buffer::Source::Data(data)) = &buffer.as_ref().unwrap().source else { panic!("not inline") };
        bytemuck::pod_collect_to_vec(data)
    }

    #[test]
    fn a_cuboid_faces_outwards_and_encloses_its_volume() {
        let cuboid = Primitive::cuboid([1.0, 2.0, 3.0]);
        let positions: Vec<Vec3> = elements(&cuboid.positions);
        let triangles: Vec<[u32; 3]> = elements(&cuboid.indices);
        let volumes = triangles.iter().map(|triangle| {
            let [a, b, c] = triangle.map(|index| positions[index as usize]);
            a.dot(b.cross(c)) / 6.0
        });
        assert_eq!(volumes.collect::<Vec<_>>(), [0.5; 12]);
    }

    #[test]
    fn colour_and_opacity_commute() {
        let red = [1.0, 0.0, 0.0];
        assert_eq!(Material::new("m").color(red).opacity(0.5), Material::new("m").opacity(0.5).color(red));
    }
}
