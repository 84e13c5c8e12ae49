//! Memory that is promised to work in progress, so that requests cannot pass the limit together.

use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;

use crate::config::{Exceeded, Limit, Limits};
use crate::telemetry::memory;

/// The resident size is that of the process, so servers that are embedded in one share the account too.
static ACCOUNT: Mutex<Account> = Mutex::new(Account { reserved: 0, unreserved: 0 });

/// Tells the part of the reservations that is resident from the part that is still to come.
struct Account {
    reserved: u64,
    /// How much of the resident size no reservation explains.
    unreserved: u64,
}

impl Account {
    /// The size of the process without the work in progress. Growth is put down to reservations for as long as they last.
    fn lasting(&mut self, resident: u64) -> u64 {
        self.unreserved = self.unreserved.clamp(resident.saturating_sub(self.reserved), resident);
        self.unreserved
    }

    /// Its size once every reservation is used.
    fn projected(&mut self, resident: u64) -> u64 {
        self.lasting(resident) + self.reserved
    }

    /// The work may have left all of its memory behind. The next look at the resident size corrects that.
    fn release(&mut self, bytes: u64) {
        self.reserved -= bytes;
        self.unreserved = self.unreserved.saturating_add(bytes);
    }
}

/// What the process holds, and what it has promised beyond that.
pub(crate) fn memory_in_use() -> u64 {
    ACCOUNT.lock().projected(memory::resident().unwrap_or(0))
}

/// Whether what the process will still hold once the work in progress is done leaves room for a little more. Small
/// edits ask only this, so that the peak of somebody's large request does not refuse them.
pub(crate) fn check_lasting_memory(extra_bytes: u64, limits: &Limits) -> Result<(), Exceeded> {
    let lasting = || ACCOUNT.lock().lasting(memory::resident().unwrap_or(0));
    memory::retry_after_trim(|| limits.check(Limit::MemoryBytes, lasting().saturating_add(extra_bytes)))
}

/// Bytes that count against `memory_bytes` until this is dropped, whether or not they have been allocated yet.
#[derive(Default)]
pub(crate) struct Reservation(AtomicU64);

impl Reservation {
    pub fn new(bytes: u64, limits: &Limits) -> Result<Self, Exceeded> {
        let reservation = Self::default();
        reservation.grow(bytes, limits).map(|()| reservation)
    }

    /// Reserves a part of the memory that is neither in use nor reserved, and also returns how much of that there was.
    pub fn of_free_memory(sixteenths: u64, limits: &Limits) -> (Self, u64) {
        let mut account = ACCOUNT.lock();
        let free = limits.memory_bytes.saturating_sub(account.projected(memory::resident().unwrap_or(0)));
        let bytes = free / 16 * sixteenths;
        account.reserved += bytes;
        (Self(bytes.into()), free)
    }

    /// Refuses at once what does not fit. Growing by nothing always succeeds, and costs no system call.
    pub fn grow(&self, bytes: u64, limits: &Limits) -> Result<(), Exceeded> {
        let attempt = || {
            let mut account = ACCOUNT.lock();
            let in_use = account.projected(memory::resident().unwrap_or(0));
            limits.check(Limit::MemoryBytes, in_use.saturating_add(bytes))?;
            account.reserved += bytes;
            self.0.fetch_add(bytes, Ordering::Relaxed);
            Ok(())
        };
        if bytes == 0 { Ok(()) } else { memory::retry_after_trim(attempt) }
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        if let bytes @ 1.. = *self.0.get_mut() {
            ACCOUNT.lock().release(bytes);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reservation_counts_once_before_and_while_it_is_used_and_leaves_what_stays_resident() {
        let mut account = Account { reserved: 0, unreserved: 0 };
        assert_eq!(account.projected(100), 100);
        account.reserved += 50 + 30;
        assert_eq!([100, 120, 150].map(|resident| account.projected(resident)), [180; 3]);
        assert_eq!(account.lasting(150), 100);
        account.release(50);
        assert_eq!(account.projected(150), 180, "the second is still to come");
        assert_eq!(account.projected(100), 130, "the first has been freed");
        assert_eq!(account.projected(200), 200, "the second took more than it asked for");
        account.release(30);
        assert_eq!(account.projected(90), 90);
    }
}
