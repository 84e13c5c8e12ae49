//! The native renderer draws the same bytes whatever the vector instructions and the number of threads.

use std::os::unix::fs::PermissionsExt;

use oriel_client::v1::OutputKind;
use oriel_client::{Client, Import, PrivateServer, PrivateServerBuilder, View};
use oriel_proto::BlobId;
use oriel_tests::{binary, shared};

use crate::gallery::{gallery, views};

/// The start of the SHA-256 of the images of each of the gallery's views. A change of the look changes these.
const PINNED: [&str; 8] = [
    "829086a4935f",
    "a1729a604a84",
    "e0fe2b1f7382",
    "d1ec5c6d90b3",
    "4f573278cd26",
    "d3f680dfcb95",
    "a7182e21ddd1",
    "28cdae2ddf5f",
];

async fn native(server: PrivateServerBuilder) -> Client {
    server.arg("--adapter=native").start().await.unwrap().into_client().await.unwrap()
}

/// A server on an emulated processor, which must have chosen these instructions.
async fn emulated(processor: &str, instructions: &str) -> Client {
    let folder = tempfile::tempdir().unwrap();
    let script = folder.path().join("server");
    std::fs::write(&script, "#!/bin/sh\nexec qemu-x86_64 -cpu \"$PROCESSOR\" \"$SERVER\" \"$@\"\n").unwrap();
    std::fs::set_permissions(&script, PermissionsExt::from_mode(0o755)).unwrap();
    let server = PrivateServer::builder().program(&script).env("PROCESSOR", processor);
    let client = native(server.env("SERVER", binary("oriel-server").get_program())).await;
    let driver = client.info().await.unwrap().adapter.unwrap().driver;
    assert!(driver.contains(instructions), "{processor} draws with {driver}");
    client
}

async fn gallery_hashes(client: &Client) -> Vec<String> {
    let world = client.temporary_world().await.unwrap();
    world.edit(gallery(1)).await.unwrap();
    let mut hashes = Vec::new();
    for (_, view) in views(201, 113) {
        let frame = world.render(view).await.unwrap();
        let kinds = [OutputKind::Color, OutputKind::Id, OutputKind::Depth, OutputKind::Normal, OutputKind::Occlusion];
        let bytes: Vec<u8> = kinds.iter().flat_map(|&kind| frame.image(kind).unwrap().1.to_vec()).collect();
        hashes.push(BlobId::of(&bytes).to_string()[..12].to_owned());
    }
    hashes
}

#[tokio::test]
async fn any_number_of_threads_draws_the_pinned_bytes() {
    for threads in ["1", "2", "7"] {
        let client = native(PrivateServer::builder().env("RAYON_NUM_THREADS", threads)).await;
        assert_eq!(gallery_hashes(&client).await, PINNED, "with {threads} threads");
    }
}

#[tokio::test]
#[ignore = "needs qemu-x86_64 and ../shared/data"]
#[cfg(target_arch = "x86_64")]
async fn older_processors_draw_the_same_bytes() {
    // Its JPEG images have subsampled colour, which a decoder may spread with vector instructions.
    let photographs = async |client: &Client| {
        let world = client.temporary_world().await.unwrap();
        let file = shared("data/gltf/samples/AlphaBlendModeTest/glTF-Binary/AlphaBlendModeTest.glb");
        world.import(Import::file(file)).await.unwrap();
        let view = View::look_at([0.0, 1.2, 3.0], [0.0, 1.0, 0.0]).size(320, 180).color();
        world.render(view).await.unwrap().color().unwrap().into_vec()
    };
    let here = photographs(&native(PrivateServer::builder()).await).await;
    for (processor, instructions) in [("Haswell", "AVX2"), ("Nehalem", "SSE4.2"), ("core2duo", "baseline")] {
        let client = emulated(processor, instructions).await;
        assert_eq!(gallery_hashes(&client).await, PINNED, "on {processor}");
        assert!(photographs(&client).await == here, "on {processor}");
    }
}
