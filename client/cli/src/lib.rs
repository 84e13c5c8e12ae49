//! The oriel command.
