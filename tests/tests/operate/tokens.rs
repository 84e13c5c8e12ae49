use oriel_client::{Client, Code, Edit, Import, PrivateServer, v1};
use tempfile::NamedTempFile;
use tonic::transport::Channel;

use crate::methods;
use crate::support::*;

const ADMIN: &str = "admin-5f1c9a7e3b2d";
const READER: &str = "reader-8d2e6b4a1c7f";
const RED: &str = "red-team-3a9f5d1e7c";
const BLUE: &str = "blue-team-6c4b8e2a9d";
const UNKNOWN: &str = "unknown-1b7d3f9c5e";
const WRITES: [&str; 8] =
    ["CreateWorld", "DeleteVersion", "DeleteWorld", "Edit", "FindMissing", "SaveVersion", "StreamEdits", "Upload"];

struct Guarded {
    server: PrivateServer,
    log: NamedTempFile,
}

impl Guarded {
    async fn start(log_filter: &str) -> Self {
        let tokens = [(ADMIN, "write", ""), (READER, "only", ""), (RED, "write", "red-"), (BLUE, "write", "blue-")];
        let table = |(secret, access, prefix)| {
            format!("[[tokens]]\nsecret = '{secret}'\naccess = 'read-{access}'\nprefix = '{prefix}'\n")
        };
        let (settings, log) = (NamedTempFile::new().unwrap(), NamedTempFile::new().unwrap());
        std::fs::write(&settings, tokens.map(table).concat()).unwrap();
        let server = PrivateServer::builder().arg("--config").arg(settings.path()).env("RUST_LOG", log_filter);
        Self { server: server.log(log.reopen().unwrap()).start().await.unwrap(), log }
    }

    async fn client(&self, token: &str) -> Client {
        Client::builder(self.server.url()).token(token).connect().await.unwrap()
    }

    async fn channel(&self) -> Channel {
        Channel::from_shared(self.server.url()).unwrap().connect().await.unwrap()
    }
}

#[tokio::test]
async fn every_method_is_guarded() {
    let guarded = Guarded::start("warn").await;
    let (channel, admin) = (guarded.channel().await, guarded.client(ADMIN).await);
    assert!(methods::all().len() >= 19);
    for method in methods::all() {
        let name = method.name();
        let world = format!("red-{}", name.to_lowercase());
        admin.create_world(&world).await.unwrap();
        let call = async |authorization: &str| methods::call(&channel, &method, &world, Some(authorization)).await;
        let admitted = |code| !matches!(code, Code::Unauthenticated | Code::PermissionDenied | Code::Unimplemented);

        assert_eq!(methods::call(&channel, &method, &world, None).await, Code::Unauthenticated, "{name}");
        for wrong in [format!("Bearer {UNKNOWN}"), format!("Bearer {}", &ADMIN[..17]), "Bearer ".into(), ADMIN.into()] {
            assert_eq!(call(&wrong).await, Code::Unauthenticated, "{name} with {wrong}");
        }
        let as_reader = call(&format!("Bearer {READER}")).await;
        assert!(
            if WRITES.contains(&name) { as_reader == Code::PermissionDenied } else { admitted(as_reader) },
            "{name}"
        );

        if methods::naming(method.input(), "").is_some() {
            assert_eq!(call(&format!("Bearer {BLUE}")).await, Code::PermissionDenied, "{name}");
            let absent = methods::call(&channel, &method, "red-absent", Some(&format!("Bearer {BLUE}"))).await;
            assert_eq!(absent, Code::PermissionDenied, "{name} tells which worlds exist");
        } else {
            assert!(["GetServerInfo", "ListWorlds"].contains(&name), "{name} names no world: how is it confined?");
        }
        assert!(admitted(call(&format!("bearer {RED}")).await), "{name}");
    }
}

#[tokio::test]
async fn health_needs_no_token_and_reflection_does() {
    use tonic_reflection::pb::v1::{ServerReflectionRequest, server_reflection_client::ServerReflectionClient};
    let guarded = Guarded::start("warn").await;
    assert!(guarded.server.connect().await.unwrap().is_serving().await.unwrap());
    let mut reflection = ServerReflectionClient::new(guarded.channel().await);
    let refusal = reflection.server_reflection_info(tokio_stream::once(ServerReflectionRequest::default())).await;
    assert_eq!(refusal.unwrap_err().code(), Code::Unauthenticated);
}

