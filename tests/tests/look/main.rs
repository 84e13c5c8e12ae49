//! What the pictures look like, against closed forms.

mod adapters;
mod cameras;
mod debug_views;
mod environment;
mod gallery;
mod lights;
mod machines;
mod materials;
mod outputs;
mod purity;
mod stage;
mod textures;
mod transparency;
