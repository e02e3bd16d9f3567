//! Requests to one daemon, and what their failures mean to an operator.

use std::time::Duration;

use gaugebox_sdk::http::{Request, Response};
use gaugebox_sdk::tasks::Tasks;
use gaugebox_sdk::{Call, host};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use crate::json::{self, Wanted};

/// Why a daemon gave no reading.
#[derive(Debug)]
pub enum Failure {
    /// No whole reply came.
    Silent(String),
    /// The reply has this status, and is of no use.
    Unusable(u16, String),
    /// It is a ResourceManager that is not active.
    Standby,
    /// It answered well, but does not have what was asked for.
    Lacking(String),
}

impl Failure {
    /// What to tell the operator of the daemon at `url`.
    pub fn explain(self, url: &str) -> String {
        match self {
            Self::Silent(why) | Self::Unusable(_, why) => why,
            Self::Standby => format!("{url}: it sends readers elsewhere; {CHECK_ADDRESS}"),
            Self::Lacking(what) => format!("{url}: {what}"),
        }
    }
}

/// By when the daemon to read must be found, and read, on the monotonic clock. The rest of the
/// call is for making the report.
pub struct Deadlines {
    pub find: f64,
    pub read: f64,
}

impl Deadlines {
    pub fn of(call: &Call) -> Self {
        let now = host::monotonic_seconds();
        let timeout = call.timeout.as_secs_f64();
        Self { find: now + 0.5 * timeout, read: now + 0.85 * timeout }
    }
}

/// The requests that are made to one daemon, within a share of the call's time.
#[derive(Clone)]
pub struct Visit<'a> {
    pub(crate) url: &'a str,
    pub(crate) user: Option<&'a str>,
    /// When the visit must end, on the monotonic clock.
    pub(crate) deadline: f64,
    pub(crate) active_since: Option<f64>,
}

impl Visit<'_> {
    pub fn url(&self) -> &str {
        self.url
    }

    /// The Unix time at which this ResourceManager last became active, if it says. Its counters
    /// began at 0 then.
    pub fn active_since(&self) -> Option<f64> {
        self.active_since
    }

    /// Fetches a path, with any query, and keeps the `wanted` keys of its JSON.
    pub fn get(&self, target: &str, wanted: Wanted) -> Result<Value, Failure> {
        self.read(target, self.with_request(target, |request| request.send()), wanted)
    }

    /// Starts what [`get`](Self::get) does, beside other tasks. Give the reply to
    /// [`read`](Self::read).
    pub fn start<'t, T>(
        &self,
        target: &str,
        tasks: &mut Tasks<'t, T>,
        then: impl FnOnce(Result<Response, host::Error>) -> T + 't,
    ) {
        self.with_request(target, |request| tasks.send(request, then));
    }

    fn with_request<T>(&self, target: &str, send: impl FnOnce(&Request) -> T) -> T {
        let mut url = [self.url, target].concat();
        if let Some(user) = self.user {
            let separator = if target.contains('?') { '&' } else { '?' };
            url += &format!("{separator}user.name={}", utf8_percent_encode(user, NON_ALPHANUMERIC));
        }
        let time_left = (self.deadline - host::monotonic_seconds()).max(0.0);
        let request = Request::get(&url).header("Accept", "application/json");
        send(&request.timeout(Duration::from_secs_f64(time_left)))
    }

    pub fn read(
        &self,
        target: &str,
        response: Result<Response, host::Error>,
        wanted: Wanted,
    ) -> Result<Value, Failure> {
        let path = target.split_once('?').map_or(target, |(path, _query)| path);
        let response = response.map_err(|error| Failure::Silent(error.to_string()))?;
        let why = match response.status() {
            // A standby redirects in plain text, and a gateway with a page.
            307 if !response.body().starts_with(b"<") => return Err(Failure::Standby),
            200 => match json::parse(response.body(), wanted) {
                Ok(value) => return Ok(value),
                Err(_) if is_standby_notice(&response) => return Err(Failure::Standby),
                Err(error) => {
                    let what = web::reply::web_page(&response).unwrap_or(error.to_string());
                    format!("the reply is not whole JSON ({what}); {CHECK_ADDRESS}")
                }
            },
            300..=399 if response.header("Location").is_some() => {
                web::reply::explain_status(&response)
            }
            status => format!("status {status}; {}", self.advice(&response)),
        };
        Err(Failure::Unusable(response.status(), format!("{}{path}: {why}", self.url)))
    }

    /// The failure to give for JSON that is not what this path should give.
    pub fn unexpected(&self, path: &str, lacks: &str) -> Failure {
        let why = format!("{}{path}: the reply has no {lacks}; {CHECK_ADDRESS}", self.url);
        Failure::Unusable(200, why)
    }

    fn advice(&self, response: &Response) -> &'static str {
        let challenge = response.header("WWW-Authenticate").unwrap_or_default();
        let wants_kerberos = challenge.to_ascii_lowercase().starts_with("negotiate");
        match response.status() {
            401 if wants_kerberos => {
                "it asks for Kerberos. Add `credentials` to the source, with \
                 `url = \"{config.urls}\"`, `keytab-file` and `principal`"
            }
            401 | 403 if self.user.is_none() => {
                "set `config.user` to a user that Hadoop knows. With Kerberos or a gateway, the \
                 source's `credentials` must be those of a user who may read this"
            }
            401 | 403 => {
                "`config.user` was not enough. Name a user who may read this, such as one in \
                 `yarn.admin.acl`, or for a gateway add `credentials` to the source"
            }
            300..=399 => "redirects are not followed, so put the final address in `config.urls`",
            500.. => "see the daemon's log",
            _ => CHECK_ADDRESS,
        }
    }
}

const CHECK_ADDRESS: &str = "check that `config.urls` has the right daemon's web address";

/// Old standbys, and those that know of no active one, say so in plain text with status 200.
fn is_standby_notice(response: &Response) -> bool {
    let says = |text: &str| {
        !text.trim_start().starts_with(['{', '[', '<'])
            && (text.contains("standby") || text.contains("active"))
    };
    response.body().len() < 4096 && says(&response.text().to_ascii_lowercase())
}
