//! Keeping other users and other web sites out. The bridge holds the user's token, and all of them can reach loopback.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{self, HeaderMap, HeaderValue};
use axum::http::{StatusCode, uri::Authority};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use subtle::ConstantTimeEq;

pub(crate) async fn guard(State(secret): State<Arc<str>>, request: Request, next: Next) -> Response {
    if !is_own(request.headers()) {
        return (StatusCode::FORBIDDEN, "The viewer answers only its own page, on localhost.\n").into_response();
    }
    let given = request.uri().path().split('/').nth(1).unwrap_or_default();
    if !bool::from(given.as_bytes().ct_eq(secret.as_bytes())) {
        return (StatusCode::FORBIDDEN, "Open the whole address that `oriel view` printed. It is new in each run.\n")
            .into_response();
    }
    let mut response = next.run(request).await;
    let headers = [
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-cache"),
    ];
    response.headers_mut().extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

/// The host must be a name for loopback, which defeats DNS rebinding. Its port is free, for tunnels.
fn is_own(headers: &HeaderMap) -> bool {
    let host = headers.get(header::HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    let Some(host) = host.filter(|host| matches!(host.host(), "127.0.0.1" | "localhost" | "[::1]")) else {
        return false;
    };
    match headers.get(header::ORIGIN) {
        Some(origin) => *origin == format!("http://{host}"),
        None => !headers.contains_key(header::UPGRADE),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn opens_socket(host: &'static str, origin: Option<&'static str>) -> bool {
        let headers = [(header::HOST, Some(host)), (header::ORIGIN, origin), (header::UPGRADE, Some("websocket"))];
        is_own(
            &headers.into_iter().filter_map(|(name, value)| Some((name, HeaderValue::from_static(value?)))).collect(),
        )
    }

    #[test]
    fn only_the_viewers_own_page_opens_the_socket() {
        assert!(opens_socket("127.0.0.1:8000", Some("http://127.0.0.1:8000")));
        assert!(opens_socket("localhost:9000", Some("http://localhost:9000")));
        for origin in [Some("http://127.0.0.1:8001"), Some("https://site.invalid"), Some("null"), None] {
            assert!(!opens_socket("127.0.0.1:8000", origin), "{origin:?}");
        }
        assert!(!opens_socket("localhost.site.invalid:8000", Some("http://localhost.site.invalid:8000")));
    }
}
