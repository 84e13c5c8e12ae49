//! Internal to oriel-server: entities, assets, views, edits and change tracking.
//!
//! Messages are parsed once into the validated types here. An edit is prepared without the world
//! ([`PreparedEdit::new`]) and then applied whole or not at all ([`World::apply`]). [`World::settle`] brings world
//! transforms and bounds up to date and tells the later stages what changed. [`World::pose`] does the same for the rigs
//! that play a clip, and changes no content.

mod aabb;
mod asset;
mod check;
mod component;
mod edit;
mod entity;
mod error;
mod limits;
mod settings;
mod view;
mod world;

pub use aabb::Aabb;
pub use asset::{
    AlphaMode, Clip, ContentHash, Filter, Geometry, Level, Material, Mesh, MeshDetail, Pixels, Primitive, Sampler,
    Texture, TextureInfo, Topology, Wrap,
};
pub use check::seconds as check_seconds;
pub use component::{
    Animation, Cull, Instance, Light, LightKind, LodBand, LodBoundary, LodSwitch, Occluder, Portal, PortalMode, Room,
    Stages,
};
pub use edit::{
    Applied, BlobSource, EditContext, Expansion, ImportedImage, Importer, PreparedEdit, SubjectKind,
    recover_import_records,
};
pub use entity::Entity;
pub use error::{At, Error, ErrorKind};
pub use limits::Limits;
pub use oriel_proto::{FactorSlot, MapSlot, TintSlot};
pub use settings::{Environment, EnvironmentSource, FieldSettings, Settings};
pub use view::{
    Background, Camera, CameraSpec, Culling, DebugView, Encoding, Lens, Options, Output, OutputKind, Presence,
    Projection, Shadows, ToneMapping, View,
};
pub use world::{Changed, Changes, EntityKey, Envelope, MeshPose, ModelKey, Page, Query, Snapshot, World};
