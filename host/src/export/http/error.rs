use axum::Json;
use axum::extract::rejection::PathRejection;
use axum::http::{HeaderName, HeaderValue, StatusCode};
use axum::response::{AppendHeaders, IntoResponse, Response};

use crate::model::text::untrusted;

/// Every error is JSON with an `error` text.
pub struct ApiError {
    pub status: StatusCode,
    message: String,
    header: Option<(HeaderName, HeaderValue)>,
}

#[derive(serde::Serialize, utoipa::ToSchema)]
pub struct ErrorReply {
    /// The cause, and the fix.
    error: String,
}

impl ApiError {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into(), header: None }
    }

    pub fn with_header(self, name: HeaderName, value: HeaderValue) -> Self {
        Self { header: Some((name, value)), ..self }
    }

    pub fn internal(error: impl std::fmt::Display) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, format!("a fault in gaugebox: {error}"))
    }

    pub fn no_source(name: &str) -> Self {
        let name = untrusted::name(name);
        Self::new(
            StatusCode::NOT_FOUND,
            format!("there is no source `{name}`; /v1/sources lists them"),
        )
    }
}

impl From<PathRejection> for ApiError {
    fn from(rejection: PathRejection) -> Self {
        Self::new(StatusCode::BAD_REQUEST, rejection.body_text())
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let body = Json(ErrorReply { error: self.message });
        (self.status, AppendHeaders(self.header), body).into_response()
    }
}
