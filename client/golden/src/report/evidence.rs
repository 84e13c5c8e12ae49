//! The pictures that a report shows.

use base64::prelude::{BASE64_STANDARD, Engine};
use image::{
    RgbImage, RgbaImage,
    buffer::ConvertBuffer,
    codecs::{jpeg::JpegEncoder, png::CompressionType},
    imageops,
};
use serde::Serialize;

use crate::{
    Error, Score,
    blame::Blame,
    compare::ErrorMap,
    picture::Output,
    reference::{Provenance, png},
};

/// The most entities listed for one picture.
const LISTED: usize = 50;
const THUMBNAIL_SIDE: u32 = 320;

/// What the page shows of one failed output. Pictures are PNG in base 64.
#[derive(Clone, Serialize)]
pub(crate) struct Evidence {
    output: String,
    expected: Option<String>,
    actual: String,
    #[serde(skip)]
    pub(super) thumbnail: String,
    expected_driver: String,
    actual_driver: String,
    measured: Option<ErrorDetails>,
}

#[derive(Clone, Serialize)]
struct ErrorDetails {
    heat_map: String,
    mean: String,
    region: String,
    would_pass: String,
    blamed: Vec<Blame>,
}

fn embed(picture: &RgbaImage) -> Result<String, Error> {
    Ok(BASE64_STANDARD.encode(png(picture, CompressionType::Fast)?))
}

/// A small JPEG in base 64, for the contact sheet.
pub(super) fn thumbnail(picture: &RgbaImage) -> Result<String, Error> {
    let shrink = picture.width().max(picture.height()).div_ceil(THUMBNAIL_SIDE);
    let [width, height] = [picture.width(), picture.height()].map(|side| side.div_ceil(shrink));
    let small: RgbImage = imageops::thumbnail(picture, width, height).convert();
    let mut file = Vec::new();
    small.write_with_encoder(JpegEncoder::new_with_quality(&mut file, 80)).map_err(Error::new)?;
    Ok(BASE64_STANDARD.encode(file))
}

impl Evidence {
    pub fn new(
        output: Output,
        expected: Option<&RgbaImage>,
        actual: &RgbaImage,
        made_by: Option<&Provenance>,
        server: &Provenance,
    ) -> Result<Self, Error> {
        let driver = |by: &Provenance| format!("{}, {}", by.adapter, by.driver);
        Ok(Self {
            output: output.to_string(),
            expected: expected.map(embed).transpose()?,
            actual: embed(actual)?,
            thumbnail: thumbnail(actual)?,
            expected_driver: made_by.map_or_else(|| "driver not recorded".to_owned(), driver),
            actual_driver: driver(server),
            measured: None,
        })
    }

    pub fn with_errors(
        self,
        errors: &ErrorMap,
        score: Score,
        limit: Score,
        mut blamed: Vec<Blame>,
    ) -> Result<Self, Error> {
        blamed.truncate(LISTED);
        let measured = ErrorDetails {
            heat_map: embed(&errors.heat_map())?,
            mean: format!("{:.4} of {}", score.mean, limit.mean),
            region: format!("{:.3} of {}", score.region, limit.region),
            would_pass: score.passing_tolerance(limit),
            blamed,
        };
        Ok(Self { measured: Some(measured), ..self })
    }
}

impl std::fmt::Debug for Evidence {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Evidence").field("output", &self.output).finish_non_exhaustive()
    }
}
