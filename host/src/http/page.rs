//! The status page.

use axum::http::HeaderMap;
use axum::response::Response;
use bytes::Bytes;

use super::gzip::Encoding;

/// The status page
///
/// It holds no data. A browser without the read token gets it with the 401, and it asks for one.
#[utoipa::path(get, path = "/", responses(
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
    let page = Bytes::from_static(include_bytes!("page/index.html"));
    encoding.reply("text/html; charset=utf-8", encoding.encode(page))
}
