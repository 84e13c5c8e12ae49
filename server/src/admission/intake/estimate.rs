//! Tells from a message's bytes, as they arrive, how much memory decoding it will take.
//!
//! An empty entry of a list is two bytes on the wire and hundreds in memory, so a message's size says little.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use oriel_proto::v1;
use prost::Name;
use prost::encoding::WireType;
use prost_types::field_descriptor_proto::{Label, Type};
use prost_types::{DescriptorProto, FieldDescriptorProto};

/// The fields of each type of message, by number.
type Fields = BTreeMap<u64, Field>;

struct Field {
    /// What a value takes in its list or its box, or 0 if it lies within its message.
    entry_bytes: u64,
    content: FieldKind,
    is_op: bool,
}

enum FieldKind {
    /// A place in [`Protocol::messages`].
    Message(usize),
    /// A string or bytes.
    Text,
    Number,
}

struct Protocol {
    messages: Vec<Fields>,
    /// The message that each method takes, by its path.
    inputs: BTreeMap<String, usize>,
}

static PROTOCOL: LazyLock<Protocol> = LazyLock::new(|| {
    let pool = oriel_proto::json::descriptors();
    let types: Types = pool
        .all_messages()
        .map(|message| (format!(".{}", message.full_name()), message.descriptor_proto().clone()))
        .collect();
    let place = |name: &str| types.keys().position(|known| known == name);
    let op = format!(".{}", v1::Op::full_name());
    let describe = |owner: &str, field: &FieldDescriptorProto| {
        let content = match (place(field.type_name()), field.r#type()) {
            (Some(message), _) => FieldKind::Message(message),
            (None, Type::String | Type::Bytes) => FieldKind::Text,
            (None, _) => FieldKind::Number,
        };
        let entry_bytes =
            if field.label() == Label::Repeated || is_boxed(owner, field) { value_bytes(field, &types) } else { 0 };
        (field.number() as u64, Field { entry_bytes, content, is_op: field.type_name() == op })
    };
    let mut inputs = BTreeMap::new();
    for service in pool.services() {
        for method in service.methods() {
            let path = format!("/{}/{}", service.full_name(), method.name());
            inputs.extend(place(&format!(".{}", method.input().full_name())).map(|input| (path, input)));
        }
    }
    let fields = |(name, message): (&String, &DescriptorProto)| {
        message.field.iter().map(|field| describe(name, field)).collect()
    };
    Protocol { messages: types.iter().map(fields).collect(), inputs }
});

type Types = BTreeMap<String, DescriptorProto>;

fn is_boxed(owner: &str, field: &FieldDescriptorProto) -> bool {
    oriel_proto::BOXED_FIELDS.contains(&format!("{owner}.{}", field.name()).as_str())
}

/// About the size of the Rust type of one of a field's values. No message of the protocol contains itself.
fn value_bytes(field: &FieldDescriptorProto, types: &Types) -> u64 {
    let Some(message) = types.get(field.type_name()) else {
        return match field.r#type() {
            Type::String => size_of::<String>() as u64,
            Type::Bytes => size_of::<bytes::Bytes>() as u64,
            Type::Double | Type::Int64 | Type::Uint64 => 8,
            _ => 4,
        };
    };
    // The members of a `oneof` share their room, and a tag.
    let (mut plain, mut oneofs) = (0, vec![0; message.oneof_decl.len()]);
    let owner = field.type_name();
    for field in &message.field {
        if is_boxed(owner, field) {
            plain += size_of::<usize>() as u64;
            continue;
        }
        let is_list = field.label() == Label::Repeated;
        let bytes = if is_list { size_of::<Vec<u8>>() as u64 } else { value_bytes(field, types) };
        match field.oneof_index.and_then(|index| oneofs.get_mut(index as usize)) {
            Some(largest) => *largest = (bytes + 4).max(*largest),
            None => plain += bytes + if field.r#type() == Type::Message && !is_list { 4 } else { 0 },
        }
    }
    plain + oneofs.iter().sum::<u64>()
}

/// What the next bytes are.
#[derive(Clone, Copy)]
enum WireState {
    Key,
    Number,
    Length(Option<&'static Field>),
    Skipped { until: u64 },
}

/// Follows one message, in time that is linear in its bytes and in constant memory. It leaves errors to the decoder.
pub(super) struct Estimate {
    /// What decoding the message so far allocates.
    pub bytes: u64,
    /// The ops that the message itself lists.
    pub ops: u64,
    position: u64,
    /// The messages that are open, outermost first, and where each ends.
    open: Vec<(&'static Fields, u64)>,
    next: WireState,
    /// The value of the varint that is being read, and its bits so far.
    varint: (u64, u32),
}

impl Estimate {
    /// Starts on a message of `length` bytes to the method at `path`. The messages of other protocols hold no lists.
    pub fn new(path: &str, length: u64) -> Self {
        let open = PROTOCOL.inputs.get(path).map(|&input| (&PROTOCOL.messages[input], length)).into_iter().collect();
        Self { bytes: 0, ops: 0, position: 0, open, next: WireState::Key, varint: (0, 0) }
    }

