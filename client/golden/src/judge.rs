//! Decides a case from its frame and its references.

use std::{path::PathBuf, time::Instant};

use image::RgbaImage;
use oriel_client::{Frame, v1};

use crate::{
    CaseResult, Error, Outcome, Score,
    blame::{Blame, Owners, blame},
    case::Case,
    compare::ErrorMap,
    picture::Output,
    reference::{Provenance, Reference},
    report::Evidence,
    stage::Shot,
};

/// How many entities a message names. The HTML report has more.
const NAMED: usize = 5;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mode {
    Check,
    Update,
}

#[derive(Clone)]
pub(crate) struct Judge {
    pub mode: Mode,
    folder: PathBuf,
    server: Provenance,
}

impl Judge {
    pub fn new(mode: Mode, folder: PathBuf, server: v1::GetServerInfoResponse) -> Self {
        Self { mode, folder, server: Provenance::new(server) }
    }

    pub async fn is_equal(&self, case: &Case, frame: &Frame) -> Result<bool, Error> {
        let (folder, name, outputs, frame) =
            (self.folder.clone(), case.name.clone(), case.outputs.clone(), frame.clone());
        let compare = move || {
            let reference = Reference::new(&folder, &name);
            outputs.iter().try_fold(true, |so_far, &output| {
                Ok(so_far && reference.picture(output)? == Some(output.picture(&frame)?))
            })
        };
        tokio::task::spawn_blocking(compare).await.map_err(Error::new)?
    }

    /// This blocks.
    pub fn decide(&self, case: &Case, shot: Result<Shot, Error>, started: Instant) -> CaseResult {
        let mut result = CaseResult::new(&case.name);
        let reference = Reference::new(&self.folder, &case.name);
        let written = shot.and_then(|Shot { frame, unmet, is_equal }| {
            result.problems = unmet;
            if self.mode == Mode::Update {
                return self.update(case, &reference, &frame);
            }
            if !is_equal {
                case.outputs
                    .iter()
                    .try_for_each(|&output| self.check(case, &reference, &frame, output, &mut result))?;
            }
            Ok(false)
        });
        result.outcome = match written {
            Err(error) => {
                result.problems.push(error.to_string());
                Outcome::Error
            }
            Ok(_) if !result.problems.is_empty() => Outcome::Failed,
            Ok(true) => Outcome::Updated,
            Ok(false) => Outcome::Passed,
        };
        result.time = started.elapsed();
        result
    }

    /// Returns whether anything was written. Equal pictures are left alone, so version control sees no change.
    fn update(&self, case: &Case, reference: &Reference<'_>, frame: &Frame) -> Result<bool, Error> {
        let ids = (!case.outputs.is_empty() && !case.outputs.contains(&Output::Id)).then_some(&Output::Id);
        let mut written = false;
        for &output in case.outputs.iter().chain(ids) {
            let picture = output.picture(frame)?;
            if !reference.picture(output).is_ok_and(|old| old.as_ref() == Some(&picture)) {
                reference.write_picture(output, &picture)?;
                written = true;
            }
        }
        if written || !case.outputs.is_empty() && !matches!(reference.provenance(), Ok(Some(_))) {
            reference.write_provenance(&self.server.with_entities(frame.ids()))?;
        }
        Ok(written)
    }

    fn check(
        &self,
        case: &Case,
        reference: &Reference<'_>,
        frame: &Frame,
        output: Output,
        result: &mut CaseResult,
    ) -> Result<(), Error> {
        let (expected, actual) = (reference.picture(output)?, output.picture(frame)?);
        if expected.as_ref() == Some(&actual) {
            return Ok(());
        }
        let made_by = reference.provenance()?;
        let evidence = || Evidence::new(output, expected.as_ref(), &actual, made_by.as_ref(), &self.server);
        let (problem, evidence) = match &expected {
            None => {
                let path = reference.picture_path(output);
                (format!("there is no reference {}; `oriel golden update` makes it", path.display()), evidence()?)
            }
            Some(expected) if expected.dimensions() != actual.dimensions() => {
                let size = |picture: &RgbaImage| format!("{}x{}", picture.width(), picture.height());
                (format!("{output} is {}, but its reference is {}", size(&actual), size(expected)), evidence()?)
            }
            Some(expected) => {
                let errors = ErrorMap::new(output, expected, &actual);
                let (score, limit) = (errors.score(), case.tolerance.limit());
                result.score.mean = result.score.mean.max(score.mean);
                result.score.region = result.score.region.max(score.region);
                if !score.exceeds(limit) {
                    return Ok(());
                }
                // FLIP blurs, so a pixel must also differ itself to count against its owner.
                let floor = score.region / 4.0;
                let differing = expected.pixels().zip(actual.pixels()).zip(&errors.errors).enumerate();
                let changed = differing.filter(|(_, ((a, b), error))| a != b && **error >= floor).map(|(at, _)| at);
                let blamed = owners_of(changed, reference, made_by.as_ref(), frame)?;
                result.entities.extend(blamed.iter().map(|blame| blame.entity.clone()));
                (describe(output, score, limit, &blamed), evidence()?.with_errors(&errors, score, limit, blamed)?)
            }
        };
        result.problems.push(problem);
        result.evidence.push(evidence);
        Ok(())
    }
}

fn owners_of(
    pixels: impl Iterator<Item = usize>,
    reference: &Reference<'_>,
    made_by: Option<&Provenance>,
    frame: &Frame,
) -> Result<Vec<Blame>, Error> {
    let now = Output::Id.picture(frame)?;
    let before = reference.picture(Output::Id)?.filter(|before| before.dimensions() == now.dimensions());
    let before = before.as_ref().zip(made_by).map(|(picture, made_by)| Owners::new(picture, &made_by.entities));
    Ok(blame(pixels, before.as_ref(), &Owners::new(&now, frame.ids())))
}

fn describe(output: Output, score: Score, limit: Score, blamed: &[Blame]) -> String {
    let mut owners: Vec<_> = blamed.iter().take(NAMED).map(Blame::to_string).collect();
    owners.extend((blamed.len() > NAMED).then(|| format!("and {} more", blamed.len() - NAMED)));
    format!(
        "{output} differs: mean {:.4} (limit {}), worst region {:.3} (limit {}), in the pixels of {}",
        score.mean,
        limit.mean,
        score.region,
        limit.region,
        if owners.is_empty() { "the background".to_owned() } else { owners.join(", ") },
    )
}
