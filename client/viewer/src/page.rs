//! The files of the page, which are part of the binary.

use std::sync::LazyLock;

use axum::extract::Path;
use axum::http::StatusCode;
use axum::http::header::{CONTENT_SECURITY_POLICY, CONTENT_TYPE};
use axum::response::{Html, IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, Engine};
use include_dir::{Dir, include_dir};
use sha2::{Digest, Sha256};

static FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/page");
const INDEX: &str = include_str!("../page/index.html");

/// Nothing may come from elsewhere. Browsers take an import map only inline, so that one script is allowed by its hash.
static POLICY: LazyLock<String> = LazyLock::new(|| {
    let import_map =
        INDEX.split_once(r#"<script type="importmap">"#).and_then(|(_, rest)| rest.split_once("</script>"));
    // Browsers hash the text as parsed, in which every line ends with a line feed alone.
    let import_map = import_map.expect("the page has an import map").0.replace("\r\n", "\n");
    let hash = BASE64_STANDARD.encode(Sha256::digest(import_map));
    format!(
        "default-src 'self'; script-src 'self' 'sha256-{hash}'; img-src 'self' data:; base-uri 'none'; \
         form-action 'none'; frame-ancestors 'none'"
    )
});

pub(crate) async fn index() -> impl IntoResponse {
    ([(CONTENT_SECURITY_POLICY, POLICY.as_str())], Html(INDEX))
}

pub(crate) async fn file(Path(path): Path<String>) -> Response {
    let Some(file) = FILES.get_file(&path) else { return StatusCode::NOT_FOUND.into_response() };
    let content_type = match path.rsplit('.').next() {
        Some("js" | "mjs") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/plain; charset=utf-8",
    };
    ([(CONTENT_TYPE, content_type)], file.contents()).into_response()
}
