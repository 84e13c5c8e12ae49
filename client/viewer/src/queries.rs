//! The page's questions, answered from a mirror of the world or by the server.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::future::{BoxFuture, ready};
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use oriel_client::glam::DMat4;
use oriel_client::{Content, World, json, v1};
use serde_json::{Value, json};
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, sleep_until};

use crate::activity::{ChangeDigest, Differ};
use crate::extent::{self, BoxCache, ExtentInput};
use crate::message::{Failure, Outbox, QueryCall, Question, ToPage};
use crate::save::SaveFile;
use crate::{explanation, marquee, playback, space, tree};

const AT_ONCE: usize = 16;
/// However fast the world changes, the page hears of it no more often than this.
const DIGEST_INTERVAL: Duration = Duration::from_millis(50);
const MOST_MARKERS: usize = 10_000;

/// What answers come from, besides the mirror.
pub(crate) struct Sources<'a> {
    world: &'a World,
    /// The world, or the version of it that the page previews.
    shown: &'a World,
    save_file: Option<&'a SaveFile>,
    boxes: BoxCache,
}

impl<'a> Sources<'a> {
    pub(crate) fn new(world: &'a World, shown: &'a World, save_file: Option<&'a SaveFile>) -> Self {
        Self { world, shown, save_file, boxes: BoxCache::default() }
    }
}

pub(crate) async fn serve(
    sources: &Sources<'_>,
    mut queries: mpsc::Receiver<QueryCall>,
    outbox: &Outbox,
) -> Result<(), Failure> {
    let mut mirror = sources.shown.mirror().await?;
    let mut differ = Differ::new(&mirror);
    let mut saved = sources.save_file.map(SaveFile::saved_revision);
    let mut pending = FuturesUnordered::new();
    let mut waiting: Option<QueryCall> = None;
    let (mut digest, mut next_digest) = (Some(ChangeDigest::of_everything()), Instant::now());
    loop {
        if let Some(QueryCall { call, query, .. }) = waiting.take_if(|query| query.after <= mirror.revision()) {
            pending.push(answer(query, sources, &mirror).map(move |result| ToPage::answer(call, result)));
        }
        tokio::select! {
            event = mirror.next() => differ.add(digest.get_or_insert_default(), &event?, &mirror),
            Some(()) = next_save(&mut saved) => drop(digest.get_or_insert_default()),
            () = sleep_until(next_digest), if digest.is_some() => {
                next_digest = Instant::now() + DIGEST_INTERVAL;
                let (revision, entities) = (mirror.revision(), mirror.entities().len());
                let saved = saved.as_ref().map(|saved| *saved.borrow());
                let digest = &digest.take().unwrap_or_default();
                outbox.send(ToPage::Changed { revision, entities, saved, digest }.into()).await?;
            }
            query = queries.recv(), if waiting.is_none() && pending.len() < AT_ONCE => match query {
                None => return Ok(()),
                query => waiting = query,
            },
            Some(answer) = pending.next() => outbox.send(answer).await?,
        }
    }
}

async fn next_save(saved: &mut Option<watch::Receiver<u64>>) -> Option<()> {
    saved.as_mut()?.changed().await.ok()
}

/// Reads what it needs of the mirror now, so that the mirror can move on while the server is asked.
fn answer<'a>(
    question: Question,
    Sources { world, shown, save_file, boxes }: &'a Sources,
    content: &Content,
) -> BoxFuture<'a, Result<Value, Failure>> {
    let now = |answer: Value| ready(Ok(answer)).boxed();
    let measure = |what| async move { Ok(json!(extent::measure(what, shown, boxes).await?)) }.boxed();
    let to_view = |view: &Value| json::from_value::<v1::View>(view);
    match question {
        Question::Rows(range) => now(json!(tree::rows(content, &range))),
        Question::Entities { ids } => now(ids.iter().filter_map(|id| describe(content, id)).collect()),
        Question::Extent { ids } => measure(ExtentInput::of_entities(content, &ids)),
        Question::MeshExtent { id } => measure(ExtentInput::of_mesh(content, &id)),
        Question::Markers => now(markers(content)),
        Question::FreeIds { wishes } => now(json!(free_ids(content, &wishes))),
        Question::Assets => now(assets(content)),
        Question::Material { id } => now(json!(content.materials().get(&id).map(json::to_value))),
        Question::Settings => {
            now(json::to_value(&v1::WorldSettings { imports: Vec::new(), ..content.settings().clone() }))
        }
        Question::Thumbnail { asset, size } => async move {
            let png = shown.thumbnail(json::from_value::<v1::AssetRef>(&asset)?, size).await?;
            Ok(format!("data:image/png;base64,{}", BASE64_STANDARD.encode(png)).into())
        }
        .boxed(),
        Question::Pick { view, x, y } => {
            async move { Ok(json!(space::pick(shown, to_view(&view)?, v1::Pixel { x, y }).await?)) }.boxed()
        }
        Question::Raycast { rays, time } => async move { Ok(json!(space::raycast(shown, &rays, time).await?)) }.boxed(),
        Question::Rigs => now(playback::rigs(content).into()),
        Question::Durations => async move { Ok(json!(playback::durations(shown).await?)) }.boxed(),
        Question::Variants => now(playback::variants(content)),
        Question::Enclosed { view, min, max } => {
            async move { Ok(json!(marquee::enclosed(shown, to_view(&view)?, min, max).await?)) }.boxed()
        }
        Question::Explain { view, id } => {
            let doorways = explanation::doorways(content);
            async move { Ok(explanation::explain(shown, to_view(&view)?, &id, &doorways).await?) }.boxed()
        }
        Question::Rooms => now(rooms(content)),
        Question::Summary => async move { Ok(json::to_report(&shown.describe().await?)) }.boxed(),
        Question::Versions => async move { Ok(world.versions().await?.iter().map(json::to_report).collect()) }.boxed(),
        Question::SaveVersion { name, author } => {
            async move { Ok(json::to_report(&world.save_version(&name, &author).await?)) }.boxed()
        }
        Question::DeleteVersion { name } => async move { Ok(json!(world.delete_version(&name).await?)) }.boxed(),
        Question::Save => {
            async move { Ok(json!(save_file.ok_or("this world has no file")?.save(world).await?)) }.boxed()
        }
    }
}

