//! The pools of connections, and the bridge from blocking calls to the driver.

use std::error::Error as _;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use deadpool_postgres::{Manager, Object, Pool, PoolError};
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::watch;
use tokio::time::timeout;
use tokio_postgres::Row;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::ToSql;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::url::DatabaseUrl;
use crate::error::Error;

/// The longest that a statement may take. A database that is away is noticed sooner, by the monitor.
const STATEMENT_TIMEOUT: Duration = Duration::from_secs(10);
/// How often a connection that holds a lock shows that its node still runs. It is well within the session's idle time.
const HEARTBEAT_PERIOD: Duration = Duration::from_millis(500);
const IDLE_CONNECTION_TTL: Duration = Duration::from_secs(30);

pub(super) type Parameters<'a> = &'a [&'a (dyn ToSql + Sync)];

/// Which pool a statement uses. They are apart so that neither locks nor bulk data hold up the rest, and so that
/// whoever holds a lock can always get a second connection.
#[derive(Clone, Copy)]
pub(super) enum Traffic {
    Locks,
    Small,
    Bulk,
}

/// The size of the pool for each kind of [`Traffic`]. With the monitor's, a node has at most 13 connections.
const POOL_SIZES: [usize; 3] = [6, 4, 2];

pub(super) struct Connections {
    pub runtime: Handle,
    pools: Vec<Pool>,
    /// Why the database is away, while it is.
    outage: watch::Sender<Option<Error>>,
    /// The sessions that hold a lock.
    holders: Mutex<Vec<Weak<Session>>>,
}

impl Connections {
    pub fn new(url: &DatabaseUrl, tls: &MakeRustlsConnect, runtime: Handle) -> Result<Self, Error> {
        // The latest connection is used first, so that those which a burst opened fall idle.
        let pool = |size| {
            let builder = Pool::builder(Manager::new((*url.config).clone(), tls.clone())).max_size(size);
            builder.queue_mode(deadpool::managed::QueueMode::Lifo).build()
        };
        let pools = POOL_SIZES.into_iter().map(pool).collect::<Result<_, _>>();
        let pools = pools.map_err(|error| Error::Failed(error.to_string()))?;
        Ok(Self { runtime, pools, outage: watch::Sender::new(None), holders: Mutex::default() })
    }

    pub fn check(&self) -> Result<(), Error> {
        self.outage.borrow().clone().map_or(Ok(()), Err)
    }

    /// An outage fails every statement at once, also those under way.
    pub fn set_outage(&self, outage: Option<Error>) {
        self.outage.send_replace(outage);
        self.close_idle(Duration::ZERO);
    }

    fn close_idle(&self, ttl: Duration) {
        self.pools.iter().for_each(|pool| _ = pool.retain(|_, metrics| metrics.last_used() < ttl));
    }

    /// Blocks on `work`, which is dropped if it takes too long or the database goes away.
    pub fn wait<T>(&self, work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        let mut outage = self.outage.subscribe();
        self.runtime.block_on(async {
            tokio::select! {
                biased;
                Ok(outage) = outage.wait_for(Option::is_some) => Err(outage.clone().unwrap_or_else(no_answer)),
                outcome = timeout(STATEMENT_TIMEOUT, work) => outcome.unwrap_or_else(|_| Err(no_answer())),
            }
        })
    }

    pub async fn session(&self, traffic: Traffic) -> Result<Session, Error> {
        match self.pools[traffic as usize].get().await {
            Ok(client) => Ok(Session { client: Some(client), is_reusable: AtomicBool::new(false) }),
            Err(PoolError::Backend(error)) => Err(Error::Unavailable(describe(&error))),
            Err(error) => Err(Error::Unavailable(error.to_string())),
        }
    }

    /// Runs a statement as a transaction of its own.
    pub fn query(&self, traffic: Traffic, statement: &str, parameters: Parameters) -> Result<Vec<Row>, Error> {
        self.wait(async {
            let session = self.session(traffic).await?;
            session.query(statement, parameters).await.inspect(|_| session.mark_reusable())
        })
    }

    /// Runs a statement that only reads. It is tried again, since a pooled connection may have died unnoticed.
    pub fn read(&self, traffic: Traffic, statement: &str, parameters: Parameters) -> Result<Vec<Row>, Error> {
        self.query(traffic, statement, parameters).or_else(|error| {
            if !error.is_transient() {
                return Err(error);
            }
            self.close_idle(Duration::ZERO);
            self.query(traffic, statement, parameters)
        })
    }

    /// Keeps a session from timing out in its transaction, for as long as it lives and this process runs.
    pub fn keep_alive(&self, session: Session) -> Arc<Session> {
        let session = Arc::new(session);
        self.holders.lock().push(Arc::downgrade(&session));
        session
    }

    /// Sends heartbeats and closes idle connections, for as long as it is polled.
    pub async fn maintain(self: Arc<Self>) {
        loop {
            tokio::time::sleep(HEARTBEAT_PERIOD).await;
            self.close_idle(IDLE_CONNECTION_TTL);
            self.holders.lock().retain(|session| {
                let beat = |session: Arc<Session>| async move { session.query("SELECT", &[]).await.map(drop) };
                session.upgrade().map(|session| tokio::spawn(timeout(STATEMENT_TIMEOUT, beat(session)))).is_some()
            });
        }
    }
}

/// A connection out of a pool. It goes back only if it is known to be outside any statement and transaction.
pub(super) struct Session {
    client: Option<Object>,
    is_reusable: AtomicBool,
}

impl Session {
    pub async fn query(&self, statement: &str, parameters: Parameters<'_>) -> Result<Vec<Row>, Error> {
        Ok(self.client().query(&self.client().prepare_cached(statement).await?, parameters).await?)
    }

    /// Sends a statement between two others without waiting for their answers, which saves a round trip for each.
    pub async fn query_between(
        &self,
        [before, after]: [Option<&str>; 2],
        statement: &str,
        parameters: Parameters<'_>,
    ) -> Result<Vec<Row>, tokio_postgres::Error> {
        let client = self.client();
        let statement = client.prepare_cached(statement).await?;
        let run = async |text| if let Some(text) = text { client.batch_execute(text).await } else { Ok(()) };
        // Each is sent when it is first polled, which `biased` makes happen in this order.
        Ok(tokio::try_join!(biased; run(before), client.query(&statement, parameters), run(after))?.1)
    }

    fn client(&self) -> &Object {
        self.client.as_ref().expect("only a drop takes it")
    }

    pub fn mark_reusable(&self) {
        self.is_reusable.store(true, Ordering::Relaxed);
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if !*self.is_reusable.get_mut() {
            drop(self.client.take().map(Object::take));
        }
    }
}

pub(super) fn no_answer() -> Error {
    Error::Unavailable("it did not answer in time".into())
}

pub(super) fn describe(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(refusal), _) => refusal.message().to_owned(),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}

/// The classes of SQLSTATE that pass: connections, the state of a transaction (a timeout, or a primary that has become
/// a standby), deadlocks, resources, locks, and shutdowns.
const TRANSIENT_CLASSES: [&str; 6] = ["08", "25", "40", "53", "55", "57"];

impl From<tokio_postgres::Error> for Error {
    fn from(error: tokio_postgres::Error) -> Self {
        let cause = describe(&error);
        match error.code() {
            Some(&SqlState::DISK_FULL) => Self::DiskFull(cause),
            Some(state) if !TRANSIENT_CLASSES.iter().any(|class| state.code().starts_with(class)) => {
                Self::Failed(cause)
            }
            _ => Self::Unavailable(cause),
        }
    }
}
