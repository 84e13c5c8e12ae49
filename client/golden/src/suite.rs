use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    sync::Arc,
    time::Instant,
};

use oriel_client::{Client, PrivateServer, World};

use crate::{
    CaseResult, Error, Report, ViewCase,
    case::Case,
    file,
    judge::{Judge, Mode},
    picture::Output,
    reference::Reference,
    run::{Progress, Run},
};

/// The cases of one TOML file, and how to run them.
#[must_use]
pub struct Suite {
    path: PathBuf,
    references: PathBuf,
    cases: Vec<Case>,
    /// The names of all the cases, including those that a filter leaves out.
    all_names: BTreeSet<String>,
    /// The world of a suite that has no file.
    world: Option<World>,
    client: Option<Client>,
    report_path: PathBuf,
    approval: Option<String>,
    progress: Progress,
}

impl Suite {
    fn new(path: PathBuf, references: PathBuf, cases: Vec<Case>) -> Self {
        Self {
            report_path: path.with_extension("report.html"),
            all_names: cases.iter().map(|case| case.name.clone()).collect(),
            path,
            references,
            cases,
            world: None,
            client: None,
            approval: None,
            progress: Arc::new(|_| {}),
        }
    }

    /// Reads a suite. Paths in it, its references and its report are relative to the file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        Ok(Self::new(path.to_owned(), file::folder_of(path).join("golden"), file::read(path)?))
    }

    /// A suite of one view of a world that is already made. Its references and its report are in this folder.
    pub fn of_view(case: &ViewCase, folder: impl AsRef<Path>) -> Result<Self, Error> {
        let folder = folder.as_ref();
        let picture = Reference::new(folder, &case.name).picture_path(Output::Color);
        let suite = Self::new(picture, folder.to_owned(), vec![case.to_case()?]);
        Ok(Self { world: Some(case.world.clone()), ..suite })
    }

    /// Keeps the cases whose name contains this text.
    pub fn filter(mut self, text: &str) -> Result<Self, Error> {
        self.cases.retain(|case| case.name.contains(text));
        if self.cases.is_empty() {
            return Err(Error::in_file(&self.path, format_args!("no case has {text:?} in its name")));
        }
        Ok(self)
    }

    /// Keeps the cases of exactly these names.
    pub fn only(mut self, names: &[impl AsRef<str>]) -> Result<Self, Error> {
        let names: BTreeSet<_> = names.iter().map(AsRef::as_ref).collect();
        if let Some(unknown) = names.iter().find(|name| !self.names().any(|known| known == **name)) {
            return Err(Error::in_file(&self.path, format_args!("no case is named {unknown:?}")));
        }
        self.cases.retain(|case| names.contains(case.name.as_str()));
        Ok(self)
    }

    /// Draws on this server. The default is the one that `ORIEL_SERVER` names, else a private one with the native
    /// adapter, or with the one that `ORIEL_ADAPTER` names.
    pub fn client(self, client: Client) -> Self {
        Self { client: Some(client), ..self }
    }

    /// Where a run with failures writes its HTML report. The default for `NAME.toml` is `NAME.report.html`.
    pub fn report_path(self, path: impl Into<PathBuf>) -> Self {
        Self { report_path: path.into(), ..self }
    }

    /// The command that reports give for approving a picture, in place of `oriel golden update`.
    pub fn approval(self, command: impl Into<String>) -> Self {
        Self { approval: Some(command.into()), ..self }
    }

    /// Calls back as each case ends.
    pub fn on_result(self, progress: impl Fn(&CaseResult) + Send + Sync + 'static) -> Self {
        Self { progress: Arc::new(progress), ..self }
    }

    /// The names of the cases that will run.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.cases.iter().map(|case| case.name.as_str())
    }

    /// The files that those cases rest on: the suite's own, their scenes, environments and references.
    pub fn inputs(&self) -> Vec<PathBuf> {
        let mut files = vec![self.path.clone()];
        for case in &self.cases {
            let reference = Reference::new(&self.references, &case.name);
            files.extend(case.scene.iter().chain(&case.environment).map(|path| file::folder_of(&self.path).join(path)));
            files.extend(Output::ALL.map(|output| reference.picture_path(output)));
            files.push(reference.provenance_path());
        }
        files
    }

    /// Where a run with failures will write its HTML report.
    pub fn report_file(&self) -> &Path {
        &self.report_path
    }

    /// Draws every case and compares it with its references.
    pub async fn check(&self) -> Result<Report, Error> {
        self.run(Mode::Check).await
    }

    /// Draws every case and makes the pictures its references. Expectations are still checked.
    pub async fn update(&self) -> Result<Report, Error> {
        if self.world.is_none() {
            self.check_neighbours()?;
        }
        self.run(Mode::Update).await
    }

    /// Refuses to overwrite the references that another suite in the folder has for another scene.
    fn check_neighbours(&self) -> Result<(), Error> {
        let folder = file::folder_of(&self.path);
        let has_pictures = |case: &&Case| !case.outputs.is_empty();
        let ours: BTreeMap<_, _> =
            self.cases.iter().filter(has_pictures).map(|case| (case.name.to_lowercase(), case)).collect();
        // Without a file, the edits are the scene.
        let scene = |case: &Case| file::scene_of(case, folder).ok_or_else(|| case.edits.clone());
        let clashes =
            |theirs: &&Case| ours.get(&theirs.name.to_lowercase()).is_some_and(|our| scene(our) != scene(theirs));
        for (suite, cases) in file::suites_in(folder) {
            if let Some(Case { name, .. }) = cases.iter().filter(has_pictures).find(clashes) {
                let (own, other) = (self.path.display(), suite.display());
                return Err(Error::new(format_args!(
                    "{own} and {other} both have a case {name:?}, of different scenes, and would overwrite each \
                     other's references; give one of them another `name`"
                )));
            }
        }
        Ok(())
    }

    async fn connect(&self) -> Result<Client, Error> {
        let given = self.world.as_ref().map(World::client).or(self.client.as_ref());
        Ok(match (given, std::env::var("ORIEL_SERVER")) {
            (Some(client), _) => client.clone(),
            (None, Ok(url)) if !url.is_empty() => Client::connect(url).await?,
            // The native renderer draws the same bytes on every machine, which a GPU does not.
            (None, _) => {
                let adapter = std::env::var("ORIEL_ADAPTER").ok().filter(|name| !name.is_empty());
                let server = PrivateServer::builder().args(["--adapter", adapter.as_deref().unwrap_or("native")]);
                server.start().await?.into_client().await?
            }
        })
    }

    async fn run(&self, mode: Mode) -> Result<Report, Error> {
        let started = Instant::now();
        let client = self.connect().await?;
        let judge = Judge::new(mode, self.references.clone(), client.info().await?);
        let run = Run::new(judge, self.progress.clone());
        let mut cases = match &self.world {
            Some(world) => run.in_world(world, &self.cases).await?,
            None => run.in_scenes(&client, file::folder_of(&self.path), &self.cases).await?,
        };
        for case in cases.iter_mut().filter(|case| !case.evidence.is_empty()) {
            case.approve = self.approval_of(&case.name);
        }
        let mut report = Report {
            suite: self.path.clone(),
            cases,
            unused: self.unused(),
            time: started.elapsed(),
            html: None,
            html_error: None,
        };
        report.html_error = report.save_html(&self.report_path, &self.references, &self.all_names).err();
        Ok(report)
    }

    fn approval_of(&self, name: &str) -> Option<String> {
        let command = || {
            // A name that begins with a hyphen would read as a flag if it stood apart.
            let joint = if name.starts_with('-') { '=' } else { ' ' };
            let (suite, name) = (shlex::try_quote(self.path.to_str()?).ok()?, shlex::try_quote(name).ok()?);
            self.world.is_none().then(|| format!("oriel golden update {suite} --case{joint}{name}"))
        };
        self.approval.clone().or_else(command)
    }

    /// The references that no case of a suite in this folder has.
    fn unused(&self) -> Vec<String> {
        let mut names = if self.world.is_none() { Reference::names_in(&self.references) } else { Vec::new() };
        names.retain(|name| !self.all_names.contains(name));
        if !names.is_empty() {
            let cases = file::suites_in(file::folder_of(&self.path)).into_values().flatten();
            let of_neighbours: BTreeSet<_> = cases.map(|case| case.name).collect();
            names.retain(|name| !of_neighbours.contains(name));
        }
        names
    }
}
