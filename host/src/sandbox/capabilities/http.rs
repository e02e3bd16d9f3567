//! HTTP requests that the host makes for a guest, to what `allow.http` grants.
//!
//! They do not go through `sys::client`: each address that a name leads to is checked, no proxy is
//! used, and a grant is checked again while the request is under way.

mod exchange;
mod recorded;
mod reply;
mod request;

use std::sync::Arc;

pub(super) use recorded::name;
pub use request::MAX_HEADER_BYTES;
use wasmtime::component::LinkerInstance;

use super::dialer::Dialer;
use crate::sandbox::bindings::host::{HttpRequest, HttpResponse, IoError};
use crate::sandbox::error::AccessError;
use crate::sandbox::scope::{Scope, Size, SizeLimit};
use crate::sys::quota::{Lease, Quota};

#[derive(Clone)]
pub struct Http {
    scope: Arc<Scope>,
    dialer: Arc<Dialer>,
    /// The room for all requests and replies that are under way at one time.
    buffers: Arc<Quota>,
}

impl Http {
    pub(super) fn new(scope: Arc<Scope>, dialer: Arc<Dialer>) -> Self {
        let buffers = Quota::new(SizeLimit::of_buffers(&scope.limits).bytes());
        Self { scope, dialer, buffers }
    }

    pub async fn send(&self, request: HttpRequest) -> Result<HttpResponse, AccessError> {
        self.send_within(request, &mut self.take_room(0)?).await
    }

    /// `room` grows to hold the reply.
    pub(super) async fn send_within(
        &self,
        request: HttpRequest,
        room: &mut Lease,
    ) -> Result<HttpResponse, AccessError> {
        self.scope.answer(recorded::name(&request), |_| self.send_live(request, room)).await
    }

    pub(super) fn take_room(&self, bytes: usize) -> Result<Lease, AccessError> {
        self.buffers.take(bytes).ok_or_else(|| self.refuse_room())
    }

    fn refuse_room(&self) -> AccessError {
        let limit = SizeLimit::of_buffers(&self.scope.limits);
        let size = Size::AtLeast(limit.bytes() + 1);
        self.scope.refuse_size("the room for its requests and replies", size, limit)
    }

    async fn send_live(
        &self,
        request: HttpRequest,
        room: &mut Lease,
    ) -> Result<HttpResponse, AccessError> {
        let patience = self.scope.patience_with_server(request.timeout_ms);
        let (destination, request) = request::check(&self.scope, request)?;
        let exchange = self.exchange(&destination, request, patience, room);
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
