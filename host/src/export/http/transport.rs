//! Begins TLS on a new connection.

use std::io;
use std::sync::Arc;

use rustls::ServerConfig;
use tokio::net::TcpStream;
use tokio::sync::Notify;
use tokio_rustls::TlsAcceptor;

use crate::snapshot::Registry;
use crate::sys::connect::Stream;
use crate::sys::tls;

/// The first byte of every TLS handshake, and of no HTTP request.
const HANDSHAKE_RECORD: u8 = 22;

#[derive(Clone, Copy, PartialEq)]
pub enum Transport {
    Plain,
    Tls,
    /// With a client certificate that the `client-ca-file` vouches for.
    MutualTls,
}

pub struct Opened {
    pub stream: Box<dyn Stream>,
    pub transport: Transport,
    /// What its handshake was made with.
    pub tls_config: Option<Arc<ServerConfig>>,
}

/// Plain HTTP is let in even where TLS is set up, so that it gets a health check or a clear error.
pub async fn open(stream: TcpStream, tls: Option<&tls::Server>) -> io::Result<Opened> {
    let mut first = [0];
    match tls {
        Some(tls) if stream.peek(&mut first).await? == 1 && first == [HANDSHAKE_RECORD] => {
            let config = tls.config().await;
            let stream = TlsAcceptor::from(config.clone()).accept(stream).await?;
            let is_mutual = stream.get_ref().1.peer_certificates().is_some();
            let transport = if is_mutual { Transport::MutualTls } else { Transport::Tls };
            Ok(Opened { stream: Box::new(stream), transport, tls_config: Some(config) })
        }
        _ => Ok(Opened { stream: Box::new(stream), transport: Transport::Plain, tls_config: None }),
    }
}

/// Keeps `gaugebox_tls_config_valid` true to the files, even while nobody connects.
pub async fn report_on_files(
    tls: Arc<tls::Server>,
    registry: Arc<Registry>,
    files_changed: Arc<Notify>,
) {
    let mut reported = None;
    loop {
        let files = Some(tls.check_files().await);
        if reported != files {
            if let Some(Err(why)) = &files {
                tracing::error!("keeping the server's old certificates: {why}");
            }
            reported = files;
            registry.change_host(|host| host.tls.clone_from(&reported));
        }
        files_changed.notified().await;
    }
}
