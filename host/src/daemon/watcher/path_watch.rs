//! Has the kernel tell when some paths may have come to hold something else.
//!
//! inotify watches a file and not its path. So each step on the way is watched too: a directory for
//! being moved, a link for being replaced, and a name that is missing for appearing. A directory on
//! the way is not asked about its other entries, and so a busy `/tmp` wakes nobody.

#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use rustix::event::{PollFd, PollFlags};
use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
use rustix::io::Errno;

use crate::sandbox::MountTable;
use crate::sys::disk;

/// Only this kernel changes these. Of any other it may not be told, and the other may also hang.
const LOCAL_FILE_SYSTEMS: [&str; 16] = [
    "bcachefs", "btrfs", "erofs", "ext2", "ext3", "ext4", "f2fs", "jfs", "overlay", "ramfs",
    "rootfs", "squashfs", "tmpfs", "ubifs", "xfs", "zfs",
];
/// The kernel follows no more links than this in one path.
const MAX_LINKS: u32 = 40;

const MOVED: WatchFlags = WatchFlags::MOVE_SELF.union(WatchFlags::DELETE_SELF);
/// A file or link that is removed or renamed over has its count of links changed, even while it is
/// open. Writes through a mapping show only at the close.
const ALTERED: WatchFlags =
    WatchFlags::ATTRIB.union(WatchFlags::MODIFY).union(WatchFlags::CLOSE_WRITE);
const ENTRY_ADDED: WatchFlags = WatchFlags::CREATE.union(WatchFlags::MOVED_TO);

/// It holds for the paths as they were when they were added. After a change, make a new one.
pub struct PathWatch {
    inotify: OwnedFd,
    /// The kernel signals it when anything is mounted or unmounted.
    mount_list: File,
    /// The entries that matter in each directory, by its watch descriptor.
    entries: HashMap<i32, Vec<Entry>>,
}

enum Entry {
    Named(OsString),
    /// Any that [`disk::list`] gives for this extension.
    Listed(&'static str),
}

impl PathWatch {
    /// Watches `files`, and the files with an extension in each of `listings`. None of them need
    /// exist. An error means that the kernel cannot tell of every change.
    pub fn new(files: &[PathBuf], listings: &[(PathBuf, &'static str)]) -> io::Result<Self> {
        let mut watch = Self {
            inotify: inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?,
            mount_list: File::open("/proc/self/mountinfo")?,
            entries: HashMap::new(),
        };
        let mut walk = Walk { watch: &mut watch, mounts: MountTable::read(), links: 0 };
        for file in files {
            walk.follow_from_root(file)?;
        }
        for (directory, extension) in listings {
            walk.follow_listing(directory, extension)?;
        }
        Ok(watch)
    }

    /// The first is ready when [`Self::take_events`] has any, and the second when a mount has changed.
    pub fn descriptors(&self) -> [PollFd<'_>; 2] {
        [PollFd::new(&self.inotify, PollFlags::IN), PollFd::new(&self.mount_list, PollFlags::PRI)]
    }

    /// Returns whether any of the events concerns the paths. It does not wait.
    pub fn take_events(&self) -> bool {
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let mut events = inotify::Reader::new(&self.inotify, &mut buffer);
        loop {
            let event = match events.next() {
                Ok(event) => event,
                Err(error) => return error != Errno::AGAIN,
            };
            // An event without a name is of a watched thing itself, or tells that some were lost.
            let Some(name) = event.file_name() else { return true };
            let name = OsStr::from_bytes(name.to_bytes());
            let is_it = |entry: &Entry| match entry {
                Entry::Named(wanted) => name == wanted,
                Entry::Listed(extension) => disk::is_listed(name, extension),
            };
            if self.entries.get(&event.wd()).is_some_and(|entries| entries.iter().any(is_it)) {
                return true;
            }
        }
    }
}

/// Resolves paths as the kernel does. Each step is watched before it is read, so no change is lost.
struct Walk<'a> {
    watch: &'a mut PathWatch,
    mounts: MountTable,
    /// How many links the present path has led through.
    links: u32,
}

impl Walk<'_> {
    fn follow_listing(&mut self, directory: &Path, extension: &'static str) -> io::Result<()> {
        let Some(directory) = self.follow_from_root(directory)? else { return Ok(()) };
        self.expect_in(&directory, Entry::Listed(extension))?;
        for file in disk::list(&directory, extension)? {
            self.links = 0;
            self.follow(directory.clone(), file.strip_prefix(&directory).unwrap_or(&file))?;
        }
        Ok(())
    }

    fn follow_from_root(&mut self, path: &Path) -> io::Result<Option<PathBuf>> {
        self.links = 0;
        self.check_is_local(Path::new("/"))?;
        self.follow("/".into(), &std::path::absolute(path)?)
    }

    /// Gives where `path` leads from `reached`, without links, or `None` if something is missing.
    fn follow(&mut self, mut reached: PathBuf, path: &Path) -> io::Result<Option<PathBuf>> {
        for component in path.components() {
            match component {
                Component::RootDir => reached = "/".into(),
                Component::ParentDir => drop(reached.pop()),
                Component::CurDir | Component::Prefix(_) => {}
                Component::Normal(name) => match self.step(reached, name)? {
                    Some(next) => reached = next,
                    None => return Ok(None),
                },
            }
        }
        Ok(Some(reached))
    }

    fn step(&mut self, directory: PathBuf, name: &OsStr) -> io::Result<Option<PathBuf>> {
        let path = directory.join(name);
        self.check_is_local(&path)?;
        if self.add(&path, MOVED) == Err(Errno::NOENT) {
            self.expect_in(&directory, Entry::Named(name.into()))?;
        }
        // It may have come before it was expected.
        match self.add(&path, MOVED) {
            Err(Errno::NOENT) => return Ok(None),
            added => added?,
        };
        let kind = fs::symlink_metadata(&path)?.file_type();
        if !kind.is_dir() {
            self.add(&path, ALTERED)?;
        }
        if !kind.is_symlink() {
            return Ok(Some(path));
        }
        self.links += 1;
        if self.links > MAX_LINKS {
            return Err(Errno::LOOP.into());
        }
        self.follow(directory, &fs::read_link(path)?)
    }

    /// The directory may be empty, and so be removed. The kernel does not tell of that while anyone
    /// has it open or works in it, so its successor is expected as well.
    fn expect_in(&mut self, directory: &Path, entry: Entry) -> io::Result<()> {
        let successor = directory.file_name().map(|name| Entry::Named(name.into()));
        for (directory, entry) in
            directory.parent().zip(successor).into_iter().chain([(directory, entry)])
        {
            let descriptor = self.add(directory, ENTRY_ADDED)?;
            self.watch.entries.entry(descriptor).or_default().push(entry);
        }
        Ok(())
    }

    fn add(&self, path: &Path, events: WatchFlags) -> Result<i32, Errno> {
        let flags = events | WatchFlags::DONT_FOLLOW | WatchFlags::MASK_ADD;
        inotify::add_watch(&self.watch.inotify, path, flags)
    }

    /// It does not touch the path.
    fn check_is_local(&self, path: &Path) -> io::Result<()> {
        match self.mounts.holding(path).map_or("unknown", |mount| &mount.fs_type) {
            kind if LOCAL_FILE_SYSTEMS.contains(&kind) => Ok(()),
            kind => Err(io::Error::other(format!("{} is of type {kind}", path.display()))),
        }
    }
}
