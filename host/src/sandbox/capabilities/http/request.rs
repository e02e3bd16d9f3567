//! Checks a guest's HTTP request, and makes it the one that is sent.

use bytes::Bytes;
use http_body_util::Full;
use hyper::header::{self, HeaderName, HeaderValue};
use hyper::{HeaderMap, Method, Request};
use url::{Position, Url};

use crate::config::grants::Grants;
use crate::config::grants::credentials::Credential;
use crate::config::grants::urls::{self, OnSocket};
use crate::model::text::untrusted;
use crate::sandbox::bindings::host::{Header, HttpRequest};
use crate::sandbox::error::AccessError;
use crate::sandbox::scope::Scope;
use crate::sys::client::USER_AGENT;

const MAX_HEADERS: usize = 100;
pub const MAX_HEADER_BYTES: usize = 64 << 10;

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

/// Where a request goes and with which credentials, all of which the source must be granted.
pub struct Destination {
    pub url: Url,
    method: Method,
    /// The credentials that cover the URL, with the most specific last.
    pub credentials: Vec<Credential>,
}

impl Destination {
    pub fn check(&self, scope: &Scope) -> Result<(), AccessError> {
        let Self { url, method, credentials } = self;
        let describe = || (self.target(), urls::pattern(method, url));
        scope.require(Grants::HTTP, |grants| grants.http.allow(method, url), describe)?;
        scope.check_credentials(&self.target(), credentials)
    }

    /// Checks the same request as if it were for another socket.
    pub fn check_on_socket(&self, scope: &Scope, socket: &str) -> Result<(), AccessError> {
        let request = self.asked_of_server();
        let url = OnSocket { socket: socket.into(), request }.to_url();
        let url = url.map_err(|why| AccessError::Other(why.into()))?;
        Self { url, method: self.method.clone(), credentials: Vec::new() }.check(scope)
    }

    fn asked_of_server(&self) -> Url {
        OnSocket::of(&self.url).map_or_else(|| self.url.clone(), |on_socket| on_socket.request)
    }

    pub fn target(&self) -> String {
        format!("{} {}", self.method, &self.url[..Position::AfterPath])
    }
}

pub fn check(
    scope: &Scope,
    asked: HttpRequest,
) -> Result<(Destination, Request<Full<Bytes>>), AccessError> {
    let url = urls::parse_with_sockets(&asked.url)
        .map_err(|why| scope.refuse_for_good(&shown(&asked.url), why))?;
    let method = urls::method(&asked.method);
    let method = method.map_err(|why| scope.refuse_for_good(&shown(&asked.url), why))?;
    let covering = scope.grants.credentials.iter().filter(|credential| credential.url.covers(&url));
    let mut credentials: Vec<_> = covering.cloned().collect();
    credentials.sort_by_key(|credential| credential.url.url().path().len());
    let destination = Destination { url, method: method.clone(), credentials };
    destination.check(scope)?;

    let url = destination.asked_of_server();
    let target = destination.target();
    // A server that expects no body could take it for a second request.
    if matches!(method, Method::GET | Method::HEAD) && !asked.body.is_empty() {
        return Err(scope.refuse_for_good(&target, "a GET or HEAD may have no body; use POST"));
    }
    let count = asked.headers.len();
    let bytes: usize = asked.headers.iter().map(|line| line.name.len() + line.value.len()).sum();
    if count > MAX_HEADERS || bytes > MAX_HEADER_BYTES {
        let why = format!(
            "it has {count} headers of {bytes} bytes, and the limit is {MAX_HEADERS} of \
             {MAX_HEADER_BYTES}"
        );
        return Err(scope.refuse_as_too_large(&target, why));
    }
    let mut headers = headers(asked.headers)?;
    if let Some(name) = headers.keys().find(|name| is_refused(name)) {
        let why = "that header could lead past the grant; leave it out";
        return Err(scope.refuse_for_good(&format!("{target} with the header {name}"), why));
    }

    let invalid = || AccessError::Other("the URL is not valid in a request".into());
    let host = url[Position::BeforeHost..Position::AfterPort].parse().map_err(|_| invalid())?;
    headers.insert(header::HOST, host);
    headers.insert(header::CONNECTION, HeaderValue::from_static("close"));
    headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("gzip"));
    headers.entry(header::USER_AGENT).or_insert(HeaderValue::from_static(USER_AGENT));
    if matches!(method, Method::POST | Method::PUT | Method::PATCH) {
        headers.insert(header::CONTENT_LENGTH, asked.body.len().into());
    }
    // An echoed secret could not be recognised in pieces.
    if destination.credentials.iter().any(|credential| credential.header.is_some()) {
        headers.remove(header::RANGE);
    }
    let mut request = Request::new(Full::from(asked.body));
    *request.uri_mut() = url[Position::BeforePath..].parse().map_err(|_| invalid())?;
    *request.method_mut() = method;
    *request.headers_mut() = headers;
    Ok((destination, request))
}

/// A URL that was refused as it stands, less the parts that may hold a secret.
fn shown(text: &str) -> String {
    match Url::parse(&text[..text.floor_char_boundary(1000)]) {
        Ok(url) if url.has_host() && !text.contains('@') => url[..Position::AfterPath].into(),
        _ => "a request".into(),
    }
}

fn headers(asked: Vec<Header>) -> Result<HeaderMap, AccessError> {
    let mut headers = HeaderMap::new();
    for Header { name, value } in asked {
        let parsed = HeaderName::try_from(&name).ok().zip(HeaderValue::try_from(value).ok());
        let (name, value) = parsed.ok_or_else(|| {
            AccessError::Other(format!(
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
    REFUSED_HEADERS
        .iter()
        .any(|refused| name == *refused || (refused.starts_with("x-") && name.starts_with(refused)))
}

/// Gateways tell no `_` from `-`.
fn dashed(name: &HeaderName) -> String {
    name.as_str().replace('_', "-")
}
