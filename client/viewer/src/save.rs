//! Saving a world that was made for a file.

use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use oriel_client::World;
use serde::Serialize;
use tokio::sync::{Mutex, watch};

/// What marks the names of the files that the viewer chooses.
const MARK: &str = "edited";

/// Where a file's edits are saved, and which of them have been.
pub struct SaveFile {
    opened: PathBuf,
    /// The file to write, once it is known. The lock also keeps two saves apart.
    target: Mutex<Option<PathBuf>>,
    saved_revision: watch::Sender<u64>,
}

#[derive(Serialize)]
pub(crate) struct SaveReport {
    path: String,
    warnings: Vec<String>,
}

impl SaveFile {
    /// Importing `opened` made `revision`. An export holds less than some files do, so without a `target` only a file
    /// that the viewer named is written over, and any other gets a new `STEM.edited.glb` beside it.
    pub fn new(opened: &Path, target: Option<PathBuf>, revision: u64) -> Self {
        let target = target.or_else(|| is_named_by_viewer(opened).then(|| opened.to_owned()));
        Self { opened: opened.to_owned(), target: Mutex::new(target), saved_revision: watch::Sender::new(revision) }
    }

    /// The world's revision, if it has been edited since it was last saved.
    pub async fn unsaved_revision(&self, world: &World) -> oriel_client::Result<Option<u64>> {
        let revision = world.info().await?.revision;
        Ok((revision > *self.saved_revision.borrow()).then_some(revision))
    }

    pub(crate) fn saved_revision(&self) -> watch::Receiver<u64> {
        self.saved_revision.subscribe()
    }

    pub(crate) async fn save(&self, world: &World) -> Result<SaveReport, Box<dyn std::error::Error + Send + Sync>> {
        let mut target = self.target.lock().await;
        // The revision is read first, so an edit that races with the export still counts as unsaved.
        let revision = world.info().await?.revision;
        let oriel_export::Glb { bytes, warnings, .. } = oriel_export::world(world).await?;
        let (opened, known) = (self.opened.clone(), target.clone());
        let written = tokio::task::spawn_blocking(move || write(&bytes, &opened, known)).await?;
        let near = target.as_ref().unwrap_or(&self.opened).display();
        let path = written.map_err(|error| format!("cannot save at {near}: {error}. Download the world instead."))?;
        self.saved_revision.send_replace(revision);
        Ok(SaveReport { path: target.insert(path).display().to_string(), warnings })
    }
}

fn is_named_by_viewer(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let mark = name.strip_suffix(".glb").and_then(|stem| stem.rsplit_once('.')).map(|(_, mark)| mark);
    mark.is_some_and(|mark| mark.trim_end_matches(|c: char| c.is_ascii_digit() || c == '-') == MARK)
}

/// Writes to `target`, or else to the first free name beside `opened`. A failure leaves the old file whole.
fn write(bytes: &[u8], opened: &Path, target: Option<PathBuf>) -> io::Result<PathBuf> {
    let folder = std::path::absolute(target.as_deref().unwrap_or(opened))?.with_file_name("");
    // Unlike a temporary file's, the permissions are those of any new file.
    let mut file = tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    if let Some(target) = target {
        file.persist(&target)?;
        return Ok(target);
    }
    let mut path = opened.with_extension(format!("{MARK}.glb"));
    for number in 2u64.. {
        match file.persist_noclobber(&path) {
            Ok(_) => break,
            Err(failure) if failure.error.kind() == ErrorKind::AlreadyExists => file = failure.file,
            Err(failure) => return Err(failure.error),
        }
        path = opened.with_extension(format!("{MARK}-{number}.glb"));
    }
    Ok(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_first_save_writes_over_nothing_and_its_name_is_known_again() {
        let folder = tempfile::tempdir().unwrap();
        let opened = folder.path().join("hall.v2.gltf");
        let paths = [b"one", b"two"].map(|bytes| write(bytes, &opened, None).unwrap());
        assert_eq!(paths, ["hall.v2.edited.glb", "hall.v2.edited-2.glb"].map(|name| folder.path().join(name)));
        write(b"three", &opened, Some(paths[1].clone())).unwrap();
        assert_eq!(paths.each_ref().map(|path| std::fs::read_to_string(path).unwrap()), ["one", "three"]);
        assert!(paths.iter().all(|path| is_named_by_viewer(path)));
        assert!(
            !["edited.glb", "a.edited.gltf", "a.unedited.glb"].iter().any(|name| is_named_by_viewer(name.as_ref()))
        );
    }
}
