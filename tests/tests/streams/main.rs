//! The server's request path: view streams, edits, watches, and what happens when things go wrong.

mod blobs;
mod clock;
mod editing;
mod encodings;
mod faults;
mod latest;
mod lockstep;
mod pressure;
mod protocol;
mod queries;
mod stage;
mod teamwork;
mod versions;
mod watching;
mod worlds;
