//! HTTP requests, which the host sends. Each URL must be granted in the source's `allow.http`.
//!
//! The host does TLS, adds the source's credentials, and undoes gzip. It follows no redirect.
//! For a server on a Unix socket, write a URL such as `unix:/run/docker.sock:/containers/json`.
//!
//! ```
//! use gaugebox_sdk::http::Request;
//!
//! let fake = gaugebox_sdk::testing::FakeHost::new();
//! fake.respond("http://127.0.0.1:8161/api/depth", 200, "7");
//!
//! let response = Request::get("http://127.0.0.1:8161/api/depth").send()?;
//! assert_eq!((response.status(), &*response.text()), (200, "7"));
//! # Ok::<(), gaugebox_sdk::Error>(())
//! ```

use std::borrow::Cow;
use std::time::Duration;

use crate::host::{DEFAULT_TIMEOUT, Error, imports, timeout_ms};
use crate::wit::host::{HeaderParam, HttpRequest, HttpResponse};

/// A request that is not yet sent.
#[derive(Clone, Debug)]
#[must_use]
pub struct Request<'a> {
    method: &'a str,
    url: &'a str,
    headers: Vec<HeaderParam<'a>>,
    body: &'a [u8],
    timeout_ms: u32,
}

impl<'a> Request<'a> {
    /// A GET.
    pub fn get(url: &'a str) -> Self {
        Self::new("GET", url)
    }

    /// Any method but GET and HEAD needs a grant that names it, such as `"POST http://…"`.
    pub fn new(method: &'a str, url: &'a str) -> Self {
        Self { method, url, headers: Vec::new(), body: &[], timeout_ms: DEFAULT_TIMEOUT }
    }

    /// Adds a header.
    pub fn header(mut self, name: &'a str, value: &'a str) -> Self {
        self.headers.push(HeaderParam { name, value });
        self
    }

    /// Sets the body, which a GET or HEAD cannot have.
    pub fn body(self, body: &'a [u8]) -> Self {
        Self { body, ..self }
    }

    /// By default a request may take half of the time that the call has left.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout_ms: timeout_ms(timeout), ..self }
    }

    /// Any status is a response, and no error.
    pub fn send(&self) -> Result<Response, Error> {
        let response = imports::send_request(self.to_wit());
        response.map(Response).map_err(|cause| Error::without_secrets(self.url, cause))
    }

    pub(crate) fn to_wit(&self) -> HttpRequest<'_> {
        let Self { method, url, ref headers, body, timeout_ms } = *self;
        HttpRequest { method, url, headers, body, timeout_ms }
    }
}

/// A whole reply.
#[derive(Clone, Debug)]
pub struct Response(pub(crate) HttpResponse);

impl Response {
    /// Such as 200.
    pub fn status(&self) -> u16 {
        self.0.status
    }

    /// The first header of this name, in any case.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.0
            .headers
            .iter()
            .find(|header| header.name.eq_ignore_ascii_case(name))
            .map(|header| &*header.value)
    }

    /// The body as it is.
    pub fn body(&self) -> &[u8] {
        &self.0.body
    }

    /// The body, without a copy.
    pub fn into_body(self) -> Vec<u8> {
        self.0.body
    }

    /// The body as text. U+FFFD stands in for bytes that are not UTF-8.
    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.0.body)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::host::ErrorKind;

    #[test]
    fn an_error_names_the_url_without_its_secrets() {
        let error = Request::get("http://me:pw@h/@a?key=k").send().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unreachable);
        assert_eq!(error.to_string(), "http://h/@a: connection refused");
    }
}
