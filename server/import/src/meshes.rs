//! Builds one mesh asset for each way in which nodes use the file's meshes.

use std::collections::BTreeMap;

use glam::{Affine3A, Mat4, Vec3};
use oriel_proto::v1::{self, op::Kind};

use crate::Context;
use crate::error::{Locate, Result, item, require};
use crate::extras;
use crate::file::schema::{Primitive, Shape};
use crate::geometry::{Geometry, Pose};
use crate::materials::Needs;
use crate::nodes::relative;

/// A glTF mesh, and what is baked into it.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Part {
    pub mesh: usize,
    /// The node whose morph weights replace the mesh's.
    pub weights_of: Option<usize>,
    /// A skin, and the node in whose space the result lies.
    pub skin: Option<(usize, usize)>,
    /// The bits of a matrix's columns.
    pub placement: Option<[u32; 12]>,
}

/// The parts of each level, finest first.
pub type Recipe = Vec<Vec<Part>>;

pub struct Built {
    pub id: String,
    /// Half the diagonal of the box around all levels, if there are several.
    pub radius: f32,
}

fn plain(mesh: usize) -> Recipe {
    vec![vec![Part { mesh, ..Part::default() }]]
}

/// Appends an op for each distinct recipe. Meshes that no recipe names are put too, for later edits to place, unless
/// they are `markers`: the shapes of rooms and portals.
pub fn import<'a>(
    context: &Context,
    needs: &[Needs],
    recipes: impl Iterator<Item = &'a Recipe> + Clone,
    markers: impl Iterator<Item = usize>,
    ops: &mut Vec<v1::Op>,
) -> Result<BTreeMap<Recipe, Built>> {
    let meshes = context.document().meshes.iter().enumerate();
    let notes = meshes.map(|(index, mesh)| extras::mesh(&mesh.extras).at_item("meshes", index));
    let notes: Vec<_> = notes.collect::<Result<_>>()?;
    let count = notes.len();
    let mut used = vec![false; count];
    recipes
        .clone()
        .flatten()
        .flatten()
        .map(|part| part.mesh)
        .chain(markers)
        .chain(context.variants.keys().copied())
        .for_each(|mesh| used[mesh] = true);
    let spare: Vec<Recipe> = (0..count).filter(|&mesh| !used[mesh]).map(plain).collect();

    // A mesh as the file has it comes first for its own index. Variants that find it taken are numbered past the end.
    let mut recipes: Vec<&Recipe> = recipes.collect();
    recipes.extend(&spare);
    recipes.sort_by_cached_key(|recipe| first_mesh(recipe).is_none_or(|mesh| **recipe != plain(mesh)));
    let (mut taken, mut past_the_end) = (vec![false; count], count..);
    let mut built = BTreeMap::new();
    for recipe in recipes {
        if built.contains_key(recipe) {
            continue;
        }
        let own = first_mesh(recipe).filter(|&mesh| !std::mem::replace(&mut taken[mesh], true));
        let id = context.root.asset(own.or_else(|| past_the_end.next()).unwrap_or_default());
        let (levels, radius) = Builder { context, needs, id: &id }.levels(recipe)?;
        let v1::Mesh { detail, gltf_default_material, .. } =
            first_mesh(recipe).map(|mesh| notes[mesh].clone()).unwrap_or_default();
        // An export says which default its meshes had.
        let gltf_default_material = (gltf_default_material || !context.explicit)
            && levels.iter().flat_map(|level| &level.primitives).any(|primitive| primitive.material.is_empty());
        let source = first_mesh(recipe).map(|mesh| &context.document().meshes[mesh]);
        let labels = source.map(|mesh| context.file.labels(&mesh.name, &mesh.extras, &id));
        let (name, user_data) = labels.transpose()?.unwrap_or_default();
        ops.push(
            Kind::PutMesh(v1::Mesh { id: id.clone(), levels, detail, name, user_data, gltf_default_material }).into(),
        );
        built.insert(recipe.clone(), Built { id, radius });
    }
    Ok(built)
}

fn first_mesh(recipe: &Recipe) -> Option<usize> {
    recipe.iter().flatten().next().map(|part| part.mesh)
}

struct Builder<'a> {
    context: &'a Context<'a>,
    needs: &'a [Needs],
    id: &'a str,
}

