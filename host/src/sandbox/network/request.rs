//! Checks a guest's HTTP request, and makes it the one that is sent.

use bytes::Bytes;
use http_body_util::Full;
use hyper::header::{self, HeaderName, HeaderValue};
use hyper::{HeaderMap, Method, Request};
use url::{Position, Url};

use crate::credentials::Credential;
use crate::grants::{Grants, urls};
use crate::sandbox::bindings::host::{Header, HttpRequest, IoError};
use crate::sandbox::tenant::Scope;
use crate::untrusted;

const MAX_HEADERS: usize = 100;
const MAX_HEADER_BYTES: usize = 64 << 10;
const USER_AGENT: &str = concat!("gaugebox/", env!("CARGO_PKG_VERSION"));

/// About the connection, which is the host's. Libraries add them unasked, so they are left out.
const IGNORED_HEADERS: [&str; 9] = [
    "accept-encoding",
    "connection",
    "content-length",
    "expect",
    "keep-alive",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];
/// Servers take these for another host, path or method than the one that was checked.
const REFUSED_HEADERS: [&str; 7] = [
    "host",
    "forwarded",
    "x-forwarded-",
    "x-original-",
    "x-rewrite-",
    "x-http-method",
    "x-method-",
];

pub struct Checked {
    pub url: Url,
    pub request: Request<Full<Bytes>>,
    /// Those that cover the URL, the most specific last.
    pub credentials: Vec<Credential>,
}

pub fn check(scope: &Scope, asked: HttpRequest) -> Result<Checked, IoError> {
    let url =
        urls::parse(&asked.url).map_err(|why| scope.refuse_for_good(&shown(&asked.url), why))?;
    let method = urls::method(&asked.method);
    let method = method.map_err(|why| scope.refuse_for_good(&shown(&asked.url), why))?;
    let target = format!("{method} {}", &url[..Position::AfterPath]);
    if !scope.allows(|grants| grants.http.allow(&method, &url)) {
        return Err(scope.refuse(&target, Grants::HTTP, urls::pattern(&method, &url)));
    }
    // A server that expects no body could take it for a second request.
    if matches!(method, Method::GET | Method::HEAD) && !asked.body.is_empty() {
        return Err(scope.refuse_for_good(&target, "a GET or HEAD may have no body; use POST"));
    }
    let mut headers = headers(asked.headers)?;
    if let Some(name) = headers.keys().find(|name| is_refused(name)) {
        let why = "that header could lead past the grant; leave it out";
        return Err(scope.refuse_for_good(&format!("{target} with the header {name}"), why));
    }

    let invalid = || IoError::Other("the URL is not valid in a request".into());
    let host = url[Position::BeforeHost..Position::AfterPort].parse().map_err(|_| invalid())?;
    headers.insert(header::HOST, host);
    headers.insert(header::CONNECTION, HeaderValue::from_static("close"));
    headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("gzip"));
    headers.entry(header::USER_AGENT).or_insert(HeaderValue::from_static(USER_AGENT));
    if matches!(method, Method::POST | Method::PUT | Method::PATCH) {
        headers.insert(header::CONTENT_LENGTH, asked.body.len().into());
    }
    let mut request = Request::new(Full::from(asked.body));
    *request.uri_mut() = url[Position::BeforePath..].parse().map_err(|_| invalid())?;
    (*request.method_mut(), *request.headers_mut()) = (method, headers);

    let applies = |it: &&Credential| {
        it.url.covers(&url) && scope.allows(|grants| grants.credentials.contains(it))
    };
    let mut credentials: Vec<_> =
        scope.grants.credentials.iter().filter(applies).cloned().collect();
    credentials.sort_by_key(|it| it.url.url().path().len());
    Ok(Checked { url, request, credentials })
}

/// A URL that was refused as it stands, less the parts that may hold a secret.
fn shown(text: &str) -> String {
    match Url::parse(&text[..text.floor_char_boundary(1000)]) {
        Ok(url) if url.has_host() && !text.contains('@') => url[..Position::AfterPath].into(),
        _ => "a request".into(),
    }
}

fn headers(asked: Vec<Header>) -> Result<HeaderMap, IoError> {
    let bytes: usize = asked.iter().map(|it| it.name.len() + it.value.len()).sum();
    if asked.len() > MAX_HEADERS || bytes > MAX_HEADER_BYTES {
        return Err(IoError::TooLarge);
    }
    let mut headers = HeaderMap::new();
    for Header { name, value } in asked {
        let parsed = HeaderName::try_from(&name).ok().zip(HeaderValue::try_from(value).ok());
        let (name, value) = parsed.ok_or_else(|| {
            IoError::Other(format!(
                "the header `{}` holds an illegal character",
                untrusted::name(&name)
            ))
        })?;
        if !IGNORED_HEADERS.contains(&&*dashed(&name)) {
            headers.append(name, value);
        }
    }
    Ok(headers)
}

fn is_refused(name: &HeaderName) -> bool {
    let name = dashed(name);
    REFUSED_HEADERS.iter().any(|it| name == *it || (it.starts_with("x-") && name.starts_with(it)))
}

/// Gateways tell no `_` from `-`.
fn dashed(name: &HeaderName) -> String {
    name.as_str().replace('_', "-")
}
