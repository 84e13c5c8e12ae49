//! A server of one's own, for commands and tests.

pub(crate) mod secret;

use std::ffi::{OsStr, OsString};
use std::io::{BufRead, BufReader};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, ExitStatus, Stdio};
use std::time::Duration;

use tonic::Code;

use self::secret::Secret;
use crate::{Error, Result};

const START_LIMIT: Duration = Duration::from_secs(120);

/// An `oriel-server` child process, in memory and on a free loopback port.
///
/// Other users of the machine can reach that port, so it has a [`token`](Self::token) of its own. Every
/// [`Client`](crate::Client) of this process that is given its address sends the token by itself.
///
/// It ends when this value is dropped. It also ends when this process does, however that happens, because it watches
/// a pipe that only this process holds open.
#[derive(Debug)]
pub struct PrivateServer {
    /// This comes before `process`, so that it is dropped while no other server can have the address.
    secret: Option<Secret>,
    process: Process,
    address: SocketAddr,
}

#[derive(Debug)]
struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        // Both fail only if it has gone already.
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

impl PrivateServer {
    /// Starts a server with the default options.
    pub async fn start() -> Result<Self> {
        Self::builder().start().await
    }

    /// Starts to describe a server with further arguments or environment.
    pub fn builder() -> PrivateServerBuilder {
        PrivateServerBuilder::default()
    }

    /// The address at which the server listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The server's address as `http://HOST:PORT`.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// The bearer token that other processes and stock gRPC clients need. The `oriel` command reads `ORIEL_TOKEN`.
    ///
    /// It has none of its own if it was given tokens, client certificates or `--allow-unauthenticated`.
    pub fn token(&self) -> Option<&str> {
        self.secret.as_ref().map(|secret| secret.token.as_str())
    }

    /// The server's process id.
    pub fn pid(&self) -> u32 {
        self.process.0.id()
    }

    /// How the server ended, or `None` while it runs.
    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        self.process.0.try_wait().ok().flatten()
    }

    /// Kills the server without warning, as dropping it does, and returns when it has gone.
    pub fn kill(self) {}
}

/// How to start a [`PrivateServer`].
#[derive(Debug, Default)]
#[must_use]
pub struct PrivateServerBuilder {
    program: Option<PathBuf>,
    arguments: Vec<OsString>,
    environment: Vec<(OsString, OsString)>,
    log: Option<Stdio>,
}

impl PrivateServerBuilder {
    /// Runs this program. The default is the `oriel-server` beside this executable, else the one in the folder above
    /// (where cargo puts it, seen from a test), else the one on `PATH`.
    pub fn program(mut self, program: impl Into<PathBuf>) -> Self {
        self.program = Some(program.into());
        self
    }

    /// Adds an argument. `--listen` replaces the free port, and `--data-dir` or `--store` replaces `--in-memory`.
    pub fn arg(self, argument: impl AsRef<OsStr>) -> Self {
        self.args([argument])
    }

    /// Adds several arguments.
    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.arguments.extend(arguments.into_iter().map(|argument| argument.as_ref().to_owned()));
        self
    }

    /// Sets an environment variable.
    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.environment.push((name.as_ref().to_owned(), value.as_ref().to_owned()));
        self
    }

    /// Sends its log here, and not to this process's standard error. It logs warnings unless `RUST_LOG` is set.
    pub fn log(mut self, log: impl Into<Stdio>) -> Self {
        self.log = Some(log.into());
        self
    }

    /// Starts the server, and returns once it serves.
    pub async fn start(self) -> Result<PrivateServer> {
        let failed = |why: String| Error::local(Code::FailedPrecondition, format!("the private server {why}"));
        let mut command = self.command();
        let mut process = Process(command.spawn().map_err(|error| {
            let program = command.get_program().display();
            failed(format!("cannot start: {program}: {error}. Install oriel-server beside this program or on PATH"))
        })?);
        let stdout = process.0.stdout.take();
        let announcement = tokio::task::spawn_blocking(|| stdout.and_then(read_announcement));
        match tokio::time::timeout(START_LIMIT, announcement).await {
            Ok(Ok(Some((address, token)))) => {
                let secret = token.map(|token| Secret::share(address, token)).transpose()?;
                Ok(PrivateServer { secret, process, address })
            }
            Ok(_) => Err(failed("ended before it listened; its log says why".into())),
            Err(_) => Err(failed(format!("did not listen within {START_LIMIT:?}"))),
        }
    }

    fn command(self) -> Command {
        let given = |flag: &str| {
            self.arguments.iter().any(|argument| argument.to_string_lossy().split('=').next() == Some(flag))
        };
        let mut command = Command::new(self.program.clone().unwrap_or_else(find_program));
        if !["--data-dir", "--store", "--in-memory"].into_iter().any(given) {
            command.arg("--in-memory");
        }
        if !given("--listen") {
            command.args(["--listen", "127.0.0.1:0"]);
        }
        if std::env::var_os("RUST_LOG").is_none() {
            command.env("RUST_LOG", "warn");
        }
        // Variables meant for a deployed server must not reach this one, unless the caller sets some itself.
        if !self.environment.iter().any(|(name, _)| name.to_string_lossy().starts_with("ORIEL_SERVER_")) {
            command.arg("--no-env");
        }
        command.args(["--private", "--exit-with-stdin"]).args(self.arguments).envs(self.environment);
        // Ctrl+C goes to a whole process group, and the server must last until its owner has wound up.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(self.log.unwrap_or_else(Stdio::inherit));
        command
    }
}

fn find_program() -> PathBuf {
    let name = format!("oriel-server{}", std::env::consts::EXE_SUFFIX);
    let executable = std::env::current_exe().unwrap_or_default();
    let mut nearby = executable.ancestors().skip(1).take(2).map(|folder| folder.join(&name));
    nearby.find(|path| path.is_file()).unwrap_or_else(|| PathBuf::from(&name))
}

/// Reads the server's address, and its token if it made one up, from a pipe that only this process can read.
fn read_announcement(stdout: ChildStdout) -> Option<(SocketAddr, Option<String>)> {
    let mut lines = BufReader::new(stdout).lines().map_while(Result::ok);
    let mut token = None;
    let address = lines.find_map(|line| {
        token = line.strip_prefix("token ").map(str::to_owned).or(token.take());
        line.strip_prefix("listening on ")?.trim().parse().ok()
    })?;
    // Whatever else it prints must meet neither a closed pipe nor a full one.
    std::thread::spawn(move || lines.for_each(drop));
    Some((address, token))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn given_arguments_replace_the_defaults_that_they_conflict_with() {
        let command = PrivateServer::builder().args(["--data-dir=worlds", "--listen", "127.0.0.1:9"]).command();
        let arguments: Vec<_> = command.get_args().collect();
        assert_eq!(
            arguments,
            ["--no-env", "--private", "--exit-with-stdin", "--data-dir=worlds", "--listen", "127.0.0.1:9"]
        );
    }

    #[tokio::test]
    async fn a_missing_program_says_what_to_install() {
        let error = PrivateServer::builder().program("./no-such-oriel-server").start().await.unwrap_err();
        assert!(error.message().contains("no-such-oriel-server") && error.message().contains("Install"), "{error}");
    }
}
