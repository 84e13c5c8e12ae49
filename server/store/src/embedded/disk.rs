//! The database: group commit, and recovery from a failed write.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use bytes::Bytes;
use parking_lot::{Mutex, RwLock};
use redb::{Database, ReadTransaction, ReadableDatabase, ReadableTable, WriteTransaction};

use super::acknowledged::Acknowledged;
use super::folder::{Folder, unopened};
use super::pause::Pause;
use super::reserve::Reserve;
use super::schema::{self, CHUNKS, TRANSACTIONS, VERSIONS};
use crate::error::Error;

/// Worlds are read once and then live in memory, so the cache need hold little more than the branches of the trees.
const CACHE_BYTES: usize = 2 << 20;
/// How much of a run one transaction writes, and so how long it can keep an edit waiting.
const CHUNKS_PER_TRANSACTION: usize = 8;

pub(crate) type Update = Box<dyn FnOnce(&WriteTransaction) -> Result<(), redb::Error> + Send>;
pub(crate) type Opener = Box<dyn Fn() -> Result<Database, redb::Error> + Send + Sync>;
type SharedOutcome = Arc<OnceLock<Result<(), Error>>>;

pub(crate) struct Disk {
    /// `None` after a failure, until it is next needed: redb refuses all work until it has been reopened.
    database: RwLock<Option<Database>>,
    opener: Opener,
    reserve: Option<Reserve>,
    acknowledged: Option<Acknowledged>,
    pause: Mutex<Pause>,
    /// Whether the last write, or a read since, failed for another cause than a lack of room.
    has_failed: AtomicBool,
    /// The changes that wait to be written, at most one for each blocked thread.
    waiting: Mutex<Vec<(Update, SharedOutcome)>>,
    /// The number of transactions so far. Whoever holds it writes for all who wait.
    transactions: Mutex<u64>,
    /// Runs that nothing names any more.
    garbage: Mutex<Vec<u64>>,
}

impl Disk {
    pub fn open(path: &Path) -> Result<Self, Error> {
        let folder = Arc::new(Folder::claim(path)?);
        let claimed = folder.clone();
        let opener = move || {
            let mut builder = Database::builder();
            let database =
                builder.set_cache_size(CACHE_BYTES).set_check_integrity_on_open(true).create(folder.database())?;
            folder.sync()?;
            Ok(database)
        };
        let disk = Self::with_opener(Box::new(opener)).map_err(|error| unopened(path, error))?;
        let acknowledged = Acknowledged::check(path, *disk.transactions.lock());
        let acknowledged = Some(acknowledged.map_err(|error| unopened(path, error))?);
        claimed.mark_current().map_err(|error| unopened(path, error))?;
        let reserve = Reserve::in_folder(path);
        reserve.fill();
        Ok(Self { reserve: Some(reserve), acknowledged, ..disk })
    }

    pub fn with_opener(opener: Opener) -> Result<Self, redb::Error> {
        let database = opener()?;
        let saved = match database.begin_read()?.open_table(TRANSACTIONS) {
            Err(redb::TableError::TableDoesNotExist(_)) => None,
            table => table?.get(())?.map(|count| count.value()),
        };
        // This is the newest table, which a database of format 1 lacks.
        if database.begin_read()?.open_table(VERSIONS).is_err() {
            let transaction = database.begin_write()?;
            transaction.open_table(TRANSACTIONS)?.insert((), saved.unwrap_or(0))?;
            schema::create_tables(&transaction)?;
            transaction.commit()?;
        }
        Ok(Self {
            database: RwLock::new(Some(database)),
            opener,
            reserve: None,
            acknowledged: None,
            pause: Mutex::default(),
            has_failed: AtomicBool::new(false),
            waiting: Mutex::default(),
            transactions: Mutex::new(saved.unwrap_or(0)),
            garbage: Mutex::default(),
        })
    }

    pub fn read<T>(&self, mut read: impl FnMut(&ReadTransaction) -> Result<T, redb::Error>) -> Result<T, Error> {
        let mut attempt = || self.with_database(|database| read(&database.begin_read()?));
        let outcome = match attempt() {
            // A write failed meanwhile. Wait for its thread to close the database, and let no other begin.
            Err(redb::Error::PreviousIo) => {
                let _writer = self.transactions.lock();
                *self.database.write() = None;
                attempt()
            }
            result => result,
        };
        outcome
            .map_err(Error::from)
            .inspect_err(|error| _ = self.has_failed.fetch_or(!error.is_full(), Ordering::Relaxed))
    }

    /// After a failure, finds out with an empty write whether the disk works again.
    pub fn check(&self) -> Result<(), Error> {
        if !self.has_failed.load(Ordering::Relaxed) {
            return Ok(());
        }
        self.write_at_once(|_| Ok(())).or_else(|error| if error.is_full() { Ok(()) } else { Err(error) })
    }

    /// Makes `change` durable, in one transaction with those of the other threads that wait.
    pub fn write(
        &self,
        change: impl FnOnce(&WriteTransaction) -> Result<(), redb::Error> + Send + 'static,
    ) -> Result<(), Error> {
        self.pause.lock().check(Instant::now())?;
        self.write_at_once(change)
    }

