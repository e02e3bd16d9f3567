//! HTTP requests that the host makes for a guest, to what `allow.http` grants.
//!
//! They do not go through `sys::client`: each address that a name leads to is checked, no proxy is
//! used, and a grant is checked again while the request is under way.

mod exchange;
mod recorded;
mod reply;
mod request;

use std::sync::Arc;

pub use request::MAX_HEADER_BYTES;
use wasmtime::component::LinkerInstance;

use super::dialer::Dialer;
use crate::sandbox::bindings::host::{HttpRequest, HttpResponse, IoError};
use crate::sandbox::error::AccessError;
use crate::sandbox::scope::Scope;

#[derive(Clone)]
pub struct Http {
    scope: Arc<Scope>,
    dialer: Arc<Dialer>,
}

impl Http {
    pub(super) fn new(scope: Arc<Scope>, dialer: Arc<Dialer>) -> Self {
        Self { scope, dialer }
    }

    pub async fn send(&self, request: HttpRequest) -> Result<HttpResponse, AccessError> {
        let asked = format!("{} {}", request.method, request.url);
        self.scope.answer(asked, |_| self.send_live(request)).await
    }

    async fn send_live(&self, request: HttpRequest) -> Result<HttpResponse, AccessError> {
        let patience = self.scope.patience_with_server(request.timeout_ms);
        let (destination, request) = request::check(&self.scope, request)?;
        let exchange = self.exchange(&destination, request, patience);
        self.scope.while_granted(|| destination.check(&self.scope), patience, exchange).await
    }
}

pub fn link<T: Send>(
    host: &mut LinkerInstance<T>,
    get: fn(&mut T) -> &mut Http,
) -> wasmtime::Result<()> {
    host.func_wrap_async("send-request", move |mut store, (request,): (HttpRequest,)| {
        Box::new(
            async move { Ok((get(store.data_mut()).send(request).await.map_err(IoError::from),)) },
        )
    })
}
