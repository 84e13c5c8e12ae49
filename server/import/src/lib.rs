//! Internal to oriel-server: glTF in, edits out.
