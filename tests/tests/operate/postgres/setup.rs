//! Connecting: TLS, passwords and the schema's version.

use oriel_client::{Code, PrivateServer};
use oriel_tests::fleet::{Database, PASSWORD};
use tempfile::NamedTempFile;

use crate::support::*;
use crate::tls::Authority;

/// A node that logs everything, or the log of one that did not start. Neither log has the password.
async fn node_on(url: &str) -> Result<PrivateServer, String> {
    let log = NamedTempFile::new().unwrap();
    let node = PrivateServer::builder().args(["--store", url]).env("RUST_LOG", "trace").log(log.reopen().unwrap());
    let node = node.start().await;
    if let Ok(node) = &node {
        impatient(node.url()).await.create_world("").await.unwrap().edit(cube()).await.unwrap();
    }
    let log = String::from_utf8_lossy(&std::fs::read(log).unwrap()).into_owned();
    assert!(!log.is_empty() && !log.contains(PASSWORD));
    node.map_err(|_| log)
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn a_node_speaks_tls_only_to_the_database_that_the_authority_vouches_for() {
    let (database, authority, root) = (Database::start().await, Authority::new(), NamedTempFile::new().unwrap());
    let url = format!("{}?sslmode=verify-full&sslrootcert={}", database.url(), root.path().display());
    std::fs::write(&root, authority.pem()).unwrap();
    assert!(node_on(&url).await.unwrap_err().contains("does not support TLS"));

    let (certificate, key) = authority.issue(&database.address.ip().to_string());
    database.write("server.crt", &certificate);
    database.write("server.key", &key);
    database.set("ssl", "on").await;
    let _node = node_on(&url).await.unwrap();
    let sessions = "SELECT DISTINCT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE usename = 'oriel'";
    assert_eq!(database.sql(sessions).await, "t");
    assert!(
        node_on(&url.replace(PASSWORD, &format!("{PASSWORD}x"))).await.unwrap_err().contains("authentication failed")
    );

    database.write("root.crt", &authority.pem());
    database
        .write("pg_hba.conf", "local all all trust\nhostssl all all 127.0.0.0/8 scram-sha-256 clientcert=verify-ca\n");
    database.set("ssl_ca_file", "root.crt").await;
    assert!(node_on(&url).await.unwrap_err().contains("client certificate"));
    let ((certificate, key), identity) = (authority.issue("oriel"), NamedTempFile::new().unwrap());
    std::fs::write(&identity, certificate + &key).unwrap();
    let url = format!("{url}&sslcert={0}&sslkey={0}", identity.path().display());
    node_on(&url).await.unwrap();

    std::fs::write(&root, Authority::new().pem()).unwrap();
    assert!(node_on(&url).await.unwrap_err().contains("invalid peer certificate"));
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn a_newer_schema_is_left_untouched_by_new_nodes_and_by_running_ones() {
    let database = Database::start().await;
    let node = database.node(&[]).await;
    let client = impatient(node.url()).await;
    let world = client.create_world("w").await.unwrap();
    let mut watch = world.watch(0).await.unwrap();
    database.sql("UPDATE oriel.format SET version = 2").await;

    assert_eq!(world.edit(cube()).await.unwrap_err().code(), Code::Unavailable);
    assert_eq!(watch.next().await.unwrap_err().code(), Code::Unavailable, "its streams move to a newer node");
    eventually("the node is unhealthy", async || (!client.is_serving().await.unwrap()).then_some(())).await;
    assert!(node_on(&database.url()).await.unwrap_err().contains("schema of version 2"));
    assert_eq!(database.sql("SELECT version, next_row FROM oriel.format, oriel.worlds").await, "2|0");
}
