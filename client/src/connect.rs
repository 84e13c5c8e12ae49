//! Opening a connection: address, TLS, token and time limits.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use tonic::transport::{Certificate, ClientTlsConfig, Endpoint, Identity, Uri};

pub use crate::client::transport::{Metadata, Transport};
use crate::error::root_cause;
use crate::private::secret::bearer;
use crate::{Client, Error, PrivateServer, Result};

/// A raw 1920x1080 frame fits one stream's window, so it arrives without waiting for a round trip.
const STREAM_WINDOW: u32 = 16 << 20;
/// Streams that nobody reads must not use up the window that they share with the others.
const CONNECTION_WINDOW: u32 = (1 << 31) - 1;
const MAX_HTTP2_FRAME: u32 = 1 << 20;

impl Client {
    /// Connects to `http://HOST:PORT` or `https://HOST:PORT` with the default options.
    pub async fn connect(url: impl Into<String>) -> Result<Self> {
        Self::builder(url).connect().await
    }

    /// Starts to describe a connection with a token, certificates or other time limits.
    pub fn builder(url: impl Into<String>) -> ClientBuilder {
        ClientBuilder::new(url.into())
    }

    /// Starts a [`PrivateServer`] that lives as long as this client, a clone or a world of it does.
    pub async fn private() -> Result<Self> {
        PrivateServer::start().await?.into_client().await
    }
}

impl PrivateServer {
    /// Opens a new connection to this server.
    pub async fn connect(&self) -> Result<Client> {
        Client::connect(self.url()).await
    }

    /// Connects, and hands the server to the client: it lives as long as the client, a clone or a world of it does.
    pub async fn into_client(self) -> Result<Client> {
        let client = self.connect().await?;
        Ok(Client { server: Some(Arc::new(self)), ..client })
    }
}

/// How to reach a server. Start with [`Client::builder`].
#[derive(Clone)]
#[must_use]
pub struct ClientBuilder {
    url: String,
    token: Option<String>,
    allow_plaintext: bool,
    authority: Option<Certificate>,
    identity: Option<Identity>,
    tls_name: Option<String>,
    timeout: Duration,
    retry: bool,
}

impl ClientBuilder {
    fn new(url: String) -> Self {
        let timeout = Duration::from_secs(10);
        Self {
            url,
            token: None,
            allow_plaintext: false,
            authority: None,
            identity: None,
            tls_name: None,
            timeout,
            retry: true,
        }
    }

    /// Sends this bearer token with every call. White space around it, such as a file's last newline, is dropped.
    pub fn token(mut self, token: impl Into<String>) -> Self {
        self.token = Some(token.into());
        self
    }

    /// Whether a token may go to an `http://` address beyond loopback, where the network can read it. Off by default.
    pub fn allow_plaintext(mut self, allow: bool) -> Self {
        self.allow_plaintext = allow;
        self
    }

    /// Trusts these PEM certificates in place of the system's.
    pub fn ca_certificate(mut self, pem: impl AsRef<[u8]>) -> Self {
        self.authority = Some(Certificate::from_pem(pem));
        self
    }

    /// Presents this PEM certificate chain and key to a server that asks for a client certificate.
    pub fn identity(mut self, certificate_pem: impl AsRef<[u8]>, key_pem: impl AsRef<[u8]>) -> Self {
        self.identity = Some(Identity::from_pem(certificate_pem, key_pem));
        self
    }

    /// Expects this name in the server's certificate, in place of the URL's host.
    pub fn tls_name(mut self, name: impl Into<String>) -> Self {
        self.tls_name = Some(name.into());
        self
    }

    /// How long a silent server is waited for, and how long a lost one is tried again. The default is 10 s.
    ///
    /// This is no deadline: a server that answers pings may take as long as it needs over a call. A call to a dead
    /// server fails within three times this.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// Whether calls are repeated and streams resumed after a lost connection. On by default.
    /// When off, edits get no request id of their own.
    pub fn retry(mut self, retry: bool) -> Self {
        self.retry = retry;
        self
    }

    /// Connects, and checks that a gRPC server answers. A server that is not there is an error at once.
    pub async fn connect(self) -> Result<Client> {
        let endpoint = self.endpoint()?;
        let metadata = self.metadata(endpoint.uri())?;
        let cannot_connect = |cause: &str| Error::connection(format!("cannot connect to {}: {cause}", self.url));
        let channel = endpoint.connect().await.map_err(|error| cannot_connect(&root_cause(&error)))?;
        let patience = if self.retry { self.timeout } else { Duration::ZERO };
        let client = Client { channel, metadata, patience, url: Arc::from(self.url.as_str()), server: None };
        // A refused client certificate, or plain text sent to a TLS port, shows only on the first call.
        match client.is_serving().await {
            Err(error) if error.is_connection() => {
                let hint = if self.is_tls() { "does it want a client certificate?" } else { "does it want https://?" };
                Err(cannot_connect(&format!("{} ({hint})", error.message())))
            }
            _ => Ok(client),
        }
    }

