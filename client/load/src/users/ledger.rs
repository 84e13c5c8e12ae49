use std::time::Duration;

use oriel_client::Code;
use tokio::time::{Instant, sleep, sleep_until};

use super::User;
use crate::record::Kind;

const REOPEN_PAUSE: Duration = Duration::from_millis(100);

/// Accounts for every request of a stream exactly once. They are settled in order.
pub(crate) struct Ledger<'a> {
    user: &'a User,
    kind: Kind,
    /// The first request that is not settled.
    pub next: u64,
}

impl<'a> Ledger<'a> {
    pub fn new(user: &'a User, kind: Kind) -> Self {
        Self { user, kind, next: 0 }
    }

    /// Waits until a stream is due to be opened. False once every request is settled, as all are at the deadline.
    pub async fn needs_stream(&mut self) -> bool {
        while !self.is_settled() && Instant::now() >= self.user.deadline {
            self.user.recorder.unanswered(self.kind, self.user.schedule.due(self.next));
            self.next += 1;
        }
        if !self.is_settled() {
            sleep_until(self.user.schedule.due(self.next)).await;
        }
        !self.is_settled()
    }

    /// Fails what was due when the stream broke, and pauses before the next.
    pub async fn broke(&mut self, code: Code) {
        while !self.is_settled() && self.user.schedule.due(self.next) <= Instant::now() {
            self.refuse(self.next, code);
        }
        sleep(REOPEN_PAUSE).await;
    }

    pub fn is_settled(&self) -> bool {
        self.next >= self.user.schedule.requests
    }

    /// An answer also ends the wait of the earlier requests that it superseded.
    pub fn answer(&mut self, request: u64) {
        for settled in self.next..=request {
            self.user.recorder.answered(self.kind, self.user.schedule.due(settled), settled < request);
        }
        self.next = self.next.max(request + 1);
    }

    pub fn refuse(&mut self, request: u64, code: Code) {
        for _ in self.next..=request {
            self.user.recorder.failed(self.kind, code);
        }
        self.next = self.next.max(request + 1);
    }
}
