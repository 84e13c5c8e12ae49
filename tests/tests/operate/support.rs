//! What the tests of operation share.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::net::SocketAddr;
use std::path::Path;
use std::time::Duration;

use oriel_client::v1::{self, render_service_client::RenderServiceClient};
use oriel_client::{Bytes, Code, Edit, Entity, Material, Mesh, Primitive, PrivateServer, View, World};
use oriel_tests::fleet::Database;
pub use oriel_tests::fleet::{eventually, impatient, own_address};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tonic::Streaming;
use tonic::transport::Channel;

/// A red cube at the origin.
pub fn cube() -> Edit {
    Edit::new()
        .put_mesh(Mesh::new("cube", Primitive::cuboid([1.0; 3])))
        .put_material(Material::new("red").color([1.0, 0.0, 0.0]).unlit())
        .spawn(Entity::new("cube").mesh("cube").material("red"))
}

pub fn view() -> View {
    View::look_at([0.0, 0.0, 6.0], [0.0; 3]).size(96, 96)
}

pub async fn picture(world: &World) -> Vec<[u8; 4]> {
    let pixels = world.render(view().color()).await.unwrap().color().unwrap().into_vec();
    assert!(pixels.iter().any(|pixel| *pixel != pixels[0]), "the picture is blank");
    pixels
}

#[track_caller]
pub fn assert_past<T: Debug>(limit: &str, result: oriel_client::Result<T>) {
    let error = result.expect_err(limit);
    assert!(error.code() == Code::ResourceExhausted && error.message().contains(limit), "{limit}: {error}");
}

pub fn noise(seed: u64, size: usize) -> Bytes {
    let mut bytes = vec![0; size];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes.into()
}

pub async fn start(arguments: &[&str]) -> PrivateServer {
    PrivateServer::builder().args(arguments).start().await.unwrap()
}

pub async fn start_in(folder: &Path) -> PrivateServer {
    PrivateServer::builder().arg("--data-dir").arg(folder).start().await.unwrap()
}

/// Asks on one connection for frames that are far larger than its window, and reads none of them.
pub async fn unread_frames(url: String, world: &str, count: usize) -> Vec<Streaming<v1::RenderResponse>> {
    let channel = Channel::from_shared(url).unwrap().initial_stream_window_size(1 << 16).connect().await.unwrap();
    let view = Some(view().size(1600, 1200).color().into());
    let mut answers = Vec::new();
    for _ in 0..count {
        let request = v1::RenderRequest { world: world.into(), view: view.clone(), ..Default::default() };
        answers.push(RenderServiceClient::new(channel.clone()).render(request).await.unwrap().into_inner());
    }
    answers
}

/// Sets a soft resource limit of a running server, such as `fsize` or `data`.
pub fn limit_resource(server: &PrivateServer, resource: &str, value: impl std::fmt::Display) {
    let arguments = [format!("--pid={}", server.pid()), format!("--{resource}={value}:")];
    assert!(std::process::Command::new("prlimit").args(arguments).status().unwrap().success());
}

/// The processor time that a server has used, in clock ticks.
pub fn ticks(server: &PrivateServer) -> u64 {
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", server.pid())).unwrap();
    stat.rsplit_once(") ").unwrap().1.split(' ').skip(11).take(2).map(|ticks| ticks.parse::<u64>().unwrap()).sum()
}

/// Waits until a server uses next to no processor time.
pub async fn at_rest(server: &PrivateServer) {
    let is_resting = async || {
        let before = ticks(server);
        tokio::time::sleep(Duration::from_millis(500)).await;
        (ticks(server) <= before + 1).then_some(())
    };
    eventually("the server comes to rest", is_resting).await;
}

/// A store that outlives the servers that are started on it.
pub enum Storage {
    Folder(tempfile::TempDir),
    Postgres(Database),
}

impl Storage {
    pub async fn folder() -> Self {
        Self::Folder(tempfile::tempdir().unwrap())
    }

    pub async fn postgres() -> Self {
        Self::Postgres(Database::start().await)
    }

    pub async fn serve(&self) -> PrivateServer {
        match self {
            Self::Folder(folder) => start_in(folder.path()).await,
            Self::Postgres(database) => database.node(&[]).await,
        }
    }
}

/// Makes a test for each store of functions that take a [`Storage`].
macro_rules! on_both_stores {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            #[tokio::test(flavor = "multi_thread")]
            async fn embedded() {
                super::$test(super::Storage::folder().await).await;
            }

            #[tokio::test(flavor = "multi_thread")]
            #[ignore = "needs PostgreSQL"]
            async fn postgres() {
                super::$test(super::Storage::postgres().await).await;
            }
        }
    )*};
}
pub(crate) use on_both_stores;

/// The value of each series of metrics.
pub async fn scrape(address: SocketAddr) -> BTreeMap<String, f64> {
    let mut connection = tokio::net::TcpStream::connect(address).await.unwrap();
    connection.write_all(b"GET /metrics HTTP/1.0\r\n\r\n").await.unwrap();
    let mut response = String::new();
    connection.read_to_string(&mut response).await.unwrap();
    let (head, page) = response.split_once("\r\n\r\n").unwrap();
    assert!(head.contains("200 OK") && page.ends_with("# EOF\n"), "{response}");
    let samples = page.lines().filter(|line| !line.starts_with('#')).map(|line| line.rsplit_once(' ').unwrap());
    samples.map(|(series, value)| (series.to_owned(), value.parse().unwrap())).collect()
}
