//! Grants of HTTP requests. A URL is brought to one spelling, which is both checked and sent.

mod socket;

use std::fmt::Write;

use hyper::Method;
use percent_encoding::percent_decode;
pub use socket::OnSocket;
use url::{Host, Position, Url};

use super::addresses::has_scheme;
use super::expand::{expand_except, expand_urls};
use super::{Context, Grant, OTHER_MACHINE};
use crate::sys::client::is_on_loopback;

const MAX_URL_BYTES: usize = 16 << 10;

#[derive(Debug, Default, PartialEq)]
pub struct UrlGrants(Vec<(Method, Prefix)>);

impl Grant for UrlGrants {
    fn resolve(patterns: &[String], context: &Context) -> Result<Self, String> {
        let is_stream = |text: &str| has_scheme(text, ["tcp", "tls"]);
        Ok(Self::new(&expand_except(expand_urls, patterns, context.config, is_stream)?)?)
    }

    fn patterns(&self) -> Vec<String> {
        self.0.iter().map(|(method, prefix)| pattern(method, &prefix.0)).collect()
    }

    fn covers(&self, pattern: &str) -> bool {
        let asked = Self::new(&[pattern.into()]).unwrap_or_default();
        asked.0.first().is_some_and(|(method, prefix)| self.allow(method, &prefix.0))
    }

    fn caution(pattern: &str) -> Option<&'static str> {
        let (method, prefix) = Self::new(&[pattern.into()]).ok()?.0.pop()?;
        match method.is_safe() {
            true if OnSocket::of(&prefix.0).is_some() => None,
            true => (!is_on_loopback(&prefix.0)).then_some(OTHER_MACHINE),
            false => Some("it can change things there"),
        }
    }
}

impl UrlGrants {
    /// Each pattern is a URL, with a method before it unless that is GET.
    fn new(patterns: &[String]) -> Result<Self, &'static str> {
        let grant = |pattern: &String| {
            let with_method =
                pattern.trim().split_once(' ').filter(|(first, _)| !first.contains(':'));
            let (name, url) = with_method.unwrap_or(("GET", pattern));
            Ok((method(name)?, Prefix::new(url)?))
        };
        patterns.iter().map(grant).collect::<Result<_, _>>().map(Self)
    }

    pub fn allow(&self, method: &Method, url: &Url) -> bool {
        let fits =
            |granted| granted == method || (granted == Method::GET && method == Method::HEAD);
        self.0.iter().any(|(granted, prefix)| fits(granted) && prefix.covers(url))
    }

    /// Whether any HTTPS request to this server is granted.
    pub fn reach_tls_server(&self, host: &Host, port: u16) -> bool {
        self.0.iter().any(|(_, prefix)| prefix.is_on_https_server(host, port))
    }
}

/// An origin, and the path segments that a URL must start with.
#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Prefix(Url);

impl Prefix {
    pub fn new(text: &str) -> Result<Self, &'static str> {
        let url = parse_with_sockets(text)?;
        if url.query().is_some() {
            Err("a URL here covers every query; remove the part from `?` on")
        } else if url.host_str().is_some_and(|host| host.contains('*')) || url.path().ends_with('*')
        {
            Err("a URL here takes no `*`; name the host, and the path that covers all below it")
        } else {
            Ok(Self(url))
        }
    }

    /// It stands for the streams to a server, and covers no request.
    pub fn of_tls_streams(host: &Host, port: u16) -> Option<Self> {
        Url::parse(&format!("tls://{host}:{port}")).ok().map(Self)
    }

    pub fn url(&self) -> &Url {
        &self.0
    }

    pub fn is_on_https_server(&self, host: &Host, port: u16) -> bool {
        self.0.scheme() == "https"
            && self.0.host().is_some_and(|own| own == *host)
            && self.0.port_or_known_default() == Some(port)
    }

    pub fn covers(&self, url: &Url) -> bool {
        let rest = url.path().strip_prefix(self.0.path().trim_end_matches('/'));
        url[..Position::AfterPort] == self.0[..Position::AfterPort]
            && rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }
}

/// The grant of this request. It leaves out the query, which may hold a secret.
pub fn pattern(method: &Method, url: &Url) -> String {
    let url = &url[..Position::AfterPath];
    if method == Method::GET { url.into() } else { format!("{method} {url}") }
}

pub fn method(name: &str) -> Result<Method, &'static str> {
    let name = Some(name.to_ascii_uppercase()).filter(|name| name.len() <= 32);
    match name.as_deref() {
        Some("CONNECT" | "TRACE" | "TRACK") => {
            Err("CONNECT would open a tunnel and TRACE would echo credentials; use another method")
        }
        name => {
            name.and_then(|name| name.parse().ok()).ok_or("the method must be a word such as POST")
        }
    }
}

/// As [`parse`], and it takes the form `unix:SOCKET:PATH` too.
pub fn parse_with_sockets(text: &str) -> Result<Url, &'static str> {
    match text.strip_prefix("unix:") {
        Some(rest) => OnSocket::parse(rest)?.to_url(),
        None => parse(text),
    }
}

