//! The check of `allow.tcp`, for streams and for WASI's sockets.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use url::Host;

use super::addresses::Addresses;
use crate::config::grants::Grants;
use crate::sandbox::error::AccessError;
use crate::sandbox::scope::Scope;

pub struct Tcp {
    scope: Arc<Scope>,
    addresses: Arc<Addresses>,
}

impl Tcp {
    pub(super) fn new(scope: Arc<Scope>, addresses: Arc<Addresses>) -> Self {
        Self { scope, addresses }
    }

    /// Refuses at once a name that is not granted, as a lookup is itself a message to the outside.
    pub fn look_up(
        &self,
        host: Host,
    ) -> Result<impl Future<Output = Result<Vec<IpAddr>, AccessError>> + use<>, AccessError> {
        if let Host::Domain(name) = &host {
            let describe = || (format!("looking up {name}"), format!("{name}:*"));
            self.scope.require(Grants::TCP, |grants| grants.tcp.allow_lookup(name), describe)?;
        }
        let addresses = self.addresses.clone();
        Ok(async move { addresses.look_up(host).await })
    }

    /// Checks a host as the guest names it, before it is looked up.
    pub(super) fn check_server(&self, host: &Host, port: u16) -> Result<(), AccessError> {
        match host {
            Host::Ipv4(ip) => self.check_connection((*ip, port).into()),
            Host::Ipv6(ip) => self.check_connection((*ip, port).into()),
            Host::Domain(name) => {
                let describe = || (format!("{name}:{port}"), format!("{name}:{port}"));
                self.scope.require(
                    Grants::TCP,
                    |grants| grants.tcp.names(host, Some(port)),
                    describe,
                )
            }
        }
    }

    pub fn check_connection(&self, peer: SocketAddr) -> Result<(), AccessError> {
        let target = SocketAddr::new(peer.ip(), peer.port()).to_string();
        self.addresses.refuse_own(peer, &target)?;
        let leads_to = |name: &str, ip| self.addresses.leads_to(name, ip);
        let is_granted = |grants: &Grants| grants.tcp.allow(peer, leads_to);
        self.scope.require(Grants::TCP, is_granted, || (target.clone(), target))
    }
}
