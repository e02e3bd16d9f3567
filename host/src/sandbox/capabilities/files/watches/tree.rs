//! Which directories are followed: those that the plugin has named, and those that have appeared
//! since.

use std::collections::{BTreeMap, BTreeSet};
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::HashMap;

use super::super::access::Purpose;
use super::directory::{Directory, OVERHEAD_BYTES, Reader, Serial, Shortage, split_token};
use super::parents::{Change, Parents};
use crate::sandbox::bindings::files::{RemovedDirectory, Watch};
use crate::sys::quota::{Lease, Quota};

pub const MAX_DIRECTORIES: usize = 32_768;
/// A new directory is read at this age, and then each time that it is half as old again. That is all
/// that tells of a short life where no file signals, as on cgroup v1.
const FIRST_REREAD: Duration = Duration::from_millis(250);
const YOUTH: Duration = Duration::from_secs(15);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Timer {
    Reread(Serial),
    /// It holds the token of a signal that came too often.
    ListenAgain(u64),
}

/// What the kernel tells a watch through.
pub struct Channels {
    pub epoll: OwnedFd,
    pub inotify: Arc<OwnedFd>,
}

pub struct Tree {
    pub reader: Reader,
    channels: Arc<Channels>,
    memory: Arc<Quota>,
    directories: HashMap<Serial, Directory>,
    by_path: BTreeMap<String, Serial>,
    parents: Parents,
    last_serial: Serial,
    timers: BTreeSet<(Instant, Timer)>,
    /// The watcher takes these three as they come.
    pub removed: Vec<(RemovedDirectory, Lease)>,
    pub shortage: Option<Shortage>,
    /// A directory has appeared that the plugin has not named.
    pub has_unseen: bool,
    /// It follows just what was last named, all of that, and has had no event of a directory since.
    is_as_named: bool,
}

impl Tree {
    pub fn new(reader: Reader, channels: Arc<Channels>, memory: Arc<Quota>) -> Self {
        Self {
            reader,
            parents: Parents::new(channels.inotify.clone()),
            channels,
            memory,
            directories: HashMap::default(),
            by_path: BTreeMap::new(),
            last_serial: 0,
            timers: BTreeSet::new(),
            removed: Vec::new(),
            shortage: None,
            has_unseen: false,
            is_as_named: false,
        }
    }

    /// Follows what the watch names. Of the rest it keeps only what has appeared since `looked_at`,
    /// which the plugin may not have seen.
    pub fn follow(&mut self, watch: &Watch, looked_at: Instant) {
        let mut roles = HashMap::<Serial, (bool, Option<&Vec<String>>)>::default();
        let mut has_all = true;
        for path in &watch.parents {
            match self.find_or_add(path) {
                Some(serial) => roles.entry(serial).or_default().0 = true,
                None => has_all = false,
            }
        }
        for named in &watch.directories {
            match self.find_or_add(&named.path) {
                Some(serial) => roles.entry(serial).or_default().1 = Some(&named.more_files),
                None => has_all = false,
            }
        }
        let named = roles.len();
        let is_unwanted = |(serial, directory): &(&Serial, &Directory)| {
            !roles.contains_key(serial) && directory.appeared.is_none_or(|(at, _)| at < looked_at)
        };
        let unwanted = self.directories.iter().filter(is_unwanted);
        for path in unwanted.map(|(_, unwanted)| unwanted.path.clone()).collect::<Vec<_>>() {
            // The plugin may have seen it go before inotify told of that.
            self.end_if_replaced(&path);
            self.forget(&path);
        }
        self.directories.shrink_to(self.directories.len() * 4);
        self.has_unseen = self.directories.keys().any(|serial| !roles.contains_key(serial));
        for (serial, (is_parent, more_files)) in roles {
            if self.reader.is_out_of_time() {
                break;
            }
            let Some(directory) = self.directories.get_mut(&serial) else { continue };
            if is_parent {
                let added = self.parents.add(&directory.path, &self.reader);
                self.shortage = added.err().or(self.shortage);
            } else {
                self.parents.remove(&directory.path);
            }
            let Some(more_files) = more_files else {
                directory.stop_reading();
                continue;
            };
            let followed = directory.follow(more_files, &self.reader, &self.channels.epoll);
            self.shortage = followed.err().or(self.shortage);
        }
        self.is_as_named = has_all
            && self.directories.len() == named
            && watch.parents.iter().all(|path| self.parents.has(path))
            && !self.has_unseen
            && self.shortage.is_none()
            && !self.reader.is_out_of_time();
    }

    /// Whether following the last watch again would change nothing.
    pub fn is_settled(&self) -> bool {
        self.is_as_named && self.shortage.is_none() && self.parents.changes.is_empty()
    }

