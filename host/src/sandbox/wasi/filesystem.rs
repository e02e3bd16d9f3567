//! `wasi:filesystem`: one directory, `/`, in which a guest finds what it is granted.

use std::sync::Arc;

use rustix::fs::{FileType, Stat};
use wasmtime::component::Resource;
use wasmtime_wasi::p2::bindings::clocks::wall_clock::Datetime;
use wasmtime_wasi::p2::bindings::filesystem::preopens;
use wasmtime_wasi::p2::bindings::filesystem::types::{
    self, Descriptor, DescriptorStat, DescriptorType, DirectoryEntry, DirectoryEntryStream,
    ErrorCode,
};
use wasmtime_wasi::p2::{FsError, FsResult};

use super::Wasi;
use super::retype;
use crate::sandbox::bindings::host::DirEntry;
use crate::sandbox::capabilities::files::{OpenFile, Opened, Purpose};
use crate::sandbox::error::AccessError;
use crate::sandbox::scope::{Size, SizeLimit};
use crate::sys::quota::Lease;

/// What a descriptor stands for.
#[derive(Clone)]
pub enum Node {
    Directory(String),
    File(Arc<OpenFile>),
}

pub struct Listing {
    pub entries: std::vec::IntoIter<(DirEntry, FileType)>,
    _buffer: Lease,
}

impl Node {
    pub fn file(&self) -> FsResult<Arc<OpenFile>> {
        match self {
            Self::File(file) => Ok(file.clone()),
            Self::Directory(_) => Err(ErrorCode::IsDirectory.into()),
        }
    }

    pub fn join(&self, path: &str) -> FsResult<String> {
        match self {
            Self::Directory(directory) => Ok(format!("{}/{path}", directory.trim_end_matches('/'))),
            Self::File(_) => Err(ErrorCode::NotDirectory.into()),
        }
    }
}

/// What WASI 0.2 and preview 1 share.
impl Wasi {
    pub(super) async fn open_node(
        &mut self,
        path: String,
        follow: bool,
        wants_directory: bool,
    ) -> FsResult<Node> {
        self.forget_closed_sockets();
        let is_link = |stat: Stat| FileType::from_raw_mode(stat.st_mode).is_symlink();
        if !follow && is_link(self.stat_path(path.clone(), false).await?) {
            return Err(ErrorCode::Loop.into());
        }
        let wants_directory = wants_directory || names_a_directory(&path);
        let purpose = if wants_directory { Purpose::List } else { Purpose::Stat };
        let opened = self.files.open(path, purpose).await?;
        self.scope.note_unrecorded("files");
        match opened {
            Opened::Directory(path) => Ok(Node::Directory(path)),
            _ if wants_directory => Err(ErrorCode::NotDirectory.into()),
            Opened::File(file) => Ok(Node::File(file)),
            Opened::Irregular => Err(ErrorCode::Unsupported.into()),
            Opened::OneTooMany => Err(ErrorCode::Quota.into()),
        }
    }

    pub(super) async fn stat_path(&mut self, path: String, follow: bool) -> FsResult<Stat> {
        let wants_directory = names_a_directory(&path);
        let stat = self.files.stat(path, follow || wants_directory).await?;
        self.scope.note_unrecorded("files");
        match wants_directory && !FileType::from_raw_mode(stat.st_mode).is_dir() {
            true => Err(ErrorCode::NotDirectory.into()),
            false => Ok(stat),
        }
    }

    pub(super) async fn read_link(&mut self, path: String) -> FsResult<String> {
        let text = self.files.read_link(path).await?;
        self.scope.note_unrecorded("files");
        Ok(text.ok_or(ErrorCode::Invalid)?)
    }

    pub(super) async fn stat_node(&mut self, node: Node) -> FsResult<Stat> {
        Ok(match node {
            Node::Directory(path) => self.files.stat(path, true).await?,
            Node::File(file) => self.files.stat_open(file).await?,
        })
    }

