//! Where the database is, and how the connection to it is secured.

use std::fmt;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, RootCertStore};
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode, TargetSessionAttrs};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::error::Error;

/// What each session needs, whatever the database's defaults are. A node that stops running loses its locks after the
/// idle time, and one that vanishes loses its connections after the keepalives.
const SESSION_OPTIONS: &str = "-c synchronous_commit=on -c default_transaction_isolation=read\\ committed \
    -c idle_in_transaction_session_timeout=3s -c lock_timeout=5s -c client_min_messages=warning \
    -c tcp_keepalives_idle=10 -c tcp_keepalives_interval=5 -c tcp_keepalives_count=3 -c tcp_user_timeout=30s";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);

/// `postgres://USER:PASSWORD@HOST:PORT/DATABASE?OPTIONS`. Neither its `Display` nor its `Debug` shows the password.
#[derive(Clone)]
pub struct DatabaseUrl {
    pub(super) config: Box<Config>,
    root_certificates: Option<PathBuf>,
    /// The client's certificate and its key.
    identity: Option<(PathBuf, PathBuf)>,
}

impl FromStr for DatabaseUrl {
    type Err = Error;

    /// No error quotes the text, any part of which may be a password that is out of place.
    fn from_str(text: &str) -> Result<Self, Error> {
        let refuse = |cause: &str| Error::Url(cause.into());
        let text = text.trim();
        if !(text.starts_with("postgres://") || text.starts_with("postgresql://")) {
            return Err(refuse("must be like postgres://USER:PASSWORD@HOST:PORT/DATABASE"));
        }
        let (base, query) = text.split_once('?').unwrap_or((text, ""));
        if base.matches('@').count() > 1 || query.contains('@') {
            return Err(refuse("has a stray `@` or `?`; in a password or an option, write them as %40 and %3F"));
        }
        let mut options: Vec<&str> = query.split('&').filter(|option| !option.is_empty()).collect();
        // The driver knows neither these nor the modes that verify a certificate.
        let [mode, root, certificate, key] = ["sslmode=", "sslrootcert=", "sslcert=", "sslkey="].map(|name| {
            let option = options.extract_if(.., |option| option.starts_with(name)).last()?;
            Some(percent_encoding::percent_decode_str(&option[name.len()..]).decode_utf8_lossy().into_owned())
        });
        let mut config: Config = format!("{base}?{}", options.join("&"))
            .parse()
            .map_err(|_| refuse("has a malformed port, or an option that is unknown or has a wrong value"))?;
        if config.get_hosts().is_empty() {
            return Err(refuse("names no host"));
        }
        let is_local = config.get_hosts().iter().all(is_this_machine) && config.get_hostaddrs().is_empty();
        let mode = match mode.as_deref() {
            Some("disable") => SslMode::Disable,
            None | Some("allow" | "prefer") if is_local && root.is_none() && key.is_none() => SslMode::Disable,
            None | Some("allow" | "prefer" | "require" | "verify-ca" | "verify-full") => SslMode::Require,
            Some(_) => return Err(refuse("has an `sslmode` other than `verify-full` and `disable`")),
        };
        if certificate.is_some() != key.is_some() {
            return Err(refuse("needs both `sslcert` and `sslkey`, or neither"));
        }
        let options = format!("{SESSION_OPTIONS} {}", config.get_options().unwrap_or_default());
        let name = config.get_application_name().unwrap_or("oriel").to_owned();
        let timeout = config.get_connect_timeout().copied().unwrap_or(CONNECT_TIMEOUT);
        config.ssl_mode(mode).options(options).application_name(name).connect_timeout(timeout);
        // Of several hosts, only the primary will do.
        config.target_session_attrs(TargetSessionAttrs::ReadWrite);
        Ok(Self {
            config: Box::new(config),
            root_certificates: root.filter(|root| root != "system").map(PathBuf::from),
            identity: certificate.zip(key).map(|(certificate, key)| (certificate.into(), key.into())),
        })
    }
}

fn is_this_machine(host: &Host) -> bool {
    let Host::Tcp(name) = host else { return true };
    name == "localhost" || name.parse::<IpAddr>().is_ok_and(|address| address.to_canonical().is_loopback())
}

