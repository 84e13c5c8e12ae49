//! The box around an entity and its descendants, to aim the camera and to place the handles.

use std::collections::BTreeMap;

use oriel_client::glam::{BVec3, DAffine3, DVec3, Vec3};
use oriel_client::v1::{self, buffer::Source};
use oriel_client::{Content, Result, World};
use tokio::sync::Mutex;

use crate::space;

/// A larger family is measured by this many of its members.
const MOST_ENTITIES: usize = 20_000;

type Corners = Option<(DVec3, DVec3)>;

/// The box around each blob of positions that has been downloaded.
pub(crate) type BoxCache = Mutex<BTreeMap<String, Corners>>;

/// What is to be measured, copied out of the mirror.
#[derive(Default)]
pub(crate) struct ExtentInput {
    points: Vec<DVec3>,
    /// Vertex positions, each with its `world_from_local`.
    placed: Vec<(v1::Buffer, DAffine3)>,
}

impl ExtentInput {
    /// It takes time in proportion to the entities times their depth.
    pub(crate) fn of_entities(content: &Content, ids: &[String]) -> Self {
        let mut measurable = Self::default();
        let mut stack: Vec<_> = ids.iter().filter_map(|id| content.entities().get(id)).collect();
        for _ in 0..MOST_ENTITIES {
            let Some(entity) = stack.pop() else { break };
            stack.extend(content.children(&entity.id).take(MOST_ENTITIES).map(|child| &content.entities()[child]));
            let world_from_local = space::world_from_local(content, &entity.id);
            let outlines =
                entity.room.iter().map(|room| &room.points).chain(entity.portal.iter().map(|door| &door.points));
            measurable.points.extend(outlines.flatten().map(|&point| space::placed(world_from_local, point)));
            if let Some(instance) = &entity.instance {
                measurable.add_mesh(content, &instance.mesh, world_from_local);
            }
        }
        measurable
    }

    pub(crate) fn of_mesh(content: &Content, id: &str) -> Self {
        let mut measurable = Self::default();
        measurable.add_mesh(content, id, DAffine3::IDENTITY);
        measurable
    }

    fn add_mesh(&mut self, content: &Content, id: &str, world_from_local: DAffine3) {
        let finest = content.meshes().get(id).and_then(|mesh| mesh.levels.first());
        let positions =
            finest.into_iter().flat_map(|level| &level.primitives).filter_map(|part| part.positions.clone());
        self.placed.extend(positions.map(|positions| (positions, world_from_local)));
    }
}

/// The lowest and the highest corner, unless there is nothing to measure.
pub(crate) async fn measure(measurable: ExtentInput, world: &World, cache: &BoxCache) -> Result<Option<[[f64; 3]; 2]>> {
    let ExtentInput { mut points, placed } = measurable;
    // The instances of a mesh share its bytes, which are measured once.
    let mut inline = BTreeMap::new();
    for (buffer, world_from_local) in &placed {
        let local_box = match &buffer.source {
            Some(Source::Data(bytes)) => {
                *inline.entry((bytes.as_ptr().addr(), bytes.len())).or_insert_with(|| enclose_positions(bytes))
            }
            Some(Source::Blob(blob)) => blob_box(blob, world, cache).await?,
            None => None,
        };
        let Some((min, max)) = local_box else { continue };
        let corner = |bits: u8| DVec3::select(BVec3::new(bits & 1 != 0, bits & 2 != 0, bits & 4 != 0), max, min);
        points.extend((0..8).map(|bits| world_from_local.transform_point3(corner(bits))));
    }
    Ok(enclose(points).map(|(min, max)| [min.into(), max.into()]))
}

async fn blob_box(blob: &str, world: &World, cache: &BoxCache) -> Result<Corners> {
    let mut cache = cache.lock().await;
    if !cache.contains_key(blob) {
        cache.insert(blob.to_owned(), enclose_positions(&world.download(blob).await?));
    }
    Ok(cache[blob])
}

fn enclose_positions(bytes: &[u8]) -> Corners {
    let (positions, _) = bytes.as_chunks::<4>().0.as_chunks::<3>();
    enclose(positions.iter().map(|position| Vec3::from(position.map(f32::from_le_bytes)).as_dvec3()))
}

fn enclose(points: impl IntoIterator<Item = DVec3>) -> Corners {
    points.into_iter().map(|point| (point, point)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
}
