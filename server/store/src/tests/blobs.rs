use super::*;
use crate::backend::{GRACE, LEASE};
use crate::records::CHUNK_BYTES;

fn collect_after(store: &Store, wait: Duration) {
    store.blobs.collect(wait).unwrap();
}

fn has(store: &Store, scope: &str, id: BlobId) -> bool {
    store.blobs().get(scope, id).unwrap().is_some()
}

#[test]
fn blobs_of_every_size_survive_a_restart() {
    let folder = tempfile::tempdir().unwrap();
    let blobs = [0, 1, CHUNK_BYTES, CHUNK_BYTES + 1, 9 * CHUNK_BYTES + 5].map(|size| blob(size as u64, size));
    let (store, _) = open(folder.path());
    for (id, data) in blobs.iter().chain(&blobs) {
        assert_eq!(store.blobs().put("", data.clone()).unwrap(), *id);
    }
    assert_eq!(rows_and_chunks(&store), (0, 14));
    drop(store);
    let (store, _) = open(folder.path());
    for (id, data) in blobs {
        assert!(store.blobs().get("", id).unwrap() == Some(data));
    }
}

#[test]
fn a_blob_goes_when_neither_a_lease_nor_a_world_keeps_it() {
    let folder = tempfile::tempdir().unwrap();
    let [idle, named, made] = [1, 2, 3].map(|seed| blob(seed, 100));
    let (store, _) = open(folder.path());
    store.blobs().put("", idle.1).unwrap();
    store.blobs().put("", named.1).unwrap();
    append_blobs(&mut store.create_world("w", "", true).unwrap(), std::slice::from_ref(&made), &[named.0]).unwrap();
    drop(store);

    let (store, mut journals) = open(folder.path());
    let present = || [idle.0, named.0, made.0].map(|id| has(&store, "", id));
    collect_after(&store, LEASE - GRACE);
    assert_eq!(present(), [true, true, true]);
    collect_after(&store, LEASE);
    assert_eq!(present(), [false, true, true]);
    journals[0].checkpoint(1, std::iter::empty(), [made.0]).unwrap();
    collect_after(&store, Duration::ZERO);
    assert_eq!(present(), [false, true, true]);
    collect_after(&store, GRACE);
    assert_eq!(present(), [false, false, true]);
    journals.remove(0).delete().unwrap();
    collect_after(&store, GRACE);
    assert_eq!(present(), [false, false, false]);
    assert_eq!(rows_and_chunks(&store), (0, 0));
}

#[test]
fn asking_after_a_blob_keeps_it_for_an_hour() {
    let store = Store::in_memory(u64::MAX);
    let [kept, absent] = [1, 2].map(|seed| blob(seed, 100));
    append_blobs(&mut store.create_world("w", "", false).unwrap(), std::slice::from_ref(&kept), &[]).unwrap();
    assert_eq!(store.blobs().find_missing("", &[kept.0, absent.0]).unwrap(), [absent.0]);
    collect_after(&store, LEASE - GRACE);
    assert!(has(&store, "", kept.0));
}

#[test]
fn an_edit_that_names_an_absent_blob_is_not_recorded() {
    let store = Store::in_memory(u64::MAX);
    let result = append_blobs(&mut store.create_world("w", "", false).unwrap(), &[], &[blob(1, 1).0]);
    assert!(matches!(result, Err(Error::MissingBlob { .. })));
}

#[test]
fn memory_is_bounded_and_what_a_gone_world_held_gives_way() {
    let store = Store::in_memory(250);
    let mut journal = store.create_world("w", "", false).unwrap();
    append_blobs(&mut journal, &[blob(1, 100)], &[]).unwrap();
    let uploaded = store.blobs().put("", blob(2, 100).1).unwrap();
    let error = store.blobs().put("", blob(3, 100).1).unwrap_err();
    assert_eq!(error.to_string(), "300 is past the server's limit `blob_memory_bytes` of 250");
    drop(journal);
    store.blobs().put("", blob(3, 100).1).unwrap();
    assert!(has(&store, "", uploaded));
}
