//! The one error type of the crate.

use std::error::Error as _;
use std::fmt;
use std::path::Path;

use oriel_proto::v1;
use tonic::{Code, Status};
use tonic_types::StatusExt;

/// The result of anything in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed: a refusal by the server, a lost connection, or a fault found before anything was sent.
///
/// Every error has a gRPC [`Code`]. A lost connection is always [`Code::Unavailable`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    code: Code,
    message: String,
    field: Option<String>,
    origin: Origin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Origin {
    Local,
    Connection,
    Server,
    /// A stream refused the message with this sequence number, and lives on.
    Refusal(u64),
}

impl Error {
    /// The gRPC status code.
    pub fn code(&self) -> Code {
        self.code
    }

    /// What went wrong, in words.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The path of the field at fault, such as `ops[2].spawn.transform.scale`.
    pub fn field(&self) -> Option<&str> {
        self.field.as_deref()
    }

    /// The index of the op at fault in its edit, from 0.
    pub fn op(&self) -> Option<usize> {
        let (index, _) = self.field()?.strip_prefix("ops[")?.split_once(']')?;
        index.parse().ok()
    }

    /// The sequence number of the view, camera or edit that a stream refused. When there is one, the stream lives on.
    pub fn refused_sequence(&self) -> Option<u64> {
        match self.origin {
            Origin::Refusal(sequence) => Some(sequence),
            _ => None,
        }
    }

    /// Whether the same call may succeed later: the connection was lost, or the server is going down.
    pub fn is_transient(&self) -> bool {
        self.code == Code::Unavailable && matches!(self.origin, Origin::Connection | Origin::Server)
    }

    pub(crate) fn is_connection(&self) -> bool {
        self.origin == Origin::Connection
    }

    pub(crate) fn local(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), field: None, origin: Origin::Local }
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::local(Code::InvalidArgument, message)
    }

    /// The server broke the protocol.
    pub(crate) fn protocol(message: impl fmt::Display) -> Self {
        Self::local(Code::Internal, format!("the server's answer is malformed: {message}"))
    }

    pub(crate) fn file(action: &str, path: &Path, error: &std::io::Error) -> Self {
        let code = match error.kind() {
            std::io::ErrorKind::NotFound => Code::NotFound,
            std::io::ErrorKind::PermissionDenied => Code::PermissionDenied,
            _ => Code::Unknown,
        };
        Self::local(code, format!("cannot {action} {}: {error}", path.display()))
    }

    pub(crate) fn connection(message: impl Into<String>) -> Self {
        Self { code: Code::Unavailable, message: message.into(), field: None, origin: Origin::Connection }
    }

    pub(crate) fn refusal(sequence: u64, failure: v1::Failure) -> Self {
        let field = Some(failure.field).filter(|field| !field.is_empty());
        Self { code: Code::from(failure.code), message: failure.message, field, origin: Origin::Refusal(sequence) }
    }

    pub(crate) fn with_refused_sequence(self, sequence: u64) -> Self {
        Self { origin: Origin::Refusal(sequence), ..self }
    }

    pub(crate) fn context(mut self, context: impl fmt::Display) -> Self {
        self.message = format!("{context}: {}", self.message);
        self
    }
}

/// The innermost cause, which is the one that says something: "connection refused", not "transport error".
pub(crate) fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| (*error).source()).last().unwrap_or(error).to_string()
}

impl From<Status> for Error {
    fn from(status: Status) -> Self {
        // Only a status that the transport made up has a source; one that came over the wire has none.
        if let Some(source) = status.source() {
            return Self::connection(format!("no connection to the server: {}", root_cause(source)));
        }
        // These two have none either. They are what tonic makes of a stream that a proxy ended for a dead server.
        if ["protocol error: missing grpc-status", "Unexpected EOF"].iter().any(|cut| status.message().starts_with(cut))
        {
            return Self::connection("no connection to the server: a stream was cut short");
        }
        let violation = status.get_details_bad_request().and_then(|bad| bad.field_violations.into_iter().next());
        let field = violation.map(|violation| violation.field).filter(|field| !field.is_empty());
        Self { code: status.code(), message: status.message().to_owned(), field, origin: Origin::Server }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(field) = self.field().filter(|field| !self.message.contains(field)) {
            write!(f, "{field}: ")?;
        }
        f.write_str(&self.message)?;
        match self.origin {
            Origin::Server | Origin::Refusal(_) => write!(f, " ({:?})", self.code),
            Origin::Local | Origin::Connection => Ok(()),
        }
    }
}

impl std::error::Error for Error {}

#[cfg(test)]
mod tests {
    use tonic_types::ErrorDetails;

    use super::*;

    #[test]
    fn a_status_gives_its_op_and_field() {
        let details = ErrorDetails::with_bad_request_violation("ops[12].spawn.transform", "is not finite");
        let error = Error::from(Status::with_error_details(Code::InvalidArgument, "is not finite", details));
        assert_eq!((error.op(), error.field()), (Some(12), Some("ops[12].spawn.transform")));
        assert_eq!(error.to_string(), "ops[12].spawn.transform: is not finite (InvalidArgument)");
        assert!(!error.is_transient());
    }

    #[test]
    fn a_broken_transport_is_unavailable_whatever_code_it_was_given() {
        let status = Status::from_error(Box::new(std::io::Error::other("broken pipe")));
        assert_eq!(status.code(), Code::Unknown);
        let error = Error::from(status);
        assert!(error.is_transient() && error.message().ends_with("broken pipe"), "{error}");
    }
}
