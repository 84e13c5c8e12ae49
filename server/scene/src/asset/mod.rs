//! Meshes, materials, textures and clips: immutable, shared by `Arc`, and named by their content for caches.

mod buffer;
mod clip;
mod deformation;
mod geometry;
mod hash;
mod kind;
mod ktx;
mod material;
mod mesh;
mod stored;
mod texture;

pub(crate) use clip::Channel;
pub use clip::Clip;
pub use geometry::{Geometry, Topology};
pub use hash::ContentHash;
pub(crate) use kind::{AssetKind, hashed};
pub use material::{AlphaMode, Filter, Material, Sampler, TextureInfo, Wrap};
pub use mesh::{Level, Mesh, MeshDetail, Primitive};
pub(crate) use stored::{Content, Stored};
pub use texture::{Pixels, Texture};
