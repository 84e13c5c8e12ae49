use std::fmt;

/// Why a request was refused. It reads like `ops[2].spawn.transform.scale.x of "lamp": NaN is not a finite number`.
#[derive(Clone, Debug, PartialEq)]
pub struct Error {
    pub kind: ErrorKind,
    /// The path of the offending field from the request, or empty.
    pub field: String,
    /// The id of the entity or asset at fault.
    pub subject: Option<String>,
    pub cause: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    Invalid,
    NotFound,
    AlreadyExists,
    /// The request is well formed, but needs something that is not there yet, such as a blob.
    Precondition,
    /// The world is not in the state that a condition asks for.
    Conflict,
    /// The request is past the limit of this name.
    Limit(&'static str),
    Cancelled,
    /// The server's own fault, such as a store that cannot be read.
    Internal,
}

impl Error {
    pub fn new(kind: ErrorKind, cause: impl fmt::Display) -> Self {
        Self { kind, field: String::new(), subject: None, cause: cause.to_string() }
    }

    pub fn invalid(cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Invalid, cause)
    }

    pub fn limit(name: &'static str, allowed: u64, wanted: u64) -> Self {
        Self::new(ErrorKind::Limit(name), format_args!("{wanted} is past the server's limit `{name}` of {allowed}"))
    }

    pub fn not_found(what: &str, id: &str) -> Self {
        Self::new(ErrorKind::NotFound, format_args!("there is no {what} {id:?}"))
    }

    /// Puts `field` in front of the path.
    pub fn at(mut self, field: impl fmt::Display) -> Self {
        self.field = if self.field.is_empty() { field.to_string() } else { format!("{field}.{}", self.field) };
        self
    }

    pub fn about(mut self, id: &str) -> Self {
        self.subject.get_or_insert_with(|| id.to_owned());
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.field.as_str(), &self.subject) {
            ("", None) => {}
            ("", Some(subject)) => write!(f, "{subject:?}: ")?,
            (field, None) => write!(f, "{field}: ")?,
            (field, Some(subject)) => write!(f, "{field} of {subject:?}: ")?,
        }
        f.write_str(&self.cause)
    }
}

impl std::error::Error for Error {}

/// Names the field that a result came from.
pub trait At {
    fn at(self, field: impl fmt::Display) -> Self;
}

impl<T> At for Result<T, Error> {
    fn at(self, field: impl fmt::Display) -> Self {
        self.map_err(|error| error.at(field))
    }
}
