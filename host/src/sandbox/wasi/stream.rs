//! An open file as a WASI input stream.

use std::sync::Arc;

use bytes::Bytes;
use wasmtime_wasi::p2::{InputStream, Pollable, StreamError, StreamResult};

use super::background::Background;
use crate::sandbox::capabilities::files::{Files, OpenFile};
use crate::sandbox::error::AccessError;
use crate::sys::quota::Lease;

/// How much is read from the system at a time.
pub const PIECE_BYTES: usize = 64 << 10;

pub struct FileStream {
    files: Files,
    file: Arc<OpenFile>,
    /// Where in the file the next piece starts.
    offset: u64,
    unread: Bytes,
    reading: Option<Background<Vec<u8>>>,
    _buffer: Lease,
}

impl FileStream {
    pub fn new(files: Files, file: Arc<OpenFile>, offset: u64, buffer: Lease) -> Self {
        Self { files, file, offset, unread: Bytes::new(), reading: None, _buffer: buffer }
    }

    fn next_piece(&self) -> impl Future<Output = Result<Vec<u8>, AccessError>> + use<> {
        let files = self.files.clone();
        let file = self.file.clone();
        let offset = self.offset;
        async move { files.read_open(file, offset, PIECE_BYTES).await }
    }

    fn start_reading(&mut self) -> &mut Background<Vec<u8>> {
        let piece = self.next_piece();
        self.reading.get_or_insert_with(|| Background::start(piece))
    }

    fn accept(&mut self, piece: Result<Vec<u8>, AccessError>) -> StreamResult<()> {
        self.reading = None;
        self.unread = piece.map_err(|why| StreamError::LastOperationFailed(why.into()))?.into();
        self.offset = self.offset.saturating_add(self.unread.len() as u64);
        if self.unread.is_empty() { Err(StreamError::Closed) } else { Ok(()) }
    }
}

#[wasmtime_wasi::async_trait]
impl InputStream for FileStream {
    fn read(&mut self, size: usize) -> StreamResult<Bytes> {
        if self.unread.is_empty()
            && let Some(outcome) = self.start_reading().outcome()
        {
            let piece = std::mem::replace(outcome, Ok(Vec::new()));
            self.accept(piece)?;
        }
        Ok(self.unread.split_to(size.min(self.unread.len())))
    }

    async fn blocking_read(&mut self, size: usize) -> StreamResult<Bytes> {
        // The usual case needs no task.
        if self.unread.is_empty() && self.reading.is_none() {
            let piece = self.next_piece().await;
            self.accept(piece)?;
        }
        self.ready().await;
        self.read(size)
    }
}

#[wasmtime_wasi::async_trait]
impl Pollable for FileStream {
    async fn ready(&mut self) {
        if self.unread.is_empty() {
            self.start_reading().wait().await;
        }
    }
}
