//! The WIT's `host` interface and the clocks, over a machine in memory.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::time::Duration;

use crate::host::ErrorKind;
use crate::wit::host::{DirEntry, DiskUsage, FileInfo, HttpRequest, HttpResponse, IoError};

const BOOT_TIME: Duration = Duration::from_secs(1_800_000_000);

thread_local! {
    pub(super) static MACHINE: RefCell<Machine> = RefCell::default();
}

#[derive(Default)]
pub(super) struct Machine {
    nodes: BTreeMap<String, Node>,
    last_inode: u64,
    pub failures: BTreeMap<String, ErrorKind>,
    pub disks: BTreeMap<String, DiskUsage>,
    /// By URL, a status and a body.
    pub replies: BTreeMap<String, (u16, Vec<u8>)>,
    pub uptime: Duration,
    pub state: Option<Vec<u8>>,
}

struct Node {
    inode: u64,
    modified: Duration,
    /// `None` for a directory.
    contents: Option<Vec<u8>>,
}

impl Machine {
    pub fn write(&mut self, path: &str, contents: &[u8]) {
        for (end, _) in path.match_indices('/') {
            self.create(&path[..end]);
        }
        let modified = BOOT_TIME + self.uptime;
        let file = self.create(path);
        file.contents = Some(contents.to_vec());
        file.modified = modified;
    }

    pub fn remove(&mut self, path: &str) {
        let inside = format!("{path}/");
        self.nodes.retain(|other, _| other != path && !other.starts_with(&inside));
    }

    fn create(&mut self, path: &str) -> &mut Node {
        self.last_inode += 1;
        let node =
            Node { inode: self.last_inode, modified: BOOT_TIME + self.uptime, contents: None };
        self.nodes.entry(path.into()).or_insert(node)
    }

    fn check(&self, path: &str) -> Result<(), IoError> {
        Err(match self.failures.get(path) {
            None => return Ok(()),
            Some(ErrorKind::NotFound) => IoError::NotFound,
            Some(ErrorKind::Denied) => IoError::Denied("permission denied".into()),
            Some(ErrorKind::TooLarge) => IoError::TooLarge,
            Some(ErrorKind::TimedOut) => IoError::TimedOut,
            Some(ErrorKind::Unreachable) => refused(),
            Some(ErrorKind::Other) => IoError::Other("input/output error".into()),
        })
    }

    fn find(&self, path: &str) -> Result<&Node, IoError> {
        self.check(path)?;
        self.nodes.get(path.trim_end_matches('/')).ok_or(IoError::NotFound)
    }

    fn children(&self, path: &str) -> Vec<DirEntry> {
        let prefix = format!("{}/", path.trim_end_matches('/'));
        self.nodes
            .range(prefix.clone()..)
            .map_while(|(path, node)| Some((path.strip_prefix(&prefix)?, node)))
            .filter(|(name, _)| !name.contains('/'))
            .map(|(name, node)| DirEntry {
                name: name.into(),
                is_dir: node.contents.is_none(),
                inode: node.inode,
            })
            .collect()
    }

    fn read(&self, path: &str) -> Result<Vec<u8>, IoError> {
        self.find(path)?.contents.clone().ok_or(IoError::Other("not a regular file".into()))
    }

    fn stat(&self, path: &str) -> Result<FileInfo, IoError> {
        let node = self.find(path)?;
        let subdirectories = self.children(path).iter().filter(|entry| entry.is_dir).count();
        Ok(FileInfo {
            is_dir: node.contents.is_none(),
            size_bytes: node.contents.as_ref().map_or(0, Vec::len) as f64,
            modified: node.modified.as_secs_f64(),
            links: if node.contents.is_none() { 2 + subdirectories as u32 } else { 1 },
        })
    }
}

/// Runs a call into the plugin, and undoes what it saved unless `keep` accepts its result.
pub(super) fn saving_only_if<T>(keep: impl FnOnce(&T) -> bool, call: impl FnOnce() -> T) -> T {
    let before = load_state();
    let result = call();
    if !keep(&result) {
        MACHINE.with_borrow_mut(|machine| machine.state = before);
    }
    result
}

pub fn read_files(paths: &[&str]) -> Vec<Result<Vec<u8>, IoError>> {
    MACHINE.with_borrow(|machine| paths.iter().map(|path| machine.read(path)).collect())
}

pub fn stat_files(paths: &[&str]) -> Vec<Result<FileInfo, IoError>> {
    MACHINE.with_borrow(|machine| paths.iter().map(|path| machine.stat(path)).collect())
}

pub fn list_dir(path: &str) -> Result<Vec<DirEntry>, IoError> {
    MACHINE.with_borrow(|machine| match machine.find(path)?.contents {
        None => Ok(machine.children(path)),
        Some(_) => Err(IoError::Other("not a directory".into())),
    })
}

pub fn get_disk_usage(mount_point: &str) -> Result<DiskUsage, IoError> {
    MACHINE.with_borrow(|machine| {
        machine.check(mount_point)?;
        machine.disks.get(mount_point).copied().ok_or(IoError::NotFound)
    })
}

pub fn send_request(request: HttpRequest) -> Result<HttpResponse, IoError> {
    MACHINE.with_borrow(|machine| {
        machine.check(request.url)?;
        let (status, body) = machine.replies.get(request.url).cloned().ok_or_else(refused)?;
        Ok(HttpResponse { status, headers: Vec::new(), body })
    })
}

fn refused() -> IoError {
    IoError::Unreachable("connection refused".into())
}

pub fn page_size() -> u32 {
    4096
}

pub fn load_state() -> Option<Vec<u8>> {
    MACHINE.with_borrow(|machine| machine.state.clone())
}

pub fn save_state(state: &[u8]) -> Result<(), IoError> {
    MACHINE.with_borrow_mut(|machine| machine.state = Some(state.to_vec()));
    Ok(())
}

pub fn now() -> Duration {
    BOOT_TIME + monotonic()
}

pub fn monotonic() -> Duration {
    MACHINE.with_borrow(|machine| machine.uptime)
}
