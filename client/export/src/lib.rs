//! Writes an Oriel world as a glTF binary.
