//! What a server is told before it starts.

mod limits;
mod store_url;
mod token;

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

pub use limits::Limits;
pub(crate) use limits::{Exceeded, Limit};
pub use store_url::StoreUrl;
pub use token::{Access, Token};

/// The settings of a server. The default keeps worlds in memory and listens on a free loopback port.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Config {
    /// Where gRPC is served. Port 0 takes a free port.
    pub listen: SocketAddr,
    /// The folder of durable worlds and blobs. Without it or a `store`, everything lives in memory.
    pub data_dir: Option<PathBuf>,
    /// A PostgreSQL database for durable worlds and blobs, which any number of servers can share.
    pub store: Option<StoreUrl>,
    /// How long a world of the `store` stays in memory after its last call or stream.
    pub unload_after: Duration,
    /// This server's name in a fleet. The ids of the worlds that only it has end in `@node`.
    pub node: Option<String>,
    /// The names of all nodes of the fleet, for clients that list the worlds of each.
    pub nodes: Vec<String>,
    /// `native`, or part of the name of the graphics adapter to draw with. `None` takes a GPU, else `native`.
    pub adapter: Option<String>,
    /// Refuses to start without a hardware adapter.
    pub require_hardware: bool,
    /// Serves TLS in place of plain HTTP/2.
    pub tls: Option<Tls>,
    /// If there are any, every call but a health check must bear one.
    pub tokens: Vec<Token>,
    /// Allows listening beyond loopback with neither tokens nor client certificates.
    pub allow_unauthenticated: bool,
    /// Allows tokens beyond loopback without TLS, for a server behind a proxy or on a network that is trusted.
    pub allow_plaintext: bool,
    /// Where `GET /metrics` is served.
    pub metrics_listen: Option<SocketAddr>,
    /// How long a shutdown waits for calls in progress.
    pub shutdown_timeout: Duration,
    /// How long a connection may be silent before it is pinged.
    pub keepalive_interval: Duration,
    /// How long a ping may go unanswered before its connection is closed.
    pub keepalive_timeout: Duration,
    /// The most that clients may ask for.
    pub limits: Limits,
    /// Lets the server's own tests ask for a panic or the loss of the device.
    #[doc(hidden)]
    pub fault_injection: bool,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            listen: (Ipv4Addr::LOCALHOST, 0).into(),
            data_dir: None,
            store: None,
            unload_after: Duration::from_secs(300),
            node: None,
            nodes: Vec::new(),
            adapter: None,
            require_hardware: false,
            tls: None,
            tokens: Vec::new(),
            allow_unauthenticated: false,
            allow_plaintext: false,
            metrics_listen: None,
            shutdown_timeout: Duration::from_secs(10),
            keepalive_interval: Duration::from_secs(20),
            keepalive_timeout: Duration::from_secs(20),
            limits: Limits::default(),
            fault_injection: false,
        }
    }
}

impl Config {
    /// Refuses settings that are unsafe or cannot work.
    pub fn validate(&self) -> Result<(), ConfigError> {
        if let Some(name) = self.node.iter().chain(&self.nodes).find(|name| !is_name(name)) {
            return Err(ConfigError::NodeName(name.clone()));
        }
        if self.store.is_some() && self.data_dir.is_some() {
            return Err(ConfigError::TwoStores);
        }
        if self.node.is_none() && !self.nodes.is_empty() {
            return Err(ConfigError::NodesWithoutNode);
        }
        let waits = [
            ("unload_after", self.unload_after),
            ("keepalive_interval", self.keepalive_interval),
            ("keepalive_timeout", self.keepalive_timeout),
        ];
        let zero_wait = waits.into_iter().find(|(_, wait)| wait.is_zero()).map(|(name, _)| name);
        let zero_limit = self.limits.entries().find(|&(_, value)| value == 0).map(|(name, _)| name);
        if let Some(name) = zero_wait.or(zero_limit) {
            return Err(ConfigError::Zero(name));
        }
        token::validate(&self.tokens)?;
        if self.listen.ip().to_canonical().is_loopback() {
            return Ok(());
        }
        if !(self.authenticates() || self.allow_unauthenticated) {
            return Err(ConfigError::Exposed(self.listen));
        }
        if !(self.tokens.is_empty() || self.tls.is_some() || self.allow_plaintext) {
            return Err(ConfigError::Plaintext(self.listen));
        }
        Ok(())
    }

    /// Whether callers need a token or a client certificate.
    pub fn authenticates(&self) -> bool {
        !self.tokens.is_empty() || self.tls.as_ref().is_some_and(|tls| tls.client_ca.is_some())
    }
}

/// Whether `name` matches `[a-z0-9][a-z0-9._-]{0,62}`, as the names of worlds and nodes do.
pub(crate) fn is_name(name: &str) -> bool {
    let fits = |(index, byte): (usize, u8)| {
        byte.is_ascii_lowercase() || byte.is_ascii_digit() || (index > 0 && b"._-".contains(&byte))
    };
    (1..=63).contains(&name.len()) && name.bytes().enumerate().all(fits)
}

