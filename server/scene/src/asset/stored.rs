//! An asset as a world holds it.

use std::sync::Arc;

use bytes::Bytes;
use oriel_proto::v1::{self, op::Kind};
use oriel_proto::{BlobId, user_data};
use prost::Message;

use super::{AssetKind, Clip, Material, Mesh, Texture};
use crate::{At, Error, Limits, check};

#[derive(Clone)]
pub(crate) enum AssetContent {
    Texture(Arc<Texture>),
    Material(Arc<Material>),
    Mesh(Arc<Mesh>),
    Clip(Arc<Clip>),
    /// The record's `base`.
    Import(Bytes),
}

/// An asset with the op that makes it again.
#[derive(Clone)]
pub(crate) struct Stored {
    pub kind: AssetKind,
    pub id: Arc<str>,
    pub content: AssetContent,
    pub op: Arc<v1::Op>,
    /// The blobs that the op names.
    pub blobs: Vec<BlobId>,
}

impl AssetContent {
    /// A name and user data change no picture, so they stay out of the material and its hash.
    pub fn material(source: &v1::Material) -> Result<Self, Error> {
        let unlabelled = v1::Material { name: String::new(), user_data: None, ..source.clone() };
        Ok(Self::Material(Arc::new(Material::parse(&unlabelled)?)))
    }
}

impl Stored {
    /// Checks what the content does not show. `op` is in the form in which it is stored.
    pub fn new(op: &v1::Op, content: AssetContent, blobs: Vec<BlobId>) -> Result<Self, Error> {
        let (kind, id) = AssetKind::put_by(op).expect("the op puts an asset");
        let op = Arc::new(v1::Op { kind: op.kind.clone(), ..Default::default() });
        Limits::check("op_bytes", Limits::OP_BYTES, op.encoded_len() as u64)?;
        let stored = Self { kind, id: check::id(id).at("id")?.into(), content, op, blobs };
        check::user_data(stored.labels().1).at("user_data")?;
        Ok(stored)
    }

    /// The asset of an op that has the same bulk data as this one's, which is not read again.
    pub fn with_op(&self, op: &v1::Op) -> Result<Self, Error> {
        let content = match (&self.content, &op.kind) {
            (AssetContent::Mesh(mesh), Some(Kind::PutMesh(source))) => {
                AssetContent::Mesh(Arc::new(mesh.with_same_geometry(source)?))
            }
            (AssetContent::Clip(clip), Some(Kind::PutClip(source))) => {
                AssetContent::Clip(Arc::new(clip.with_same_keys(source)?))
            }
            (_, Some(Kind::PutMaterial(source))) => AssetContent::material(source)?,
            (content, _) => content.clone(),
        };
        Self::new(op, content, self.blobs.clone())
    }

    /// Returns the asset's name and user data.
    pub fn labels(&self) -> (&str, Option<&user_data::Struct>) {
        match &self.op.kind {
            Some(
                Kind::PutTexture(v1::Texture { name, user_data, .. })
                | Kind::PutMaterial(v1::Material { name, user_data, .. })
                | Kind::PutMesh(v1::Mesh { name, user_data, .. })
                | Kind::PutClip(v1::Clip { name, user_data, .. }),
            ) => (name, user_data.as_ref()),
            _ => ("", None),
        }
    }

    pub fn payload_bytes(&self) -> u64 {
        match &self.content {
            AssetContent::Texture(texture) => texture.bytes(),
            AssetContent::Mesh(mesh) => mesh.bytes,
            AssetContent::Clip(clip) => clip.bytes(),
            AssetContent::Material(_) | AssetContent::Import(_) => 0,
        }
    }
}
