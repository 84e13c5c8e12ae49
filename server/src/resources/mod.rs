//! Counts what calls use against the server's limits.

pub(crate) mod quota;
pub(crate) mod render_queue;
pub(crate) mod reservation;
