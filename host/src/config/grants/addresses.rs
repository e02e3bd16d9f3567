//! Grants of TCP connections.

use std::net::{IpAddr, SocketAddr};

use url::Host;

use super::expand::expand;
use super::{Context, Grant, OTHER_MACHINE};
use crate::sys::client::is_loopback;

/// Each grant is a host and a port. `None` stands for any port.
#[derive(Debug, Default, PartialEq)]
pub struct TcpGrants(Vec<(Host, Option<u16>)>);

impl Grant for TcpGrants {
    fn resolve(patterns: &[String], context: &Context) -> Result<Self, String> {
        let patterns = expand(patterns, context.config)?;
        // The text is not quoted, as it may be a URL with a password in it.
        let expected = "expected a host and a port, such as \"127.0.0.1:6379\", \"[::1]:6379\" or \
                        \"db.example.org:*\"";
        let grants = patterns.iter().map(|pattern| parse(pattern).ok_or(expected));
        Ok(Self(grants.collect::<Result<_, _>>()?))
    }

    fn patterns(&self) -> Vec<String> {
        let port = |port: &Option<u16>| port.map_or("*".into(), |port| port.to_string());
        self.0.iter().map(|(host, granted)| format!("{host}:{}", port(granted))).collect()
    }

    fn covers(&self, pattern: &str) -> bool {
        let Some((host, port)) = parse(pattern) else { return false };
        self.0
            .iter()
            .any(|(granted, ports)| *granted == host && (ports.is_none() || *ports == port))
    }

    fn caution(pattern: &str) -> Option<&'static str> {
        match parse(pattern)? {
            (_, None) => Some("it can reach every port there"),
            (host, _) => (!is_loopback(&host)).then_some(OTHER_MACHINE),
        }
    }
}

fn parse(pattern: &str) -> Option<(Host, Option<u16>)> {
    let (host, port) = pattern.rsplit_once(':').filter(|(host, _)| !host.contains('*'))?;
    let port = match port {
        "*" => None,
        number => Some(number.parse().ok().filter(|&number| number > 0)?),
    };
    Some((Host::parse(host).ok()?, port))
}

impl TcpGrants {
    pub fn allow_lookup(&self, name: &str) -> bool {
        self.0.iter().any(|(host, _)| matches!(host, Host::Domain(granted) if granted == name))
    }

    /// `leads_to` says whether a granted name has been found to have an address.
    pub fn allow(&self, peer: SocketAddr, leads_to: impl Fn(&str, IpAddr) -> bool) -> bool {
        let ip = peer.ip().to_canonical();
        let mut on_port =
            self.0.iter().filter(|(_, port)| port.is_none_or(|granted| granted == peer.port()));
        on_port.any(|(host, _)| match host {
            Host::Domain(name) => leads_to(name, ip),
            Host::Ipv4(granted) => ip == *granted,
            Host::Ipv6(granted) => ip == granted.to_canonical(),
        })
    }
}
