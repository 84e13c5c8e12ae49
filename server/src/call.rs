//! What every handler has in common: who calls, until when, and how an answer or a stream of them gets back.

use std::panic::AssertUnwindSafe;
use std::pin::{Pin, pin};
use std::sync::Arc;

use futures_util::future::BoxFuture;
use futures_util::stream::BoxStream;
use futures_util::{FutureExt, StreamExt};
use tokio::sync::{OwnedSemaphorePermit, mpsc};
use tonic::{Request, Response, Status};
use tracing::Instrument;

use crate::admission::access::Grant;
use crate::admission::intake::Deadline;
use crate::admission::offload;
use crate::error::Error;
use crate::node::Node;
use crate::resources::quota::Share;
use crate::resources::render_queue::Peer;
use crate::resources::reservation::Reservation;
use crate::world::{Lease, check_uid};
use crate::worlds::WorldId;

/// How many messages a stream runs ahead of its connection.
const MESSAGES_AHEAD: usize = 4;
/// About the most that a stream of full messages holds while its client reads nothing.
const UNREAD_BYTES: u64 = 4 << 20;

/// The metadata by which tests ask for a fault, where the configuration allows it.
const FAULT_METADATA: &str = "oriel-fault";

pub(crate) type Answer<'a, T> = BoxFuture<'a, Result<Response<T>, Status>>;
pub(crate) type Messages<T> = BoxStream<'static, Result<T, Status>>;
/// Memory for a stream, or else one of the few places that need none.
pub(crate) type ReaderRoom = (Option<Reservation>, Option<OwnedSemaphorePermit>);

/// One call.
#[derive(Clone)]
pub(crate) struct Call {
    pub node: Arc<Node>,
    pub grant: Grant,
    pub peer: Peer,
    deadline: Option<Deadline>,
}

impl Call {
    /// Answers a request with `handler`, which is dropped at the deadline or when the client goes.
    pub async fn answer<In: Send, Out: Send, Handling: Future<Output = Result<Out, Error>> + Send>(
        node: Arc<Node>,
        request: Request<In>,
        handler: impl FnOnce(Self, In) -> Handling + Send,
    ) -> Result<Response<Out>, Status> {
        let (metadata, extensions, message) = request.into_parts();
        let call = Self::accept(&node, Request::from_parts(metadata, extensions, ())).await?;
        let mut answer = None;
        call.supervise(pin!(async { handler(call.clone(), message).await.map(|out| answer = Some(out)) })).await?;
        Ok(Response::new(answer.expect("work that succeeds has answered")))
    }

    /// Checks what comes before a request's message.
    async fn accept(node: &Arc<Node>, request: Request<()>) -> Result<Self, Status> {
        let call = Self {
            node: node.clone(),
            grant: Grant::of(&request)?,
            peer: request.remote_addr(),
            deadline: request.extensions().get().copied(),
        };
        let text = |key| request.metadata().get(key).and_then(|value| value.to_str().ok());
        let world = text(oriel_proto::WORLD_METADATA);
        node.worlds.name_in(world.unwrap_or_default()).map_err(|error| node.noted(error))?;
        if node.config.fault_injection {
            call.supervise(pin!(call.inject(text(FAULT_METADATA), world))).await?;
        }
        Ok(call)
    }

    /// The world with this id for a write, if the caller may use it. A `uid` that is not empty must be its own.
    pub async fn world(&self, id: &str, uid: &str) -> Result<Lease, Error> {
        let world = self.node.worlds.find(self.writable(id)?, uid).await?;
        check_uid(id, uid, &world.uid).map(|()| world)
    }

    /// The world with this id for a call that only reads, so the id may also name a version.
    pub async fn world_or_version(&self, id: &str, uid: &str) -> Result<Lease, Error> {
        match self.find(id, uid).await? {
            (world, None) => Ok(world),
            (world, Some(version)) => world.open_version(version).await,
        }
    }

