//! The command line of the binary. Flags win over the environment, and that over the settings file.

mod file;
pub mod logs;
mod settings;
mod values;

use std::path::PathBuf;

use anyhow::Context;
use clap::{Args, CommandFactory, FromArgMatches, Parser, ValueHint};
use clap_complete::Shell;
use oriel_server::Config;
use oriel_server::config::{Access, Token};

use logs::LogFormat;
use settings::Settings;

const TOKEN_VARIABLE: &str = "ORIEL_SERVER_TOKEN";
/// These settings describe the machine, so they also hold for a private server.
const MACHINE_SETTINGS: [&str; 2] = ["adapter", "require_hardware"];

const AFTER_HELP: &str = "\
Each setting is also a key of the settings file (data_dir) and a variable (ORIEL_SERVER_DATA_DIR), except that
--adapter and --require-hardware are ORIEL_ADAPTER and ORIEL_REQUIRE_HARDWARE. Flags win over variables, and those
over the file. ORIEL_SERVER_TOKEN holds a read-write token. RUST_LOG chooses what is logged.";

/// A headless rendering server: edits and cameras in over gRPC, frames and statistics out
#[derive(Parser)]
#[command(name = "oriel-server", version, after_help = AFTER_HELP)]
pub struct Cli {
    /// Print the settings in force and exit, with an error if they are unfit
    #[arg(long)]
    pub check: bool,
    /// Print completions for a shell and exit
    #[arg(long, value_name = "SHELL")]
    pub completions: Option<Shell>,
    /// End when standard input closes, so as not to outlive the parent process
    #[arg(long, hide = true)]
    pub exit_with_stdin: bool,
    /// Make up a token and print it, unless the settings say who may call
    #[arg(long, hide = true)]
    private: bool,
    /// Ignore the variables that start with ORIEL_SERVER_
    #[arg(long, hide = true)]
    no_env: bool,
    /// Let calls ask for a panic or the loss of the device
    #[arg(long, hide = true)]
    fault_injection: bool,
    #[command(flatten)]
    source: SettingsSource,
}

/// What both flags and variables can say.
#[derive(Args)]
struct SettingsSource {
    /// Read settings from this TOML file
    #[arg(long, value_name = "FILE", env = "ORIEL_SERVER_CONFIG", value_hint = ValueHint::FilePath)]
    config: Option<PathBuf>,
    #[command(flatten)]
    settings: Settings,
}

/// What all the layers of settings come to.
pub struct ResolvedSettings {
    pub config: Config,
    pub log_format: LogFormat,
    /// The token that `--private` made up.
    pub secret: Option<String>,
}

impl Cli {
    /// Parses the flags alone. Variables are a layer of their own, so that one cannot conflict with a flag.
    pub fn from_flags() -> Self {
        let matches = Self::command().mut_args(|arg| arg.env(None)).get_matches();
        Self::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())
    }

    pub fn resolve(self) -> anyhow::Result<ResolvedSettings> {
        let variables = SettingsSource::from_variables(self.no_env)?;
        let mut settings = self.source.settings.over(variables.settings);
        let mut tokens = Vec::new();
        if let Some(path) = self.source.config.or(variables.config) {
            let (from_file, file_tokens) = file::read(&path).with_context(|| format!("in {}", path.display()))?;
            (settings, tokens) = (settings.over(from_file), file_tokens);
        }
        if let Some(secret) = std::env::var_os(TOKEN_VARIABLE).filter(|_| !self.no_env) {
            tokens.push(Token::new(secret.to_string_lossy().trim(), Access::ReadWrite));
        }
        let log_format = settings.log_format.unwrap_or_default();
        let mut config = settings.into_config(tokens)?;
        config.fault_injection = self.fault_injection;
        config.validate()?;
        let needs_secret = self.private && !config.authenticates() && !config.allow_unauthenticated;
        let secret = needs_secret.then(|| uuid::Uuid::new_v4().simple().to_string());
        config.tokens.extend(secret.iter().map(|secret| Token::new(secret, Access::ReadWrite)));
        Ok(ResolvedSettings { config, log_format, secret })
    }
}

impl SettingsSource {
    fn from_variables(only_machine: bool) -> anyhow::Result<Self> {
        let command = Self::augment_args(clap::Command::new("oriel-server").disable_help_flag(true)).mut_args(|arg| {
            let ignored = only_machine && !MACHINE_SETTINGS.contains(&arg.get_id().as_str());
            let empty = arg.get_env().and_then(std::env::var_os).is_some_and(|value| value.is_empty());
            if ignored || empty { arg.env(None) } else { arg }
        });
        let source =
            command.try_get_matches_from(["oriel-server"]).and_then(|matches| Self::from_arg_matches(&matches));
        source.map_err(|error| {
            let message = error.to_string();
            let cause = message.trim_start_matches("error: ").lines().next().unwrap_or_default();
            anyhow::anyhow!("in the ORIEL_ variables of the environment: {cause}")
        })
    }
}
