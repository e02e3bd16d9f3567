//! Where a guest's connections lead, which `dialer` and `tcp` both have to know.

mod listener;

use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::sync::Arc;

use foldhash::HashMap;
pub use listener::Listener;
use parking_lot::Mutex;
use url::Host;

use crate::sandbox::blocking;
use crate::sandbox::error::AccessError;
use crate::sandbox::scope::Scope;

pub struct Addresses {
    scope: Arc<Scope>,
    listener: Arc<Listener>,
    /// What each granted name last led to.
    looked_up: Mutex<HashMap<String, Vec<IpAddr>>>,
}

impl Addresses {
    pub fn new(scope: Arc<Scope>, listener: Arc<Listener>) -> Self {
        Self { scope, listener, looked_up: Mutex::default() }
    }

    /// The caller must have checked that the host is granted.
    pub async fn look_up(&self, host: Host) -> Result<Vec<IpAddr>, AccessError> {
        let name = match host {
            Host::Ipv4(ip) => return Ok(vec![ip.into()]),
            Host::Ipv6(ip) => return Ok(vec![ip.to_canonical()]),
            Host::Domain(name) => name,
        };
        let found: Vec<_> = blocking::run_one(&self.scope, name.clone(), |name| {
            let found = (name, 0).to_socket_addrs();
            let found = found.map_err(|error| AccessError::Unreachable(error.to_string()))?;
            Ok(found.map(|address| address.ip().to_canonical()).collect())
        })
        .await?;
        self.looked_up.lock().insert(name, found.clone());
        Ok(found)
    }

    /// Whether the last lookup of `name` gave this address.
    pub fn leads_to(&self, name: &str, ip: IpAddr) -> bool {
        self.looked_up.lock().get(name).is_some_and(|found| found.contains(&ip))
    }

    /// Refuses `target` if `peer` is gaugebox itself.
    pub fn refuse_own(&self, peer: SocketAddr, target: &str) -> Result<(), AccessError> {
        let why = "it is gaugebox's own address, which no grant opens";
        match self.listener.answers_at(peer) {
            true => Err(self.scope.refuse_for_good(target, why)),
            false => Ok(()),
        }
    }
}
