//! The data directory: `lock`, `state/`, `push/` and `cache/`.

use std::fs::{self, DirBuilder, File, Metadata, TryLockError};
use std::io::{
    self,
    ErrorKind::{QuotaExceeded, ResourceBusy, StorageFull},
};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use anyhow::bail;
use parking_lot::Mutex;

/// A data directory that this process alone saves state in.
pub struct DataDir {
    path: PathBuf,
    lock: Mutex<Lock>,
    generation: AtomicU64,
    /// Sources hold it while they read their files.
    pub turn_to_read: tokio::sync::Mutex<()>,
}

enum Lock {
    Wanted,
    /// The locked file, with its device and inode.
    Held(File, (u64, u64)),
    Released,
}

impl DataDir {
    pub fn lock(path: &Path) -> anyhow::Result<Self> {
        let data_dir = Self {
            path: path.into(),
            lock: Lock::Wanted.into(),
            generation: 0.into(),
            turn_to_read: Default::default(),
        };
        let shown = path.display();
        match data_dir.hold() {
            Ok(()) => {}
            // A full disk is just when metrics are wanted.
            Err(error) if matches!(error.kind(), StorageFull | QuotaExceeded) => {
                tracing::warn!("cannot lock the data directory {shown}: {error}; free some space");
            }
            Err(error) if error.kind() == ResourceBusy => bail!(error),
            Err(error) => bail!(
                "cannot write to the data directory {shown}: {error}; make it writable for this \
                 user, or choose another with --data-dir"
            ),
        }
        Ok(data_dir)
    }

    pub fn state_dir(&self) -> PathBuf {
        self.path.join("state")
    }

    pub fn lock_path(&self) -> PathBuf {
        self.path.join("lock")
    }

    /// How often the lock has been taken. Each time, any file may have gone with the last lock.
    pub fn generation(&self) -> u64 {
        self.generation.load(SeqCst)
    }

    /// Makes sure of the lock. A lock on a file that has been removed keeps nobody out, so then the
    /// directory is made and locked again.
    pub fn hold(&self) -> io::Result<()> {
        let identity = |metadata: Metadata| (metadata.dev(), metadata.ino());
        let path = self.lock_path();
        let mut lock = self.lock.lock();
        match &*lock {
            Lock::Held(_, held) if fs::metadata(&path).map(identity).ok() == Some(*held) => {
                return Ok(());
            }
            // Every write has ended by then, and only the watcher may still ask.
            Lock::Released => return Ok(()),
            Lock::Wanted | Lock::Held(..) => {}
        }
        create_private(&self.state_dir())?;
        rustix::fs::access(self.state_dir(), rustix::fs::Access::WRITE_OK)?;
        let file = File::create(&path)?;
        file.try_lock().map_err(|error| match error {
            TryLockError::Error(error) => error,
            TryLockError::WouldBlock => io::Error::new(
                ResourceBusy,
                format!(
                    "another gaugebox is running on the data directory {}; stop it, or give this \
                     one its own with --data-dir",
                    self.path.display()
                ),
            ),
        })?;
        if matches!(*lock, Lock::Held(..)) {
            tracing::warn!("the data directory's lock was removed, and has been taken again");
        }
        let held = identity(file.metadata()?);
        *lock = Lock::Held(file, held);
        self.generation.fetch_add(1, SeqCst);
        Ok(())
    }

    /// Frees the lock before the process ends, which a hung mount can keep it from doing whole.
    pub fn release(&self) {
        // Whoever has the mutex for so long is stuck on the directory itself.
        let Some(mut lock) = self.lock.try_lock_for(std::time::Duration::from_secs(1)) else {
            return;
        };
        if let Lock::Held(file, _) = std::mem::replace(&mut *lock, Lock::Released) {
            drop(file);
        }
    }
}

/// The place for compiled plugins. They are native code, so nobody else may be able to write there.
pub fn cache_dir(path: &Path) -> Result<PathBuf, String> {
    let cache = path.join("cache");
    let describe = |error: io::Error| format!("cannot use {}: {error}", cache.display());
    // Were root to make it in another user's directory, that user's daemon could not use it.
    let user = rustix::process::geteuid();
    if user.is_root()
        && !cache.exists()
        && fs::metadata(path).is_ok_and(|metadata| metadata.uid() != 0)
    {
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
