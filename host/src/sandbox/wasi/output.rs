//! Where what a guest prints goes: to its source's journal, or into a program's report.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use bytes::Bytes;
use parking_lot::{Mutex, MutexGuard};
use tokio::io::AsyncWrite;
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::p2::{OutputStream, Pollable, StreamError, StreamResult};

use crate::model::journal::Journal;

const MAX_LINE_BYTES: usize = 1024;
pub const MAX_WRITE_BYTES: usize = 64 << 10;

#[derive(Debug, thiserror::Error)]
#[error("printed too much")]
pub struct PrintedTooMuch;

pub trait Sink: Send + 'static {
    fn take(&mut self, bytes: &[u8]) -> Result<(), PrintedTooMuch>;
}

/// Logs a line at a time.
pub struct Log {
    journal: Arc<Journal>,
    unfinished_line: Vec<u8>,
    /// The last line, but for what a runtime prints after the cause of a panic.
    last_words: Vec<u8>,
}

impl Log {
    pub fn new(journal: Arc<Journal>) -> Self {
        Self { journal, unfinished_line: Vec::new(), last_words: Vec::new() }
    }

    /// Logs what was printed since the last line break.
    pub fn end_line(&mut self) {
        if let text @ [_, ..] = self.unfinished_line.trim_ascii_end() {
            self.journal.log(text);
            let is_go_trace = [&b"panic: "[..], b"fatal error: "]
                .iter()
                .any(|start| self.last_words.starts_with(start));
            if !is_go_trace && !text.starts_with(b"note: run with `RUST_BACKTRACE") {
                text.clone_into(&mut self.last_words);
            }
        }
        self.unfinished_line.clear();
    }

    pub fn take_last_words(&mut self) -> Option<String> {
        let words = std::mem::take(&mut self.last_words);
        let words = self.journal.redact(String::from_utf8_lossy(&words).trim());
        (!words.is_empty()).then_some(words)
    }
}

impl Sink for Log {
    fn take(&mut self, bytes: &[u8]) -> Result<(), PrintedTooMuch> {
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            let room = MAX_LINE_BYTES - self.unfinished_line.len();
            self.unfinished_line.extend_from_slice(&piece[..piece.len().min(room)]);
            if piece.ends_with(b"\n") {
                self.end_line();
            }
        }
        Ok(())
    }
}

/// Keeps all of it, up to a limit.
pub struct Capture {
    pub bytes: Vec<u8>,
    max_bytes: usize,
}

impl Capture {
    pub fn new(max_bytes: usize) -> Self {
        Self { bytes: Vec::new(), max_bytes }
    }
}

impl Sink for Capture {
    fn take(&mut self, bytes: &[u8]) -> Result<(), PrintedTooMuch> {
        if self.bytes.len() + bytes.len() > self.max_bytes {
            return Err(PrintedTooMuch);
        }
        self.bytes.extend_from_slice(bytes);
        Ok(())
    }
}

/// A sink as a WASI stream.
pub struct Output<S>(Arc<Mutex<S>>);

impl<S> Output<S> {
    pub fn new(sink: S) -> Self {
        Self(Arc::new(Mutex::new(sink)))
    }

    pub fn sink(&self) -> MutexGuard<'_, S> {
        self.0.lock()
    }
}

impl<S> Clone for Output<S> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<S: Sink> IsTerminal for Output<S> {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl<S: Sink> StdoutStream for Output<S> {
    fn async_stream(&self) -> Box<dyn AsyncWrite + Send + Sync> {
        Box::new(self.clone())
    }

    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }
}

#[wasmtime_wasi::async_trait]
impl<S: Sink> Pollable for Output<S> {
    async fn ready(&mut self) {}
}

impl<S: Sink> OutputStream for Output<S> {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        let taken = self.sink().take(&bytes[..bytes.len().min(MAX_WRITE_BYTES)]);
        // A trap, as few programs notice that a write failed.
        taken.map_err(|error| StreamError::Trap(error.into()))
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(MAX_WRITE_BYTES)
    }
}

impl<S: Sink> AsyncWrite for Output<S> {
    fn poll_write(
        self: Pin<&mut Self>,
        _: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Poll::Ready(self.sink().take(bytes).map(|()| bytes.len()).map_err(io::Error::other))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
