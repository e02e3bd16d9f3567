//! A guest's access to the network: HTTP through the host, and TCP.

mod exchange;
mod listener;
mod reply;
mod request;

use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
pub use listener::Listener;
use parking_lot::Mutex;
use url::Host;

use super::bindings::host::{HttpRequest, HttpResponse, IoError};
use super::blocking;
use super::tenant::Scope;
use crate::grants::Grants;
use crate::net::tls;

const OWN_LISTENER: &str = "it is gaugebox's own address, which no grant opens";

pub struct Network {
    pub scope: Arc<Scope>,
    listener: Arc<Listener>,
    tls: Arc<tls::Clients>,
    /// What each granted name last led to.
    looked_up: Mutex<HashMap<String, Vec<IpAddr>>>,
}

impl Network {
    pub fn new(scope: Arc<Scope>, listener: Arc<Listener>) -> Self {
        Self { scope, listener, tls: Arc::default(), looked_up: Mutex::default() }
    }

    pub async fn send(&self, request: HttpRequest) -> Result<HttpResponse, IoError> {
        // The guest is left time to try elsewhere, or at least to report.
        let patience = match (request.timeout_ms, self.scope.time_left()) {
            (0, left) => left / 2,
            (millis, left) => Duration::from_millis(millis.into()).min(left - left / 10),
        };
        let (claim, request) = request::check(&self.scope, request)?;
        let exchange = tokio::time::timeout(patience, self.exchange(&claim, request, patience));
        exchange.await.unwrap_or(Err(IoError::TimedOut))
    }

    pub fn check_lookup(&self, host: &Host) -> Result<(), IoError> {
        let Host::Domain(name) = host else { return Ok(()) };
        let is_granted = |grants: &Grants| grants.tcp.allow_lookup(name);
        if self.scope.allows(is_granted) {
            return Ok(());
        }
        let target = format!("looking up {name}");
        Err(self.scope.refuse(&target, Grants::TCP, format!("{name}:*"), is_granted))
    }

    /// The host must be granted.
    pub async fn look_up(&self, host: Host) -> Result<Vec<IpAddr>, IoError> {
        let name = match host {
            Host::Ipv4(ip) => return Ok(vec![ip.into()]),
            Host::Ipv6(ip) => return Ok(vec![ip.to_canonical()]),
            Host::Domain(name) => name,
        };
        let found: Vec<_> = blocking::run_one(&self.scope, name.clone(), |name| {
            let found = (name, 0).to_socket_addrs();
            let found = found.map_err(|error| IoError::Unreachable(error.to_string()))?;
            Ok(found.map(|address| address.ip().to_canonical()).collect())
        })
        .await?;
        self.looked_up.lock().insert(name, found.clone());
        Ok(found)
    }

    pub fn check_connection(&self, peer: SocketAddr) -> Result<(), IoError> {
        let names = self.looked_up.lock();
        let leads_to = |name: &str, ip| names.get(name).is_some_and(|found| found.contains(&ip));
        let target = SocketAddr::new(peer.ip(), peer.port()).to_string();
        let is_granted = |grants: &Grants| grants.tcp.allow(peer, leads_to);
        if self.listener.answers_at(peer) {
            Err(self.scope.refuse_for_good(&target, OWN_LISTENER))
        } else if self.scope.allows(is_granted) {
            Ok(())
        } else {
            Err(self.scope.refuse(&target, Grants::TCP, target.clone(), is_granted))
        }
    }
}
