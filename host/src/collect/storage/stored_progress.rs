//! Keeps a plugin's progress on the disk: its checkpoint, and a log of the events since.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use rustix::io::Errno;
use tokio::time::Instant;

use super::{LogFile, Writer, event_log, remove_if_there, state_file};
use crate::collect::inbox::Batch;
use crate::collect::progress::{Checkpoint, NumberedBatch, Progress};
use crate::config::SourceSpec;
use crate::sys::quota::Quota;

/// After a write has failed, senders are turned away for this long without another try.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);

/// Why a batch could not be logged.
pub struct NotLogged {
    pub why: String,
    /// A restart may find it in the log all the same.
    pub is_in_doubt: bool,
}

/// The default is that of no plugin, and has nothing to store.
#[derive(Default)]
pub struct StoredProgress {
    pub progress: Progress,
    /// What was wrong with the files that were there, until someone reports it.
    pub notices: Vec<String>,
    plugin: String,
    state_path: PathBuf,
    log_path: PathBuf,
    /// What the state file is known to hold.
    written: Checkpoint,
    log: LogFile,
    /// The data directory's, when `written` and `log` were true of it.
    generation: u64,
    last_failure: Option<(Instant, String)>,
}

impl StoredProgress {
    /// An error means that a file may be sound, and must not be overwritten.
    pub async fn load(
        writer: &Writer,
        spec: &SourceSpec,
        backlog: Arc<Quota>,
    ) -> Result<Self, String> {
        let [state_path, log_path] = paths(writer, spec);
        let stored = Self {
            plugin: spec.plugin.clone(),
            state_path,
            log_path,
            generation: writer.generation(),
            ..Self::default()
        };
        let loaded = writer.read(move || stored.read_files(&backlog)).await;
        loaded.map_err(|error| format!("cannot read its saved state: {error}"))?
    }

    /// A file that cannot be looked at counts as there, so that loading it says what is wrong.
    pub async fn exists(writer: &Writer, spec: &SourceSpec) -> bool {
        let paths = paths(writer, spec);
        let look = move || paths.iter().any(|path| path.try_exists().unwrap_or(true));
        writer.read(look).await.unwrap_or(true)
    }

    fn read_files(self, backlog: &Arc<Quota>) -> Result<Self, String> {
        let unreadable = |path: &Path, error: io::Error| {
            let path = path.display();
            format!("cannot read {path}: {error}; make it readable, or remove it to start afresh")
        };
        let (checkpoint, notice) = state_file::read(&self.state_path)
            .map_err(|error| unreadable(&self.state_path, error))?;
        let recovered = event_log::read(&self.log_path, checkpoint.clone(), backlog)
            .map_err(|error| unreadable(&self.log_path, error))?;
        Ok(Self {
            progress: recovered.progress,
            notices: notice.into_iter().chain(recovered.notice).collect(),
            written: checkpoint,
            log: recovered.file,
            ..self
        })
    }

    pub fn is_of(&self, plugin: &str) -> bool {
        self.plugin == plugin
    }

    /// Whether a restart would find the state that is in memory.
    pub fn is_saved(&self) -> bool {
        let checkpoint = &self.progress.checkpoint;
        checkpoint.state.is_none() || *checkpoint == self.written
    }

    /// Writes the checkpoint if it has changed, and then cuts the log back.
    pub async fn save(&mut self, writer: &mut Writer) -> Result<(), String> {
        if std::mem::replace(&mut self.generation, writer.generation()) != self.generation {
            self.assume_files_are_gone();
        }
        if !self.is_saved() {
            let path = self.state_path.clone();
            let checkpoint = self.progress.checkpoint.clone();
            // A write that is given up on may still land.
            self.written = Checkpoint::default();
            if let Err(error) = writer.run(move || state_file::write(&path, &checkpoint)).await {
                let path = self.state_path.display();
                return Err(self.fail(format!(
                    "cannot save state to {path}: {error}; a restart would lose what is not saved"
                )));
            }
            tracing::debug!("saved {}", self.state_path.display());
        }
        // This also lets go of bytes that are only equal to those in use.
        self.written = self.progress.checkpoint.clone();
        let is_needed = !self.progress.batches().is_empty();
        match self.log {
            LogFile::Absent if !is_needed => Ok(()),
            LogFile::Current(_) if is_needed => Ok(()),
            _ => self.rewrite_log(writer, None).await.map_err(|error| self.fail_to_log(&error)),
        }
    }

