//! The data folder. The version of its format has a file of its own, so that it is known before the database is
//! opened, which may write to it.

use std::fs::{DirBuilder, File, TryLockError};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

use crate::error::Error;

const FORMAT: u32 = 2;
/// Stands in the file until the database has been made, so that a first start that was cut short is no damage.
const UNFINISHED: u32 = 0;
const FORMAT_FILE: &str = "format";
const DATABASE_FILE: &str = "oriel.redb";

/// A data folder that no other server can open while this lives.
pub(crate) struct Folder {
    path: PathBuf,
    /// This file is held locked.
    format_file: File,
}

impl Folder {
    pub fn claim(path: &Path) -> Result<Self, Error> {
        let failed = |error: io::Error| unopened(path, error);
        create_private(path).map_err(failed)?;
        let format_path = path.join(FORMAT_FILE);
        let mut file =
            File::options().read(true).write(true).create(true).truncate(false).open(format_path).map_err(failed)?;
        file.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => Error::InUse(path.into()),
            TryLockError::Error(error) => failed(error),
        })?;
        let mut text = String::new();
        file.read_to_string(&mut text).map_err(failed)?;
        let folder = Self { path: path.into(), format_file: file };
        let database_bytes = std::fs::metadata(folder.database()).map(|database| database.len());
        match (text.trim().parse(), database_bytes) {
            (_, Err(error)) if error.kind() != io::ErrorKind::NotFound => return Err(failed(error)),
            (_, Err(_)) if text.is_empty() => folder.set_format(UNFINISHED).map_err(failed)?,
            (Ok(found), _) if found > FORMAT => {
                return Err(Error::NewerFormat { folder: path.into(), found, known: FORMAT });
            }
            (Ok(UNFINISHED), _) | (Ok(_), Ok(1..)) => {}
            (Ok(_), _) => {
                let advice = "put it back from a backup, or empty the folder to start with no worlds";
                return Err(unopened(path, format!("its file `{DATABASE_FILE}` is missing or empty; {advice}")));
            }
            (Err(_), _) => return Err(unopened(path, format!("its file `{FORMAT_FILE}` holds no version"))),
        }
        Ok(folder)
    }

    /// Says that the database is there, and may from now on hold what only this format has.
    pub fn mark_current(&self) -> io::Result<()> {
        self.set_format(FORMAT)
    }

    fn set_format(&self, format: u32) -> io::Result<()> {
        let (mut file, text) = (&self.format_file, format!("{format}\n"));
        file.rewind()?;
        file.write_all(text.as_bytes())?;
        file.set_len(text.len() as u64)?;
        file.sync_all()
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

fn create_private(path: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}
