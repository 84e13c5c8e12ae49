//! Whether the server is fit to operate: durability, limits, access, telemetry and fleets.

mod backup;
mod durability;
mod fleet;
mod health;
mod isolation;
mod limits;
mod memory;
mod methods;
mod network;
mod postgres;
mod stores;
mod support;
mod telemetry;
mod tls;
mod tokens;
