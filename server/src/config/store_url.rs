//! The address of a shared store.

use std::fmt;
use std::str::FromStr;

use oriel_store::DatabaseUrl;

use super::ConfigError;

/// A parsed `postgres://USER:PASSWORD@HOST:PORT/DATABASE`. Its `Debug` output leaves the password out.
#[derive(Clone)]
pub struct StoreUrl(pub(crate) DatabaseUrl);

impl FromStr for StoreUrl {
    type Err = ConfigError;

    fn from_str(text: &str) -> Result<Self, ConfigError> {
        text.parse().map(Self).map_err(|error| ConfigError::StoreUrl(error.to_string()))
    }
}

impl fmt::Debug for StoreUrl {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}
