use std::{path::PathBuf, process::Command};

use oriel_client::{Client, Import, PrivateServer, World};
use tokio::sync::OnceCell;

/// One of the workspace's binaries, `oriel` or `oriel-server`, built with the same profile as the caller.
pub fn binary(name: &str) -> Command {
    let caller = std::env::current_exe().unwrap();
    let path: PathBuf = caller.ancestors().nth(2).unwrap().join(name);
    assert!(path.is_file(), "{} is not built; run `make test` or `make bench`", path.display());
    let mut command = Command::new(path);
    command.env_remove("ORIEL_SERVER");
    command
}

/// The in-memory server that all tests of this process share. It ends with the process.
///
/// It takes no token, so that commands, relays and stock clients need only its address.
pub async fn server_url() -> String {
    static SERVER: OnceCell<PrivateServer> = OnceCell::const_new();
    SERVER
        .get_or_init(|| async { PrivateServer::builder().arg("--allow-unauthenticated").start().await.unwrap() })
        .await
        .url()
}

/// A new connection to the shared server.
pub async fn client() -> Client {
    Client::connect(server_url().await).await.unwrap()
}

/// An empty world on the shared server.
pub async fn world() -> World {
    client().await.temporary_world().await.unwrap()
}

/// A world on the shared server with `../shared/data/levels/NAME.glb` under the root "level".
pub async fn level(name: &str) -> World {
    let world = world().await;
    world.import(Import::file(crate::shared(&format!("data/levels/{name}.glb"))).root("level")).await.unwrap();
    world
}