/// No error quotes the text, as it may hold a password.
pub fn parse(text: &str) -> Result<Url, &'static str> {
    if text.len() > MAX_URL_BYTES {
        return Err("the URL is over 16 KiB; shorten it");
    }
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let mut url = url.ok_or("expected a URL such as \"http://127.0.0.1:8161/api/\"")?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err("a URL may hold no user or password; use `credentials`");
    }
    let path = plain_spelling(url.path()).ok_or("a `%` in a URL's path must be written %25")?;
    let decoded =
        (0..3).fold(path.clone().into_bytes(), |bytes, _| percent_decode(&bytes).collect());
    // Some servers take overlong UTF-8 for a dot or a slash.
    let decoded =
        String::from_utf8(decoded).map_err(|_| "a URL's path must be escaped as UTF-8")?;
    if may_hide_a_step_up(&decoded) {
        return Err("a server could read a `..` into this URL's path; give the path in full");
    }
    url.set_path(&path);
    url.set_fragment(None);
    Ok(url)
}

/// RFC 3986's normal form: unreserved characters bare, and other escapes in upper case.
fn plain_spelling(path: &str) -> Option<String> {
    let mut pieces = path.split('%');
    let mut plain = pieces.next()?.to_owned();
    for piece in pieces {
        let (digits, rest) = piece.split_at_checked(2)?;
        match *hex::decode(digits).ok()?.first()? {
            byte if byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) => {
                plain.push(byte.into())
            }
            byte => write!(plain, "%{byte:02X}").ok()?,
        }
        plain += rest;
    }
    Some(plain)
}

/// Parsing has resolved the plain dot segments. But servers and their proxies also decode before
/// they resolve, decode twice, take `\` for `/`, and drop `;parameters`. An escaped slash cannot
/// just be refused: RabbitMQ's default vhost is `%2F`.
fn may_hide_a_step_up(decoded: &str) -> bool {
    decoded.split(['/', '\\']).any(|segment| {
        let name = segment.split([';', '?', '#', '\0']).next().unwrap_or_default();
        name.matches('.').count() >= 2 && name.chars().all(|c| c == '.' || c <= ' ')
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allows(pattern: &str, name: &str, url: &str) -> bool {
        let grants = UrlGrants::new(&[pattern.into()]).unwrap();
        parse_with_sockets(url).is_ok_and(|url| grants.allow(&method(name).unwrap(), &url))
    }

    #[test]
    fn the_origin_must_be_the_same_however_it_is_spelt() {
        for url in ["HTTP://Example.ORG:80/a", "http://%65xample.org", "http:\\\\example.org\\a"] {
            assert!(allows("http://example.org", "GET", url), "{url}");
        }
        for url in [
            "https://example.org/",
            "http://example.org:81/",
            "http://example.org.evil.test/",
            "http://example.org@evil.test/",
            "http://evil.test\\@example.org/",
            "http://evil.test#@example.org/",
        ] {
            assert!(!allows("http://example.org", "GET", url), "{url}");
        }
    }

    #[test]
    fn what_is_allowed_is_sent_in_a_spelling_that_stays_within_the_grant() {
        let mut allowed = 0;
        for bytes in
            crate::model::text::scramble::variants("http://h.test/api/a/%2e/../%2Fb?c#d", 20_000)
        {
            let text = String::from_utf8_lossy(&bytes);
            if allows("http://h.test/api", "GET", &text) {
                let url = parse(&text).unwrap();
                assert!(
                    format!("{}/", &url[..Position::AfterPath]).starts_with("http://h.test/api/")
                );
                assert!(!url.path().split('/').any(|segment| segment == ".."), "{text}");
                assert_eq!(parse(url.as_str()), Ok(url));
                allowed += 1;
            }
        }
        assert!(allowed > 1000, "{allowed}");
    }

    #[test]
    fn a_grant_on_a_socket_covers_one_path_there_and_no_other_socket() {
        let allows = |url| allows("unix:/run/a b.sock:/containers", "GET", url);
        for url in ["unix:/run/a%20b.sock:/containers?all", "unix:///run/./a b.sock:/containers/1"]
        {
            assert!(allows(url), "{url}");
        }
        for url in [
            "unix:/run/a b.sock:/",
            "unix:/run/a b.sock",
            "unix:/run/a b.sock:/containers2",
            "unix:/run/a b.sock:/containers/../images",
            "unix:/run/a b.sock:/containers/..%2fimages",
            "unix:/run/a b.sock:/containers/../../other.sock:/containers",
            "unix:/run/a b.sock%3A/containers/other.sock:/",
            "unix:/run/a b.sock:@evil.test/containers",
            "http://localhost/containers",
        ] {
            assert!(!allows(url), "{url}");
        }
    }

    #[test]
    fn a_grant_is_of_one_method_but_get_includes_head() {
        let allowed =
            |pattern| ["get", "HEAD", "POST"].map(|name| allows(pattern, name, "http://h/"));
        assert_eq!(allowed("http://h"), [true, true, false]);
        assert_eq!(allowed("post  http://h"), [false, false, true]);
    }
}
