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

use super::EditContext;
use crate::asset::{AssetContent, AssetKind, Stored};
use crate::{At, Clip, Error, Mesh, Texture, check};

/// Buffers longer than this are stored as blobs.
const INLINE_BUFFER_BYTES: usize = 64 << 10;
/// The buffers that follow this much inline data in one op are stored as blobs.
const INLINE_OP_BYTES: usize = 512 << 10;

/// An asset on its way into a world.
pub(super) struct IncomingAsset {
    pub asset: Stored,
    /// Inline data that its op now names as blobs.
    pub new_blobs: Vec<(BlobId, Bytes)>,
}

pub(super) struct AssetParser<'a> {
    context: EditContext<'a>,
    /// What the edit has expanded to so far. One blob can be named any number of times.
    expanded_bytes: AtomicU64,
}

impl<'a> AssetParser<'a> {
    pub fn new(context: EditContext<'a>) -> Self {
        Self { context, expanded_bytes: AtomicU64::new(0) }
    }

    /// Returns `None` for an op that brings no asset. Otherwise the op is left in its stored form.
    pub fn parse(&self, op: &mut v1::Op) -> Result<Option<IncomingAsset>, Error> {
        let Some((kind, id)) = AssetKind::put_by(op) else { return Ok(None) };
        let id = check::id(id).at("id")?.to_owned();
        // What a mask leaves out need not be valid, so such an op is checked once it has met the world's asset.
        if !op.mask.is_empty() && !op.mask.iter().any(|path| Some(path.as_str()) == kind.bulk_field()) {
            return Ok(None);
        }
        self.context.check_cancelled()?;
        self.parse_content(op).map(Some).map_err(|error| error.about(&id))
    }

    fn parse_content(&self, op: &mut v1::Op) -> Result<IncomingAsset, Error> {
        let given = op.clone();
        let (blobs, new_blobs) = to_stored_form(op);
        let read = |buffer: &v1::Buffer| {
            let bytes = self.read(buffer)?;
            self.reserve(bytes.len() as u64).map(|()| bytes)
        };
        let content = match &given.kind {
            Some(Kind::PutMesh(source)) => AssetContent::Mesh(Arc::new(Mesh::parse(source, &mut &read)?)),
            Some(Kind::PutClip(source)) => AssetContent::Clip(Arc::new(Clip::parse(source, &mut &read)?)),
            Some(Kind::PutMaterial(source)) => AssetContent::material(source)?,
            Some(Kind::PutTexture(source)) => {
                let known = blobs.first().and_then(|&blob| (self.context.decoded)(blob));
                AssetContent::Texture(known.map_or_else(|| self.decode(source), Ok).at("image")?)
            }
            Some(Kind::SetSettings(v1::WorldSettings { imports, .. })) => {
                let base = imports[0].base.as_ref().ok_or_else(check::missing).and_then(read);
                AssetContent::Import(Bytes::copy_from_slice(&base.at("imports.base")?))
            }
            _ => unreachable!("the op puts an asset"),
        };
        Ok(IncomingAsset { asset: Stored::new(op, content, blobs)?, new_blobs })
    }

    fn decode(&self, source: &v1::Texture) -> Result<Arc<Texture>, Error> {
        let file = self.read(source.image.as_ref().ok_or_else(check::missing)?)?;
        Texture::decode(&file, self.context.limits, |bytes| self.reserve(bytes)).map(Arc::new)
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

/// Returns the blobs that the op then names, and the content of those that were inline. A name that is no blob's is
/// refused when it is read.
pub(super) fn to_stored_form(op: &mut v1::Op) -> (Vec<BlobId>, Vec<(BlobId, Bytes)>) {
    let (mut blobs, mut new_blobs) = (Vec::new(), Vec::new());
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
            Some(Source::Blob(name)) => blobs.extend(name.parse::<BlobId>()),
            None => {}
        }
    }
    (blobs, new_blobs)
}
