//! What every backend of the store must do.

use std::time::Duration;

use oriel_client::{BlobId, Bytes, v1};
use oriel_store::{Commit, Error, Journal, Store};
use tokio::task::block_in_place;

use crate::support::*;

const MINUTE: Duration = Duration::from_secs(60);

on_both_stores!(
    durable_worlds_come_back_and_are_listed_and_the_others_are_not,
    a_checkpoint_replaces_the_log_and_answers_outlive_both,
    an_emptied_world_keeps_its_revision_and_goes_on,
    blobs_and_edits_of_every_size_come_back,
    a_blob_goes_when_nothing_keeps_it,
    a_scope_sees_its_uploads_and_its_worlds_blobs_and_no_others,
    an_edit_stores_the_blobs_in_memory_that_it_names_and_fails_for_an_absent_one,
);

/// Opens the store, uses it on this thread, and closes it.
fn session<T>(storage: &Storage, work: impl FnOnce(&Store) -> T) -> T {
    block_in_place(|| match storage {
        Storage::Folder(folder) => work(&Store::open(folder.path(), u64::MAX).unwrap()),
        Storage::Postgres(database) => work(&Store::connect(&database.url().parse().unwrap(), u64::MAX).unwrap()),
    })
}

fn spawn(id: &str) -> v1::Op {
    v1::op::Kind::Spawn(v1::Entity { id: id.into(), ..Default::default() }).into()
}

fn response(revision: u64) -> v1::EditResponse {
    v1::EditResponse { revision, ..Default::default() }
}

fn blob(seed: u64, size: usize) -> (BlobId, Bytes) {
    (BlobId::of(&noise(seed, size)), noise(seed, size))
}

fn commit(journal: &mut Journal, commit: Commit) -> Result<(), Error> {
    journal.append(&[commit], &v1::World::default())
}

/// Appends an edit that spawns `id`, with `id` as its request id too.
fn append(journal: &mut Journal, revision: u64, id: &str) {
    commit(journal, Commit { request_id: id, ..Commit::new(&response(revision), &[spawn(id)]) }).unwrap();
}

fn append_blobs(journal: &mut Journal, made_blobs: &[(BlobId, Bytes)], named_blobs: &[BlobId]) -> Result<(), Error> {
    commit(journal, Commit { made_blobs, named_blobs, ..Commit::new(&response(1), &[]) })
}

/// The journal, its last revision, and all ops.
fn reopen(store: &Store, name: &str) -> (Journal, (u64, Vec<v1::Op>)) {
    let mut journal = store.open_world(name).unwrap().unwrap();
    let parts: Vec<_> = journal.replay().map(Result::unwrap).collect();
    (journal, (parts.last().map_or(0, |part| part.revision), parts.into_iter().flat_map(|part| part.ops).collect()))
}

fn has(store: &Store, scope: &str, id: BlobId) -> bool {
    store.blobs().get(scope, id).unwrap().is_some()
}

async fn durable_worlds_come_back_and_are_listed_and_the_others_are_not(storage: Storage) {
    session(&storage, |store| {
        for (name, durable) in [("b", true), ("passing", false), ("a.2", true), ("a-1", true), ("deleted", true)] {
            let mut journal = store.create_world(name, &format!("uid of {name}"), durable).unwrap();
            append(&mut journal, 1, name);
            append(&mut journal, 2, "second");
            if name == "deleted" {
                journal.checkpoint(2, [spawn("x")].into_iter(), []).unwrap();
                journal.delete().unwrap();
            }
        }
    });
    session(&storage, |store| {
        let list = |prefix, after, most| {
            Vec::from_iter(store.list_worlds(prefix, after, most).unwrap().into_iter().map(|world| world.id))
        };
        assert_eq!(list("", "", 9), ["a-1", "a.2", "b"]);
        assert_eq!([list("a", "a-1", 9), list("", "a-1\0", 1)], [["a.2"]; 2]);
        let (journal, content) = reopen(store, "b");
        assert_eq!((journal.uid(), content), ("uid of b", (2, vec![spawn("b"), spawn("second")])));
        assert!(store.open_world("deleted").unwrap().is_none());
    });
}

