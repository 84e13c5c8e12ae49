//! One connection that tells other nodes of this one's writes, hears of theirs, and finds out whether the database is
//! there.
//!
//! Notifications only make following quick. They are sent after the commit, since a transaction that notifies holds a
//! lock on the whole database while it commits. Those that get lost are made up for by polling the heads.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Notify, watch};
use tokio::time::{MissedTickBehavior, interval, sleep, timeout};
use tokio_postgres::{AsyncMessage, Client, Statement};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::connections::{Connections, describe, no_answer};
use super::schema::check_version;
use super::url::DatabaseUrl;
use crate::error::Error;

const POLL_PERIOD: Duration = Duration::from_secs(1);
/// A database that leaves this connection waiting for so long is away.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(3);
const RECONNECT_PAUSE: Duration = Duration::from_millis(250);
/// The writes of this long share one round of notifications, which bounds what a node costs all listeners.
const NOTIFY_PAUSE: Duration = Duration::from_millis(3);
/// Each world has a channel, so that a node is sent only what it follows.
const CHANNEL_PREFIX: &str = "oriel_";

const POLL: &str = "SELECT version, ARRAY(
    SELECT coalesce(stamp + edition, 0) FROM unnest($1::bigint[]) WITH ORDINALITY AS followed (key, place)
    LEFT JOIN oriel.worlds USING (key) ORDER BY place
) FROM oriel.format";
/// A notification wakes every session that listens to anything, so a world that no other node follows gets none.
const NOTIFY: &str = "SELECT pg_notify($1 || key, '') FROM unnest($2::bigint[]) AS key
    WHERE EXISTS (SELECT FROM oriel.followers WHERE world = key AND process <> pg_backend_pid())";

#[derive(Default)]
pub(super) struct Monitor {
    /// The signal of each followed world, by the world's key.
    subscriptions: Mutex<BTreeMap<i64, watch::Sender<()>>>,
    written: Mutex<BTreeSet<i64>>,
    has_work: Notify,
}

/// The state of one connection.
struct Listener {
    client: Client,
    poll: Statement,
    notify: Statement,
    /// The worlds that it listens to, each with a digest of its head at the last poll.
    heads: BTreeMap<i64, Option<i64>>,
}

impl Monitor {
    pub fn subscribe(&self, world: i64) -> watch::Receiver<()> {
        let mut changes = self.subscriptions.lock().entry(world).or_insert_with(|| watch::Sender::new(())).subscribe();
        // The world may have been written since it was read.
        changes.mark_changed();
        self.has_work.notify_one();
        changes
    }

    /// Tells the other nodes that a world has been written.
    pub fn announce(&self, world: i64) {
        self.written.lock().insert(world);
        self.has_work.notify_one();
    }

    fn signal(&self, world: i64) {
        self.subscriptions.lock().get(&world).inspect(|subscribers| subscribers.send_replace(()));
    }

    /// Keeps connected for as long as it is polled.
    pub async fn run(self: Arc<Self>, url: DatabaseUrl, tls: MakeRustlsConnect, connections: Arc<Connections>) {
        loop {
            let mut has_worked = false;
            let Err(error) = self.listen(&url, &tls, &connections, &mut has_worked).await;
            // One connection that breaks is no outage, unless the next cannot be made.
            if has_worked && matches!(&error, Disconnect::Closed(_)) {
                continue;
            }
            let (Disconnect::Closed(error) | Disconnect::Refused(error)) = error;
            connections.set_outage(Some(error));
            self.subscriptions.lock().values().for_each(|subscribers| subscribers.send_replace(()));
            sleep(RECONNECT_PAUSE).await;
        }
    }

