//! Parses the assets of an edit, and turns their bulk data into the form in which it is stored.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering},
};

use bytes::Bytes;
use oriel_proto::{
    BlobId,
    v1::{self, buffer::Source, op::Kind},
};
use prost::Message;

use super::EditContext;
use crate::{At, Error, Limits, Material, Mesh, Texture, check, world::Stored};

/// Longer buffers are stored as blobs.
const INLINE_BUFFER_BYTES: usize = 64 << 10;
/// So are the buffers that follow this much inline data in one op.
const INLINE_OP_BYTES: usize = 512 << 10;

pub(super) enum Asset {
    Mesh(Stored<Mesh>),
    Material(Stored<Material>),
    Texture(Stored<Texture>),
}

pub(super) struct AssetParser<'a> {
    context: EditContext<'a>,
    /// What the edit has expanded to so far. One blob can be named any number of times.
    expanded_bytes: AtomicU64,
}

pub(super) type NewBlobs = Vec<(BlobId, Bytes)>;

impl<'a> AssetParser<'a> {
    pub fn new(context: EditContext<'a>) -> Self {
        Self { context, expanded_bytes: AtomicU64::new(0) }
    }

    /// `None` for an op that puts no asset. Otherwise the op is left in its stored form.
    pub fn parse(&self, op: &mut v1::Op) -> Result<Option<(Asset, NewBlobs)>, Error> {
        let id: Arc<str> = match &op.kind {
            Some(
                Kind::PutMesh(v1::Mesh { id, .. })
                | Kind::PutMaterial(v1::Material { id, .. })
                | Kind::PutTexture(v1::Texture { id, .. }),
            ) => check::id(id).at("id")?.into(),
            _ => return Ok(None),
        };
        self.context.check_cancelled()?;
        self.parse_named(&id, op).map_err(|error| error.about(&id))
    }

    fn parse_named(&self, id: &Arc<str>, op: &mut v1::Op) -> Result<Option<(Asset, NewBlobs)>, Error> {
        let mut new_blobs = Vec::new();
        let asset = match &op.kind {
            Some(Kind::PutMesh(source)) => {
                let mesh = Mesh::parse(source, &mut |buffer| {
                    let bytes = self.read(buffer)?;
                    self.reserve(bytes.len() as u64).map(|()| bytes)
                })?;
                Asset::Mesh(store(id, mesh.bytes, mesh, op, &mut new_blobs)?)
            }
            Some(Kind::PutMaterial(source)) => {
                Asset::Material(store(id, 0, Material::parse(source)?, op, &mut new_blobs)?)
            }
            Some(Kind::PutTexture(source)) => {
                let file = source.image.as_ref().ok_or_else(check::missing).and_then(|image| self.read(image));
                let decode = |file: Bytes| Texture::decode(&file, self.context.limits, |bytes| self.reserve(bytes));
                let texture = file.and_then(decode).at("image")?;
                Asset::Texture(store(id, texture.bytes(), texture, op, &mut new_blobs)?)
            }
            _ => return Ok(None),
        };
        Ok(Some((asset, new_blobs)))
    }

    fn read(&self, buffer: &v1::Buffer) -> Result<Bytes, Error> {
        match &buffer.source {
            Some(Source::Data(data)) => Ok(data.clone()),
            Some(Source::Blob(name)) => self.context.blobs.read(name).at("blob"),
            None => Err(Error::invalid("has neither data nor a blob")),
        }
    }

    fn reserve(&self, bytes: u64) -> Result<(), Error> {
        let before = self.expanded_bytes.fetch_add(bytes, Ordering::Relaxed);
        self.context.limits.check_expansion(before.saturating_add(bytes))
    }
}

fn store<T>(
    id: &Arc<str>,
    payload_bytes: u64,
    value: T,
    op: &mut v1::Op,
    new_blobs: &mut NewBlobs,
) -> Result<Stored<T>, Error> {
    let mut blobs = Vec::new();
    let mut inline_bytes = 0;
    for buffer in op.buffers_mut() {
        match &mut buffer.source {
            Some(Source::Data(data)) => {
                // The data is a slice of the whole request or file, which it must not keep alive.
                *data = Bytes::copy_from_slice(data);
                if data.len() <= INLINE_BUFFER_BYTES && inline_bytes + data.len() <= INLINE_OP_BYTES {
                    inline_bytes += data.len();
                } else {
                    let blob = BlobId::of(data);
                    blobs.push(blob);
                    new_blobs.push((blob, data.clone()));
                    *buffer = v1::Buffer::blob(blob);
                }
            }
            Some(Source::Blob(name)) => blobs.push(name.parse().map_err(Error::invalid)?),
            None => {}
        }
    }
    Limits::check("op_bytes", Limits::OP_BYTES, op.encoded_len() as u64)?;
    Ok(Stored { id: id.clone(), value: Arc::new(value), op: Arc::new(op.clone()), blobs, payload_bytes })
}
