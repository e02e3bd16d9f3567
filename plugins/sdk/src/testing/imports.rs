//! The WIT's imports and the clocks, over a machine in memory.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::time::Duration;

use super::script::Script;
use super::watch::FakeWatch;
use crate::host::ErrorKind;
use crate::wit::files::{
    FilePart, JoinedFiles, Lines, PositionParam, PositionResult, RemovedDirectory, Watch,
};
use crate::wit::host::{DirEntry, DiskUsage, FileInfo, HttpRequest, HttpResponse, IoError};
use crate::wit::kernel::ClockStatus;
use crate::wit::streams::StreamId;
use crate::wit::tasks::{Answer, FinishedTask, TaskId};
use crate::wit::tls::Peer;

const BOOT_TIME: Duration = Duration::from_secs(1_800_000_000);
const LINES_A_BATCH: usize = 1000;

thread_local! {
    pub(super) static MACHINE: RefCell<Machine> = RefCell::default();
}

#[derive(Default)]
pub(super) struct Machine {
    nodes: BTreeMap<String, Node>,
    last_inode: u64,
    pub failures: BTreeMap<String, ErrorKind>,
    pub disks: BTreeMap<String, DiskUsage>,
    pub replies: BTreeMap<String, HttpResponse>,
    /// The streams that servers will accept, in order.
    pub scripts: Vec<Script>,
    pub streams: BTreeMap<StreamId, Script>,
    last_stream: StreamId,
    /// Each was done as it was started.
    tasks: BTreeMap<TaskId, Result<Answer, IoError>>,
    last_task: TaskId,
    pub peers: BTreeMap<String, Peer>,
    pub clock_status: Option<ClockStatus>,
    pub keeps_next_tick: bool,
    watch: FakeWatch,
    /// The directories that were last asked about, each with the names and inodes in it.
    listings: Option<Vec<Listing>>,
    pub uptime: Duration,
    pub state: Option<Vec<u8>>,
}

type Listing = (String, Vec<(String, u64)>);

struct Node {
    inode: u64,
    modified: Duration,
    contents: Contents,
}

enum Contents {
    Directory,
    File(Vec<u8>),
    Link(String),
}

impl Node {
    fn is_dir(&self) -> bool {
        matches!(self.contents, Contents::Directory)
    }

    fn bytes(&self) -> Result<&[u8], IoError> {
        match &self.contents {
            Contents::File(bytes) => Ok(bytes),
            _ => Err(IoError::Other("not a regular file".into())),
        }
    }
}

impl Machine {
    pub fn write(&mut self, path: &str, bytes: &[u8]) {
        self.put(path, Contents::File(bytes.to_vec()));
    }

    pub fn append(&mut self, path: &str, bytes: &[u8]) {
        let earlier = self.nodes.get(path).and_then(|node| node.bytes().ok());
        self.put(path, Contents::File([earlier.unwrap_or_default(), bytes].concat()));
    }

    pub fn link(&mut self, path: &str, target: &str) {
        self.put(path, Contents::Link(target.into()));
    }

    pub fn rename(&mut self, from: &str, to: &str) {
        let file = self.nodes.remove(from).filter(|node| !node.is_dir());
        self.create_parents(to);
        self.nodes.insert(to.into(), file.unwrap_or_else(|| panic!("{from} is not a file")));
    }

    pub fn remove(&mut self, path: &str) {
        let inside = format!("{path}/");
        self.nodes.retain(|other, _| other != path && !other.starts_with(&inside));
        let now = (BOOT_TIME + self.uptime).as_secs_f64();
        self.watch.notice_removals(now, |path| self.nodes.contains_key(path));
    }

    pub fn signal(&mut self, directory: &str) {
        let inode = self.nodes.get(directory).expect("a directory that signals is there").inode;
        let now = (BOOT_TIME + self.uptime).as_secs_f64();
        let mut watch = std::mem::take(&mut self.watch);
        watch.signal(directory, inode, now, |path| self.read(path).ok());
        self.watch = watch;
    }

    fn put(&mut self, path: &str, contents: Contents) {
        self.create_parents(path);
        let modified = BOOT_TIME + self.uptime;
        let node = self.create(path);
        node.contents = contents;
        node.modified = modified;
    }