impl Builder<'_> {
    /// Also gives [`Built::radius`].
    fn levels(&self, recipe: &Recipe) -> Result<(Vec<v1::MeshLevel>, f32)> {
        let (mut low, mut high) = (Vec3::INFINITY, Vec3::NEG_INFINITY);
        let mut levels = Vec::new();
        for parts in recipe {
            let mut primitives = Vec::new();
            for part in parts {
                for (geometry, primitive) in self.part(part)? {
                    for &point in geometry.points().iter().take_while(|_| recipe.len() > 1) {
                        (low, high) = (low.min(point), high.max(point));
                    }
                    let Context { file, root, .. } = self.context;
                    let material = primitive.material.map(|index| root.asset(index.0)).unwrap_or_default();
                    let converted = geometry.into_primitive(material, &file.budget).at_item("meshes", part.mesh)?;
                    let (_, user_data) = file.labels(&None, &primitive.extras, self.id)?;
                    primitives.push(v1::Primitive { user_data, ..converted });
                }
            }
            levels.push(v1::MeshLevel { primitives });
        }
        Ok((levels, (high - low).max(Vec3::ZERO).length() / 2.0))
    }

    /// Each primitive that has something to draw.
    fn part(&self, part: &Part) -> Result<Vec<(Geometry, &Primitive)>> {
        let document = self.context.document();
        let mesh = &document.meshes[part.mesh];
        self.context.file.budget.charge(mesh.primitives.len(), size_of::<v1::Primitive>())?;
        let pose = Pose {
            weights: part.weights_of.and_then(|node| document.nodes[node].weights.as_deref()).unwrap_or(&mesh.weights),
            joints: part
                .skin
                .map(|(skin, node)| self.joints(skin, node).at_item("skins", skin))
                .transpose()?
                .unwrap_or_default(),
        };
        let mut drawn = Vec::new();
        for (index, primitive) in mesh.primitives.iter().enumerate() {
            let place = format_args!("meshes[{}].primitives[{index}]", part.mesh);
            let Some(geometry) = self.primitive(primitive, &pose, part).at(place)? else {
                self.warn("gltf_primitive_skipped", format!("{place} has no positions, or too few to draw"));
                continue;
            };
            drawn.push((geometry, primitive));
        }
        Ok(drawn)
    }

    fn primitive(&self, primitive: &Primitive, pose: &Pose, part: &Part) -> Result<Option<Geometry>> {
        let file = &self.context.file;
        let needs = primitive.material.map(|index| item(self.needs, "materials", index.0)).transpose()?;
        let needs = needs.copied().unwrap_or_default();
        let Some(mut geometry) = Geometry::read(file, primitive, pose, needs.uv_sets)? else {
            return Ok(None);
        };
        if geometry.mend() {
            self.warn(
                "gltf_vertices_mended",
                "normals, tangents, colours or UVs that are not finite are set to 0".into(),
            );
        }
        if let Some(bits) = part.placement {
            geometry.place(Affine3A::from_cols_array(&bits.map(f32::from_bits)));
        }
        if let Some(uv_set) = needs.tangents_from.filter(|_| !self.context.explicit) {
            geometry.generate_tangents(uv_set, &file.budget)?;
        }
        Ok(Some(geometry))
    }

    /// Joints alone place a skinned mesh, so the transform of the node that carries it is undone.
    fn joints(&self, skin: usize, node: usize) -> Result<Vec<Affine3A>> {
        let Context { file, tree, .. } = self.context;
        let skin = &file.document.skins[skin];
        file.budget.charge(skin.joints.len(), size_of::<Affine3A>())?;
        let binds = skin.inverse_bind_matrices.map(|accessor| file.floats(accessor, &[Shape::Mat4])).transpose()?;
        let binds = binds.as_ref().map(|binds| binds.as_chunks::<16>().0);
        let enough = binds.is_none_or(|binds| binds.len() >= skin.joints.len());
        require!(enough, "it has fewer inverse bind matrices than its {} joints", skin.joints.len());

        let mut joints = Vec::new();
        for (index, joint) in skin.joints.iter().enumerate() {
            let root_from_joint = *item(&tree.root_from_node, "nodes", joint.0)?;
            let joint_from_mesh = binds.map_or(Mat4::IDENTITY, |binds| Mat4::from_cols_array(&binds[index]));
            joints.push(relative(tree.root_from_node[node], root_from_joint) * Affine3A::from_mat4(joint_from_mesh));
        }
        Ok(joints)
    }

    fn warn(&self, code: &'static str, message: String) {
        self.context.file.warnings.add(code, self.id, message);
    }
}
