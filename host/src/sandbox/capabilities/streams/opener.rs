//! Checks where a stream is to lead, and connects it.

use std::sync::Arc;
use std::time::Duration;

use url::Host;

use super::connection::Connection;
use crate::config::grants::{Address, Grants};
use crate::model::text::globs::literal;
use crate::sandbox::capabilities::dialer::{CA_SETTING, Dialer};
use crate::sandbox::capabilities::tcp::Tcp;
use crate::sandbox::error::AccessError;
use crate::sandbox::scope::Scope;
use crate::sys::connect;

#[derive(Clone)]
pub struct Opener {
    pub scope: Arc<Scope>,
    pub dialer: Arc<Dialer>,
    pub tcp: Arc<Tcp>,
}

impl Opener {
    /// A replay makes no connection, and tells only whether one was made.
    pub async fn open(
        &self,
        address: &str,
        timeout_ms: u32,
    ) -> Result<Option<Connection>, AccessError> {
        let patience = self.scope.patience_with_server(timeout_ms);
        let mut connection = None;
        let connect = async |_| {
            let opened = tokio::time::timeout(patience, self.open_live(address, patience)).await;
            connection = Some(opened.map_err(|_| AccessError::TimedOut)??);
            Ok(())
        };
        self.scope.answer(address.into(), connect).await?;
        Ok(connection)
    }

    async fn open_live(
        &self,
        address: &str,
        patience: Duration,
    ) -> Result<Connection, AccessError> {
        // The text is not shown, as it may be a URL with a password in it.
        match Address::parse(address).map_err(|why| self.scope.refuse_for_good("a stream", why))? {
            Address::Unix(path) => self.open_unix(path).await,
            Address::Tcp { host, port, is_tls } => {
                self.open_tcp(host, port, is_tls, patience).await
            }
        }
    }

    async fn open_unix(&self, path: String) -> Result<Connection, AccessError> {
        check_socket(&self.scope, &path)?;
        let check_other = |other: &str| check_socket(&self.scope, other);
        let (stream, other_path) = self.dialer.connect_unix(&path, check_other).await?;
        let scope = self.scope.clone();
        let check = move || {
            other_path.iter().chain([&path]).try_for_each(|path| check_socket(&scope, path))
        };
        Ok(Connection::new(self.scope.clone(), Box::new(stream), check))
    }

    async fn open_tcp(
        &self,
        host: Host,
        port: u16,
        is_tls: bool,
        patience: Duration,
    ) -> Result<Connection, AccessError> {
        let target = format!("{host}:{port}");
        let credentials =
            if is_tls { self.dialer.credentials_for_streams(&host, port) } else { Vec::new() };
        let check = {
            let (scope, tcp) = (self.scope.clone(), self.tcp.clone());
            let (host, target, credentials) = (host.clone(), target.clone(), credentials.clone());
            move || {
                tcp.check_server(&host, port)
                    .and_then(|()| scope.check_credentials(&target, &credentials))
            }
        };
        check()?;
        let secrets = self.dialer.read_secrets(&target, credentials, is_tls).await?;
        let stream = self.dialer.connect_tcp(host.clone(), port, &target, patience).await?;
        let stream = connect::secure(stream, host, secrets.tls, CA_SETTING).await;
        Ok(Connection::new(self.scope.clone(), stream.map_err(AccessError::Unreachable)?, check))
    }
}

fn check_socket(scope: &Scope, path: &str) -> Result<(), AccessError> {
    scope.require(Grants::UNIX, |grants| grants.unix.allow(path), || (path.into(), literal(path)))
}
