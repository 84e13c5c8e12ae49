//! A disk that fails at a chosen moment.

use std::io::{self, ErrorKind};

use parking_lot::Mutex;
use redb::{BackendError, Database, StorageBackend};

use super::*;

#[derive(Debug, Default)]
struct DiskState {
    bytes: Vec<u8>,
    /// How many more writes and changes of length succeed.
    writes_left: Option<u32>,
    sync_fails: bool,
    /// The bytes written since the last sync, and the most that there have been.
    unsynced: usize,
    most_unsynced: usize,
}

#[derive(Clone, Debug, Default)]
struct FailingDisk(Arc<Mutex<DiskState>>);

impl FailingDisk {
    fn open(&self) -> (Opened, Vec<Journal>) {
        let backend = self.clone();
        let opener = move || Ok(Database::builder().create_with_backend(backend.clone())?);
        open_on(Disk::with_opener(Box::new(opener)).unwrap())
    }

    fn change(&self, change: impl FnOnce(&mut Vec<u8>)) -> Result<(), BackendError> {
        let mut state = self.0.lock();
        if let Some(left) = &mut state.writes_left {
            *left = left.checked_sub(1).ok_or(io::Error::from(ErrorKind::StorageFull))?;
        }
        change(&mut state.bytes);
        Ok(())
    }
}

impl StorageBackend for FailingDisk {
    fn len(&self) -> Result<u64, BackendError> {
        Ok(self.0.lock().bytes.len() as u64)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        out.copy_from_slice(&self.0.lock().bytes[offset as usize..][..out.len()]);
        Ok(())
    }

    fn set_len(&self, len: u64) -> Result<(), BackendError> {
        self.change(|bytes| bytes.resize(len as usize, 0))
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        let mut state = self.0.lock();
        state.most_unsynced = std::mem::take(&mut state.unsynced).max(state.most_unsynced);
        if state.sync_fails { Err(io::Error::other("the cable came loose").into()) } else { Ok(()) }
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        self.0.lock().unsynced += data.len();
        self.change(|bytes| bytes[offset as usize..][..data.len()].copy_from_slice(data))
    }
}

/// Fails each write of `attempt` in turn. Whatever was acknowledged, before or after, must be what a restart finds.
fn fail_at_every_write(attempt: impl Fn(&mut Journal) -> Result<(), Error>) {
    let kept = blob(1, 5000);
    for writes in 0.. {
        let disk = FailingDisk::default();
        let mut journal = disk.open().0.create_world("w", "", true).unwrap();
        append_blobs(&mut journal, std::slice::from_ref(&kept), &[]).unwrap();
        append(&mut journal, 2, "before").unwrap();
        disk.0.lock().writes_left = Some(writes);
        let Err(error) = attempt(&mut journal) else {
            assert!(writes > 2, "the attempt wrote next to nothing");
            return;
        };
        assert!(error.is_full(), "{error}");
        assert_eq!(journal.answer("failed"), None);
        disk.0.lock().writes_left = None;
        append(&mut journal, 3, "after").unwrap();
        drop(journal);

        let (store, mut journals) = disk.open();
        assert_eq!(replayed(&mut journals[0]), (3, vec![spawn("before"), spawn("after")]), "after {writes} writes");
        assert_eq!(store.blobs().get("w", kept.0).unwrap().as_ref(), Some(&kept.1));
    }
}

#[test]
fn a_full_disk_fails_an_edit_whole_and_the_next_succeeds() {
    fail_at_every_write(|journal| {
        let (response, ops, made_blobs) = (&response(3), &[spawn("failed")], &[blob(2, 200_000), blob(3, 10)]);
        commit(journal, Commit { request_id: "failed", made_blobs, ..Commit::new(response, ops) })
    });
}

