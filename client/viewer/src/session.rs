//! One open page: its socket, and the loops that serve it.

use std::sync::Arc;

use axum::extract::ws::{Message, WebSocket};
use futures_util::stream::SplitStream;
use futures_util::{SinkExt, StreamExt};
use oriel_client::{StreamOptions, json};
use tokio::sync::{mpsc, watch};

use crate::message::{Failure, FromPage, ToPage};
use crate::{Subject, edits, frames, pulse, queries};

const QUEUE: usize = 32;

/// Messages on their way to the page.
pub(crate) type Outbox = mpsc::Sender<Message>;

pub(crate) async fn run(socket: WebSocket, subject: Arc<Subject>) {
    let (mut to_page, from_page) = socket.split();
    let (outbox, mut outgoing) = mpsc::channel(QUEUE);
    let serve = async move {
        if let Err(failure) = serve(from_page, &subject, &outbox).await {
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

async fn serve(mut from_page: SplitStream<WebSocket>, subject: &Subject, outbox: &Outbox) -> Result<(), Failure> {
    let Subject { world, title, options, model_flags, start } = subject;
    let world = &world.client().world(world.id()).await?;
    let adapter = world.client().info().await?.adapter;
    // A second frame in flight hides the network's delay. Where drawing is what takes the time, it only adds to it.
    let window = if adapter.as_ref().is_some_and(|adapter| adapter.software) { 1 } else { 2 };
    let adapter = adapter.as_ref().map(json::to_report);
    let (uid, options) = (world.uid(), json::to_value(options));
    outbox.send(ToPage::Hello { title, uid, model_flags, adapter, options, start }.into()).await?;

    let (views, wanted_view) = watch::channel(frames::Wanted::default());
    let (paints, painted) = watch::channel(0);
    let (edit_queue, edits) = mpsc::channel(QUEUE);
    let (query_queue, queries) = mpsc::channel(QUEUE);
    let dispatch = async {
        while let Some(message) = from_page.next().await {
            let Message::Text(text) = message? else { continue };
            match serde_json::from_str(&text)? {
                FromPage::View { view, stamp } => {
                    views.send(frames::Wanted { view: json::from_value(&view)?, stamp })?
                }
                FromPage::Painted => paints.send_modify(|count| *count += 1),
                FromPage::Edit { call, ops } => edit_queue.send(edits::Asked { call, ops }).await?,
                FromPage::Query { call, query } => query_queue.send((call, query)).await?,
            }
        }
        Ok(())
    };
    tokio::select! {
        end = dispatch => end,
        end = pulse::send(world.client(), outbox) => end,
        end = frames::relay(world, StreamOptions::latest().window(window), wanted_view, painted, outbox) => end,
        end = edits::relay(world, edits, outbox) => end,
        end = queries::answer(world, queries, outbox) => end,
    }
}
