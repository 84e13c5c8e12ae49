use std::{fmt::Display, path::Path};

/// Why a scenario could not be run. What goes wrong under load is counted in the [`Report`](crate::Report) instead.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

impl Error {
    pub(crate) fn new(message: impl Display) -> Self {
        Self(message.to_string())
    }

    pub(crate) fn in_file(path: &Path, cause: impl Display) -> Self {
        Self(format!("{}: {cause}", path.display()))
    }
}

impl From<oriel_client::Error> for Error {
    fn from(error: oriel_client::Error) -> Self {
        Self::new(error)
    }
}
