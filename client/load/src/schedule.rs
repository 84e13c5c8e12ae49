use std::time::Duration;

use tokio::time::Instant;

/// When each of one user's requests is due, whatever became of the earlier ones.
#[derive(Clone, Copy)]
pub(crate) struct Schedule {
    first: Instant,
    rate: f64,
    pub requests: u64,
}

impl Schedule {
    /// Users of a group join evenly over the ramp, and are spread over one period so that they do not send in step.
    pub fn new(start: Instant, length: Duration, ramp: Duration, rate: f64, user: u32, users: u32) -> Self {
        let share = f64::from(user) / f64::from(users);
        let delay = ramp.mul_f64(share) + Duration::from_secs_f64(share / rate);
        let requests = (length.saturating_sub(delay).as_secs_f64() * rate).ceil() as u64;
        Self { first: start + delay, rate, requests }
    }

    pub fn due(&self, request: u64) -> Instant {
        self.first + self.since_first(request)
    }

    pub fn since_first(&self, request: u64) -> Duration {
        Duration::from_secs_f64(request as f64 / self.rate)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ramp_lets_users_join_one_by_one() {
        let (start, seconds) = (Instant::now(), Duration::from_secs);
        let schedules = [0, 1, 2, 3].map(|user| Schedule::new(start, seconds(10), seconds(8), 4.0, user, 4));
        assert_eq!(schedules.map(|schedule| schedule.requests), [40, 32, 24, 16]);
        assert_eq!(schedules[2].due(3) - start, Duration::from_millis(4000 + 125 + 750));
    }
}
