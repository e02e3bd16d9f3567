//! Sends one request to a store, and judges the reply.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use reqwest::{Client, Response, StatusCode, header};
use tokio::time::{Instant, timeout};

use super::implementation;
use super::protocol::Reply;
use crate::config::grants::credentials::{Secrets, hide};
use crate::config::{PushProtocol, PushSettings};
use crate::model::text::untrusted;
use crate::sys::disk::followed::{Followed, HUNG_AFTER};
use crate::sys::{client, tls};

/// After this a new connection is made, which follows a change in DNS or in the certificates.
const CONNECTION_LIFE: Duration = Duration::from_mins(5);
const LONGEST_RETRY_AFTER: Duration = Duration::from_mins(5);
/// A reply's body only explains its status.
const REPLY_BODY_TIME: Duration = Duration::from_secs(1);
const MAX_REPLY_BYTES: usize = 128 << 10;
const SHOWN_REPLY_BYTES: usize = 300;
/// From what Go's servers, nginx and Apache say to plain HTTP on a TLS port.
const PLAIN_TO_TLS: [&str; 3] = ["an HTTPS server", "HTTPS port", "SSL-enabled server"];
/// The OpenTelemetry collector says this with a 400, also of a body's size once it is unpacked.
const TOO_LARGE: &str = "http: request body too large";
const OTLP_GRPC_PORT: u16 = 4317;
/// How a web page begins, in lower case.
const PAGE_STARTS: [&str; 2] = ["<!doctype html", "<html"];

pub enum Answer {
    Taken(Receipt),
    /// The fault may be in what the request holds.
    Refused(Refusal),
    /// The fault is elsewhere, and the same request may be taken later.
    Failed(Failure),
}

#[derive(Default)]
pub struct Receipt {
    /// How many samples the store left out, as OTLP lets it.
    pub rejected: u64,
    pub remark: Option<String>,
}

pub struct Refusal {
    pub why: String,
    pub is_too_large: bool,
}

pub struct Failure {
    pub why: String,
    pub retry_after: Duration,
}

impl Failure {
    pub fn new(why: String) -> Self {
        Self { why, retry_after: Duration::ZERO }
    }
}

#[derive(Default)]
pub struct Store {
    tls: Arc<tls::Clients>,
    idle: Option<Connection>,
    secrets: Option<(Arc<PushSettings>, SecretFiles)>,
}

type SecretFiles = Followed<Result<Secrets, String>>;

struct Connection {
    client: Client,
    settings: Arc<PushSettings>,
    opened: Instant,
}

impl Store {
    pub async fn send(&mut self, settings: Arc<PushSettings>, body: Bytes) -> Answer {
        let exchanged = timeout(settings.timeout, self.exchange(&settings, body)).await;
        let (connection, secrets, mut reply) = match exchanged {
            Ok(Ok(exchanged)) => exchanged,
            Ok(Err(why)) => {
                let why = untrusted::line(&why).to_string() + port_advice(&settings);
                return Answer::Failed(Failure::new(why));
            }
            Err(_) => {
                let time = humantime::format_duration(settings.timeout);
                let why = format!("no answer in {time}; mend the store, or raise `timeout`");
                return Answer::Failed(Failure::new(why));
            }
        };
        let mut body = Vec::new();
        let is_whole = timeout(REPLY_BODY_TIME, read(&mut reply, &mut body)).await == Ok(true);
        self.idle = is_whole.then_some(connection);
        let Reply { mut text, rejected } =
            implementation(settings.protocol).read_reply(reply.status().is_success(), body);
        secrets.hide_in(&mut text);
        if !text.is_empty()
            && let Some(login) = settings.proxy.login_for(&settings.url)
        {
            hide(&login, &mut text);
        }
        match secrets.check_reply(reply.status().as_u16(), reply.headers(), &text) {
            Ok(()) => judge(&reply, &text, rejected, &settings),
            Err(why) => Answer::Failed(Failure::new(why)),
        }
    }

    /// Has the next request open a new connection.
    pub fn disconnect(&mut self) {
        self.idle = None;
    }

