//! Internal to oriel-server: the global distance field.
