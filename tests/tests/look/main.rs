//! What the pictures look like, against closed forms.

mod cameras;
mod debug_views;
mod environment;
mod lights;
mod materials;
mod outputs;
mod purity;
mod stage;
mod textures;
mod transparency;
