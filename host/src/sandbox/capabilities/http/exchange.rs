//! Sends one request on a connection of its own, so that nothing stays open between calls.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::Full;
use hyper::Request;
use hyper::client::conn::http1;
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;
use url::{Host, Position, Url};

use super::Http;
use super::reply::{self, ReplyError};
use super::request::Destination;
use crate::config::grants::credentials::{Credential, Secrets};
use crate::sandbox::bindings::host::HttpResponse;
use crate::sandbox::blocking;
use crate::sandbox::error::AccessError;
use crate::sandbox::scope::SizeLimit;
use crate::sys::connect::{self, Stream};

const MAX_REPLY_HEADERS: usize = 1000;
const CA_SETTING: &str = "a `ca-file` of the source's `credentials`";

impl Http {
    pub(super) async fn exchange(
        &self,
        destination: &Destination,
        mut request: Request<Full<Bytes>>,
        patience: Duration,
    ) -> Result<HttpResponse, AccessError> {
        let url = &destination.url;
        let host = url.host().ok_or(AccessError::NotFound)?.to_owned();
        let secrets = self.read_secrets(url, destination.credentials.clone()).await?;
        for (name, value) in &secrets.headers {
            request.headers_mut().insert(name, value.clone());
        }
        let stream = self.connect(url, host.clone(), patience).await?;
        let stream = connect::secure(stream, host, secrets.tls.clone(), CA_SETTING).await;
        let stream = stream.map_err(AccessError::Unreachable)?;
        let limit = SizeLimit::of_one(&self.scope.limits);
        // A grant may be revoked at any point.
        destination.check(&self.scope)?;
        let response = converse(stream, request, limit.bytes()).await;
        let mut response = response.map_err(|error| match error {
            ReplyError::TooLarge(size) => self.scope.refuse_size(
                &format!("the reply to {}", destination.target()),
                size,
                limit,
            ),
            ReplyError::Other(error) => error,
        })?;
        destination.check(&self.scope)?;

        // A server may answer a credential with a cookie that is as good as it.
        if destination
            .credentials
            .iter()
            .any(|credential| credential.header.is_some() || credential.tls.identity.is_some())
        {
            response.headers.retain(|header| header.name != "set-cookie");
        }
        reply::hide_secrets(&mut response, &secrets);
        Ok(response)
    }

    async fn read_secrets(
        &self,
        url: &Url,
        credentials: Vec<Credential>,
    ) -> Result<Secrets, AccessError> {
        let is_tls = url.scheme() == "https";
        let clients = self.tls.clone();
        if !is_tls && credentials.is_empty() {
            return Ok(Secrets::default());
        }
        let read = move || Secrets::read(&credentials, is_tls.then_some(&clients));
        let origin = url[..Position::AfterPort].into();
        blocking::run_one(&self.scope, origin, move |_| read().map_err(AccessError::Other)).await
    }

    async fn connect(
        &self,
        url: &Url,
        host: Host,
        patience: Duration,
    ) -> Result<TcpStream, AccessError> {
        let addresses = self.addresses.look_up(host).await?;
        let port = url.port_or_known_default().unwrap_or(0);
        let peers: Vec<_> = addresses.into_iter().map(|ip| SocketAddr::new(ip, port)).collect();
        for &peer in &peers {
            self.addresses.refuse_own(peer, &url[..Position::AfterPath])?;
        }
        connect::connect(&peers, patience).await.map_err(|error| match error.kind() {
            io::ErrorKind::TimedOut => AccessError::TimedOut,
            _ => AccessError::unreachable(error),
        })
    }
}

async fn converse(
    stream: Box<dyn Stream>,
    request: Request<Full<Bytes>>,
    most_bytes: usize,
) -> Result<HttpResponse, ReplyError> {
    let handshake = http1::Builder::new()
        .title_case_headers(true)
        .max_headers(MAX_REPLY_HEADERS)
        .allow_obsolete_multiline_headers_in_responses(true)
        .handshake(TokioIo::new(stream));
    let (mut sender, connection) = handshake.await.map_err(AccessError::unreachable)?;
    let reply = async {
        reply::read(
            sender.send_request(request).await.map_err(AccessError::unreachable)?,
            most_bytes,
        )
        .await
    };
    // An error that matters reaches the reply. One in closing, after a whole reply, does not
    // matter.
    let connection = async {
        let _ = connection.await;
        std::future::pending().await
    };
    tokio::select! {
        reply = reply => reply,
        never = connection => never,
    }
}
