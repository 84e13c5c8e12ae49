//! Internal to the oriel command: the browser viewer.
