//! URLs of the form `unix:/run/docker.sock:/containers/json`.
//!
//! In its one spelling such a URL has the socket as the start of its path, up to the first colon.
//! So a grant covers it by whole segments, as it does any other.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use url::{Position, Url};

use super::MAX_URL_BYTES;
use crate::config::grants::normalize;

const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'@');
const EXPECTED: &str = "expected a socket and a path, such as \"unix:/run/docker.sock:/info\"";

/// A request to a server on a Unix socket.
pub struct OnSocket {
    /// Its normalized path.
    pub socket: String,
    /// What the server is asked for, under the name `localhost`.
    pub request: Url,
}

impl OnSocket {
    pub fn of(url: &Url) -> Option<Self> {
        Self::parse(url.as_str().strip_prefix("unix:")?).ok()
    }

    /// `text` is what follows `unix:`.
    pub(super) fn parse(text: &str) -> Result<Self, &'static str> {
        let is_well_formed = |(socket, path): &(&str, &str)| {
            socket.starts_with('/') && socket.len() <= MAX_URL_BYTES && path.starts_with('/')
        };
        let (socket, path) = text.split_once(':').filter(is_well_formed).ok_or(EXPECTED)?;
        if socket.contains('*') {
            return Err("a URL here takes no `*`; name the socket");
        }
        Ok(Self {
            socket: normalize(&percent_decode_str(socket).decode_utf8().map_err(|_| EXPECTED)?)?,
            request: super::parse(&format!("http://localhost{path}"))?,
        })
    }

    pub fn to_url(&self) -> Result<Url, &'static str> {
        let socket = utf8_percent_encode(&self.socket, ESCAPED);
        let path = &self.request[Position::BeforePath..];
        Url::parse(&format!("unix:{socket}:{path}")).map_err(|_| EXPECTED)
    }
}
