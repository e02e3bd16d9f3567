//! Where a stream leads, and grants of TCP connections.

use std::net::{IpAddr, SocketAddr};

use url::Host;

use super::expand::{expand, expand_except};
use super::{Context, Grant, OTHER_MACHINE, normalize};
use crate::sys::client::is_loopback;

#[derive(Clone, Debug, PartialEq)]
pub enum Address {
    Tcp {
        host: Host,
        port: u16,
        is_tls: bool,
    },
    /// A socket's normalized path.
    Unix(String),
}

impl Address {
    /// No error quotes the text, as it may be a URL with a password in it.
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        match (Self::socket_path(text), parse(text)) {
            (Some(path), _) => normalize(path).map(Self::Unix),
            (None, Some((host, Some(port)))) => {
                Ok(Self::Tcp { host, port, is_tls: text.starts_with("tls://") })
            }
            _ => Err("expected HOST:PORT, tls://HOST:PORT, or a socket's absolute path"),
        }
    }

    pub(super) fn socket_path(text: &str) -> Option<&str> {
        Some(text.strip_prefix("unix:").unwrap_or(text)).filter(|path| path.starts_with('/'))
    }
}

/// Each grant is a host and a port. `None` stands for any port.
#[derive(Debug, Default, PartialEq)]
pub struct TcpGrants(Vec<(Host, Option<u16>)>);

impl Grant for TcpGrants {
    fn resolve(patterns: &[String], context: &Context) -> Result<Self, String> {
        let is_socket = |text: &str| Address::socket_path(text).is_some();
        let is_for_another = |text: &str| is_socket(text) || has_scheme(text, ["http", "https"]);
        let patterns = expand_except(expand, patterns, context.config, is_for_another)?;
        if patterns.iter().any(|pattern| is_socket(pattern)) {
            return Err("expected a host and a port; put a socket's path under allow.unix".into());
        }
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
        parse(pattern).is_some_and(|(host, port)| self.names(&host, port))
    }

    fn caution(pattern: &str) -> Option<&'static str> {
        match parse(pattern)? {
            (_, None) => Some("it can reach every port there"),
            (host, _) => (!is_loopback(&host)).then_some(OTHER_MACHINE),
        }
    }
}

pub(super) fn has_scheme(text: &str, schemes: [&str; 2]) -> bool {
    let scheme = text.split_once("://").map_or("", |(scheme, _)| scheme);
    schemes.iter().any(|known| scheme.eq_ignore_ascii_case(known))
}

fn parse(pattern: &str) -> Option<(Host, Option<u16>)> {
    let pattern =
        pattern.strip_prefix("tls://").or(pattern.strip_prefix("tcp://")).unwrap_or(pattern);
    let (host, port) = pattern.rsplit_once(':').filter(|(host, _)| !host.contains('*'))?;
    let port = match port {
        "*" => None,
        number => Some(number.parse().ok().filter(|&number| number > 0)?),
    };
    Some((Host::parse(host).ok()?, port))
}

impl TcpGrants {
    /// Whether a grant has this very host, and this port.
    pub fn names(&self, host: &Host, port: Option<u16>) -> bool {
        self.0.iter().any(|(granted, ports)| granted == host && (ports.is_none() || *ports == port))
    }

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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::config::grants::Grants;

    #[test]
    fn one_config_value_fills_whichever_key_it_fits() {
        let config = json!({"at": ["db:1", "tls://[::1]:2", "/run/a.sock", "unix:///run/b.sock"]});
        let context = Context { config: config.as_object().unwrap(), base: "/".as_ref() };
        let spell = |key| Grants::spell(key, "{config.at}", &context).unwrap();
        assert_eq!(spell(Grants::TCP), ["db:1", "[::1]:2"]);
        assert_eq!(spell(Grants::UNIX), ["/run/a.sock", "/run/b.sock"]);
    }

    #[test]
    fn one_list_can_hold_both_urls_and_addresses() {
        let config = json!({"at": ["tcp://db:1", "HTTPS://web/a?key=k", "tls://db:2"]});
        let context = Context { config: config.as_object().unwrap(), base: "/".as_ref() };
        let spell = |key| Grants::spell(key, "{config.at}", &context).unwrap();
        assert_eq!(spell(Grants::TCP), ["db:1", "db:2"]);
        assert_eq!(spell(Grants::HTTP), ["https://web/a"]);
    }

    #[test]
    fn a_pattern_under_the_wrong_key_names_the_right_one() {
        let error = |key, pattern: &str| Grants::check(key, &[pattern.into()]).unwrap_err();
        assert!(error(Grants::TCP, "/run/a.sock").contains("under allow.unix"));
        assert!(error(Grants::UNIX, "db:1").contains("under allow.tcp"));
        assert!(error(Grants::UNIX, "@bus").contains("abstract"));
    }

    #[test]
    fn an_address_is_never_abstract_relative_or_without_its_port() {
        for text in ["@bus", "\0bus", "unix:@bus", "/a\0b", "a.sock", "/run/../a", "db", "db:*"] {
            assert!(Address::parse(text).is_err(), "{text}");
        }
    }
}
