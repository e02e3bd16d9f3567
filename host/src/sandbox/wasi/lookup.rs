//! `wasi:sockets/ip-name-lookup`, for granted names only: a lookup is itself a message to the
//! outside.

use std::net::{IpAddr, Ipv6Addr};

use url::Host;
use wasmtime::component::Resource;
use wasmtime_wasi::p2::bindings::sockets::ip_name_lookup::{
    self, HostResolveAddressStream, ResolveAddressStream,
};
use wasmtime_wasi::p2::bindings::sockets::network::{ErrorCode, IpAddress, Network};
use wasmtime_wasi::p2::{DynPollable, Pollable, SocketResult, subscribe};

use super::background::Background;
use super::retype;
use crate::sandbox::bindings::host::IoError;
use crate::sandbox::imports::Guest;

const MAX_NAME_BYTES: usize = 255;

struct Lookup(Background<std::vec::IntoIter<IpAddr>>);

impl ip_name_lookup::Host for Guest {
    fn resolve_addresses(
        &mut self,
        _: Resource<Network>,
        name: String,
    ) -> SocketResult<Resource<ResolveAddressStream>> {
        if name.len() > MAX_NAME_BYTES {
            return Err(ErrorCode::InvalidArgument.into());
        }
        let host = name.parse::<Ipv6Addr>().map(Host::Ipv6).or_else(|_| Host::parse(&name));
        let (host, network) = (host.map_err(|_| ErrorCode::InvalidArgument)?, self.network.clone());
        network.check_lookup(&host).map_err(|_| ErrorCode::AccessDenied)?;
        let lookup = Background::start(async move { Ok(network.look_up(host).await?.into_iter()) });
        Ok(retype(self.wasi.table.push(Lookup(lookup))?))
    }
}

impl HostResolveAddressStream for Guest {
    fn resolve_next_address(
        &mut self,
        lookup: Resource<ResolveAddressStream>,
    ) -> SocketResult<Option<IpAddress>> {
        match self.wasi.table.get_mut::<Lookup>(&retype(lookup))?.0.outcome() {
            Some(Ok(addresses)) => Ok(addresses.next().map(Into::into)),
            Some(Err(IoError::TimedOut)) => Err(ErrorCode::TemporaryResolverFailure.into()),
            Some(Err(_)) => Err(ErrorCode::NameUnresolvable.into()),
            None => Err(ErrorCode::WouldBlock.into()),
        }
    }

    fn subscribe(
        &mut self,
        lookup: Resource<ResolveAddressStream>,
    ) -> wasmtime::Result<Resource<DynPollable>> {
        subscribe::<Lookup>(&mut self.wasi.table, retype(lookup))
    }

    fn drop(&mut self, lookup: Resource<ResolveAddressStream>) -> wasmtime::Result<()> {
        self.wasi.table.delete::<Lookup>(retype(lookup))?;
        Ok(())
    }
}

#[wasmtime_wasi::async_trait]
impl Pollable for Lookup {
    async fn ready(&mut self) {
        self.0.wait().await;
    }
}
