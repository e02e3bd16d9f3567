//! The fake host's watch on directories. It reads only when a test says so.

use std::collections::BTreeMap;

use crate::wit::files::{LastReading, RemovedDirectory, Watch};

#[derive(Default)]
pub(super) struct FakeWatch {
    root: String,
    parents: Vec<String>,
    /// The signals, and then the other files.
    files: Vec<String>,
    /// Each as it would be given once it is removed, with its own further files.
    followed: BTreeMap<String, (RemovedDirectory, Vec<String>)>,
    removed: Vec<RemovedDirectory>,
}

impl FakeWatch {
    /// `inode_of` takes a whole path.
    pub fn set(
        &mut self,
        watch: Watch,
        inode_of: impl Fn(&str) -> Option<u64>,
    ) -> Vec<RemovedDirectory> {
        let owned = |paths: &[&str]| paths.iter().map(|&path| path.into()).collect::<Vec<_>>();
        self.root = watch.root.into();
        self.parents = owned(watch.parents);
        self.files = owned(&[watch.signals, watch.files].concat());
        let mut earlier = std::mem::take(&mut self.followed);
        for named in watch.directories {
            let Some(inode) = inode_of(&[watch.root, named.path].concat()) else { continue };
            let known = earlier.remove(named.path).map(|(directory, _)| directory);
            let directory = known.unwrap_or_else(|| unread(named.path, inode, None));
            self.followed.insert(named.path.into(), (directory, owned(named.more_files)));
        }
        std::mem::take(&mut self.removed)
    }

    pub fn signal(
        &mut self,
        whole_path: &str,
        inode: u64,
        now: f64,
        read: impl Fn(&str) -> Option<Vec<u8>>,
    ) {
        let Some(path) = whole_path.strip_prefix(&self.root) else { return };
        if self.parents.iter().any(|parent| path.starts_with(&format!("{parent}/"))) {
            let appeared = || (unread(path, inode, Some(now)), Vec::new());
            self.followed.entry(path.into()).or_insert_with(appeared);
        }
        let Some((directory, more_files)) = self.followed.get_mut(path) else { return };
        for file in self.files.iter().chain(&*more_files) {
            if let Some(bytes) = read(&file.replace("{}", path)) {
                directory.readings.retain(|older| older.file != *file);
                directory.readings.push(LastReading { file: file.clone(), bytes, read_at: now });
            }
        }
    }

    /// `exists` takes a whole path.
    pub fn notice_removals(&mut self, now: f64, exists: impl Fn(&str) -> bool) {
        let gone = self.followed.extract_if(.., |path, _| !exists(&[&self.root, &**path].concat()));
        let removed = gone.map(|(_, (last, _))| RemovedDirectory { removed_at: now, ..last });
        self.removed.extend(removed);
    }
}

fn unread(path: &str, inode: u64, appeared_at: Option<f64>) -> RemovedDirectory {
    RemovedDirectory {
        path: path.into(),
        inode,
        appeared_at,
        removed_at: 0.0,
        readings: Vec::new(),
    }
}
