//! Following a world's edits.

use futures_util::FutureExt;
use oriel_proto::v1;
use tonic::Streaming;

use super::ended;
use crate::client::answer;
use crate::retry::Link;
use crate::{Error, Result, World};

impl World {
    /// Follows every edit after this revision, and resumes by itself after a lost connection.
    pub async fn watch(&self, after_revision: u64) -> Result<Watch> {
        let link = Link::new(self.client.retry(|| self.open_watch(after_revision)).await?, self.client.backoff());
        Ok(Watch { world: self.clone(), link, revision: after_revision, ops: Vec::new() })
    }

    async fn open_watch(&self, after_revision: u64) -> Result<Streaming<v1::WatchResponse>> {
        let request = v1::WatchRequest { world: self.name(), world_uid: self.uid.to_string(), after_revision };
        answer(self.client.world_service().watch(request).await)
    }
}

/// One edit of a world, whole.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Change {
    /// The revision that the edit made.
    pub revision: u64,
    /// The request id that its editor gave it.
    pub request_id: String,
    /// The author that the edit named.
    pub author: String,
    /// The plain ops that the edit came to.
    pub ops: Vec<v1::Op>,
}

/// A world's edits, in order, without gaps or repeats.
pub struct Watch {
    world: World,
    link: Link<Streaming<v1::WatchResponse>>,
    revision: u64,
    /// The parts so far of an edit that comes in several.
    ops: Vec<v1::Op>,
}

impl Watch {
    /// The revision of the last change returned.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// Waits for the next edit. It is cancel-safe.
    ///
    /// `OutOfRange` means that the server no longer has that edit. A [`Mirror`](crate::Mirror) recovers from that too.
    pub async fn next(&mut self) -> Result<Change> {
        loop {
            let open = || {
                let (world, revision) = (self.world.clone(), self.revision);
                async move { world.open_watch(revision).await }.boxed()
            };
            self.link.restore(open).await?;
            let Some(parts) = self.link.up() else { continue };
            match parts.message().await.map_err(Error::from).and_then(|part| part.ok_or_else(ended)) {
                Ok(part) if part.revision != self.revision + 1 => {
                    return Err(Error::protocol(format_args!("revision {} follows {}", part.revision, self.revision)));
                }
                Ok(part) => {
                    self.ops.extend(part.ops);
                    if !part.more {
                        self.link.delivered();
                        self.revision = part.revision;
                        let ops = std::mem::take(&mut self.ops);
                        return Ok(Change {
                            revision: part.revision,
                            request_id: part.request_id,
                            author: part.author,
                            ops,
                        });
                    }
                }
                Err(error) => {
                    self.ops.clear();
                    self.link.lose(error)?;
                }
            }
        }
    }
}