    fn is_tls(&self) -> bool {
        self.url.starts_with("https://")
    }

    fn metadata(&self, uri: &Uri) -> Result<Metadata> {
        let host = local_host(uri);
        if self.token.is_some() && !(self.is_tls() || host.is_some() || self.allow_plaintext) {
            return Err(Error::invalid(format!(
                "the token would go to {} in the clear: use https://, or if the network is trusted, \
                 allow_plaintext (--allow-plaintext)",
                self.url
            )));
        }
        let authorization = self.token.as_deref().map(bearer).transpose()?;
        Ok(Metadata { authorization, address: host.zip(uri.port_u16()).map(SocketAddr::from), route: None })
    }

    fn endpoint(&self) -> Result<Endpoint> {
        let url = if self.url.contains("://") { self.url.clone() } else { format!("http://{}", self.url) };
        let endpoint = Endpoint::from_shared(url)
            .ok()
            .filter(|endpoint| matches!(endpoint.uri().scheme_str(), Some("http" | "https")))
            .ok_or_else(|| Error::invalid(format!("{:?} is not like http://HOST:PORT or https://HOST:PORT", self.url)))?
            .connect_timeout(self.timeout)
            .http2_keep_alive_interval(self.timeout / 4)
            .keep_alive_timeout(self.timeout - self.timeout / 4)
            .initial_stream_window_size(STREAM_WINDOW)
            .initial_connection_window_size(CONNECTION_WINDOW)
            .max_frame_size(MAX_HTTP2_FRAME);
        if self.is_tls() {
            let tls = endpoint.tls_config(self.tls());
            return tls.map_err(|error| Error::invalid(format!("cannot set up TLS: {}", root_cause(&error))));
        }
        if self.authority.is_some() || self.identity.is_some() || self.tls_name.is_some() {
            return Err(Error::invalid(format!("TLS options need an https:// address, not {}", self.url)));
        }
        Ok(endpoint)
    }

    fn tls(&self) -> ClientTlsConfig {
        let mut tls = ClientTlsConfig::new().timeout(self.timeout);
        tls = match &self.authority {
            Some(authority) => tls.ca_certificate(authority.clone()),
            None => tls.with_native_roots(),
        };
        if let Some(identity) = &self.identity {
            tls = tls.identity(identity.clone());
        }
        if let Some(name) = &self.tls_name {
            tls = tls.domain_name(name);
        }
        tls
    }
}

/// The host of a URL, if it is this machine whatever a name server says.
fn local_host(uri: &Uri) -> Option<IpAddr> {
    let host = uri.host()?.trim_matches(['[', ']']);
    let ip: IpAddr =
        if host.eq_ignore_ascii_case("localhost") { Ipv4Addr::LOCALHOST.into() } else { host.parse().ok()? };
    (ip.to_canonical().is_loopback() || ip.is_unspecified()).then_some(ip)
}

#[cfg(test)]
mod tests {
    use tonic::Request;
    use tonic::service::Interceptor;

    use super::*;

    fn metadata(builder: ClientBuilder) -> Result<Metadata> {
        builder.metadata(builder.endpoint()?.uri())
    }

    #[test]
    fn a_token_leaves_the_machine_in_the_clear_only_when_allowed() {
        for url in ["127.8.8.8:1", "http://localhost:1", "http://[::1]:1", "http://[::ffff:127.0.0.1]:1"] {
            metadata(Client::builder(url).token("secret")).unwrap();
        }
        for url in ["192.0.2.1:1", "http://localhost.invalid", "http://127.0.0.1@a.invalid", "http://[2001:db8::1]:1"] {
            let error = metadata(Client::builder(url).token("secret")).unwrap_err();
            assert!(error.message().contains("in the clear"), "{error}");
            metadata(Client::builder(url)).unwrap();
            metadata(Client::builder(url).token("secret").allow_plaintext(true)).unwrap();
        }
        Client::builder("https://a.invalid").token("secret").metadata(&Uri::from_static("https://a.invalid")).unwrap();
    }

    #[test]
    fn every_call_carries_the_token_and_the_world() {
        let mut metadata = metadata(Client::builder("localhost").token("secret\r\n")).unwrap().routed_to("level@a");
        assert!(!format!("{metadata:?}").contains("secret"));
        let request = metadata.call(Request::new(())).unwrap();
        assert_eq!(request.metadata().get("authorization").unwrap(), "Bearer secret");
        assert_eq!(request.metadata().get("oriel-world").unwrap(), "level@a");
    }

    #[test]
    fn certificates_are_never_silently_unused() {
        let error = Client::builder("http://127.0.0.1:1").ca_certificate("pem").endpoint().unwrap_err();
        assert!(error.message().contains("https://"), "{error}");
    }

    #[test]
    fn an_address_may_leave_out_its_scheme_but_not_invent_one() {
        assert_eq!(Client::builder("localhost:7").endpoint().unwrap().uri(), "http://localhost:7/");
        assert!(Client::builder("grpc://localhost:7").endpoint().is_err());
    }
}
