//! The most that clients may ask for.

use tonic::{Code, Status};
use tonic_types::{ErrorDetails, StatusExt};

use super::ConfigError;
use crate::telemetry::memory;

const MIB: u64 = 1 << 20;
const GIB: u64 = 1 << 30;

/// Declares each limit once, so that its field, its name on the wire and its setting cannot drift apart.
macro_rules! limits {
    ($($(#[$doc:meta])* $variant:ident, $field:ident = $default:expr;)*) => {
        /// The most that clients may ask for. `GetServerInfo` reports each under the name of its field.
        #[derive(Clone, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub struct Limits {
            $($(#[$doc])* pub $field: u64,)*
        }

        /// Names a field of [`Limits`].
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Limit {
            $($variant,)*
        }

        impl Default for Limits {
            fn default() -> Self {
                Self { $($field: $default,)* }
            }
        }

        impl Limits {
            pub(super) const NAMES: &[&str] = &[$(stringify!($field),)*];
            const ALL: &[Limit] = &[$(Limit::$variant,)*];

            fn entry(&self, limit: Limit) -> (&'static str, u64) {
                match limit {
                    $(Limit::$variant => (stringify!($field), self.$field),)*
                }
            }

            /// Sets a limit by the name of its field.
            pub fn set(&mut self, name: &str, value: u64) -> Result<(), ConfigError> {
                match name {
                    $(stringify!($field) => self.$field = value,)*
                    _ => return Err(ConfigError::UnknownLimit(name.to_owned())),
                }
                Ok(())
            }
        }
    };
}

limits! {
    /// The size of one gRPC message from a client.
    MessageBytes, message_bytes = 64 * MIB;
    /// The size of one blob.
    BlobBytes, blob_bytes = 2 * GIB;
    /// The size of one image, once decoded.
    ImageBytes, image_bytes = GIB;
    /// The size of all that one glTF import expands to.
    ImportBytes, import_bytes = 4 * GIB;
    /// The ops of one edit.
    OpsPerEdit, ops_per_edit = 1_000_000;
    /// The length of a chain of parents.
    HierarchyDepth, hierarchy_depth = 1024;
    /// The entities of one world.
    Entities, entities = 8_000_000;
    /// The worlds in the server's memory.
    Worlds, worlds = 1024;
    /// The streams open on the server.
    Streams, streams = 1024;
    /// The width times the height of a frame.
    FramePixels, frame_pixels = 8192 * 8192;
    /// The width or the height of a frame.
    FrameSide, frame_side = 8192;
    /// The resident memory past which the server refuses work that needs more. By default, three quarters of what the
    /// machine or its control group has.
    MemoryBytes, memory_bytes = memory::capacity().map_or(8 * GIB, |capacity| capacity / 4 * 3);
    /// The size of all blobs that are held in memory, for want of a data folder or of a durable world.
    BlobMemoryBytes, blob_memory_bytes = 8 * GIB;
    /// The geometry that the render objects of one world may claim.
    GeometryBytes, geometry_bytes = 2 * GIB;
    /// The `Render` calls that wait for the adapter.
    QueuedFrames, queued_frames = 64;
    /// The size of the edits that wait for one world.
    QueuedEditBytes, queued_edit_bytes = 256 * MIB;
    /// The size of the past edits of one world that `Watch` can start from.
    WatchHistoryBytes, watch_history_bytes = 16 * MIB;
}

impl Limits {
    /// Every limit, with its name.
    pub fn entries(&self) -> impl Iterator<Item = (&'static str, u64)> {
        Self::ALL.iter().map(|&limit| self.entry(limit))
    }

    pub(crate) fn check(&self, limit: Limit, wanted: u64) -> Result<(), Exceeded> {
        let (name, allowed) = self.entry(limit);
        if wanted > allowed { Err(Exceeded { name, allowed, wanted }) } else { Ok(()) }
    }

    /// Whether the process may grow by a little, at once. Larger or later growth takes a `Reservation`.
    pub(crate) fn check_memory(&self, extra_bytes: u64) -> Result<(), Exceeded> {
        let wanted = || memory::resident().unwrap_or(0).saturating_add(extra_bytes);
        memory::retry_after_trim(|| self.check(Limit::MemoryBytes, wanted()))
    }
}

/// A request went past a limit.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{wanted} is past the server's limit `{name}` of {allowed}")]
pub(crate) struct Exceeded {
    pub name: &'static str,
    pub allowed: u64,
    pub wanted: u64,
}

impl From<Exceeded> for Status {
    fn from(exceeded: Exceeded) -> Self {
        let message = exceeded.to_string();
        let details = ErrorDetails::with_quota_failure_violation(exceeded.name, &message);
        Status::with_error_details(Code::ResourceExhausted, message, details)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limit_admits_its_value_and_names_itself_one_past_it() {
        let mut limits = Limits::default();
        limits.set("worlds", 3).unwrap();
        limits.check(Limit::Worlds, 3).unwrap();
        let status = Status::from(limits.check(Limit::Worlds, 4).unwrap_err());
        assert_eq!(status.code(), Code::ResourceExhausted);
        assert_eq!(status.message(), "4 is past the server's limit `worlds` of 3");
        assert_eq!(status.get_details_quota_failure().unwrap().violations[0].subject, "worlds");
    }

    #[test]
    fn an_unknown_limit_lists_the_known_ones() {
        let message = Limits::default().set("world", 3).unwrap_err().to_string();
        assert!(message.contains("\"world\"") && message.contains("entities, worlds, streams"), "{message}");
    }
}
