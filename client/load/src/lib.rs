//! Load tests against an Oriel server.
