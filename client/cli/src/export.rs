//! `oriel export`: a world, or one entity of it, as a `.glb`.

use std::path::PathBuf;
use std::process::ExitCode;

use crate::args::Source;
use crate::{output, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// The file to write
    #[arg(short, long, value_name = "FILE.glb")]
    output: PathBuf,
    /// Only the entity of this id or name and its descendants, with all that they refer to
    #[arg(long, value_name = "NAME")]
    entity: Option<String>,
    #[command(flatten)]
    source: Source,
}

pub async fn run(mut args: Args) -> anyhow::Result<ExitCode> {
    let named_as_text = args.output.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gltf"));
    anyhow::ensure!(!named_as_text, "an export is binary glTF, so name it .glb, not {}", args.output.display());
    output::prepare(&args.source.inputs_but_model(), &[&args.output])?;
    args.source.keep_ids = args.entity.is_none();
    let opened = args.source.open().await?;
    let spinner = terminal::busy("exporting");
    let exported = async {
        anyhow::Ok(match &args.entity {
            Some(name) => oriel_export::entity(&opened.world, &opened.entity(name).await?).await?,
            None => oriel_export::world(&opened.world).await?,
        })
    };
    let exported = exported.await;
    drop(spinner);
    opened.close().await;
    let glb = exported?;
    for warning in &glb.warnings {
        eprintln!("warning: {}", terminal::plain(warning));
    }
    output::write(&args.output, &glb.bytes)?;
    Ok(ExitCode::SUCCESS)
}
