//! Connections to addresses that the caller has resolved and checked itself.

use std::error::Error;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use rustls::ClientConfig;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use url::Host;

use super::tls::{self, HandshakeFault};

const SHORTEST_CONNECT_TIME: Duration = Duration::from_secs(1);

/// A connection, with TLS or without.
pub trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

/// Starts TLS on a connection, if there are settings for it. `ca_setting` is where the operator
/// would name an authority.
pub async fn secure(
    stream: TcpStream,
    host: Host,
    tls: Option<Arc<ClientConfig>>,
    ca_setting: &str,
) -> Result<Box<dyn Stream>, String> {
    let Some(config) = tls else { return Ok(Box::new(stream)) };
    let name = tls::server_name(host).map_err(|error| causes(&error))?;
    let secured = TlsConnector::from(config).connect(name, stream).await;
    Ok(Box::new(secured.map_err(|error| match HandshakeFault::find(&error) {
        Some(fault) => fault.explain(ca_setting),
        None => format!("TLS failed: {error}"),
    })?))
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
pub fn causes(error: &(dyn Error + 'static)) -> String {
    let causes = std::iter::successors(Some(error), |error| (*error).source());
    causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