    fn create_parents(&mut self, path: &str) {
        for (end, _) in path.match_indices('/') {
            self.create(&path[..end]);
        }
    }

    fn create(&mut self, path: &str) -> &mut Node {
        self.last_inode += 1;
        let modified = BOOT_TIME + self.uptime;
        let node = Node { inode: self.last_inode, modified, contents: Contents::Directory };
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
                is_dir: node.is_dir(),
                inode: node.inode,
            })
            .collect()
    }

    fn read(&self, path: &str) -> Result<Vec<u8>, IoError> {
        self.find(path)?.bytes().map(<[u8]>::to_vec)
    }

    fn read_link(&self, path: &str) -> Result<String, IoError> {
        match &self.find(path)?.contents {
            Contents::Link(target) => Ok(target.clone()),
            _ => Err(IoError::Other("not a symbolic link".into())),
        }
    }

    fn stream(&mut self, id: StreamId) -> Result<&mut Script, IoError> {
        let closed = || IoError::Other("the stream is closed".into());
        self.check(&self.streams.get(&id).ok_or_else(closed)?.address)?;
        self.streams.get_mut(&id).ok_or_else(closed)
    }

    fn stat(&self, path: &str) -> Result<FileInfo, IoError> {
        let node = self.find(path)?;
        let subdirectories = self.children(path).iter().filter(|entry| entry.is_dir).count();
        Ok(FileInfo {
            is_dir: node.is_dir(),
            size_bytes: node.bytes().map_or(0, <[u8]>::len) as f64,
            modified: node.modified.as_secs_f64(),
            links: if node.is_dir() { 2 + subdirectories as u32 } else { 1 },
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

pub fn read_part(path: &str, offset: u64, most_bytes: u32) -> Result<FilePart, IoError> {
    MACHINE.with_borrow(|machine| {
        let file = machine.find(path)?;
        let all = file.bytes()?;
        let bytes = all.iter().skip(offset as usize).take(most_bytes as usize).copied().collect();
        Ok(FilePart { bytes, size_bytes: all.len() as f64, device: 1, inode: file.inode })
    })
}

pub fn read_lines(path: &str, start: PositionParam) -> Result<Lines, IoError> {
    MACHINE.with_borrow(|machine| {
        let file = machine.find(path)?;
        let all = file.bytes()?;
        let mark = file.inode.to_string();
        let is_same_file = start.mark.is_empty() || start.mark == mark;
        let offset = start.offset as usize;
        let offset = if is_same_file && offset <= all.len() { offset } else { 0 };

        let lines = all[offset..].split_inclusive(|&byte| byte == b'\n');
        let mut lines = lines.filter(|line| line.ends_with(b"\n"));
        let bytes: Vec<u8> = lines.by_ref().take(LINES_A_BATCH).flatten().copied().collect();
        let unread_bytes: usize = lines.map(<[u8]>::len).sum();
        Ok(Lines {
            next: PositionResult { offset: (offset + bytes.len()) as u64, mark },
            bytes,
            has_more: unread_bytes > 0,
            size_bytes: all.len() as f64,
            unread_bytes: unread_bytes as f64,
        })
    })
}

pub fn read_links(paths: &[&str]) -> Vec<Result<String, IoError>> {
    MACHINE.with_borrow(|machine| paths.iter().map(|path| machine.read_link(path)).collect())
}

pub fn watch_directories(watch: Watch) -> Result<Vec<RemovedDirectory>, IoError> {
    MACHINE.with_borrow_mut(|machine| {
        machine.find(watch.root)?;
        Ok(machine.watch.set(watch, |path| Some(machine.nodes.get(path)?.inode)))
    })
}

pub fn directories_changed(paths: &[&str]) -> bool {
    let listing = |&path: &&str| {
        let entries = list_dir(path).ok()?.into_iter().map(|entry| (entry.name, entry.inode));
        Some((path.into(), entries.collect()))
    };
    let now: Option<Vec<Listing>> = paths.iter().map(listing).collect();
    MACHINE.with_borrow_mut(|machine| {
        std::mem::replace(&mut machine.listings, now.clone()) != now || now.is_none()
    })
}

pub fn read_in_directories(directories: &[&str], files: &[&str]) -> Result<JoinedFiles, IoError> {
    let mut joined = JoinedFiles { bytes: Vec::new(), lengths: Vec::new() };
    for directory in directories {
        for file in files {
            let content = read_files(&[&file.replacen("{}", directory, 1)]).remove(0);
            joined.bytes.extend(content.iter().flatten());
            joined.lengths.push(content.map(|content| content.len() as u32));
        }
    }
    Ok(joined)
}

pub fn stat_files(paths: &[&str]) -> Vec<Result<FileInfo, IoError>> {
    MACHINE.with_borrow(|machine| paths.iter().map(|path| machine.stat(path)).collect())
}

pub fn list_dir(path: &str) -> Result<Vec<DirEntry>, IoError> {
    MACHINE.with_borrow(|machine| match machine.find(path)?.contents {
        Contents::Directory => Ok(machine.children(path)),
        _ => Err(IoError::Other("not a directory".into())),
    })
}

pub fn get_disk_usages(mount_points: &[&str]) -> Vec<Result<DiskUsage, IoError>> {
    mount_points.iter().copied().map(get_disk_usage).collect()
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
        machine.replies.get(request.url).cloned().ok_or_else(refused)
    })
}

pub fn connect(address: &str, _timeout_ms: u32) -> Result<StreamId, IoError> {
    MACHINE.with_borrow_mut(|machine| {
        machine.check(address)?;
        let index = machine.scripts.iter().position(|script| script.address == address);
        let script = machine.scripts.remove(index.ok_or_else(refused)?);
        machine.last_stream += 1;
        machine.streams.insert(machine.last_stream, script);
        Ok(machine.last_stream)
    })
}

pub fn read(id: StreamId, most_bytes: u32, _timeout_ms: u32) -> Result<Vec<u8>, IoError> {
    MACHINE.with_borrow_mut(|machine| machine.stream(id)?.read(most_bytes as usize))
}

pub fn write(id: StreamId, bytes: &[u8], _timeout_ms: u32) -> Result<(), IoError> {
    MACHINE.with_borrow_mut(|machine| machine.stream(id)?.write(bytes))
}

/// The fake servers answer each write, so none waits for this.
pub fn finish_writing(_: StreamId) {}

pub fn close(id: StreamId) {
    MACHINE.with_borrow_mut(|machine| machine.streams.remove(&id));
}

pub fn get_peer(address: &str, _timeout_ms: u32) -> Result<Peer, IoError> {
    MACHINE.with_borrow(|machine| {
        machine.check(address)?;
        machine.peers.get(address).cloned().ok_or_else(refused)
    })
}

pub fn start_request(request: HttpRequest) -> Result<TaskId, IoError> {
    keep_task(send_request(request).map(Answer::Response))
}

pub fn start_connect(address: &str, timeout_ms: u32) -> Result<TaskId, IoError> {
    keep_task(connect(address, timeout_ms).map(close).map(|()| Answer::Connected))
}

pub fn start_get_peer(address: &str, timeout_ms: u32) -> Result<TaskId, IoError> {
    keep_task(get_peer(address, timeout_ms).map(Answer::Peer))
}

fn keep_task(outcome: Result<Answer, IoError>) -> Result<TaskId, IoError> {
    MACHINE.with_borrow_mut(|machine| {
        machine.last_task += 1;
        machine.tasks.insert(machine.last_task, outcome);
        Ok(machine.last_task)
    })
}

/// The newest comes first, so that a test shows a plugin that counts on their order.
pub fn wait_for_task(ids: &[TaskId]) -> Option<FinishedTask> {
    let (id, outcome) = MACHINE.with_borrow_mut(|machine| {
        ids.iter().rev().find_map(|id| machine.tasks.remove_entry(id))
    })?;
    Some(FinishedTask { id, seconds: 0.0, outcome })
}

pub fn get_clock_status() -> Result<ClockStatus, IoError> {
    let status = MACHINE.with_borrow(|machine| machine.clock_status);
    status.ok_or_else(|| IoError::Denied("not granted".into()))
}

fn refused() -> IoError {
    IoError::Unreachable("connection refused".into())
}

pub fn keep_next_tick() {
    MACHINE.with_borrow_mut(|machine| machine.keeps_next_tick = true);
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
