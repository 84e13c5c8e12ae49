//! Changing a world, one call at a time.

use oriel_proto::v1::{self, buffer::Source};
use prost::Message;
use tonic::Code;

use crate::blobs::off_runtime;
use crate::client::answer;
use crate::{Edit, Import, Result, World};

/// An edit larger than this has its big buffers uploaded apart, and a batch ends here.
const MESSAGE_BYTES: usize = 2 << 20;
/// The server keeps a buffer over this size as a blob anyway.
const INLINE_BYTES: usize = 64 << 10;
const OPS_PER_BATCH: usize = 20_000;
/// A larger file is read only once the server has said that it would take it.
const UNASKED_FILE_BYTES: u64 = 64 << 20;

impl World {
    /// Applies all of an edit's ops or none, exactly once even if the connection drops on the way.
    ///
    /// Large buffers are uploaded as blobs first, so meshes and textures may have any size.
    pub async fn edit(&self, edit: impl Into<Edit>) -> Result<v1::EditResponse> {
        let request = self.prepare_edit(edit.into()).await?;
        self.client.retry(|| async { answer(self.client.world_service().edit(request.clone()).await) }).await
    }

    /// Applies more ops than fit one edit, in order, as several. Returns the last revision, or 0 with no ops.
    ///
    /// Each edit is checked by itself, so parents must come before their children. If one fails, those before it stay.
    pub async fn edit_in_batches(&self, ops: impl IntoIterator<Item = impl Into<v1::Op>>) -> Result<u64> {
        let mut ops = ops.into_iter().map(Into::into);
        let mut revision = 0;
        loop {
            let batch = next_batch(&mut ops);
            if batch.is_empty() {
                return Ok(revision);
            }
            revision = self.edit(batch).await?.revision;
        }
    }

    /// Imports a glTF model, given its path or an [`Import`].
    pub async fn import(&self, import: impl Into<Import>) -> Result<v1::EditResponse> {
        self.edit(vec![self.upload_model(import).await?]).await
    }

    /// Uploads a model and the files that it names, and returns the op that imports it, to be part of any edit.
    pub async fn upload_model(&self, import: impl Into<Import>) -> Result<v1::Op> {
        let import = import.into();
        let read = |limit| {
            let import = import.clone();
            off_runtime(move || import.read(limit))
        };
        let model = match read(UNASKED_FILE_BYTES).await? {
            Err(error) if error.code() == Code::ResourceExhausted => {
                read(self.client.info().await?.limits.get("blob_bytes").copied().unwrap_or(u64::MAX)).await??
            }
            model => model?,
        };
        let Import { root, scene, replace, keep_ids, .. } = import;
        let blobs = self.upload_all([model.bytes].into_iter().chain(model.files.values().cloned()).collect()).await?;
        let files = model.files.into_keys().zip(blobs[1..].iter().map(ToString::to_string)).collect();
        Ok(v1::op::Kind::ImportGltf(v1::GltfImport {
            root,
            blob: blobs[0].to_string(),
            files,
            scene,
            replace,
            keep_ids,
        })
        .into())
    }

    /// Addresses an edit, names it if it may be sent twice, and makes it small enough to send.
    pub(crate) async fn prepare_edit(&self, edit: Edit) -> Result<v1::EditRequest> {
        let mut request = v1::EditRequest { world: self.name(), ..edit.into() };
        if request.world_uid.is_empty() {
            request.world_uid = self.uid.to_string();
        }
        if request.request_id.is_empty() && !self.client.patience.is_zero() {
            request.request_id = uuid::Uuid::new_v4().simple().to_string();
        }
        // Many small meshes can outgrow a message too; then their buffers go as well.
        for largest_inline in [INLINE_BYTES, INLINE_BYTES / 64] {
            if request.encoded_len() <= MESSAGE_BYTES {
                break;
            }
            self.upload_buffers(&mut request.ops, largest_inline).await?;
        }
        Ok(request)
    }

    async fn upload_buffers(&self, ops: &mut [v1::Op], largest_inline: usize) -> Result<()> {
        let (mut buffers, mut contents) = (Vec::new(), Vec::new());
        for buffer in ops.iter_mut().flat_map(v1::Op::buffers_mut) {
            if let Some(Source::Data(data)) = &buffer.source
                && data.len() > largest_inline
            {
                contents.push(data.clone());
                buffers.push(buffer);
            }
        }
        for (buffer, blob) in buffers.into_iter().zip(self.upload_all(contents).await?) {
            *buffer = v1::Buffer::blob(blob);
        }
        Ok(())
    }
}

fn next_batch(ops: &mut impl Iterator<Item = v1::Op>) -> Vec<v1::Op> {
    let (mut batch, mut bytes) = (Vec::new(), 0);
    while bytes < MESSAGE_BYTES / 2
        && batch.len() < OPS_PER_BATCH
        && let Some(op) = ops.next()
    {
        bytes += op.encoded_len();
        batch.push(op);
    }
    batch
}