    async fn exchange(
        &mut self,
        settings: &Arc<PushSettings>,
        body: Bytes,
    ) -> Result<(Connection, Secrets, Response), String> {
        let mut secrets = self.read_secrets(settings).await?;
        secrets.add_token(&settings.url, settings.timeout).await?;
        let explain = |error| explain(error, settings);
        let is_current = |connection: &Connection| {
            connection.settings == *settings && connection.opened.elapsed() < CONNECTION_LIFE
        };
        let connection = match self.idle.take().filter(is_current) {
            Some(connection) => connection,
            None => {
                let PushSettings { url, proxy, timeout, .. } = &**settings;
                let client = client::new(url, secrets.tls.as_deref(), proxy, *timeout);
                Connection {
                    client: client.map_err(explain)?,
                    settings: settings.clone(),
                    opened: Instant::now(),
                }
            }
        };
        let mut request = connection.client.post(settings.url.clone()).body(body);
        for &(name, value) in implementation(settings.protocol).headers() {
            request = request.header(name, value);
        }
        // Unlike `header`, this replaces an earlier value.
        let request = request.headers(secrets.headers.clone());
        let reply = request.send().await.map_err(|error| explain(error.into()))?;
        Ok((connection, secrets, reply))
    }

    async fn read_secrets(&mut self, settings: &Arc<PushSettings>) -> Result<Secrets, String> {
        let clients = (settings.url.scheme() == "https").then(|| self.tls.clone());
        if clients.is_none() && settings.credentials.is_empty() {
            return Ok(Secrets::default());
        }
        self.secrets.take_if(|(read_for, _)| read_for != settings);
        let (_, files) = self.secrets.get_or_insert_with(|| {
            let credentials = settings.credentials.clone();
            let read = move || Secrets::read(&credentials, clients.as_deref());
            (settings.clone(), Followed::new(read))
        });
        let hung = "the files of its `credentials` do not answer; check the mount that they are on";
        files.read(HUNG_AFTER).await.unwrap_or_else(|| Err(hung.into()))
    }
}

fn explain(error: client::Error, settings: &PushSettings) -> String {
    let why = match error {
        client::Error::Other(why) => return why,
        client::Error::Unreachable(why) => why,
        client::Error::Tls(fault) => fault.explain("a `ca-file` of the push's `credentials`"),
    };
    if settings.proxy.is_used_for(&settings.url) {
        let fix = "check the proxy's address, user and password, or set `proxy = \"\"` for none";
        return format!("cannot reach the store through its proxy: {why}; {fix}");
    }
    format!("cannot reach the store: {why}")
}

/// Returns whether the body was read to its end.
async fn read(reply: &mut Response, text: &mut Vec<u8>) -> bool {
    while text.len() < MAX_REPLY_BYTES {
        match reply.chunk().await {
            Ok(Some(piece)) => text.extend_from_slice(&piece),
            end => return end.is_ok(),
        }
    }
    false
}

fn judge(reply: &Response, text: &[u8], rejected: Option<u64>, settings: &PushSettings) -> Answer {
    let status = reply.status();
    let text = String::from_utf8_lossy(text);
    let text = text.trim();
    let quoted = || {
        let colon = if text.is_empty() { "" } else { ": " };
        format!("{colon}{}", untrusted::escape(text, SHOWN_REPLY_BYTES))
    };
    if let Some(rejected) = rejected {
        let what = if rejected > 0 { "only part of a request" } else { "a request with a warning" };
        let remark = Some(format!("the store took {what}{}", quoted()));
        return Answer::Taken(Receipt { rejected, remark });
    }
    // A login page, or a site that has a page for every path, says 200 and stores nothing.
    if status.is_success() && !is_web_page(text) {
        return Answer::Taken(Receipt::default());
    }
    let why = format!("the store answered {status}{}", quoted());
    // Only an OTLP receiver words its errors in protobuf. It takes remote write's probes, so every
    // sample would be dropped as bad.
    let content_type = reply.headers().get(header::CONTENT_TYPE);
    if settings.protocol == PushProtocol::RemoteWrite
        && status == StatusCode::BAD_REQUEST
        && content_type.is_some_and(|value| value == "application/x-protobuf")
    {
        let fix = "that is an OTLP receiver, so set `protocol = \"otlp\"`";
        return Answer::Failed(Failure::new(format!("{why}; {fix}")));
    }
    let why = why + advice(status.as_u16(), text, settings.protocol);
    if may_be_about_samples(status.as_u16(), text) {
        let is_too_large = status == StatusCode::PAYLOAD_TOO_LARGE || text.contains(TOO_LARGE);
        return Answer::Refused(Refusal { why, is_too_large });
    }
    let asked = reply.headers().get(header::RETRY_AFTER).and_then(|value| value.to_str().ok());
    let retry_after = asked.and_then(|value| asked_wait(value, SystemTime::now()));
    Answer::Failed(Failure { why, retry_after: retry_after.unwrap_or_default() })
}

