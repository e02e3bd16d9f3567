//! The status page. It is one reply, as a browser without the token could fetch no second.

use std::sync::LazyLock;

use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use base64::prelude::*;
use bytes::Bytes;
use sha2::{Digest, Sha256};

use super::gzip::Encoding;

const STYLES: &[&str] = &[
    include_str!("page/styles/theme.css"),
    include_str!("page/styles/base.css"),
    include_str!("page/styles/frame.css"),
    include_str!("page/styles/summary.css"),
    include_str!("page/styles/tables.css"),
    include_str!("page/styles/overview.css"),
    include_str!("page/styles/sources.css"),
    include_str!("page/styles/metrics.css"),
];

/// Each comes after those that it imports. They become one module, so they share their top-level
/// names, and an import must be one line that renames nothing.
const MODULES: &[&str] = &[
    include_str!("page/dom.mjs"),
    include_str!("page/api.mjs"),
    include_str!("page/pace.mjs"),
    include_str!("page/poller.mjs"),
    include_str!("page/units.mjs"),
    include_str!("page/history.mjs"),
    include_str!("page/sparkline.mjs"),
    include_str!("page/meter.mjs"),
    include_str!("page/table.mjs"),
    include_str!("page/states.mjs"),
    include_str!("page/summary.mjs"),
    include_str!("page/failures.mjs"),
    include_str!("page/details.mjs"),
    include_str!("page/sources.mjs"),
    include_str!("page/records.mjs"),
    include_str!("page/devices.mjs"),
    include_str!("page/machine.mjs"),
    include_str!("page/yarn.mjs"),
    include_str!("page/containers.mjs"),
    include_str!("page/container-tables.mjs"),
    include_str!("page/overview.mjs"),
    include_str!("page/metrics.mjs"),
    include_str!("page/search.mjs"),
    include_str!("page/views.mjs"),
    include_str!("page/main.mjs"),
];

static PAGE: LazyLock<Page> = LazyLock::new(Page::join);

struct Page {
    html: Bytes,
    /// Its Content-Security-Policy.
    policy: String,
}

impl Page {
    fn join() -> Self {
        let style = STYLES.iter().flat_map(|file| file.lines()).collect::<Vec<_>>().join("\n");
        let lines = MODULES.iter().flat_map(|file| file.lines());
        let script =
            lines.filter(|line| !line.starts_with("import ")).collect::<Vec<_>>().join("\n");
        let html = include_str!("page/index.html")
            .replacen("</style>", &format!("{style}</style>"), 1)
            .replacen("</script>", &format!("{script}</script>"), 1);
        // The one image is the empty icon, which keeps browsers from asking for /favicon.ico.
        // Without a trusted type, no string can be parsed as HTML.
        let policy = format!(
            "default-src 'none'; script-src 'sha256-{}'; style-src 'sha256-{}'; \
             connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; \
             frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'",
            BASE64_STANDARD.encode(Sha256::digest(script)),
            BASE64_STANDARD.encode(Sha256::digest(style)),
        );
        Self { html: html.into(), policy }
    }
}

/// The status page
///
/// It holds no data. A browser without the read token gets it with the 401, and it asks for one.
#[utoipa::path(get, path = "/", operation_id = "status_page", responses(
    (status = OK, description = "The page", body = String, content_type = "text/html"),
    (status = UNAUTHORIZED, description = "The read token is missing or wrong", content(
        (super::error::ErrorReply = "application/json"), (String = "text/html"),
    )),
))]
pub async fn page(headers: HeaderMap) -> Response {
    reply(&headers)
}

pub fn reply(headers: &HeaderMap) -> Response {
    let encoding = Encoding::accepted(headers);
    let page = encoding.reply("text/html; charset=utf-8", encoding.encode(PAGE.html.clone()));
    ([(header::CONTENT_SECURITY_POLICY, &*PAGE.policy)], page).into_response()
}
