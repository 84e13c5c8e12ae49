//! One layer of settings, as flags, variables or the file give it.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;

use anyhow::{Context, bail};
use clap::builder::BoolishValueParser;
use clap::{Args, ValueHint};
use oriel_server::Config;
use oriel_server::config::{Access, Tls, Token};
use serde::Deserialize;

use super::logs::LogFormat;
use super::values::{Address, LimitValue, Wait, read_secret};

const DEFAULT_PORT: u16 = 50051;

#[derive(Args, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Serve gRPC here; port 0 takes a free one [default: 127.0.0.1:50051]
    #[arg(long, value_name = "ADDR", env = "ORIEL_SERVER_LISTEN")]
    listen: Option<Address>,
    /// Keep worlds and blobs in this folder [default: oriel, in the user's data folder]
    #[arg(long, value_name = "DIR", env = "ORIEL_SERVER_DATA_DIR", value_hint = ValueHint::DirPath)]
    data_dir: Option<PathBuf>,
    /// Keep worlds and blobs in PostgreSQL, which other servers can share: postgres://USER:PASSWORD@HOST:PORT/DATABASE
    #[arg(long, value_name = "URL", env = "ORIEL_SERVER_STORE")]
    store: Option<String>,
    /// Keep nothing on disk
    #[arg(long, env = "ORIEL_SERVER_IN_MEMORY", value_name = "BOOL", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "true", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    in_memory: Option<bool>,
    /// Draw with `native`, or with the Vulkan or Metal adapter whose name contains this. Default: a GPU, else `native`
    #[arg(long, value_name = "NAME", env = "ORIEL_ADAPTER")]
    adapter: Option<String>,
    /// Refuse to start with a software adapter, or with none
    #[arg(long, env = "ORIEL_REQUIRE_HARDWARE", value_name = "BOOL", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "true", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    require_hardware: Option<bool>,
    /// Change a limit, such as worlds=100 or memory_bytes=12GiB; may be repeated
    #[arg(long = "limit", value_name = "NAME=VALUE", env = "ORIEL_SERVER_LIMITS", value_delimiter = ',')]
    #[serde(deserialize_with = "super::values::limit_table")]
    limits: Vec<LimitValue>,

    /// Require the read-write token that is in this file
    #[arg(long, value_name = "FILE", env = "ORIEL_SERVER_TOKEN_FILE", help_heading = "Access")]
    token_file: Option<PathBuf>,
    /// Serve TLS with this PEM certificate chain
    #[arg(long, value_name = "FILE", env = "ORIEL_SERVER_TLS_CERT", help_heading = "Access")]
    tls_cert: Option<PathBuf>,
    /// The PEM private key of the certificate
    #[arg(long, value_name = "FILE", env = "ORIEL_SERVER_TLS_KEY", help_heading = "Access")]
    tls_key: Option<PathBuf>,
    /// Require client certificates that these PEM authorities signed
    #[arg(long, value_name = "FILE", env = "ORIEL_SERVER_TLS_CLIENT_CA", help_heading = "Access")]
    tls_client_ca: Option<PathBuf>,
    /// Listen beyond loopback with neither tokens nor client certificates
    #[arg(long, env = "ORIEL_SERVER_ALLOW_UNAUTHENTICATED", value_name = "BOOL", num_args = 0..=1)]
    #[arg(require_equals = true, default_missing_value = "true", value_parser = BoolishValueParser::new())]
    #[arg(hide_possible_values = true, help_heading = "Access")]
    allow_unauthenticated: Option<bool>,
    /// Take tokens beyond loopback without TLS
    #[arg(long, env = "ORIEL_SERVER_ALLOW_PLAINTEXT", value_name = "BOOL", num_args = 0..=1)]
    #[arg(require_equals = true, default_missing_value = "true", value_parser = BoolishValueParser::new())]
    #[arg(hide_possible_values = true, help_heading = "Access")]
    allow_plaintext: Option<bool>,
    /// Only the file has these. They are left unparsed, because serde's errors would quote them.
    #[arg(skip)]
    pub(super) tokens: Option<toml::Value>,

    /// This server's name in a fleet; the ids of the worlds that only it has end in @NAME
    #[arg(long, value_name = "NAME", env = "ORIEL_SERVER_NODE", help_heading = "Operation")]
    node: Option<String>,
    /// The names of all nodes of the fleet, with commas between
    #[arg(long, value_name = "NAMES", env = "ORIEL_SERVER_NODES", value_delimiter = ',', help_heading = "Operation")]
    nodes: Option<Vec<String>>,
    /// Drop a world of --store from memory when it has been idle this long [default: 5m]
    #[arg(long, value_name = "TIME", env = "ORIEL_SERVER_UNLOAD_AFTER", help_heading = "Operation")]
    unload_after: Option<Wait>,
    /// Serve Prometheus metrics at http://ADDR/metrics
    #[arg(long, value_name = "ADDR", env = "ORIEL_SERVER_METRICS_LISTEN", help_heading = "Operation")]
    metrics_listen: Option<Address>,
    /// How logs are written to standard error [default: text]
    #[arg(long, value_name = "FORMAT", env = "ORIEL_SERVER_LOG_FORMAT", help_heading = "Operation")]
    pub(super) log_format: Option<LogFormat>,
    /// How long a shutdown waits for calls in progress [default: 10s]
    #[arg(long, value_name = "TIME", env = "ORIEL_SERVER_SHUTDOWN_TIMEOUT", help_heading = "Operation")]
    shutdown_timeout: Option<Wait>,
    /// Ping a connection that has been silent this long [default: 20s]
    #[arg(long, value_name = "TIME", env = "ORIEL_SERVER_KEEPALIVE_INTERVAL", help_heading = "Operation")]
    keepalive_interval: Option<Wait>,
    /// Close a connection that leaves a ping unanswered this long [default: 20s]
    #[arg(long, value_name = "TIME", env = "ORIEL_SERVER_KEEPALIVE_TIMEOUT", help_heading = "Operation")]
    keepalive_timeout: Option<Wait>,
}