    fn write_at_once(
        &self,
        change: impl FnOnce(&WriteTransaction) -> Result<(), redb::Error> + Send + 'static,
    ) -> Result<(), Error> {
        let outcome = SharedOutcome::default();
        self.waiting.lock().push((Box::new(change), outcome.clone()));
        let mut transactions = self.transactions.lock();
        if outcome.get().is_none() {
            let (changes, outcomes): (Vec<_>, Vec<_>) = std::mem::take(&mut *self.waiting.lock()).into_iter().unzip();
            let (started, result) = (Instant::now(), self.commit(changes, &mut transactions));
            self.pause.lock().note(&result, started.elapsed(), Instant::now());
            self.has_failed.store(result.as_ref().is_err_and(|error| !error.is_full()), Ordering::Relaxed);
            for outcome in outcomes {
                outcome.get_or_init(|| result.clone());
            }
        }
        outcome.get().cloned().unwrap_or_else(|| Err(Error::Failed("the thread that was writing panicked".into())))
    }

    /// A [`write`](Self::write) that frees room, and so is always tried and may use the reserve.
    pub fn remove(
        &self,
        change: impl FnOnce(&WriteTransaction) -> Result<(), redb::Error> + Clone + Send + 'static,
    ) -> Result<(), Error> {
        match (self.write_at_once(change.clone()), &self.reserve) {
            (Err(Error::DiskFull(_)), Some(reserve)) => reserve.lend(|| self.write_at_once(change)),
            (result, _) => result,
        }
    }

    fn commit(&self, changes: Vec<Update>, transactions: &mut u64) -> Result<(), Error> {
        let committed = self.with_database(|database| {
            let transaction = database.begin_write()?;
            let before =
                transaction.open_table(TRANSACTIONS)?.insert((), *transactions + 1)?.map(|count| count.value());
            if before != Some(*transactions) {
                return Ok(false);
            }
            changes.into_iter().try_for_each(|change| change(&transaction))?;
            transaction.commit()?;
            Ok(true)
        });
        match committed {
            Ok(true) => {
                *transactions += 1;
                self.acknowledged.iter().for_each(|acknowledged| acknowledged.note(*transactions));
                Ok(())
            }
            Ok(false) => Err(Error::Diverged),
            Err(error) => {
                tracing::error!(%error, "a write to the store failed");
                *self.database.write() = None;
                Err(error.into())
            }
        }
    }

    fn with_database<T>(&self, work: impl FnOnce(&Database) -> Result<T, redb::Error>) -> Result<T, redb::Error> {
        loop {
            if let Some(database) = &*self.database.read() {
                return work(database);
            }
            let mut database = self.database.write();
            if database.is_none() {
                *database = Some((self.opener)()?);
            }
        }
    }

    /// Writes `chunks` as a run. The last transaction also makes the change that `finish` returns, given the number
    /// of chunks and of bytes, which must name the run. On failure the run is removed.
    pub fn write_run(
        &self,
        run: u64,
        chunks: impl Iterator<Item = Bytes>,
        finish: impl FnOnce(u64, u64) -> Update,
    ) -> Result<(), Error> {
        let mut chunks = (0..).zip(chunks).peekable();
        let (mut count, mut bytes) = (0, 0);
        let written = loop {
            let batch: Vec<(u64, Bytes)> = chunks.by_ref().take(CHUNKS_PER_TRANSACTION).collect();
            count += batch.len() as u64;
            bytes += batch.iter().map(|(_, chunk)| chunk.len() as u64).sum::<u64>();
            if chunks.peek().is_none() {
                let finish = finish(count, bytes);
                break self
                    .write(move |transaction| insert(transaction, run, &batch).and_then(|()| finish(transaction)));
            }
            if let Err(error) = self.write(move |transaction| insert(transaction, run, &batch)) {
                break Err(error);
            }
        };
        if written.is_err() && count > CHUNKS_PER_TRANSACTION as u64 {
            // Only then has a transaction before the one that failed left some of it behind.
            self.discard([run]);
            // The room is needed now. If this fails too, the next collection tries again.
            let _ = self.sweep();
        }
        written
    }

    pub fn read_chunk(&self, run: u64, index: u64) -> Result<Bytes, Error> {
        self.read(|transaction| match transaction.open_table(CHUNKS)?.get((run, index))? {
            Some(chunk) => Ok(Bytes::copy_from_slice(chunk.value())),
            None => Err(redb::Error::Corrupted(format!("chunk {index} of run {run} is missing"))),
        })
    }

    /// Marks runs for the next sweep.
    pub fn discard(&self, runs: impl IntoIterator<Item = u64>) {
        self.garbage.lock().extend(runs);
    }

    pub fn sweep(&self) -> Result<(), Error> {
        let runs = std::mem::take(&mut *self.garbage.lock());
        if runs.is_empty() {
            return Ok(());
        }
        let removed = runs.clone();
        self.remove(move |transaction| removed.into_iter().try_for_each(|run| schema::remove_run(transaction, run)))
            .inspect_err(|_| self.discard(runs))
    }
}

fn insert(transaction: &WriteTransaction, run: u64, chunks: &[(u64, Bytes)]) -> Result<(), redb::Error> {
    let mut table = transaction.open_table(CHUNKS)?;
    for (index, chunk) in chunks {
        table.insert((run, *index), &chunk[..])?;
    }
    Ok(())
}