/// A sync ends each transaction, so the most that was written between two is what another world can wait for.
#[test]
fn a_long_edit_is_written_in_short_transactions_and_replayed_until_a_checkpoint_frees_it() {
    let disk = FailingDisk::default();
    let mut journal = disk.open().0.create_world("w", "", true).unwrap();
    let ops: Vec<_> = (0..40_000).map(|index| spawn(&format!("{index:1000}"))).collect();
    commit(&mut journal, Commit { request_id: "long", ..Commit::new(&response(1), &ops) }).unwrap();
    let longest = disk.0.lock().most_unsynced;
    assert!(longest < 10 << 20, "{longest} bytes in one transaction");
    drop(journal);

    let much_later = 2 * crate::backend::LEASE;
    let (store, mut journals) = disk.open();
    store.blobs().collect(much_later).unwrap();
    assert!(replayed(&mut journals[0]) == (1, ops));
    journals[0].checkpoint(1, [spawn("left")].into_iter(), []).unwrap();
    store.blobs().collect(much_later).unwrap();
    assert_eq!(rows_and_chunks(&store), (1, 1));
    drop((store, journals));

    let (_, mut journals) = disk.open();
    assert_eq!(replayed(&mut journals[0]), (1, vec![spawn("left")]));
    assert_eq!(journals[0].answer("long"), Some(response(1)));
}

#[test]
fn a_full_disk_fails_a_checkpoint_and_the_log_stands() {
    fail_at_every_write(|journal| journal.checkpoint(2, [spawn("failed")].into_iter(), []));
}

#[test]
fn a_full_disk_fails_a_version_and_the_world_stands() {
    fail_at_every_write(|journal| {
        let saved = journal.save_version(v1::Version::default(), [spawn("failed")].into_iter(), []);
        assert_eq!(journal.versions().len(), usize::from(saved.is_ok()));
        saved
    });
}

#[test]
fn a_full_disk_fails_a_deletion_and_the_world_stands() {
    fail_at_every_write(Journal::delete);
}

#[test]
fn a_full_disk_does_not_have_a_large_store_reopened_for_each_refusal_and_a_deletion_ends_that() {
    let (disk, opens) = (FailingDisk::default(), Arc::new(Mutex::new(0)));
    let (backend, counted) = (disk.clone(), opens.clone());
    let opener = move || {
        *counted.lock() += 1;
        std::thread::sleep(Duration::from_millis(300));
        Ok(Database::builder().create_with_backend(backend.clone())?)
    };
    let (store, _) = open_on(Disk::with_opener(Box::new(opener)).unwrap());
    let [mut kept, mut deleted] = ["kept", "deleted"].map(|name| store.create_world(name, "", true).unwrap());
    disk.0.lock().writes_left = Some(0);
    (0..20).for_each(|_| assert!(append(&mut kept, 1, "refused").unwrap_err().is_full()));
    assert_eq!(*opens.lock(), 2);
    disk.0.lock().writes_left = None;
    deleted.delete().unwrap();
    append(&mut kept, 1, "taken").unwrap();
}

#[test]
fn nothing_more_is_acknowledged_once_a_failed_write_turns_out_to_have_landed() {
    let disk = FailingDisk::default();
    let mut journal = disk.open().0.create_world("w", "", true).unwrap();
    append(&mut journal, 1, "before").unwrap();
    disk.0.lock().sync_fails = true;
    assert!(matches!(journal.delete(), Err(Error::Failed(_))));
    disk.0.lock().sync_fails = false;
    assert!(matches!(append(&mut journal, 2, "after"), Err(Error::Diverged)));
}

#[test]
fn a_run_that_a_crash_cut_short_is_collected() {
    let disk = FailingDisk::default();
    let (store, _) = disk.open();
    let chunks = std::iter::repeat_n(Bytes::from_static(b"chunk"), 3);
    store.disk.write_run(5, chunks, |_, _| Box::new(|_| Ok(()))).unwrap();
    drop(store);
    let (store, _) = disk.open();
    store.blobs().put("", blob(1, 10).1).unwrap();
    assert_eq!(rows_and_chunks(&store), (0, 4));
    store.blobs().collect(Duration::ZERO).unwrap();
    assert_eq!(rows_and_chunks(&store), (0, 1));
}
