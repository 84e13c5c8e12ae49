//! Why a request failed, and the one place where that becomes a gRPC status.

use std::any::Any;
use std::fmt::Display;

use oriel_proto::{BlobId, v1};
use oriel_render::RenderError;
use oriel_scene::ErrorKind;
use tonic::{Code, Status};
use tonic_types::{ErrorDetails, StatusExt};

use crate::config::Exceeded;

/// A status travels in headers, of which stock clients take 8 KiB, and it holds its message up to three times.
const MESSAGE_BYTES: usize = 1024;

#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Error {
    /// A field of the request is at fault.
    #[error(transparent)]
    Field(#[from] oriel_scene::Error),
    #[error(transparent)]
    Exceeded(#[from] Exceeded),
    #[error("there is no world {0:?}")]
    NoWorld(String),
    #[error("the world {0:?} already exists")]
    WorldExists(String),
    #[error("the world {0:?} has been deleted")]
    Deleted(String),
    #[error("this node has unloaded the world {0:?}; try again")]
    Unloaded(String),
    #[error("the world {world:?} has the uid {actual}, not {expected:?}: it has been deleted and made again")]
    WrongUid { world: String, expected: String, actual: String },
    #[error("{0:?} is a version, which can only be read; restore it, or fork a world from it")]
    ReadOnly(String),
    #[error("the call is for the node {wanted:?}, and reached {}", node_name(this.as_deref()))]
    WrongNode { wanted: String, this: Option<String> },
    #[error("the world is at revision {actual}, not {expected}")]
    WrongRevision { expected: u64, actual: u64 },
    #[error(
        "a watch cannot go on after revision {wanted}, only after {oldest} to {newest}: \
         it fell behind or started elsewhere, so take a new snapshot"
    )]
    OutOfHistory { wanted: u64, oldest: u64, newest: u64 },
    #[error("there is no blob {0}")]
    NoBlob(BlobId),
    #[error("{0} views wait behind a full window; acknowledge frames before sending more")]
    Backlog(usize),
    #[error("{0}")]
    NoAdapter(String),
    #[error(transparent)]
    Render(RenderError),
    #[error(transparent)]
    Store(#[from] oriel_store::Error),
    #[error("the saved world {world:?} cannot be rebuilt: {cause}")]
    Reopen { world: String, cause: String },
    #[error("the server is shutting down")]
    ShuttingDown,
    #[error("the deadline passed")]
    DeadlineExceeded,
    #[error("the call was cancelled")]
    Cancelled,
    #[error("the server panicked, which failed this request alone: {0}")]
    Panicked(String),
    #[error("{0}")]
    Internal(String),
    /// A status that came from access control, or from reading the client's messages.
    #[error("{}", .0.message())]
    Status(#[from] Status),
}

fn node_name(node: Option<&str>) -> String {
    node.map_or_else(|| "a server that is in no fleet".to_owned(), |node| format!("the node {node:?}"))
}

impl From<RenderError> for Error {
    fn from(error: RenderError) -> Self {
        match error {
            RenderError::Cancelled => Self::Cancelled,
            RenderError::MemoryLimit { wanted, allowed } => Exceeded { name: "memory_bytes", allowed, wanted }.into(),
            other => Self::Render(other),
        }
    }
}

impl Error {
    pub fn invalid(field: impl Display, cause: impl Display) -> Self {
        oriel_scene::Error::invalid(cause).at(field).into()
    }

    pub fn from_panic(panic: &(dyn Any + Send)) -> Self {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Self::Panicked(message.unwrap_or("no message").to_owned())
    }

    pub fn code(&self) -> Code {
        match self {
            Self::Field(error) => match error.kind {
                ErrorKind::Invalid => Code::InvalidArgument,
                ErrorKind::NotFound => Code::NotFound,
                ErrorKind::AlreadyExists => Code::AlreadyExists,
                ErrorKind::Precondition => Code::FailedPrecondition,
                ErrorKind::Conflict => Code::Aborted,
                ErrorKind::Limit(_) => Code::ResourceExhausted,
                ErrorKind::Cancelled => Code::Cancelled,
                ErrorKind::Internal => Code::Internal,
            },
            Self::NoWorld(_) | Self::Deleted(_) | Self::NoBlob(_) => Code::NotFound,
            Self::WorldExists(_) => Code::AlreadyExists,
            Self::WrongUid { .. } | Self::WrongNode { .. } | Self::NoAdapter(_) | Self::ReadOnly(_) => {
                Code::FailedPrecondition
            }
            Self::WrongRevision { .. } => Code::Aborted,
            Self::OutOfHistory { .. } => Code::OutOfRange,
            Self::Exceeded(_) | Self::Backlog(_) => Code::ResourceExhausted,
            Self::Render(RenderError::OutOfMemory | RenderError::TooLarge { .. }) => Code::ResourceExhausted,
            Self::Render(RenderError::DeviceLost) | Self::ShuttingDown | Self::Unloaded(_) => Code::Unavailable,
            Self::Store(error) if error.is_transient() => Code::Unavailable,
            Self::Store(oriel_store::Error::WorldExists(_)) => Code::AlreadyExists,
            Self::Store(oriel_store::Error::WorldDeleted) => Code::NotFound,
            Self::Store(error) if error.is_full() => Code::ResourceExhausted,
            Self::Store(oriel_store::Error::MissingBlob { .. }) => Code::FailedPrecondition,
            Self::DeadlineExceeded => Code::DeadlineExceeded,
            Self::Cancelled => Code::Cancelled,
            Self::Status(status) => status.code(),
            Self::Reopen { .. } => Code::DataLoss,
            Self::Render(_) | Self::Store(_) | Self::Panicked(_) | Self::Internal(_) => Code::Internal,
        }
    }

    /// The path of the offending field from the request, or nothing.
    fn field(&self) -> String {
        shortened(match self {
            Self::Field(error) => &error.field,
            Self::WrongUid { .. } => "world_uid",
            Self::WrongRevision { .. } => "expected_revision",
            _ => "",
        })
    }

    /// The name of the limit that was passed.
    fn limit(&self) -> Option<&'static str> {
        match self {
            Self::Field(oriel_scene::Error { kind: ErrorKind::Limit(name), .. }) => Some(name),
            Self::Exceeded(exceeded) => Some(exceeded.name),
            Self::Store(oriel_store::Error::MemoryFull { .. }) => Some("blob_memory_bytes"),
            _ => None,
        }
    }
}

