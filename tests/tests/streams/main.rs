//! The server's request path: view streams, edits, watches, and what happens when things go wrong.

mod blobs;
mod editing;
mod encodings;
mod faults;
mod latest;
mod lockstep;
mod pressure;
mod protocol;
mod stage;
mod watching;
mod worlds;
