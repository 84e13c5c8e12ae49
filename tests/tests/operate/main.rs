//! Whether the server is fit to operate: durability, limits, access, telemetry and fleets.

mod backup;
mod durability;
mod fleet;
mod limits;
mod methods;
mod network;
mod proxy;
mod support;
mod telemetry;
mod tls;
mod tokens;
