//! Resolves an `Instance` component against the world's assets.

use std::fmt;
use std::sync::{Arc, LazyLock, OnceLock};

use glam::Vec3;
use oriel_geometry::Shell;
use oriel_packet::{CasterShape, Surface};
use oriel_scene::{Instance, Material, Mesh, Stages, World};

use crate::prepare::{PreparedGeometry, UvFidelity};

const BOX_TRIANGLES: usize = 12;

static NEUTRAL_GREY: LazyLock<Arc<Material>> = LazyLock::new(|| Arc::new(Material::neutral_grey()));
static GLTF_DEFAULT: LazyLock<Arc<Material>> = LazyLock::new(|| Arc::new(Material::gltf_default()));

/// An asset that something names, whether it is there or not.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum AssetId {
    Mesh(Arc<str>),
    Material(Arc<str>),
    Texture(Arc<str>),
}

impl AssetId {
    pub fn is_in(&self, world: &World) -> bool {
        match self {
            Self::Mesh(id) => world.mesh(id).is_some(),
            Self::Material(id) => world.material(id).is_some(),
            Self::Texture(id) => world.texture(id).is_some(),
        }
    }
}

impl fmt::Display for AssetId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Mesh(id) => write!(f, "mesh {id:?}"),
            Self::Material(id) => write!(f, "material {id:?}"),
            Self::Texture(id) => write!(f, "texture {id:?}"),
        }
    }
}

/// A primitive with its material: one render object for each entity that uses it.
pub(crate) struct Part {
    pub shape: Arc<PreparedGeometry>,
    pub surface: Surface,
    pub fidelity: UvFidelity,
    /// The id of its material, unless that is a fallback.
    pub material: Option<Arc<str>>,
}

impl Part {
    /// Whether it can occlude and cast shadows.
    pub fn stops_light(&self) -> bool {
        !self.shape.geometry.triangles().is_empty() && !self.is_sky()
    }

    /// Whether it is a sky dome or a sky box: a shell that is seen from within, and that shows without being lit.
    pub fn is_sky(&self) -> bool {
        let material = &self.surface.material;
        let glows = material.emissive != Vec3::ZERO && material.base_color.truncate() == Vec3::ZERO;
        (material.unlit || glows)
            && match self.shape.shell() {
                Some(Shell::Inward) => true,
                // Modelling tools export a ball with both sides. A box like that is more often a thing than a sky.
                Some(Shell::Outward) => material.double_sided && self.shape.geometry.triangles().len() > BOX_TRIANGLES,
                None => false,
            }
    }
}

/// What the entities with one `Instance` component draw.
pub(crate) struct Model {
    pub mesh: Arc<Mesh>,
    /// The parts of each level, finest first. There is at least one level.
    pub levels: Vec<Vec<Part>>,
    pub stages: Stages,
    pub objects: u32,
    pub is_virtualized: bool,
    /// The shapes with which it blocks light, found on first use.
    pub field_shapes: OnceLock<oriel_field::FieldShapes>,
    /// The shape with which it casts sharp shadows, found once its hierarchies are there.
    pub caster_shape: OnceLock<Option<Arc<CasterShape>>>,
}

impl Model {
    /// Returns `None` while an asset is missing. Either way, `needs` gets every asset that the outcome depends on.
    pub(super) fn resolve(
        world: &World,
        instance: &Instance,
        shapes: &[Vec<Arc<PreparedGeometry>>],
        needs: &mut Vec<AssetId>,
    ) -> Option<Self> {
        needs.push(AssetId::Mesh(instance.mesh().into()));
        let mesh = world.mesh(instance.mesh())?;
        let mut levels = Vec::new();
        for (level, shapes) in mesh.levels.iter().zip(shapes) {
            let parts = level.primitives.iter().zip(shapes).enumerate().filter_map(|(index, (primitive, shape))| {
                let material = instance.material(index, primitive);
                let surface = surface(world, mesh, material, needs)?;
                Some(Part {
                    shape: shape.clone(),
                    fidelity: fidelity_of(&surface.material),
                    surface,
                    material: material.map(Into::into),
                })
            });
            levels.push(parts.collect::<Vec<_>>());
        }
        let is_complete = needs.iter().all(|asset| asset.is_in(world));
        is_complete.then(|| Self::new(mesh.clone(), levels, instance.stages(world.settings().stages)))
    }

    pub(super) fn new(mesh: Arc<Mesh>, levels: Vec<Vec<Part>>, stages: Stages) -> Self {
        Self {
            mesh,
            stages,
            objects: levels.iter().map(|parts| parts.len() as u32).sum(),
            is_virtualized: levels[0].iter().any(|part| part.shape.is_virtualized()),
            field_shapes: OnceLock::new(),
            caster_shape: OnceLock::new(),
            levels,
        }
    }

    /// Whether both draw the very same assets in the same stages.
    pub(super) fn is_same_as(&self, other: &Self) -> bool {
        let addresses = |part: &Part| {
            let textures: Vec<_> = part.surface.textures().map(Arc::as_ptr).collect();
            (Arc::as_ptr(&part.shape), Arc::as_ptr(&part.surface.material), textures)
        };
        let [own, others] = [self, other].map(|model| model.levels.iter().flatten().map(addresses));
        Arc::ptr_eq(&self.mesh, &other.mesh) && self.stages == other.stages && own.eq(others)
    }
}

/// The material of that id, else the world's fallback, else the mesh's default.
fn surface(world: &World, mesh: &Mesh, material: Option<&str>, needs: &mut Vec<AssetId>) -> Option<Surface> {
    let Some(id) = material.or(world.settings().fallback_material.as_deref()) else {
        let default = if mesh.gltf_default_material { &GLTF_DEFAULT } else { &NEUTRAL_GREY };
        return Some(Surface::plain(Arc::clone(default)));
    };
    needs.push(AssetId::Material(id.into()));
    Some(Surface::new(world.material(id)?.clone(), |map| {
        needs.push(AssetId::Texture(map.texture.as_str().into()));
        world.texture(&map.texture).cloned()
    }))
}

pub(super) fn fidelity_of(material: &Material) -> UvFidelity {
    if material.maps.iter().any(Option::is_some) { UvFidelity::Textured } else { UvFidelity::Plain }
}
