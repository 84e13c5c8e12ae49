//! Sets up each case's world and draws it, importing a scene once for all of its cases.

use std::path::{Path, PathBuf};

use oriel_client::{Client, Code, Edit, Frame, Import, StreamOptions, View, World, v1};

use crate::{
    Error,
    case::Case,
    judge::{Judge, Mode},
};

const ENVIRONMENT_TEXTURE: &str = "environment";

/// A case's last frame, and the expectations that it does not meet.
pub(crate) struct Shot {
    pub frame: Frame,
    pub unmet: Vec<String>,
    /// Every picture equals its reference. Otherwise the frame has ids, to say whose pixels changed.
    pub is_equal: bool,
}

/// A scene in a world.
#[derive(Clone)]
pub(crate) struct Set {
    world: World,
    root: Option<String>,
}

impl Set {
    /// The id of the entity that a suite names by its id or by its node's name.
    pub async fn resolve(&self, name: &str) -> Result<String, Error> {
        for id in [name.to_owned()].into_iter().chain(self.root.iter().map(|root| format!("{root}/{name}"))) {
            match self.world.entity(&id).await {
                Ok(_) => return Ok(id),
                Err(error) if error.code() == Code::NotFound => {}
                Err(error) => return Err(error.into()),
            }
        }
        Err(Error::new(format_args!("the scene has no entity or node {name:?}")))
    }

    pub fn world(&self) -> &World {
        &self.world
    }

    /// Ids cost a second pass over the geometry, so a check draws them only once a picture has differed.
    async fn shoot(&self, case: &Case, judge: &Judge) -> Result<Shot, Error> {
        let (view, mut frame) = self.draw(case, judge.mode == Mode::Update).await?;
        let is_equal = judge.mode == Mode::Check && judge.is_equal(case, &frame).await?;
        if judge.mode == Mode::Check && !is_equal {
            (_, frame) = self.draw(case, true).await?;
        }
        Ok(Shot { unmet: case.expect.unmet(self, &view, &frame).await?, frame, is_equal })
    }

    async fn draw(&self, case: &Case, with_ids: bool) -> Result<(View, Frame), Error> {
        let camera_entity = match &case.camera {
            Some(name) => Some(self.resolve(name).await?),
            None => None,
        };
        let mut path = case.cameras(camera_entity);
        let last = case.view(path.pop().expect("a valid case has a camera"));
        let mut view = case.outputs.iter().fold(last, |view, output| view.output(output.kind()));
        view = if with_ids && !case.outputs.is_empty() { view.ids() } else { view };
        view = if case.expect.is_empty() { view } else { view.list_drawn() };
        let frame = match path.split_first() {
            None => self.world.render(&view).await?,
            Some((first, rest)) => {
                let mut stream = self.world.stream(case.view(first.clone()), StreamOptions::lockstep()).await?;
                for camera in rest {
                    stream.render(camera).await?;
                }
                let sequence = stream.set_view(&view).await?;
                stream.next_where(|frame| frame.sequence() == sequence).await?
            }
        };
        Ok((view, frame))
    }
}

type Files = (Option<PathBuf>, Option<PathBuf>);

pub(crate) struct Stage<'a> {
    client: Client,
    folder: &'a Path,
    /// A scene that cannot be loaded is not tried again for each of its cases.
    current: Option<(Files, Result<Set, Error>)>,
}

impl<'a> Stage<'a> {
    pub fn new(client: Client, folder: &'a Path) -> Self {
        Self { client, folder, current: None }
    }

    pub async fn shoot(&mut self, case: &Case, judge: &Judge) -> Result<Shot, Error> {
        let set = self.set_for(case).await?;
        if case.edits.is_empty() {
            return set.shoot(case, judge).await;
        }
        let edit = Edit::new().ops(case.edits.iter().map(|op| op.0.clone()));
        let undo = match set.world.edit(edit.clone().want_undo()).await {
            Err(error) if error.field() == Some("want_undo") => set.world.edit(edit).await.map(|_| None),
            applied => applied.map(|applied| Some(applied.undo)),
        };
        let undo = undo.map_err(|error| Error::new(format_args!("in `edits`: {error}")))?;
        let shot = set.shoot(case, judge).await;
        let undone = match undo {
            Some(ops) => set.world.edit(ops).await.is_ok(),
            None => false,
        };
        if !undone {
            self.clear().await;
        }
        shot
    }

    async fn set_for(&mut self, case: &Case) -> Result<Set, Error> {
        let files = (case.scene.clone(), case.environment.clone());
        if let Some((_, set)) = self.current.as_ref().filter(|(loaded, _)| *loaded == files) {
            return set.clone();
        }
        self.clear().await;
        let set = self.load(&files).await;
        self.current = Some((files, set.clone()));
        set
    }

    async fn load(&self, (scene, environment): &Files) -> Result<Set, Error> {
        let mut set = Set { world: self.client.temporary_world().await?, root: None };
        if let Some(path) = scene.as_ref().map(|scene| self.folder.join(scene)) {
            let import = Import::file(&path);
            set.root = Some(import.root_id().to_owned());
            set.world.import(import).await.map_err(|error| Error::in_file(&path, error))?;
        }
        if let Some(path) = environment.as_ref().map(|environment| self.folder.join(environment)) {
            let image = tokio::fs::read(&path).await.map_err(|error| Error::in_file(&path, error))?;
            let source = Some(v1::environment_settings::Source::Texture(ENVIRONMENT_TEXTURE.into()));
            let environment = Some(v1::EnvironmentSettings { source, ..Default::default() });
            let settings = v1::WorldSettings { environment, ..Default::default() };
            let edit = Edit::new().put_texture(ENVIRONMENT_TEXTURE, image).settings(settings);
            set.world.edit(edit).await.map_err(|error| Error::in_file(&path, error))?;
        }
        Ok(set)
    }

    /// Frees the world. If that fails, it expires by itself.
    pub async fn clear(&mut self) {
        if let Some((_, Ok(set))) = self.current.take() {
            let _ = set.world.delete().await;
        }
    }
}
