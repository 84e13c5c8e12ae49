//! Keeps every message that the server sends well under the 4 MiB that stock clients accept.

use bytes::Bytes;
use oriel_proto::v1;
use prost::Message;

use crate::config::Exceeded;

/// What a message of a stream is filled to. Small parts let sending overlap receiving, and stay in cache.
pub(crate) const PART_BYTES: usize = 256 << 10;

/// The most that a message may hold when it cannot be split.
const RESPONSE_BYTES: (&str, u64) = ("response_bytes", 3 << 20);

/// The most rays, pixels or points of one call, so that their answers fit one message.
const POINTS_PER_CALL: (&str, u64) = ("points_per_call", 1 << 16);

/// The most versions of one world, so that their list fits one message.
const VERSIONS: (&str, u64) = ("versions", 4096);

/// The most warnings that a response lists.
pub(crate) const WARNINGS: usize = 100;

/// A list entry's tag and length.
const ENTRY_OVERHEAD: usize = 4;

/// The limits that follow from the size of a message, and so cannot be configured.
pub(crate) const FIXED_LIMITS: [(&str, u64); 6] = [
    VERSIONS,
    RESPONSE_BYTES,
    POINTS_PER_CALL,
    ("id_bytes", oriel_scene::Limits::ID_BYTES),
    ("op_bytes", oriel_scene::Limits::OP_BYTES),
    ("undo_bytes", oriel_scene::Limits::UNDO_BYTES),
];

fn check((name, allowed): (&'static str, u64), wanted: usize) -> Result<(), Exceeded> {
    let wanted = wanted as u64;
    if wanted > allowed { Err(Exceeded { name, allowed, wanted }) } else { Ok(()) }
}

pub(crate) fn check_response_bytes(bytes: usize) -> Result<(), Exceeded> {
    check(RESPONSE_BYTES, bytes)
}

pub(crate) fn check_points(count: usize) -> Result<(), Exceeded> {
    check(POINTS_PER_CALL, count)
}

pub(crate) fn check_versions(count: usize) -> Result<(), Exceeded> {
    check(VERSIONS, count)
}

/// The bytes that `entry` takes as an element of a repeated field.
pub(crate) fn entry_bytes(entry: &impl Message) -> usize {
    entry.encoded_len() + ENTRY_OVERHEAD
}

/// The bytes that `entry` takes in memory, where a message waits for a slow client. A small op is many times larger
/// there than on the wire.
fn held_bytes<T: Message>(entry: &T) -> usize {
    entry_bytes(entry).max(size_of::<T>())
}

/// Splits entries into runs that hold at most [`PART_BYTES`], or one larger entry. There is always at least one run.
pub(crate) fn runs<T: Message>(entries: impl IntoIterator<Item = T>) -> impl Iterator<Item = Vec<T>> {
    let (mut entries, mut is_first) = (entries.into_iter().peekable(), true);
    std::iter::from_fn(move || {
        let (mut run, mut bytes) = (Vec::new(), 0);
        while let Some(entry) = entries.next_if(|entry| {
            bytes += held_bytes(entry);
            bytes <= PART_BYTES || run.is_empty()
        }) {
            run.push(entry);
        }
        (std::mem::take(&mut is_first) || !run.is_empty()).then_some(run)
    })
}

/// A room, or for one that fits no message, several entries of its id that share out its hull and its neighbours.
pub(crate) fn room_entries(mut room: v1::RoomInfo) -> Vec<v1::RoomInfo> {
    if check_response_bytes(room.encoded_len()).is_ok() {
        return vec![room];
    }
    let (hull, neighbours) = (std::mem::take(&mut room.hull), std::mem::take(&mut room.neighbours));
    let hulls = runs(hull).map(|hull| v1::RoomInfo { hull, ..room.clone() });
    hulls.chain(runs(neighbours).map(|neighbours| v1::RoomInfo { neighbours, ..room.clone() })).collect()
}

/// The first warnings, as many as a response lists.
pub(crate) fn listed(warnings: Vec<v1::Warning>) -> Vec<v1::Warning> {
    runs(warnings.into_iter().take(WARNINGS)).next().unwrap_or_default()
}

/// One message's worth of ops, kept encoded: a tenth of the memory that they take decoded.
#[derive(Clone, Debug, Default)]
pub(crate) struct PackedOps(Bytes);

impl PackedOps {
    /// Packs ops as [`runs`] would split them.
    pub fn pack(ops: &[v1::Op]) -> Vec<Self> {
        let (mut packs, mut pack, mut bytes) = (Vec::new(), Vec::new(), 0);
        for op in ops {
            let held = held_bytes(op);
            if bytes + held > PART_BYTES && bytes > 0 {
                packs.push(Self(Bytes::copy_from_slice(&pack)));
                pack.clear();
                bytes = 0;
            }
            bytes += held;
            prost::encoding::message::encode(1, op, &mut pack);
        }
        packs.push(Self(Bytes::copy_from_slice(&pack)));
        packs
    }

    pub fn unpack(&self) -> Result<Vec<v1::Op>, prost::DecodeError> {
        Ok(v1::OpList::decode(self.0.clone())?.ops)
    }

    /// Packs ops as they come, without holding all of them decoded.
    pub fn pack_all(ops: impl IntoIterator<Item = v1::Op>) -> Vec<Self> {
        runs(ops).flat_map(|run| Self::pack(&run)).collect()
    }

    pub fn unpack_all(packs: &[Self]) -> Result<Vec<v1::Op>, prost::DecodeError> {
        let mut list = v1::OpList::default();
        packs.iter().try_for_each(|pack| list.merge(pack.0.clone()))?;
        Ok(list.ops)
    }

    pub fn bytes(&self) -> usize {
        self.0.len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn despawns(lengths: impl IntoIterator<Item = usize>) -> Vec<v1::Op> {
        lengths.into_iter().map(|length| v1::op::Kind::Despawn("x".repeat(length)).into()).collect()
    }

    #[test]
    fn runs_and_packs_keep_the_order_and_overflow_only_with_one_entry() {
        let ops = despawns([2 * PART_BYTES].into_iter().chain((0..3000).map(|n| n % 200)).chain([PART_BYTES, 1]));
        let unpacked = PackedOps::pack(&ops).iter().map(|pack| pack.unpack().unwrap()).collect();
        for runs in [runs(ops.clone()).collect::<Vec<_>>(), unpacked] {
            assert_eq!(runs.concat(), ops);
            assert_eq!(runs.len(), 3 + 3000_usize.div_ceil(PART_BYTES / size_of::<v1::Op>()));
            for ops in runs {
                assert!(ops.len() == 1 || v1::OpList { ops }.encoded_len() <= PART_BYTES);
            }
        }
    }

    #[test]
    fn nothing_still_makes_one_message() {
        assert_eq!(runs(despawns([])).count(), 1);
        assert_eq!(PackedOps::pack(&[]).len(), 1);
    }
}
