//! Runs cases side by side. A scene is imported once for all of its cases.

use std::{collections::BTreeMap, path::Path, sync::Arc, time::Instant};

use oriel_client::{Client, World};
use tokio::{sync::Semaphore, task::JoinSet};

use crate::{CaseResult, Error, case::Case, judge::Judge, stage::Stage};

/// More would only queue at the server, and hold more scenes in its memory.
const MOST_AT_ONCE: usize = 8;

pub(crate) type Progress = Arc<dyn Fn(&CaseResult) + Send + Sync>;

/// A value with the place of its case in the suite.
type Numbered<T> = (usize, T);

#[derive(Clone)]
pub(crate) struct Run {
    judge: Arc<Judge>,
    progress: Progress,
    scenes: Arc<Semaphore>,
    cases: Arc<Semaphore>,
}

impl Run {
    pub fn new(judge: Judge, progress: Progress) -> Self {
        let at_once = std::thread::available_parallelism().map_or(1, usize::from).clamp(2, MOST_AT_ONCE);
        let [scenes, cases] = [at_once; 2].map(|permits| Arc::new(Semaphore::new(permits)));
        Self { judge: Arc::new(judge), progress, scenes, cases }
    }

    pub async fn in_world(&self, world: &World, cases: &[Case]) -> Result<Vec<CaseResult>, Error> {
        let cases = cases.iter().cloned().enumerate().collect();
        Ok(in_order(self.side_by_side(&Ok(Stage::of_world(world.clone())), cases).await?))
    }

    pub async fn in_scenes(&self, client: &Client, folder: &Path, cases: &[Case]) -> Result<Vec<CaseResult>, Error> {
        let mut by_scene: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (number, case) in cases.iter().enumerate() {
            by_scene.entry((&case.scene, &case.environment)).or_default().push((number, case.clone()));
        }
        let mut tasks = JoinSet::new();
        for cases in by_scene.into_values() {
            let turn = self.scenes.clone().acquire_owned().await.map_err(Error::new)?;
            let (run, client, folder) = (self.clone(), client.clone(), folder.to_owned());
            tasks.spawn(async move {
                let _turn = turn;
                run.in_scene(&client, &folder, cases).await
            });
        }
        let results = tasks.join_all().await.into_iter().collect::<Result<Vec<_>, _>>()?;
        Ok(in_order(results.concat()))
    }

    /// The cases that edit the scene need it to themselves, so they go last, one by one.
    async fn in_scene(
        &self,
        client: &Client,
        folder: &Path,
        cases: Vec<Numbered<Case>>,
    ) -> Result<Vec<Numbered<CaseResult>>, Error> {
        let mut stage = Stage::load(client, folder, &cases[0].1).await;
        let (plain, editing): (Vec<_>, Vec<_>) = cases.into_iter().partition(|(_, case)| !case.changes_its_scene());
        let mut results = self.side_by_side(&stage, plain).await?;
        let mut is_spoilt = false;
        for (number, case) in editing {
            if is_spoilt {
                Stage::free(&stage).await;
                stage = Stage::load(client, folder, &case).await;
            }
            let edited = async { stage.clone()?.edited(&case).await }.await;
            results.extend(self.side_by_side(&edited, vec![(number, case)]).await?);
            is_spoilt = async { Some(!edited.ok()?.restore().await) }.await.unwrap_or(false);
        }
        Stage::free(&stage).await;
        Ok(results)
    }

    async fn side_by_side(
        &self,
        stage: &Result<Stage, Error>,
        cases: Vec<Numbered<Case>>,
    ) -> Result<Vec<Numbered<CaseResult>>, Error> {
        let mut tasks = JoinSet::new();
        for (number, case) in cases {
            let turn = self.cases.clone().acquire_owned().await.map_err(Error::new)?;
            let (run, stage) = (self.clone(), stage.clone());
            tasks.spawn(async move {
                let (_turn, started) = (turn, Instant::now());
                let mut result = run.judge.decide(&case, stage).await;
                result.time = started.elapsed();
                (run.progress)(&result);
                (number, result)
            });
        }
        Ok(tasks.join_all().await)
    }
}

fn in_order(mut results: Vec<Numbered<CaseResult>>) -> Vec<CaseResult> {
    results.sort_by_key(|&(number, _)| number);
    results.into_iter().map(|(_, result)| result).collect()
}
