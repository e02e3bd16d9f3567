//! `/metrics`, `/v1/snapshot` and `/v1/search`.

use std::sync::Arc;

use axum::Extension;
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};

use super::capacity::Whole;
use super::gzip::Encoding;
use super::query::{self, FilterQuery, SearchQuery};
use super::rendering::{Queue, Renderer};
use super::{ApiError, sections};
use crate::export::formats::{Format, json, search};
use crate::snapshot::{Filter, Snapshot};

/// Every series, in Prometheus's text format 0.0.4
#[utoipa::path(get, path = "/metrics", operation_id = "metrics", params(FilterQuery), responses(
    (status = OK, description = "With the host's own", body = String, content_type = "text/plain"),
))]
pub async fn text(
    State(renderer): State<Arc<Renderer>>,
    request: Request,
) -> Result<Response, ApiError> {
    read(&renderer, request, Format::Text).await
}

/// Every source's latest report
#[utoipa::path(get, path = "/v1/snapshot", params(FilterQuery), responses(
    (status = OK, description = "The sources, in name order", body = json::Reports),
))]
pub async fn snapshot(
    State(renderer): State<Arc<Renderer>>,
    request: Request,
) -> Result<Response, ApiError> {
    read(&renderer, request, Format::Json).await
}

/// The first few metrics that match some words or a selector
#[utoipa::path(get, path = "/v1/search", params(SearchQuery), responses(
    (status = OK, description = "In the order of `sort`, or of their names", body = search::Found),
))]
pub async fn search(
    State(renderer): State<Arc<Renderer>>,
    request: Request,
) -> Result<Response, ApiError> {
    let SearchQuery { q, sort, limit } = query::search(request.uri())?;
    let encoding = Encoding::accepted(request.headers());
    renderer.dispatcher.refresh(&Filter::default()).await;
    let body = renderer.render(Queue::Selection, move |snapshot| {
        let found = search::find(snapshot, &q.parse()?, sort, limit)?;
        Ok(encoding.encode_to_fit(json::to_bytes(&found)))
    });
    Ok(encoding.reply(json::CONTENT_TYPE, body.await?.map_err(query::bad_request)?))
}

async fn read(renderer: &Renderer, request: Request, format: Format) -> Result<Response, ApiError> {
    let encoding = Encoding::accepted(request.headers());
    let content_type = format.content_type();
    let query = FilterQuery::parse(request.uri())?;
    renderer.dispatcher.refresh(&query.sources_only()).await;

    let render = move |snapshot: &Snapshot, filter: &Filter| {
        encoding.encode_to_fit(format.render(snapshot, filter))
    };
    if query.is_empty() {
        let whole = move |snapshot: &Snapshot| match format {
            Format::Text => sections::render(snapshot, encoding),
            Format::Json => render(snapshot, &Filter::default()),
        };
        let body = renderer.render_whole((format, encoding), whole).await?;
        return Ok((Extension(Whole), encoding.reply(content_type, body)).into_response());
    }
    // Compiled globs can be large, so a request that waits holds only their text.
    let selection =
        move |snapshot: &Snapshot| query.compile().map(|filter| render(snapshot, &filter));
    let body = renderer.render(Queue::Selection, selection).await??;
    Ok(encoding.reply(content_type, body))
}