/// Cuts the middle out of a long text, which keeps both what it is about and what is wrong with that.
fn shortened(text: &str) -> String {
    if text.len() <= MESSAGE_BYTES {
        return text.to_owned();
    }
    let (head, tail) =
        (text.floor_char_boundary(MESSAGE_BYTES / 2), text.ceil_char_boundary(text.len() - MESSAGE_BYTES / 2));
    format!("{}...{}", &text[..head], &text[tail..])
}

impl From<Error> for Status {
    fn from(error: Error) -> Self {
        if let Error::Status(status) = error {
            return status;
        }
        let (message, field, mut details) = (shortened(&error.to_string()), error.field(), ErrorDetails::new());
        if !field.is_empty() {
            details.add_bad_request_violation(field, &message);
        }
        if let Some(limit) = error.limit() {
            details.add_quota_failure_violation(limit, "a limit that GetServerInfo reports");
        }
        Self::with_error_details(error.code(), message, details)
    }
}

impl From<Error> for v1::Failure {
    fn from(error: Error) -> Self {
        Self { code: error.code().into(), message: shortened(&error.to_string()), field: error.field() }
    }
}

impl From<oriel_encode::Error> for Error {
    fn from(error: oriel_encode::Error) -> Self {
        Self::Internal(error.to_string())
    }
}

impl From<prost::DecodeError> for Error {
    fn from(error: prost::DecodeError) -> Self {
        Self::Internal(error.to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_status_names_the_field_and_the_limit() {
        let status = Status::from(Error::from(oriel_scene::Error::limit("entities", 5, 6).at("spawn").at("ops[2]")));
        assert_eq!(status.code(), Code::ResourceExhausted);
        assert_eq!(status.get_details_bad_request().unwrap().field_violations[0].field, "ops[2].spawn");
        assert_eq!(status.get_details_quota_failure().unwrap().violations[0].subject, "entities");
    }

    #[test]
    fn a_status_fits_the_headers_of_a_stock_client_whatever_it_quotes() {
        let error = Error::invalid("name", format!("{} is too long", "é".repeat(100_000)));
        let status = Status::from(error);
        assert!(status.message().starts_with("name: é") && status.message().ends_with("é is too long"));
        let response = status.into_http::<()>();
        let bytes: usize = response.headers().iter().map(|(name, value)| name.as_str().len() + value.len() + 32).sum();
        assert!(bytes < 8000, "{bytes}");
    }
}
