//! Internal to oriel-server: GPU residency, passes and readback.
