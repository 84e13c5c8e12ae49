//! Snapshots, and a local copy of a world that keeps up with it.

use std::ops::Deref;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use oriel_proto::v1;
use tonic::Code;

use crate::client::answer;
use crate::{Change, Content, Error, Result, Watch, World};

/// The ops that rebuild one revision of a world: settings and assets first, then parents before children.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Snapshot {
    /// The revision that the ops rebuild.
    pub revision: u64,
    /// The ops. Large buffers in them are the names of blobs.
    pub ops: Vec<v1::Op>,
}

impl Snapshot {
    /// What the ops add up to.
    pub fn into_content(self) -> Result<Content> {
        let mut content = Content::default();
        content.apply(self.ops)?;
        Ok(content)
    }
}

impl World {
    /// Reads the whole world at one revision.
    pub async fn snapshot(&self) -> Result<Snapshot> {
        let call = || async {
            let request = v1::SnapshotRequest { world: self.name() };
            let mut parts = answer(self.client.world_service().snapshot(request).await)?;
            let mut snapshot = Snapshot::default();
            while let Some(part) = parts.message().await? {
                if part.world_uid != *self.uid {
                    let message = format!("world {:?} was deleted, and another has its id", self.id);
                    return Err(Error::local(Code::FailedPrecondition, message));
                }
                snapshot.revision = part.revision;
                snapshot.ops.extend(part.ops);
            }
            Ok(snapshot)
        };
        self.client.retry(call).await
    }

    /// Makes a local copy of the world, which can follow its edits.
    pub async fn mirror(&self) -> Result<Mirror> {
        let snapshot = self.snapshot().await?;
        let watch = self.watch(snapshot.revision).await?;
        Ok(Mirror { world: self.clone(), content: snapshot.into_content()?, watch, reloading: None })
    }
}

/// A local copy of a world. It dereferences to its [`Content`], which changes only inside [`next`](Self::next).
pub struct Mirror {
    world: World,
    content: Content,
    watch: Watch,
    reloading: Option<BoxFuture<'static, Result<Mirror>>>,
}

/// How a [`Mirror`] changed.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum MirrorEvent {
    /// The mirror applied this edit.
    Edited(Change),
    /// The mirror had fallen too far behind, and took a new snapshot. Anything may have changed.
    Reloaded,
}

impl Mirror {
    /// What the world holds at [`revision`](Self::revision).
    pub fn content(&self) -> &Content {
        &self.content
    }

    /// The revision that it shows.
    pub fn revision(&self) -> u64 {
        self.watch.revision()
    }

    /// Waits for the world's next edit and applies it, through lost connections and restarts. It is cancel-safe.
    pub async fn next(&mut self) -> Result<MirrorEvent> {
        loop {
            if let Some(reloading) = &mut self.reloading {
                let reloaded = reloading.await;
                self.reloading = None;
                *self = reloaded?;
                return Ok(MirrorEvent::Reloaded);
            }
            match self.watch.next().await {
                Ok(change) => {
                    self.content.apply(change.ops.iter().cloned())?;
                    return Ok(MirrorEvent::Edited(change));
                }
                Err(error) if error.code() == Code::OutOfRange => {
                    let world = self.world.clone();
                    self.reloading = Some(async move { world.mirror().await }.boxed());
                }
                Err(error) => return Err(error),
            }
        }
    }

    /// Follows the world until it shows at least this revision, such as the one that an edit was answered with.
    pub async fn catch_up(&mut self, revision: u64) -> Result<()> {
        while self.revision() < revision {
            self.next().await?;
        }
        Ok(())
    }
}

impl Deref for Mirror {
    type Target = Content;

    fn deref(&self) -> &Content {
        &self.content
    }
}
