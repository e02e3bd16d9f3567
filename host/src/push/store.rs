//! Sends one request to a store, and judges the reply.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::client::conn::http1::SendRequest;
use hyper::{Request, Response, StatusCode, header};
use tokio::time::{Instant, timeout};
use url::Position;

use super::blocking;
use crate::config::PushSettings;
use crate::net::client::{self, USER_AGENT};
use crate::net::credentials::Secrets;
use crate::net::tls;
use crate::text::untrusted;

/// After this a new one is made, which follows a change in DNS or in the certificates.
const CONNECTION_LIFE: Duration = Duration::from_mins(5);
const LONGEST_RETRY_AFTER: Duration = Duration::from_mins(5);
/// A reply's body only explains its status.
const REPLY_BODY_TIME: Duration = Duration::from_secs(1);
const MAX_REPLY_BYTES: usize = 128 << 10;
const SHOWN_REPLY_BYTES: usize = 300;
/// From what Go's servers, nginx and Apache say to plain HTTP on a TLS port.
const PLAIN_TO_TLS: [&str; 3] = ["an HTTPS server", "HTTPS port", "SSL-enabled server"];

pub enum Answer {
    Taken,
    /// It may not be sent again.
    Rejected {
        status: StatusCode,
        why: String,
        /// Else the fault is in the URL or the credentials, and the next would fare no better.
        is_about_samples: bool,
    },
    Failed {
        why: String,
        retry_after: Duration,
    },
}

impl Answer {
    pub fn failed(why: String) -> Self {
        Self::Failed { why, retry_after: Duration::ZERO }
    }
}

#[derive(Default)]
pub struct Store {
    tls: Arc<tls::Clients>,
    idle: Option<Connection>,
}

struct Connection {
    sender: SendRequest<Full<Bytes>>,
    settings: Arc<PushSettings>,
    opened: Instant,
}

impl Store {
    pub async fn send(&mut self, settings: Arc<PushSettings>, body: Bytes) -> Answer {
        let exchanged = timeout(settings.timeout, self.exchange(&settings, body)).await;
        let (connection, secrets, reply) = match exchanged {
            Ok(Ok(exchanged)) => exchanged,
            Ok(Err(why)) => return Answer::failed(untrusted::line(&why)),
            Err(_) => {
                let time = humantime::format_duration(settings.timeout);
                return Answer::failed(format!(
                    "no answer in {time}; mend the store, or raise `timeout`"
                ));
            }
        };
        let (head, body) = reply.into_parts();
        let mut text = Vec::new();
        let is_whole = timeout(REPLY_BODY_TIME, read(body, &mut text)).await == Ok(true);
        // After a failure, another address or another server behind it may do better.
        self.idle = Some(connection).filter(|_| is_whole && head.status.is_success());
        secrets.hide_in(&mut text);
        judge(&Response::from_parts(head, text))
    }

    async fn exchange(
        &mut self,
        settings: &Arc<PushSettings>,
        body: Bytes,
    ) -> Result<(Connection, Secrets, Response<Incoming>), String> {
        let secrets = self.read_secrets(settings.clone()).await?;
        let mut connection = match self.reuse(settings).await {
            Some(connection) => connection,
            None => {
                let ca_setting = "a `ca-file` of the push's `credentials`";
                let opening =
                    client::open(&settings.url, secrets.tls.clone(), ca_setting, settings.timeout);
                let sender =
                    opening.await.map_err(|why| format!("cannot reach the store: {why}"))?;
                Connection { sender, settings: settings.clone(), opened: Instant::now() }
            }
        };
        let url = &settings.url;
        let mut request = Request::post(&url[Position::BeforePath..])
            .header(header::HOST, &url[Position::BeforeHost..Position::AfterPort])
            .header(header::USER_AGENT, USER_AGENT)
            .header(header::CONTENT_TYPE, "application/x-protobuf")
            .header(header::CONTENT_ENCODING, "snappy")
            .header("x-prometheus-remote-write-version", "0.1.0")
            .body(Full::new(body))
            .map_err(client::causes)?;
        for (name, value) in &secrets.headers {
            request.headers_mut().insert(name, value.clone());
        }
        let reply = connection.sender.send_request(request).await.map_err(client::causes)?;
        Ok((connection, secrets, reply))
    }

    async fn reuse(&mut self, settings: &Arc<PushSettings>) -> Option<Connection> {
        let fits =
            |it: &Connection| it.settings == *settings && it.opened.elapsed() < CONNECTION_LIFE;
        let mut connection = self.idle.take().filter(fits)?;
        connection.sender.ready().await.ok().map(|()| connection)
    }

    async fn read_secrets(&self, settings: Arc<PushSettings>) -> Result<Secrets, String> {
        let clients = (settings.url.scheme() == "https").then(|| self.tls.clone());
        if clients.is_none() && settings.credentials.is_empty() {
            return Ok(Secrets::default());
        }
        blocking(move || Secrets::read(&settings.credentials, clients.as_deref())).await
    }
}

/// Returns whether it was read to its end.
async fn read(mut body: Incoming, text: &mut Vec<u8>) -> bool {
    while text.len() < MAX_REPLY_BYTES {
        match body.frame().await {
            Some(Ok(frame)) => text.extend_from_slice(&frame.into_data().unwrap_or_default()),
            end => return end.is_none(),
        }
    }
    false
}

fn judge(reply: &Response<Vec<u8>>) -> Answer {
    let status = reply.status();
    let text = String::from_utf8_lossy(reply.body());
    let wrong_path = "; check the path in `url`, and that the store takes remote write";
    let fix = match status.as_u16() {
        200..=299 => return Answer::Taken,
        300..=399 => "; no redirect is followed, so put its target in `url`",
        // As VictoriaMetrics has it.
        400 if text.contains("unsupported path") => wrong_path,
        400 if PLAIN_TO_TLS.iter().any(|it| text.contains(it)) => "; begin `url` with https://",
        401 | 403 => "; check the push's `credentials`",
        404 | 405 => wrong_path,
        _ => "",
    };
    let text = untrusted::escape(text.trim(), SHOWN_REPLY_BYTES);
    let why = format!(
        "the store answered {status}{}{text}{fix}",
        if text.is_empty() { "" } else { ": " }
    );
    if status.is_client_error() && status != StatusCode::TOO_MANY_REQUESTS {
        let is_about_samples = fix.is_empty() && matches!(status.as_u16(), 400 | 409 | 413 | 422);
        return Answer::Rejected { status, why, is_about_samples };
    }
    let seconds =
        reply.headers().get(header::RETRY_AFTER).and_then(|it| it.to_str().ok()?.parse().ok());
    let retry_after = Duration::from_secs(seconds.unwrap_or(0)).min(LONGEST_RETRY_AFTER);
    Answer::Failed { why, retry_after }
}
