//! Decodes a buffer view under `EXT_meshopt_compression` or `KHR_meshopt_compression`.

use bytemuck::{Pod, cast_slice_mut};
use bytes::Bytes;

use super::Array;
use super::schema::Meshopt;
use crate::budget::Budget;
use crate::error::{Result, invalid, require};

/// The codecs assert their preconditions, or assume them, so each one is checked here.
pub fn decode(view: &Meshopt, encoded: &[u8], budget: &Budget) -> Result<Bytes> {
    let (count, stride, mode) = (view.count.0, view.byte_stride.0, view.mode.as_str());
    let legal_stride = if mode == "ATTRIBUTES" {
        stride.is_multiple_of(4) && (4..=256).contains(&stride)
    } else {
        stride == 2 || stride == 4
    };
    require!(legal_stride, "byteStride {stride} is not legal in mode {mode:?}");
    require!(mode != "TRIANGLES" || count.is_multiple_of(3), "{count} indices are not whole triangles");
    budget.charge(count, stride)?;

    let damaged = |_| invalid!("the compressed data is damaged");
    match (mode, stride) {
        ("ATTRIBUTES", _) => {
            let mut words = decode_attributes(encoded, count, stride)?;
            unfilter(&mut words, view.filter.as_deref().unwrap_or("NONE"), stride)?;
            Ok(into_bytes(words))
        }
        ("TRIANGLES", 2) => meshopt::decode_index_buffer::<u16>(encoded, count).map(into_bytes).map_err(damaged),
        ("TRIANGLES", _) => meshopt::decode_index_buffer::<u32>(encoded, count).map(into_bytes).map_err(damaged),
        ("INDICES", 2) => meshopt::decode_index_sequence::<u16>(encoded, count).map(into_bytes).map_err(damaged),
        ("INDICES", _) => meshopt::decode_index_sequence::<u32>(encoded, count).map(into_bytes).map_err(damaged),
        _ => Err(invalid!("mode {mode:?} is unknown")),
    }
}

fn into_bytes<T: Pod + Send + Sync>(values: Vec<T>) -> Bytes {
    Array::from(values).into_bytes()
}

#[expect(unsafe_code, reason = "the safe wrapper needs the stride at compile time")]
fn decode_attributes(encoded: &[u8], count: usize, stride: usize) -> Result<Vec<u32>> {
    let mut words = vec![0u32; count * stride / 4];
    // SAFETY: `words` holds `count * stride` bytes, the stride is a multiple of 4 up to 256, and the decoder reads no
    // more than the given length, whatever the input.
    let status = unsafe {
        meshopt::ffi::meshopt_decodeVertexBuffer(
            words.as_mut_ptr().cast(),
            count,
            stride,
            encoded.as_ptr(),
            encoded.len(),
        )
    };
    require!(status == 0, "the compressed data is damaged");
    Ok(words)
}

fn unfilter(words: &mut [u32], filter: &str, stride: usize) -> Result<()> {
    match (filter, stride) {
        ("NONE", _) => {}
        ("OCTAHEDRAL", 4) => meshopt::decode_filter_oct::<i8>(cast_slice_mut(words)),
        ("OCTAHEDRAL", 8) => meshopt::decode_filter_oct::<i16>(cast_slice_mut(words)),
        ("QUATERNION", 8) => meshopt::decode_filter_quat(cast_slice_mut(words)),
        ("EXPONENTIAL", _) => meshopt::decode_filter_exp::<1>(cast_slice_mut(words)),
        ("COLOR", 4) => meshopt::decode_filter_color::<u8>(cast_slice_mut(words)),
        ("COLOR", 8) => meshopt::decode_filter_color::<u16>(cast_slice_mut(words)),
        _ => return Err(invalid!("filter {filter:?} is unknown, or not legal with byteStride {stride}")),
    }
    Ok(())
}
