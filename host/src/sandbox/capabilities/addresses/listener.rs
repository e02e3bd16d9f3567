//! gaugebox's own listener. Through it a plugin could read other sources, and post events to them.

use std::io;
use std::net::{IpAddr, SocketAddr};

use tokio::net::TcpSocket;

pub struct Listener(pub Vec<SocketAddr>);

impl Listener {
    /// Whether a connection to `peer` could come to it.
    pub fn answers_at(&self, peer: SocketAddr) -> bool {
        let ip = peer.ip().to_canonical();
        self.0.iter().filter(|own| own.port() == peer.port()).any(|own| {
            let own = own.ip().to_canonical();
            // Linux takes a connection to 0.0.0.0 for one to loopback.
            ip == own || ip.is_unspecified() || (own.is_unspecified() && is_this_machine(peer))
        })
    }
}

/// Tries to bind the address, which works only with a machine's own. Addresses come and go, so the
/// answer is not kept.
fn is_this_machine(mut address: SocketAddr) -> bool {
    address.set_ip(address.ip().to_canonical());
    address.set_port(0);
    let socket = match address.ip() {
        IpAddr::V4(_) => TcpSocket::new_v4(),
        IpAddr::V6(_) => TcpSocket::new_v6(),
    };
    let bound = socket.and_then(|socket| socket.bind(address));
    !bound.is_err_and(|error| error.kind() == io::ErrorKind::AddrNotAvailable)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_listener_on_every_interface_answers_at_each_local_address_and_no_other() {
        let answers = |own: &str, peer: &str| {
            Listener(vec![own.parse().unwrap()]).answers_at(peer.parse().unwrap())
        };
        assert!(
            answers("0.0.0.0:80", "127.9.9.9:80") && answers("[::]:80", "[::ffff:127.0.0.1]:80")
        );
        // This address is reserved for documentation.
        assert!(!answers("0.0.0.0:80", "203.0.113.7:80") && !answers("0.0.0.0:80", "127.0.0.1:81"));
        assert!(answers("127.0.0.1:80", "0.0.0.0:80") && !answers("127.0.0.1:80", "127.0.0.2:80"));
    }
}
