//! The `oriel-server` binary: settings, logs and signals around [`oriel_server::Server`].

mod cli;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::CommandFactory;
use oriel_server::{Config, Server};
use tokio::runtime::{self, Runtime};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio_util::sync::CancellationToken;

use cli::logs::{self, LogFormat};
use cli::{Cli, ResolvedSettings};

fn main() -> ExitCode {
    skip_device_select_layer();
    keep_freed_buffers();
    let cli = Cli::from_flags();
    if let Some(shell) = cli.completions {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut Cli::command(), "oriel-server", &mut script);
        return report(io::stdout().write_all(&script).map_err(Into::into), LogFormat::Text);
    }
    let (check, exit_with_stdin) = (cli.check, cli.exit_with_stdin);
    match cli.resolve() {
        Err(error) => report(Err(error), LogFormat::Text),
        Ok(ResolvedSettings { config, .. }) if check => {
            report(writeln!(io::stdout(), "{config:#?}").map_err(Into::into), LogFormat::Text)
        }
        Ok(ResolvedSettings { config, log_format, secret }) => {
            logs::start(log_format);
            report(run(config, secret, exit_with_stdin), log_format)
        }
    }
}

/// Mesa's layer orders adapters by asking the display server, and complains on standard error when there is none.
#[allow(unsafe_code)]
fn skip_device_select_layer() {
    if ["MESA_VK_DEVICE_SELECT", "DRI_PRIME"].iter().all(|choice| std::env::var_os(choice).is_none()) {
        // SAFETY: this runs first in `main`, so there is no other thread to read the environment.
        unsafe { std::env::set_var("NODEVICE_SELECT", "1") };
    }
}

/// Large buffers are allocated and freed for every frame. By default glibc hands each back to the kernel, and every
/// frame pays for the page faults.
fn keep_freed_buffers() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[allow(unsafe_code)]
    // SAFETY: `mallopt` takes no pointer, and no other thread is allocating yet.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 16 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 32 << 20);
    }
}

fn report(outcome: anyhow::Result<()>, format: LogFormat) -> ExitCode {
    match (outcome, format) {
        (Ok(()), _) => return ExitCode::SUCCESS,
        (Err(error), LogFormat::Text) => eprintln!("error: {error:#}"),
        (Err(error), LogFormat::Json) => tracing::error!("{error:#}"),
    }
    ExitCode::FAILURE
}

fn run(config: Config, secret: Option<String>, exit_with_stdin: bool) -> anyhow::Result<()> {
    // Signals have a runtime of their own, so they are heard however busy the server's threads are.
    let (signals, runtime) = (runtime::Builder::new_current_thread().enable_io().build()?, Runtime::new()?);
    let outcome = signals.block_on(serve(&runtime, config, secret, exit_with_stdin));
    // What was acknowledged is durable, so work that has outlasted the deadline is not waited for.
    runtime.shutdown_background();
    outcome
}

async fn serve(runtime: &Runtime, config: Config, secret: Option<String>, exit_with_stdin: bool) -> anyhow::Result<()> {
    let mut stop = StopSignals::listen(exit_with_stdin)?;
    let server = tokio::select! {
        server = runtime.spawn(Server::start(config)) => server??,
        _ = stop.requested() => return Ok(()),
    };
    // Nobody need be reading.
    if let Some(secret) = secret {
        let _ = writeln!(io::stdout(), "token {secret}");
    }
    let _ = writeln!(io::stdout(), "listening on {}", server.local_addr());
    if let Some(address) = server.metrics_addr() {
        let _ = writeln!(io::stdout(), "metrics on {address}");
    }
    let cause = stop.requested().await;
    tracing::info!(cause, "shutting down");
    tokio::select! {
        _ = server.shutdown() => {}
        cause = stop.signalled() => tracing::warn!(cause, "not waiting for calls in progress"),
    }
    Ok(())
}

/// The ways in which the process is asked to end.
struct StopSignals {
    terminate: Signal,
    interrupt: Signal,
    stdin_closed: CancellationToken,
}

impl StopSignals {
    fn listen(exit_with_stdin: bool) -> io::Result<Self> {
        // With a handler, a write past `ulimit -f` fails like one to a full disk. Without, it ends the process.
        drop(signal(SignalKind::from_raw(libc::SIGXFSZ))?);
        let stdin_closed = CancellationToken::new();
        if exit_with_stdin {
            let closed = stdin_closed.clone().drop_guard();
            std::thread::Builder::new().name("stdin".into()).spawn(move || {
                let _closed = closed;
                io::copy(&mut io::stdin(), &mut io::sink())
            })?;
        }
        Ok(Self {
            terminate: signal(SignalKind::terminate())?,
            interrupt: signal(SignalKind::interrupt())?,
            stdin_closed,
        })
    }

    async fn requested(&mut self) -> &'static str {
        let stdin_closed = self.stdin_closed.clone();
        stdin_closed.run_until_cancelled(self.signalled()).await.unwrap_or("standard input closed")
    }

    async fn signalled(&mut self) -> &'static str {
        tokio::select! {
            _ = self.terminate.recv() => "SIGTERM",
            _ = self.interrupt.recv() => "SIGINT",
        }
    }
}
