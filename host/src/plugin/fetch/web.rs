//! Downloads from a server that nobody has vouched for: each wait and each size has a limit.

use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
use bytesize::ByteSize;
use reqwest::{Response, StatusCode, header};
use tokio::time::{Instant, timeout};
use url::Url;

use crate::sys::client::{self, Proxy, is_on_loopback};
use crate::sys::tls::TlsFiles;

const LONGEST_SILENCE: Duration = Duration::from_secs(15);
/// A server that sends a byte now and then is given up on too.
const LEAST_BYTES_PER_SECOND: usize = 4 << 10;
const MAX_REDIRECTS: usize = 5;

/// It is told the bytes so far, and how many there will be if that is known.
pub type Progress<'a> = &'a dyn Fn(usize, Option<u64>);

#[derive(Clone, Copy)]
pub struct Limit {
    pub bytes: usize,
    pub fix: &'static str,
}

impl Limit {
    /// For all that is not the plugin itself: manifests, tokens and signatures.
    pub const DOCUMENT: Self = Self { bytes: 1 << 20, fix: "check the address" };

    pub fn check(self, bytes: u64) -> anyhow::Result<()> {
        let most = ByteSize(self.bytes as u64);
        ensure!(bytes <= most.0, "the server's reply is over the limit of {most}; {}", self.fix);
        Ok(())
    }
}

pub struct Request<'a> {
    pub url: Url,
    pub accept: &'a str,
    /// It is sent to the origin of `url`, and to no other that a redirect names.
    pub authorization: Option<&'a str>,
}

impl Request<'_> {
    pub fn new(url: Url) -> Self {
        Self { url, accept: "*/*", authorization: None }
    }

    /// Follows redirects, as registries and release pages keep their files elsewhere.
    pub async fn send(self) -> anyhow::Result<Reply> {
        let mut url = self.url.clone();
        check_step(&url, &url)?;
        for _ in 0..=MAX_REDIRECTS {
            let reply = self.send_to(&url).await?;
            let location =
                reply.header(header::LOCATION).filter(|_| reply.status().is_redirection());
            let Some(location) = location else { return Ok(reply) };
            let next = url.join(location).context("the server redirects to what is no URL")?;
            check_step(&url, &next).context("the server redirects")?;
            url = next;
        }
        bail!("the server redirects more than {MAX_REDIRECTS} times; give the final address")
    }

    async fn send_to(&self, url: &Url) -> anyhow::Result<Reply> {
        let explain = |error| explain(error, url);
        let tls = (url.scheme() == "https").then(|| TlsFiles::default().client());
        let tls = tls.transpose().map_err(anyhow::Error::msg)?;
        let client = client::new(url, tls.as_ref(), &Proxy::FromEnvironment, LONGEST_SILENCE);
        let mut request =
            client.map_err(explain)?.get(url.clone()).header(header::ACCEPT, self.accept);
        if let Some(value) = self.authorization.filter(|_| url.origin() == self.url.origin()) {
            request = request.header(header::AUTHORIZATION, value);
        }
        let sent = timeout(LONGEST_SILENCE, request.send()).await.map_err(|_| silent(url))?;
        Ok(Reply(sent.map_err(|error| explain(error.into()))?))
    }
}

pub struct Reply(Response);

impl Reply {
    pub fn status(&self) -> StatusCode {
        self.0.status()
    }

    pub fn header(&self, name: header::HeaderName) -> Option<&str> {
        self.0.headers().get(name)?.to_str().ok()
    }

    pub async fn read_document(self) -> anyhow::Result<Vec<u8>> {
        self.read(Limit::DOCUMENT, &|_, _| {}).await
    }

    /// Any status but 200 is an error.
    pub async fn read(mut self, limit: Limit, progress: Progress<'_>) -> anyhow::Result<Vec<u8>> {
        let url = self.0.url().clone();
        let status = self.status();
        let fix = if status.is_server_error() { "try again later" } else { "check the address" };
        ensure!(status == StatusCode::OK, "{} answers {status}; {fix}", origin(&url));
        let total = self.0.content_length();
        limit.check(total.unwrap_or(0))?;

        let started = Instant::now();
        let mut body = Vec::new();
        loop {
            let piece = timeout(LONGEST_SILENCE, self.0.chunk()).await.map_err(|_| silent(&url))?;
            let Some(piece) = piece.map_err(|error| explain(error.into(), &url))? else {
                return Ok(body);
            };
            body.extend_from_slice(&piece);
            limit.check(body.len() as u64)?;
            let earned = Duration::from_secs((body.len() / LEAST_BYTES_PER_SECOND) as u64);
            let is_in_time = started.elapsed() <= LONGEST_SILENCE + earned;
            ensure!(is_in_time, "{} sends too slowly; try again later", origin(&url));
            progress(body.len(), total);
        }
    }
}

/// Plain HTTP is for loopback alone, and a server that is reached by TLS may not lead to it.
pub fn check_step(from: &Url, to: &Url) -> anyhow::Result<()> {
    let is_plain_loopback = |url: &Url| url.scheme() == "http" && is_on_loopback(url);
    ensure!(
        to.scheme() == "https" || (is_plain_loopback(from) && is_plain_loopback(to)),
        "{}://{} is not HTTPS, and plain HTTP is for loopback only; use an https:// address",
        to.scheme(),
        to.host_str().unwrap_or_default(),
    );
    Ok(())
}

pub fn origin(url: &Url) -> String {
    url.origin().ascii_serialization()
}

fn silent(url: &Url) -> anyhow::Error {
    anyhow!("{} has sent nothing for {LONGEST_SILENCE:?}; try again later", origin(url))
}

fn explain(error: client::Error, url: &Url) -> anyhow::Error {
    let origin = origin(url);
    match error {
        client::Error::Tls(fault) => anyhow!("{origin}: {}", fault.explain("$SSL_CERT_FILE")),
        client::Error::Unreachable(why) => {
            anyhow!("cannot reach {origin}: {why}; check the address")
        }
        client::Error::Other(why) => anyhow!("the exchange with {origin} failed: {why}; try again"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_is_reached_in_plain_and_only_from_plain_loopback() {
        for (from, to, is_allowed) in [
            ("http://localhost/", "http://[::1]:1/", true),
            ("http://127.0.0.1/", "https://a.test/", true),
            ("https://a.test/", "https://b.test/", true),
            ("http://a.test/", "http://a.test/", false),
            ("http://127.0.0.1/", "http://localhost.a.test/", false),
            ("https://a.test/", "http://127.0.0.1/", false),
            ("http://127.0.0.1/", "file:///etc/hosts", false),
        ] {
            let checked = check_step(&from.parse().unwrap(), &to.parse().unwrap());
            assert_eq!(checked.is_ok(), is_allowed, "{from} {to}");
        }
    }
}
