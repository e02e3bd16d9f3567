//! A source's saved state, in `state/SOURCE.PLUGIN.state`.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use bytes::Bytes;
use tokio::task::JoinHandle;

use crate::config::{Limits, SourceSpec};
use crate::disk::sealed;
use crate::journal::Journal;

const FORMAT: sealed::Format = sealed::Format { magic: b"GBXSTATE", version: 1 };
const MAX_FILE_BYTES: u64 = Limits::MOST_STATE_BYTES as u64 + sealed::HEADER_BYTES;

/// One change of config can swap every source. At once, each would add a thread to the pool, which
/// a busy host never gives back.
static LOADING: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());

pub struct SavedState {
    /// `None` if state is kept in memory only.
    path: Option<PathBuf>,
    bytes: Option<Bytes>,
    is_written: bool,
    /// A write that outlasted its wait. No other starts until it ends.
    slow_write: Option<JoinHandle<io::Result<()>>>,
    /// What was wrong with the file that was there.
    pub notice: Option<String>,
}

impl SavedState {
    /// An error means that the file may be sound, and must not be overwritten.
    pub async fn load(directory: Option<&Path>, spec: &SourceSpec) -> Result<Self, String> {
        let path = directory.map(|it| it.join(format!("{}.{}.state", spec.name, spec.plugin)));
        let mut state = Self {
            path: path.clone(),
            bytes: None,
            is_written: true,
            slow_write: None,
            notice: None,
        };
        if let Some(path) = path {
            let shown = path.display().to_string();
            let fix = "make it readable, or remove it to start afresh";
            let _turn = LOADING.lock().await;
            let loaded = tokio::task::spawn_blocking(move || read_or_set_aside(&path)).await;
            (state.bytes, state.notice) = (loaded.unwrap_or_else(|error| Err(error.into())))
                .map_err(|error| format!("cannot read {shown}: {error}; {fix}"))?;
        }
        Ok(state)
    }

    pub fn bytes(&self) -> Option<Bytes> {
        self.bytes.clone()
    }

    pub fn is_written(&self) -> bool {
        self.is_written || self.path.is_none() || self.bytes.is_none()
    }

    /// Continues from another version's state, if they share a file. Its memory may be ahead of it.
    pub fn inherit(&mut self, other: &mut Self) {
        if self.path == other.path {
            (self.bytes, self.is_written) = (other.bytes(), other.is_written);
            self.slow_write = other.slow_write.take().or(self.slow_write.take());
        }
    }

    /// Takes the file back from a version that may have written to it.
    pub fn reclaim(&mut self, other: &mut Self) {
        if self.path == other.path {
            self.is_written = false;
            self.slow_write = other.slow_write.take().or(self.slow_write.take());
        }
    }

    /// Writes the state if it has changed, or if the last write failed.
    pub async fn commit(
        &mut self,
        saved: Option<Bytes>,
        patience: Duration,
        journal: &Arc<Journal>,
    ) -> Result<(), String> {
        if saved.is_some() && saved != self.bytes {
            (self.bytes, self.is_written) = (saved, false);
        }
        let (Some(path), Some(bytes), false) = (self.path.clone(), self.bytes(), self.is_written)
        else {
            return Ok(());
        };
        let failed = |why: &str| {
            format!(
                "cannot save state to {}: {why}; a restart would lose what is not saved",
                path.display()
            )
        };
        if self.slow_write.as_ref().is_some_and(|write| !write.is_finished()) {
            return Err(failed("the disk does not answer"));
        }
        let (target, journal) = (path.clone(), journal.clone());
        let writing = self.slow_write.insert(tokio::task::spawn_blocking(move || {
            journal.charge(|| FORMAT.write(&target, &bytes)).0
        }));
        let outcome = tokio::time::timeout(patience, writing)
            .await
            .map_err(|_| failed("the disk does not answer"))?;
        self.slow_write = None;
        outcome
            .unwrap_or_else(|error| Err(error.into()))
            .map_err(|error| failed(&error.to_string()))?;
        self.is_written = true;
        Ok(())
    }

    /// Makes the file safe from a power cut. Commits do not wait for that: on a busy disk it would
    /// stall collection just when it matters, and the page cache outlives a killed process.
    pub async fn flush(&self) {
        let Some(path) = self.path.clone().filter(|_| self.bytes.is_some()) else { return };
        let sync =
            move || path.ancestors().take(2).try_for_each(|path| File::open(path)?.sync_all());
        if let Ok(Err(error)) = tokio::task::spawn_blocking(sync).await {
            tracing::warn!("cannot flush saved state: {error}");
        }
    }
}

/// The state, or else a notice of where an unusable file was put.
fn read_or_set_aside(path: &Path) -> io::Result<(Option<Bytes>, Option<String>)> {
    let why = match crate::disk::read_regular(path, MAX_FILE_BYTES) {
        Ok(file) => match FORMAT.contents(&file) {
            Ok(bytes) => return Ok((Some(Bytes::copy_from_slice(bytes)), None)),
            Err(why) => why,
        },
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok((None, None)),
        Err(error) => return Err(error),
    };
    let aside = path.with_added_extension(format!(
        "{}.bad",
        UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos()
    ));
    fs::rename(path, &aside)?;
    Ok((
        None,
        Some(format!(
            "started without its saved state, which {why}; the file is kept as {}",
            aside.display()
        )),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::disk::sealed::Unusable;

    /// Frozen: every later release must read it.
    const VERSION_1: &[u8] = b"GBXSTATE\x01\0\0\0\x26\x39\xf4\xcb123456789";

    #[test]
    fn version_1_is_what_is_written_and_read() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("a.b.state");
        FORMAT.write(&path, b"123456789").unwrap();
        assert_eq!(fs::read(&path).unwrap(), VERSION_1);
        assert_eq!(FORMAT.contents(VERSION_1), Ok(&b"123456789"[..]));
    }

    #[test]
    fn a_cut_or_newer_file_is_not_taken_for_state() {
        for length in 0..VERSION_1.len() {
            assert_eq!(FORMAT.contents(&VERSION_1[..length]), Err(Unusable::Damaged));
        }
        assert_eq!(FORMAT.contents(b"GBXSTATE\x02\0\0\0"), Err(Unusable::Newer));
    }
}
