use super::*;

#[test]
fn durable_worlds_come_back_and_the_others_do_not() {
    let folder = tempfile::tempdir().unwrap();
    let (store, _) = open(folder.path());
    for (name, durable) in [("b", true), ("passing", false), ("a", true), ("deleted", true)] {
        let mut journal = store.create_world(name, &format!("uid of {name}"), durable).unwrap();
        append(&mut journal, 1, name).unwrap();
        append(&mut journal, 2, "second").unwrap();
        if name == "deleted" {
            journal.checkpoint(2, [spawn("x")].into_iter(), []).unwrap();
            journal.delete().unwrap();
        }
    }
    drop(store);

    let (store, mut journals) = open(folder.path());
    let names: Vec<_> = journals.iter().map(|journal| (journal.name(), journal.uid())).collect();
    assert_eq!(names, [("a", "uid of a"), ("b", "uid of b")]);
    assert_eq!(replayed(&mut journals[1]), (2, vec![spawn("b"), spawn("second")]));
    assert_eq!(rows_and_chunks(&store), (4, 0));
}

#[test]
fn checkpoints_when_asked_for_keep_the_disk_bounded() {
    let folder = tempfile::tempdir().unwrap();
    let (store, _) = open(folder.path());
    let mut journal = store.create_world("w", "", true).unwrap();
    let ops = [spawn(&"x".repeat(1_000_000))];
    for revision in 1..=30 {
        commit(&mut journal, Commit::new(&response(revision), &ops)).unwrap();
        if journal.wants_checkpoint() {
            journal.checkpoint(revision, ops.iter().cloned(), []).unwrap();
        }
    }
    // Nine such edits pass 8 MiB, so the last checkpoint was at 27.
    assert_eq!(rows_and_chunks(&store), (3, 1));
}

#[test]
fn worlds_written_at_once_each_keep_their_order() {
    let folder = tempfile::tempdir().unwrap();
    let (store, _) = open(folder.path());
    std::thread::scope(|scope| {
        for world in 0..8 {
            let mut journal = store.create_world(&world.to_string(), "", true).unwrap();
            scope.spawn(move || {
                (1..=20).for_each(|edit| append(&mut journal, edit, &format!("{world}/{edit}")).unwrap())
            });
        }
    });
    drop(store);
    let (_, mut journals) = open(folder.path());
    assert_eq!(journals.len(), 8);
    for (world, journal) in journals.iter_mut().enumerate() {
        let expected = (1..=20).map(|edit| spawn(&format!("{world}/{edit}"))).collect();
        assert_eq!(replayed(journal), (20, expected));
    }
}
