//! Golden-image tests against an Oriel server.
