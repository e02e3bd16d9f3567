//! Makes the connections that the host holds for a guest, whether for a request or as a stream.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::{TcpStream, UnixStream};
use url::Host;

use super::addresses::Addresses;
use super::files::{Files, Socket, own_link};
use crate::config::grants::credentials::{Credential, Secrets};
use crate::config::grants::urls::Prefix;
use crate::sandbox::blocking;
use crate::sandbox::error::AccessError;
use crate::sandbox::scope::Scope;
use crate::sys::{connect, tls};

pub const CA_SETTING: &str = "a `ca-file` of the source's `credentials`";

/// Its callers check the grants, which differ between them.
pub struct Dialer {
    scope: Arc<Scope>,
    addresses: Arc<Addresses>,
    files: Files,
    tls: Arc<tls::Clients>,
}

impl Dialer {
    pub fn new(scope: Arc<Scope>, addresses: Arc<Addresses>, files: Files) -> Self {
        Self { scope, addresses, files, tls: Arc::default() }
    }

    /// `target` is what to call it, should it be gaugebox's own address.
    pub async fn connect_tcp(
        &self,
        host: Host,
        port: u16,
        target: &str,
        patience: Duration,
    ) -> Result<TcpStream, AccessError> {
        let addresses = self.addresses.look_up(host).await?;
        let peers: Vec<_> = addresses.into_iter().map(|ip| SocketAddr::new(ip, port)).collect();
        for &peer in &peers {
            self.addresses.refuse_own(peer, target)?;
        }
        connect::connect(&peers, patience).await.map_err(|error| match error.kind() {
            io::ErrorKind::TimedOut => AccessError::TimedOut,
            _ => AccessError::unreachable(error),
        })
    }

    /// If links lead to another path, that must pass `check` too, and is returned.
    pub async fn connect_unix(
        &self,
        path: &str,
        check: impl Fn(&str) -> Result<(), AccessError>,
    ) -> Result<(UnixStream, Option<String>), AccessError> {
        let Socket { fd, other_path } = self.files.find_socket(path.into()).await?;
        other_path.as_deref().map_or(Ok(()), check).map_err(|_| {
            let why = "a link that leads out of the source's grants; `gaugebox status` shows where";
            AccessError::Denied(why.into())
        })?;
        // Through the descriptor, so that it is the socket that was checked.
        match UnixStream::connect(own_link(&fd)).await {
            Ok(stream) => Ok((stream, other_path)),
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                Err(AccessError::Denied(format!(
                    "permission denied; gaugebox runs as uid {}, which needs write access to the socket",
                    rustix::process::geteuid().as_raw()
                )))
            }
            Err(error) => Err(AccessError::unreachable(error)),
        }
    }

    /// `origin` names the server, should the files hang.
    pub async fn read_secrets(
        &self,
        origin: &str,
        credentials: Vec<Credential>,
        is_tls: bool,
    ) -> Result<Secrets, AccessError> {
        if !is_tls && credentials.is_empty() {
            return Ok(Secrets::default());
        }
        let clients = self.tls.clone();
        let read = move || Secrets::read(&credentials, is_tls.then_some(&clients));
        blocking::run_one(&self.scope, origin.into(), move |_| read().map_err(AccessError::Other))
            .await
    }

    /// Those for `tls://HOST:PORT`. A client certificate for a URL there is not among them, as a
    /// stream could use it for any request.
    pub fn credentials_for_streams(&self, host: &Host, port: u16) -> Vec<Credential> {
        let url = Prefix::of_tls_streams(host, port);
        let all = self.scope.grants.credentials.iter();
        all.filter(|credential| Some(&credential.url) == url.as_ref()).cloned().collect()
    }
}
