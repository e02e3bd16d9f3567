//! `/metrics`, `/v1/snapshot` and `/v1/search`.

use std::sync::{Arc, OnceLock};

use axum::extract::{Request, State};
use axum::response::Response;
use bytes::Bytes;

use super::gzip::Encoding;
use super::query::{self, FilterQuery, SearchQuery};
use super::{ApiError, with_snapshot};
use crate::formats::{json, search, text};
use crate::snapshot::{Board, Filter, Snapshot};

#[derive(Clone, Copy)]
enum Format {
    Text,
    Json,
}

impl Format {
    fn render(self, snapshot: &Snapshot, filter: &Filter) -> Vec<u8> {
        match self {
            Self::Text => text::render(snapshot, filter),
            Self::Json => json::render(snapshot, filter),
        }
    }

    /// Where a snapshot keeps its whole reply.
    fn reply(self, snapshot: &Snapshot, encoding: Encoding) -> &OnceLock<Bytes> {
        &snapshot.replies[2 * self as usize + encoding as usize]
    }
}

/// Every series, in Prometheus's text format 0.0.4
#[utoipa::path(get, path = "/metrics", operation_id = "metrics", params(FilterQuery), responses(
    (status = OK, description = "With the host's own", body = String, content_type = "text/plain"),
))]
pub async fn text(State(board): State<Arc<Board>>, request: Request) -> Result<Response, ApiError> {
    read(board, request, Format::Text, text::CONTENT_TYPE).await
}

/// Every source's latest report
#[utoipa::path(get, path = "/v1/snapshot", params(FilterQuery), responses(
    (status = OK, description = "The sources, in name order", body = json::Reports),
))]
pub async fn snapshot(
    State(board): State<Arc<Board>>,
    request: Request,
) -> Result<Response, ApiError> {
    read(board, request, Format::Json, json::CONTENT_TYPE).await
}

/// The first few metrics that match some words
#[utoipa::path(get, path = "/v1/search", params(SearchQuery), responses(
    (status = OK, description = "In the order of their names", body = search::Found),
))]
pub async fn search(
    State(board): State<Arc<Board>>,
    request: Request,
) -> Result<Response, ApiError> {
    let SearchQuery { q, limit } = query::search(request.uri())?;
    let encoding = Encoding::accepted(request.headers());
    board.refresh(&Filter::default()).await;
    let body = with_snapshot(board, move |snapshot| {
        encoding.encode(json::to_bytes(&search::find(snapshot, &q, limit)))
    });
    Ok(encoding.reply(json::CONTENT_TYPE, body.await?))
}

async fn read(
    board: Arc<Board>,
    request: Request,
    format: Format,
    content_type: &'static str,
) -> Result<Response, ApiError> {
    let (filter, encoding) = (query::filter(request.uri())?, Encoding::accepted(request.headers()));
    board.refresh(&filter).await;

    let merged = board.merged().filter(|_| filter.is_empty());
    if let Some(body) = merged.and_then(|snapshot| format.reply(&snapshot, encoding).get().cloned())
    {
        return Ok(encoding.reply(content_type, body));
    }
    let body = with_snapshot(board, move |snapshot| {
        let render = || encoding.encode(format.render(snapshot, &filter));
        if filter.is_empty() {
            format.reply(snapshot, encoding).get_or_init(render).clone()
        } else {
            render()
        }
    });
    Ok(encoding.reply(content_type, body.await?))
}
