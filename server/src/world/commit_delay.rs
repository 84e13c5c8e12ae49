//! Lets editors who each wait for their answer share one write.
//!
//! Left alone they fall into two groups, of which one waits while the other is written, and each edit takes two syncs.

use std::time::Duration;

use tokio::sync::mpsc;

/// Below this, a second sync costs less than waiting does.
const SLOW_WRITE: Duration = Duration::from_millis(1);
const LONGEST_WAIT: Duration = Duration::from_millis(10);

/// How many edits the next group expects, and how long it waits for them. A lone editor never waits.
#[derive(Default)]
pub(super) struct CommitDelay {
    edits: usize,
    longest_wait: Duration,
}

impl CommitDelay {
    /// The delay after a write. `edits` counts those that were written, or came in meanwhile.
    pub fn after_write(edits: usize, took: Duration) -> Self {
        if took < SLOW_WRITE { Self::default() } else { Self { edits, longest_wait: took.min(LONGEST_WAIT) } }
    }

    /// Returns `first`, and the edits that come in time.
    pub async fn gather<T>(&self, first: T, queue: &mut mpsc::Receiver<T>) -> Vec<T> {
        let mut group = vec![first];
        if self.edits > 1 {
            let fill = async {
                while group.len() < self.edits
                    && let Some(next) = queue.recv().await
                {
                    group.push(next);
                }
            };
            let _ = tokio::time::timeout(self.longest_wait, fill).await;
        }
        group
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_group_waits_after_a_slow_write_for_those_expected_and_not_for_ever() {
        let (sender, mut queue) = mpsc::channel(8);
        (1..=3).for_each(|edit| sender.try_send(edit).unwrap());
        assert_eq!(CommitDelay::after_write(3, SLOW_WRITE / 2).gather(0, &mut queue).await, [0]);
        assert_eq!(CommitDelay::after_write(1, SLOW_WRITE).gather(0, &mut queue).await, [0]);
        assert_eq!(CommitDelay::after_write(3, SLOW_WRITE).gather(0, &mut queue).await, [0, 1, 2]);
        assert_eq!(CommitDelay::after_write(3, SLOW_WRITE).gather(0, &mut queue).await, [0, 3]);
    }
}
