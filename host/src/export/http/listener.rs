//! The socket on which the daemon listens.

use std::io;
use std::net::{Ipv6Addr, SocketAddr, TcpListener};
use std::os::fd::OwnedFd;

use anyhow::anyhow;
use rustix::net::{self, AddressFamily, SocketFlags, SocketType, sockopt};

use crate::config::with_host;

/// The standard library's, which every other address gets.
const BACKLOG: i32 = 128;

pub fn bind(address: &str) -> anyhow::Result<TcpListener> {
    let bare_port = address.strip_prefix(':').and_then(|port| port.parse().ok());
    // A kernel that was built or booted without IPv6 gives no such socket.
    let bound = match bare_port.and_then(|port| Some((dual_stack_socket().ok()?, port))) {
        Some((socket, port)) => listen_everywhere(socket, port),
        None => TcpListener::bind(with_host(address)),
    };
    bound.map_err(|error| {
        let fix = match error.kind() {
            io::ErrorKind::AddrInUse => "stop the program that has the port, or choose another",
            io::ErrorKind::PermissionDenied => "choose a port above 1023",
            _ => "choose an address of this machine",
        };
        anyhow!("cannot listen on {address}: {error}; {fix} with --listen")
    })
}

/// An IPv6 socket that takes IPv4 too, whatever `net.ipv6.bindv6only` says.
fn dual_stack_socket() -> io::Result<OwnedFd> {
    let socket =
        net::socket_with(AddressFamily::INET6, SocketType::STREAM, SocketFlags::CLOEXEC, None)?;
    sockopt::set_ipv6_v6only(&socket, false)?;
    Ok(socket)
}

fn listen_everywhere(socket: OwnedFd, port: u16) -> io::Result<TcpListener> {
    // Otherwise the last run's closed connections would hold the port for a minute.
    sockopt::set_socket_reuseaddr(&socket, true)?;
    net::bind(&socket, &SocketAddr::from((Ipv6Addr::UNSPECIFIED, port)))?;
    net::listen(&socket, BACKLOG)?;
    Ok(socket.into())
}

#[cfg(test)]
mod tests {
    use std::net::TcpStream;

    use super::*;

    #[test]
    fn a_bare_port_answers_in_each_family_that_the_machine_has() {
        let answers = |listen: &str, host: &str| {
            let listener = bind(listen).unwrap();
            TcpStream::connect((host, listener.local_addr().unwrap().port())).is_ok()
        };
        assert!(answers(":0", "127.0.0.1"));
        assert_eq!(answers(":0", "::1"), TcpListener::bind("[::1]:0").is_ok());
        assert!(bind("0.0.0.0:0").unwrap().local_addr().unwrap().is_ipv4());
    }
}
