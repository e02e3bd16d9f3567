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
    Replying(Reply),
}

#[derive(Clone, Copy, PartialEq)]
pub struct Reply {
    /// Where its body is. Connections that send the same body hold its memory only once.
    pub address: usize,
    pub bytes: usize,
    /// Whether it holds every series, as a plain scrape does.
    pub is_whole: bool,
}

#[derive(Clone, Copy)]
pub struct Standing {
    pub phase: Phase,
    pub since: Instant,
    /// The bytes that were written in this phase.
    pub sent: usize,
}

impl Standing {
    fn new(phase: Phase) -> Self {
        Self { phase, since: Instant::now(), sent: 0 }
    }

    pub fn reply(&self) -> Option<Reply> {
        match self.phase {
            Phase::Replying(reply) => Some(reply),
            _ => None,
        }
    }

    pub fn is_busy(&self) -> bool {
        matches!(self.phase, Phase::Handling | Phase::Replying(_))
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
        let written = ready!(Pin::new(&mut self.stream).poll_write_vectored(context, pieces))?;
        self.activity.0.lock().sent += written;
        Poll::Ready(Ok(written))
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
