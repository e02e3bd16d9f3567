//! The two routes that anyone may ask.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;

use super::error::{ApiError, ErrorReply};
use crate::snapshot::Registry;

#[derive(serde::Serialize, utoipa::ToSchema)]
pub struct Health {
    status: &'static str,
}

/// Whether the process is alive
#[utoipa::path(get, path = "/healthz", operation_id = "healthz", security(()), responses(
    (status = OK, description = "It is", body = Health),
))]
pub async fn alive() -> Json<Health> {
    Json(Health { status: "ok" })
}

/// Whether every source has been tried once
#[utoipa::path(get, path = "/readyz", operation_id = "readyz", security(()), responses(
    (status = OK, description = "All have", body = Health),
    (status = SERVICE_UNAVAILABLE, description = "Some are still starting", body = ErrorReply),
))]
pub async fn ready(State(registry): State<Arc<Registry>>) -> Result<Json<Health>, ApiError> {
    match registry.is_ready() {
        true => Ok(Json(Health { status: "ready" })),
        false => Err(ApiError::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "some sources are still starting; /v1/sources shows which",
        )),
    }
}
