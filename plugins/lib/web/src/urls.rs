//! The little that a plugin must know of URLs. The host parses each in full, and resolves its `..`,
//! so a plugin does without a parser that would double its size.

use gaugebox_sdk::http::Response;

use crate::Target;

/// The `Location` of a reply that is a redirect.
pub fn location(reply: &Response) -> Option<&str> {
    reply.header("Location").filter(|_| matches!(reply.status(), 301..=303 | 307 | 308))
}

/// The URL that a `Location` leads to from `base`, unless it is of another scheme than HTTP's.
pub fn follow(base: &str, location: &str) -> Option<String> {
    let location = before(location.trim(), &['#']);
    let (scheme, server, rest) = split(base);
    let path = before(rest, &['?']);
    let url = match location.as_bytes() {
        [] => base.into(),
        [b'/', b'/', ..] => format!("{scheme}:{location}"),
        [b'/', ..] => format!("{scheme}://{server}{location}"),
        [b'?', ..] => format!("{scheme}://{server}{path}{location}"),
        _ if before(location, &['/', '?']).contains(':') => location.into(),
        _ => {
            let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
            format!("{scheme}://{server}{folder}/{location}")
        }
    };
    matches!(&*Target::new(&url).scheme(), "http" | "https").then_some(url)
}

/// Where a redirect leads, if that is granted along with `url`: to it or below it, as from `/metrics`
/// to `/metrics/`.
pub fn redirect_within(url: &str, reply: &Response) -> Option<String> {
    let next = follow(url, location(reply)?)?;
    let below = next.strip_prefix(before(url, &['?']).trim_end_matches('/'))?;
    (before(below, &['/', '?']).is_empty() && !below.contains("/..")).then_some(next)
}

/// The `HOST:PORT` of a URL that is reached through TLS.
pub fn tls_server(url: &str) -> Option<String> {
    let (scheme, server, _) = split(url);
    let has_port = server.contains(':') && !server.ends_with(']');
    matches!(&*scheme.to_ascii_lowercase(), "https" | "tls")
        .then(|| if has_port { server.into() } else { format!("{server}:443") })
}

/// Leaves out any login, query, and path parameter such as `;jsessionid=`.
pub fn without_secrets(url: &str) -> String {
    let (scheme, server, rest) = split(url);
    let server = server.rsplit('@').next().unwrap_or(server);
    format!("{scheme}://{server}{}", before(rest, &['?', ';']))
}

/// Into its scheme, its server, and its path with any query.
fn split(url: &str) -> (&str, &str, &str) {
    let (scheme, rest) = url.split_once(':').unwrap_or((url, ""));
    let rest = rest.trim_start_matches('/');
    let (server, rest) = rest.split_at(before(rest, &['/', '?']).len());
    (scheme, server, rest)
}

fn before<'a>(text: &'a str, ends: &[char]) -> &'a str {
    text.split(ends).next().unwrap_or(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_location_may_be_relative_in_any_way() {
        for (location, url) in [
            ("HTTP://z/y#part", "HTTP://z/y"),
            ("//z/y", "https://z/y"),
            ("/y?to=http://z/", "https://a:1/y?to=http://z/"),
            ("../y?at=1:2", "https://a:1/b/../y?at=1:2"),
            ("?y", "https://a:1/b/c?y"),
            ("#part", "https://a:1/b/c?d=/e"),
        ] {
            assert_eq!(follow("https://a:1/b/c?d=/e", location).as_deref(), Some(url));
        }
        assert_eq!(follow("http://a?b", "y").as_deref(), Some("http://a/y"));
        assert_eq!(follow("http://a/", "unix:/run/docker.sock:/"), None);
    }

    #[test]
    fn a_tls_server_has_its_port_or_that_of_https() {
        for (url, server) in [
            ("HTTPS://a?b:1", Some("a:443")),
            ("https://[::1]/", Some("[::1]:443")),
            ("tls://[::1]:5", Some("[::1]:5")),
            ("http://a:443/", None),
        ] {
            assert_eq!(tls_server(url).as_deref(), server);
        }
    }
}
