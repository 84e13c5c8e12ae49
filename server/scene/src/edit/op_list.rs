//! Ops as the bytes of a blob.

use bytes::{Buf, Bytes};
use oriel_proto::v1;
use prost::Message;
use prost::encoding::{DecodeContext, decode_key, message, skip_field};

use crate::{Error, Limits};

/// The bytes of an `OpList`.
pub(super) fn encode<Op: std::borrow::Borrow<v1::Op>>(ops: impl IntoIterator<Item = Op>) -> Bytes {
    let mut encoded = Vec::new();
    ops.into_iter().for_each(|op| message::encode(1, op.borrow(), &mut encoded));
    encoded.into()
}

/// The ops are counted first, since two bytes can stand for one that takes hundreds.
pub(super) fn decode(encoded: Bytes, limits: &Limits) -> Result<Vec<v1::Op>, Error> {
    let malformed = |error| Error::invalid(format_args!("the blob holds no OpList: {error}"));
    let (mut rest, mut count) = (&encoded[..], 0);
    while rest.has_remaining() {
        let (tag, wire_type) = decode_key(&mut rest).map_err(malformed)?;
        skip_field(wire_type, tag, &mut rest, DecodeContext::default()).map_err(malformed)?;
        count += 1;
    }
    limits.check_expansion((count * size_of::<v1::Op>()) as u64)?;
    let mut list = v1::OpList { ops: Vec::with_capacity(count) };
    list.merge(encoded).map_err(malformed)?;
    Ok(list.ops)
}