/// `Retry-After` is a number of seconds or a date.
fn asked_wait(value: &str, now: SystemTime) -> Option<Duration> {
    let until_date = || httpdate::parse_http_date(value).ok()?.duration_since(now).ok();
    let wait = value.parse().ok().map(Duration::from_secs).or_else(until_date)?;
    Some(wait.min(LONGEST_RETRY_AFTER))
}

/// The specification has any 4xx but 429 dropped. Most are about the token, the path or a proxy,
/// though, and the samples are taken once that is mended.
fn may_be_about_samples(status: u16, text: &str) -> bool {
    match status {
        400 | 409 | 413 | 422 => true,
        // Prometheus said this of a sample behind its out-of-order window, until it changed to 400
        // in 2024. Sending that again would hold up the push for good.
        500 if text == "too old sample" => true,
        // The OpenTelemetry collector, when its pipeline will never take a request.
        500 => text.contains("Permanent error"),
        _ => false,
    }
}

fn is_web_page(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    PAGE_STARTS.iter().any(|start| text.starts_with(start))
}

/// This is only for the operator, and has no say in what becomes of the samples.
fn advice(status: u16, text: &str, protocol: PushProtocol) -> &'static str {
    let wrong_path = match protocol {
        PushProtocol::RemoteWrite => {
            "; check the path in `url`, and that the store takes remote write"
        }
        PushProtocol::Otlp => "; check the path in `url`, which for OTLP ends in /v1/metrics",
    };
    match status {
        200..=299 => "; that is a web page, so check `url` and the push's `credentials`",
        300..=399 => "; no redirect is followed, so put its target in `url`",
        // As VictoriaMetrics has it.
        400 if text.contains("unsupported path") => wrong_path,
        400 if protocol == PushProtocol::Otlp && text.contains("snappy") => {
            "; that store expects remote write, so take out `protocol`"
        }
        400 if PLAIN_TO_TLS.iter().any(|words| text.contains(words)) => {
            "; begin `url` with https://"
        }
        401 | 403 => "; check the push's `credentials`",
        404 | 405 => wrong_path,
        407 => "; put the user and password in the URL of the proxy",
        413 => "; raise the limit on a request's size, in the store or its proxy",
        415 => "; check that the store takes the push's `protocol` at this `url`",
        _ => "",
    }
}

fn port_advice(settings: &PushSettings) -> &'static str {
    if settings.protocol == PushProtocol::Otlp && settings.url.port() == Some(OTLP_GRPC_PORT) {
        return "; port 4317 is usually for gRPC, and OTLP over HTTP is on 4318";
    }
    ""
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date_and_is_capped() {
        let now = httpdate::parse_http_date("Thu, 01 Oct 2026 12:00:00 GMT").unwrap();
        for (value, seconds) in [
            ("7", Some(7)),
            ("86400", Some(300)),
            ("Thu, 01 Oct 2026 12:00:42 GMT", Some(42)),
            ("Fri, 02 Oct 2026 12:00:00 GMT", Some(300)),
            ("Thu, 01 Oct 2026 11:00:00 GMT", None),
            ("soon", None),
        ] {
            assert_eq!(asked_wait(value, now), seconds.map(Duration::from_secs), "{value}");
        }
    }
}
