//! The data folder. The version of its format has a file of its own, so that it is known before the database is
//! opened, which may write to it.

use std::fs::{DirBuilder, File, TryLockError};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use crate::Error;

const FORMAT: u32 = 1;
const FORMAT_FILE: &str = "format";
const DATABASE_FILE: &str = "oriel.redb";

/// A data folder that no other server can open while this lives.
pub(crate) struct Folder {
    path: PathBuf,
    _lock: File,
}

impl Folder {
    pub fn claim(path: &Path) -> Result<Self, Error> {
        let failed = |error: io::Error| unopened(path, error);
        create_private(path).map_err(failed)?;
        let format_path = path.join(FORMAT_FILE);
        let mut file = File::options().read(true).append(true).create(true).open(format_path).map_err(failed)?;
        file.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => Error::InUse(path.into()),
            TryLockError::Error(error) => failed(error),
        })?;
        let mut text = String::new();
        file.read_to_string(&mut text).map_err(failed)?;
        if text.is_empty() && !path.join(DATABASE_FILE).exists() {
            file.write_all(format!("{FORMAT}\n").as_bytes()).and_then(|()| file.sync_all()).map_err(failed)?;
        } else {
            check_format(path, &text)?;
        }
        Ok(Self { path: path.into(), _lock: file })
    }

    pub fn database(&self) -> PathBuf {
        self.path.join(DATABASE_FILE)
    }

    /// Makes the names of new files durable, as syncing a file does only for its bytes.
    pub fn sync(&self) -> io::Result<()> {
        if cfg!(unix) { File::open(&self.path)?.sync_all() } else { Ok(()) }
    }
}

pub(crate) fn unopened(folder: &Path, cause: impl ToString) -> Error {
    Error::Open { folder: folder.into(), cause: cause.to_string() }
}

fn check_format(folder: &Path, text: &str) -> Result<(), Error> {
    match text.trim().parse() {
        Ok(FORMAT) => Ok(()),
        Ok(found) if found > FORMAT => Err(Error::NewerFormat { folder: folder.into(), found, known: FORMAT }),
        _ => Err(unopened(folder, format!("its file `{FORMAT_FILE}` holds no version"))),
    }
}

fn create_private(path: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}
