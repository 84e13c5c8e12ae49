//! Bearer tokens and what they allow.

use std::fmt;

use super::{ConfigError, is_name};

const SHORTEST_SECRET: usize = 16;

/// What the bearer of a token may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Access {
    /// The bearer may read, watch and render worlds, and download blobs.
    ReadOnly,
    /// The bearer may read, and may also create, edit and delete worlds, and upload blobs.
    ReadWrite,
}

/// A secret that clients send as `authorization: Bearer SECRET`. Its `Debug` output leaves the secret out.
#[derive(Clone)]
pub struct Token {
    pub(crate) secret: String,
    pub(crate) access: Access,
    pub(crate) prefix: String,
}

impl Token {
    /// A token for every world. The secret is at least 16 printable ASCII characters.
    pub fn new(secret: impl Into<String>, access: Access) -> Self {
        Self { secret: secret.into(), access, prefix: String::new() }
    }

    /// Confines the token to the worlds whose names start with `prefix`, and to their blobs.
    #[must_use]
    pub fn confined_to(self, prefix: impl Into<String>) -> Self {
        Self { prefix: prefix.into(), ..self }
    }

    fn problem(&self, earlier: &[Token]) -> Option<&'static str> {
        if !self.secret.bytes().all(|byte| byte.is_ascii_graphic()) {
            Some("has a secret with a space or a character that is not printable ASCII")
        } else if self.secret.len() < SHORTEST_SECRET {
            Some("has a secret of fewer than 16 characters; make one with `openssl rand -hex 32`")
        } else if earlier.iter().any(|token| token.secret == self.secret) {
            Some("has the same secret as an earlier one")
        } else if !self.prefix.is_empty() && !is_name(&self.prefix) {
            Some("has a prefix that no world's name starts with: names match [a-z0-9][a-z0-9._-]{0,62}")
        } else {
            None
        }
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Token")
            .field("access", &self.access)
            .field("prefix", &self.prefix)
            .finish_non_exhaustive()
    }
}

pub(super) fn validate(tokens: &[Token]) -> Result<(), ConfigError> {
    tokens.iter().enumerate().try_for_each(|(index, token)| match token.problem(&tokens[..index]) {
        Some(problem) => Err(ConfigError::Token { number: index + 1, problem }),
        None => Ok(()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECRET: &str = "0123456789abcdef";

    #[test]
    fn unfit_tokens_are_named_by_place_and_never_quoted() {
        let good = Token::new(SECRET, Access::ReadWrite);
        for (unfit, cause) in [
            (Token::new("012345", Access::ReadOnly), "fewer than 16"),
            (Token::new("0123456789 abcdef", Access::ReadOnly), "a space"),
            (Token::new(SECRET, Access::ReadOnly), "same secret"),
            (Token::new("0123456789abcdefg", Access::ReadOnly).confined_to("team-*"), "prefix"),
        ] {
            let message = validate(&[good.clone(), unfit]).unwrap_err().to_string();
            assert!(
                message.starts_with("token 2 ") && message.contains(cause) && !message.contains("0123"),
                "{message}"
            );
        }
    }

    #[test]
    fn debug_output_leaves_the_secret_out() {
        assert!(!format!("{:?}", Token::new(SECRET, Access::ReadOnly)).contains(SECRET));
    }
}
