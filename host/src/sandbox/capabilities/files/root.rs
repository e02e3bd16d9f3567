//! The directory that guests see as `/`, and how a path resolves within it.

use std::ffi::OsString;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::anyhow;
use parking_lot::RwLock;
use rustix::fs::{AtFlags, Dir, FileType, Mode, OFlags, ResolveFlags, Stat};
use rustix::io::{Errno, Result};

use super::off_limits::OffLimits;
use crate::config::grants::segments;
use crate::sandbox::blocking::Mounts;

/// Files in procfs that hold some process's memory or secrets, or the kernel's.
const SECRET_PROC_FILES: [&str; 3] = ["mem", "environ", "kcore"];
const FOR_READING: OFlags =
    OFlags::RDONLY.union(OFlags::CLOEXEC).union(OFlags::NONBLOCK).union(OFlags::NOCTTY);

pub struct Root {
    directory: OwnedFd,
    real_path: PathBuf,
    off_limits: RwLock<Arc<OffLimits>>,
    pub(super) mounts: Arc<Mounts>,
}

/// A file that is found but not yet open: an `O_PATH` descriptor, which no FIFO or device can
/// block.
pub struct Found {
    pub fd: OwnedFd,
    /// Its path with every link followed, if there was one.
    pub through_links: Option<String>,
}

/// A file that a granted path has led to.
pub struct Allowed {
    pub found: Found,
    /// The path that the guest asked for, normalized.
    pub path: String,
    pub stat: Stat,
}

impl Allowed {
    pub fn file_type(&self) -> FileType {
        FileType::from_raw_mode(self.stat.st_mode)
    }

    pub fn resolved(&self) -> &str {
        self.found.through_links.as_deref().unwrap_or(&self.path)
    }
}

impl Found {
    /// Opens the very file that was found, whatever its path leads to by now.
    pub fn open(&self) -> Result<OwnedFd> {
        rustix::fs::open(own_link(&self.fd), FOR_READING, Mode::empty())
    }

    /// Finds an entry of this directory, and fails if that is a link.
    pub fn child(&self, name: &str) -> Result<Self> {
        let flags = OFlags::PATH | OFlags::CLOEXEC;
        let resolve = ResolveFlags::BENEATH | ResolveFlags::NO_SYMLINKS;
        let fd = rustix::fs::openat2(&self.fd, name, flags, Mode::empty(), resolve)?;
        let inside = |directory: &str| [directory.trim_end_matches('/'), name].join("/");
        Ok(Self { fd, through_links: self.through_links.as_deref().map(inside) })
    }

    pub fn open_directory(&self) -> Result<OwnedFd> {
        rustix::fs::openat(
            &self.fd,
            ".",
            OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC,
            Mode::empty(),
        )
    }
}

impl Root {
    pub fn open(path: &Path) -> anyhow::Result<Self> {
        let unusable = |error: std::io::Error| {
            anyhow!("cannot use {} as the root: {error}; give --root a directory", path.display())
        };
        let real_path = path.canonicalize().map_err(unusable)?;
        let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
        let directory = rustix::fs::open(&real_path, flags, Mode::empty())
            .map_err(|errno| unusable(errno.into()))?;
        let mounts = Arc::new(Mounts::new(real_path.clone()));
        let root = Self { directory, real_path, off_limits: RwLock::default(), mounts };
        match root.locate(b"/", ResolveFlags::empty()) {
            Ok(_) => Ok(root),
            Err(Errno::NOSYS | Errno::PERM) => Err(anyhow!(
                "the sandbox needs the openat2 system call; \
                 use Linux 5.6 or later, and allow it in any seccomp filter"
            )),
            Err(errno) => Err(unusable(errno.into())),
        }
    }

    pub fn protect(&self, off_limits: OffLimits) {
        *self.off_limits.write() = Arc::new(off_limits);
    }

    /// Opens in one step a file that was checked before, unless its path now has a link or leads off
    /// that file system.
    pub fn open_on(&self, device: u64, path: &str) -> Option<OwnedFd> {
        let resolve = ResolveFlags::IN_ROOT | ResolveFlags::NO_SYMLINKS;
        let file = rustix::fs::openat2(&self.directory, path, FOR_READING, Mode::empty(), resolve);
        file.ok().filter(|file| rustix::fs::fstat(file).is_ok_and(|stat| stat.st_dev == device))
    }

