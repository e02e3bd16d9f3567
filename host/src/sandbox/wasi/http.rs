//! `wasi:http`'s outgoing requests. Each is gathered whole and sent as `send-request` would, so it
//! has the same grants, credentials, limits and place in a recording.

use std::borrow::Cow;
use std::sync::Arc;

use bytes::Bytes;
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::{Request, Response};
use tokio::sync::Semaphore;
use wasmtime::component::{Component, Linker};
use wasmtime_wasi_http::{
    Error, ForbiddenHeaderFilter, RequestOptions, WasiBody, WasiHttpCtx, WasiHttpHooks,
    WasiHttpView,
};

use crate::sandbox::bindings::headers_as_text;
use crate::sandbox::bindings::host::{Header, HttpRequest, HttpResponse};
use crate::sandbox::capabilities::http::{Http, MAX_HEADER_BYTES};
use crate::sandbox::error::AccessError;
use crate::sandbox::recording::Answer;
use crate::sandbox::scope::{Scope, Size, SizeLimit};
use crate::sys::quota::{Lease, Quota};

/// The host holds about this much for each body that a guest is writing, and there may be a
/// thousand of those.
const BODY_PIECE_BYTES: usize = 16 << 10;

/// The linker, with `wasi:http` if this component imports it. A host whose plugins do not is spared
/// the memory.
pub fn with_http<'a, T: WasiHttpView>(
    linker: &'a Linker<T>,
    component: &Component,
) -> wasmtime::Result<Cow<'a, Linker<T>>> {
    let kind = component.component_type();
    let mut linker = Cow::Borrowed(linker);
    if kind.imports(component.engine()).any(|(name, _)| name.starts_with("wasi:http/")) {
        wasmtime_wasi_http::p2::add_only_http_to_linker_async(linker.to_mut())?;
    }
    Ok(linker)
}

pub fn context() -> WasiHttpCtx {
    let mut context = WasiHttpCtx::new();
    context.set_field_size_limit(MAX_HEADER_BYTES);
    context
}

#[derive(Clone)]
pub struct Sender {
    scope: Arc<Scope>,
    http: Http,
    /// Each request under way may come to hold a reply of the largest size.
    turns: Arc<Semaphore>,
    /// Replies count against this until the guest has dropped them.
    buffers: Arc<Quota>,
}

struct Reply {
    body: Vec<u8>,
    _buffer: Lease,
}

impl AsRef<[u8]> for Reply {
    fn as_ref(&self) -> &[u8] {
        &self.body
    }
}

impl Sender {
    pub fn new(scope: Arc<Scope>, http: Http, buffers: Arc<Quota>) -> Self {
        let turns = buffers.limit() / SizeLimit::of_one(&scope.limits).bytes();
        Self { scope, http, turns: Arc::new(Semaphore::new(turns)), buffers }
    }

    async fn send(
        &self,
        request: Request<WasiBody>,
        timeout_ms: u32,
    ) -> Result<Response<WasiBody>, Error> {
        let _turn = self.turns.acquire().await;
        let _place = self.scope.take_place(1).map_err(|_| Error::ConnectionLimitReached)?;
        let request = self.gather(request, timeout_ms).await?;
        let reply = self.http.send(request).await.map_err(|error| match error {
            AccessError::Denied(_) => Error::HttpRequestDenied,
            AccessError::TooLarge => Error::HttpResponseBodySize(None),
            AccessError::TimedOut => Error::HttpResponseTimeout,
            // No other code has room for the cause.
            other => Error::InternalError(Some(other.to_string())),
        })?;
        self.hand_over(reply)
    }

    async fn gather(
        &self,
        request: Request<WasiBody>,
        timeout_ms: u32,
    ) -> Result<HttpRequest, Error> {
        let (head, body) = request.into_parts();
        let limit = SizeLimit::of_one(&self.scope.limits);
        let body = Limited::new(body, limit.bytes()).collect().await.map_err(|error| {
            if error.is::<LengthLimitError>() {
                self.scope.refuse_size("a request's body", Size::AtLeast(limit.bytes() + 1), limit);
            }
            Error::HttpRequestBodySize(None)
        })?;
        Ok(HttpRequest {
            method: head.method.to_string(),
            url: head.uri.to_string(),
            headers: headers_as_text(&head.headers),
            body: body.to_bytes().into(),
            timeout_ms,
        })
    }

    fn hand_over(&self, reply: HttpResponse) -> Result<Response<WasiBody>, Error> {
        let _buffer = self.buffers.take(reply.bytes()).ok_or_else(|| {
            let limit = SizeLimit::of_buffers(&self.scope.limits);
            let size = Size::AtLeast(limit.bytes() + 1);
            self.scope.refuse_size("the room for the replies that it holds", size, limit);
            Error::HttpResponseBodySize(None)
        })?;
        let mut response = Response::builder().status(reply.status);
        for Header { name, value } in reply.headers {
            response = response.header(name, value);
        }
        let body = Full::new(Bytes::from_owner(Reply { body: reply.body, _buffer }));
        response
            .body(body.map_err(Error::from).boxed_unsync())
            .map_err(|_| Error::HttpProtocolError)
    }
}

type Finished = Box<dyn Future<Output = Result<(), Error>> + Send>;

impl WasiHttpHooks for Sender {
    /// The checks of `send-request` see to headers.
    fn forbidden_header_filter(&mut self) -> ForbiddenHeaderFilter {
        Arc::new(|_| false)
    }

    fn set_host_header(&mut self) -> bool {
        false
    }

    fn p2_outgoing_body_chunk_size(&mut self) -> usize {
        BODY_PIECE_BYTES
    }

    fn send_request(
        &mut self,
        request: Request<WasiBody>,
        options: Option<RequestOptions>,
        _: Finished,
    ) -> Box<dyn Future<Output = Result<(Response<WasiBody>, Finished), Error>> + Send> {
        // The reply comes whole, so its first byte is also its last.
        let timeout = options.and_then(|options| options.first_byte_timeout);
        let timeout_ms =
            timeout.map_or(0, |time| time.as_millis().clamp(1, u32::MAX.into()) as u32);
        // It is a task of its own, which must not outlast the call.
        let time_left = self.scope.time_left();
        let sender = self.clone();
        Box::new(async move {
            let sent = tokio::time::timeout(time_left, sender.send(request, timeout_ms)).await;
            let response = sent.map_err(|_| Error::HttpResponseTimeout)??;
            Ok((response, Box::new(async { Ok(()) }) as Finished))
        })
    }
}