    /// The world in an id, with every edit that was acknowledged before, and the name of its version if the id has one.
    pub async fn find<'a>(&self, id: &'a str, uid: &str) -> Result<(Lease, Option<&'a str>), Error> {
        let parsed = self.permitted(id)?;
        let world = self.node.worlds.find(parsed, "").await?;
        check_uid(id, uid, &world.uid).map(|()| (world, parsed.version))
    }

    /// Parses the id of a world that the caller may use, and that is no version.
    pub fn writable<'a>(&self, id: &'a str) -> Result<WorldId<'a>, Error> {
        Some(self.permitted(id)?).filter(|id| id.version.is_none()).ok_or_else(|| Error::ReadOnly(id.into()))
    }

    fn permitted<'a>(&self, id: &'a str) -> Result<WorldId<'a>, Error> {
        if id.is_empty() {
            return Err(Error::invalid("world", "is required"));
        }
        let id = self.node.worlds.parse(id)?;
        self.grant.check(id.name)?;
        Ok(id)
    }

    /// Starts a task that feeds a stream, and is dropped when the client goes, the deadline passes or the server stops.
    /// It never waits for the client to read its status, so a stalled client holds no more than a few messages.
    pub fn stream<T: Send + 'static, Feeding: Future<Output = Result<(), Error>> + Send + 'static>(
        &self,
        feed: impl FnOnce(MessageSender<T>) -> Feeding,
    ) -> Result<Messages<T>, Error> {
        let open = OpenStream::new(&self.node)?;
        let (sender, mut receiver) = mpsc::channel(MESSAGES_AHEAD);
        let feeding = feed(MessageSender(sender.clone()));
        let final_status = self.spawn(
            open,
            Box::pin(async move {
                tokio::select! {
                    biased;
                    outcome = feeding => outcome,
                    () = sender.closed() => Err(Error::Cancelled),
                }
            }),
        );
        let messages = futures_util::stream::poll_fn(move |context| receiver.poll_recv(context)).map(Ok);
        Ok(messages.chain(final_status.map(Err)).boxed())
    }

    /// Runs a stream's task until the server stops. What it returns yields the task's failure, if there is one.
    fn spawn(&self, open: OpenStream, feeding: BoxFuture<'static, Result<(), Error>>) -> BoxStream<'static, Status> {
        let call = self.clone();
        let task = async move {
            let _open = open;
            let until_stopped = async {
                tokio::select! {
                    biased;
                    outcome = feeding => outcome,
                    () = call.node.stopping.cancelled() => Err(Error::ShuttingDown),
                }
            };
            call.supervise(pin!(until_stopped)).await
        };
        let task = tokio::spawn(offload::reading(task).in_current_span());
        let failure = async move { task.await.unwrap_or_else(|_| Err(Error::ShuttingDown.into())).err() };
        failure.into_stream().filter_map(std::future::ready).boxed()
    }

    /// Makes room for a stream that holds `bytes` beside its unread messages.
    pub fn reader_room(&self, bytes: u64) -> Result<ReaderRoom, Error> {
        match Reservation::new(UNREAD_BYTES + bytes, &self.node.config.limits) {
            Ok(reservation) => Ok((Some(reservation), None)),
            Err(full) => Ok((None, Some(self.node.spare_readers.clone().try_acquire_owned().map_err(|_| full)?))),
        }
    }

    /// It is not generic, so that it is compiled once and not for each method.
    async fn supervise(
        &self,
        work: Pin<&mut (dyn Future<Output = Result<(), Error>> + Send + '_)>,
    ) -> Result<(), Status> {
        let work = AssertUnwindSafe(work).catch_unwind();
        let work = work.map(|outcome| outcome.unwrap_or_else(|panic| Err(Error::from_panic(&*panic))));
        let outcome = match self.deadline {
            Some(Deadline(at)) => tokio::time::timeout_at(at, work).await.unwrap_or(Err(Error::DeadlineExceeded)),
            None => work.await,
        };
        outcome.map_err(|error| self.node.noted(error).into())
    }

    async fn inject(&self, fault: Option<&str>, world: Option<&str>) -> Result<(), Error> {
        match (fault, world) {
            (Some("lose-device"), _) => {
                self.node.adapter.renderer().await?.gpu().into_iter().for_each(|gpu| gpu.destroy_device())
            }
            (Some("panic"), Some(world)) => {
                self.world(world, "").await?.turn::<()>(|_| panic!("an injected fault")).await?
            }
            (Some("panic"), None) => panic!("an injected fault"),
            _ => {}
        }
        Ok(())
    }
}

/// Where a stream's messages go.
pub(crate) struct MessageSender<T>(mpsc::Sender<T>);

impl<T> MessageSender<T> {
    pub async fn send(&self, message: T) -> Result<(), Error> {
        self.reserve().await.map(|room| room.send(message))
    }

    pub async fn reserve(&self) -> Result<mpsc::Permit<'_, T>, Error> {
        self.0.reserve().await.map_err(|_| Error::Cancelled)
    }
}

/// Counts against the limit on streams while it lives.
struct OpenStream {
    node: Arc<Node>,
    _share: Share,
}

impl OpenStream {
    fn new(node: &Arc<Node>) -> Result<Self, Error> {
        let share = node.streams.take(1, &node.config.limits)?;
        node.metrics.streams.inc();
        Ok(Self { node: node.clone(), _share: share })
    }
}

impl Drop for OpenStream {
    fn drop(&mut self) {
        self.node.metrics.streams.dec();
    }
}
