//! `BlobService`.

use oriel_proto::v1::blob_service_server::BlobService;
use oriel_proto::{BlobId, v1};
use prost::Message;
use tonic::Streaming;

use super::{Services, handlers};
use crate::call::{Call, Messages};
use crate::config::Limit;
use crate::error::Error;
use crate::message::{self, PART_BYTES};
use crate::work::cancellable;

impl BlobService for Services {
    type DownloadStream = Messages<v1::DownloadResponse>;

    handlers! {
        upload(Streaming<v1::UploadRequest>) -> v1::UploadResponse = upload;
        download(v1::DownloadRequest) -> Messages<v1::DownloadResponse> = download;
        find_missing(v1::FindMissingRequest) -> v1::FindMissingResponse = find_missing;
    }
}

async fn upload(call: Call, mut input: Streaming<v1::UploadRequest>) -> Result<v1::UploadResponse, Error> {
    let first = input.message().await?.unwrap_or_default();
    let world = call.world(&first.world, "").await?;
    let receive = async {
        let (limits, mut data, mut next) = (&call.node.config.limits, Vec::new(), Some(first));
        while let Some(piece) = next {
            limits.check(Limit::BlobBytes, (data.len() + piece.data.len()) as u64)?;
            limits.check_memory(piece.data.len() as u64)?;
            data.extend_from_slice(&piece.data);
            next = input.message().await?;
        }
        Ok(data)
    };
    let mut data = world.while_alive(receive).await?;
    let blob = cancellable(move |_| {
        data.shrink_to_fit();
        Ok(call.node.store.blobs().put(call.grant.prefix(), data.into())?)
    });
    Ok(v1::UploadResponse { blob: blob.await?.to_string() })
}

async fn download(call: Call, request: v1::DownloadRequest) -> Result<Messages<v1::DownloadResponse>, Error> {
    let (world, _) = call.find(&request.world, "").await?;
    let id: BlobId = request.blob.parse().map_err(|error| Error::invalid("blob", error))?;
    let (blobs, scope) = (call.node.store.blobs().clone(), call.grant.prefix().to_owned());
    let room = call.reader_room(0)?;
    // A chunk is read only when the one before has been sent, so that a slow client holds no copy of the blob.
    let read = move |index| {
        let (blobs, scope) = (blobs.clone(), scope.clone());
        cancellable(move |_| blobs.chunk(&scope, id, index)?.ok_or(Error::NoBlob(id)))
    };
    let (mut data, mut index) = (read(0).await?, 0);
    call.stream(|outgoing| async move {
        let _held = (world, room);
        while !data.is_empty() {
            outgoing.send(v1::DownloadResponse { data: data.split_to(data.len().min(PART_BYTES)) }).await?;
            if data.is_empty() {
                index += 1;
                data = read(index).await?;
            }
        }
        Ok(())
    })
}

async fn find_missing(call: Call, request: v1::FindMissingRequest) -> Result<v1::FindMissingResponse, Error> {
    let _world = call.world(&request.world, "").await?;
    // All of them may be missing.
    message::check_response_bytes(request.encoded_len())?;
    let parse = |(index, name): (usize, &String)| {
        name.parse().map_err(|error| Error::invalid(format_args!("blobs[{index}]"), error))
    };
    let ids: Vec<BlobId> = request.blobs.iter().enumerate().map(parse).collect::<Result<_, _>>()?;
    let missing = cancellable(move |_| Ok(call.node.store.blobs().find_missing(call.grant.prefix(), &ids)?)).await?;
    Ok(v1::FindMissingResponse { blobs: missing.iter().map(BlobId::to_string).collect() })
}
