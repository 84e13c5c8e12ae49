//! What the pictures look like, against closed forms.

mod adapters;
mod cameras;
mod debug_views;
mod display;
mod environment;
mod gallery;
mod glass;
mod layers;
mod lights;
mod machines;
mod materials;
mod outputs;
mod purity;
mod shadows;
mod stage;
mod textures;
mod transparency;