/// An entity, with what the page needs to move it and to find it in the tree.
fn describe(content: &Content, id: &str) -> Option<Value> {
    let entity = content.entities().get(id)?;
    let mesh = entity.instance.as_ref().and_then(|instance| content.meshes().get(&instance.mesh));
    let primitives = mesh.and_then(|mesh| mesh.levels.first()).into_iter().flat_map(|level| &level.primitives);
    Some(json!({
        "entity": json::to_value(entity),
        "kind": tree::kind(entity),
        "label": tree::label(content, entity),
        "ancestors": tree::ancestors(content, id).collect::<Vec<_>>(),
        "room": tree::room_above(content, id),
        "world_from_parent": DMat4::from(space::world_from_local(content, entity.parent())).to_cols_array(),
        "mesh_materials": primitives.map(|primitive| &primitive.material).collect::<Vec<_>>(),
    }))
}

fn markers(content: &Content) -> Value {
    let marked = content
        .entities()
        .values()
        .filter(|entity| matches!(tree::kind(entity), "light" | "camera" | "occluder") && !entity.hidden());
    let marker = |entity: &v1::Entity| {
        let (label, position) =
            (tree::label(content, entity), space::world_from_local(content, &entity.id).translation);
        json!({ "id": entity.id, "label": label, "kind": tree::kind(entity), "position": position.to_array() })
    };
    marked.take(MOST_MARKERS).map(marker).collect()
}

fn rooms(content: &Content) -> Value {
    let rooms = content.entities().values().filter(|entity| entity.room.is_some());
    rooms.map(|room| json!({ "id": room.id, "label": tree::label(content, room) })).collect()
}

fn assets(content: &Content) -> Value {
    let asset = |kind: &str, id: &str, name: &str| json!({ "kind": kind, "id": id, "name": name });
    let instances = content.entities().values().filter_map(|entity| Some((&entity.instance.as_ref()?.mesh, entity)));
    let users: BTreeMap<_, _> = instances.collect();
    let meshes = content.meshes().values().map(|mesh| {
        let user = users.get(&mesh.id).map(|entity| tree::label(content, entity));
        json!({ "kind": "mesh", "id": mesh.id, "name": mesh.name, "user": user })
    });
    let materials = content.materials().values().map(|material| asset("material", &material.id, &material.name));
    let textures = content.textures().values().map(|texture| asset("texture", &texture.id, &texture.name));
    let clips = content.clips().values().map(|clip| asset("clip", &clip.id, &clip.name));
    meshes.chain(materials).chain(textures).chain(clips).collect()
}

/// Returns each wished id if it is free, or else with the lowest number after it that makes it free. For each wish, it
/// tries each taken number once.
fn free_ids(content: &Content, wishes: &[String]) -> Vec<String> {
    let mut given = BTreeSet::new();
    let is_taken = |id: &String| {
        content.entities().contains_key(id)
            || content.materials().contains_key(id)
            || content.textures().contains_key(id)
    };
    let free_id = |wish: &String| {
        let mut candidates = std::iter::once(wish.clone()).chain((2u64..).map(|number| format!("{wish} {number}")));
        candidates.find(|id| !is_taken(id) && given.insert(id.clone())).unwrap_or_default()
    };
    wishes.iter().map(free_id).collect()
}