    /// Asked before the plugin is given a batch, as only a new instance can take that back.
    pub async fn check_writable(&mut self, writer: &mut Writer) -> Result<(), String> {
        match self.last_failure.take_if(|(at, _)| at.elapsed() >= PAUSE_AFTER_FAILURE) {
            Some(_) => self.save(writer).await,
            None => self.last_failure.as_ref().map_or(Ok(()), |(_, why)| Err(why.clone())),
        }
    }

    /// Logs a batch that the instance has taken. Returns the log, if that has yet to be flushed.
    pub async fn add(
        &mut self,
        writer: &mut Writer,
        batch: Arc<Batch>,
    ) -> Result<Option<File>, NotLogged> {
        let taken = NumberedBatch { first_event: self.progress.next_event(), batch };
        let unflushed =
            self.append(writer, &taken).await.map_err(|error| self.fail_to_add(&error))?;
        if unflushed.is_none() {
            // A new log starts at the checkpoint, so that has to be on the disk first.
            self.save(writer).await.map_err(|why| NotLogged { why, is_in_doubt: false })?;
            let written = self.rewrite_log(writer, Some(taken.clone())).await;
            written.map_err(|error| self.fail_to_add(&error))?;
        }
        self.progress.push(taken);
        Ok(unflushed)
    }

    /// Returns `None` if there is no log to add to.
    async fn append(
        &mut self,
        writer: &mut Writer,
        taken: &NumberedBatch,
    ) -> io::Result<Option<File>> {
        let LogFile::Current(length) = self.log else { return Ok(None) };
        let path = self.log_path.clone();
        let taken = taken.clone();
        self.log = LogFile::Outdated;
        match writer.run(move || event_log::append(&path, length, &taken)).await {
            Ok((length, file)) => {
                self.log = LogFile::Current(length);
                Ok(Some(file))
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                self.assume_files_are_gone();
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }

    /// Has the log hold just the uncommitted batches, and `new`.
    async fn rewrite_log(
        &mut self,
        writer: &mut Writer,
        new: Option<NumberedBatch>,
    ) -> io::Result<()> {
        let path = self.log_path.clone();
        let next_event = new.as_ref().map_or(self.progress.next_event(), NumberedBatch::end);
        let batches: Vec<_> = self.progress.batches().iter().cloned().chain(new).collect();
        let rewrite = move || match batches.is_empty() {
            true => remove_if_there(&path).map(|()| LogFile::Absent),
            false => event_log::create(&path, &batches, next_event).map(LogFile::Current),
        };
        self.log = LogFile::Outdated;
        self.log = writer.run(rewrite).await?;
        Ok(())
    }

    fn assume_files_are_gone(&mut self) {
        self.written = Checkpoint::default();
        self.log = LogFile::Absent;
    }

    /// After a failed flush, a later one may succeed though what came before is not on the disk.
    pub fn distrust_log(&mut self) {
        self.log = LogFile::Outdated;
    }

    fn fail_to_add(&mut self, error: &io::Error) -> NotLogged {
        let is_in_doubt = error.kind() == io::ErrorKind::TimedOut
            || Errno::from_io_error(error) == Some(Errno::IO);
        NotLogged { why: self.fail_to_log(error), is_in_doubt }
    }

    fn fail_to_log(&mut self, error: &io::Error) -> String {
        let path = self.log_path.display();
        self.fail(format!("cannot write events to {path}: {error}; they are refused until it can"))
    }

    fn fail(&mut self, why: String) -> String {
        self.last_failure = Some((Instant::now(), why.clone()));
        why
    }

    /// Makes the state file safe from a power cut.
    pub async fn flush(&self, writer: &mut Writer) {
        if self.written.state.is_some() {
            writer.flush(self.state_path.clone()).await;
        }
    }
}

/// The state file, and the log of events.
fn paths(writer: &Writer, spec: &SourceSpec) -> [PathBuf; 2] {
    ["state", "events"].map(|kind| writer.path(&format!("{}.{}.{kind}", spec.name, spec.plugin)))
}
