//! Internal to oriel-server: extraction, level of detail and frame planning.