    pub(super) async fn list(&mut self, path: String) -> FsResult<Listing> {
        let entries = self.files.list(path).await?;
        let bytes = entries.iter().map(|entry| size_of_val(entry) + entry.0.name.len()).sum();
        let _buffer = self.take_buffer(bytes)?;
        Ok(Listing { entries: entries.into_iter(), _buffer })
    }

    pub(super) fn take_buffer(&self, bytes: usize) -> FsResult<Lease> {
        self.buffers.take(bytes).ok_or_else(|| {
            let limit = SizeLimit::of_buffers(&self.scope.limits);
            let size = Size::AtLeast(bytes.max(limit.bytes() + 1));
            self.scope.refuse_size("the room for its open listings and files", size, limit);
            ErrorCode::InsufficientMemory.into()
        })
    }

    pub(super) fn refuse_change<T>(&self, path: &str) -> FsResult<T> {
        self.scope.refuse_for_good(path, "a plugin can change no file");
        Err(ErrorCode::ReadOnly.into())
    }
}

/// Such an ending is lost when a path is normalized.
fn names_a_directory(path: &str) -> bool {
    path.ends_with('/') || path.ends_with("/.")
}

impl preopens::Host for Wasi {
    fn get_directories(&mut self) -> wasmtime::Result<Vec<(Resource<Descriptor>, String)>> {
        let root = self.table.push(Node::Directory("/".into()))?;
        Ok(vec![(retype(root), "/".into())])
    }
}

impl types::Host for Wasi {
    fn convert_error_code(&mut self, error: FsError) -> wasmtime::Result<ErrorCode> {
        error.downcast()
    }

    fn filesystem_error_code(
        &mut self,
        error: Resource<wasmtime::Error>,
    ) -> wasmtime::Result<Option<ErrorCode>> {
        Ok(self.table.get(&error)?.downcast_ref().map(error_code))
    }
}

impl types::HostDirectoryEntryStream for Wasi {
    async fn read_directory_entry(
        &mut self,
        listing: Resource<DirectoryEntryStream>,
    ) -> FsResult<Option<DirectoryEntry>> {
        let entry = self.table.get_mut::<Listing>(&retype(listing))?.entries.next();
        Ok(entry
            .map(|(entry, kind)| DirectoryEntry { type_: descriptor_type(kind), name: entry.name }))
    }

    fn drop(&mut self, listing: Resource<DirectoryEntryStream>) -> wasmtime::Result<()> {
        self.table.delete::<Listing>(retype(listing))?;
        Ok(())
    }
}

impl From<AccessError> for FsError {
    fn from(error: AccessError) -> Self {
        error_code(&error).into()
    }
}

fn error_code(error: &AccessError) -> ErrorCode {
    match error {
        AccessError::NotFound => ErrorCode::NoEntry,
        AccessError::NotADirectory => ErrorCode::NotDirectory,
        AccessError::Denied(_) => ErrorCode::Access,
        AccessError::TooLarge => ErrorCode::Overflow,
        AccessError::TimedOut | AccessError::Unreachable(_) | AccessError::Other(_) => {
            ErrorCode::Io
        }
    }
}

fn descriptor_type(kind: FileType) -> DescriptorType {
    match kind {
        FileType::Directory => DescriptorType::Directory,
        FileType::RegularFile => DescriptorType::RegularFile,
        FileType::Symlink => DescriptorType::SymbolicLink,
        _ => DescriptorType::Unknown,
    }
}

pub fn describe(stat: &Stat) -> DescriptorStat {
    let time = |seconds, nanoseconds| {
        Some(Datetime { seconds: u64::try_from(seconds).ok()?, nanoseconds: nanoseconds as u32 })
    };
    DescriptorStat {
        type_: descriptor_type(FileType::from_raw_mode(stat.st_mode)),
        link_count: stat.st_nlink as _,
        size: stat.st_size as u64,
        data_access_timestamp: time(stat.st_atime, stat.st_atime_nsec),
        data_modification_timestamp: time(stat.st_mtime, stat.st_mtime_nsec),
        status_change_timestamp: time(stat.st_ctime, stat.st_ctime_nsec),
    }
}
