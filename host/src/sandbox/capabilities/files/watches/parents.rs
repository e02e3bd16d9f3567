//! The directories in which others are seen to come and go, through inotify.

use std::collections::VecDeque;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::sync::Arc;

use foldhash::HashMap;
use rustix::fs::inotify::{self, ReadFlags, WatchFlags};
use rustix::io::Errno;

use super::super::access::Purpose;
use super::super::{own_link, survey};
use super::directory::{Reader, Shortage};

/// A place to look at. The directory that the event was of may have been replaced since.
pub struct Change {
    pub path: String,
    pub was_just_made: bool,
}

pub struct Parents {
    inotify: Arc<OwnedFd>,
    /// inotify has a number for each parent.
    numbers: HashMap<String, i32>,
    paths: HashMap<i32, String>,
    pub changes: VecDeque<Change>,
}

impl Parents {
    pub fn new(inotify: Arc<OwnedFd>) -> Self {
        let (numbers, paths, changes) = Default::default();
        Self { inotify, numbers, paths, changes }
    }

    pub fn has(&self, path: &str) -> bool {
        self.numbers.contains_key(path)
    }

    pub fn add(&mut self, path: &str, reader: &Reader) -> Result<(), Shortage> {
        if self.has(path) {
            return Ok(());
        }
        let found = reader.files.access.check(&reader.whole(path), Purpose::List);
        let Ok(directory) = found else { return Ok(()) };
        let events = WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVE;
        match inotify::add_watch(&self.inotify, own_link(&directory.found.fd), events) {
            Ok(number) => {
                self.numbers.insert(path.into(), number);
                self.paths.insert(number, path.into());
            }
            Err(Errno::NOSPC) => return Err(Shortage::InotifyWatches),
            Err(_) => {}
        }
        Ok(())
    }

    pub fn remove(&mut self, path: &str) {
        // A directory that was renamed has kept its number, and may have it under its new path.
        if let Some(number) = self.numbers.remove(path)
            && self.paths.get(&number).is_some_and(|owner| owner == path)
        {
            self.paths.remove(&number);
            // The kernel has dropped it already if the directory is gone.
            let _ = inotify::remove_watch(&self.inotify, number);
        }
    }

    /// Adds a change for each directory in this one, as no event tells of those that were there first.
    pub fn look_inside(&mut self, path: &str, reader: &Reader) {
        let listing = survey::list(&reader.files.access, &reader.whole(path));
        let entries = listing.into_iter().flat_map(|listing| listing.entries);
        for (entry, _) in entries.filter(|(_, kind)| kind.is_dir()) {
            let path = format!("{path}/{}", entry.name);
            self.changes.push_back(Change { path, was_just_made: false });
        }
    }

    /// Turns one batch of events into changes, and returns whether there were any. If the kernel has
    /// dropped some, every parent and all that is `known` may have changed.
    pub fn read_events<'a>(
        &mut self,
        known: impl Iterator<Item = &'a String>,
        reader: &Reader,
    ) -> bool {
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let mut events = inotify::Reader::new(self.inotify.clone(), &mut buffer);
        let (mut has_any, mut has_lost_some) = (false, false);
        while !(has_any && events.is_buffer_empty())
            && let Ok(event) = events.next()
        {
            has_any = true;
            has_lost_some |= event.events().contains(ReadFlags::QUEUE_OVERFLOW);
            if let Some((parent, name)) = self.paths.get(&event.wd()).zip(event.file_name())
                && event.events().contains(ReadFlags::ISDIR)
            {
                self.changes.push_back(Change {
                    path: format!("{parent}/{}", name.to_string_lossy()),
                    was_just_made: event.events().contains(ReadFlags::CREATE),
                });
            }
        }
        if has_lost_some {
            let doubt = |path: &String| Change { path: path.clone(), was_just_made: false };
            self.changes.extend(known.map(doubt));
            for parent in self.paths.values().cloned().collect::<Vec<_>>() {
                self.look_inside(&parent, reader);
            }
        }
        has_any
    }
}

impl Drop for Parents {
    fn drop(&mut self) {
        for &number in self.paths.keys() {
            let _ = inotify::remove_watch(&self.inotify, number);
        }
    }
}
