//! Health follows the store and the adapter, and comes back without a call to help it.

use oriel_client::{Client, Code, PrivateServer, v1};

use crate::support::*;

async fn turns(client: &Client, serving: bool) {
    let what = format!("serving turns {serving}");
    eventually(&what, async || (client.is_serving().await.unwrap() == serving).then_some(())).await;
}

#[tokio::test]
#[ignore = "needs prlimit"]
async fn a_store_that_cannot_be_opened_is_unhealthy_and_a_full_one_is_not() {
    let folder = tempfile::tempdir().unwrap();
    let server = start_in(folder.path()).await;
    let client = impatient(server.url()).await;
    let world = client.create_world("w").await.unwrap();
    let (database, aside) = (folder.path().join("oriel.redb"), folder.path().join("aside"));
    limit_resource(&server, "fsize", std::fs::metadata(&database).unwrap().len());
    assert_eq!(world.upload(noise(0, 8 << 20)).await.unwrap_err().code(), Code::ResourceExhausted);
    tokio::time::sleep(std::time::Duration::from_secs(1)).await;
    assert!(client.is_serving().await.unwrap());

    // The failed write has closed the database.
    std::fs::rename(&database, &aside).unwrap();
    std::fs::create_dir(&database).unwrap();
    limit_resource(&server, "fsize", "unlimited");
    assert_eq!(world.edit(cube()).await.unwrap_err().code(), Code::Internal);
    turns(&client, false).await;

    std::fs::remove_dir(&database).unwrap();
    std::fs::rename(&aside, &database).unwrap();
    turns(&client, true).await;
    world.edit(cube()).await.unwrap();
}

#[tokio::test]
async fn an_adapter_that_cannot_be_opened_again_is_unhealthy() {
    let folder = tempfile::tempdir().unwrap();
    let manifest = folder.path().join("driver.json");
    let lavapipe = format!("/usr/share/vulkan/icd.d/lvp_icd.{}.json", std::env::consts::ARCH);
    std::fs::copy(&lavapipe, &manifest).unwrap();
    let server = PrivateServer::builder().env("VK_ICD_FILENAMES", &manifest).env("VK_DRIVER_FILES", &manifest);
    let server = server.args(["--adapter=llvmpipe", "--fault-injection"]).start().await.unwrap();
    let client = impatient(server.url()).await;
    let world = client.create_world("w").await.unwrap();
    world.edit(cube()).await.unwrap();
    let pixels = picture(&world).await;

    std::fs::remove_file(&manifest).unwrap();
    let mut request = tonic::Request::new(v1::GetServerInfoRequest {});
    request.metadata_mut().insert("oriel-fault", "lose-device".parse().unwrap());
    client.render_service().get_server_info(request).await.unwrap();
    assert_eq!(world.render(view().color()).await.unwrap_err().code(), Code::Unavailable);
    turns(&client, false).await;

    std::fs::copy(&lavapipe, &manifest).unwrap();
    turns(&client, true).await;
    assert!(picture(&world).await == pixels);
}
