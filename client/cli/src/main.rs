//! The `oriel` command. Each subcommand is a module with its `Args` and its `run`.

mod args;
mod assets;
mod backup;
mod check;
mod demo;
mod edit;
mod explain;
mod export;
mod golden;
mod import;
mod info;
mod load;
mod output;
mod query;
mod render;
mod terminal;
mod versions;
mod view;
mod worlds;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

/// What the command exits with when it could not do its job. 1 is for a check that ran and failed.
const ERROR: u8 = 2;

/// Renders, edits and tests the worlds of an Oriel server.
#[derive(Parser)]
#[command(name = "oriel", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
#[allow(clippy::large_enum_variant)]
enum Command {
    /// Draw a glTF file or a world: one frame, numbered frames or a video
    Render(render::Args),
    /// Explore and edit a glTF file or a world in the browser
    View(view::Args),
    /// List a level's warnings, and find its leaks by casting rays
    Check(check::Args),
    /// Say why an entity is drawn, or is not
    Explain(explain::Args),
    /// Put a glTF file into a world on a server
    Import(import::Args),
    /// Write a world, or one entity of it, as a .glb
    Export(export::Args),
    /// Apply ops, written in protobuf JSON, to a world
    Edit(edit::Args),
    /// Find a world's entities by parent, name, component, asset or place
    Query(query::Args),
    /// List a world's assets, or draw one
    Assets(assets::Args),
    /// List, save, restore or delete a world's versions
    Versions(versions::Args),
    /// List, create, fork or delete a server's worlds
    Worlds(worlds::Args),
    /// Copy a running server's worlds and their versions into a folder
    Backup(backup::Args),
    /// Make worlds from a backup, or only check it
    Restore(backup::RestoreArgs),
    /// Describe a server or a world
    Info(info::Args),
    /// Check or update a suite of golden renders
    Golden(golden::Args),
    /// Put a server under load, and report its latencies
    Load(load::Args),
    /// Draw a built-in level of rooms, portals and props
    Demo(demo::Args),
    /// Print a script that completes this command in a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

async fn run(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Render(args) => render::run(args).await,
        Command::View(args) => view::run(args).await,
        Command::Check(args) => check::run(args).await,
        Command::Explain(args) => explain::run(args).await,
        Command::Import(args) => import::run(args).await,
        Command::Export(args) => export::run(args).await,
        Command::Edit(args) => edit::run(args).await,
        Command::Query(args) => query::run(args).await,
        Command::Assets(args) => assets::run(args).await,
        Command::Versions(args) => versions::run(args).await,
        Command::Worlds(args) => worlds::run(args).await,
        Command::Backup(args) => backup::run(args).await,
        Command::Restore(args) => backup::restore(args).await,
        Command::Info(args) => info::run(args).await,
        Command::Golden(args) => golden::run(args).await,
        Command::Load(args) => load::run(args).await,
        Command::Demo(args) => demo::run(args).await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "oriel", &mut script);
            terminal::write(&script).map(|()| ExitCode::SUCCESS)
        }
    }
}

#[tokio::main]
async fn main() -> ExitCode {
    run(Cli::parse().command).await.unwrap_or_else(|error| {
        eprintln!("error: {}", terminal::plain(&format!("{error:#}")));
        ExitCode::from(ERROR)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_arguments_of_all_subcommands_are_consistent() {
        Cli::command().debug_assert();
    }
}
