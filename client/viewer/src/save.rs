//! Saving a world that was made for a file.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use oriel_client::World;
use serde::Serialize;
use tokio::sync::{Mutex, watch};

/// What marks the names of the files that the viewer chooses.
const MARK: &str = "edited";

/// Where a file's edits are saved, and which of them have been.
pub struct SaveFile {
    opened: PathBuf,
    /// The file to write, once it is known. The lock also keeps two saves apart.
    target: Mutex<Option<TargetFile>>,
    saved_revision: watch::Sender<u64>,
}

/// A file as it was when the viewer last saw it.
#[derive(Clone)]
struct TargetFile {
    path: PathBuf,
    stamp: Option<(SystemTime, u64)>,
}

impl TargetFile {
    fn new(path: PathBuf) -> Self {
        let stamp = fs::metadata(&path).and_then(|found| Ok((found.modified()?, found.len()))).ok();
        Self { path, stamp }
    }

    /// Why it must not be written over, if it must not.
    fn objection(&self) -> Option<&'static str> {
        if fs::metadata(&self.path).ok()?.permissions().readonly() {
            return Some("is read-only");
        }
        (Self::new(self.path.clone()).stamp != self.stamp).then_some("was changed by something else")
    }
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
        let target = target.or_else(|| is_named_by_viewer(opened).then(|| opened.to_owned())).map(TargetFile::new);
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

    /// Writes a world to a new file beside the one that was opened, for when nobody is left to ask.
    pub async fn rescue(&self, world: &World) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
        *self.target.lock().await = None;
        self.save(world).await.map(drop)
    }

    pub(crate) async fn save(&self, world: &World) -> Result<SaveReport, Box<dyn std::error::Error + Send + Sync>> {
        let mut target = self.target.lock().await;
        // The revision is read first, so an edit that races with the export still counts as unsaved.
        let revision = world.info().await?.revision;
        let oriel_export::Glb { bytes, warnings, .. } = oriel_export::world(world).await?;
        let (opened, known) = (self.opened.clone(), target.clone());
        let written = tokio::task::spawn_blocking(move || write(&bytes, &opened, known)).await?;
        let near = target.as_ref().map_or(&self.opened, |target| &target.path).display();
        let (file, detour) =
            written.map_err(|error| format!("cannot save at {near}: {error}. Download the world instead."))?;
        self.saved_revision.send_replace(revision);
        let path = target.insert(file).path.display().to_string();
        Ok(SaveReport { path, warnings: detour.into_iter().chain(warnings).collect() })
    }
}

fn is_named_by_viewer(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let mark = name.strip_suffix(".glb").and_then(|stem| stem.rsplit_once('.')).map(|(_, mark)| mark);
    mark.is_some_and(|mark| mark.trim_end_matches(|c: char| c.is_ascii_digit() || c == '-') == MARK)
}

/// Writes over `target` if that loses nothing, and else takes the first free name beside it or beside `opened`. Returns
/// the file, and why it is not the target. A failure leaves the old file whole.
fn write(bytes: &[u8], opened: &Path, target: Option<TargetFile>) -> io::Result<(TargetFile, Option<String>)> {
    let Some(target) = target else { return Ok((write_beside(bytes, opened)?, None)) };
    if let Some(objection) = target.objection() {
        let detour = format!("{} {objection}, so it is left as it is", target.path.display());
        return Ok((write_beside(bytes, &target.path)?, Some(detour)));
    }
    // A link goes on leading to its file, which keeps its permissions.
    let real = fs::canonicalize(&target.path).unwrap_or_else(|_| target.path.clone());
    let file = draft(bytes, &real)?;
    if let Ok(earlier) = fs::metadata(&real) {
        file.as_file().set_permissions(earlier.permissions())?;
    }
    file.persist(real)?;
    Ok((TargetFile::new(target.path), None))
}

fn write_beside(bytes: &[u8], other: &Path) -> io::Result<TargetFile> {
    let mut file = draft(bytes, other)?;
    let unmarked = if is_named_by_viewer(other) { other.with_extension("") } else { other.to_owned() };
    let mut path = unmarked.with_extension(format!("{MARK}.glb"));
    for number in 2u64.. {
        match file.persist_noclobber(&path) {
            Ok(_) => break,
            Err(failure) if failure.error.kind() == ErrorKind::AlreadyExists => file = failure.file,
            Err(failure) => return Err(failure.error),
        }
        path = unmarked.with_extension(format!("{MARK}-{number}.glb"));
    }
    Ok(TargetFile::new(path))
}

/// A synced, temporary file in the folder of `near`.
fn draft(bytes: &[u8], near: &Path) -> io::Result<tempfile::NamedTempFile> {
    let folder = std::path::absolute(near)?.with_file_name("");
    // Unlike a temporary file's, the permissions are those of any new file.
    let mut file = tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
    file.write_all(bytes)?;
    file.as_file().sync_all().map(|()| file)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_first_save_writes_over_nothing_and_its_name_is_known_again() {
        let folder = tempfile::tempdir().unwrap();
        let opened = folder.path().join("hall.v2.gltf");
        let paths = [b"one", b"two"].map(|bytes| write(bytes, &opened, None).unwrap().0.path);
        assert_eq!(paths, ["hall.v2.edited.glb", "hall.v2.edited-2.glb"].map(|name| folder.path().join(name)));
        write(b"three", &opened, Some(TargetFile::new(paths[1].clone()))).unwrap();
        assert_eq!(paths.each_ref().map(|path| fs::read_to_string(path).unwrap()), ["one", "three"]);
        assert!(paths.iter().all(|path| is_named_by_viewer(path)));
        assert!(
            !["edited.glb", "a.edited.gltf", "a.unedited.glb"].iter().any(|name| is_named_by_viewer(name.as_ref()))
        );
    }

    #[test]
    fn a_file_that_another_has_saved_meanwhile_is_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("hall.edited.glb");
        fs::write(&path, "opened").unwrap();
        let [first, second] = [(); 2].map(|()| Some(TargetFile::new(path.clone())));
        assert_eq!(write(b"the first's", &path, first).unwrap().1, None);
        let (other, detour) = write(b"the second's", &path, second).unwrap();
        assert!(detour.unwrap().contains("was changed") && other.path.ends_with("hall.edited-2.glb"));
        assert_eq!([path, other.path].map(|path| fs::read_to_string(path).unwrap()), ["the first's", "the second's"]);
    }

    #[test]
    #[cfg(unix)]
    fn a_save_follows_a_link_and_respects_permissions() {
        use std::os::unix::fs::{PermissionsExt, symlink};
        let folder = tempfile::tempdir().unwrap();
        let [real, link] = ["real.glb", "link.glb"].map(|name| folder.path().join(name));
        fs::write(&real, "old").unwrap();
        symlink(&real, &link).unwrap();
        for (mode, bytes) in [(0o640, "new"), (0o440, "refused")] {
            fs::set_permissions(&real, PermissionsExt::from_mode(mode)).unwrap();
            write(bytes.as_bytes(), &link, Some(TargetFile::new(link.clone()))).unwrap();
            assert_eq!(fs::read_to_string(&real).unwrap(), "new");
            assert!(link.is_symlink() && fs::metadata(&real).unwrap().permissions().mode() & 0o777 == mode);
        }
    }
}
