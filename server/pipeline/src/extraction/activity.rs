//! Counts for each stream the entities that were created, updated and destroyed since its last frame.

use std::mem;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

/// The number of a reconciliation. Later ones are greater.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Epoch(u64);

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Activity {
    pub created: u32,
    pub updated: u32,
    pub destroyed: u32,
}

#[derive(Default)]
struct Account {
    last_frame: Epoch,
    activity: Activity,
}

/// A stream's account, from its first frame on.
#[derive(Default)]
pub(crate) struct Subscription(Option<Arc<Mutex<Account>>>);

#[derive(Default)]
pub(super) struct ActivityLog {
    epoch: Epoch,
    accounts: Vec<Weak<Mutex<Account>>>,
}

impl ActivityLog {
    pub fn epoch(&self) -> Epoch {
        self.epoch
    }

    /// Begins the next epoch.
    pub fn begin(&mut self) -> Round {
        self.epoch.0 += 1;
        self.forget_closed_streams();
        let open = self.accounts.iter().filter_map(Weak::upgrade);
        let mut accounts: Vec<_> = open.map(|account| (account.clone().lock().last_frame, account)).collect();
        accounts.sort_by_key(|(last_frame, _)| *last_frame);
        Round { epoch: self.epoch, updated_from: vec![0; accounts.len() + 1], accounts, created: 0, destroyed: 0 }
    }

    /// What happened since the stream's last frame. To its first frame, all `ready` entities are new.
    pub fn collect(&mut self, subscription: &mut Subscription, ready: u32) -> Activity {
        let account = subscription.0.get_or_insert_with(|| {
            let activity = Activity { created: ready, ..Activity::default() };
            let account = Arc::new(Mutex::new(Account { activity, ..Account::default() }));
            self.forget_closed_streams();
            self.accounts.push(Arc::downgrade(&account));
            account
        });
        mem::replace(&mut *account.lock(), Account { last_frame: self.epoch, ..Account::default() }).activity
    }

    fn forget_closed_streams(&mut self) {
        self.accounts.retain(|account| account.strong_count() > 0);
    }
}

/// The activity of one epoch.
pub(super) struct Round {
    pub epoch: Epoch,
    pub created: u32,
    pub destroyed: u32,
    /// The streams' accounts, in the order of their last frames.
    accounts: Vec<(Epoch, Arc<Mutex<Account>>)>,
    /// Updates that count for the account at this index and all after it.
    updated_from: Vec<u32>,
}

impl Round {
    /// Counts an update only for the streams that have had a frame since the entity's previous change, so that an
    /// entity counts once however often it is edited between two frames.
    pub fn count_update(&mut self, previous_change: Epoch) {
        self.updated_from[self.accounts.partition_point(|(last_frame, _)| *last_frame < previous_change)] += 1;
    }

    pub fn end(self) {
        let mut updated = 0;
        for ((_, account), more) in self.accounts.iter().zip(self.updated_from) {
            updated += more;
            let activity = &mut account.lock().activity;
            activity.created = activity.created.saturating_add(self.created);
            activity.updated = activity.updated.saturating_add(updated);
            activity.destroyed = activity.destroyed.saturating_add(self.destroyed);
        }
    }
}
