//! Internal to oriel-server: cluster hierarchies and ray casts.
