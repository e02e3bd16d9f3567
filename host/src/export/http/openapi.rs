//! `/openapi.json`, made from the handlers' annotations and the types that they serialize.

use axum::http::HeaderMap;
use axum::response::Response;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{self, Content, Ref, ResponseBuilder};
use utoipa::{Modify, OpenApi, ToSchema};

use super::error::ErrorReply;
use super::gzip::Encoding;
use super::{events, health, metrics, page, sources};
use crate::export::formats::json;

const HOST_REFUSAL: (&str, &str) = ("421", "The `Host` is a name that `[server] hosts` lacks");
const ACCESS_REFUSALS: [(&str, &str); 4] = [
    ("400", "The request is malformed, or came without the TLS that is set up"),
    ("401", "The token is missing or wrong"),
    ("403", "A client certificate is needed"),
    ("503", "The token file cannot be read"),
];

#[derive(OpenApi)]
#[openapi(
    paths(
        page::page,
        description,
        metrics::text,
        metrics::snapshot,
        metrics::search,
        sources::sources,
        sources::source,
        events::post,
        health::alive,
        health::ready,
    ),
    security(("read-token" = [])),
    modifiers(&Guards),
)]
struct Api;

/// This description
#[utoipa::path(get, path = "/openapi.json", operation_id = "openapi", responses(
    (status = OK, description = "OpenAPI 3.1", body = Object),
))]
pub async fn description(headers: HeaderMap) -> Response {
    let encoding = Encoding::accepted(&headers);
    encoding.reply(json::CONTENT_TYPE, encoding.encode(json::to_bytes(&Api::openapi())))
}

/// Adds what [`super::hosts`] does to every route, and [`super::access`] to all but the health
/// checks.
struct Guards;

impl Modify for Guards {
    fn modify(&self, api: &mut openapi::OpenApi) {
        for name in ["read-token", "write-token"] {
            let mut bearer = Http::new(HttpAuthScheme::Bearer);
            bearer.description = Some(format!("Needed if `{name}-file` is set under `[server]`"));
            api.components
                .get_or_insert_default()
                .add_security_scheme(name, SecurityScheme::Http(bearer));
        }
        let items = api.paths.paths.values_mut();
        for operation in items.flat_map(|item| item.get.iter_mut().chain(&mut item.post)) {
            // They would be the names of Rust modules.
            operation.tags = None;
            let is_open = operation.security == Some(vec![Default::default()]);
            let of_access = ACCESS_REFUSALS.into_iter().filter(|_| !is_open);
            for (status, description) in of_access.chain([HOST_REFUSAL]) {
                let error = Content::new(Some(Ref::from_schema_name(ErrorReply::name())));
                let response = ResponseBuilder::new()
                    .description(description)
                    .content(json::CONTENT_TYPE, error);
                operation.responses.responses.entry(status.into()).or_insert(response.into());
            }
        }
    }
}
