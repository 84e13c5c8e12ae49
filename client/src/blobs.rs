//! Moving bulk bytes to and from a world.

use std::collections::BTreeMap;

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use oriel_proto::{BlobId, v1};
use tonic::Code;

use crate::client::answer;
use crate::{Error, Result, World};

const CHUNK_BYTES: usize = 1 << 20;
const PARALLEL_UPLOADS: usize = 8;
const NAMES_PER_CALL: usize = 1024;

impl World {
    /// Uploads bytes of any size, unless the server has them, and returns their name.
    pub async fn upload(&self, bytes: impl Into<Bytes>) -> Result<BlobId> {
        Ok(self.upload_all(vec![bytes.into()]).await?[0])
    }

    /// Uploads the blobs that the server lacks, several at a time, and returns the names of all, in order.
    pub async fn upload_all(&self, blobs: Vec<Bytes>) -> Result<Vec<BlobId>> {
        let name = |bytes: Bytes| (BlobId::of(&bytes), bytes);
        let named: Vec<_> = off_runtime(move || blobs.into_iter().map(name).collect()).await?;
        let ids: Vec<_> = named.iter().map(|(id, _)| *id).collect();
        let mut distinct: BTreeMap<_, _> = named.into_iter().collect();
        let missing = self.find_missing(&distinct.keys().copied().collect::<Vec<_>>()).await?;
        let missing: Vec<_> = missing.iter().filter_map(|id| distinct.remove_entry(id)).collect();
        let send = |(id, bytes): (BlobId, Bytes)| self.client.retry(move || self.send_blob(id, bytes.clone()));
        stream::iter(missing).map(Ok).try_for_each_concurrent(PARALLEL_UPLOADS, send).await?;
        Ok(ids)
    }

    /// Says which of these blobs would have to be uploaded.
    pub async fn find_missing(&self, blobs: &[BlobId]) -> Result<Vec<BlobId>> {
        let mut missing = Vec::new();
        for blobs in blobs.chunks(NAMES_PER_CALL) {
            let request =
                v1::FindMissingRequest { world: self.name(), blobs: blobs.iter().map(BlobId::to_string).collect() };
            let call = || async { answer(self.client.blob_service().find_missing(request.clone()).await) };
            for name in self.client.retry(call).await?.blobs {
                missing.push(name.parse().map_err(Error::protocol)?);
            }
        }
        Ok(missing)
    }

    async fn send_blob(&self, id: BlobId, bytes: Bytes) -> Result<()> {
        let mut world = self.name();
        // An empty blob is still one message, to name the world.
        let chunks = (0..bytes.len().max(1)).step_by(CHUNK_BYTES).map(move |start| v1::UploadRequest {
            world: std::mem::take(&mut world),
            data: bytes.slice(start..bytes.len().min(start + CHUNK_BYTES)),
        });
        let stored = answer(self.client.blob_service().upload(stream::iter(chunks)).await)?.blob;
        if stored != id.to_string() {
            return Err(Error::local(Code::DataLoss, format!("blob {id} was stored as {stored}")));
        }
        Ok(())
    }

    /// Downloads a blob, given its [`BlobId`] or its name.
    pub async fn download(&self, blob: impl ToString) -> Result<Bytes> {
        let request = v1::DownloadRequest { world: self.name(), blob: blob.to_string() };
        let call = || async {
            let mut chunks = answer(self.client.blob_service().download(request.clone()).await)?;
            let mut bytes = Vec::new();
            while let Some(chunk) = chunks.message().await? {
                bytes.extend_from_slice(&chunk.data);
            }
            Ok(bytes.into())
        };
        self.client.retry(call).await
    }

    /// The bytes of an asset's buffer, whether they are inline or in a blob.
    pub async fn read_buffer(&self, buffer: &v1::Buffer) -> Result<Bytes> {
        match &buffer.source {
            Some(v1::buffer::Source::Data(data)) => Ok(data.clone()),
            Some(v1::buffer::Source::Blob(blob)) => self.download(blob).await,
            None => Ok(Bytes::new()),
        }
    }
}

/// Runs slow work where it holds up no other task.
pub(crate) async fn off_runtime<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|error| Error::local(Code::Internal, error.to_string()))
}