/// The PEM files of a server that speaks TLS.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Tls {
    /// The server's certificate, followed by any intermediates.
    pub cert: PathBuf,
    /// The private key of `cert`.
    pub key: PathBuf,
    /// If set, clients must show a certificate that one of these authorities signed.
    pub client_ca: Option<PathBuf>,
}

impl Tls {
    /// TLS that asks clients for no certificate.
    pub fn new(cert: impl Into<PathBuf>, key: impl Into<PathBuf>) -> Self {
        Self { cert: cert.into(), key: key.into(), client_ca: None }
    }
}

/// Why a [`Config`] was refused. It never holds a token's secret or a password.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ConfigError {
    /// The server would be open to anyone on the network.
    #[error(
        "anyone who reaches {0} could read and change every world: \
         set up tokens or client certificates, or pass --allow-unauthenticated"
    )]
    Exposed(SocketAddr),
    /// Tokens would cross the network in the clear.
    #[error(
        "tokens would reach {0} in the clear: \
         set up TLS with --tls-cert and --tls-key, or pass --allow-plaintext if the network is trusted"
    )]
    Plaintext(SocketAddr),
    /// A node's name could not stand in a world's id.
    #[error("the node name {0:?} does not match [a-z0-9][a-z0-9._-]{{0,62}}")]
    NodeName(String),
    /// The fleet is named, but not this server.
    #[error("`nodes` names a fleet, so `node` must name this server")]
    NodesWithoutNode,
    /// Both a folder and a database are named.
    #[error("`store` and `data_dir` cannot both be given")]
    TwoStores,
    /// The URL of the database cannot be used.
    #[error("{0}")]
    StoreUrl(String),
    /// A limit or an interval is zero.
    #[error("`{0}` must be more than zero")]
    Zero(&'static str),
    /// No limit has this name.
    #[error("there is no limit {0:?}; the limits are {names}", names = Limits::NAMES.join(", "))]
    UnknownLimit(String),
    /// A token is unfit.
    #[error("token {number} {problem}")]
    Token {
        /// The token's place among the tokens, from 1.
        number: usize,
        /// What is wrong with it.
        problem: &'static str,
    },
    /// A certificate or key cannot be read.
    #[error("cannot read {}: {error}", path.display())]
    Unreadable {
        /// The file.
        path: PathBuf,
        /// What the system said.
        error: std::io::Error,
    },
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listening_on(address: &str) -> Config {
        Config { listen: address.parse().unwrap(), ..Config::default() }
    }

    fn tokens() -> Vec<Token> {
        vec![Token::new("0123456789abcdef", Access::ReadOnly)]
    }

    #[test]
    fn tokens_beyond_loopback_need_tls_or_their_own_switch() {
        Config { tokens: tokens(), ..listening_on("127.0.0.1:1") }.validate().unwrap();
        let plain = Config { tokens: tokens(), allow_unauthenticated: true, ..listening_on("0.0.0.0:1") };
        assert!(matches!(plain.validate(), Err(ConfigError::Plaintext(_))));
        Config { allow_plaintext: true, ..plain }.validate().unwrap();
        let without_tokens = Config { allow_plaintext: true, ..listening_on("0.0.0.0:1") };
        assert!(matches!(without_tokens.validate(), Err(ConfigError::Exposed(_))));
    }

    #[test]
    fn only_loopback_is_served_without_authentication() {
        for address in ["127.0.0.1:1", "127.8.8.8:1", "[::1]:1", "[::ffff:127.0.0.1]:1"] {
            listening_on(address).validate().unwrap();
        }
        for address in ["0.0.0.0:1", "[::]:1", "192.0.2.1:1"] {
            assert!(matches!(listening_on(address).validate(), Err(ConfigError::Exposed(_))), "{address}");
        }
    }

    #[test]
    fn tokens_client_certificates_or_the_switch_open_other_addresses_and_tls_alone_does_not() {
        let open = listening_on("0.0.0.0:1");
        let tls = Tls::new("cert.pem", "key.pem");
        let mutual = Tls { client_ca: Some("ca.pem".into()), ..tls.clone() };
        Config { tokens: tokens(), tls: Some(tls.clone()), ..open.clone() }.validate().unwrap();
        Config { tls: Some(mutual), ..open.clone() }.validate().unwrap();
        Config { allow_unauthenticated: true, ..open.clone() }.validate().unwrap();
        assert!(matches!(Config { tls: Some(tls), ..open }.validate(), Err(ConfigError::Exposed(_))));
    }

    #[test]
    fn node_names_are_those_that_fit_an_id() {
        for name in ["a", "oriel-0", "gpu_1.eu", &"a".repeat(63)] {
            assert!(is_name(name), "{name}");
        }
        for name in ["", "-a", "A", "a@b", "é", &"a".repeat(64)] {
            assert!(!is_name(name), "{name}");
        }
    }
}
