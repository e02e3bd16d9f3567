//! `wasi:sockets/ip-name-lookup`, for the names that `allow.tcp` grants.

use std::net::{IpAddr, Ipv6Addr};

use url::Host;
use wasmtime::component::Resource;
use wasmtime_wasi::p2::bindings::sockets::ip_name_lookup::{
    self, HostResolveAddressStream, ResolveAddressStream,
};
use wasmtime_wasi::p2::bindings::sockets::network::{ErrorCode, IpAddress, Network};
use wasmtime_wasi::p2::{DynPollable, Pollable, SocketResult, subscribe};

use super::Wasi;
use super::background::Background;
use super::retype;
use crate::sandbox::error::AccessError;

const MAX_NAME_BYTES: usize = 255;

struct Lookup(Background<std::vec::IntoIter<IpAddr>>);

impl ip_name_lookup::Host for Wasi {
    fn resolve_addresses(
        &mut self,
        _: Resource<Network>,
        name: String,
    ) -> SocketResult<Resource<ResolveAddressStream>> {
        if name.len() > MAX_NAME_BYTES {
            return Err(ErrorCode::InvalidArgument.into());
        }
        let host = name.parse::<Ipv6Addr>().map(Host::Ipv6).or_else(|_| Host::parse(&name));
        let host = host.map_err(|_| ErrorCode::InvalidArgument)?;
        let addresses = self.tcp.look_up(host).map_err(|_| ErrorCode::AccessDenied)?;
        let lookup = Background::start(async move { Ok(addresses.await?.into_iter()) });
        Ok(retype(self.table.push(Lookup(lookup))?))
    }
}

impl HostResolveAddressStream for Wasi {
    fn resolve_next_address(
        &mut self,
        lookup: Resource<ResolveAddressStream>,
    ) -> SocketResult<Option<IpAddress>> {
        match self.table.get_mut::<Lookup>(&retype(lookup))?.0.outcome() {
            Some(Ok(addresses)) => Ok(addresses.next().map(Into::into)),
            Some(Err(AccessError::TimedOut)) => Err(ErrorCode::TemporaryResolverFailure.into()),
            Some(Err(_)) => Err(ErrorCode::NameUnresolvable.into()),
            None => Err(ErrorCode::WouldBlock.into()),
        }
    }

    fn subscribe(
        &mut self,
        lookup: Resource<ResolveAddressStream>,
    ) -> wasmtime::Result<Resource<DynPollable>> {
        subscribe::<Lookup>(&mut self.table, retype(lookup))
    }

    fn drop(&mut self, lookup: Resource<ResolveAddressStream>) -> wasmtime::Result<()> {
        self.table.delete::<Lookup>(retype(lookup))?;
        Ok(())
    }
}

#[wasmtime_wasi::async_trait]
impl Pollable for Lookup {
    async fn ready(&mut self) {
        self.0.wait().await;
    }
}
