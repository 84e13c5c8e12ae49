//! Checks of the names and numbers by which a request refers to a world.

use crate::config;
use crate::error::Error;

/// The longest request id or author.
const LABEL_BYTES: usize = 256;

/// Checks the name of a world or a version.
pub(crate) fn check_name(field: &str, name: &str) -> Result<(), Error> {
    let refusal = || Error::invalid(field, format!("{name:?} does not match [a-z0-9][a-z0-9._-]{{0,62}}"));
    config::is_name(name).then_some(()).ok_or_else(refusal)
}

pub(super) fn check_label(field: &str, label: &str) -> Result<(), Error> {
    match label.len() {
        0..=LABEL_BYTES => Ok(()),
        bytes => Err(Error::invalid(field, format_args!("has {bytes} bytes, and may have {LABEL_BYTES}"))),
    }
}

/// An empty uid is no condition.
pub(crate) fn check_uid(world: &str, expected: &str, actual: &str) -> Result<(), Error> {
    let refusal = || Error::WrongUid { world: world.into(), expected: expected.into(), actual: actual.into() };
    (expected.is_empty() || expected == actual).then_some(()).ok_or_else(refusal)
}

pub(crate) fn check_revision(expected: Option<u64>, actual: u64) -> Result<(), Error> {
    expected
        .filter(|&expected| expected != actual)
        .map_or(Ok(()), |expected| Err(Error::WrongRevision { expected, actual }))
}
