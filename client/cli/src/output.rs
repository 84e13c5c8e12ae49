//! The files that commands write. `-` stands for standard output.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, ensure};

use crate::terminal;

/// Refuses outputs that would overwrite an input or each other, however their paths are spelt.
pub fn ensure_distinct(inputs: &[&Path], outputs: impl IntoIterator<Item = impl AsRef<Path>>) -> anyhow::Result<()> {
    let inputs: BTreeSet<_> = inputs.iter().map(|path| resolved(path)).collect();
    let (mut files, mut is_printing) = (BTreeSet::new(), false);
    for path in outputs {
        let path = path.as_ref();
        if path == "-" {
            ensure!(!is_printing, "two outputs would both go to standard output, so name a file in place of -");
            is_printing = true;
        } else if !is_stream(path) {
            let file = resolved(path);
            ensure!(!inputs.contains(&file), "{} is an input, so an output cannot go there", path.display());
            ensure!(files.insert(file), "two outputs would both go to {}", path.display());
        }
    }
    Ok(())
}

/// Makes sure, before any work is done, that outputs are distinct and can be written. It makes their folders.
pub fn prepare(inputs: &[&Path], outputs: &[&Path]) -> anyhow::Result<()> {
    ensure_distinct(inputs, outputs)?;
    let mut files = outputs.iter().filter(|path| **path != "-" && !is_stream(path));
    files.try_for_each(|path| probe(path).with_context(|| format!("cannot write {}", path.display())))
}

/// Writes an output, and the folders that lead to it.
pub fn write(path: &Path, bytes: &[u8]) -> anyhow::Result<()> {
    if path == "-" {
        return terminal::write(bytes);
    }
    let written = fs::create_dir_all(folder_of(path)).and_then(|()| replace(path, bytes));
    written.with_context(|| format!("cannot write {}", path.display()))
}

/// Takes every result, so that one output that cannot be written does not lose the others.
pub fn all(results: impl IntoIterator<Item = anyhow::Result<()>>) -> anyhow::Result<()> {
    let faults: Vec<_> = results.into_iter().filter_map(Result::err).map(|error| format!("{error:#}")).collect();
    ensure!(faults.is_empty(), "{}", faults.join("; "));
    Ok(())
}

/// Whether it is a device or a pipe, which holds nothing that could be lost.
fn is_stream(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|found| !found.is_file() && !found.is_dir())
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| *folder != "").unwrap_or(Path::new("."))
}

/// The path without links, `.` or `..`. Its end need not be there yet.
fn resolved(path: &Path) -> PathBuf {
    path.components().fold(std::env::current_dir().unwrap_or_default(), |mut so_far, part| {
        match part {
            Component::ParentDir => _ = so_far.pop(),
            part => so_far.push(part),
        }
        fs::canonicalize(&so_far).unwrap_or(so_far)
    })
}

/// Opens a file for writing, and leaves it as it was, or absent.
fn probe(path: &Path) -> io::Result<()> {
    fs::create_dir_all(folder_of(path))?;
    let was_there = path.exists();
    File::options().append(true).create(true).open(path)?;
    if was_there { Ok(()) } else { fs::remove_file(resolved(path)) }
}

/// An earlier file stays until the new one is whole. What cannot be renamed over, such as a link, a device or a file
/// that is mounted by itself, is written in place.
fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if let Ok(earlier) = fs::symlink_metadata(path)
        && earlier.is_file()
        && !earlier.permissions().readonly()
        && let Ok(mut draft) = tempfile::NamedTempFile::new_in(folder_of(path))
    {
        draft.write_all(bytes)?;
        if draft.as_file().set_permissions(earlier.permissions()).is_ok() && draft.persist(path).is_ok() {
            return Ok(());
        }
    }
    fs::write(path, bytes)
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    #[test]
    fn a_file_is_known_by_any_of_its_paths() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name| folder.path().join(name);
        fs::write(path("in"), "").unwrap();
        symlink("in", path("link")).unwrap();
        symlink(".", path("here")).unwrap();
        for name in ["./in", "link", "here/in", "absent/../in"] {
            let refusal = ensure_distinct(&[&path("in")], [path(name)]).unwrap_err();
            assert!(refusal.to_string().contains("is an input"), "{refusal}");
        }
        assert!(ensure_distinct(&[], [path("new/out"), path("here/new/./out")]).is_err());
        ensure_distinct(&[&path("in")], [path("new/in"), "/dev/null".into(), "/dev/null".into(), "-".into()]).unwrap();
    }

    #[test]
    fn a_replaced_file_keeps_its_permissions_and_a_link_stays_a_link() {
        let folder = tempfile::tempdir().unwrap();
        let [file, link] = ["new/file", "link"].map(|name| folder.path().join(name));
        prepare(&[], &[&file]).unwrap();
        assert!(folder_of(&file).is_dir() && !file.exists());
        write(&file, b"first").unwrap();
        fs::set_permissions(&file, fs::Permissions::from_mode(0o640)).unwrap();
        write(&file, b"second").unwrap();
        assert_eq!(fs::read(&file).unwrap(), b"second");
        assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o640);
        symlink(&file, &link).unwrap();
        write(&link, b"third").unwrap();
        assert!(link.is_symlink() && fs::read(&file).unwrap() == b"third");
    }
}
