//! Internal to oriel-server: entities, assets, edits and change tracking.
