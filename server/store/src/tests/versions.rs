use super::*;
use crate::backend::LEASE;

fn named(name: &str) -> v1::Version {
    v1::Version { name: name.into(), ..Default::default() }
}

#[test]
fn a_version_keeps_its_blobs_through_checkpoints_and_restarts_until_it_is_deleted() {
    let (folder, image) = (tempfile::tempdir().unwrap(), blob(1, 100));
    let mut journal = open(folder.path()).0.create_world("w", "", true).unwrap();
    append_blobs(&mut journal, std::slice::from_ref(&image), &[]).unwrap();
    journal.save_version(named("v"), [spawn("a")].into_iter(), [image.0]).unwrap();
    drop(journal);

    let (store, mut journals) = open(folder.path());
    let chunks_left = |journal: &mut Journal| {
        journal.checkpoint(1, std::iter::empty(), []).unwrap();
        store.blobs.collect(2 * LEASE).unwrap();
        rows_and_chunks(&store).1
    };
    assert_eq!(chunks_left(&mut journals[0]), 2);
    assert_eq!(journals[0].version("v").unwrap().ops().unwrap(), [spawn("a")]);
    assert_eq!(store.blobs().get("w", image.0).unwrap(), Some(image.1));
    assert_eq!([(); 2].map(|()| journals[0].delete_version("v").unwrap()), [true, false]);
    assert_eq!(chunks_left(&mut journals[0]), 0);
    drop((store, journals));
    assert_eq!(open(folder.path()).1[0].versions().len(), 0);
}

#[test]
fn versions_share_the_inline_data_of_their_assets_and_go_with_their_world() {
    let folder = tempfile::tempdir().unwrap();
    let (store, _) = open(folder.path());
    let mut journal = store.create_world("w", "", true).unwrap();
    let texture = |seed| {
        v1::op::Kind::PutTexture(v1::Texture {
            image: Some(v1::Buffer::inline(blob(seed, 5000).1)),
            ..Default::default()
        })
        .into()
    };
    for (name, seeds, chunks) in [("a", [1, 2], 3), ("b", [1, 2], 4), ("c", [3, 2], 6)] {
        journal.save_version(named(name), seeds.map(texture).into_iter().chain([spawn(name)]), []).unwrap();
        assert_eq!(rows_and_chunks(&store).1, chunks);
    }
    journal.delete().unwrap();
    drop((store, journal));
    let (store, _) = open(folder.path());
    store.blobs.collect(2 * LEASE).unwrap();
    assert_eq!(rows_and_chunks(&store), (0, 0));
    // The next world may get the key of the last.
    store.create_world("w", "", true).unwrap();
    drop(store);
    assert_eq!(open(folder.path()).1[0].versions().len(), 0);
}
