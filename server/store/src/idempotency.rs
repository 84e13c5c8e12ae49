//! The answers that a world gave in the last ten minutes, by request id.

use std::collections::{HashMap, VecDeque};
use std::time::SystemTime;

use oriel_proto::{BlobId, v1};
use prost::Message;

/// How long a retry is answered again, in seconds.
pub(crate) const WINDOW: u64 = 600;
const MOST_ANSWERS: usize = 1 << 20;
const MOST_DETAIL_BYTES: usize = 64 << 20;

/// A digest of a request id, so that long ones cost no more.
type Key = [u8; 16];

fn key(request_id: &str) -> Key {
    let digest = BlobId::of(request_id.as_bytes()).0;
    std::array::from_fn(|index| digest[index])
}

/// Seconds since 1970: the window has to outlast a restart.
pub(crate) fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_secs())
}

/// Warnings and undo ops are kept apart and given up first, since not applying an edit twice matters more.
#[derive(Default)]
pub(crate) struct IdempotencyCache {
    /// The revision and the time of each answer that was given.
    given: HashMap<Key, (u64, u64)>,
    given_order: VecDeque<Key>,
    details: HashMap<Key, Vec<u8>>,
    details_order: VecDeque<Key>,
    detail_bytes: usize,
}

impl IdempotencyCache {
    pub fn get(&self, request_id: &str, now: u64) -> Option<v1::EditResponse> {
        let key = key(request_id);
        let &(revision, _) = self.given.get(&key).filter(|(_, at)| at + WINDOW >= now)?;
        let detailed = self.details.get(&key).and_then(|encoded| v1::EditResponse::decode(&encoded[..]).ok());
        detailed.or(Some(v1::EditResponse { revision, ..Default::default() }))
    }

    pub fn insert(&mut self, request_id: &str, response: &v1::EditResponse, at: u64) {
        if request_id.is_empty() {
            return;
        }
        self.expire(at);
        let key = key(request_id);
        self.forget_details(key);
        if self.given.insert(key, (response.revision, at)).is_none() {
            self.given_order.push_back(key);
        }
        if *response != (v1::EditResponse { revision: response.revision, ..Default::default() }) {
            let encoded = response.encode_to_vec();
            self.detail_bytes += encoded.len();
            self.details.insert(key, encoded);
            self.details_order.push_back(key);
        }
        while let Some(oldest) = self
            .details_order
            .pop_front_if(|oldest| self.detail_bytes > MOST_DETAIL_BYTES || !self.details.contains_key(oldest))
        {
            self.forget_details(oldest);
        }
    }

    fn expire(&mut self, now: u64) {
        while let Some(oldest) = self.given_order.pop_front_if(|oldest| {
            self.given.len() >= MOST_ANSWERS || self.given.get(oldest).is_none_or(|(_, at)| at + WINDOW < now)
        }) {
            self.given.remove(&oldest);
            self.forget_details(oldest);
        }
    }

    fn forget_details(&mut self, key: Key) {
        self.detail_bytes -= self.details.remove(&key).map_or(0, |encoded| encoded.len());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn response(revision: u64, undo_bytes: usize) -> v1::EditResponse {
        let undo = (undo_bytes > 0).then(|| v1::op::Kind::Despawn("x".repeat(undo_bytes)).into());
        v1::EditResponse { revision, undo: undo.into_iter().collect(), ..Default::default() }
    }

    #[test]
    fn an_answer_lasts_ten_minutes_and_its_id_is_then_free() {
        let mut answers = IdempotencyCache::default();
        answers.insert("a", &response(1, 5), 1000);
        assert_eq!(answers.get("a", 1600), Some(response(1, 5)));
        assert_eq!(answers.get("a", 1601), None);
        assert_eq!(answers.get("b", 1000), None);
        answers.insert("a", &response(2, 0), 1601);
        assert_eq!(answers.get("a", 1601), Some(response(2, 0)));
        assert_eq!((answers.given_order.len(), answers.details_order.len(), answers.detail_bytes), (1, 0, 0));
    }

    #[test]
    fn an_edit_without_an_id_is_no_retry() {
        let mut answers = IdempotencyCache::default();
        answers.insert("", &response(1, 0), 0);
        assert_eq!(answers.get("", 0), None);
    }

    #[test]
    fn old_details_give_way_and_their_revisions_stay() {
        let mut answers = IdempotencyCache::default();
        for revision in 1..=3 {
            answers.insert(&revision.to_string(), &response(revision, MOST_DETAIL_BYTES * 2 / 5), 0);
        }
        assert_eq!(answers.get("1", 0), Some(response(1, 0)));
        assert_eq!(answers.get("2", 0).unwrap().undo.len(), 1);
    }
}
