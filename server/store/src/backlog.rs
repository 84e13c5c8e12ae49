//! When a world is due for a checkpoint.

use std::time::{Duration, Instant};

use oriel_proto::v1::{self, op::Kind};

/// A checkpoint is due when the log has passed this and twice the last checkpoint, so that each costs a bounded
/// share of the edits before it.
const LEAST_LOG_BYTES: u64 = 8 << 20;
/// A checkpoint is also due when the blobs referred to since the last one have passed both this size and that of the
/// blobs that it kept.
const LEAST_BLOB_BYTES: u64 = 64 << 20;
/// A checkpoint is also due this long after an edit that may have left a blob unused. Watchers may want it till then.
const UNUSED_BLOB_DELAY: Duration = Duration::from_secs(600);

/// What has been written since the last checkpoint.
#[derive(Default)]
pub(crate) struct Backlog {
    pub log_bytes: u64,
    pub blob_bytes: u64,
    /// The first and the last edit of assets.
    assets_changed: Option<(Instant, Instant)>,
}

impl Backlog {
    pub fn note(&mut self, ops: &[v1::Op], now: Instant) {
        let is_blobless = |op: &v1::Op| {
            matches!(
                op.kind,
                Some(Kind::Spawn(_) | Kind::Put(_) | Kind::Update(_) | Kind::Despawn(_) | Kind::PutMaterial(_))
            )
        };
        if !ops.iter().all(is_blobless) {
            self.note_unused_blobs(now);
        }
    }

    pub fn note_unused_blobs(&mut self, now: Instant) {
        self.assets_changed.get_or_insert((now, now)).1 = now;
    }

    pub fn may_hold_unused_blobs(&self) -> bool {
        self.assets_changed.is_some()
    }

    pub fn is_due(&self, checkpoint_bytes: u64, kept_blob_bytes: u64, now: Instant) -> bool {
        let is_overdue = self.assets_changed.is_some_and(|(first, _)| now > first + UNUSED_BLOB_DELAY);
        self.log_bytes > LEAST_LOG_BYTES.max(2 * checkpoint_bytes)
            || self.blob_bytes > LEAST_BLOB_BYTES.max(kept_blob_bytes)
            || (is_overdue && self.blob_bytes + kept_blob_bytes > 0)
    }

    /// A checkpoint keeps the blobs that recent edits replaced, so those edits call for one more.
    pub fn restart(&mut self, now: Instant) {
        let recent = self.assets_changed.filter(|&(_, last)| now <= last + UNUSED_BLOB_DELAY);
        *self = Self { assets_changed: recent.map(|_| (now, now)), ..Self::default() };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_idle_world_gets_checkpoints_until_its_last_change_of_assets_is_old() {
        let start = Instant::now();
        let minute = |minutes: u64| start + Duration::from_secs(minutes * 60);
        let mut backlog = Backlog::default();
        backlog.note(&[Kind::Despawn("a".into()).into()], start);
        assert!(!backlog.is_due(0, 1, minute(60)));

        for at in [0, 5] {
            backlog.note(&[Kind::RemoveMesh("a".into()).into()], minute(at));
        }
        assert!(!backlog.is_due(0, 0, minute(60)), "a world without blobs has none to free");
        let due = (0..60).filter(|&at| {
            let is_due = backlog.is_due(0, 1, minute(at));
            if is_due {
                backlog.restart(minute(at));
            }
            is_due
        });
        assert_eq!(due.collect::<Vec<_>>(), [11, 22]);
    }
}
