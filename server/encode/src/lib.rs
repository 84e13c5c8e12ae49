//! Internal to oriel-server: PNG, JPEG and H.264 encoding.
