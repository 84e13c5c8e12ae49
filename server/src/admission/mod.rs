//! The layers that every call passes before its handler.

pub(crate) mod access;
pub(crate) mod intake;
pub(crate) mod offload;
