//! Whole files, to and from the page.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{RawQuery, State};
use axum::http::StatusCode;
use axum::response::IntoResponse;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use crate::subject::Subject;

/// Browsers refuse very long headers.
const WARNING_CHARACTERS: usize = 1000;

type Refusal = (StatusCode, String);

fn refusal(error: impl ToString) -> Refusal {
    (StatusCode::BAD_GATEWAY, error.to_string())
}

/// Stores a file as a blob, and answers with the blob's name.
pub(crate) async fn upload(State(subject): State<Arc<Subject>>, bytes: Bytes) -> Result<String, Refusal> {
    Ok(subject.world.upload(bytes).await.map_err(refusal)?.to_string())
}

/// Exports the world, or the version that the query string names. A header has what was left out.
pub(crate) async fn download(
    State(subject): State<Arc<Subject>>,
    RawQuery(version): RawQuery,
) -> Result<impl IntoResponse, Refusal> {
    let world = subject.current_world().await.map_err(refusal)?;
    let shown = version.map_or_else(|| world.clone(), |name| world.version(&name));
    let glb = oriel_export::world(&shown).await.map_err(refusal)?;
    let warnings: String = glb.warnings.join("\n").chars().take(WARNING_CHARACTERS).collect();
    Ok(([("oriel-warnings", utf8_percent_encode(&warnings, NON_ALPHANUMERIC).to_string())], glb.bytes))
}
