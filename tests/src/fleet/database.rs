//! A PostgreSQL server of one test's own.

use std::fs;
use std::net::SocketAddr;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use oriel_client::PrivateServer;
use tempfile::TempDir;

use super::{eventually, own_address, signal};

/// That of the role `oriel`, which owns the database `oriel` and is no superuser.
pub const PASSWORD: &str = "5d0c8e1f-of-the-tests";
/// PostgreSQL refuses to run as root, which then hands it to this user.
const NOBODY: u32 = 65534;

pub struct Database {
    pub address: SocketAddr,
    process: Option<Child>,
    folder: TempDir,
}

impl Database {
    pub async fn start() -> Self {
        let mut database = Self::without_files();
        output(database.program("initdb").args(["--no-sync", "--no-locale", "-U", "admin", "-D", "data"]))
            .await
            .unwrap();
        let rules = "local all,replication all trust\nhost replication all 127.0.0.0/8 trust\n\
                     host all all 127.0.0.0/8 scram-sha-256\n";
        database.write("pg_hba.conf", rules);
        database.resume().await;
        database.sql_in("postgres", &format!("CREATE ROLE oriel LOGIN PASSWORD '{PASSWORD}'")).await;
        database.sql_in("postgres", "CREATE DATABASE oriel OWNER oriel").await;
        database
    }

    fn without_files() -> Self {
        let database = Self { address: own_address(), process: None, folder: tempfile::tempdir().unwrap() };
        chown(database.folder.path(), other_user(), other_user()).unwrap();
        database
    }

    /// A copy as of now, which follows this one once it is resumed.
    pub async fn copy(&self) -> Self {
        let (copy, host, port) =
            (Self::without_files(), self.address.ip().to_string(), self.address.port().to_string());
        let mut backup = copy.program("pg_basebackup");
        backup.args(["-h", &host, "-p", &port, "-U", "admin", "-D", "data", "-R", "--no-sync", "--checkpoint=fast"]);
        output(&mut backup).await.unwrap();
        copy
    }

    /// A standby that every commit from now on waits for.
    pub async fn synchronous_standby(&self) -> Self {
        let mut standby = self.copy().await;
        standby.resume().await;
        self.set("synchronous_standby_names", "*").await;
        self.wait_for_standby().await;
        standby
    }

    pub async fn wait_for_standby(&self) {
        let statement = "SELECT count(*) FROM pg_stat_replication WHERE sync_state = 'sync' AND state = 'streaming'";
        eventually("a synchronous standby", async || (self.sql(statement).await == "1").then_some(())).await;
    }

    pub async fn promote(&self) {
        assert_eq!(self.sql("SELECT pg_promote()").await, "t");
    }

    /// Ends it as a power cut would, short of losing what was written.
    pub fn crash(&mut self) {
        if let Some(mut process) = self.process.take() {
            signal(process.id(), "QUIT");
            process.wait().unwrap();
        }
    }

    pub async fn resume(&mut self) {
        let mut server = self.program("postgres");
        server.args(["-D", "data", "-h", &self.address.ip().to_string(), "-p", &self.address.port().to_string(), "-k"]);
        server.arg(self.folder.path()).args(["-c", "wal_retrieve_retry_interval=100ms", "-c", "shared_buffers=32MB"]);
        self.process = Some(server.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
        eventually("the database starts", async || self.psql("postgres", "SELECT").await.ok()).await;
    }

    /// Changes a setting that needs no restart.
    pub async fn set(&self, name: &str, value: &str) {
        self.sql(&format!("ALTER SYSTEM SET {name} = '{value}'")).await;
        self.sql("SELECT pg_reload_conf()").await;
        eventually(name, async || (self.sql(&format!("SHOW {name}")).await == value).then_some(())).await;
    }

    /// Writes a file of the data folder that only the server's user may read.
    pub fn write(&self, name: &str, content: &str) {
        let path = self.folder.path().join("data").join(name);
        fs::write(&path, content).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
        chown(path, other_user(), other_user()).unwrap();
    }

    pub fn url(&self) -> String {
        Self::url_of(&[self.address])
    }

    /// The URL of whichever of these servers is the primary.
    pub fn url_of(addresses: &[SocketAddr]) -> String {
        let hosts = Vec::from_iter(addresses.iter().map(ToString::to_string)).join(",");
        format!("postgres://oriel:{PASSWORD}@{hosts}/oriel")
    }

    /// A server on this database.
    pub async fn node(&self, arguments: &[&str]) -> PrivateServer {
        PrivateServer::builder().args(["--store", &self.url()]).args(arguments).start().await.unwrap()
    }

    /// Runs a statement as the superuser, and returns its rows as text.
    pub async fn sql(&self, statement: &str) -> String {
        self.sql_in("oriel", statement).await
    }

    async fn sql_in(&self, database: &str, statement: &str) -> String {
        self.psql(database, statement).await.expect(statement)
    }

    /// A session that runs a statement, and then stays idle until it is dropped.
    pub fn idle_session(&self, statement: &str) -> tokio::process::Child {
        let mut psql = tokio::process::Command::from(self.client("oriel"));
        psql.args(["-c", statement, "-f", "-"]).stdin(Stdio::piped()).stdout(Stdio::null());
        psql.kill_on_drop(true).spawn().unwrap()
    }

    async fn psql(&self, database: &str, statement: &str) -> Result<String, String> {
        output(self.client(database).args(["-c", statement])).await
    }

    fn client(&self, database: &str) -> Command {
        let mut psql = self.program("psql");
        psql.args(["-XAt", "-U", "admin", "-p", &self.address.port().to_string(), "-d", database, "-h"]);
        psql.arg(self.folder.path());
        psql
    }

    fn program(&self, name: &str) -> Command {
        let mut command = Command::new(programs().join(name));
        command.env_clear().current_dir(self.folder.path());
        other_user().into_iter().for_each(|user| _ = command.uid(user).gid(user));
        command
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        self.crash();
    }
}

/// Standard output, or standard error if it failed.
async fn output(command: &mut Command) -> Result<String, String> {
    let command = std::mem::replace(command, Command::new(""));
    let output = tokio::process::Command::from(command).output().await.unwrap();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim().to_owned();
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
}

fn other_user() -> Option<u32> {
    (fs::metadata("/proc/self").unwrap().uid() == 0).then_some(NOBODY)
}

/// Debian keeps the programs of each version off the `PATH`.
fn programs() -> PathBuf {
    let versions = fs::read_dir("/usr/lib/postgresql").expect("install the package postgresql");
    versions.map(|version| version.unwrap().path().join("bin")).filter(|bin| bin.join("initdb").exists()).max().unwrap()
}
