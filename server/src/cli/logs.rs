//! Logs on standard error.

use std::backtrace::{Backtrace, BacktraceStatus};
use std::io::{IsTerminal, stderr};

use tracing_subscriber::EnvFilter;
use tracing_subscriber::fmt::format::FmtSpan;

const DEFAULT_FILTER: &str = "info,wgpu_hal=error,wgpu_core=warn";

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LogFormat {
    #[default]
    Text,
    Json,
}

/// Each span is logged with its times as it closes. Panics are logged like any error, so JSON logs stay JSON.
pub fn start(format: LogFormat) {
    let chosen = std::env::var(EnvFilter::DEFAULT_ENV).ok().filter(|filter| !filter.is_empty());
    let logs = tracing_subscriber::fmt()
        .with_env_filter(EnvFilter::new(chosen.as_deref().unwrap_or(DEFAULT_FILTER)))
        .with_span_events(FmtSpan::CLOSE)
        .log_internal_errors(false)
        .with_writer(stderr);
    match format {
        LogFormat::Text if stderr().is_terminal() => logs.init(),
        LogFormat::Text => logs.with_ansi(false).init(),
        LogFormat::Json => logs.json().flatten_event(true).init(),
    }
    std::panic::set_hook(Box::new(|panic| {
        let backtrace = Some(Backtrace::capture()).filter(|trace| trace.status() == BacktraceStatus::Captured);
        tracing::error!(backtrace = backtrace.map(tracing::field::display), "{panic}");
    }));
}
