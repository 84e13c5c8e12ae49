//! Reads bulk data as lists of numbers.

use bytemuck::{Pod, cast_slice};
use bytes::Bytes;
use oriel_proto::v1;

use crate::{Error, Limits, check};

/// Gives the bytes behind a buffer.
pub(crate) type ReadBuffer<'a> = &'a mut dyn FnMut(&v1::Buffer) -> Result<Bytes, Error>;

pub(super) fn elements<T: Pod>(buffer: &v1::Buffer, read: ReadBuffer<'_>) -> Result<Vec<T>, Error> {
    let (bytes, size) = (read(buffer)?, size_of::<T>());
    if bytes.len() % size != 0 {
        return Err(Error::invalid(format_args!("{} bytes are no whole number of {size}-byte elements", bytes.len())));
    }
    Ok(bytemuck::pod_collect_to_vec(&bytes))
}

/// Elements that are made of coordinates. An error calls each of them a `noun`.
pub(super) fn floats<T: Pod>(buffer: &Option<v1::Buffer>, noun: &str, read: ReadBuffer<'_>) -> Result<Vec<T>, Error> {
    let list: Vec<T> = elements(buffer.as_ref().ok_or_else(check::missing)?, read)?;
    let values: &[f32] = cast_slice(&list);
    if let Some(bad) = values.iter().position(|value| value.is_nan() || value.abs() > Limits::COORDINATE) {
        let place = bad * size_of::<f32>() / size_of::<T>();
        check::coordinate(values[bad]).map_err(|error| Error::invalid(format_args!("{noun} {place}: {error}")))?;
    }
    Ok(list)
}

/// One element for each of `count` vertices, or none if the buffer is absent.
pub(super) fn attribute<T: Pod>(
    buffer: &Option<v1::Buffer>,
    count: usize,
    read: ReadBuffer<'_>,
) -> Result<Vec<T>, Error> {
    if buffer.is_none() {
        return Ok(Vec::new());
    }
    let list = floats(buffer, "vertex", read)?;
    if list.len() != count {
        return Err(Error::invalid(format_args!("has {} elements, but there are {count} positions", list.len())));
    }
    Ok(list)
}
