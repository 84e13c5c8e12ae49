//! Internal to oriel-server: the WGSL shaders.