#[tokio::test]
async fn a_confined_token_lists_and_makes_only_its_own_worlds() {
    let guarded = Guarded::start("warn").await;
    let (red, blue) = (guarded.client(RED).await, guarded.client(BLUE).await);
    red.create_world("red-level").await.unwrap();
    let generated = blue.temporary_world().await.unwrap();
    assert!(generated.id().starts_with("blue-"), "{}", generated.id());

    let listed =
        async |client: &Client| client.worlds().await.unwrap().into_iter().map(|world| world.id).collect::<Vec<_>>();
    assert_eq!(listed(&red).await, ["red-level"]);
    assert_eq!(listed(&guarded.client(READER).await).await, [generated.id(), "red-level"]);
}

#[tokio::test]
async fn a_confined_token_cannot_find_read_or_use_the_blobs_of_another() {
    let guarded = Guarded::start("warn").await;
    let red = guarded.client(RED).await.create_world("red-level").await.unwrap();
    let blue = guarded.client(BLUE).await.create_world("blue-level").await.unwrap();
    let file = r#"{"asset": {"version": "2.0"}, "scenes": [{"nodes": [0]}], "nodes": [{"name": "plans"}]}"#;
    let import = Edit::new().op(red.upload_model(Import::bytes("model", file)).await.unwrap());
    let positions = red.upload(vec![0; 36]).await.unwrap();
    let primitive = v1::Primitive { positions: Some(v1::Buffer::blob(positions)), ..Default::default() };
    let mesh = Edit::new().put_mesh(oriel_client::Mesh::new("m", primitive));
    red.edit(&mesh).await.unwrap();

    assert_eq!(blue.find_missing(&[positions]).await.unwrap(), [positions]);
    assert_eq!(blue.download(positions).await.unwrap_err().code(), Code::NotFound);
    for edit in [&mesh, &import] {
        assert!(blue.edit(edit).await.unwrap_err().message().contains("blob"));
    }
    assert_eq!(
        guarded.client(READER).await.world("red-level").await.unwrap().download(positions).await.unwrap().len(),
        36
    );

    blue.upload(vec![0; 36]).await.unwrap();
    blue.edit(mesh).await.unwrap();
}

#[tokio::test]
async fn no_token_reaches_the_most_talkative_log() {
    let guarded = Guarded::start("trace,naga=warn").await;
    for token in [ADMIN, READER, RED, UNKNOWN] {
        let created = guarded.client(token).await.create_world("w").await;
        assert_eq!(created.is_ok(), token == ADMIN);
    }
    guarded.client(ADMIN).await.world("w").await.unwrap().edit(cube()).await.unwrap();
    guarded.server.kill();
    let log = std::fs::read_to_string(guarded.log).unwrap();
    assert!(log.contains("CreateWorld") && log.contains("TRACE"));
    for token in [ADMIN, READER, RED, BLUE, UNKNOWN] {
        assert!(!log.contains(token), "{token}");
    }
}

#[tokio::test]
async fn a_private_server_has_a_token_of_its_own_that_only_its_owner_knows() {
    let (server, other) = (start(&[]).await, start(&[]).await);
    let token = server.token().unwrap();
    assert!(!format!("{server:?}").contains(token));
    for public in ["cmdline", "environ"] {
        assert!(!std::fs::read_to_string(format!("/proc/{}/{public}", server.pid())).unwrap().contains(token));
    }
    let list = |token: &str| {
        let mut command = oriel_tests::binary("oriel");
        command.args(["worlds", "--server", &server.url()]).env("ORIEL_TOKEN", token).output().unwrap()
    };
    for stranger in ["", other.token().unwrap()] {
        assert!(String::from_utf8_lossy(&list(stranger).stderr).contains("Unauthenticated"));
    }
    assert!(list(token).status.success());
    Client::connect(server.url()).await.unwrap().create_world("w").await.unwrap();
    assert_eq!(Guarded::start("warn").await.server.token(), None, "its settings say who may call");
}

#[tokio::test]
async fn a_client_follows_a_private_server_that_restarts_at_its_address() {
    let listen = format!("--listen={}", own_address());
    let first = start(&[&listen]).await;
    let client = first.connect().await.unwrap();
    client.info().await.unwrap();
    first.kill();
    let _second = start(&[&listen]).await;
    client.info().await.unwrap();
}
