//! What a stock gRPC client finds: health, reflection, details, limits and small messages.

use std::time::Duration;

use oriel_client::v1::render_service_client::RenderServiceClient;
use oriel_client::{Code, Edit, Entity, PrivateServer, v1};
use prost::Message;
use tonic::transport::Channel;
use tonic_health::pb::health_client::HealthClient;
use tonic_health::pb::{HealthCheckRequest, health_check_response::ServingStatus};
use tonic_reflection::pb::v1::server_reflection_client::ServerReflectionClient;
use tonic_reflection::pb::v1::{
    ServerReflectionRequest, server_reflection_request::MessageRequest, server_reflection_response::MessageResponse,
};
use tonic_types::StatusExt;

use crate::stage::*;

const SERVICES: [&str; 3] = ["oriel.v1.BlobService", "oriel.v1.RenderService", "oriel.v1.WorldService"];

async fn stock_channel() -> Channel {
    Channel::from_shared(oriel_tests::server_url().await).unwrap().connect().await.unwrap()
}

#[tokio::test]
async fn health_and_reflection_know_every_service() {
    let channel = stock_channel().await;
    let list = ServerReflectionRequest {
        message_request: Some(MessageRequest::ListServices(String::new())),
        ..Default::default()
    };
    let answers = ServerReflectionClient::new(channel.clone()).server_reflection_info(tokio_stream::once(list)).await;
    let answer = answers.unwrap().into_inner().message().await.unwrap().unwrap();
    let Some(MessageResponse::ListServicesResponse(listed)) = answer.message_response else { panic!("{answer:?}") };
    for name in SERVICES {
        assert!(listed.service.iter().any(|service| service.name == name), "{name}");
    }
    for name in SERVICES.into_iter().chain([""]) {
        let health = HealthClient::new(channel.clone()).check(HealthCheckRequest { service: name.into() }).await;
        assert_eq!(health.unwrap().into_inner().status(), ServingStatus::Serving);
    }
}

#[tokio::test]
async fn a_large_frame_with_long_lists_comes_in_small_messages() {
    let world = cube_world().await;
    let crowd = (0..12_000).map(|n| Entity::new(format!("{n:0400}")).mesh("cube").at([0.0, 0.0, -100.0]));
    world.edit(Edit::new().spawn_all(crowd)).await.unwrap();
    let view = view().size(1920, 1080).color().depth().list_drawn();
    let request = v1::RenderRequest { world: world.id().into(), view: Some(view.into()), ..Default::default() };
    let mut messages = RenderServiceClient::new(stock_channel().await).render(request).await.unwrap().into_inner();
    let (mut image_bytes, mut drawn, mut is_first, mut has_ended) = (0, 0, true, false);
    while let Some(message) = in_time(messages.message()).await.unwrap() {
        assert!(message.encoded_len() < 1 << 20 && !has_ended);
        let part = message.part.unwrap();
        assert_eq!((part.header.is_some(), message.adapter.is_some()), (is_first, is_first));
        image_bytes += part.chunks.iter().map(|chunk| chunk.data.len()).sum::<usize>();
        drawn += part.drawn.len();
        (is_first, has_ended) = (false, part.last);
    }
    assert_eq!((image_bytes, drawn, has_ended), (1920 * 1080 * 8, 12_001, true));
}

#[tokio::test]
async fn a_refusal_carries_its_field_or_its_limit_as_details() {
    let (_server, client) = server(&["--limit", "message_bytes=10000"]).await;
    let world = cube_world_on(&client).await;
    let edit = async |edit: Edit| {
        let request = v1::EditRequest { world: world.id().into(), ..edit.into() };
        client.world_service().edit(request).await.unwrap_err()
    };
    let invalid = edit(paint_green().spawn(Entity::new("lamp").at([0.0, f32::NAN, 0.0]))).await;
    assert_eq!(invalid.code(), Code::InvalidArgument);
    assert_eq!(
        invalid.get_details_bad_request().unwrap().field_violations[0].field,
        "ops[1].spawn.transform.translation.y"
    );
    let too_large = edit(Edit::new().despawn("x".repeat(10_000))).await;
    assert_eq!(too_large.code(), Code::ResourceExhausted);
    assert_eq!(too_large.get_details_quota_failure().unwrap().violations[0].subject, "message_bytes");

    let limits = client.info().await.unwrap().limits;
    assert_eq!(limits["message_bytes"], 10_000);
    let points = vec![v1::Vec3::default(); limits["points_per_call"] as usize + 1];
    let request = v1::SampleFieldRequest { world: cube_world().await.id().into(), points, ..Default::default() };
    let too_many = oriel_tests::client().await.render_service().sample_field(request).await.unwrap_err();
    assert_eq!(too_many.get_details_quota_failure().unwrap().violations[0].subject, "points_per_call");
}

#[tokio::test]
async fn a_deadline_ends_a_stream_that_the_client_leaves_open() {
    let world = cube_world().await;
    let mut request =
        tonic::Request::new(v1::WatchRequest { world: world.id().into(), after_revision: 1, ..Default::default() });
    request.set_timeout(Duration::from_secs(2));
    let mut changes = world.client().world_service().watch(request).await.unwrap().into_inner();
    assert_eq!(in_time(changes.message()).await.unwrap_err().code(), Code::DeadlineExceeded);
}

#[tokio::test]
async fn without_a_driver_the_native_renderer_draws() {
    let folder = tempfile::tempdir().unwrap();
    let no_driver = folder.path().join("absent.json");
    let server = PrivateServer::builder().env("VK_ICD_FILENAMES", &no_driver).env("VK_DRIVER_FILES", &no_driver);
    let client = server.env("ORIEL_ADAPTER", "").start().await.unwrap().into_client().await.unwrap();
    assert_eq!(client.info().await.unwrap().adapter.unwrap().name, "native");
    let frame = cube_world_on(&client).await.render(view().ids()).await.unwrap();
    assert_eq!(frame.entity_at(32, 24), Some("cube"));
}
