//! The HTTP API. Nothing outside this module knows axum.

mod access;
mod connections;
mod error;
mod events;
mod gzip;
mod health;
mod metrics;
mod openapi;
mod page;
mod query;
mod sources;
mod stream;
mod transport;

use std::io;
use std::sync::Arc;

use anyhow::{Context, anyhow};
use axum::http::{StatusCode, Uri};
use axum::routing::{get, post};
use axum::{Router, middleware};
use error::ApiError;

use crate::config::ServerSettings;
use crate::net::credentials::read_tokens;
use crate::net::tls;
use crate::snapshot::{Board, Snapshot};
use crate::text::untrusted;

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

pub struct Server {
    settings: Arc<ServerSettings>,
    tls: Option<Arc<tls::Server>>,
}

impl Server {
    /// Finds at the start what would otherwise fail each request.
    pub fn new(settings: &ServerSettings) -> anyhow::Result<Self> {
        let tokens = |key: &str, file: &Option<_>| {
            let tokens = file.as_deref().map(read_tokens).transpose().map_err(anyhow::Error::msg);
            tokens.map(Option::unwrap_or_default).with_context(|| format!("server.{key}"))
        };
        let readers = tokens("read-token-file", &settings.read_token_file)?;
        let writers = tokens("write-token-file", &settings.write_token_file)?;
        if readers.iter().any(|token| writers.contains(token)) {
            tracing::warn!("the read token is the write token too; give each its own");
        }
        let tls = settings.tls().map(tls::Server::new).transpose();
        let tls = tls.map_err(|why| anyhow!("server: {why}"))?.map(Arc::new);
        Ok(Self { settings: Arc::new(settings.clone()), tls })
    }

    pub fn scheme(&self) -> &'static str {
        if self.tls.is_some() { "https" } else { "http" }
    }

    pub async fn serve(self, listener: std::net::TcpListener, board: Arc<Board>) -> io::Result<()> {
        if let Some(exposure) = access::exposure(listener.local_addr()?, &self.settings) {
            tracing::warn!("{exposure}");
        }
        if let Some(tls) = &self.tls {
            tokio::spawn(transport::report_on_files(tls.clone(), board.clone()));
        }
        listener.set_nonblocking(true)?;
        let listener = tokio::net::TcpListener::from_std(listener)?;
        connections::accept(listener, routes(&self.settings, board), self).await
    }
}

/// Each is also listed in [`openapi`].
fn routes(settings: &Arc<ServerSettings>, board: Arc<Board>) -> Router {
    let wrong_method = |right: &'static str| {
        async move || {
            ApiError::new(StatusCode::METHOD_NOT_ALLOWED, format!("this route takes {right}"))
        }
    };
    let for_readers = Router::new()
        .route("/", get(page::page))
        .route("/openapi.json", get(openapi::description))
        .route("/metrics", get(metrics::text))
        .route("/v1/snapshot", get(metrics::snapshot))
        .route("/v1/search", get(metrics::search))
        .route("/v1/sources", get(sources::sources))
        .route("/v1/sources/{name}", get(sources::source))
        .fallback(no_route)
        .layer(middleware::from_fn_with_state(settings.clone(), access::admit_readers));
    let for_writers = post(events::post).fallback(wrong_method("POST"));
    for_readers
        .route("/healthz", get(health::alive))
        .route("/readyz", get(health::ready))
        .method_not_allowed_fallback(wrong_method("GET"))
        .route(
            "/v1/sources/{name}/events",
            for_writers.with_state((board.clone(), settings.clone())),
        )
        .with_state(board)
}

async fn no_route(uri: Uri) -> ApiError {
    let path = untrusted::name(uri.path());
    let why = format!("there is no {path}; try /metrics, or /openapi.json for all the routes");
    ApiError::new(StatusCode::NOT_FOUND, why)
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
