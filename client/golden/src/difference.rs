//! An output that fails against its reference, and how to tell a person of it.

use image::RgbaImage;
use oriel_client::Frame;

use crate::{
    CaseResult, Error, Score,
    blame::{Blame, Owners, blame},
    compare::ErrorMap,
    picture::Output,
    reference::{Provenance, Reference},
    report::Evidence,
};

/// How many entities a message names. The HTML report has more.
const NAMED: usize = 5;

/// The stored id picture and its entities. What cannot be read of them is left out of a failure's message.
pub(crate) struct ReferenceIds {
    made_by: Option<Provenance>,
    ids: Option<RgbaImage>,
    pub unreadable: Vec<Error>,
}

impl ReferenceIds {
    pub fn of(reference: &Reference) -> Self {
        let mut unreadable = Vec::new();
        let made_by = reference.provenance().map_err(|error| unreadable.push(error)).ok().flatten();
        let ids = reference.picture(Output::Id).map_err(|error| unreadable.push(error)).ok().flatten();
        Self { made_by, ids, unreadable }
    }
}

pub(crate) struct Difference {
    output: Output,
    expected: Option<RgbaImage>,
    actual: RgbaImage,
    /// There are none without a reference of the same size.
    errors: Option<(Score, ErrorMap)>,
}

impl Difference {
    /// Compares one output with its reference. Equal pictures have no difference.
    pub fn find(output: Output, reference: &Reference, frame: &Frame) -> Result<Option<Self>, Error> {
        let (expected, actual) = (reference.picture(output)?, output.picture(frame)?);
        if expected.as_ref() == Some(&actual) {
            return Ok(None);
        }
        let comparable = expected.as_ref().filter(|expected| expected.dimensions() == actual.dimensions());
        let errors = comparable.map(|expected| ErrorMap::new(output, expected, &actual));
        Ok(Some(Self { output, expected, actual, errors: errors.map(|errors| (errors.score(), errors)) }))
    }

    pub fn score(&self) -> Option<Score> {
        self.errors.as_ref().map(|&(score, _)| score)
    }

    /// Adds its problem and its pictures to a result. The frame has the ids of the same view.
    pub fn explain(
        &self,
        limit: Score,
        reference: &Reference,
        stored: &ReferenceIds,
        server: &Provenance,
        ids: &Frame,
        result: &mut CaseResult,
    ) -> Result<(), Error> {
        let Self { output, expected, actual, errors } = self;
        let mut evidence = Evidence::new(*output, expected.as_ref(), actual, stored.made_by.as_ref(), server)?;
        result.problems.push(match (expected, errors) {
            (None, _) => format!("there is no reference {}", reference.picture_path(*output).display()),
            (Some(expected), None) => {
                let size = |picture: &RgbaImage| format!("{}x{}", picture.width(), picture.height());
                format!("{output} is {}, but its reference is {}", size(actual), size(expected))
            }
            (Some(expected), &Some((score, ref errors))) => {
                // FLIP blurs, so a pixel must also differ itself to count against its owner.
                let floor = score.region / 4.0;
                let differing = expected.pixels().zip(actual.pixels()).zip(&errors.errors).enumerate();
                let changed = differing.filter(|(_, ((a, b), error))| a != b && **error >= floor).map(|(at, _)| at);
                let blamed = owners_of(changed, stored, ids)?;
                result.entities.extend(blamed.iter().map(|blame| blame.entity.clone()));
                let problem = describe(*output, score, limit, &blamed);
                evidence = evidence.with_errors(errors, score, limit, blamed)?;
                problem
            }
        });
        result.evidence.push(evidence);
        Ok(())
    }
}

fn owners_of(pixels: impl Iterator<Item = usize>, stored: &ReferenceIds, frame: &Frame) -> Result<Vec<Blame>, Error> {
    let now = Output::Id.picture(frame)?;
    let before = stored.ids.as_ref().filter(|before| before.dimensions() == now.dimensions());
    let before = before.zip(stored.made_by.as_ref()).map(|(picture, made_by)| Owners::new(picture, &made_by.entities));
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
