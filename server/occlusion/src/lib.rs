//! Internal to oriel-server: automatic occlusion culling.
