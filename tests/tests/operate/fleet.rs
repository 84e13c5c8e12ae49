use std::time::Duration;

use oriel_client::{Client, Code, Edit, Entity, StreamOptions, v1};
use oriel_tests::fleet::Fleet;
use tonic_health::ServingStatus::{NotServing, Serving};

use crate::support::*;
use crate::tls::Authority;

const NODES: [&str; 2] = ["oriel-0", "oriel-1"];

async fn ids(client: &Client) -> Vec<String> {
    client.worlds().await.unwrap().into_iter().map(|world| world.id).collect()
}

#[tokio::test]
async fn a_wrong_node_says_so_and_makes_no_world() {
    let server = start(&["--node=left", "--nodes=left,right"]).await;
    let client = server.connect().await.unwrap();
    assert_eq!(client.create_world("level").await.unwrap().id(), "level@left");
    let info = client.info().await.unwrap();
    assert_eq!((info.node, info.nodes), ("left".into(), vec!["left".into(), "right".into()]));

    let unrouted = v1::EditRequest { world: "level@right".into(), ..cube().into() };
    for error in [
        client.create_world("other@right").await.unwrap_err(),
        client.world("level@right").await.unwrap_err(),
        client.delete_world("level@right").await.unwrap_err(),
        client.on_node("right").worlds().await.unwrap_err(),
        client.world_service().edit(unrouted).await.unwrap_err().into(),
    ] {
        assert_eq!(error.code(), Code::FailedPrecondition, "{error}");
        assert!(error.message().contains("left") && error.message().contains("right"), "{error}");
    }
    assert_eq!(ids(&client).await, ["level@left"]);
    assert_eq!(client.world("level@left").await.unwrap().info().await.unwrap().entities, 0);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs haproxy"]
async fn new_worlds_are_spread_and_every_call_finds_its_world() {
    let fleet = Fleet::of(&NODES).await;
    let client = fleet.client().await;
    let mut worlds = Vec::new();
    for index in 0..16 {
        worlds.push(
            client.create_world(&if index < 4 { String::new() } else { format!("level-{index}") }).await.unwrap(),
        );
    }
    for group in [&worlds[..4], &worlds[4..]] {
        assert!(NODES.iter().all(|node| group.iter().any(|world| world.id().ends_with(node))));
    }
    for (seed, world) in (0..).zip(&worlds) {
        world.edit(cube()).await.unwrap();
        assert_eq!(world.render(view()).await.unwrap().cull().visible, 1);
        let blob = world.upload(noise(seed, 300_000)).await.unwrap();
        assert!(world.download(blob).await.unwrap() == noise(seed, 300_000));
    }
    for node in NODES {
        let mut own: Vec<_> = worlds.iter().map(|world| world.id()).filter(|id| id.ends_with(node)).collect();
        own.sort();
        assert_eq!(ids(&fleet.direct(node).await).await, own);
        assert_eq!(ids(&client.on_node(node)).await, own);
        assert_eq!(client.create_world("level-5").await.unwrap_err().code(), Code::AlreadyExists);
    }
    let frame = worlds[0].render(view().size(1920, 1080).color()).await.unwrap();
    assert_eq!(frame.color().unwrap().len(), 1920 * 1080);
    assert_eq!(client.create_world("w@nowhere").await.unwrap_err().code(), Code::FailedPrecondition);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs haproxy"]
async fn idle_streams_outlast_the_short_timeouts_of_the_proxy() {
    let seconds = std::env::var("ORIEL_IDLE_SECONDS").map_or(12, |seconds| seconds.parse().unwrap());
    let fleet = Fleet::of(&NODES).await;
    // With this much patience, the client sends no ping of its own.
    let client = Client::builder(fleet.url()).retry(false).timeout(Duration::from_secs(seconds * 8));
    let world = client.connect().await.unwrap().create_world("").await.unwrap();
    let mut watch = world.watch(0).await.unwrap();
    let (_sender, mut frames) = world.open_view(view(), StreamOptions::latest()).await.unwrap();
    frames.next().await.unwrap().unwrap();

    tokio::time::sleep(Duration::from_secs(seconds)).await;
    let revision = world.edit(cube()).await.unwrap().revision;
    assert_eq!(watch.next().await.unwrap().revision, revision);
    assert_eq!(frames.next().await.unwrap().unwrap().revision(), revision);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs haproxy"]
async fn a_killed_node_is_unavailable_until_it_returns_with_its_worlds() {
    let mut fleet = Fleet::of(&NODES).await;
    let client = fleet.client().await;
    let (lost, spared) =
        (client.create_world("w@oriel-0").await.unwrap(), client.create_world("w@oriel-1").await.unwrap());
    let revision = lost.edit(cube()).await.unwrap().revision;
    let pixels = picture(&lost).await;
    let patient = Client::builder(fleet.url()).timeout(Duration::from_secs(60)).connect().await.unwrap();
    let mut watch = patient.world("w@oriel-0").await.unwrap().watch(revision).await.unwrap();

    fleet.kill_node("oriel-0");
    assert_eq!(lost.info().await.unwrap_err().code(), Code::Unavailable);
    spared.edit(cube()).await.unwrap();
    eventually("new worlds avoid the dead node", async || {
        futures_util::future::try_join_all((0..4).map(|_| client.create_world(""))).await.ok()
    })
    .await;
    assert_eq!(lost.info().await.unwrap_err().code(), Code::Unavailable, "once the proxy knows");

    fleet.start_node("oriel-0").await;
    fleet.wait_for("oriel-0").await;
    assert!(picture(&lost).await == pixels);
    lost.edit(Edit::new().spawn(Entity::new("after"))).await.unwrap();
    assert_eq!(watch.next().await.unwrap().revision, revision + 1);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs haproxy"]
async fn an_added_node_takes_new_worlds_and_moves_none() {
    let mut fleet = Fleet::of(&NODES).await;
    let client = fleet.client().await;
    let create = async |name: String| client.create_world(&name).await.unwrap();
    let old = futures_util::future::join_all((0..8).map(|index| create(format!("old-{index}")))).await;
    let mut watch = old[0].watch(0).await.unwrap();

    fleet.start_node("oriel-2").await;
    fleet.wait_for("oriel-2").await;
    for world in &old {
        world.edit(cube()).await.unwrap();
    }
    assert_eq!(watch.next().await.unwrap().revision, 1);
    assert!(ids(&fleet.direct("oriel-2").await).await.is_empty());
    futures_util::future::join_all((0..6).map(|_| create(String::new()))).await;
    assert!(!ids(&fleet.direct("oriel-2").await).await.is_empty());
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs haproxy"]
async fn the_proxy_can_speak_tls_to_clients() {
    let authority = Authority::new();
    let (cert, key) = authority.issue("oriel.test");
    let mut fleet = Fleet::start(Some(cert + &key)).await;
    fleet.start_node("oriel-0").await;
    let client =
        Client::builder(format!("https://{}", fleet.address)).ca_certificate(authority.pem()).tls_name("oriel.test");
    let world = eventually("a world", async || client.clone().connect().await.ok()?.create_world("").await.ok()).await;
    assert_eq!(world.edit(cube()).await.unwrap().revision, 1);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs haproxy"]
async fn an_unread_answer_holds_up_no_other_call_through_the_proxy() {
    let fleet = Fleet::of(&NODES[..1]).await;
    let calls = async {
        let world = fleet.client().await.create_world("w").await.unwrap();
        world.edit(cube()).await.unwrap();
        // Each call but the first follows an unread answer on its own connection.
        let _unread = unread_frames(fleet.url(), "w", 4).await;
        for _ in 0..4 {
            picture(&world).await;
            picture(&fleet.client().await.world(world.id()).await.unwrap()).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(120), calls).await.unwrap();
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs haproxy"]
async fn the_proxy_follows_the_health_of_a_node_whose_port_stays_open() {
    let (fleet, address) = (Fleet::start(None).await, own_address());
    let (health, service) = tonic_health::server::health_reporter();
    tokio::spawn(tonic::transport::Server::builder().add_service(service).serve(address));
    fleet.name("oriel-0", address);
    // This node has no other service, so that is its answer whenever a call reaches it.
    let (reached, down) = (Code::Unimplemented, Code::Unavailable);
    let client = fleet.client().await;
    for (status, code) in [(Serving, reached), (NotServing, down), (Serving, reached)] {
        health.set_service_status("", status).await;
        eventually(&format!("{code:?}"), async || client.info().await.err().filter(|error| error.code() == code)).await;
    }
}

#[test]
#[ignore = "needs haproxy"]
fn the_proxy_does_not_start_in_the_clear_unless_told_to() {
    let check = |allow: &str| {
        let mut command = std::process::Command::new("haproxy");
        command.args(["-c", "-f"]).arg(oriel_tests::repository().join("deploy/haproxy/haproxy.cfg"));
        command.env("ORIEL_NAMESERVER", "127.0.0.1:9").env("ORIEL_ALLOW_PLAINTEXT", allow).output().unwrap()
    };
    assert!(check("true").status.success());
    for refused in ["", "false"].map(check) {
        assert!(!refused.status.success() && String::from_utf8_lossy(&refused.stderr).contains("ORIEL_TLS_PEM"));
    }
}
