//! The whole pipeline at once, and the golden and load tools that users point at it.

mod determinism;
mod golden;
mod golden_folder;
mod library;
mod load;
mod load_capacity;
mod own_goldens;
mod refusals;
