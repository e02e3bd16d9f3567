//! HTTP connections that the host makes for itself.

use std::error::Error;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::Full;
use hyper::client::conn::http1::{self, SendRequest};
use hyper_util::rt::TokioIo;
use rustls::ClientConfig;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use url::{Host, Url};

use crate::net::tls;

pub const USER_AGENT: &str = concat!("gaugebox/", env!("CARGO_PKG_VERSION"));
const SHORTEST_CONNECT_TIME: Duration = Duration::from_secs(1);

/// A connection, with TLS or without.
pub trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

/// It closes when it is dropped. `ca_setting` is where the operator would name an authority.
pub async fn open(
    url: &Url,
    tls: Option<Arc<ClientConfig>>,
    ca_setting: &str,
    patience: Duration,
) -> Result<SendRequest<Full<Bytes>>, String> {
    let host = url.host().ok_or("the URL names no host")?.to_owned();
    let address = format!("{host}:{}", url.port_or_known_default().unwrap_or(0));
    let peers: Vec<_> = tokio::net::lookup_host(address).await.map_err(causes)?.collect();
    let stream = connect(&peers, patience).await.map_err(causes)?;
    let stream = secure(stream, host, tls, ca_setting).await?;
    let (sender, connection) = http1::handshake(TokioIo::new(stream)).await.map_err(causes)?;
    // An error that matters reaches the reply.
    tokio::spawn(connection);
    Ok(sender)
}

/// Starts TLS on a connection, if there are settings for it.
pub async fn secure(
    stream: TcpStream,
    host: Host,
    tls: Option<Arc<ClientConfig>>,
    ca_setting: &str,
) -> Result<Box<dyn Stream>, String> {
    let Some(config) = tls else { return Ok(Box::new(stream)) };
    let name = tls::server_name(host).map_err(causes)?;
    let secured = TlsConnector::from(config).connect(name, stream).await;
    Ok(Box::new(secured.map_err(|error| tls::explain_handshake(&error, ca_setting))?))
}

/// Tries each address, for its share of the time.
pub async fn connect(peers: &[SocketAddr], patience: Duration) -> std::io::Result<TcpStream> {
    let mut failure = std::io::ErrorKind::TimedOut.into();
    for peer in peers {
        let share = SHORTEST_CONNECT_TIME.max(patience / peers.len() as u32);
        match tokio::time::timeout(share, TcpStream::connect(peer)).await {
            Ok(Ok(stream)) => return stream.set_nodelay(true).map(|()| stream),
            Ok(Err(error)) => failure = error,
            Err(_) => {}
        }
    }
    Err(failure)
}

/// hyper's own text is vague, and the cause is in its sources.
pub fn causes(error: impl Error + 'static) -> String {
    let causes = std::iter::successors(Some(&error as &dyn Error), |error| (*error).source());
    causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
