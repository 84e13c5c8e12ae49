use std::fs;

use super::*;

fn files(folder: &Path) -> [Vec<u8>; 2] {
    ["format", "oriel.redb"].map(|name| fs::read(folder.join(name)).unwrap())
}

#[test]
fn a_newer_format_is_refused_untouched() {
    let folder = tempfile::tempdir().unwrap();
    open(folder.path()).0.create_world("w", "", true).unwrap();
    fs::write(folder.path().join("format"), "2\n").unwrap();
    let before = files(folder.path());
    assert!(matches!(Store::open(folder.path(), 1), Err(Error::NewerFormat { found: 2, known: 1, .. })));
    assert!(files(folder.path()) == before);
}

#[test]
fn a_folder_is_open_in_one_store_at_a_time() {
    let folder = tempfile::tempdir().unwrap();
    let first = open(folder.path());
    assert!(matches!(Store::open(folder.path(), 1), Err(Error::InUse(_))));
    drop(first);
    open(folder.path());
}

#[test]
fn damage_is_refused_and_never_read_as_a_world() {
    let folder = tempfile::tempdir().unwrap();
    append(&mut open(folder.path()).0.create_world("w", "", true).unwrap(), 1, "landmark").unwrap();
    let [_, mut database] = files(folder.path());
    let found = database.windows(8).position(|window| window == b"landmark").unwrap();
    database[found] ^= 1;
    fs::write(folder.path().join("oriel.redb"), database).unwrap();
    assert!(matches!(Store::open(folder.path(), 1), Err(Error::Open { .. })));
}

/// The files in `format-1` stand for folders that users have, and are never written again.
#[test]
fn a_folder_of_format_1_is_read_and_can_be_added_to() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("format"), include_bytes!("format-1/format")).unwrap();
    fs::write(folder.path().join("oriel.redb"), include_bytes!("format-1/oriel.redb")).unwrap();
    let (store, mut journals) = open(folder.path());
    assert_eq!(
        journals.iter().map(|journal| (journal.name(), journal.uid())).collect::<Vec<_>>(),
        [("red-level", "uid")]
    );
    assert_eq!(replayed(&mut journals[0]), (3, vec![spawn("in the checkpoint"), spawn("in the log")]));
    for (scope, content) in [("red-", "referred to"), ("blue-", "uploaded")] {
        assert_eq!(store.blobs().get(scope, BlobId::of(content.as_bytes())).unwrap().unwrap(), content);
    }
    append(&mut journals[0], 4, "added").unwrap();
}
