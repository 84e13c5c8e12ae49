//! The tokens of the private servers that this process runs.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::{PoisonError, RwLock};

use tonic::metadata::AsciiMetadataValue;

use crate::{Error, Result};

/// What a call must bear to each private server that this process runs.
static AUTHORIZATIONS: RwLock<BTreeMap<SocketAddr, AsciiMetadataValue>> = RwLock::new(BTreeMap::new());

pub(crate) fn authorization_for(address: SocketAddr) -> Option<AsciiMetadataValue> {
    AUTHORIZATIONS.read().unwrap_or_else(PoisonError::into_inner).get(&address).cloned()
}

/// A token that the clients of this process know for as long as this value lives.
pub(super) struct Secret {
    address: SocketAddr,
    pub token: String,
}

impl Secret {
    pub fn share(address: SocketAddr, token: String) -> Result<Self> {
        AUTHORIZATIONS.write().unwrap_or_else(PoisonError::into_inner).insert(address, bearer(&token)?);
        Ok(Self { address, token })
    }
}

impl Drop for Secret {
    fn drop(&mut self) {
        let mut known = AUTHORIZATIONS.write().unwrap_or_else(PoisonError::into_inner);
        // A server that has died may have a successor at its address.
        if known.get(&self.address) == bearer(&self.token).ok().as_ref() {
            known.remove(&self.address);
        }
    }
}

impl std::fmt::Debug for Secret {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Secret").finish_non_exhaustive()
    }
}

pub(crate) fn bearer(token: &str) -> Result<AsciiMetadataValue> {
    let mut value = AsciiMetadataValue::try_from(format!("Bearer {}", token.trim()))
        .map_err(|_| Error::invalid("the token holds a character that cannot go in a header"))?;
    value.set_sensitive(true);
    Ok(value)
}