async fn a_checkpoint_replaces_the_log_and_answers_outlive_both(storage: Storage) {
    let state: Vec<_> = (0..30).map(|index| spawn(&format!("{index:60000}"))).collect();
    session(&storage, |store| {
        let mut journal = store.create_world("w", "", true).unwrap();
        append(&mut journal, 1, "early");
        journal.checkpoint(1, [spawn("superseded")].into_iter(), []).unwrap();
        journal.checkpoint(1, state.iter().cloned(), []).unwrap();
        append(&mut journal, 2, "late");
        store.blobs().collect(MINUTE * 10_000).unwrap();
    });
    session(&storage, |store| {
        let (journal, content) = reopen(store, "w");
        assert!(content == (2, [state, vec![spawn("late")]].concat()));
        assert_eq!(
            ["early", "late", "never"].map(|id| journal.answer(id)),
            [Some(response(1)), Some(response(2)), None]
        );
    });
}

async fn an_emptied_world_keeps_its_revision_and_goes_on(storage: Storage) {
    session(&storage, |store| {
        let mut journal = store.create_world("w", "", true).unwrap();
        append(&mut journal, 7, "");
        journal.checkpoint(7, std::iter::empty(), []).unwrap();
    });
    session(&storage, |store| {
        let (mut journal, content) = reopen(store, "w");
        assert_eq!(content, (7, vec![]));
        append(&mut journal, 8, "next");
    });
    assert_eq!(session(&storage, |store| reopen(store, "w").1), (8, vec![spawn("next")]));
}

async fn blobs_and_edits_of_every_size_come_back(storage: Storage) {
    let blobs = [0, 1, (1 << 20) - 4096, 1 << 20, 10_000_000].map(|size| blob(size as u64, size));
    let ops: Vec<_> = (0..100).map(|index| spawn(&format!("{index:60000}"))).collect();
    session(&storage, |store| {
        for (id, data) in blobs.iter().chain(&blobs) {
            assert_eq!(store.blobs().put("", data.clone()).unwrap(), *id);
        }
        commit(&mut store.create_world("w", "", true).unwrap(), Commit::new(&response(1), &ops)).unwrap();
    });
    session(&storage, |store| {
        assert!(reopen(store, "w").1 == (1, ops));
        for (id, data) in blobs {
            let chunks = (0..).map(|index| store.blobs().chunk("", id, index).unwrap().unwrap());
            assert!(Vec::from_iter(chunks.take_while(|chunk| !chunk.is_empty())).concat() == data);
            assert_eq!(store.blobs().size(id), data.len() as u64);
            assert!(store.blobs().get("", id).unwrap() == Some(data));
        }
    });
}

async fn a_blob_goes_when_nothing_keeps_it(storage: Storage) {
    let [idle, named, made, versioned, pinned, undone] = [1, 2, 3, 4, 5, 6].map(|seed| blob(seed, 100));
    session(&storage, |store| {
        let left_after = |minutes| {
            store.blobs().collect(MINUTE * minutes).unwrap();
            [&idle, &named, &made, &versioned, &pinned, &undone].map(|(id, _)| store.blobs().size(*id) / 100)
        };
        [&idle, &named, &pinned].iter().for_each(|(_, data)| _ = store.blobs().put("", data.clone()).unwrap());
        let [mut journal, mut passing] = [true, false].map(|durable| store.create_world("w", "", durable).unwrap());
        append_blobs(&mut journal, &[made.clone(), versioned.clone()], &[named.0]).unwrap();
        append_blobs(&mut passing, &[], &[pinned.0]).unwrap();
        let (made_blobs, undo_blobs) = (std::slice::from_ref(&undone), &[undone.0]);
        commit(&mut journal, Commit { made_blobs, undo_blobs, ..Commit::new(&response(2), &[]) }).unwrap();
        let version = v1::Version { name: "v".into(), ..Default::default() };
        journal.save_version(version, [spawn("a")].into_iter(), [versioned.0]).unwrap();
        journal.checkpoint(2, std::iter::empty(), [named.0, made.0]).unwrap();
        assert_eq!(left_after(58), [1, 1, 1, 1, 1, 1]);
        assert_eq!(left_after(80), [0, 1, 1, 1, 1, 0]);
        drop(passing);
        journal.checkpoint(2, std::iter::empty(), [made.0]).unwrap();
        assert_eq!(left_after(0), [0, 1, 1, 1, 1, 0]);
        assert_eq!(left_after(200), [0, 0, 1, 1, 0, 0]);
        assert_eq!(journal.version("v").unwrap().ops().unwrap(), [spawn("a")]);
        assert!(journal.delete_version("v").unwrap());
        journal.checkpoint(2, std::iter::empty(), [made.0]).unwrap();
        assert_eq!(left_after(5), [0, 0, 1, 0, 0, 0]);
        journal.delete().unwrap();
        assert_eq!(left_after(20), [0; 6]);
    });
    if let Storage::Postgres(database) = storage {
        for table in ["worlds", "log", "versions", "chunks", "loose_runs", "blobs", "leases", "refs"] {
            assert_eq!(database.sql(&format!("SELECT count(*) FROM oriel.{table}")).await, "0", "{table}");
        }
    }
}

