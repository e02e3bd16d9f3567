//! Asks all targets at once, and turns down the replies that are no whole page of metrics.

use std::time::Duration;

use gaugebox_sdk::host::{Error, ErrorKind};
use gaugebox_sdk::http::{Request, Response};
use gaugebox_sdk::tasks::Tasks;
use web::{Target, reply, urls};

use crate::Fault;

/// What OpenMetrics adds cannot be served, so the shorter format is preferred.
const ACCEPT: &str =
    "text/plain;version=0.0.4,application/openmetrics-text;version=1.0.0;q=0.5,*/*;q=0.1";

/// Gives each target's index and reply, as they come.
pub fn all(
    targets: &[Target],
    timeout: Duration,
) -> impl Iterator<Item = (usize, Result<Response, Fault>)> {
    let mut tasks = Tasks::new();
    for (index, target) in targets.iter().enumerate() {
        start(&target.url, timeout, (index, false), &mut tasks);
    }
    std::iter::from_fn(move || {
        loop {
            let (((index, is_redirected), reply), took) = tasks.next()?;
            let first = reply.as_ref().ok().filter(|_| !is_redirected);
            match first.and_then(|reply| urls::redirect_within(&targets[index].url, reply)) {
                Some(url) => start(&url, timeout.saturating_sub(took), (index, true), &mut tasks),
                None => return Some((index, check(reply))),
            }
        }
    })
}

/// A target's index, and whether it has redirected once already.
type Asked = (usize, bool);

fn start(
    url: &str,
    timeout: Duration,
    asked: Asked,
    tasks: &mut Tasks<(Asked, Result<Response, Error>)>,
) {
    let seconds = timeout.as_secs_f64().to_string();
    let request = Request::get(url)
        .header("Accept", ACCEPT)
        // Exporters that ask another server give up by this, and still answer in time.
        .header("X-Prometheus-Scrape-Timeout-Seconds", &seconds)
        .timeout(timeout);
    tasks.send(&request, move |reply| (asked, reply));
}

pub fn not_metrics(found: &str) -> String {
    format!("expected metrics, and got {found}; check the URL's path, and any `credentials`")
}

fn check(reply: Result<Response, Error>) -> Result<Response, Fault> {
    let reply = reply.map_err(|error| match error.kind() {
        ErrorKind::Denied => Fault::NotAsked(reply::explain_error(&error)),
        _ => Fault::Down(reply::explain_error(&error)),
    })?;
    let fault = match reply.status() {
        200..=299 => reply::web_page(&reply).map(|page| not_metrics(&page)),
        _ => Some(reply::explain_status(&reply)),
    };
    match fault.or_else(|| sign_of_a_cut(&reply).map(String::from)) {
        Some(why) => Err(Fault::Down(why)),
        None => Ok(reply),
    }
}

/// The host refuses a reply that ends before its stated length. Of one that states none, only the
/// text can tell.
fn sign_of_a_cut(reply: &Response) -> Option<&'static str> {
    let body = reply.body();
    let content_type = reply.header("Content-Type").unwrap_or_default().to_ascii_lowercase();
    if content_type.starts_with("application/openmetrics-text") {
        let is_whole = body.trim_ascii_end().ends_with(b"# EOF");
        return (!is_whole).then_some("its page is cut short, as OpenMetrics ends with `# EOF`");
    }
    let states_its_end = reply.header("Content-Length").or(reply.header("Transfer-Encoding"));
    let is_whole = states_its_end.is_some() || body.last().is_none_or(|&last| last == b'\n');
    (!is_whole).then_some(
        "its page seems cut short, as it states no length and stops within a line; if it is \
         whole, have it end with a line feed",
    )
}
