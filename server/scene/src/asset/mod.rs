//! Meshes, materials and textures: immutable, shared by `Arc`, and named by their content for caches.

mod hash;
mod kind;
mod material;
mod mesh;
mod stored;
mod texture;

pub use hash::ContentHash;
pub(crate) use kind::{AssetKind, hashed};
pub use material::{AlphaMode, Filter, Material, Sampler, TextureInfo, Wrap};
pub use mesh::{Geometry, Level, Mesh, MeshDetail, Primitive, Topology};
pub(crate) use stored::{Content, Stored};
pub use texture::{Pixels, Texture};

/// Gives the bytes behind a buffer.
pub(crate) type ReadBuffer<'a> = &'a mut dyn FnMut(&oriel_proto::v1::Buffer) -> Result<bytes::Bytes, crate::Error>;
