//! Follows directories between a plugin's calls, and keeps the last readings of their files. A
//! cgroup can be removed within a millisecond of its last process, long before any call could come.

mod directory;
mod pace;
mod parents;
mod signals;
#[cfg(test)]
mod tests;
mod tree;
mod watcher;

use std::collections::HashMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use wasmtime::component::LinkerInstance;
use watcher::{Running, Watcher};

use super::Files;
use super::access::Access;
use crate::config::grants::normalize;
use crate::sandbox::bindings::files::{RemovedDirectory, Watch};
use crate::sandbox::bindings::host::IoError;
use crate::sandbox::error::AccessError;
use crate::sys::quota::Quota;

/// How many signals and files a directory may have, of each kind.
const MAX_FILES: usize = 32;
const MAX_PATH_BYTES: usize = 4096;
/// The thread of a watch that has ended may be blocked on a hung mount. Such threads must not pile
/// up.
const MAX_THREADS: usize = 4;

/// Each source's watch, by the source's name.
#[derive(Default)]
pub struct AllWatches(Mutex<HashMap<String, Weak<SourceWatch>>>);

impl AllWatches {
    pub fn of(&self, source: &str) -> Arc<SourceWatch> {
        let mut all = self.0.lock();
        if let Some(watch) = all.get(source).and_then(Weak::upgrade) {
            return watch;
        }
        // Only when the table would grow, so that thousands of sources start in linear time.
        if all.len() == all.capacity() {
            all.retain(|_, watch| watch.strong_count() > 0);
        }
        let watch =
            Arc::new(SourceWatch { running: Mutex::default(), threads: Quota::new(MAX_THREADS) });
        all.insert(source.into(), Arc::downgrade(&watch));
        watch
    }
}

/// What one source's instances share. The watch ends when this is dropped.
pub struct SourceWatch {
    running: Mutex<Option<Running>>,
    threads: Arc<Quota>,
}

impl SourceWatch {
    fn start(&self) -> Result<Arc<Watcher>, AccessError> {
        let mut slot = self.running.lock();
        let running = match slot.take() {
            Some(running) => running,
            None => Running::start(self.threads.take(1).ok_or(AccessError::TimedOut)?)?,
        };
        Ok(slot.insert(running).watcher.clone())
    }
}

/// One instance's use of its source's watch.
pub struct Watches {
    files: Files,
    source: Arc<SourceWatch>,
    /// It is there if the guest has set the watch since its last report.
    given: Option<Given>,
    /// The digest of the watch that it last set.
    last: Option<u64>,
}

#[derive(Default)]
struct Given {
    directories: usize,
    warning: Option<String>,
}

impl Watches {
    pub fn new(files: Files, source: Arc<SourceWatch>) -> Self {
        Self { files, source, given: None, last: None }
    }

    async fn set(&mut self, watch: Watch) -> Result<Vec<RemovedDirectory>, AccessError> {
        self.given = Some(Given::default());
        let digest = digest(&watch, &self.files.access);
        if self.last == Some(digest) && self.source.start()?.renew(&self.files, watch.calls_early) {
            return Ok(Vec::new());
        }
        self.last = None;
        check(&watch)?;
        let (watcher, files) = (self.source.start()?, self.files.clone());
        let (removed, warning) =
            self.files.one(watch.root.clone(), move |_, _| watcher.set(&files, &watch)).await?;
        self.last = Some(digest);
        self.given = Some(Given { directories: removed.len(), warning });
        Ok(removed)
    }

    /// The guest has given a report, which accounts for the directories that it was told of. Returns
    /// a warning if some could not be followed.
    pub fn end_report(&mut self) -> Option<String> {
        if self.files.access.scope.source.is_on_trial.load(Relaxed) {
            return None;
        }
        let mut running = self.source.running.lock();
        let Some(given) = self.given.take() else {
            *running = None;
            return None;
        };
        running.as_ref()?.watcher.forget_removed(given.directories);
        given.warning
    }
}

fn digest(watch: &Watch, access: &Access) -> u64 {
    let directories = watch.directories.iter().map(|named| (&named.path, &named.more_files));
    let Watch { root, parents, signals, files, .. } = watch;
    access.digest((root, parents, signals, files, Vec::from_iter(directories)))
}

fn check(watch: &Watch) -> Result<(), AccessError> {
    let more_files = watch.directories.iter().map(|directory| &directory.more_files);
    let mut lists = [&watch.signals, &watch.files].into_iter().chain(more_files);
    let is_too_long = |path: &String| path.len() > MAX_PATH_BYTES;
    if lists.any(|files| files.len() > MAX_FILES || files.iter().any(is_too_long)) {
        return Err(AccessError::Other(format!(
            "a watch's lists of files may each have {MAX_FILES} paths of {MAX_PATH_BYTES} bytes"
        )));
    }
    // A path may be filled into a file's several times over.
    if watch.signals.iter().chain(&watch.files).any(|file| file.matches("{}").count() > 1) {
        return Err(AccessError::Other("a watched file's path may have one `{}`".into()));
    }
    let paths = watch.directories.iter().map(|directory| &directory.path).chain(&watch.parents);
    let is_plain = |path: &String| !is_too_long(path) && normalize(path).as_ref() == Ok(path);
    let mut below_root = paths.filter(|path| !path.is_empty());
    match is_plain(&watch.root) && below_root.all(|path| is_plain(path) && path != "/") {
        true => Ok(()),
        false => Err(AccessError::Other(
            "a watch's root and directories must be written as /a/b, with no slash at the end"
                .into(),
        )),
    }
}

pub fn link_watches<T: Send>(
    system: &mut LinkerInstance<T>,
    get: fn(&mut T) -> &mut Watches,
) -> wasmtime::Result<()> {
    system.func_wrap_async("watch-directories", move |mut store, (watch,): (Watch,)| {
        Box::new(async move {
            let watches = get(store.data_mut());
            let scope = watches.files.access.scope.clone();
            let asked = format!("a watch on {}", watch.root);
            let removed = scope.answer(asked, |_| watches.set(watch)).await;
            Ok((removed.map_err(IoError::from),))
        })
    })
}
