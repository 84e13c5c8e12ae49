use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Context;
use oriel_client::{Edit, Import, Query, RigClip, World, v1};

use super::connection::Connection;
use crate::terminal;

const ENVIRONMENT_TEXTURE: &str = "environment";

/// How to read a glTF file, and what light to put it in.
#[derive(clap::Args)]
#[command(next_help_heading = "Model", about = None, long_about = None)]
pub struct ModelArgs {
    /// The index of the scene to import [default: the file's own]
    #[arg(long, value_name = "INDEX")]
    scene: Option<u32>,
    /// Let the file name buffers and images in this folder, besides its own. May be repeated
    #[arg(long, value_name = "FOLDER")]
    allow_folder: Vec<PathBuf>,
    /// Light the world with this equirectangular image
    #[arg(long, value_name = "FILE.hdr")]
    environment: Option<PathBuf>,
    /// Multiply the environment's light
    #[arg(long, value_name = "FACTOR")]
    environment_intensity: Option<f32>,
    /// Turn the environment about +Y
    #[arg(long, value_name = "DEGREES", allow_negative_numbers = true)]
    environment_rotation: Option<f32>,
}

impl ModelArgs {
    /// The files that it reads, besides the model.
    pub fn inputs(&self) -> Vec<&Path> {
        self.environment.as_deref().into_iter().collect()
    }

    /// Uploads a model, and gives the edit that imports it with its environment.
    pub async fn upload(&self, world: &World, import: Import) -> anyhow::Result<Edit> {
        let import = self.allow_folder.iter().fold(import, Import::allow_folder);
        let import = self.scene.into_iter().fold(import, Import::scene);
        let model = world.upload_model(import).await.map_err(|error| match error.code() {
            oriel_client::Code::PermissionDenied if error.message().contains("model's folder") => {
                anyhow::anyhow!("{error} (--allow-folder FOLDER)")
            }
            _ => error.into(),
        })?;
        self.light(Edit::new().op(model))
    }

    fn light(&self, edit: Edit) -> anyhow::Result<Edit> {
        let Some(path) = &self.environment else { return Ok(edit) };
        let image = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        let source = Some(v1::environment_settings::Source::Texture(ENVIRONMENT_TEXTURE.into()));
        let environment = v1::EnvironmentSettings { source, ..Default::default() };
        Ok(edit.put_texture(ENVIRONMENT_TEXTURE, image).settings(self.adjusted(environment)))
    }

    /// The settings that turn or dim the environment that a world has now, if the flags ask for that and bring no image.
    pub async fn adjustment(&self, world: &World) -> anyhow::Result<Option<v1::WorldSettings>> {
        if self.environment.is_some() || self.environment_intensity.or(self.environment_rotation).is_none() {
            return Ok(None);
        }
        // The protocol sets an environment only whole, so its other fields must be read first.
        let content = world.snapshot().await?.into_content()?;
        Ok(Some(self.adjusted(content.settings().environment.clone().unwrap_or_default())))
    }

    fn adjusted(&self, mut environment: v1::EnvironmentSettings) -> v1::WorldSettings {
        environment.intensity = self.environment_intensity.or(environment.intensity);
        environment.rotation = self.environment_rotation.map_or(environment.rotation, f32::to_radians);
        v1::WorldSettings { environment: Some(environment), ..Default::default() }
    }
}

/// A glTF file or a world on a server.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct Source {
    /// A .glb or .gltf file, which goes into a temporary world
    #[arg(required_unless_present = "world")]
    file: Option<PathBuf>,
    /// A world on the server, or its version as WORLD/VERSION, in place of a file
    #[arg(long, value_name = "ID", conflicts_with_all = ["file", "ModelArgs"])]
    world: Option<String>,
    #[command(flatten)]
    model: ModelArgs,
    /// Play the file's animation of this name or index
    #[arg(long, value_name = "NAME|INDEX", conflicts_with = "world", help_heading = "Model")]
    animation: Option<String>,
    /// Draw the file with its material variant of this name
    #[arg(long, value_name = "NAME", conflicts_with = "world", help_heading = "Model")]
    variant: Option<String>,
    #[command(flatten)]
    pub connection: Connection,
    /// Whether a file that is an export keeps its ids.
    #[arg(skip)]
    pub keep_ids: bool,
}

/// The world that a [`Source`] names.
pub struct SourceWorld {
    /// The world.
    pub world: World,
    /// The id of the file's root entity, if the world was made for a file.
    pub root: Option<String>,
    /// The file that the world was made for.
    pub file: Option<PathBuf>,
    /// The answer to the file's import, with its warnings.
    pub import: Option<v1::EditResponse>,
    /// The clip that `--animation` chose.
    pub clip: Option<RigClip>,
}

