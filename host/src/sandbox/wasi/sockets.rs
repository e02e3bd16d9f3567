//! Which sockets a guest may have: a few, all TCP, and connected to what it is granted.

use std::net::SocketAddr;

use foldhash::HashMap;
use wasmtime::component::Resource;
use wasmtime_wasi::p2::bindings::sockets::network::{self, ErrorCode, IpAddressFamily};
use wasmtime_wasi::p2::bindings::sockets::tcp::{HostTcpSocket, ShutdownType};
use wasmtime_wasi::p2::bindings::sockets::{tcp_create_socket, udp_create_socket};
use wasmtime_wasi::p2::{SocketError, SocketResult, TcpSocket, UdpSocket};
use wasmtime_wasi::sockets::{SocketAddrUse, WasiSocketsView};

use super::Wasi;
use crate::sandbox::capabilities::tcp::Tcp;
use crate::sandbox::scope::Scope;
use crate::sys::quota::Lease;

#[derive(Default)]
pub struct OpenSockets {
    /// The key is the socket's index in the resource table.
    places: HashMap<u32, [Lease; 2]>,
    /// The revision of the grants that the sockets were last checked against.
    revision: u64,
}

pub fn is_allowed(tcp: &Tcp, scope: &Scope, address: SocketAddr, purpose: SocketAddrUse) -> bool {
    match purpose {
        SocketAddrUse::TcpConnect => tcp.check_connection(address).is_ok(),
        // Every connection starts with this.
        SocketAddrUse::TcpBind if address.ip().is_unspecified() && address.port() == 0 => true,
        _ => {
            let target = format!("listening on {address}");
            scope.refuse_for_good(&target, "a plugin can only make connections");
            false
        }
    }
}

impl Wasi {
    /// wasmtime closes a socket without saying so.
    pub(super) fn forget_closed_sockets(&mut self) {
        let is_open = |index| self.table.get::<TcpSocket>(&Resource::new_borrow(index)).is_ok();
        self.open_sockets.places.retain(|&index, _| is_open(index));
    }

    pub fn cut_revoked_connections(&mut self) {
        let revision = self.scope.revision();
        if self.open_sockets.revision == revision {
            return;
        }
        self.open_sockets.revision = revision;
        for index in self.open_sockets.places.keys().copied().collect::<Vec<_>>() {
            let socket = || Resource::new_borrow(index);
            match self.sockets().remote_address(socket()) {
                Ok(peer) if self.tcp.check_connection(peer.into()).is_err() => {
                    // It fails only if the connection has ended already.
                    let _ = self.sockets().shutdown(socket(), ShutdownType::Both);
                }
                Ok(_) => {}
                // It may be connecting, so it is looked at again.
                Err(_) => self.open_sockets.revision = revision.wrapping_sub(1),
            }
        }
    }
}

impl tcp_create_socket::Host for Wasi {
    fn create_tcp_socket(&mut self, family: IpAddressFamily) -> SocketResult<Resource<TcpSocket>> {
        self.forget_closed_sockets();
        let place = self.scope.take_place(1).map_err(|_| ErrorCode::NewSocketLimit)?;
        self.scope.note_unrecorded("TCP connections");
        let socket = self.sockets().create_tcp_socket(family)?;
        self.open_sockets.places.insert(socket.rep(), place);
        Ok(socket)
    }
}

impl udp_create_socket::Host for Wasi {
    async fn create_udp_socket(&mut self, _: IpAddressFamily) -> SocketResult<Resource<UdpSocket>> {
        self.scope.refuse_for_good("a UDP socket", "a plugin can only use TCP");
        Err(ErrorCode::AccessDenied.into())
    }
}

// The bindings of each interface above need these of the same type.

impl network::Host for Wasi {
    fn convert_error_code(&mut self, error: SocketError) -> wasmtime::Result<ErrorCode> {
        error.downcast()
    }

    fn network_error_code(
        &mut self,
        error: Resource<wasmtime::Error>,
    ) -> wasmtime::Result<Option<ErrorCode>> {
        self.sockets().network_error_code(error)
    }
}

impl network::HostNetwork for Wasi {
    fn drop(&mut self, handle: Resource<network::Network>) -> wasmtime::Result<()> {
        network::HostNetwork::drop(&mut self.sockets(), handle)
    }
}
