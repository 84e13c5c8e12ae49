//! What each node draws, and `MSFT_lod` as mesh levels and a switch.

use glam::Affine3A;
use oriel_proto::v1;

use crate::context::Context;
use crate::error::{Locate, Result, item};
use crate::extras;
use crate::file::schema::Node;
use crate::hierarchy::{descend, relative};
use crate::meshes::{Part, Recipe};
use crate::skins::Skins;

/// Screen coverage is read as the share of the height of a view of the default angle.
const TAN_HALF_FOV: f32 = 0.577_350_26;
/// Without a hint, the first level ends at this coverage and each next one at half of the last.
const FIRST_COVERAGE: f32 = 0.25;
/// Hysteresis, as a share of the border.
const PLAY: f32 = 0.05;
const NEVER_REACHED: f32 = 1e9;

pub struct MeshChoice {
    pub recipe: Recipe,
    /// The ids of the materials that replace its own.
    pub overrides: Vec<String>,
    /// The screen coverage at which each level but the last ends.
    coverages: Vec<f32>,
}

impl MeshChoice {
    /// `radius` is that of the mesh as it stands in the world.
    pub fn switch(&self, radius: f32) -> Option<v1::LodSwitch> {
        let mut border = 0.0f32;
        let boundary = |&coverage: &f32| {
            let distance = if coverage > 0.0 { radius / (coverage * TAN_HALF_FOV) } else { NEVER_REACHED };
            border = border.max(distance.min(NEVER_REACHED));
            v1::LodBoundary { border, play: PLAY * border }
        };
        let boundaries: Vec<_> = self.coverages.iter().map(boundary).collect();
        (!boundaries.is_empty()).then(|| v1::LodSwitch { boundaries, ..Default::default() })
    }
}

/// Chooses what each node draws, by node index. `undrawn` marks the nodes whose own mesh is not to be drawn.
pub fn choices(context: &Context, skins: &Skins, mut undrawn: Vec<bool>) -> Result<Vec<Option<MeshChoice>>> {
    let mut choices = Vec::from_iter(undrawn.iter().map(|_| None));
    for &node in &context.tree.order {
        if !undrawn[node] {
            choices[node] = choice(context, skins, node, &mut undrawn).at_item("nodes", node)?;
        }
    }
    Ok(choices)
}

fn choice(context: &Context, skins: &Skins, owner: usize, undrawn: &mut [bool]) -> Result<Option<MeshChoice>> {
    let document = context.document();
    let node = &document.nodes[owner];
    let coarser = || node.coarser_levels().iter().map(|level| level.0);
    // Where the levels are whole subtrees, each merges into one level. Otherwise children are attachments, and stay.
    let has_children = |level: usize| !document.nodes[level].children.is_empty();
    let merges = !context.explicit && coarser().len() > 0 && (node.mesh.is_none() || coarser().any(has_children));

    let mut recipe = Recipe::new();
    for top in [owner].into_iter().chain(coarser()) {
        let members = if merges { descend(document, [top].into_iter()) } else { vec![top] };
        context.file.budget.charge(members.len(), size_of::<Part>())?;
        let drawn = members.iter().filter(|&&member| top != owner || !std::mem::replace(&mut undrawn[member], true));
        recipe.push(
            drawn
                .filter_map(|&member| part(context, skins, [owner, top, member]).transpose())
                .collect::<Result<_>>()?,
        );
    }
    if recipe.iter().all(Vec::is_empty) {
        return Ok(None);
    }
    let mut overrides = Vec::new();
    for part in recipe.iter_mut().flatten() {
        if let Some(variant) = context.overridden.get(&part.mesh) {
            context.file.budget.charge(variant.overrides.len(), size_of::<String>() + context.root.0.len())?;
            (part.mesh, overrides) = (variant.plain, variant.overrides.clone());
        }
    }
    let coverages = if context.explicit || recipe.len() == 1 { Vec::new() } else { coverages(node, recipe.len()) };
    // A hint for the last level says when to draw nothing.
    recipe.resize(recipe.len().max(coverages.len() + 1), Vec::new());
    Ok(Some(MeshChoice { recipe, overrides, coverages }))
}

fn coverages(node: &Node, levels: usize) -> Vec<f32> {
    let hints =
        extras::member(&node.extras, "MSFT_screencoverage").and_then(|hints| serde_json::from_value(hints).ok());
    let mut coverages: Vec<f32> = hints.unwrap_or_default();
    coverages.truncate(levels);
    while coverages.len() + 1 < levels {
        coverages.push(coverages.last().map_or(FIRST_COVERAGE, |last| last / 2.0));
    }
    if coverages.get(levels - 1).is_some_and(|&last| last <= 0.0) {
        coverages.pop();
    }
    coverages
}

/// The mesh of `member`, which lies in the level headed by `top`, in the space of `owner`.
fn part(context: &Context, skins: &Skins, [owner, top, member]: [usize; 3]) -> Result<Option<Part>> {
    let (document, tree) = (context.document(), &context.tree);
    let node = &document.nodes[member];
    let Some(mesh) = node.mesh else {
        return Ok(None);
    };
    item(&document.meshes, "meshes", mesh.0)?;
    // An entity has one set of weights, so the other nodes of a merged level keep the shape that they have.
    let part = Part { mesh: mesh.0, baked_for: (member != top).then_some(member), ..Part::default() };
    if let Some(skin) = node.skin {
        return Ok(Some(Part { skin: Some(skins.first_alike(skin.0)), ..part }));
    }

    // A coarser level with a transform stands where that says. One without stands where the finest does.
    let [parent_from_owner, parent_from_top] = [owner, top].map(|node| tree.placements[node].parent_from_node());
    let moved = parent_from_top != parent_from_owner && parent_from_top != Affine3A::IDENTITY;
    let mut owner_from_member = if moved { relative(parent_from_owner, parent_from_top) } else { Affine3A::IDENTITY };
    if member != top {
        owner_from_member *= relative(tree.root_from_node[top], tree.root_from_node[member]);
    }
    let placement =
        (owner_from_member != Affine3A::IDENTITY).then(|| owner_from_member.to_cols_array().map(f32::to_bits));
    Ok(Some(Part { placement, baked_for: placement.map(|_| member).or(part.baked_for), ..part }))
}
