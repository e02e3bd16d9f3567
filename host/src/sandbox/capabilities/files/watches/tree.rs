//! Which directories are followed: those that the plugin has named, and those that have appeared
//! since.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use rustix::fs::inotify::{self, ReadFlags, WatchFlags};

use super::super::access::Purpose;
use super::super::{own_link, survey};
use super::directory::{Directory, OVERHEAD_BYTES, Reader, Serial, Shortage, split_token};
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
    pub inotify: OwnedFd,
}

pub struct Tree {
    pub reader: Reader,
    channels: Arc<Channels>,
    memory: Arc<Quota>,
    directories: HashMap<Serial, Directory>,
    by_path: BTreeMap<String, Serial>,
    by_inotify: HashMap<i32, Serial>,
    last_serial: Serial,
    timers: BTreeSet<(Instant, Timer)>,
    /// The paths that may have changed, each with whether a directory was just made there.
    to_look_at: VecDeque<(String, bool)>,
    /// The watcher takes these three as they come.
    pub removed: Vec<(RemovedDirectory, Lease)>,
    pub shortage: Option<Shortage>,
    pub has_news: bool,
}

impl Tree {
    pub fn new(reader: Reader, channels: Arc<Channels>, memory: Arc<Quota>) -> Self {
        Self {
            reader,
            channels,
            memory,
            directories: HashMap::default(),
            by_path: BTreeMap::new(),
            by_inotify: HashMap::default(),
            last_serial: 0,
            timers: BTreeSet::new(),
            to_look_at: VecDeque::new(),
            removed: Vec::new(),
            shortage: None,
            has_news: false,
        }
    }

    /// Follows what the watch names. Of the rest it keeps only what has appeared since `looked_at`,
    /// which the plugin may not have seen, and returns whether there is any such.
    pub fn follow(&mut self, watch: &Watch, looked_at: Instant) -> bool {
        let mut roles = HashMap::<Serial, (bool, Option<&Vec<String>>)>::default();
        for path in &watch.parents {
            if let Some(serial) = self.find_or_add(path) {
                roles.entry(serial).or_default().0 = true;
            }
        }
        for named in &watch.directories {
            if let Some(serial) = self.find_or_add(&named.path) {
                roles.entry(serial).or_default().1 = Some(&named.more_files);
            }
        }
        let is_unwanted = |(serial, directory): &(&Serial, &Directory)| {
            !roles.contains_key(serial) && directory.appeared.is_none_or(|(at, _)| at < looked_at)
        };
        let unwanted = self.directories.iter().filter(is_unwanted);
        for path in unwanted.map(|(_, unwanted)| unwanted.path.clone()).collect::<Vec<_>>() {
            // The plugin may have seen it go before inotify told of that.
            self.end_if_replaced(&path);
            self.forget(&path);
        }
        let has_unseen = self.directories.keys().any(|serial| !roles.contains_key(serial));
        for (serial, (is_parent, more_files)) in roles {
            if self.reader.is_out_of_time() {
                break;
            }
            self.set_parent(serial, is_parent);
            let Some(directory) = self.directories.get_mut(&serial) else { continue };
            let Some(more_files) = more_files else {
                directory.stop_reading();
                continue;
            };
            let followed = directory.follow(more_files, &self.reader, &self.channels.epoll);
            self.shortage = followed.err().or(self.shortage);
        }
        has_unseen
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
        let has_events = self.to_look_at.is_empty() && self.read_events();
        let next = self.to_look_at.pop_front();
        next.map(|(path, was_just_made)| self.look_at(&path, was_just_made)).is_some() || has_events
    }

    fn read_events(&mut self) -> bool {
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let mut events = inotify::Reader::new(&self.channels.inotify, &mut buffer);
        while let Ok(event) = events.next() {
            let parent = self.by_inotify.get(&event.wd()).and_then(|at| self.directories.get(at));
            if event.events().contains(ReadFlags::QUEUE_OVERFLOW) {
                let below = self.by_inotify.values().flat_map(|&at| self.subdirectories(at));
                let all: Vec<_> = self.by_path.keys().cloned().chain(below).collect();
                self.to_look_at.extend(all.into_iter().map(|path| (path, false)));
            } else if let Some((parent, name)) = parent.zip(event.file_name())
                && event.events().contains(ReadFlags::ISDIR)
            {
                let path = format!("{}/{}", parent.path, name.to_string_lossy());
                self.to_look_at.push_back((path, event.events().contains(ReadFlags::CREATE)));
            }
            if events.is_buffer_empty() {
                return true;
            }
        }
        false
    }

    /// When it next has work that the kernel will not tell of.
    pub fn next_timer(&self) -> Option<Instant> {
        match self.to_look_at.is_empty() {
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

    /// An event may be of a directory that has been replaced since, so it only says where to look.
    fn look_at(&mut self, path: &str, was_just_made: bool) {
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
        self.has_news = true;
        self.read_young(serial);
        self.set_parent(serial, true);
        let below = self.subdirectories(serial);
        self.to_look_at.extend(below.into_iter().map(|path| (path, false)));
    }

    fn is_granted(&self, path: &str) -> bool {
        self.reader.files.access.allows(&[&self.reader.root, path].concat(), Purpose::Stat, true)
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

    fn subdirectories(&self, serial: Serial) -> Vec<String> {
        let Some(Directory { path, .. }) = self.directories.get(&serial) else { return Vec::new() };
        let listing = survey::list(&self.reader.files.access, &[&*self.reader.root, path].concat());
        let entries = listing.into_iter().flat_map(|listing| listing.entries);
        let directories = entries.filter(|(_, kind)| kind.is_dir());
        directories.map(|(entry, _)| format!("{path}/{}", entry.name)).collect()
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

    fn set_parent(&mut self, serial: Serial, is_parent: bool) {
        let Some(directory) = self.directories.get_mut(&serial) else { return };
        if let Some(number) = directory.inotify.take_if(|_| !is_parent) {
            self.by_inotify.remove(&number);
            // The kernel has dropped it already if the directory is gone.
            let _ = inotify::remove_watch(&self.channels.inotify, number);
        } else if is_parent && directory.inotify.is_none() {
            let path = [&*self.reader.root, &directory.path].concat();
            let Ok(found) = self.reader.files.access.check(&path, Purpose::List) else { return };
            let changes = WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVE;
            match inotify::add_watch(&self.channels.inotify, own_link(&found.found.fd), changes) {
                Ok(number) => {
                    directory.inotify = Some(number);
                    self.by_inotify.insert(number, serial);
                }
                Err(rustix::io::Errno::NOSPC) => self.shortage = Some(Shortage::InotifyWatches),
                Err(_) => {}
            }
        }
    }

    fn find_or_add(&mut self, path: &str) -> Option<Serial> {
        if let Some(&serial) = self.by_path.get(path) {
            return Some(serial);
        }
        if self.reader.is_out_of_time() {
            return None;
        }
        let whole = [&self.reader.root, path].concat();
        let found = self.reader.files.access.check(&whole, Purpose::List).ok()?;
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
        self.set_parent(serial, false);
        self.directories.remove(&serial)
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        for &number in self.by_inotify.keys() {
            let _ = inotify::remove_watch(&self.channels.inotify, number);
        }
    }
}
