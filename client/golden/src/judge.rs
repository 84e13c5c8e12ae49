//! Draws a case, and decides it from its frame and its references.

use std::path::PathBuf;

use oriel_client::{Camera, Frame, View, v1};

use crate::{
    CaseResult, Error, Outcome,
    case::{Case, Pose},
    difference::{Difference, ReferenceIds},
    picture::Output,
    reference::{ChosenCamera, Provenance, Reference},
    stage::CaseWorld,
};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mode {
    Check,
    Update,
}

pub(crate) struct Judge {
    mode: Mode,
    folder: PathBuf,
    server: Provenance,
}

impl Judge {
    pub fn new(mode: Mode, folder: PathBuf, server: v1::GetServerInfoResponse) -> Self {
        Self { mode, folder, server: Provenance::new(server) }
    }

    pub async fn decide(&self, case: &Case, stage: Result<CaseWorld, Error>) -> CaseResult {
        let mut result = CaseResult::new(&case.name);
        result.outcome = match async { self.examine(case, &stage?, &mut result).await }.await {
            Err(error) => {
                result.problems.push(error.to_string());
                Outcome::Error
            }
            Ok(written) if !result.problems.is_empty() => {
                result.problems.extend(written.then(|| "its references were written all the same".to_owned()));
                Outcome::Failed
            }
            Ok(true) => Outcome::Updated,
            Ok(false) => Outcome::Passed,
        };
        result
    }

    /// Returns whether a reference was written.
    async fn examine(&self, case: &Case, stage: &CaseWorld, result: &mut CaseResult) -> Result<bool, Error> {
        let reference = Reference::new(&self.folder, &case.name);
        if !case.outputs.is_empty() {
            reference.check_format()?;
        }
        let (camera, chosen) = self.camera(case, stage, &reference).await?;
        let bare = case.view_from(camera);
        // Ids cost a second pass over the geometry, so a plain check draws them only once a picture has failed.
        let with_ids = !case.outputs.is_empty() && (self.mode == Mode::Update || case.expect.is_blank());
        let mut outputs = case.outputs.clone();
        outputs.extend(with_ids.then_some(Output::Id));
        let view = outputs.iter().fold(bare.clone(), |view, output| view.output(output.kind()));
        let view = if case.expect.names_entities() { view.list_drawn() } else { view };
        let frame = stage.draw(case, &view).await?;
        result.problems = case.expect.unmet(stage, &view, &frame).await?;

        if with_ids && let Some(problem) = blankness(case, &frame)? {
            result.problems.push(problem);
            if self.mode == Mode::Update {
                return Ok(false);
            }
        }
        if self.mode == Mode::Check {
            result.problems.extend(lost_camera(case, &reference));
            return self.check(case, stage, bare, frame, result).await.map(|()| false);
        }
        let provenance = self.server.of_picture(frame.ids(), chosen);
        blocking(move || update(&reference, &Vec::from_iter(outputs), &frame, &provenance)).await
    }

    /// A check looks through the automatic camera that was approved, so a model that has moved or grown differs.
    async fn camera(
        &self,
        case: &Case,
        stage: &CaseWorld,
        reference: &Reference,
    ) -> Result<(Camera, Option<ChosenCamera>), Error> {
        let approved = match (&case.pose, self.mode) {
            (Pose::Given(camera), _) => return Ok((camera.clone(), None)),
            (Pose::Node(name), _) => return Ok((Camera::entity(stage.resolve(name).await?), None)),
            (Pose::Automatic, Mode::Check) => reference.provenance()?.and_then(|provenance| provenance.camera),
            (Pose::Automatic, Mode::Update) => None,
        };
        let chosen = match approved {
            Some(chosen) => chosen,
            None => stage.world.viewpoint(case.aspect()).await?.into(),
        };
        Ok((chosen.into(), Some(chosen)))
    }

