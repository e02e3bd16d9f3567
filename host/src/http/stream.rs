//! A client's connection, which knows what it is waiting for, and since when.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::time::Instant;

use crate::net::client::Stream;

#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    /// Between requests.
    Idle,
    Headers,
    Handling,
    /// With a body of this many bytes.
    Replying(usize),
}

#[derive(Clone, Copy)]
pub struct Standing {
    pub phase: Phase,
    pub since: Instant,
    /// When the phase began, or the client last took some of its reply.
    pub moved_at: Instant,
}

impl Standing {
    fn new(phase: Phase) -> Self {
        let now = Instant::now();
        Self { phase, since: now, moved_at: now }
    }
}

pub struct Activity(Mutex<Standing>);

impl Activity {
    pub fn new() -> Arc<Self> {
        Arc::new(Self(Mutex::new(Standing::new(Phase::Headers))))
    }

    pub fn get(&self) -> Standing {
        *self.0.lock()
    }

    pub fn enter(&self, phase: Phase) {
        *self.0.lock() = Standing::new(phase);
    }
}

pub struct Watched {
    pub stream: Box<dyn Stream>,
    pub activity: Arc<Activity>,
}

impl AsyncRead for Watched {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        ready!(Pin::new(&mut self.stream).poll_read(context, buffer))?;
        if self.activity.get().phase == Phase::Idle {
            self.activity.enter(Phase::Headers);
        }
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Watched {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.as_mut().poll_write_vectored(context, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        pieces: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let written = ready!(Pin::new(&mut self.stream).poll_write_vectored(context, pieces));
        self.activity.0.lock().moved_at = Instant::now();
        Poll::Ready(written)
    }

    /// Without it, hyper would copy each reply.
    fn is_write_vectored(&self) -> bool {
        true
    }

    /// hyper flushes only when it has written all that it holds.
    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(Pin::new(&mut self.stream).poll_flush(context))?;
        if matches!(self.activity.get().phase, Phase::Replying(_)) {
            self.activity.enter(Phase::Idle);
        }
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