    async fn listen(
        &self,
        url: &DatabaseUrl,
        tls: &MakeRustlsConnect,
        connections: &Connections,
        has_worked: &mut bool,
    ) -> Result<std::convert::Infallible, Disconnect> {
        let connected = timeout(url.connect_timeout(), url.config.connect(tls.clone())).await;
        let (client, mut connection) = connected.map_err(|_| Disconnect::Refused(no_answer()))??;
        let own_process = std::sync::OnceLock::new();
        let receive = async {
            while let Some(message) = std::future::poll_fn(|context| connection.poll_message(context)).await {
                if let AsyncMessage::Notification(notification) = message?
                    && own_process.get() != Some(&notification.process_id())
                    && let Some(Ok(world)) = notification.channel().strip_prefix(CHANNEL_PREFIX).map(str::parse)
                {
                    self.signal(world);
                }
            }
            Err(Disconnect::Closed(Error::Unavailable("it closed the connection".into())))
        };
        let send = async {
            let mut listener = promptly(async {
                // Nothing that this connection writes outlasts it, so it need wait for no disk and no standby.
                client.batch_execute("SET synchronous_commit = off").await?;
                let process: i32 = client.query_one("SELECT pg_backend_pid()", &[]).await?.try_get(0)?;
                own_process.get_or_init(|| process);
                let (poll, notify) = (client.prepare(POLL).await?, client.prepare(NOTIFY).await?);
                let mut listener = Listener { client, poll, notify, heads: BTreeMap::new() };
                self.send_due(&mut listener, true).await.map(|()| listener)
            })
            .await?;
            *has_worked = true;
            connections.set_outage(None);
            let mut polls = interval(POLL_PERIOD);
            polls.set_missed_tick_behavior(MissedTickBehavior::Delay);
            loop {
                let is_poll_due = tokio::select! {
                    _ = polls.tick() => true,
                    () = self.has_work.notified() => false,
                };
                promptly(self.send_due(&mut listener, is_poll_due)).await?;
                sleep(NOTIFY_PAUSE).await;
            }
        };
        tokio::select! {
            lost = receive => lost,
            lost = send => lost,
        }
    }

    /// It takes time in proportion to the worlds that the node follows.
    async fn send_due(&self, listener: &mut Listener, is_poll_due: bool) -> Result<(), Disconnect> {
        let written = Vec::from_iter(std::mem::take(&mut *self.written.lock()));
        if !written.is_empty() {
            listener.client.execute(&listener.notify, &[&CHANNEL_PREFIX, &written]).await?;
        }
        let commands = self.update_channels(&mut listener.heads);
        if !commands.is_empty() {
            listener.client.batch_execute(&commands).await?;
        } else if !is_poll_due {
            return Ok(());
        }
        let row = listener.client.query_one(&listener.poll, &[&Vec::from_iter(listener.heads.keys())]).await?;
        check_version(row.try_get(0)?).map_err(Disconnect::Refused)?;
        for ((&world, known), head) in listener.heads.iter_mut().zip(row.try_get::<_, Vec<i64>>(1)?) {
            if known.replace(head) != Some(head) {
                self.signal(world);
            }
        }
        Ok(())
    }

    /// Makes `heads` list the worlds that have subscribers, and returns the commands that do the same to the channels.
    fn update_channels(&self, heads: &mut BTreeMap<i64, Option<i64>>) -> String {
        let mut subscriptions = self.subscriptions.lock();
        subscriptions.retain(|_, subscribers| !subscribers.is_closed());
        let dropped = heads.extract_if(.., |world, _| !subscriptions.contains_key(world));
        let unfollow = |(world, _)| {
            format!(
                "UNLISTEN {CHANNEL_PREFIX}{world};
                 DELETE FROM oriel.followers WHERE world = {world} AND process = pg_backend_pid();"
            )
        };
        let mut commands: String = dropped.map(unfollow).collect();
        for &world in subscriptions.keys() {
            heads.entry(world).or_insert_with(|| {
                commands += &format!(
                    "LISTEN {CHANNEL_PREFIX}{world};
                     INSERT INTO oriel.followers VALUES ({world}, pg_backend_pid()) ON CONFLICT DO NOTHING;"
                );
                None
            });
        }
        commands
    }
}

/// Why the connection was given up.
enum Disconnect {
    Closed(Error),
    /// The database is silent, or unfit for this node.
    Refused(Error),
}

impl From<tokio_postgres::Error> for Disconnect {
    fn from(error: tokio_postgres::Error) -> Self {
        Self::Closed(Error::Unavailable(describe(&error)))
    }
}

async fn promptly<T>(work: impl Future<Output = Result<T, Disconnect>>) -> Result<T, Disconnect> {
    timeout(ANSWER_TIMEOUT, work).await.unwrap_or_else(|_| Err(Disconnect::Refused(no_answer())))
}