    pub fn read(&mut self, mut data: &[u8]) {
        while let (Some(&(fields, end)), Some(&byte)) = (self.open.last(), data.first()) {
            if self.position >= end {
                self.open.pop();
                (self.next, self.varint) = (WireState::Key, (0, 0));
            } else if let WireState::Skipped { until } = self.next {
                let skipped = (until.min(end) - self.position).min(data.len() as u64);
                (self.position, data) = (self.position + skipped, &data[skipped as usize..]);
                if self.position == until {
                    self.next = WireState::Key;
                }
            } else {
                (self.position, data) = (self.position + 1, &data[1..]);
                let (value, bits) = self.varint;
                self.varint = (value | u64::from(byte & 0x7f).unbounded_shl(bits), bits.saturating_add(7));
                if byte < 0x80 {
                    let (value, _) = std::mem::take(&mut self.varint);
                    self.next = self.after(value, fields, end);
                }
            }
        }
    }

    /// Takes in a varint of the innermost message.
    fn after(&mut self, value: u64, fields: &'static Fields, end: u64) -> WireState {
        match self.next {
            WireState::Key => {
                let field = fields.get(&(value >> 3));
                self.bytes += field.map_or(0, |field| field.entry_bytes);
                self.ops += u64::from(self.open.len() == 1 && field.is_some_and(|field| field.is_op));
                match WireType::try_from(value & 7) {
                    Ok(WireType::Varint) => WireState::Number,
                    Ok(WireType::LengthDelimited) => WireState::Length(field),
                    Ok(WireType::ThirtyTwoBit) => WireState::Skipped { until: self.position + 4 },
                    Ok(WireType::SixtyFourBit) => WireState::Skipped { until: self.position + 8 },
                    Ok(WireType::StartGroup | WireType::EndGroup) | Err(_) => WireState::Key,
                }
            }
            WireState::Length(field) => {
                let length = value.min(end - self.position);
                let until = self.position + length;
                match field {
                    Some(Field { content: FieldKind::Message(message), .. }) => {
                        self.open.push((&PROTOCOL.messages[*message], until));
                        return WireState::Key;
                    }
                    Some(Field { content: FieldKind::Text, .. }) => self.bytes += length,
                    // A packed list may hold a number in each byte.
                    Some(Field { content: FieldKind::Number, entry_bytes, .. }) => self.bytes += length * entry_bytes,
                    None => {}
                }
                WireState::Skipped { until }
            }
            WireState::Number | WireState::Skipped { .. } => WireState::Key,
        }
    }
}

#[cfg(test)]
mod tests {
    use prost::Message;

    use super::*;

    fn estimate(wire: &[u8], piece: usize) -> (u64, u64) {
        let mut estimate = Estimate::new("/oriel.v1.WorldService/Edit", wire.len() as u64);
        wire.chunks(piece).for_each(|data| estimate.read(data));
        (estimate.ops, estimate.bytes)
    }

    #[test]
    fn the_estimate_is_near_what_the_compiler_lays_out_however_the_bytes_are_cut() {
        let levels = vec![v1::MeshLevel { primitives: vec![v1::Primitive::default(); 500] }];
        let mesh = v1::op::Kind::PutMesh(v1::Mesh { levels, ..Default::default() }).into();
        let masked = v1::Op { mask: vec![String::new(); 2000], ..Default::default() };
        for (ops, bytes) in [
            (vec![v1::Op::default(); 300], 300 * size_of::<v1::Op>()),
            (vec![mesh], 500 * size_of::<v1::Primitive>()),
            (vec![masked], 2000 * size_of::<String>()),
            (vec![v1::op::Kind::Despawn("x".repeat(50_000)).into()], 50_000),
        ] {
            let count = ops.len() as u64;
            let wire = v1::EditRequest { ops, expected_revision: Some(1 << 40), ..Default::default() }.encode_to_vec();
            let whole = estimate(&wire, wire.len());
            assert!(whole.0 == count && (0.9..1.5).contains(&(whole.1 as f64 / bytes as f64)), "{whole:?}, {bytes}");
            assert!((1..9).all(|piece| estimate(&wire, piece) == whole));
        }
    }

    #[test]
    fn a_group_that_the_decoder_skips_hides_no_ops() {
        // Field 15 is unknown. Its group holds what looks like an op with an endless varint.
        let wire = [&[15 << 3 | 3, 3 << 3 | 2, 2, 0xff, 0xff, 15 << 3 | 4][..], &[3 << 3 | 2, 0].repeat(7)].concat();
        assert_eq!(v1::EditRequest::decode(&wire[..]).unwrap().ops.len(), 7);
        assert!(estimate(&wire, 1).0 >= 7);
    }
}
