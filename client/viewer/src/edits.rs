//! The page's edits, pipelined so that a drag does not wait for each.

use std::collections::VecDeque;

use oriel_client::{Edit, World, json, v1};
use serde_json::Value;
use tokio::sync::mpsc;

use crate::message::{Failure, Outbox, ToPage};

const IN_FLIGHT: usize = 32;

pub(crate) struct EditCall {
    pub(crate) call: u64,
    pub(crate) ops: Vec<Value>,
    pub(crate) author: String,
}

pub(crate) async fn relay(world: &World, mut edits: mpsc::Receiver<EditCall>, outbox: &Outbox) -> Result<(), Failure> {
    // The stream is opened at the first edit, since a read-only token may look but not open one.
    let mut stream = None;
    let mut calls = VecDeque::new();
    loop {
        let next_answer = async { oriel_client::EditStream::next(stream.as_mut()?).await.transpose() };
        tokio::select! {
            Some(answer) = next_answer => {
                let Some(call) = calls.pop_front() else { continue };
                let broken = answer.as_ref().is_err_and(|error| error.refused_sequence().is_none());
                let answer = answer.map(|applied| json::to_value(&applied));
                outbox.send(ToPage::answer(call, answer.clone().map_err(Into::into))).await?;
                if broken {
                    stream = None;
                    while let Some(call) = calls.pop_front() {
                        outbox.send(ToPage::answer(call, answer.clone().map_err(Into::into))).await?;
                    }
                }
            }
            edit = edits.recv(), if calls.len() < IN_FLIGHT => {
                let Some(EditCall { call, ops, author }) = edit else { return Ok(()) };
                let sent = async {
                    let ops = ops.iter().map(json::from_value).collect::<Result<Vec<v1::Op>, _>>()?;
                    let stream = match &mut stream {
                        Some(stream) => stream,
                        none => none.insert(world.edit_stream().await?),
                    };
                    Ok(stream.send(Edit::from(ops).author(author).want_undo()).await?)
                };
                match sent.await {
                    Ok(_) => calls.push_back(call),
                    Err(failure) => outbox.send(ToPage::answer(call, Err(failure))).await?,
                }
            }
        }
    }
}
