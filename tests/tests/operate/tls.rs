use std::path::Path;

use oriel_client::{Client, ClientBuilder, PrivateServer};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};

use crate::support::*;

pub struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    pub fn new() -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(rcgen::DnType::CommonName, "test authority");
        Self(CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap())
    }

    pub fn pem(&self) -> String {
        self.0.pem()
    }

    /// A certificate and its key.
    pub fn issue(&self, name: &str) -> (String, String) {
        let key = KeyPair::generate().unwrap();
        let certificate = CertificateParams::new([name.to_owned()]).unwrap().signed_by(&key, &self.0).unwrap();
        (certificate.pem(), key.serialize_pem())
    }
}

/// The settings name the PEM files by paths from their own folder.
async fn serve(folder: &Path, authority: &Authority, settings: &str) -> PrivateServer {
    let (cert, key) = authority.issue("127.0.0.1");
    let settings = format!("tls_cert = 'cert.pem'\ntls_key = 'key.pem'\n{settings}");
    for (name, text) in [("cert.pem", cert), ("key.pem", key), ("ca.pem", authority.pem()), ("server.toml", settings)] {
        std::fs::write(folder.join(name), text).unwrap();
    }
    PrivateServer::builder().arg("--config").arg(folder.join("server.toml")).start().await.unwrap()
}

fn trusting(server: &PrivateServer, authority: &Authority) -> ClientBuilder {
    Client::builder(format!("https://{}", server.address())).ca_certificate(authority.pem()).retry(false)
}

async fn is_admitted(client: ClientBuilder) -> bool {
    async { client.connect().await?.worlds().await }.await.is_ok()
}

#[tokio::test]
async fn a_server_with_a_certificate_speaks_only_tls() {
    let (folder, authority) = (tempfile::tempdir().unwrap(), Authority::new());
    let server = serve(folder.path(), &authority, "").await;
    let world = trusting(&server, &authority).connect().await.unwrap().temporary_world().await.unwrap();
    world.edit(cube()).await.unwrap();
    assert_eq!(world.render(view()).await.unwrap().cull().visible, 1);
    assert!(!is_admitted(Client::builder(server.url()).retry(false)).await);
    assert!(!is_admitted(trusting(&server, &Authority::new())).await);
}

#[tokio::test]
async fn only_clients_that_the_authority_vouches_for_get_in() {
    let (folder, authority) = (tempfile::tempdir().unwrap(), Authority::new());
    let server = serve(folder.path(), &authority, "tls_client_ca = 'ca.pem'").await;
    let showing = |(cert, key)| trusting(&server, &authority).identity(cert, key);
    assert!(!is_admitted(trusting(&server, &authority)).await);
    assert!(!is_admitted(showing(Authority::new().issue("editor"))).await);
    assert!(is_admitted(showing(authority.issue("editor"))).await);
}

#[tokio::test]
async fn a_peer_that_never_shakes_hands_holds_up_nobody_and_is_dropped() {
    use tokio::io::AsyncReadExt;
    let (folder, authority) = (tempfile::tempdir().unwrap(), Authority::new());
    let server = serve(folder.path(), &authority, "keepalive_timeout = '3s'").await;
    let mut silent = tokio::net::TcpStream::connect(server.address()).await.unwrap();
    assert!(is_admitted(trusting(&server, &authority)).await);
    let closed = tokio::time::timeout(std::time::Duration::from_secs(60), silent.read(&mut [0])).await;
    assert_eq!(closed.unwrap().unwrap(), 0);
}
