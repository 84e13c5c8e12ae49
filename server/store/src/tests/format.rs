use std::fs;

use super::*;

fn files(folder: &Path) -> [Vec<u8>; 2] {
    ["format", "oriel.redb"].map(|name| fs::read(folder.join(name)).unwrap())
}

#[test]
fn a_newer_format_is_refused_untouched() {
    let folder = tempfile::tempdir().unwrap();
    open(folder.path()).0.create_world("w", "", true).unwrap();
    fs::write(folder.path().join("format"), "3\n").unwrap();
    let before = files(folder.path());
    assert!(matches!(Store::open(folder.path(), 1), Err(Error::NewerFormat { found: 3, known: 2, .. })));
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

#[test]
fn a_database_that_is_gone_or_empty_or_behind_is_refused_every_time() {
    type Damage = fn(&Path, Vec<u8>) -> std::io::Result<()>;
    let cases: [(Damage, &str); 3] = [
        (|database, _| fs::remove_file(database), "missing or empty"),
        (|database, _| fs::write(database, ""), "missing or empty"),
        (|database, earlier| fs::write(database, earlier), "lacks the last 1 of"),
    ];
    for (damage, cause) in cases {
        let folder = tempfile::tempdir().unwrap();
        open(folder.path()).0.create_world("w", "", true).unwrap();
        let [_, earlier] = files(folder.path());
        append(&mut open(folder.path()).1[0], 1, "acknowledged").unwrap();
        damage(&folder.path().join("oriel.redb"), earlier).unwrap();
        for _ in 0..2 {
            let error = Store::open(folder.path(), 1).err().unwrap().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}

#[test]
fn a_flipped_bit_in_the_last_commit_before_a_crash_is_refused() {
    let [folder, crashed] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let mut journal = open(folder.path()).0.create_world("w", "", true).unwrap();
    append(&mut journal, 1, "landmark").unwrap();
    // A copy of a folder that is open is what a killed server leaves.
    for name in ["format", "oriel.redb", "acknowledged"] {
        let mut bytes = fs::read(folder.path().join(name)).unwrap();
        if let Some(found) = bytes.windows(8).position(|window| window == b"landmark") {
            bytes[found] ^= 1;
        }
        fs::write(crashed.path().join(name), bytes).unwrap();
    }
    assert!(Store::open(crashed.path(), 1).err().unwrap().to_string().contains("lacks the last 1 of"));
    fs::remove_file(crashed.path().join("acknowledged")).unwrap();
    assert_eq!(replayed(&mut open(crashed.path()).1[0]), (0, vec![]));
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
    journals[0]
        .save_version(v1::Version { name: "v".into(), ..Default::default() }, [spawn("kept")].into_iter(), [])
        .unwrap();
    drop((store, journals));

    assert_eq!(files(folder.path())[0], b"2\n");
    let (_, mut journals) = open(folder.path());
    let are_old: Vec<bool> = journals[0].replay().map(|part| part.unwrap().lacks_import_records).collect();
    assert_eq!(are_old, [false, true, false]);
    assert_eq!(journals[0].version("v").unwrap().ops().unwrap(), [spawn("kept")]);
}
