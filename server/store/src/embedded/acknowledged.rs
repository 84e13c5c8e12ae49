//! The number of transactions that were reported as durable, kept outside the database.
//!
//! After a crash redb falls back to the commit before the last if the last is damaged, since it cannot tell damage
//! from a write that was cut short. This count can. It is never synced: a power cut may leave it behind the database,
//! which proves nothing, but never ahead.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::Path;

const FILE: &str = "acknowledged";

pub(crate) struct Acknowledged(File);

impl Acknowledged {
    /// Fails if the database holds fewer than the `transactions` that were acknowledged.
    pub fn check(folder: &Path, transactions: u64) -> io::Result<Self> {
        let file = File::options().read(true).write(true).create(true).truncate(false).open(folder.join(FILE))?;
        let noted = io::read_to_string(&file).ok().and_then(|text| text.trim().parse::<u64>().ok());
        if let Some(lost @ 1..) = noted.map(|noted| noted.saturating_sub(transactions)) {
            return Err(io::Error::other(format!(
                "the database is damaged or was replaced: it lacks the last {lost} of the writes that were \
                 acknowledged; restore a backup, or delete the file `{FILE}` to go on without them"
            )));
        }
        let acknowledged = Self(file);
        acknowledged.note(transactions);
        Ok(acknowledged)
    }

    /// A failure leaves the count behind, which does no harm.
    pub fn note(&self, transactions: u64) {
        let mut file = &self.0;
        let _ = file.rewind().and_then(|()| file.write_all(format!("{transactions:020}\n").as_bytes()));
    }
}
