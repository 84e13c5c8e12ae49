//! The rows of a world's record, which are the same in every store. Ops are kept as the protocol encodes them.

use bytes::Bytes;
use oriel_proto::{BlobId, v1};
use prost::Message;

/// The size of a piece of a blob or a checkpoint. redb rounds a value up to a power of two, with its own header.
pub(crate) const CHUNK_BYTES: usize = (1 << 20) - 4096;

#[derive(Clone, Copy, PartialEq, Message)]
pub(crate) struct Checkpoint {
    #[prost(uint64, tag = "1")]
    pub revision: u64,
    #[prost(uint64, tag = "2")]
    pub run: u64,
    #[prost(uint64, tag = "3")]
    pub chunks: u64,
    #[prost(uint64, tag = "4")]
    pub bytes: u64,
    /// The first log row that it does not include. Earlier ones stay for a while, for their answers.
    #[prost(uint64, tag = "5")]
    pub next_row: u64,
}

/// Edits that were committed together.
#[derive(Message)]
pub(crate) struct LogRow {
    /// Seconds since 1970.
    #[prost(uint64, tag = "1")]
    pub written_at: u64,
    #[prost(message, repeated, tag = "2")]
    pub edits: Vec<LoggedEdit>,
    /// In a shared store, a number that tells this row from any other that has had its place.
    #[prost(uint64, tag = "3")]
    pub stamp: u64,
    /// The stamp of the row before.
    #[prost(uint64, tag = "4")]
    pub previous_stamp: u64,
}

#[derive(Message)]
pub(crate) struct LoggedEdit {
    #[prost(string, tag = "1")]
    pub request_id: String,
    #[prost(message, required, tag = "2")]
    pub response: v1::EditResponse,
    /// Length-delimited ops, left encoded for readers that want only the answer.
    #[prost(bytes = "bytes", tag = "3")]
    pub ops: Bytes,
    #[prost(string, tag = "4")]
    pub author: String,
    /// Whether an import among the ops left a record of itself, which none did in format 1.
    #[prost(bool, tag = "5")]
    pub records_imports: bool,
    /// The name of the blob that holds the ops instead, if they are too many for one transaction.
    #[prost(bytes = "bytes", optional, tag = "6")]
    pub ops_blob: Option<Bytes>,
}

#[derive(Clone, Message)]
pub(crate) struct VersionRow {
    #[prost(message, required, tag = "1")]
    pub version: v1::Version,
    /// The names of the blobs that hold its length-delimited ops, one after another.
    #[prost(bytes = "bytes", tag = "2")]
    pub parts: Bytes,
    /// The names of the blobs that those ops refer to, one after another.
    #[prost(bytes = "bytes", tag = "3")]
    pub blobs: Bytes,
}

pub(crate) fn encode_op(op: &v1::Op, encoded: &mut Vec<u8>) {
    // A Vec grows as needed, and lack of room is the only way to fail.
    let _ = op.encode_length_delimited(encoded);
}

pub(crate) fn decode_ops(mut encoded: &[u8]) -> Result<Vec<v1::Op>, prost::DecodeError> {
    let mut ops = Vec::new();
    while !encoded.is_empty() {
        ops.push(v1::Op::decode_length_delimited(&mut encoded)?);
    }
    Ok(ops)
}

/// Encodes whole ops into chunks.
pub(crate) fn pack(ops: impl Iterator<Item = v1::Op>) -> impl Iterator<Item = Bytes> {
    let mut ops = ops.fuse();
    std::iter::from_fn(move || {
        let mut chunk = Vec::new();
        while chunk.len() < CHUNK_BYTES
            && let Some(op) = ops.next()
        {
            encode_op(&op, &mut chunk);
        }
        (!chunk.is_empty()).then(|| chunk.into())
    })
}

pub(crate) fn chunks(data: &Bytes) -> impl Iterator<Item = Bytes> {
    data.chunks(CHUNK_BYTES).map(|chunk| data.slice_ref(chunk))
}

/// The blobs in a list of names.
pub(crate) fn ids_in(names: &[u8]) -> impl Iterator<Item = BlobId> {
    names.as_chunks().0.iter().copied().map(BlobId)
}
