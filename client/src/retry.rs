//! Riding out a lost connection, for a bounded time.

use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::time::{Instant, sleep_until};

use crate::{Error, Result};

const FIRST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// A stream that stays open this long has recovered, even if it had nothing to say.
const STEADY: Duration = Duration::from_secs(1);

/// Decides whether and when to try again, from the first failure of an outage on.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Backoff {
    patience: Duration,
    outage_began: Option<Instant>,
    pause: Duration,
}

impl Backoff {
    pub(crate) fn new(patience: Duration) -> Self {
        Self { patience, outage_began: None, pause: FIRST_PAUSE }
    }

    /// When to make the next attempt, or the error if there is to be none.
    fn next_attempt(&mut self, error: Error) -> Result<Instant> {
        if !error.is_transient() || self.patience.is_zero() {
            return Err(error);
        }
        let now = Instant::now();
        let left = self.patience.saturating_sub(now - *self.outage_began.get_or_insert(now));
        if left.is_zero() {
            return Err(error.context(format_args!("gave up after {:?}", self.patience)));
        }
        // Jitter keeps the clients of a restarted server from returning in step.
        let pause = self.pause.mul_f64(0.5 + fastrand::f64() / 2.0).min(left);
        self.pause = (self.pause * 2).min(LONGEST_PAUSE);
        Ok(now + pause)
    }

    fn recover(&mut self) {
        *self = Self::new(self.patience);
    }

    /// Repeats a call that is safe to repeat until it is answered.
    pub(crate) async fn run<T, F: Future<Output = Result<T>>>(mut self, mut call: impl FnMut() -> F) -> Result<T> {
        loop {
            match call().await {
                Err(error) => sleep_until(self.next_attempt(error)?).await,
                answer => return answer,
            }
        }
    }
}

/// A stream that is opened again when it is lost. All progress is kept in here, so waiting on it is cancel-safe.
pub(crate) struct Link<T> {
    state: LinkState<T>,
    backoff: Backoff,
}

enum LinkState<T> {
    Down { until: Instant },
    Opening(BoxFuture<'static, Result<T>>),
    Up { stream: T, since: Instant },
}

impl<T> Link<T> {
    pub(crate) fn new(stream: T, backoff: Backoff) -> Self {
        Self { state: LinkState::Up { stream, since: Instant::now() }, backoff }
    }

    /// The stream, if it is open now.
    pub(crate) fn up(&mut self) -> Option<&mut T> {
        match &mut self.state {
            LinkState::Up { stream, .. } => Some(stream),
            _ => None,
        }
    }

    /// Waits until the stream is open, calling `open` for each attempt.
    pub(crate) async fn restore(&mut self, mut open: impl FnMut() -> BoxFuture<'static, Result<T>>) -> Result<()> {
        loop {
            match &mut self.state {
                LinkState::Up { .. } => return Ok(()),
                LinkState::Down { until } => {
                    sleep_until(*until).await;
                    self.state = LinkState::Opening(open());
                }
                LinkState::Opening(opening) => match opening.await {
                    Ok(stream) => self.state = LinkState::Up { stream, since: Instant::now() },
                    Err(error) => self.lose(error)?,
                },
            }
        }
    }

    /// Notes that the stream delivered something, which ends the outage.
    pub(crate) fn delivered(&mut self) {
        self.backoff.recover();
    }

    /// Drops the stream. Gives the error back if it is final; a later `restore` then starts afresh.
    pub(crate) fn lose(&mut self, error: Error) -> Result<()> {
        if matches!(self.state, LinkState::Up { since, .. } if since.elapsed() >= STEADY) {
            self.backoff.recover();
        }
        let attempt = self.backoff.next_attempt(error).inspect_err(|_| self.backoff.recover());
        self.state = LinkState::Down { until: attempt.clone().unwrap_or_else(|_| Instant::now()) };
        attempt.map(drop)
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    const PATIENCE: Duration = Duration::from_millis(60);

    #[tokio::test]
    async fn a_refusal_is_not_retried() {
        let mut calls = 0;
        let answer: Result<()> = Backoff::new(PATIENCE)
            .run(|| {
                calls += 1;
                async { Err(Error::invalid("no")) }
            })
            .await;
        assert_eq!((answer, calls), (Err(Error::invalid("no")), 1));
    }

    #[tokio::test]
    async fn an_outage_that_lasts_is_given_up() {
        let answer: Result<()> = Backoff::new(PATIENCE).run(|| async { Err(Error::connection("refused")) }).await;
        assert_eq!(answer.unwrap_err().message(), "gave up after 60ms: refused");
    }

    #[tokio::test]
    async fn a_cancelled_wait_does_not_restart_the_attempt() {
        let mut link = Link::new(0, Backoff::new(PATIENCE));
        link.lose(Error::connection("reset")).unwrap();
        let mut attempts = 0;
        let mut open = || {
            attempts += 1;
            tokio::time::sleep(Duration::from_millis(30)).map(|()| Ok(7)).boxed()
        };
        while tokio::time::timeout(Duration::from_millis(2), link.restore(&mut open)).await.is_err() {}
        assert_eq!((link.up().copied(), attempts), (Some(7), 1));
    }
}
