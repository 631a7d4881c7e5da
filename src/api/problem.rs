//! Errors, as RFC 9457 problem details.

use axum::Json;
use axum::http::header::{CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde::Serialize;

use crate::crop::Refusal;
use crate::pipeline::Rejection;

pub const PROBLEM_JSON: &str = "application/problem+json";

/// Why a request failed.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Problem {
    /// Always `about:blank`. `reason` tells problems apart.
    r#type: &'static str,
    /// The name of the HTTP status.
    title: &'static str,
    /// The HTTP status.
    pub status: u16,
    /// For programs: a stable word, such as `unknown_camera`.
    pub reason: &'static str,
    /// For people: what was wrong, and what to do.
    pub detail: String,
}

impl Problem {
    pub fn new(status: StatusCode, reason: &'static str, detail: impl ToString) -> Self {
        Self {
            r#type: "about:blank",
            title: status.canonical_reason().unwrap_or_default(),
            status: status.as_u16(),
            reason,
            detail: detail.to_string(),
        }
    }

    pub fn bad_request(detail: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "bad_request", detail)
    }

    pub fn unavailable(detail: impl ToString) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "unavailable", detail)
    }

    pub async fn no_route() -> Self {
        let detail = "there is no such route; /v1/openapi.json lists them";
        Self::new(StatusCode::NOT_FOUND, "unknown_route", detail)
    }

    pub async fn wrong_method(method: Method) -> Self {
        let detail = format!("this route does not take {method}; the Allow header says what does");
        Self::new(StatusCode::METHOD_NOT_ALLOWED, "wrong_method", detail)
    }
}

impl From<Rejection> for Problem {
    fn from(rejection: Rejection) -> Self {
        let status = match &rejection {
            Rejection::UnknownCamera { .. } => StatusCode::NOT_FOUND,
            Rejection::Conflict { .. } => StatusCode::CONFLICT,
            Rejection::Busy => StatusCode::TOO_MANY_REQUESTS,
            _ if rejection.is_temporary() => StatusCode::SERVICE_UNAVAILABLE,
            Rejection::Crop(Refusal::TooManyBytes { .. }) => StatusCode::PAYLOAD_TOO_LARGE,
            Rejection::Crop(Refusal::NotAnImage { .. }) => StatusCode::UNSUPPORTED_MEDIA_TYPE,
            Rejection::Internal { .. } => StatusCode::INTERNAL_SERVER_ERROR,
            _ => StatusCode::UNPROCESSABLE_ENTITY,
        };
        Self::new(status, rejection.reason(), rejection)
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let mut response = (status, [(CONTENT_TYPE, PROBLEM_JSON)], Json(self)).into_response();
        let (name, value) = match status {
            StatusCode::UNAUTHORIZED => (WWW_AUTHENTICATE, "Bearer realm=\"reidd\""),
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => (RETRY_AFTER, "1"),
            _ => return response,
        };
        (response.headers_mut()).insert(name, HeaderValue::from_static(value));
        response
    }
}