    pub fn take_signals<'a>(&mut self, tokens: impl Iterator<Item = &'a u64>) {
        let mut signalled = Vec::new();
        for &token in tokens {
            let (serial, index) = split_token(token);
            let Some(directory) = self.directories.get_mut(&serial) else { continue };
            if directory.is_read && !signalled.contains(&serial) {
                self.shortage = directory.read(&self.reader).err().or(self.shortage);
                signalled.push(serial);
            }
            let pause = directory.signal(index).and_then(|open| open.count(&self.channels.epoll));
            self.timers.extend(pause.map(|until| (until, Timer::ListenAgain(token))));
        }
        signalled.into_iter().for_each(|serial| self.listen(serial));
    }

    /// Takes one change, so that a signal need not wait for many. Returns whether there was any.
    pub fn take_change(&mut self) -> bool {
        let has_events = self.parents.changes.is_empty()
            && self.parents.read_events(self.by_path.keys(), &self.reader);
        self.is_as_named &= !has_events;
        self.parents.changes.pop_front().map(|change| self.look_at(change)).is_some() || has_events
    }

    /// When it next has work that the kernel will not tell of.
    pub fn next_timer(&self) -> Option<Instant> {
        match self.parents.changes.is_empty() {
            true => self.timers.first().map(|&(at, _)| at),
            false => Some(Instant::now()),
        }
    }

    /// Takes one, so that a signal need not wait for many.
    pub fn take_timer(&mut self) {
        let now = Instant::now();
        let Some(&(_, timer)) = self.timers.first().filter(|(at, _)| *at <= now) else { return };
        self.timers.pop_first();
        match timer {
            Timer::Reread(serial) => self.read_young(serial),
            Timer::ListenAgain(token) => {
                let (serial, index) = split_token(token);
                let directory = self.directories.get_mut(&serial);
                if let Some(signal) = directory.and_then(|directory| directory.signal(index)) {
                    signal.listen(&self.channels.epoll, token);
                }
            }
        }
    }

    fn look_at(&mut self, Change { ref path, was_just_made }: Change) {
        let was_known = self.by_path.contains_key(path);
        let inode = match self.end_if_replaced(path) {
            Some(_) if self.by_path.contains_key(path) => return,
            Some(inode) => inode,
            None if was_just_made && !was_known && self.is_granted(path) => 0,
            None => return,
        };
        let Some(serial) = self.add(path, inode, Some(Instant::now())) else { return };
        if inode == 0 {
            return self.end(path);
        }
        self.has_unseen = true;
        self.read_young(serial);
        self.shortage = self.parents.add(path, &self.reader).err().or(self.shortage);
        self.parents.look_inside(path, &self.reader);
    }

    fn is_granted(&self, path: &str) -> bool {
        self.reader.files.access.allows(&self.reader.whole(path), Purpose::Stat, true)
    }

    /// Gives the inode of what is at the path now.
    fn end_if_replaced(&mut self, path: &str) -> Option<u64> {
        let inode = self.reader.inode_of(path);
        let known = self.by_path.get(path).and_then(|serial| self.directories.get(serial));
        if known.is_some_and(|known| Some(known.inode) != inode) && self.is_granted(path) {
            // A rename takes all that is below along, with no event for each.
            let below = self.by_path.range(format!("{path}/")..format!("{path}0"));
            for below in below.map(|(below, _)| below.clone()).collect::<Vec<_>>() {
                self.end(&below);
            }
            self.end(path);
        }
        inode
    }

    fn read_young(&mut self, serial: Serial) {
        let Some(directory) = self.directories.get_mut(&serial) else { return };
        let Some((appeared, _)) = directory.appeared.filter(|_| directory.is_read) else { return };
        let next_age = FIRST_REREAD.max(appeared.elapsed() * 3 / 2);
        if next_age <= YOUTH {
            self.timers.insert((appeared + next_age, Timer::Reread(serial)));
        }
        // With the signals opened first, no change can fall between the two.
        let listened = directory.listen(&self.reader, &self.channels.epoll);
        self.shortage = directory.read(&self.reader).and(listened).err().or(self.shortage);
    }

    fn listen(&mut self, serial: Serial) {
        if let Some(directory) = self.directories.get_mut(&serial) {
            let listened = directory.listen(&self.reader, &self.channels.epoll);
            self.shortage = listened.err().or(self.shortage);
        }
    }

    fn find_or_add(&mut self, path: &str) -> Option<Serial> {
        if let Some(&serial) = self.by_path.get(path) {
            return Some(serial);
        }
        if self.reader.is_out_of_time() {
            return None;
        }
        let found = self.reader.files.access.check(&self.reader.whole(path), Purpose::List).ok()?;
        self.add(path, found.file_type().is_dir().then_some(found.stat.st_ino)?, None)
    }

    fn add(&mut self, path: &str, inode: u64, appeared: Option<Instant>) -> Option<Serial> {
        if self.directories.len() >= MAX_DIRECTORIES {
            self.shortage = Some(Shortage::Directories);
            return None;
        }
        let Some(memory) = self.memory.take(path.len() + OVERHEAD_BYTES) else {
            self.shortage = Some(Shortage::Memory);
            return None;
        };
        self.last_serial += 1;
        let serial = self.last_serial;
        self.directories.insert(serial, Directory::new(serial, path, inode, appeared, memory));
        self.by_path.insert(path.into(), serial);
        Some(serial)
    }

    fn end(&mut self, path: &str) {
        let directory = self.forget(path).filter(|directory| directory.is_read);
        self.removed.extend(directory.map(|directory| directory.into_removed(&self.reader)));
    }

    fn forget(&mut self, path: &str) -> Option<Directory> {
        let serial = self.by_path.remove(path)?;
        self.parents.remove(path);
        self.directories.remove(&serial)
    }
}
