use std::{fmt, str::FromStr};

use sha2::{Digest, Sha256};

/// The name of a blob: the SHA-256 of its bytes, written in lower-case hex.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BlobId(pub [u8; 32]);

/// A string that cannot name a blob.
#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not a blob name: a SHA-256 as 64 lower-case hex digits")]
pub struct InvalidBlobId(String);

impl BlobId {
    /// The name of these bytes.
    pub fn of(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).into())
    }
}

impl FromStr for BlobId {
    type Err = InvalidBlobId;

    fn from_str(text: &str) -> Result<Self, InvalidBlobId> {
        let mut digest = [0; 32];
        match hex::decode_to_slice(text, &mut digest) {
            Ok(()) if !text.bytes().any(|digit| digit.is_ascii_uppercase()) => Ok(Self(digest)),
            _ => Err(InvalidBlobId(text.chars().take(80).collect())),
        }
    }
}

impl fmt::Display for BlobId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

impl fmt::Debug for BlobId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_lower_case_sha256() {
        let name = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
        assert_eq!(BlobId::of(b"abc").to_string(), name);
        assert_eq!(name.parse::<BlobId>().unwrap(), BlobId::of(b"abc"));
        assert!(name.to_uppercase().parse::<BlobId>().is_err());
        assert!(name[2..].parse::<BlobId>().is_err());
    }
}
