//! The data directory: `lock`, `state/`, `push/` and `cache/`.

use std::fs::{self, DirBuilder, File, Metadata, TryLockError};
use std::io::{
    self,
    ErrorKind::{QuotaExceeded, StorageFull},
};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::{anyhow, bail};

/// A data directory that this process alone saves state in.
pub struct Locked {
    pub state_dir: PathBuf,
    _lock: Option<File>,
}

pub fn lock(path: &Path) -> anyhow::Result<Locked> {
    let shown = path.display();
    let unwritable = |error: io::Error| {
        anyhow!(
            "cannot write to the data directory {shown}: {error}; make it writable for this user, \
             or choose another with --data-dir"
        )
    };
    let state_dir = path.join("state");
    let prepare = || {
        create_private(&state_dir)?;
        rustix::fs::access(&state_dir, rustix::fs::Access::WRITE_OK)?;
        File::create(path.join("lock"))
    };
    let lock = match prepare() {
        // A full disk is just when metrics are wanted.
        Err(error) if matches!(error.kind(), StorageFull | QuotaExceeded) => {
            tracing::warn!(
                "cannot lock the data directory {shown}: {error}; free some space, and restart"
            );
            return Ok(Locked { state_dir, _lock: None });
        }
        lock => lock.map_err(unwritable)?,
    };
    match lock.try_lock() {
        Ok(()) => Ok(Locked { state_dir, _lock: Some(lock) }),
        Err(TryLockError::Error(error)) => Err(unwritable(error)),
        Err(TryLockError::WouldBlock) => bail!(
            "another gaugebox is running on the data directory {shown}; stop it, or give this one \
             its own with --data-dir"
        ),
    }
}

/// The place for compiled plugins. They are native code, so nobody else may be able to write there.
pub fn cache_dir(path: &Path) -> Result<PathBuf, String> {
    let cache = path.join("cache");
    let describe = |error: io::Error| format!("cannot use {}: {error}", cache.display());
    // Were root to make it in another user's directory, that user's daemon could not use it.
    let user = rustix::process::geteuid();
    if user.is_root() && !cache.exists() && fs::metadata(path).is_ok_and(|it| it.uid() != 0) {
        return Err(format!("{} belongs to another user", path.display()));
    }
    create_private(&cache).map_err(describe)?;
    if !is_ours_alone(&fs::metadata(&cache).map_err(describe)?) {
        return Err(format!(
            "other users can write to {}; make it this user's, with mode 700",
            cache.display()
        ));
    }
    Ok(cache)
}

/// Whether only this user can change a file or directory.
pub fn is_ours_alone(metadata: &Metadata) -> bool {
    metadata.uid() == rustix::process::geteuid().as_raw() && metadata.mode() & 0o022 == 0
}

pub fn create_private(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}
