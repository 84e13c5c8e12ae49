//! Golden-image tests against an Oriel server: what `oriel golden` runs, for your own `cargo test`.
//!
//! ```no_run
//! #[tokio::test]
//! async fn the_level_looks_as_it_did() {
//!     let suite = oriel_golden::Suite::open("tests/level.toml").unwrap();
//!     suite.check().await.unwrap().assert_passed();
//! }
//! ```
#![warn(missing_docs)]

mod blame;
mod case;
mod compare;
mod difference;
mod error;
mod expect;
mod file;
mod inventory;
mod judge;
mod pattern;
mod picture;
mod reference;
mod report;
mod run;
mod stage;
mod suite;
mod table;
mod unmet;

pub use case::ViewCase;
pub use compare::{ErrorMap, Score};
pub use error::Error;
pub use report::{CaseResult, Outcome, Report};
pub use suite::Suite;
