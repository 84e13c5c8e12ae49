//! `BlobService`, through the generated client with its default limits.

use oriel_client::v1::blob_service_client::BlobServiceClient;
use oriel_client::{BlobId, Bytes, Code, Edit, v1};

#[tokio::test]
async fn a_large_blob_goes_up_and_comes_down_in_pieces() {
    let world = oriel_tests::world().await.id().to_owned();
    let mut service = BlobServiceClient::connect(oriel_tests::server_url().await).await.unwrap();
    let pattern: Vec<u8> = std::iter::repeat_with({
        let mut random = fastrand::Rng::with_seed(3);
        move || random.u8(..)
    })
    .take(100_003)
    .collect();
    let data = Bytes::from(pattern.repeat(500));
    let (blob, other) = (BlobId::of(&data).to_string(), BlobId::of(b"never uploaded").to_string());
    let find = v1::FindMissingRequest { world: world.clone(), blobs: vec![blob.clone(), other.clone()] };
    assert_eq!(service.find_missing(find.clone()).await.unwrap().into_inner().blobs, find.blobs);

    let mut pieces: Vec<_> = data
        .chunks(3 << 20)
        .map(|piece| v1::UploadRequest { world: String::new(), data: data.slice_ref(piece) })
        .collect();
    pieces[0].world = world.clone();
    assert_eq!(service.upload(tokio_stream::iter(pieces)).await.unwrap().into_inner().blob, blob);
    assert_eq!(service.find_missing(find).await.unwrap().into_inner().blobs, [other]);

    let mut pieces = service.download(v1::DownloadRequest { world, blob }).await.unwrap().into_inner();
    let mut downloaded = Vec::new();
    while let Some(piece) = pieces.message().await.unwrap() {
        downloaded.extend_from_slice(&piece.data);
    }
    assert!(downloaded == data);
}

#[tokio::test]
async fn absent_blobs_and_what_is_no_name_are_refused() {
    let world = oriel_tests::world().await;
    let absent = BlobId::of(b"never uploaded");
    assert_eq!(world.download(absent).await.unwrap_err().code(), Code::NotFound);
    assert_eq!(world.download("/etc/passwd").await.unwrap_err().code(), Code::InvalidArgument);
    let image = v1::Buffer { source: Some(v1::buffer::Source::Blob(absent.to_string())) };
    let error = world
        .edit(Edit::new().op(v1::op::Kind::PutTexture(v1::Texture {
            id: "t".into(),
            image: Some(image),
            ..Default::default()
        })))
        .await
        .unwrap_err();
    assert_eq!((error.code(), error.op()), (Code::FailedPrecondition, Some(0)));
}
