//! The calls that make edits, and the one that tells of them.

use oriel_proto::v1::{self, stream_edits_response::Kind};
use tokio::sync::mpsc;
use tonic::{Code, Streaming};

use crate::call::{Call, MessageSender, Messages};
use crate::error::Error;
use crate::world::{EditSequence, Lease, Receipt};

/// How many edits of a stream may wait for their answers to be read. Those that wait together share a commit.
const EDITS_AHEAD: usize = 256;

pub(super) async fn edit(call: Call, request: v1::EditRequest) -> Result<v1::EditResponse, Error> {
    let world = call.world(&request.world, &request.world_uid).await?;
    world.submit(request, call.grant.prefix(), None).await?.answer().await
}

pub(super) async fn stream_edits(
    call: Call,
    input: Streaming<v1::StreamEditsRequest>,
) -> Result<Messages<v1::StreamEditsResponse>, Error> {
    call.clone().stream(|outgoing| async move {
        let (receipts, in_order) = mpsc::channel(EDITS_AHEAD);
        // Whatever ends the input comes after the answers that are owed.
        let submit = async { Ok(submit_all(&call, input, receipts).await) };
        tokio::try_join!(submit, answer_all(&call, in_order, outgoing))?.0
    })
}

async fn submit_all(
    call: &Call,
    mut input: Streaming<v1::StreamEditsRequest>,
    receipts: mpsc::Sender<Result<Receipt, Error>>,
) -> Result<(), Error> {
    // A stream is open on the world of its latest edit: it keeps that alive, and ends with it.
    let (mut open_on, sequence): (Option<((String, String), Lease)>, _) = (None, EditSequence::default());
    loop {
        let next = async { Ok(input.message().await?) };
        let message = match &open_on {
            Some((_, world)) => world.while_alive(next).await?,
            None => next.await?,
        };
        let Some(message) = message else { return Ok(()) };
        let receipt = async {
            let mut edit = message.edit.ok_or_else(|| Error::invalid("edit", "is required"))?;
            let named = (std::mem::take(&mut edit.world), std::mem::take(&mut edit.world_uid));
            let world = match &open_on {
                Some((open, world)) if *open == named => world.lease(),
                _ => call.world(&named.0, &named.1).await?,
            };
            open_on.insert((named, world)).1.submit(edit, call.grant.prefix(), Some(sequence.clone())).await
        };
        match receipt.await {
            Err(error) if error.code() == Code::Unavailable => return Err(error),
            receipt => receipts.send(receipt).await.map_err(|_| Error::Cancelled)?,
        }
    }
}

async fn answer_all(
    call: &Call,
    mut receipts: mpsc::Receiver<Result<Receipt, Error>>,
    outgoing: MessageSender<v1::StreamEditsResponse>,
) -> Result<(), Error> {
    while let Some(receipt) = receipts.recv().await {
        let kind = match async { receipt?.answer().await }.await {
            Ok(response) => Kind::Applied(response),
            // The edit may yet have been made, and its client must send it again before any later one.
            Err(error) if error.code() == Code::Unavailable => return Err(error),
            Err(error) => Kind::Failure(call.node.noted(error).into()),
        };
        outgoing.send(v1::StreamEditsResponse { kind: Some(kind) }).await?;
    }
    Ok(())
}

pub(super) async fn watch(call: Call, request: v1::WatchRequest) -> Result<Messages<v1::WatchResponse>, Error> {
    let (world, mut revision) =
        (call.world_or_version(&request.world, &request.world_uid).await?, request.after_revision);
    let mut revisions = world.revisions();
    world.edit_after(revision)?;
    call.stream(|outgoing| async move {
        let follow = async {
            while revisions.wait_for(|&newest| newest > revision).await.is_ok() {
                while let Some(edit) = world.edit_after(revision)? {
                    for message in edit.messages() {
                        outgoing.send(message?).await?;
                    }
                    revision += 1;
                }
            }
            Err(Error::ShuttingDown)
        };
        world.while_alive(follow).await
    })
}
