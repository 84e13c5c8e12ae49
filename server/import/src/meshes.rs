//! Builds one mesh asset for each way in which nodes use the file's meshes.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use glam::{Affine3A, Vec3};
use oriel_proto::v1::{self, op::Kind};
use prost::Message;

use crate::context::Context;
use crate::error::{Locate, Result, item};
use crate::extras;
use crate::file::schema::Primitive;
use crate::geometry::{Deformers, Geometry};
use crate::materials::VertexRequirements;
use crate::skins::Skins;

/// A glTF mesh, and what is baked into it.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Part {
    pub mesh: usize,
    /// The node whose morph weights are baked into it. `None` keeps its targets.
    pub baked_for: Option<usize>,
    /// The first of the skins that are like its own.
    pub skin: Option<usize>,
    /// The bits of a matrix's columns.
    pub placement: Option<[u32; 12]>,
}

/// The parts of each level, finest first.
pub type Recipe = Vec<Vec<Part>>;

pub struct BuiltMesh {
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
    (requirements, skins): (&[VertexRequirements], &Skins),
    recipes: impl Iterator<Item = &'a Recipe> + Clone,
    markers: impl Iterator<Item = usize>,
    ops: &mut Vec<v1::Op>,
) -> Result<BTreeMap<Recipe, BuiltMesh>> {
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
        .chain(context.overridden.keys().copied())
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
        let (joints, joint_places) = joints(context, skins, recipe)?;
        let (levels, radius) = LevelBuilder { context, requirements, joint_places, id: &id }.levels(recipe)?;
        let v1::Mesh { detail, gltf_default_material, .. } =
            first_mesh(recipe).map(|mesh| notes[mesh].clone()).unwrap_or_default();
        // An export says which default its meshes had.
        let gltf_default_material = (gltf_default_material || !context.explicit)
            && levels.iter().flat_map(|level| &level.primitives).any(|primitive| primitive.material.is_empty());
        let source = first_mesh(recipe).map(|mesh| &context.document().meshes[mesh]);
        let labels = source.map(|mesh| context.file.labels(&mesh.name, &mesh.extras, &id));
        let (name, user_data) = labels.transpose()?.unwrap_or_default();
        let weights = source.map(|mesh| mesh.weights.clone()).unwrap_or_default();
        context.file.budget.emit(size_of_val(&weights[..]))?;
        let mesh = v1::Mesh { id: id.clone(), levels, detail, name, user_data, gltf_default_material, joints, weights };
        ops.push(Kind::PutMesh(mesh).into());
        built.insert(recipe.clone(), BuiltMesh { id, radius });
    }
    Ok(built)
}

fn first_mesh(recipe: &Recipe) -> Option<usize> {
    recipe.iter().flatten().next().map(|part| part.mesh)
}

/// The range that each skin's joints take among a mesh's joints, keyed by skin index.
type JointPlaces = BTreeMap<usize, Range<u32>>;

/// The joints of all the skins of a recipe, one skin after another.
fn joints(context: &Context, skins: &Skins, recipe: &Recipe) -> Result<(Vec<v1::Joint>, JointPlaces)> {
    let (mut joints, mut places) = (Vec::new(), JointPlaces::new());
    for skin in BTreeSet::from_iter(recipe.iter().flatten().filter_map(|part| part.skin)) {
        let (first, own) = (joints.len() as u32, skins.joints(skin));
        context.file.budget.emit(own.iter().map(|joint| size_of_val(joint) + joint.encoded_len()).sum())?;
        joints.extend_from_slice(own);
        places.insert(skin, first..joints.len() as u32);
    }
    Ok((joints, places))
}

struct LevelBuilder<'a> {
    context: &'a Context<'a>,
    joint_places: JointPlaces,
    requirements: &'a [VertexRequirements],
    id: &'a str,
}

impl LevelBuilder<'_> {
    /// Builds the levels of a recipe, and returns them with [`BuiltMesh::radius`].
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
                    let variants =
                        self.variants(primitive).at("KHR_materials_variants").at_item("meshes", part.mesh)?;
                    primitives.push(v1::Primitive { user_data, variants, ..converted });
                }
            }
            levels.push(v1::MeshLevel { primitives });
        }
        Ok((levels, (high - low).max(Vec3::ZERO).length() / 2.0))
    }

    /// Reads the geometry of each primitive of a part that has something to draw.
    fn part(&self, part: &Part) -> Result<Vec<(Geometry, &Primitive)>> {
        let document = self.context.document();
        let mesh = &document.meshes[part.mesh];
        self.context.file.budget.charge(mesh.primitives.len(), size_of::<v1::Primitive>())?;
        let deformers = Deformers {
            baked_weights: part.baked_for.map(|node| document.nodes[node].weights.as_deref().unwrap_or(&mesh.weights)),
            joints: part.skin.map(|skin| self.joint_places[&skin].clone()),
        };
        let mut drawn = Vec::new();
        for (index, primitive) in mesh.primitives.iter().enumerate() {
            let place = format_args!("meshes[{}].primitives[{index}]", part.mesh);
            let Some(geometry) = self.primitive(primitive, &deformers, part).at(place)? else {
                self.warn("gltf_primitive_skipped", format!("{place} has no positions, or too few to draw"));
                continue;
            };
            drawn.push((geometry, primitive));
        }
        Ok(drawn)
    }

    fn primitive(&self, primitive: &Primitive, deformers: &Deformers, part: &Part) -> Result<Option<Geometry>> {
        let file = &self.context.file;
        let requirements = primitive.material.map(|index| item(self.requirements, "materials", index.0)).transpose()?;
        let mut requirements = requirements.copied().unwrap_or_default();
        let of_variants =
            primitive.extensions.variants.mappings.iter().filter_map(|own| self.requirements.get(own.material.0));
        requirements.tangents_from =
            of_variants.fold(requirements.tangents_from, |uv_set, own| uv_set.or(own.tangents_from));
        let Some(mut geometry) = Geometry::read(file, primitive, deformers, requirements.uv_sets)? else {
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
        if let Some(uv_set) = requirements.tangents_from.filter(|_| !self.context.explicit) {
            geometry.generate_tangents(uv_set, &file.budget)?;
        }
        Ok(Some(geometry))
    }

    /// Maps the name of each variant to the id of the primitive's material in that variant.
    fn variants(&self, primitive: &Primitive) -> Result<BTreeMap<String, String>> {
        let (Context { file, root, variant_names, .. }, mut variants) = (self.context, BTreeMap::new());
        for mapping in &primitive.extensions.variants.mappings {
            item(self.requirements, "materials", mapping.material.0)?;
            for variant in &mapping.variants {
                let (name, id) = (item(variant_names, "variants", variant.0)?, root.asset(mapping.material.0));
                file.budget.charge(2, size_of::<String>() + name.len() + id.len())?;
                variants.insert(name.clone(), id);
            }
        }
        Ok(variants)
    }

    fn warn(&self, code: &'static str, message: String) {
        self.context.file.warnings.add(code, self.id, message);
    }
}
