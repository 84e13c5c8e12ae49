//! Internal to oriel-server: durable worlds and blobs.
