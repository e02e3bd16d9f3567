//! `/metrics` and `/v1/snapshot`.

use std::sync::{Arc, OnceLock};

use axum::extract::{Request, State};
use axum::response::Response;
use bytes::Bytes;

use super::gzip::Encoding;
use super::{ApiError, query, with_snapshot};
use crate::formats::{json, text};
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

pub async fn text(State(board): State<Arc<Board>>, request: Request) -> Result<Response, ApiError> {
    read(board, request, Format::Text, text::CONTENT_TYPE).await
}

pub async fn json(State(board): State<Arc<Board>>, request: Request) -> Result<Response, ApiError> {
    read(board, request, Format::Json, json::CONTENT_TYPE).await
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
