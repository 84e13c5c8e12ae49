//! Room that is set aside on the disk. Removing rows writes pages too, so without it a full disk would stay full.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

const RESERVE_BYTES: u64 = 4 << 20;

pub(crate) struct Reserve(PathBuf);

impl Reserve {
    pub fn in_folder(folder: &Path) -> Self {
        Self(folder.join("reserve"))
    }

    /// Takes as much of the room as there is.
    pub fn fill(&self) {
        let _ = File::options().append(true).create(true).open(&self.0).and_then(|mut file| {
            let lacking = RESERVE_BYTES.saturating_sub(file.metadata()?.len());
            io::copy(&mut io::repeat(0).take(lacking), &mut file)
        });
    }

    /// Gives up the room while `work` runs, and takes back what is left.
    pub fn lend<T>(&self, work: impl FnOnce() -> T) -> T {
        let _ = std::fs::remove_file(&self.0);
        let result = work();
        self.fill();
        result
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_room_is_free_only_while_it_is_lent() {
        let folder = tempfile::tempdir().unwrap();
        let reserve = Reserve::in_folder(folder.path());
        let taken = || std::fs::metadata(&reserve.0).map_or(0, |file| file.len());
        reserve.fill();
        reserve.fill();
        assert_eq!([taken(), reserve.lend(taken), taken()], [RESERVE_BYTES, 0, RESERVE_BYTES]);
    }
}
