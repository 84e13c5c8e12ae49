//! The page's questions, answered from a mirror of the world or by the server.

use std::time::Duration;

use futures_util::future::{BoxFuture, ready};
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use oriel_client::glam::Mat3;
use oriel_client::{Content, World, json, v1};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until};

use crate::extent::{self, BoxCache};
use crate::message::{Failure, Query, ToPage};
use crate::session::Outbox;
use crate::tree;

const AT_ONCE: usize = 16;
/// However fast the world changes, the page hears of it no more often than this.
const NEWS_INTERVAL: Duration = Duration::from_millis(50);

pub(crate) async fn answer(
    world: &World,
    mut queries: mpsc::Receiver<(u64, Query)>,
    outbox: &Outbox,
) -> Result<(), Failure> {
    let mut mirror = world.mirror().await?;
    let boxes = BoxCache::default();
    let mut pending = FuturesUnordered::new();
    let (mut has_news, mut next_news) = (true, Instant::now());
    loop {
        tokio::select! {
            event = mirror.next() => has_news = event.map(|_| true)?,
            () = sleep_until(next_news), if has_news => {
                (has_news, next_news) = (false, Instant::now() + NEWS_INTERVAL);
                let news = ToPage::Changed { revision: mirror.revision(), entities: mirror.entities().len() };
                outbox.send(news.into()).await?;
            }
            query = queries.recv(), if pending.len() < AT_ONCE => {
                let Some((call, query)) = query else { return Ok(()) };
                pending.push(start(query, world, &mirror, &boxes).map(move |result| ToPage::answer(call, result)));
            }
            Some(answer) = pending.next() => outbox.send(answer).await?,
        }
    }
}

/// Reads what it needs of the mirror now, so that the mirror can move on while the server is asked.
fn start<'a>(
    query: Query,
    world: &'a World,
    content: &Content,
    boxes: &'a BoxCache,
) -> BoxFuture<'a, Result<Value, Failure>> {
    match query {
        Query::Rows { open, filter, reveal } => match filter.trim() {
            "" => ready(Ok(json!(tree::rows(content, &open, reveal.as_deref())))).boxed(),
            filter => ready(Ok(json!(tree::matches(content, filter, &open)))).boxed(),
        },
        Query::Entity { id } => ready(Ok(describe(content, &id))).boxed(),
        Query::Latest { id } => async move { Ok(json::to_value(&world.entity(&id).await?)) }.boxed(),
        Query::Extent { id } => {
            let parts = extent::parts(content, &id);
            async move { Ok(json!(extent::measure(parts, world, boxes).await?)) }.boxed()
        }
        Query::Pick { view, x, y } => async move {
            let hit = world.pick(json::from_value::<v1::View>(&view)?, [[x, y]]).await?.pop().flatten();
            Ok(json!(hit.map(|hit| json!({ "id": hit.entity, "position": hit.position.to_array() }))))
        }
        .boxed(),
        Query::Explain { view, id } => {
            async move { Ok(json::to_report(&world.explain(json::from_value::<v1::View>(&view)?, &id).await?)) }.boxed()
        }
        Query::Warnings => async move { Ok(json::to_report(&world.describe().await?)) }.boxed(),
    }
}

/// An entity, with what the page needs to move it and to find it in the tree. Null if it is not there.
fn describe(content: &Content, id: &str) -> Value {
    let Some(entity) = content.entities().get(id) else { return Value::Null };
    let world_from_parent = Mat3::from(content.world_from_local(entity.parent()).matrix3);
    json!({
        "entity": json::to_value(entity),
        "kind": tree::kind(entity),
        "label": tree::label(content, id),
        "ancestors": tree::ancestors(content, id).collect::<Vec<_>>(),
        "origin": content.world_from_local(id).translation.to_array(),
        "parent_from_world": world_from_parent.inverse_or_zero().to_cols_array_2d(),
    })
}
