//! Who may read, and who may post events.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use axum::Extension;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use url::{Host, Position, Url};

use super::tokens::{CHALLENGE, TokenFile};
use super::transport::Transport;
use super::{ApiError, page};
use crate::config::ServerSettings;

#[derive(Clone, Copy)]
pub struct Client {
    pub address: IpAddr,
    pub transport: Transport,
}

/// What an operator who listens here should be warned of.
pub fn exposure(address: SocketAddr, settings: &ServerSettings) -> Option<String> {
    let has_token = settings.read_token_file.is_some() || settings.write_token_file.is_some();
    if address.ip().to_canonical().is_loopback() {
        None
    } else if settings.read_token_file.is_none() && settings.client_ca_file.is_none() {
        Some(format!(
            "listening beyond loopback without a token: anyone who can reach {address} can read \
             the metrics and the plugins' logs; set `read-token-file` under [server]"
        ))
    } else if has_token && settings.cert_file.is_none() {
        Some(
            "tokens cross the network unencrypted; set `cert-file` and `key-file` under [server]"
                .into(),
        )
    } else {
        None
    }
}

pub struct Access {
    settings: Arc<ServerSettings>,
    readers: Option<TokenFile>,
    writers: Option<TokenFile>,
}

impl Access {
    pub fn new(settings: Arc<ServerSettings>) -> anyhow::Result<Self> {
        let readers = settings.read_token_file.as_ref().map(|path| TokenFile::open("read", path));
        let readers = readers.transpose()?;
        let writers = settings.write_token_file.as_ref().map(|path| TokenFile::open("write", path));
        let writers = writers.transpose()?;
        if let (Some(readers), Some(writers)) = (&readers, &writers)
            && readers.shares_a_token_with(writers)
        {
            tracing::warn!("the read token is the write token too; give each its own");
        }
        Ok(Self { settings, readers, writers })
    }

    async fn check_reader(&self, client: Client, headers: &HeaderMap) -> Result<(), ApiError> {
        check_transport(client, &self.settings)?;
        match &self.readers {
            Some(tokens) => tokens.check(headers).await,
            None => Ok(()),
        }
    }

    /// With a write token set, loopback needs it too: behind a local proxy, everyone comes from
    /// there.
    pub async fn check_writer(&self, client: Client, headers: &HeaderMap) -> Result<(), ApiError> {
        check_transport(client, &self.settings)?;
        let forbidden = |why| Err(ApiError::new(StatusCode::FORBIDDEN, why));
        if is_from_another_origin(headers, self.writers.is_some()) {
            return forbidden("events are not taken from a web page of another origin");
        }
        match (&self.writers, &self.readers) {
            (Some(tokens), _) => tokens.check(headers).await,
            (None, Some(_)) if headers.contains_key(header::AUTHORIZATION) => forbidden(
                "only a write token can post events, and none is set; set `write-token-file` \
                 under [server], or post from loopback without a token",
            ),
            (None, _) if client.address.to_canonical().is_loopback() => Ok(()),
            (None, _) => forbidden(
                "events are taken from loopback only; to post from elsewhere, set \
                 `write-token-file` under [server], and send that token",
            ),
        }
    }
}

pub async fn admit_readers(
    State(access): State<Arc<Access>>,
    Extension(client): Extension<Client>,
    request: Request,
    next: Next,
) -> Response {
    let headers = request.headers();
    match access.check_reader(client, headers).await {
        Ok(()) => next.run(request).await,
        // A browser cannot add a token to what is typed into it, so the page must ask for one.
        Err(error) if error.status == StatusCode::UNAUTHORIZED && wants_the_page(&request) => {
            let challenge = [(header::WWW_AUTHENTICATE, CHALLENGE)];
            (error.status, challenge, page::reply(headers)).into_response()
        }
        Err(error) => error.into_response(),
    }
}

fn wants_the_page(request: &Request) -> bool {
    let accepted = request.headers().get(header::ACCEPT).and_then(|value| value.to_str().ok());
    request.uri().path() == "/" && accepted.is_some_and(|types| types.contains("text/html"))
}

fn check_transport(client: Client, settings: &ServerSettings) -> Result<(), ApiError> {
    match client.transport {
        Transport::Plain if settings.cert_file.is_some() => {
            Err(ApiError::new(StatusCode::BAD_REQUEST, "this port speaks TLS; use https://"))
        }
        Transport::Tls if settings.client_ca_file.is_some() => Err(ApiError::new(
            StatusCode::FORBIDDEN,
            "a client certificate is needed; send one that the `client-ca-file` vouches for",
        )),
        _ => Ok(()),
    }
}

/// Any site can point its own name at 127.0.0.1, so without a token a name proves nothing.
fn is_from_another_origin(headers: &HeaderMap, has_token: bool) -> bool {
    let Some(origin) = headers.get(header::ORIGIN) else { return false };
    let is_own = |origin: Url| {
        let authority = &origin[Position::BeforeHost..Position::AfterPort];
        headers.get(header::HOST).is_some_and(|host| host == authority)
            && (has_token
                || !matches!(origin.host(), Some(Host::Domain(name)) if name != "localhost"))
    };
    !origin.to_str().ok().and_then(|origin| origin.parse().ok()).is_some_and(is_own)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn without_a_token_only_loopback_may_write_whatever_it_claims() {
        let claim = HeaderMap::from_iter([(header::FORWARDED, "for=127.0.0.1".parse().unwrap())]);
        let access = Access::new(Arc::default()).unwrap();
        let may_write = async |peer: &str| {
            let client = Client { address: peer.parse().unwrap(), transport: Transport::Plain };
            access.check_writer(client, &claim).await.is_ok()
        };
        for peer in ["127.0.0.9", "::1", "::ffff:127.0.0.1"] {
            assert!(may_write(peer).await, "{peer}");
        }
        for peer in ["192.0.2.1", "::ffff:192.0.2.1", "fe80::1"] {
            assert!(!may_write(peer).await, "{peer}");
        }
    }

    #[test]
    fn listening_beyond_loopback_is_warned_of_until_it_is_guarded_and_encrypted() {
        let warning = |address: &str, settings: &ServerSettings| {
            exposure(address.parse().unwrap(), settings).unwrap_or_default()
        };
        let mut settings = ServerSettings::default();
        assert_eq!(["127.0.0.1:1", "[::1]:1"].map(|address| warning(address, &settings)), ["", ""]);
        settings.write_token_file = Some("token".into());
        for address in ["0.0.0.0:1", "[::]:1", "192.0.2.1:1"] {
            assert!(warning(address, &settings).contains("without a token"));
        }
        settings.read_token_file = Some("token".into());
        assert!(warning("0.0.0.0:1", &settings).contains("unencrypted"));
        settings.cert_file = Some("cert".into());
        assert_eq!(warning("0.0.0.0:1", &settings), "");
    }
}
