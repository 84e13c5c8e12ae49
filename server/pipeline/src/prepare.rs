//! What is made from a mesh off the frame path: cluster hierarchies and ray-cast trees.

use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock, Weak};
use std::thread;

use oriel_geometry::{Cache, Hierarchy, Shell, Slot, SourceMesh, TriangleTree};
use oriel_scene::{ContentHash, Geometry, Mesh, MeshDetail};

/// A mesh that leaves the choice to the server is virtualized from this many triangles.
const DENSE_MESH: usize = 4096;
/// A smaller primitive of such a mesh is drawn as given: it would make one or two clusters.
const DENSE_PRIMITIVE: usize = 256;

/// Whether a hierarchy must keep texture coordinates true. One that need not gets much coarser.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum UvFidelity {
    Plain,
    Textured,
}

type HierarchyKey = (ContentHash, UvFidelity);

/// Prepared geometry, shared by content between the worlds of a server. Clones are handles to the same caches.
#[derive(Clone, Default)]
pub struct Caches {
    hierarchies: Cache<HierarchyKey, Hierarchy>,
}

/// A primitive's geometry, with the places where what is made from it is kept.
pub(crate) struct PreparedGeometry {
    pub geometry: Arc<Geometry>,
    /// The hierarchy for each [`UvFidelity`], if the geometry is virtualized.
    hierarchies: Option<[Arc<Slot<HierarchyKey, Hierarchy>>; 2]>,
    /// Ray casts and shadows share it.
    pub tree: Arc<OnceLock<TriangleTree>>,
    shell: OnceLock<Option<Shell>>,
}

impl PreparedGeometry {
    /// The shapes of a mesh, by level and primitive. Nothing is built yet.
    pub fn of_mesh(mesh: &Mesh, caches: &Caches) -> Vec<Vec<Arc<Self>>> {
        let least_triangles = match (&mesh.levels[..], mesh.detail) {
            // A hierarchy knows nothing of poses, and such a mesh is seldom drawn as it is given.
            _ if mesh.is_skinned() => usize::MAX,
            ([_], MeshDetail::Virtualized) => 1,
            ([level], MeshDetail::BySize)
                if level.primitives.iter().map(|part| part.geometry.triangles().len()).sum::<usize>() >= DENSE_MESH =>
            {
                DENSE_PRIMITIVE
            }
            _ => usize::MAX,
        };
        let shape = |geometry: &Arc<Geometry>| {
            let slot = |fidelity| caches.hierarchies.slot((geometry.hash, fidelity));
            let has_uvs = geometry.uvs.iter().any(|uvs| !uvs.is_empty());
            let slots =
                || [UvFidelity::Plain, if has_uvs { UvFidelity::Textured } else { UvFidelity::Plain }].map(slot);
            let hierarchies = (geometry.triangles().len() >= least_triangles).then(slots);
            Arc::new(Self { hierarchies, ..Self::as_given(geometry.clone()) })
        };
        mesh.levels.iter().map(|level| level.primitives.iter().map(|part| shape(&part.geometry)).collect()).collect()
    }

    /// Wraps geometry that is never simplified.
    pub fn as_given(geometry: Arc<Geometry>) -> Self {
        Self { geometry, hierarchies: None, tree: Arc::default(), shell: OnceLock::new() }
    }

    pub fn is_virtualized(&self) -> bool {
        self.hierarchies.is_some()
    }

    /// Returns `None` until the hierarchy's job has run.
    pub fn hierarchy(&self, fidelity: UvFidelity) -> Option<&Arc<Hierarchy>> {
        self.hierarchies.as_ref()?[fidelity as usize].get()
    }

    /// Builds the tree on first use, which is slow.
    pub fn tree(&self) -> &TriangleTree {
        self.tree
            .get_or_init(|| TriangleTree::build(&self.geometry.positions, self.geometry.triangles().as_flattened()))
    }

    pub fn shell(&self) -> Option<Shell> {
        let geometry = &self.geometry;
        *self.shell.get_or_init(|| Shell::around(geometry.bounds.center(), &geometry.positions, geometry.triangles()))
    }

    fn build_hierarchy(&self, fidelity: UvFidelity) {
        let Some(slots) = &self.hierarchies else { return };
        let Geometry { positions, indices, normals, colors, uvs, .. } = &*self.geometry;
        let uv_sets = if fidelity == UvFidelity::Textured { uvs.each_ref().map(Vec::as_slice) } else { [&[][..]; 2] };
        let surface = SourceMesh { positions, indices, normals, uv_sets, colors };
        slots[fidelity as usize].get_or_make(|| Hierarchy::build(&surface));
    }
}

/// The building of one cluster hierarchy. It needs no world, and keeps no mesh alive while it waits its turn.
#[derive(Clone)]
pub struct Job {
    shape: Weak<PreparedGeometry>,
    fidelity: UvFidelity,
}

impl Job {
    pub(crate) fn new(shape: &Arc<PreparedGeometry>, fidelity: UvFidelity) -> Self {
        Self { shape: Arc::downgrade(shape), fidelity }
    }

    /// Blocks until the result is where frames find it, also when another thread is already at it.
    pub fn run(&self) {
        if let Some(shape) = self.shape.upgrade() {
            shape.build_hierarchy(self.fidelity);
        }
    }

    /// Runs jobs in parallel. They stay off rayon's pool, where they would hold up the frames of other worlds.
    pub fn run_all(jobs: &[Self]) {
        let next = AtomicUsize::new(0);
        let work = || {
            while let Some(job) = jobs.get(next.fetch_add(1, Ordering::Relaxed)) {
                job.run();
            }
        };
        let threads = thread::available_parallelism().map_or(1, NonZero::get).min(jobs.len());
        thread::scope(|scope| {
            for _ in 1..threads {
                scope.spawn(work);
            }
            work();
        });
    }

    /// Whether nothing is left to do: the hierarchy is there, or its mesh is gone.
    pub fn is_done(&self) -> bool {
        self.shape.upgrade().is_none_or(|shape| shape.hierarchy(self.fidelity).is_some())
    }
}
