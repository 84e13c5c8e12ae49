//! A case's scene in a world, and drawing it.

use std::path::Path;

use oriel_client::{Camera, Client, Code, Edit, Frame, Import, StreamOptions, View, World, v1};

use crate::{Error, case::Case};

pub(crate) const ENVIRONMENT_TEXTURE: &str = "environment";

#[derive(Clone)]
pub(crate) struct Stage {
    pub world: World,
    /// The answer to the scene's import, with its warnings.
    pub import: v1::EditResponse,
    root: Option<String>,
    /// The ops that take back a case's edits, unless there are too many for one message.
    undo: Option<Vec<v1::Op>>,
}

impl Stage {
    pub fn of_world(world: World) -> Self {
        Self { world, import: v1::EditResponse::default(), root: None, undo: None }
    }

    /// Makes a temporary world with a case's scene and environment.
    pub async fn load(client: &Client, folder: &Path, case: &Case) -> Result<Self, Error> {
        let mut stage = Self::of_world(client.temporary_world().await?);
        if let Err(error) = stage.fill(folder, case).await {
            Self::free(&Ok(stage)).await;
            return Err(error);
        }
        Ok(stage)
    }

    async fn fill(&mut self, folder: &Path, case: &Case) -> Result<(), Error> {
        if let Some(path) = case.scene.as_ref().map(|scene| folder.join(scene)) {
            let import = Import::file(&path);
            self.root = Some(import.root_id().to_owned());
            self.import = self.world.import(import).await.map_err(|error| Error::in_file(&path, error))?;
        }
        if let Some(path) = case.environment.as_ref().map(|environment| folder.join(environment)) {
            let image = tokio::fs::read(&path).await.map_err(|error| Error::in_file(&path, error))?;
            let source = Some(v1::environment_settings::Source::Texture(ENVIRONMENT_TEXTURE.into()));
            let environment = Some(v1::EnvironmentSettings { source, ..Default::default() });
            let settings = v1::WorldSettings { environment, ..Default::default() };
            let edit = Edit::new().put_texture(ENVIRONMENT_TEXTURE, image).settings(settings);
            self.world.edit(edit).await.map_err(|error| Error::in_file(&path, error))?;
        }
        Ok(())
    }

    /// Frees the world of a stage that was loaded. If that fails, it expires by itself.
    pub async fn free(loaded: &Result<Self, Error>) {
        if let Ok(stage) = loaded {
            let _ = stage.world.delete().await;
        }
    }

    /// Applies a case's clip, its variant and then its edits.
    pub async fn edited(self, case: &Case) -> Result<Self, Error> {
        let mut ops = Vec::new();
        if let Some(name) = &case.animation {
            ops.append(&mut self.world.find_clip(name).await?.play().ops);
        }
        if let Some(name) = &case.variant {
            ops.append(&mut self.world.variant_edit(name).await?.ops);
        }
        let edit = Edit::from(ops).ops(case.edits.iter().cloned());
        let undo = match self.world.edit(edit.clone().want_undo()).await {
            Err(error) if error.field() == Some("want_undo") => self.world.edit(edit).await.map(|_| None),
            applied => applied.map(|applied| Some(applied.undo)),
        };
        Ok(Self { undo: undo.map_err(|error| Error::new(format_args!("in `edits`: {error}")))?, ..self })
    }

    /// Takes the edits back, and says whether it could.
    pub async fn restore(self) -> bool {
        let Some(ops) = self.undo else { return false };
        self.world.edit(ops).await.is_ok()
    }

    /// The id of the entity that a suite names by its id or by its node's name.
    pub async fn resolve(&self, name: &str) -> Result<String, Error> {
        for id in [Some(name.to_owned()), self.root.as_ref().map(|root| format!("{root}/{name}"))].into_iter().flatten()
        {
            match self.world.entity(&id).await {
                Ok(_) => return Ok(id),
                Err(error) if error.code() == Code::NotFound => {}
                Err(error) => return Err(error.into()),
            }
        }
        Err(Error::new(format_args!("the scene has no entity or node {name:?}")))
    }

    /// Walks the case's path, if it has one, and then draws this view.
    pub async fn draw(&self, case: &Case, view: &View) -> Result<Frame, Error> {
        let Some((first, rest)) = case.path.split_first() else { return Ok(self.world.render(view).await?) };
        let view_from = |camera: &Camera| case.view_from(camera.clone());
        let mut stream = self.world.stream(view_from(first), StreamOptions::lockstep()).await?;
        for camera in rest {
            let sequence = stream.set_view(view_from(camera)).await?;
            stream.next_where(|frame| frame.sequence() == sequence).await?;
        }
        let sequence = stream.set_view(view).await?;
        Ok(stream.next_where(|frame| frame.sequence() == sequence).await?)
    }
}
