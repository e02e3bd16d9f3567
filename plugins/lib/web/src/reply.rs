//! Says what came, where a reply is not what a plugin asked for.

use gaugebox_sdk::host::{Error, ErrorKind};
use gaugebox_sdk::http::Response;

const SEARCHED_BYTES: usize = 64 << 10;
const SHOWN_CHARACTERS: usize = 60;

/// Why a reply that is no success cannot be used, with what to do about it.
pub fn explain_status(response: &Response) -> String {
    let challenge = response.header("WWW-Authenticate").unwrap_or_default().to_ascii_lowercase();
    let advice = match (response.status(), response.header("Location")) {
        (300..=399, Some(location)) => {
            let location = shorten(location.split(['?', '#', ';']).next().unwrap_or_default());
            &format!(
                ", a redirect to {location}, which is not followed; give the final URL, or \
                 `credentials` if that is a login"
            )
        }
        (401, _) if challenge.starts_with("negotiate") => {
            "; it asks for Kerberos, so check `keytab-file` and `principal` in the source's \
             `credentials`"
        }
        (401, _) if challenge.starts_with("basic") => {
            "; check `user` and `password-file` in the source's `credentials`"
        }
        (401 | 403, _) => "; check the source's `credentials`",
        (404 | 405, _) => "; check the URL's path",
        _ => &format!(", with {}", describe_body(response)),
    };
    format!("status {}{advice}", response.status())
}

/// Why no reply came, to follow a target's name. The error's own text starts with the URL.
pub fn explain_error(error: &Error) -> String {
    let text = error.to_string();
    let cause = text.split_once(": ").map_or(&*text, |(_url, cause)| cause);
    match error.kind() {
        ErrorKind::TimedOut => format!("{cause}; if it is only slow, raise the source's `timeout`"),
        _ => cause.into(),
    }
}

/// Such as `a web page titled "Sign in"`. It quotes no more, as a body may hold secrets.
pub fn describe_body(response: &Response) -> String {
    let content_type = response.header("Content-Type").and_then(|value| value.split(';').next());
    match (web_page(response), content_type) {
        (Some(page), _) => page,
        _ if response.body().trim_ascii().is_empty() => "an empty body".into(),
        (None, Some(kind)) => format!("{} bytes of {}", response.body().len(), shorten(kind)),
        (None, None) => format!("{} bytes of no stated type", response.body().len()),
    }
}

/// Describes the body if it is HTML. Its stated type does not count, as many servers state that one
/// for anything.
pub fn web_page(response: &Response) -> Option<String> {
    let body = response.body();
    let text = String::from_utf8_lossy(&body[..body.len().min(SEARCHED_BYTES)]);
    let text = text.trim_start_matches('\u{feff}').trim_start();
    if !text.starts_with('<') {
        return None;
    }
    let lower = text.to_ascii_lowercase();
    let title = lower.find("<title").and_then(|at| text[at..].split(['>', '<']).nth(2));
    match title.map(shorten).filter(|title| !title.is_empty()) {
        Some(title) => Some(format!("a web page titled \"{title}\"")),
        None => ["<html", "<!doctype html", "<body", "<form"]
            .iter()
            .any(|tag| lower.contains(tag))
            .then(|| "a web page".into()),
    }
}

fn shorten(text: &str) -> String {
    let words: Vec<_> = text.split_whitespace().collect();
    words.join(" ").chars().take(SHOWN_CHARACTERS).collect()
}

#[cfg(test)]
mod tests {
    use gaugebox_sdk::http::Request;
    use gaugebox_sdk::testing::FakeHost;

    use super::*;

    fn reply(status: u16, headers: &[(&str, &str)], body: &str) -> Response {
        FakeHost::new().respond_with_headers("http://a/", status, headers, body);
        Request::get("http://a/").send().unwrap()
    }

    #[test]
    fn a_body_is_known_by_what_it_holds_and_not_by_its_stated_type() {
        let describe =
            |body| describe_body(&reply(200, &[("content-type", "text/html; a=b")], body));
        let login = "\u{feff}\n<!DOCTYPE html><TITLE lang=en>\n Sign  in </TITLE>";
        assert_eq!(describe(login), "a web page titled \"Sign in\"");
        assert_eq!(describe("<html><title></title>"), "a web page");
        assert_eq!(describe("up 1\n"), "5 bytes of text/html");
        assert_eq!(describe("\n"), "an empty body");
    }

    #[test]
    fn a_redirect_is_named_without_its_query() {
        let text = explain_status(&reply(302, &[("location", "/login?ticket=secret")], ""));
        assert!(text.starts_with("status 302, a redirect to /login, which"), "{text}");
    }
}