    async fn check(
        &self,
        case: &Case,
        stage: &CaseWorld,
        bare: View,
        frame: Frame,
        result: &mut CaseResult,
    ) -> Result<(), Error> {
        let reference = Reference::new(&self.folder, &case.name);
        let (outputs, compared) = (case.outputs.clone(), reference.clone());
        let find = move || {
            let (mut differences, mut unreadable) = (Vec::new(), Ok(()));
            for output in outputs {
                match Difference::find(output, &compared, &frame) {
                    Ok(found) => differences.extend(found),
                    Err(error) => unreadable = unreadable.and(Err(error)),
                }
            }
            Ok((differences, unreadable))
        };
        // A reference that cannot be read is told last, so that it hides no other output's failure.
        let (mut differences, unreadable) = blocking(find).await?;
        for score in differences.iter().filter_map(Difference::score) {
            result.score.mean = result.score.mean.max(score.mean);
            result.score.region = result.score.region.max(score.region);
        }
        let limit = case.tolerance.limit();
        differences.retain(|difference| difference.score().is_none_or(|score| score.exceeds(limit)));
        if differences.is_empty() {
            return unreadable;
        }
        let ids = stage.draw(case, &bare.ids()).await?;
        let (server, mut explained) = (self.server.clone(), result.clone());
        let explain = move || {
            let stored = ReferenceIds::of(&reference);
            for difference in differences {
                difference.explain(limit, &reference, &stored, &server, &ids, &mut explained)?;
            }
            explained
                .problems
                .extend(stored.unreadable.iter().map(|error| format!("what vanished is not known: {error}")));
            Ok(explained)
        };
        *result = blocking(explain).await?;
        unreadable
    }
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T, Error> + Send + 'static) -> Result<T, Error> {
    tokio::task::spawn_blocking(work).await.map_err(Error::new)?
}

/// The problem, if a picture has lost the file with its camera. A new camera would follow a model that has moved.
fn lost_camera(case: &Case, reference: &Reference) -> Option<String> {
    let path = reference.provenance_path();
    let has_picture = || case.outputs.iter().any(|&output| reference.picture_path(output).exists());
    (matches!(case.pose, Pose::Automatic) && !path.exists() && has_picture()).then(|| {
        format!("there is no {}, which holds the reference's camera; restore it, or update the case", path.display())
    })
}

/// The problem, if a frame with ids is blank and should not be, or the other way round.
fn blankness(case: &Case, frame: &Frame) -> Result<Option<String>, Error> {
    let mut is_flat = true;
    for output in &case.outputs {
        let picture = output.picture(frame)?;
        is_flat &= picture.pixels().all(|pixel| pixel == picture.get_pixel(0, 0));
    }
    let why = match (frame.ids().is_empty(), is_flat) {
        (true, _) => Some("nothing is in view"),
        (_, true) => Some("it is all one colour"),
        _ => None,
    };
    Ok(match (why, case.expect.is_blank()) {
        (Some(why), false) => {
            Some(format!("the picture is blank ({why}), so it is not stored; if that is meant, set `expect.blank`"))
        }
        (None, true) => Some("the picture should be blank, but shows something".to_owned()),
        _ => None,
    })
}

/// Returns whether anything changed. Equal pictures are left alone, so version control sees no change.
fn update(reference: &Reference, outputs: &[Output], frame: &Frame, provenance: &Provenance) -> Result<bool, Error> {
    if outputs.is_empty() {
        return Ok(false);
    }
    let stored = reference.provenance().ok().flatten();
    let mut changed = stored.as_ref().and_then(|stored| stored.camera) != provenance.camera;
    for &output in outputs {
        let picture = output.picture(frame)?;
        if !reference.picture(output).is_ok_and(|old| old.as_ref() == Some(&picture)) {
            reference.write_picture(output, &picture)?;
            changed = true;
        }
    }
    if changed || stored.is_none() {
        reference.write_provenance(provenance)?;
    }
    Ok(changed)
}
