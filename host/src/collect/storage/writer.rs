//! Reads and writes a source's files on a blocking thread, and goes on without a write that hangs.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::AbortHandle;

use crate::model::journal::Journal;
use crate::sys::disk::data_dir::DataDir;

/// Short enough that a stop, which waits 8 seconds, can still say what it has not saved.
const PATIENCE: Duration = Duration::from_secs(5);

pub struct Writer {
    data_dir: Arc<DataDir>,
    journal: Arc<Journal>,
    /// A write that outlasted its wait. No other starts until it ends, or it could undo a later
    /// one.
    slow_write: Option<AbortHandle>,
}

impl Writer {
    pub fn new(data_dir: Arc<DataDir>, journal: Arc<Journal>) -> Self {
        Self { data_dir, journal, slow_write: None }
    }

    pub(super) fn path(&self, file_name: &str) -> PathBuf {
        self.data_dir.state_dir().join(file_name)
    }

    /// It changes when the data directory has been made anew, and so has lost every file.
    pub(super) fn generation(&self) -> u64 {
        self.data_dir.generation()
    }

    /// Reads on a blocking thread, for one source at a time. One change of config can start every
    /// source. At once, each would add a thread to the pool, which a busy host never gives back.
    pub(super) async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce() -> T + Send + 'static,
    ) -> io::Result<T> {
        let _turn = self.data_dir.turn_to_read.lock().await;
        Ok(tokio::task::spawn_blocking(read).await?)
    }

    /// A write that has timed out may still land. One that finds the disk busy was not begun.
    pub(super) async fn run<T: Send + 'static>(
        &mut self,
        write: impl FnOnce() -> io::Result<T> + Send + 'static,
    ) -> io::Result<T> {
        let no_answer = |kind| io::Error::new(kind, "the disk does not answer");
        if self.slow_write.as_ref().is_some_and(|write| !write.is_finished()) {
            return Err(no_answer(io::ErrorKind::ResourceBusy));
        }
        let data_dir = self.data_dir.clone();
        let journal = self.journal.clone();
        let thread = tokio::task::spawn_blocking(move || {
            journal.charge(|| data_dir.hold().and_then(|()| write())).0
        });
        self.slow_write = Some(thread.abort_handle());
        let written = tokio::time::timeout(PATIENCE, thread).await;
        let written = written.map_err(|_| no_answer(io::ErrorKind::TimedOut))?;
        self.slow_write = None;
        written?
    }

    /// Makes a file safe from a power cut.
    pub(super) async fn flush(&mut self, path: PathBuf) {
        if let Err(error) = self.run(move || crate::sys::disk::flush(&path)).await {
            tracing::warn!("cannot flush saved state: {error}");
        }
    }
}
