//! HTTP requests that the host makes for a guest, to what `allow.http` grants.
//!
//! They do not go through `sys::client`: each address that a name leads to is checked, no proxy is
//! used, and a grant is checked again while the request is under way.

mod exchange;
mod recorded;
mod reply;
mod request;

use std::sync::Arc;
use std::time::Duration;

use wasmtime::component::LinkerInstance;

use super::addresses::Addresses;
use crate::sandbox::bindings::host::{HttpRequest, HttpResponse, IoError};
use crate::sandbox::error::AccessError;
use crate::sandbox::scope::Scope;
use crate::sys::tls;

pub struct Http {
    scope: Arc<Scope>,
    addresses: Arc<Addresses>,
    tls: Arc<tls::Clients>,
}

impl Http {
    pub fn new(scope: Arc<Scope>, addresses: Arc<Addresses>) -> Self {
        Self { scope, addresses, tls: Arc::default() }
    }

    async fn send(&self, request: HttpRequest) -> Result<HttpResponse, AccessError> {
        // The guest is left time to try elsewhere, or at least to report.
        let patience = match (request.timeout_ms, self.scope.time_left()) {
            (0, left) => left / 2,
            (millis, left) => Duration::from_millis(millis.into()).min(left - left / 10),
        };
        let (destination, request) = request::check(&self.scope, request)?;
        let exchange = self.exchange(&destination, request, patience);
        tokio::time::timeout(patience, exchange).await.unwrap_or(Err(AccessError::TimedOut))
    }
}

pub fn link<T: Send>(
    host: &mut LinkerInstance<T>,
    get: fn(&mut T) -> &mut Http,
) -> wasmtime::Result<()> {
    host.func_wrap_async("send-request", move |mut store, (request,): (HttpRequest,)| {
        Box::new(async move {
            let http = get(store.data_mut());
            let asked = format!("{} {}", request.method, request.url);
            Ok((http.scope.answer(asked, |_| http.send(request)).await.map_err(IoError::from),))
        })
    })
}
