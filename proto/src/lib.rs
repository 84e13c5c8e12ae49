//! Oriel's gRPC protocol and its generated types.
