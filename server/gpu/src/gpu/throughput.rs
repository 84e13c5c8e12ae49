//! Learns how fast the device is.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

const SLICE_TIME: Duration = Duration::from_millis(50);
const SMALLEST_SLICE: u64 = 1 << 20;
const FIRST_SLICE: u64 = 1 << 25;
/// Costs are estimates, so a slice stays within what a small GPU does in half a second. Drivers reset after two.
const LARGEST_SLICE: u64 = 1 << 31;

/// How much work a device does in the time of one slice, learnt from the slices that it has done.
pub(crate) struct Throughput(AtomicU64);

impl Default for Throughput {
    fn default() -> Self {
        Self(AtomicU64::new(FIRST_SLICE))
    }
}

impl Throughput {
    pub fn slice(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }

    pub fn learn(&self, work: u64, time: Duration) {
        let before = self.slice();
        // The time of a small, quick slice is mostly the wait for it.
        if time > SLICE_TIME || work > before / 4 {
            let fitting = (work as f64 * SLICE_TIME.div_duration_f64(time)) as u64;
            self.0.store(fitting.min(4 * before).clamp(SMALLEST_SLICE, LARGEST_SLICE), Ordering::Relaxed);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pace_follows_the_device_within_its_bounds() {
        let throughput = Throughput::default();
        throughput.learn(FIRST_SLICE, 4 * SLICE_TIME);
        assert_eq!(throughput.slice(), FIRST_SLICE / 4);
        throughput.learn(100, Duration::from_millis(1));
        assert_eq!(throughput.slice(), FIRST_SLICE / 4);
        (0..9).for_each(|_| throughput.learn(throughput.slice(), Duration::from_micros(1)));
        assert_eq!(throughput.slice(), LARGEST_SLICE);
    }
}
