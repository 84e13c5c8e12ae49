use std::path::{Path, PathBuf};

use anyhow::Context;
use oriel_client::{Edit, Import, World, v1};

use super::Connection;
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

    fn light(&self, mut edit: Edit) -> anyhow::Result<Edit> {
        let mut environment = v1::EnvironmentSettings {
            source: None,
            intensity: self.environment_intensity,
            rotation: self.environment_rotation.unwrap_or_default().to_radians(),
        };
        if let Some(path) = &self.environment {
            let image = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
            edit = edit.put_texture(ENVIRONMENT_TEXTURE, image);
            environment.source = Some(v1::environment_settings::Source::Texture(ENVIRONMENT_TEXTURE.into()));
        }
        if environment == v1::EnvironmentSettings::default() {
            return Ok(edit);
        }
        Ok(edit.settings(v1::WorldSettings { environment: Some(environment), ..Default::default() }))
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
    #[command(flatten)]
    pub connection: Connection,
    /// Whether a file that is an export keeps its ids.
    #[arg(skip)]
    pub keep_ids: bool,
}

/// The world that a [`Source`] names.
pub struct Opened {
    /// The world.
    pub world: World,
    /// The id of the file's root entity, if the world was made for a file.
    pub root: Option<String>,
    /// The file that the world was made for.
    pub file: Option<PathBuf>,
    /// The answer to the file's import, with its warnings.
    pub import: Option<v1::EditResponse>,
}

impl Source {
    /// The file, if it is one.
    pub fn file(&self) -> Option<&Path> {
        self.file.as_deref()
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
        flags
    }

    /// Connects, and finds the world or imports the file into a new one.
    pub async fn open(&self) -> anyhow::Result<Opened> {
        let opened = self.open_quietly().await?;
        opened.import.iter().for_each(terminal::warn);
        Ok(opened)
    }

    /// The same, without showing the import's warnings.
    pub async fn open_quietly(&self) -> anyhow::Result<Opened> {
        let Some(file) = self.file() else {
            let client = self.connection.connect_named().await?;
            let world = client.world(self.world.as_deref().unwrap_or_default()).await?;
            return Ok(Opened { world, root: None, file: None, import: None });
        };
        let import = if self.keep_ids { Import::file(file).keep_ids() } else { Import::file(file) };
        let root = Some(import.root_id().to_owned());
        let world = self.connection.connect().await?.temporary_world().await?;
        let opened = Opened { world, root, file: Some(file.to_owned()), import: None };
        let _spinner = terminal::busy(format_args!("importing {}", import.root_id()));
        match async { anyhow::Ok(opened.world.edit(self.model.upload(&opened.world, import).await?).await?) }.await {
            Ok(import) => Ok(Opened { import: Some(import), ..opened }),
            Err(error) => {
                opened.close().await;
                Err(error.context(format!("cannot import {}", file.display())))
            }
        }
    }
}

impl Opened {
    /// Frees a world that was made for a file. Without this it goes a few minutes later.
    pub async fn close(self) {
        if self.import.is_some() && self.world.client().private_server().is_none() {
            let _ = self.world.delete().await;
        }
    }
}
