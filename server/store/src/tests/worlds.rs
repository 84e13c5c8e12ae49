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
fn a_checkpoint_replaces_the_log_and_answers_outlive_both() {
    let folder = tempfile::tempdir().unwrap();
    let state: Vec<_> = (0..30).map(|index| spawn(&format!("{index:60000}"))).collect();
    let mut journal = open(folder.path()).0.create_world("w", "", true).unwrap();
    append(&mut journal, 1, "early").unwrap();
    journal.checkpoint(1, state.iter().cloned(), []).unwrap();
    append(&mut journal, 2, "late").unwrap();
    drop(journal);

    let (_, mut journals) = open(folder.path());
    assert!(replayed(&mut journals[0]) == (2, [state, vec![spawn("late")]].concat()));
    assert_eq!(journals[0].answer("early"), Some(response(1)));
    assert_eq!(journals[0].answer("late"), Some(response(2)));
    assert_eq!(journals[0].answer("never"), None);
}

#[test]
fn an_emptied_world_keeps_its_revision_and_goes_on() {
    let folder = tempfile::tempdir().unwrap();
    let mut journal = open(folder.path()).0.create_world("w", "", true).unwrap();
    append(&mut journal, 7, "").unwrap();
    journal.checkpoint(7, std::iter::empty(), []).unwrap();
    drop(journal);

    let (_, mut journals) = open(folder.path());
    assert_eq!(replayed(&mut journals[0]), (7, vec![]));
    append(&mut journals[0], 8, "next").unwrap();
    drop(journals);
    assert_eq!(replayed(&mut open(folder.path()).1[0]), (8, vec![spawn("next")]));
}

#[test]
fn checkpoints_when_asked_for_keep_the_disk_bounded() {
    let folder = tempfile::tempdir().unwrap();
    let (store, _) = open(folder.path());
    let mut journal = store.create_world("w", "", true).unwrap();
    let ops = [spawn(&"x".repeat(1_000_000))];
    for revision in 1..=30 {
        let response = &response(revision);
        journal
            .append(&[Commit { request_id: "", author: "", response, ops: &ops, made_blobs: &[], named_blobs: &[] }])
            .unwrap();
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
