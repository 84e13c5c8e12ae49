//! Internal to oriel-server: the immutable description of one frame.
