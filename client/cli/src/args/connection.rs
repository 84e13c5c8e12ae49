use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use clap::builder::BoolishValueParser;
use oriel_client::{Client, ClientBuilder};

/// Which server to use, and how to get in.
#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Connection", about = None, long_about = None)]
pub struct Connection {
    /// The server, as http://HOST:PORT or https://HOST:PORT. Without one, a private server starts and ends with the command
    #[arg(long, global = true, env = "ORIEL_SERVER", value_name = "URL")]
    server: Option<String>,
    /// A bearer token. Other users can see flags, so prefer the variable or --token-file
    #[arg(long, global = true, env = "ORIEL_TOKEN", hide_env_values = true)]
    token: Option<String>,
    /// A file that holds the bearer token; it wins over --token
    #[arg(long, global = true, env = "ORIEL_TOKEN_FILE", value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Send the token to an http:// server beyond loopback, where the network can read it
    #[arg(long, global = true, env = "ORIEL_ALLOW_PLAINTEXT", value_parser = BoolishValueParser::new())]
    allow_plaintext: bool,
    /// PEM certificates to trust in place of the system's
    #[arg(long, global = true, env = "ORIEL_CA_CERT", value_name = "FILE")]
    ca_cert: Option<PathBuf>,
    /// A PEM certificate chain to present to the server
    #[arg(long, global = true, env = "ORIEL_CLIENT_CERT", value_name = "FILE", requires = "client_key")]
    client_cert: Option<PathBuf>,
    /// The PEM key of --client-cert
    #[arg(long, global = true, env = "ORIEL_CLIENT_KEY", value_name = "FILE", requires = "client_cert")]
    client_key: Option<PathBuf>,
    /// The name in the server's certificate, where it is not the URL's host
    #[arg(long, global = true, env = "ORIEL_TLS_NAME", value_name = "NAME")]
    tls_name: Option<String>,
    /// How long a silent server is waited for, and a lost one tried again [default: 10s]
    #[arg(long, global = true, value_name = "DURATION", value_parser = humantime::parse_duration)]
    timeout: Option<Duration>,
}

impl Connection {
    /// The files that it reads.
    pub fn inputs(&self) -> Vec<&Path> {
        let files = [&self.token_file, &self.ca_cert, &self.client_cert, &self.client_key];
        files.into_iter().filter_map(Option::as_deref).collect()
    }

    /// How to reach the server that was named, if one was.
    pub fn builder(&self) -> anyhow::Result<Option<ClientBuilder>> {
        let Some(url) = self.server.as_deref().filter(|url| !url.is_empty()) else { return Ok(None) };
        let mut builder = Client::builder(url).allow_plaintext(self.allow_plaintext);
        let token = self.token_file.as_deref().map(read).transpose()?.or_else(|| self.token.clone());
        if let Some(token) = token.filter(|token| !token.is_empty()) {
            builder = builder.token(token);
        }
        if let Some(authority) = &self.ca_cert {
            builder = builder.ca_certificate(read(authority)?);
        }
        if let (Some(certificate), Some(key)) = (&self.client_cert, &self.client_key) {
            builder = builder.identity(read(certificate)?, read(key)?);
        }
        if let Some(name) = &self.tls_name {
            builder = builder.tls_name(name);
        }
        if let Some(timeout) = self.timeout {
            builder = builder.timeout(timeout);
        }
        Ok(Some(builder))
    }

    /// Connects to the named server, or starts a private one that lives as long as the client.
    pub async fn connect(&self) -> anyhow::Result<Client> {
        Ok(match self.builder()? {
            Some(builder) => builder.connect().await?,
            None => Client::private().await?,
        })
    }

    /// Connects to the named server, for work that would vanish with a private one.
    pub async fn connect_named(&self) -> anyhow::Result<Client> {
        let advice =
            "this needs a running server: start oriel-server, and give --server http://HOST:PORT or set ORIEL_SERVER";
        Ok(self.builder()?.context(advice)?.connect().await?)
    }
}

fn read(path: &Path) -> anyhow::Result<String> {
    let text = std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}