impl Source {
    /// The file, if it is one.
    pub fn file(&self) -> Option<&Path> {
        self.file.as_deref()
    }

    /// The files that it reads.
    pub fn inputs(&self) -> Vec<&Path> {
        self.file().into_iter().chain(self.inputs_but_model()).collect()
    }

    /// The files that it reads, for a command that may save the model in place.
    pub fn inputs_but_model(&self) -> Vec<&Path> {
        [self.model.inputs(), self.connection.inputs()].concat()
    }

    /// The flags that import and light the file in this way, to repeat in another command.
    pub fn model_flags(&self) -> Vec<String> {
        let model = &self.model;
        let mut flags: Vec<_> =
            model.allow_folder.iter().map(|at| format!("--allow-folder={}", at.display())).collect();
        flags.extend(model.scene.map(|index| format!("--scene={index}")));
        flags.extend(model.environment.as_ref().map(|file| format!("--environment={}", file.display())));
        flags.extend(model.environment_intensity.map(|factor| format!("--environment-intensity={factor}")));
        flags.extend(model.environment_rotation.map(|degrees| format!("--environment-rotation={degrees}")));
        flags.extend(self.animation.as_ref().map(|name| format!("--animation={name}")));
        flags.extend(self.variant.as_ref().map(|name| format!("--variant={name}")));
        flags
    }

    /// Connects, and finds the world or imports the file into a new one.
    pub async fn open(&self) -> anyhow::Result<SourceWorld> {
        let opened = self.open_quietly().await?;
        opened.import.iter().for_each(terminal::warn);
        Ok(opened)
    }

    /// Opens the world without showing the import's warnings.
    pub async fn open_quietly(&self) -> anyhow::Result<SourceWorld> {
        let Some(file) = self.file() else {
            let client = self.connection.connect_named().await?;
            let world = client.world(self.world.as_deref().unwrap_or_default()).await?;
            return Ok(SourceWorld { world, root: None, file: None, import: None, clip: None });
        };
        let import = if self.keep_ids { Import::file(file).keep_ids() } else { Import::file(file) };
        let root = Some(import.root_id().to_owned());
        let world = self.connection.connect().await?.temporary_world().await?;
        let opened = SourceWorld { world, root, file: Some(file.to_owned()), import: None, clip: None };
        let _spinner = terminal::busy(format_args!("importing {}", import.root_id()));
        match self.fill(&opened.world, import, file).await {
            Ok((import, clip)) => Ok(SourceWorld { import: Some(import), clip, ..opened }),
            Err(error) => {
                opened.close().await;
                Err(error)
            }
        }
    }

    async fn fill(
        &self,
        world: &World,
        import: Import,
        file: &Path,
    ) -> anyhow::Result<(v1::EditResponse, Option<RigClip>)> {
        let imported = async { anyhow::Ok(world.edit(self.model.upload(world, import).await?).await?) };
        let imported = imported.await.with_context(|| format!("cannot import {}", file.display()))?;
        if let Some(settings) = self.model.adjustment(world).await? {
            world.edit(Edit::new().settings(settings)).await?;
        }
        if let Some(name) = &self.variant {
            world.edit(world.variant_edit(name).await?).await?;
        }
        let Some(name) = &self.animation else { return Ok((imported, None)) };
        let clip = world.find_clip(name).await?;
        world.edit(clip.play()).await?;
        Ok((imported, Some(clip)))
    }
}

impl SourceWorld {
    /// The clip that a time refers to: the one that was chosen, else the longest that plays. In a file where none does,
    /// the first is started.
    pub async fn playing_clip(&self) -> anyhow::Result<Option<RigClip>> {
        if self.clip.is_some() {
            return Ok(self.clip.clone());
        }
        let (clips, rigs) = (self.world.clips().await?, self.world.query(Query::new().having("animation")).await?);
        let playing: BTreeSet<String> =
            rigs.into_iter().filter_map(|rig| Some(rig.animation?.clip)).filter(|id| !id.is_empty()).collect();
        match clips.first() {
            Some(first) if playing.is_empty() && self.file.is_some() => _ = self.world.edit(first.play()).await?,
            _ if playing.is_empty() => eprintln!("note: no animation plays, so the time changes nothing"),
            _ => {}
        }
        let started = clips.first().cloned().filter(|_| playing.is_empty() && self.file.is_some());
        Ok(clips
            .into_iter()
            .filter(|clip| playing.contains(&clip.id))
            .max_by(|a, b| a.duration.total_cmp(&b.duration))
            .or(started))
    }

    /// Frees a world that was made for a file. Without this it goes a few minutes later.
    pub async fn close(self) {
        if self.file.is_some() && self.world.client().private_server().is_none() {
            let _ = self.world.delete().await;
        }
    }
}
