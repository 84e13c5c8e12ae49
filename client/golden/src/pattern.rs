//! Finds the files that a `scene` with `*`, `?` or `**` stands for.

use std::{
    collections::BTreeSet,
    fs,
    path::{Component, Path, PathBuf},
};

use crate::Error;

/// Letter case is ignored, so that `CHAIR.GLB` is not passed over. Hidden files, such as macOS's `._chair.glb`, are.
const MATCHING: glob::MatchOptions =
    glob::MatchOptions { case_sensitive: false, require_literal_separator: true, require_literal_leading_dot: true };

pub(crate) fn is_pattern(path: impl AsRef<Path>) -> bool {
    path.as_ref().to_string_lossy().contains(['*', '?'])
}

/// The files that match a pattern, as paths from the folder that it starts in.
pub(crate) fn files(base: &Path, pattern: &Path) -> Result<BTreeSet<PathBuf>, Error> {
    let mut paths = BTreeSet::from([PathBuf::new()]);
    for part in pattern.components() {
        let mut next = BTreeSet::new();
        for folder in paths.iter().filter(|path| base.join(path).is_dir()) {
            match part {
                Component::Normal(name) if name == "**" => descend(base, folder, &[], &mut next)?,
                Component::Normal(name) => next.extend(children(base, folder, &name.to_string_lossy())?),
                other => _ = next.insert(folder.join(other)),
            }
        }
        paths = next;
    }
    paths.retain(|path| !base.join(path).is_dir());
    Ok(paths)
}

/// The walk is not left to `glob`, which panics at a name that is not UTF-8 and goes round a loop of links.
fn children(base: &Path, folder: &Path, pattern: &str) -> Result<Vec<PathBuf>, Error> {
    // A bracket is part of a name here, and opens no class of letters.
    let matcher = glob::Pattern::new(&pattern.replace('[', "[[]"));
    let matcher = matcher.map_err(|error| Error::in_file(Path::new(pattern), error.msg))?;
    let path = base.join(folder);
    let entries = fs::read_dir(&path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let names = entries.map_err(|error| Error::in_file(&path, error))?.into_iter().map(|entry| entry.file_name());
    Ok(names
        .filter(|name| matcher.matches_with(&name.to_string_lossy(), MATCHING))
        .map(|name| folder.join(name))
        .collect())
}

/// Adds a folder and those below it, unless a link has led back to one that is above it.
fn descend(base: &Path, folder: &Path, above: &[PathBuf], found: &mut BTreeSet<PathBuf>) -> Result<(), Error> {
    let path = base.join(folder);
    let real = fs::canonicalize(&path).map_err(|error| Error::in_file(&path, error))?;
    if above.iter().any(|earlier| earlier.starts_with(&real)) {
        return Ok(());
    }
    found.insert(folder.to_owned());
    let above = [above, &[real]].concat();
    let mut folders = children(base, folder, "*")?.into_iter().filter(|child| base.join(child).is_dir());
    folders.try_for_each(|child| descend(base, &child, &above, found))
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::{
        ffi::OsStr,
        os::unix::{ffi::OsStrExt, fs::symlink},
    };

    use super::*;

    #[test]
    fn odd_names_and_loops_of_links_leave_each_file_found_once() {
        let root = tempfile::tempdir().unwrap();
        let art = root.path().join("art");
        for file in ["art/[old] c.glb", "art/o.glb", "art/Sub/Props/a.glb", "art/.git/b.glb", "elsewhere/d.glb"] {
            crate::reference::write(&root.path().join(file), b"").unwrap();
        }
        fs::write(art.join(OsStr::from_bytes(b"caf\xe9.txt")), "").unwrap();
        symlink("..", art.join("Sub/loop")).unwrap();
        symlink("..", art.join("up")).unwrap();
        symlink("../elsewhere", art.join("linked")).unwrap();
        let found = |pattern| {
            Vec::from_iter(files(&art, Path::new(pattern)).unwrap().iter().map(|path| path.display().to_string()))
        };
        assert_eq!(found("**/*.glb"), ["Sub/Props/a.glb", "[old] c.glb", "linked/d.glb", "o.glb"]);
        assert_eq!(found("[old]*.glb"), ["[old] c.glb"]);
        assert_eq!(found("*/props/?.GLB"), ["Sub/Props/a.glb"]);
        assert_eq!(found("*.txt"), ["caf\u{fffd}.txt"]);
    }
}
