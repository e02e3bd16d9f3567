//! The HTTP API. Nothing outside this module knows axum.

mod access;
mod connections;
mod error;
mod events;
mod gzip;
mod metrics;
mod query;
mod stream;

use std::io;
use std::sync::Arc;

use anyhow::anyhow;
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::Response;
use axum::routing::{get, post};
use axum::{Json, Router};
use error::ApiError;
use serde_json::json;

use crate::config::ServerSettings;
use crate::formats::sources::{SourceList, SourceStatus};
use crate::snapshot::{Board, Snapshot};
use crate::untrusted;

/// With more series than this, merging and rendering take long enough to hold up other requests.
const INLINE_SERIES: usize = 5000;

pub fn bind(address: &str) -> anyhow::Result<std::net::TcpListener> {
    std::net::TcpListener::bind(address).map_err(|error| {
        let fix = match error.kind() {
            io::ErrorKind::AddrInUse => "stop the program that has the port, or choose another",
            io::ErrorKind::PermissionDenied => "choose a port above 1023",
            _ => "choose an address of this machine",
        };
        anyhow!("cannot listen on {address}: {error}; {fix} with --listen")
    })
}

/// Finds at the start what would otherwise fail each request.
pub fn check(settings: &ServerSettings) -> anyhow::Result<()> {
    let token = settings.write_token_file.as_deref().map(crate::credentials::read_secret);
    token.transpose().map(drop).map_err(|why| anyhow!("server.write-token-file: {why}"))
}

pub async fn serve(
    listener: std::net::TcpListener,
    settings: ServerSettings,
    board: Arc<Board>,
) -> io::Result<()> {
    listener.set_nonblocking(true)?;
    let listener = tokio::net::TcpListener::from_std(listener)?;
    let wrong_method = |right: &'static str| {
        async move || {
            ApiError::new(StatusCode::METHOD_NOT_ALLOWED, format!("this route takes {right}"))
        }
    };
    let events = post(events::post).fallback(wrong_method("POST"));
    let routes = Router::new()
        .route("/metrics", get(metrics::text))
        .route("/v1/snapshot", get(metrics::json))
        .route("/v1/sources", get(sources))
        .route("/v1/sources/{name}", get(source))
        .route("/healthz", get(async || Json(json!({"status": "ok"}))))
        .route("/readyz", get(ready))
        .method_not_allowed_fallback(wrong_method("GET"))
        .route(
            "/v1/sources/{name}/events",
            events.with_state((board.clone(), Arc::new(settings.clone()))),
        )
        .fallback(no_route)
        .with_state(board);
    connections::accept(listener, &settings, routes).await
}

async fn sources(
    State(board): State<Arc<Board>>,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    let (config_error, encoding) = (board.config_error(), gzip::Encoding::accepted(&headers));
    let body = with_snapshot(board, move |snapshot| {
        serde_json::to_vec(&SourceList::new(snapshot, config_error))
            .map(|json| encoding.encode(json))
    });
    Ok(encoding.reply(crate::formats::json::CONTENT_TYPE, body.await?.map_err(ApiError::internal)?))
}

async fn source(
    State(board): State<Arc<Board>>,
    name: Result<Path<String>, PathRejection>,
) -> Result<Json<SourceStatus>, ApiError> {
    let Path(name) = name?;
    let missing = ApiError::no_source(&name);
    let status = with_snapshot(board, move |snapshot| {
        snapshot.sources.iter().find(|source| source.state.name() == name).map(SourceStatus::new)
    });
    status.await?.map(Json).ok_or(missing)
}

async fn ready(State(board): State<Arc<Board>>) -> Result<Json<serde_json::Value>, ApiError> {
    match board.is_ready() {
        true => Ok(Json(json!({"status": "ready"}))),
        false => Err(ApiError::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "some sources are still starting; /v1/sources shows which",
        )),
    }
}

async fn no_route(uri: Uri) -> ApiError {
    let routes =
        "/metrics, /v1/snapshot, /v1/sources, /v1/sources/NAME/events, /healthz and /readyz";
    ApiError::new(
        StatusCode::NOT_FOUND,
        format!("there is no {}; the routes are {routes}", untrusted::name(uri.path())),
    )
}

async fn with_snapshot<T: Send + 'static>(
    board: Arc<Board>,
    work: impl FnOnce(&Snapshot) -> T + Send + 'static,
) -> Result<T, ApiError> {
    if board.weight() <= INLINE_SERIES {
        return Ok(work(&board.snapshot()));
    }
    tokio::task::spawn_blocking(move || work(&board.snapshot())).await.map_err(ApiError::internal)
}
