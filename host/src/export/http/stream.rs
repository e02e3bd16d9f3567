//! A client's connection, which knows what it is waiting for, and since when.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::time::Instant;

use crate::sys::connect::Stream;

#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    /// The client has yet to begin its next request.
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
pub struct ConnectionState {
    pub stage: Stage,
    pub since: Instant,
    /// The bytes that were written in this stage.
    pub sent: usize,
}

impl ConnectionState {
    fn new(stage: Stage) -> Self {
        Self { stage, since: Instant::now(), sent: 0 }
    }

    pub fn reply(&self) -> Option<Reply> {
        match self.stage {
            Stage::Replying(reply) => Some(reply),
            _ => None,
        }
    }

    pub fn is_busy(&self) -> bool {
        matches!(self.stage, Stage::Handling | Stage::Replying(_))
    }
}

pub struct Activity(Mutex<ConnectionState>);

impl Activity {
    pub fn new() -> Arc<Self> {
        Arc::new(Self(Mutex::new(ConnectionState::new(Stage::Headers))))
    }

    pub fn get(&self) -> ConnectionState {
        *self.0.lock()
    }

    pub fn enter(&self, stage: Stage) {
        *self.0.lock() = ConnectionState::new(stage);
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
        if self.activity.get().stage == Stage::Idle {
            self.activity.enter(Stage::Headers);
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
        if matches!(self.activity.get().stage, Stage::Replying(_)) {
            self.activity.enter(Stage::Idle);
        }
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
