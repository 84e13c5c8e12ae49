//! Servers on loopback behind the shipped HAProxy configuration, unchanged, with a name server of their own.

use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr};
use std::process::Stdio;
use std::sync::{Arc, Mutex};

use oriel_client::{Client, PrivateServer, World};
use tempfile::TempDir;
use tokio::net::UdpSocket;
use tokio::process::{Child, Command};

use super::{eventually, impatient, own_address};

type Names = Arc<Mutex<BTreeMap<String, Vec<IpAddr>>>>;

/// The name that stands for all nodes that share a database.
const POOL: &str = "pool";
const METRICS_PORT: u16 = 20064;

pub struct Fleet {
    pub address: SocketAddr,
    names: Names,
    nodes: BTreeMap<String, PrivateServer>,
    folder: TempDir,
    /// The URL of the database that the nodes share, if they do.
    store: Option<String>,
    _proxy: Child,
}

impl Fleet {
    /// The proxy, with no node yet. `tls` is a certificate and its key.
    pub async fn start(tls: Option<String>) -> Self {
        Self::launch(tls, None).await
    }

    async fn launch(tls: Option<String>, store: Option<String>) -> Self {
        let (address, names, folder) = (own_address(), Names::default(), tempfile::tempdir().unwrap());
        let name_server = UdpSocket::bind("127.0.0.1:0").await.unwrap();
        let mut command = Command::new("haproxy");
        command
            .arg("-f")
            .arg(crate::repository().join("deploy/haproxy/haproxy.cfg"))
            .env("ORIEL_BIND", address.to_string())
            .env("ORIEL_DOMAIN", ".fleet.test")
            .env("ORIEL_NODE_PORT", address.port().to_string())
            .env("ORIEL_NAMESERVER", name_server.local_addr().unwrap().to_string());
        command.envs(store.as_ref().map(|_| ("ORIEL_POOL", format!("{POOL}.fleet.test"))));
        if let Some(pem) = tls {
            std::fs::write(folder.path().join("proxy.pem"), pem).unwrap();
            command.env("ORIEL_TLS_PEM", folder.path().join("proxy.pem"));
        } else {
            command.env("ORIEL_ALLOW_PLAINTEXT", "true");
        }
        tokio::spawn(answer_names(name_server, names.clone()));
        let proxy = command.stdout(Stdio::null()).stderr(Stdio::null()).kill_on_drop(true).spawn().unwrap();
        eventually("the proxy listens", async || tokio::net::TcpStream::connect(address).await.ok()).await;
        Self { address, names, nodes: BTreeMap::new(), folder, store, _proxy: proxy }
    }

    /// A plain proxy that has found these nodes.
    pub async fn of(nodes: &[&str]) -> Self {
        Self::start(None).await.with(nodes).await
    }

    /// A plain proxy that has found these nodes, which share the database at this URL.
    pub async fn sharing(store: String, nodes: &[&str]) -> Self {
        Self::launch(None, Some(store)).await.with(nodes).await
    }

    async fn with(mut self, nodes: &[&str]) -> Self {
        for node in nodes {
            self.start_node(node).await;
        }
        for node in nodes {
            self.wait_for(node).await;
        }
        self
    }

    /// Like a pod, a node gets its old folder and a new address. It pings often, and the proxy must answer.
    pub async fn start_node(&mut self, node: &str) {
        let address = own_address();
        let server = PrivateServer::builder().arg("--allow-unauthenticated").args([
            "--node",
            node,
            "--listen",
            &address.to_string(),
            "--keepalive-interval=200ms",
        ]);
        let server = server.args(["--metrics-listen", &SocketAddr::new(address.ip(), METRICS_PORT).to_string()]);
        let server = match &self.store {
            Some(url) => server.args(["--store", url]),
            None => server.arg("--data-dir").arg(self.folder.path().join(node)),
        };
        self.nodes.insert(node.into(), server.start().await.unwrap());
        self.name(node, address);
    }

    pub fn name(&self, node: &str, address: SocketAddr) {
        let mut names = self.names.lock().unwrap();
        names.insert(node.replace('.', "-"), vec![address.ip()]);
        names.entry(POOL.into()).or_default().push(address.ip());
    }

    pub fn metrics_address(&self, node: &str) -> SocketAddr {
        SocketAddr::new(self.nodes[node].address().ip(), METRICS_PORT)
    }

    pub fn pid(&self, node: &str) -> u32 {
        self.nodes[node].pid()
    }

    /// The node that has the calls of a world that is not busy.
    pub async fn home_of(world: &World) -> String {
        world.client().info().await.unwrap().node
    }

    pub fn kill_node(&mut self, node: &str) {
        self.nodes.remove(node).unwrap().kill();
    }

    /// Waits until the node has its turn at calls that name none.
    pub async fn wait_for(&self, node: &str) {
        let client = self.client().await;
        eventually(node, async || client.info().await.ok().filter(|info| info.node == node)).await;
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub async fn client(&self) -> Client {
        impatient(self.url()).await
    }

    /// A client that goes around the proxy.
    pub async fn direct(&self, node: &str) -> Client {
        impatient(self.nodes[node].url()).await
    }
}

/// Answers queries for `NODE.fleet.test`, in the format of RFC 1035.
async fn answer_names(socket: UdpSocket, names: Names) {
    const HEADER: usize = 12;
    const TYPE_A: [u8; 2] = [0, 1];
    const NO_SUCH_NAME: u8 = 3;
    let mut query = [0; 512];
    while let Ok((_, asker)) = socket.recv_from(&mut query).await {
        let name_end = HEADER + query[HEADER..].iter().position(|byte| *byte == 0).unwrap() + 1;
        let node = String::from_utf8_lossy(&query[HEADER + 1..][..query[HEADER].into()]);
        let found = names.lock().unwrap().get(&*node).cloned();
        let mut reply = query[..name_end + 4].to_vec();
        reply[2..HEADER].copy_from_slice(&[0x81, 0x80, 0, 1, 0, 0, 0, 0, 0, 0]);
        match found {
            Some(addresses) if query[name_end..][..2] == TYPE_A => {
                reply[7] = addresses.len() as u8;
                for address in addresses {
                    // The name asked for, type A, class IN, one second to live, four bytes.
                    reply.extend([0xc0, HEADER as u8, 0, 1, 0, 1, 0, 0, 0, 1, 0, 4]);
                    let IpAddr::V4(address) = address else { panic!("{address} is no loopback address of a test") };
                    reply.extend(address.octets());
                }
            }
            Some(_) => {}
            None => reply[3] |= NO_SUCH_NAME,
        }
        socket.send_to(&reply, asker).await.unwrap();
    }
}