    /// Finds a normalized path.
    pub fn find(&self, path: &str) -> Result<Found> {
        match self.find_exact(path.as_bytes()) {
            Err(Errno::NOENT) if path.contains(char::REPLACEMENT_CHARACTER) => {
                self.find_exact(&self.restore_bytes(path)?)
            }
            found => found,
        }
    }

    fn find_exact(&self, path: &[u8]) -> Result<Found> {
        // Most paths hold no link, and then there is no need to ask where they led.
        match self.locate(path, ResolveFlags::NO_SYMLINKS) {
            Err(Errno::LOOP) => {}
            fd => return Ok(Found { fd: fd?, through_links: None }),
        }
        let fd = self.locate(path, ResolveFlags::empty())?;
        let target = rustix::fs::readlink(own_link(&fd), Vec::new())?;
        let target = PathBuf::from(OsString::from_vec(target.into_bytes()));
        let inside = target.strip_prefix(&self.real_path).map_err(|_| Errno::NOENT)?;
        Ok(Found { fd, through_links: Some(format!("/{}", inside.to_string_lossy())) })
    }

    fn locate(&self, path: &[u8], also: ResolveFlags) -> Result<OwnedFd> {
        let resolve = ResolveFlags::IN_ROOT | ResolveFlags::NO_MAGICLINKS | also;
        let open = || {
            rustix::fs::openat2(
                &self.directory,
                path,
                OFlags::PATH | OFlags::CLOEXEC,
                Mode::empty(),
                resolve,
            )
        };
        // The kernel gives up on a link's `..` whenever anything is renamed or mounted meanwhile.
        let mut attempts = std::iter::repeat_with(open).take(16);
        attempts.find(|outcome| !matches!(outcome, Err(Errno::AGAIN))).unwrap_or(Err(Errno::AGAIN))
    }

    /// The WIT's paths are text, so a guest knows a name that is not UTF-8 only with U+FFFD in it.
    fn restore_bytes(&self, path: &str) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        for segment in segments(path) {
            bytes.push(b'/');
            if segment.contains(char::REPLACEMENT_CHARACTER) {
                let entries =
                    Dir::new(self.find_exact(&bytes)?.open_directory()?)?.map_while(Result::ok);
                let names = entries.map(|entry| entry.file_name().to_owned());
                let name = names.filter(|name| name.to_string_lossy() == segment).min();
                bytes.extend_from_slice(name.ok_or(Errno::NOENT)?.as_bytes());
            } else {
                bytes.extend_from_slice(segment.as_bytes());
            }
        }
        Ok(bytes)
    }

    /// Whether no grant may open this file.
    pub fn is_off_limits(&self, file: &Allowed) -> bool {
        let Allowed { found, path, stat } = file;
        let resolved = file.resolved();
        let name = resolved.rsplit('/').next().unwrap_or_default();
        let is_in_procfs = || {
            rustix::fs::fstatfs(&found.fd).is_ok_and(|fs| fs.f_type == rustix::fs::PROC_SUPER_MAGIC)
        };
        if SECRET_PROC_FILES.contains(&name) && is_in_procfs() {
            return true;
        }
        let off_limits = self.off_limits.read().clone();
        let identity = |stat: &Stat| (stat.st_dev, stat.st_ino);
        let ancestors =
            resolved.rmatch_indices('/').filter_map(|(end, _)| resolved.get(1..end)).filter_map(
                |path| rustix::fs::statat(&self.directory, path, AtFlags::SYMLINK_NOFOLLOW).ok(),
            );
        let has_path = |path: &str| off_limits.has_path(&self.real_path.join(&path[1..]));
        has_path(resolved)
            || (path != resolved && has_path(path))
            || (kernel_tree(resolved).is_none()
                && off_limits.has_any(identity(stat), ancestors.map(|stat| identity(&stat))))
    }
}

/// A path that leads to the very file that `fd` stands for.
pub fn own_link(fd: &OwnedFd) -> String {
    format!("/proc/self/fd/{}", fd.as_raw_fd())
}

/// Gives `proc` or `sys` for a path in one of those trees.
pub fn kernel_tree(path: &str) -> Option<&str> {
    segments(path).next().filter(|top| matches!(*top, "proc" | "sys"))
}