async fn a_scope_sees_its_uploads_and_its_worlds_blobs_and_no_others(storage: Storage) {
    let [uploaded, referred, foreign] = [1, 2, 3].map(|seed| blob(seed, 100));
    let seen = |store: &Store, scope| [uploaded.0, referred.0, foreign.0].map(|id| has(store, scope, id));
    let check = |store: &Store| {
        assert_eq!(seen(store, ""), [true, true, true]);
        assert_eq!(seen(store, "a-"), [true, true, false]);
        assert_eq!([seen(store, "a-other"), seen(store, "a_")], [[false; 3]; 2]);
        assert_eq!(store.blobs().find_missing("b-", &[uploaded.0, foreign.0]).unwrap(), [uploaded.0]);
        assert_eq!(seen(store, "b-"), [false, false, true]);
    };
    session(&storage, |store| {
        store.blobs().put("a-", uploaded.1.clone()).unwrap();
        store.blobs().put("b-", foreign.1.clone()).unwrap();
        store.blobs().put("", referred.1.clone()).unwrap();
        append_blobs(&mut store.create_world("a-world", "", true).unwrap(), &[], &[referred.0]).unwrap();
        check(store);
    });
    session(&storage, check);
}

async fn an_edit_stores_the_blobs_in_memory_that_it_names_and_fails_for_an_absent_one(storage: Storage) {
    let made = blob(1, 100);
    session(&storage, |store| {
        let [mut passing, mut lasting] = [false, true].map(|durable| store.create_world("w", "", durable).unwrap());
        append_blobs(&mut passing, std::slice::from_ref(&made), &[]).unwrap();
        for journal in [&mut passing, &mut lasting] {
            assert!(matches!(append_blobs(journal, &[], &[blob(2, 1).0]), Err(Error::MissingBlob { .. })));
        }
        append_blobs(&mut lasting, &[], &[made.0]).unwrap();
    });
    assert_eq!(session(&storage, |store| store.blobs().get("w", made.0).unwrap()), Some(made.1));
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn a_collector_never_takes_a_blob_from_under_a_world() {
    let storage = Storage::postgres().await;
    session(&storage, |store| {
        session(&storage, |other| {
            let (mut journal, mut kept) = (store.create_world("w", "", true).unwrap(), Vec::new());
            std::thread::scope(|scope| {
                // To this collector every lease has ended, so only a reference keeps a blob.
                let editor = scope.spawn(|| {
                    for (id, data) in (0..).map(|seed| blob(seed, 100)) {
                        if store.blobs().put("", data).and_then(|_| append_blobs(&mut journal, &[], &[id])).is_ok() {
                            kept.push(id);
                        }
                        if kept.len() == 40 {
                            break;
                        }
                    }
                });
                while !editor.is_finished() {
                    other.blobs().collect(MINUTE * 200).unwrap();
                    std::thread::sleep(Duration::from_millis(fastrand::u64(..20)));
                }
            });
            assert!(kept.into_iter().all(|id| has(other, "", id)));
        });
    });
}