impl DatabaseUrl {
    /// Reads the certificates. The server's is always verified, with its name.
    pub(super) fn tls(&self) -> Result<MakeRustlsConnect, Error> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(match &self.root_certificates {
            Some(path) => certificates(path)?,
            None if self.config.get_ssl_mode() == SslMode::Disable => Vec::new(),
            None => rustls_native_certs::load_native_certs().certs,
        });
        let unfit = |error| Error::Url(format!("names certificates that are unfit: {error}"));
        #[allow(deprecated, reason = "it is the provider of the gRPC listener, and another would need a C build")]
        let builder = ClientConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
        let builder = builder.with_safe_default_protocol_versions().map_err(unfit)?.with_root_certificates(roots);
        Ok(MakeRustlsConnect::new(match &self.identity {
            Some((certificate, key)) => {
                let key = PrivateKeyDer::from_pem_file(key).map_err(|error| unreadable(key, error))?;
                builder.with_client_auth_cert(certificates(certificate)?, key).map_err(unfit)?
            }
            None => builder.with_no_client_auth(),
        }))
    }

    /// How long it may take to try every host.
    pub(super) fn connect_timeout(&self) -> Duration {
        let each = self.config.get_connect_timeout().copied().unwrap_or(CONNECT_TIMEOUT);
        each.saturating_mul(self.config.get_hosts().len() as u32 + 1)
    }
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, Error> {
    CertificateDer::pem_file_iter(path).and_then(Iterator::collect).map_err(|error| unreadable(path, error))
}

fn unreadable(path: &Path, error: impl fmt::Display) -> Error {
    Error::Url(format!("names {}, which cannot be read: {error}", path.display()))
}

impl fmt::Display for DatabaseUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (config, ports) = (&self.config, self.config.get_ports());
        let hosts = config.get_hosts().iter().enumerate().map(|(index, host)| match host {
            Host::Tcp(name) => format!("{name}:{}", ports.get(index).or(ports.first()).unwrap_or(&5432)),
            socket => format!("{socket:?}"),
        });
        let (user, database) = (config.get_user().unwrap_or_default(), config.get_dbname().unwrap_or_default());
        let mode = if config.get_ssl_mode() == SslMode::Disable { "disable" } else { "verify-full" };
        write!(f, "postgres://{user}@{}/{database}?sslmode={mode}", hosts.collect::<Vec<_>>().join(","))
    }
}

impl fmt::Debug for DatabaseUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_connection_leaves_the_machine_in_the_clear_only_when_told_to() {
        for (place, shown) in [
            ("localhost/d", "localhost:5432/d?sslmode=disable"),
            ("127.0.0.1:7/d?sslmode=require", "127.0.0.1:7/d?sslmode=verify-full"),
            ("127.0.0.1/d?sslrootcert=ca.pem", "127.0.0.1:5432/d?sslmode=verify-full"),
            ("db.invalid/d?sslmode=prefer", "db.invalid:5432/d?sslmode=verify-full"),
            ("localhost:1,db.invalid:2/d", "localhost:1,db.invalid:2/d?sslmode=verify-full"),
            ("localhost/d?hostaddr=192.0.2.1", "localhost:5432/d?sslmode=verify-full"),
            ("db.invalid/d?connect_timeout=9&sslmode=disable", "db.invalid:5432/d?sslmode=disable"),
        ] {
            let url: DatabaseUrl = format!("postgres://me:s%40cret@{place}\n").parse().unwrap();
            assert_eq!(format!("{url:?}"), format!("postgres://me@{shown}"));
            assert_eq!(url.config.get_password(), Some(&b"s@cret"[..]));
        }
    }

    #[test]
    fn a_refusal_never_quotes_the_password() {
        for text in [
            "mysql://me:secret@db.invalid/d",
            "postgres://me:a@secret@db.invalid/d",
            "postgres://me:a?secret@db.invalid/d",
            "postgres://me:secret/d",
            "postgres://db.invalid/d?secret=1",
            "postgres://db.invalid/d?sslmode=secret",
            "postgres://me:secret@/d",
        ] {
            assert!(!text.parse::<DatabaseUrl>().unwrap_err().to_string().contains("secret"), "{text}");
        }
    }
}
