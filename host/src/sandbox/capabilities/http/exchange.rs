//! Sends one request on a connection of its own, so that nothing stays open between calls.

use std::time::Duration;

use bytes::Bytes;
use http_body_util::Full;
use hyper::client::conn::http1;
use hyper::{Request, Response, header};
use hyper_util::rt::TokioIo;
use url::Position;

use super::Http;
use super::reply::{self, ReplyError};
use super::request::Destination;
use crate::config::grants::credentials::{Credential, Secrets};
use crate::config::grants::urls::OnSocket;
use crate::sandbox::bindings::host::HttpResponse;
use crate::sandbox::capabilities::dialer::CA_SETTING;
use crate::sandbox::error::AccessError;
use crate::sandbox::scope::SizeLimit;
use crate::sys::connect::{self, Stream};
use crate::sys::quota::Lease;

const MAX_REPLY_HEADERS: usize = 1000;

impl Http {
    pub(super) async fn exchange(
        &self,
        destination: &Destination,
        mut request: Request<Full<Bytes>>,
        patience: Duration,
        room: &mut Lease,
    ) -> Result<HttpResponse, AccessError> {
        let url = &destination.url;
        let origin = &url[..Position::AfterPort];
        let credentials = destination.credentials.clone();
        let mut secrets =
            self.dialer.read_secrets(origin, credentials, url.scheme() == "https").await?;
        secrets.add_token(url, patience).await.map_err(AccessError::Other)?;
        request.headers_mut().extend(secrets.headers.clone());
        let stream = self.connect(destination, &secrets, patience).await?;
        let limit = SizeLimit::of_one(&self.scope.limits);
        let response = converse(stream, request, limit.bytes(), room).await;
        let mut response = response.map_err(|error| match error {
            ReplyError::TooLarge(size) => self.scope.refuse_size(
                &format!("the reply to {}", destination.target()),
                size,
                limit,
            ),
            ReplyError::NoRoom => self.refuse_room(),
            ReplyError::Other(error) => error,
        })?;
        let checked =
            secrets.check_reply(response.status().as_u16(), response.headers(), response.body());
        checked.map_err(AccessError::Other)?;

        // A server may answer a credential with a cookie that is as good as it.
        let says_who = |credential: &Credential| {
            credential.header.is_some() || credential.tls.identity.is_some()
        };
        if destination.credentials.iter().any(says_who) {
            response.headers_mut().remove(header::SET_COOKIE);
        }
        if secrets.has_token() {
            response.headers_mut().remove(header::WWW_AUTHENTICATE);
        }
        Ok(reply::without_secrets(response, &secrets))
    }

    async fn connect(
        &self,
        destination: &Destination,
        secrets: &Secrets,
        patience: Duration,
    ) -> Result<Box<dyn Stream>, AccessError> {
        let url = &destination.url;
        if let Some(OnSocket { socket, .. }) = OnSocket::of(url) {
            let check = |other: &str| destination.check_on_socket(&self.scope, other);
            return Ok(Box::new(self.dialer.connect_unix(&socket, check).await?.0));
        }
        let host = url.host().ok_or(AccessError::NotFound)?.to_owned();
        let port = url.port_or_known_default().unwrap_or(0);
        let target = &url[..Position::AfterPath];
        let stream = self.dialer.connect_tcp(host.clone(), port, target, patience).await?;
        let secured = connect::secure(stream, host, secrets.tls.clone(), CA_SETTING).await;
        secured.map_err(AccessError::Unreachable)
    }
}

async fn converse(
    stream: Box<dyn Stream>,
    request: Request<Full<Bytes>>,
    most_bytes: usize,
    room: &mut Lease,
) -> Result<Response<Vec<u8>>, ReplyError> {
    let handshake = http1::Builder::new()
        .title_case_headers(true)
        .max_headers(MAX_REPLY_HEADERS)
        .allow_obsolete_multiline_headers_in_responses(true)
        .handshake(TokioIo::new(stream));
    let (mut sender, connection) = handshake.await.map_err(AccessError::unreachable)?;
    let reply = async {
        let response = sender.send_request(request).await.map_err(AccessError::unreachable)?;
        reply::read(response, most_bytes, room).await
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
