//! Pipelined edits as they are on the wire.

use oriel_proto::v1::{self, stream_edits_response::Kind};
use tokio_stream::wrappers::ReceiverStream;
use tonic::Streaming;

use super::Outbox;
use crate::client::answer;
use crate::{Edit, Error, Result, World};

impl World {
    /// Opens a stream of pipelined edits as two halves that never reconnect.
    pub async fn open_edits(&self) -> Result<(EditSender, EditReceiver)> {
        let (outbox, messages) = Outbox::new();
        let responses = answer(self.client.world_service().stream_edits(ReceiverStream::new(messages)).await)?;
        let receiver = EditReceiver { responses, answered: 0, _world: self.clone() };
        Ok((EditSender { outbox, world: self.clone() }, receiver))
    }
}

/// Sends edits without waiting for their answers. Dropping it ends the stream once they are all answered.
#[derive(Debug)]
pub struct EditSender {
    pub(super) outbox: Outbox<v1::StreamEditsRequest>,
    world: World,
}

impl EditSender {
    /// Sends an edit, and returns its sequence number, from 1.
    pub async fn send(&mut self, edit: impl Into<Edit>) -> Result<u64> {
        let request = self.world.prepare_edit(edit.into()).await?;
        self.send_prepared(request).await
    }

    pub(super) async fn send_prepared(&mut self, request: v1::EditRequest) -> Result<u64> {
        self.outbox.send(|_| v1::StreamEditsRequest { edit: Some(request) }).await
    }
}

/// Receives one answer for each edit, in order.
#[derive(Debug)]
pub struct EditReceiver {
    responses: Streaming<v1::StreamEditsResponse>,
    answered: u64,
    /// Keeps a private server alive.
    _world: World,
}

impl EditReceiver {
    /// The next answer, or `None` once the stream has ended in good order. It is cancel-safe.
    ///
    /// After an error with a [`refused_sequence`](Error::refused_sequence) the stream lives on.
    pub async fn next(&mut self) -> Result<Option<v1::EditResponse>> {
        let Some(response) = self.responses.message().await? else { return Ok(None) };
        self.answered += 1;
        match response.kind {
            Some(Kind::Applied(applied)) => Ok(Some(applied)),
            Some(Kind::Failure(failure)) => Err(Error::refusal(self.answered, failure)),
            None => Err(Error::protocol("an edit was neither applied nor refused")),
        }
    }

    /// The sequence number of the last edit answered.
    pub fn sequence(&self) -> u64 {
        self.answered
    }
}
