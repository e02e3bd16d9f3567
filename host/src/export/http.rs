//! The HTTP API. Nothing outside this module knows axum.

mod access;
mod capacity;
mod connections;
mod error;
mod events;
pub(super) mod gzip;
mod health;
mod hosts;
mod listener;
mod metrics;
mod openapi;
mod page;
mod query;
mod rendering;
pub(super) mod sections;
mod sources;
mod stream;
mod tokens;
mod transport;

use std::io;
use std::sync::Arc;

use access::Access;
use anyhow::anyhow;
use axum::body::Body;
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::routing::{get, post};
use axum::{Router, middleware};
use capacity::OpenConnections;
use error::ApiError;
use hosts::KnownHosts;
use http_body_util::BodyExt;
pub use listener::bind;
use rendering::Renderer;
use tokio::time::{Instant, timeout_at};

use crate::collect::Dispatcher;
use crate::config::{Config, ServerSettings};
use crate::model::text::untrusted;
use crate::snapshot::Registry;
use crate::sys::tls;

pub struct Server {
    settings: Arc<ServerSettings>,
    access: Arc<Access>,
    hosts: Arc<KnownHosts>,
    tls: Option<Arc<tls::Server>>,
    connections: Arc<OpenConnections>,
}

impl Server {
    /// Finds at the start what would otherwise fail each request.
    pub fn new(config: &Config) -> anyhow::Result<Self> {
        let settings = Arc::new(config.server.clone());
        let access = Arc::new(Access::new(settings.clone())?);
        let hosts = Arc::new(KnownHosts::new(settings.clone(), &config.listen));
        let tls = settings.tls().map(tls::Server::new).transpose();
        let tls = tls.map_err(|why| anyhow!("server: {why}"))?.map(Arc::new);
        Ok(Self { settings, access, hosts, tls, connections: Arc::default() })
    }

    pub fn scheme(&self) -> &'static str {
        if self.tls.is_some() { "https" } else { "http" }
    }

    /// `files_changed` is notified when the certificates may have changed.
    pub async fn serve(
        self,
        listener: std::net::TcpListener,
        registry: Arc<Registry>,
        dispatcher: Arc<Dispatcher>,
        files_changed: Arc<tokio::sync::Notify>,
    ) -> io::Result<()> {
        let address = listener.local_addr()?;
        if let Some(exposure) = access::exposure(address, &self.settings) {
            tracing::warn!("{exposure}");
        }
        if let Some(tls) = &self.tls {
            tokio::spawn(transport::report_on_files(tls.clone(), registry.clone(), files_changed));
        }
        let mut routes = routes(&self, registry, dispatcher);
        // Beyond loopback it has names that it cannot know, and a token keeps web pages out anyway.
        if address.ip().to_canonical().is_loopback() && self.settings.read_token_file.is_none() {
            let hosts = self.hosts.clone();
            routes = routes.layer(middleware::from_fn_with_state(hosts, hosts::refuse_unknown));
        }
        listener.set_nonblocking(true)?;
        let listener = tokio::net::TcpListener::from_std(listener)?;
        connections::accept(listener, routes, Arc::new(self)).await
    }
}

/// Each route must also be listed in [`openapi`].
fn routes(server: &Server, registry: Arc<Registry>, dispatcher: Arc<Dispatcher>) -> Router {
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
        .layer(middleware::from_fn_with_state(server.access.clone(), access::admit_readers));
    let for_writers = post(events::post).fallback(wrong_method("POST"));
    for_readers
        .route("/healthz", get(health::alive))
        .route("/readyz", get(health::ready).with_state(registry.clone()))
        .method_not_allowed_fallback(wrong_method("GET"))
        .route(
            "/v1/sources/{name}/events",
            for_writers.with_state((
                dispatcher.clone(),
                server.settings.clone(),
                server.access.clone(),
            )),
        )
        .with_state(Arc::new(Renderer::new(registry, dispatcher, server.connections.clone())))
}

async fn no_route(uri: Uri) -> ApiError {
    let path = untrusted::name(uri.path());
    let why = format!("there is no {path}; try /metrics, or /openapi.json for all the routes");
    ApiError::new(StatusCode::NOT_FOUND, why)
}

/// Reads the body of a request that is refused. Otherwise a client that is still sending would get
/// a reset, and not the reason.
async fn discard_body(headers: &HeaderMap, mut body: Body, deadline: Instant) {
    if !headers.contains_key(header::EXPECT) {
        let drain = async { while let Some(Ok(_)) = body.frame().await {} };
        let _ = timeout_at(deadline, drain).await;
    }
}
