//! Errors that say where in the file they arose.

use std::fmt::Display;

pub use oriel_scene::Error;

pub type Result<T> = std::result::Result<T, Error>;

/// Builds an error for bad input from a format string.
macro_rules! invalid {
    ($($message:tt)*) => { $crate::error::Error::invalid(format_args!($($message)*)) };
}

/// Returns an error for bad input unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)*) => {
        if !$condition {
            return Err($crate::error::invalid!($($message)*));
        }
    };
}

pub(crate) use {invalid, require};

pub trait Locate: Sized {
    /// Puts the place in the file before an error's cause.
    fn at(self, place: impl Display) -> Self;

    fn at_item(self, list: &str, index: usize) -> Self {
        self.at(format_args!("{list}[{index}]"))
    }
}

impl<T> Locate for Result<T> {
    fn at(self, place: impl Display) -> Self {
        self.map_err(|error| Error { cause: format!("{place}: {}", error.cause), ..error })
    }
}

/// Follows an index into one of the file's top-level lists.
pub fn item<'a, T>(items: &'a [T], list: &str, index: usize) -> Result<&'a T> {
    items.get(index).ok_or_else(|| invalid!("{list}[{index}] does not exist: the file has {}", items.len()))
}

/// Shortens a message. Messages quote the file, whose strings may have any length.
pub fn shortened(mut text: String) -> String {
    const ENDS: usize = 500;
    if text.len() > 3 * ENDS {
        text.replace_range(text.floor_char_boundary(ENDS)..text.floor_char_boundary(text.len() - ENDS), "...");
    }
    text
}
