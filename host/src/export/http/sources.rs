//! `/v1/sources`

use std::sync::Arc;

use axum::Json;
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, State};
use axum::http::HeaderMap;
use axum::response::Response;

use super::error::{ApiError, ErrorReply};
use super::gzip::Encoding;
use super::rendering::{Queue, Renderer};
use crate::export::formats::json;
use crate::export::formats::sources::{SourceList, SourceStatus};

/// How each source and each push is doing
#[utoipa::path(get, path = "/v1/sources", responses(
    (status = OK, description = "The sources, in name order", body = SourceList),
))]
pub async fn sources(
    State(renderer): State<Arc<Renderer>>,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    let encoding = Encoding::accepted(&headers);
    let body = renderer.render(Queue::Status, move |snapshot| {
        encoding.encode_to_fit(json::to_bytes(&SourceList::new(snapshot)))
    });
    Ok(encoding.reply(json::CONTENT_TYPE, body.await?))
}

/// How one source is doing
#[utoipa::path(get, path = "/v1/sources/{name}", params(("name" = String, Path)), responses(
    (status = OK, description = "The source", body = SourceStatus),
    (status = NOT_FOUND, description = "There is no such source", body = ErrorReply),
))]
pub async fn source(
    State(renderer): State<Arc<Renderer>>,
    name: Result<Path<String>, PathRejection>,
) -> Result<Json<SourceStatus>, ApiError> {
    let Path(name) = name?;
    let missing = ApiError::no_source(&name);
    let status = renderer.render(Queue::Status, move |snapshot| {
        snapshot.sources.iter().find(|source| source.state.name() == name).map(SourceStatus::new)
    });
    status.await?.map(Json).ok_or(missing)
}
