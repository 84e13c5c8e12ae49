//! The client crate, the `oriel` command and the viewer, against a real server.

mod command;
mod first_picture;
mod flags;
mod library;
mod mirror;
mod outputs;
mod resuming;
mod sequences;
mod shell;
mod support;
mod viewer;
mod wire;
