//! Keeps a full disk from having the store read again for every write that it refuses.
//!
//! After a failed write redb must be reopened, which reads all of it. So when a second write in a row finds no room,
//! the next ones are refused untried, for long enough that reopening takes a small share of the time.

use std::time::{Duration, Instant};

use crate::error::Error;

/// A failure that costs less than this is not worth a pause, which would delay the recovery once there is room.
const CHEAP: Duration = Duration::from_millis(50);
const PAUSE_OVER_COST: u32 = 10;

#[derive(Default)]
pub(crate) struct Pause {
    /// The last write's failure, if it found no room, and until when that stands for the next.
    full: Option<(Error, Instant)>,
}

impl Pause {
    pub fn check(&self, now: Instant) -> Result<(), Error> {
        self.full.as_ref().filter(|(_, until)| now < *until).map_or(Ok(()), |(error, _)| Err(error.clone()))
    }

    /// One failure alone starts no pause: that write may just have been larger than the room that is left.
    pub fn note(&mut self, outcome: &Result<(), Error>, cost: Duration, now: Instant) {
        let pause = if self.full.is_some() && cost >= CHEAP { cost * PAUSE_OVER_COST } else { Duration::ZERO };
        self.full = outcome.clone().err().filter(Error::is_full).map(|error| (error, now + pause));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pause_follows_the_second_costly_failure_and_ends_by_itself() {
        let (mut pause, start, full) = (Pause::default(), Instant::now(), Err(Error::DiskFull(String::new())));
        let refused_after = |pause: &Pause| [0, 9, 10].map(|costs| pause.check(start + CHEAP * costs).is_err());
        for (cost, refused) in [(CHEAP, [false; 3]), (CHEAP / 2, [false; 3]), (CHEAP, [true, true, false])] {
            pause.note(&full, cost, start);
            assert_eq!(refused_after(&pause), refused);
        }
        pause.note(&Ok(()), CHEAP, start);
        assert_eq!(refused_after(&pause), [false; 3]);
    }
}