impl Settings {
    /// Fills in what this layer leaves open from `lower`.
    pub fn over(self, lower: Self) -> Self {
        // A layer that chooses where worlds are kept overrules every way of saying so.
        let (store, data_dir, in_memory) = match (self.store, self.data_dir, self.in_memory) {
            (None, None, None) => (lower.store, lower.data_dir, lower.in_memory),
            (None, None, Some(false)) => (lower.store, lower.data_dir, Some(false)),
            chosen => chosen,
        };
        Self {
            listen: self.listen.or(lower.listen),
            data_dir,
            store,
            in_memory,
            unload_after: self.unload_after.or(lower.unload_after),
            adapter: self.adapter.or(lower.adapter),
            require_hardware: self.require_hardware.or(lower.require_hardware),
            limits: lower.limits.into_iter().chain(self.limits).collect(),
            token_file: self.token_file.or(lower.token_file),
            tls_cert: self.tls_cert.or(lower.tls_cert),
            tls_key: self.tls_key.or(lower.tls_key),
            tls_client_ca: self.tls_client_ca.or(lower.tls_client_ca),
            allow_unauthenticated: self.allow_unauthenticated.or(lower.allow_unauthenticated),
            allow_plaintext: self.allow_plaintext.or(lower.allow_plaintext),
            tokens: None,
            node: self.node.or(lower.node),
            nodes: self.nodes.or(lower.nodes),
            metrics_listen: self.metrics_listen.or(lower.metrics_listen),
            log_format: self.log_format.or(lower.log_format),
            shutdown_timeout: self.shutdown_timeout.or(lower.shutdown_timeout),
            keepalive_interval: self.keepalive_interval.or(lower.keepalive_interval),
            keepalive_timeout: self.keepalive_timeout.or(lower.keepalive_timeout),
        }
    }

    pub(super) fn paths_mut(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        let Self { data_dir, token_file, tls_cert, tls_key, tls_client_ca, .. } = self;
        [data_dir, token_file, tls_cert, tls_key, tls_client_ca].into_iter().flatten()
    }

    pub fn into_config(self, tokens: Vec<Token>) -> anyhow::Result<Config> {
        let mut config = Config::default();
        config.listen = self.listen.map_or(SocketAddr::from((Ipv4Addr::LOCALHOST, DEFAULT_PORT)), |address| address.0);
        match (self.store, self.data_dir, self.in_memory.unwrap_or(false)) {
            (None, folder, in_memory) => config.data_dir = data_dir(folder, in_memory)?,
            (Some(url), None, false) => config.store = Some(url.parse()?),
            (Some(_), ..) => bail!("--store cannot be given with --data-dir or --in-memory"),
        }
        config.unload_after = self.unload_after.map_or(config.unload_after, |wait| wait.0);
        config.adapter = self.adapter;
        config.require_hardware = self.require_hardware.unwrap_or(false);
        for limit in self.limits {
            config.limits.set(&limit.name, limit.value)?;
        }
        config.tokens = tokens;
        if let Some(path) = self.token_file {
            config.tokens.push(Token::new(read_secret(&path).context("token_file")?, Access::ReadWrite));
        }
        config.tls = tls(self.tls_cert, self.tls_key, self.tls_client_ca)?;
        config.allow_unauthenticated = self.allow_unauthenticated.unwrap_or(false);
        config.allow_plaintext = self.allow_plaintext.unwrap_or(false);
        config.node = self.node;
        config.nodes = self.nodes.unwrap_or_default().iter().map(|name| name.trim().to_owned()).collect();
        config.metrics_listen = self.metrics_listen.map(|address| address.0);
        config.shutdown_timeout = self.shutdown_timeout.map_or(config.shutdown_timeout, |wait| wait.0);
        config.keepalive_interval = self.keepalive_interval.map_or(config.keepalive_interval, |wait| wait.0);
        config.keepalive_timeout = self.keepalive_timeout.map_or(config.keepalive_timeout, |wait| wait.0);
        Ok(config)
    }
}

fn data_dir(given: Option<PathBuf>, in_memory: bool) -> anyhow::Result<Option<PathBuf>> {
    match (given, in_memory) {
        (Some(_), true) => bail!("--data-dir and --in-memory cannot both be given"),
        (None, true) => Ok(None),
        (Some(folder), false) => Ok(Some(folder)),
        (None, false) => {
            let base = dirs::data_dir().context("this user has no data folder: pass --data-dir or --in-memory")?;
            Ok(Some(base.join("oriel")))
        }
    }
}

fn tls(cert: Option<PathBuf>, key: Option<PathBuf>, client_ca: Option<PathBuf>) -> anyhow::Result<Option<Tls>> {
    match (cert, key) {
        (Some(cert), Some(key)) => {
            let mut tls = Tls::new(cert, key);
            tls.client_ca = client_ca;
            Ok(Some(tls))
        }
        (None, None) if client_ca.is_none() => Ok(None),
        _ => bail!("TLS needs both --tls-cert and --tls-key"),
    }
}
