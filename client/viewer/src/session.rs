//! One open page: its socket, and the loops that serve it.

use std::sync::Arc;

use axum::extract::ws::{Message, WebSocket};
use futures_util::stream::SplitStream;
use futures_util::{SinkExt, StreamExt};
use oriel_client::{StreamOptions, json};
use tokio::sync::{mpsc, watch};

use crate::message::{Failure, FromPage, Outbox, ToPage};
use crate::subject::Subject;
use crate::{edits, frames, pulse, queries, schema};

const QUEUE: usize = 32;

pub(crate) async fn run(socket: WebSocket, subject: Arc<Subject>, version: Option<String>) {
    let (mut to_page, from_page) = socket.split();
    let (outbox, mut outgoing) = mpsc::channel(QUEUE);
    let serve = async move {
        if let Err(failure) = serve(from_page, &subject, version.as_deref(), &outbox).await {
            let _ = outbox.send(ToPage::Problem { message: failure.to_string() }.into()).await;
        }
    };
    let write = async move {
        while let Some(message) = outgoing.recv().await {
            to_page.send(message).await?;
        }
        to_page.close().await
    };
    // A page that has gone needs no telling.
    let _ = tokio::join!(serve, write);
}

async fn serve(
    mut from_page: SplitStream<WebSocket>,
    subject: &Subject,
    version: Option<&str>,
    outbox: &Outbox,
) -> Result<(), Failure> {
    let world = &subject.current_world().await?;
    let shown = &version.map_or_else(|| world.clone(), |name| world.version(name));
    let server = world.client().info().await?;
    // A second frame in flight hides the network's delay. Where drawing is what takes the time, it only adds to it.
    let window = if server.adapter.as_ref().is_some_and(|adapter| adapter.software) { 1 } else { 2 };
    let hello = ToPage::Hello {
        title: &subject.title,
        uid: world.uid(),
        author: &subject.author,
        model_flags: &subject.model_flags,
        server: json::to_report(&server),
        schema: &schema::SCHEMA,
        options: json::to_value(&subject.options),
        start: &subject.start,
    };
    outbox.send(hello.into()).await?;

    let (views, wanted_view) = watch::channel(frames::ViewRequest::default());
    let (paints, painted) = watch::channel(0);
    let (edit_queue, edits) = mpsc::channel(QUEUE);
    let (query_queue, queries) = mpsc::channel(QUEUE);
    let dispatch = async {
        while let Some(message) = from_page.next().await {
            let Message::Text(text) = message? else { continue };
            match serde_json::from_str(&text)? {
                FromPage::View { view, stamp } => match json::from_value(&view) {
                    Ok(view) => views.send(frames::ViewRequest { view, stamp })?,
                    Err(error) => outbox.send(ToPage::Problem { message: error.to_string() }.into()).await?,
                },
                FromPage::Painted => paints.send_modify(|count| *count += 1),
                FromPage::Edit { call, ops, author } => edit_queue.send(edits::EditCall { call, ops, author }).await?,
                FromPage::Query(query) => query_queue.send(query).await?,
            }
        }
        Ok(())
    };
    let sources = queries::Sources::new(world, shown, subject.save_file.as_ref());
    tokio::select! {
        end = dispatch => end,
        end = pulse::send(world.client(), outbox) => end,
        end = frames::relay(shown, StreamOptions::latest().window(window), wanted_view, painted, outbox) => end,
        end = edits::relay(shown, edits, outbox) => end,
        end = queries::serve(&sources, queries, outbox) => end,
    }
}
