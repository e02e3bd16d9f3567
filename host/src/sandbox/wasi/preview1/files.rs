//! The standard streams, and the files under the one preopened directory, `/`.

use bytes::{Buf, Bytes};
use rustix::fs::{FileType, Stat};
use wasmtime_wasi::p2::bindings::filesystem::types::ErrorCode;
use wasmtime_wasi::p2::{FsError, FsResult};

use super::Call;
use super::memory::Span;
use crate::sandbox::wasi::MAX_HANDLES;
use crate::sandbox::wasi::filesystem::{Listing, Node};
use crate::sandbox::wasi::output::{MAX_WRITE_BYTES, Sink};
use crate::sandbox::wasi::stream::PIECE_BYTES;

const ROOT: u64 = 3;
const FROM_START: u64 = 0;
pub const FROM_CURRENT: u64 = 1;
const FROM_END: u64 = 2;
const FOLLOW_LINKS: u64 = 1;
const OPEN_DIRECTORY: u64 = 2;
const CREATE_OR_TRUNCATE: u64 = 1 | 8;
const RIGHT_TO_WRITE: u64 = 1 << 6;
/// Libraries ask for no right that is not claimed, and a write should fail as one, at the open.
const ALL_RIGHTS: u64 = (1 << 30) - 1;

/// By number.
pub struct Descriptors(Vec<Option<Descriptor>>);

enum Descriptor {
    Input(Bytes),
    Output,
    Error,
    Open(Open),
}

struct Open {
    node: Node,
    offset: u64,
    /// What follows the offset. C reads a kilobyte at a time, and each read changes threads.
    read_ahead: Bytes,
    listing: Option<Listing>,
}

impl Descriptors {
    pub fn new(input: Bytes) -> Self {
        let root = Descriptor::open(Node::Directory("/".into()));
        let first = [Descriptor::Input(input), Descriptor::Output, Descriptor::Error, root];
        Self(first.map(Some).into())
    }

    fn get(&mut self, fd: u64) -> FsResult<&mut Descriptor> {
        let found = self.0.get_mut(fd as usize).and_then(Option::as_mut);
        Ok(found.ok_or(ErrorCode::BadDescriptor)?)
    }

    fn open(&mut self, fd: u64) -> FsResult<&mut Open> {
        match self.get(fd)? {
            Descriptor::Open(open) => Ok(open),
            _ => Err(ErrorCode::InvalidSeek.into()),
        }
    }

    fn add(&mut self, descriptor: Descriptor) -> FsResult<usize> {
        let mut unused = (ROOT as usize + 1..MAX_HANDLES)
            .filter(|&fd| self.0.get(fd).is_none_or(Option::is_none));
        let fd = unused.next().ok_or(ErrorCode::Quota)?;
        self.0.resize_with(self.0.len().max(fd + 1), || None);
        self.0[fd] = Some(descriptor);
        Ok(fd)
    }
}

impl Descriptor {
    fn open(node: Node) -> Self {
        Self::Open(Open { node, offset: 0, read_ahead: Bytes::new(), listing: None })
    }
}

impl Call<'_> {
    fn descriptors(&mut self) -> &mut Descriptors {
        &mut self.guest.wasi.descriptors
    }

    fn path_at(&mut self, fd: u64, path: Span) -> FsResult<String> {
        self.guest.wasi.descriptors.open(fd)?.node.join(self.memory.path(path)?)
    }

    pub(super) fn fd_prestat_get(&mut self, fd: u64, result: u64) -> FsResult<()> {
        match fd {
            // A directory, whose name has one byte.
            ROOT => self.memory.write(result, &[0, 0, 0, 0, 1, 0, 0, 0]),
            _ => Err(ErrorCode::BadDescriptor.into()),
        }
    }

    pub(super) fn fd_prestat_dir_name(&mut self, fd: u64, at: u64, room: u64) -> FsResult<()> {
        match fd {
            ROOT => self.memory.fill((at, room), b"/").map(drop),
            _ => Err(ErrorCode::BadDescriptor.into()),
        }
    }

    pub(super) async fn path_open(
        &mut self,
        fd: u64,
        path: Span,
        flags: u64,
        rights: u64,
        result: u64,
    ) -> FsResult<()> {
        if flags & CREATE_OR_TRUNCATE != 0 || rights & RIGHT_TO_WRITE != 0 {
            return self.refuse_write(fd, path);
        }
        let path = self.path_at(fd, path)?;
        let node = self.guest.open_node(path, flags & OPEN_DIRECTORY != 0).await?;
        let fd = self.descriptors().add(Descriptor::open(node))?;
        self.memory.write_size(result, fd)
    }

    pub(super) fn refuse_write(&mut self, fd: u64, path: Span) -> FsResult<()> {
        let path = self.path_at(fd, path)?;
        self.guest.refuse_change(&path)
    }

    pub(super) fn fd_close(&mut self, fd: u64) -> FsResult<()> {
        self.descriptors().get(fd)?;
        self.descriptors().0[fd as usize] = None;
        Ok(())
    }

    pub(super) fn fd_renumber(&mut self, from: u64, to: u64) -> FsResult<()> {
        let descriptors = self.descriptors();
        descriptors.get(from)?;
        descriptors.get(to)?;
        descriptors.0[to as usize] = descriptors.0[from as usize].take();
        Ok(())
    }

    /// Gives less than was asked for only at the end of the file, which C programs count on.
    pub(super) async fn fd_read(
        &mut self,
        fd: u64,
        buffers: Span,
        offset: Option<u64>,
        result: u64,
    ) -> FsResult<()> {
        let mut total = 0;
        for (start, room) in self.memory.buffers(buffers)? {
            let (mut at, end) = (start, start + room);
            while at < end {
                let offset = offset.map(|offset| offset.saturating_add(total as u64));
                match self.read_some(fd, (at, end - at), offset).await? {
                    0 => return self.memory.write_size(result, total),
                    length => (at, total) = (at + length as u64, total + length),
                }
            }
        }
        self.memory.write_size(result, total)
    }

    async fn read_some(&mut self, fd: u64, buffer: Span, offset: Option<u64>) -> FsResult<usize> {
        let files = &self.guest.files;
        match (self.guest.wasi.descriptors.get(fd)?, offset) {
            (Descriptor::Input(input), None) => {
                self.memory.fill(buffer, input).inspect(|&length| input.advance(length))
            }
            (Descriptor::Open(open), Some(offset)) => {
                let most = buffer.1.min(PIECE_BYTES as u64) as usize;
                let piece = files.read_open(open.node.file()?, offset, most).await?;
                self.memory.fill(buffer, &piece)
            }
            (Descriptor::Open(open), None) => {
                if open.read_ahead.is_empty() {
                    let piece = files.read_open(open.node.file()?, open.offset, PIECE_BYTES);
                    open.read_ahead = piece.await?.into();
                }
                let length = self.memory.fill(buffer, &open.read_ahead)?;
                open.read_ahead.advance(length);
                open.offset = open.offset.saturating_add(length as u64);
                Ok(length)
            }
            _ => Err(ErrorCode::BadDescriptor.into()),
        }
    }

    /// Takes all of it, as few programs look at how much a write took.
    pub(super) async fn fd_write(&mut self, fd: u64, buffers: Span, result: u64) -> FsResult<()> {
        let (wasi, mut written) = (&mut self.guest.wasi, 0);
        for (at, length) in self.memory.buffers(buffers)? {
            // Buffers may overlap, so only this bounds the work.
            let bytes =
                self.memory.read((at, length.min((self.memory.0.len() - written) as u64)))?;
            for piece in bytes.chunks(MAX_WRITE_BYTES) {
                let taken = match wasi.descriptors.get(fd)? {
                    Descriptor::Output => wasi.printed.sink().take(piece),
                    Descriptor::Error => wasi.logs[1].sink().take(piece),
                    _ => return Err(ErrorCode::BadDescriptor.into()),
                };
                taken.map_err(FsError::trap)?;
                // The call's timeout can end it only here.
                tokio::task::coop::consume_budget().await;
            }
            written += bytes.len();
        }
        self.memory.write_size(result, written)
    }

    pub(super) async fn fd_seek(
        &mut self,
        fd: u64,
        by: i64,
        from: u64,
        result: u64,
    ) -> FsResult<()> {
        let Open { node, offset, .. } = self.descriptors().open(fd)?;
        let start = match (from, node.clone()) {
            (FROM_START, _) => 0,
            (FROM_CURRENT, _) => *offset,
            (FROM_END, node) => self.guest.stat_node(node).await?.st_size as u64,
            _ => return Err(ErrorCode::Invalid.into()),
        };
        let offset = start.checked_add_signed(by).ok_or(ErrorCode::Invalid)?;
        let open = self.descriptors().open(fd)?;
        if open.offset != offset {
            (open.offset, open.read_ahead) = (offset, Bytes::new());
        }
        self.memory.write(result, &offset.to_le_bytes())
    }

    /// A cookie is the number of entries to pass over.
    pub(super) async fn fd_readdir(
        &mut self,
        fd: u64,
        buffer: Span,
        cookie: u64,
        result: u64,
    ) -> FsResult<()> {
        let open = self.descriptors().open(fd)?;
        let (path, known) = (open.node.join("")?, open.listing.take().filter(|_| cookie > 0));
        let listing = match known {
            Some(listing) => listing,
            None => self.guest.list(path).await?,
        };
        let entries = listing.entries.as_slice().get(cookie as usize..).unwrap_or_default();
        let mut bytes = Vec::new();
        for (index, (entry, kind)) in entries.iter().enumerate() {
            if bytes.len() as u64 >= buffer.1 {
                break;
            }
            let length_and_type = entry.name.len() as u64 | file_type(*kind) << 32;
            bytes.extend(pack(&[cookie + index as u64 + 1, entry.inode, length_and_type]));
            bytes.extend(entry.name.as_bytes());
        }
        self.descriptors().open(fd)?.listing = Some(listing);
        let length = self.memory.fill(buffer, &bytes)?;
        self.memory.write_size(result, length)
    }

    pub(super) fn fd_fdstat_get(&mut self, fd: u64, result: u64) -> FsResult<()> {
        let kind = match self.descriptors().get(fd)? {
            Descriptor::Open(Open { node: Node::Directory(_), .. }) => FileType::Directory,
            Descriptor::Open(_) => FileType::RegularFile,
            _ => FileType::Fifo,
        };
        self.memory.write(result, &pack(&[file_type(kind), ALL_RIGHTS, ALL_RIGHTS]))
    }

    pub(super) async fn fd_filestat_get(&mut self, fd: u64, result: u64) -> FsResult<()> {
        let Descriptor::Open(open) = self.descriptors().get(fd)? else {
            return self.memory.write(result, &[0; 64]);
        };
        let node = open.node.clone();
        self.memory.write(result, &filestat(&self.guest.stat_node(node).await?))
    }

    pub(super) async fn path_filestat_get(
        &mut self,
        fd: u64,
        flags: u64,
        path: Span,
        result: u64,
    ) -> FsResult<()> {
        let path = self.path_at(fd, path)?;
        let stat = self.guest.stat_path(path, flags & FOLLOW_LINKS != 0).await?;
        self.memory.write(result, &filestat(&stat))
    }

    pub(super) async fn path_readlink(
        &mut self,
        fd: u64,
        path: Span,
        buffer: Span,
        result: u64,
    ) -> FsResult<()> {
        let path = self.path_at(fd, path)?;
        let target = self.guest.files.read_link(path).await?.ok_or(ErrorCode::Invalid)?;
        let length = self.memory.fill(buffer, target.as_bytes())?;
        self.memory.write_size(result, length)
    }
}

fn file_type(kind: FileType) -> u64 {
    match kind {
        FileType::Directory => 3,
        FileType::RegularFile => 4,
        FileType::Symlink => 7,
        _ => 0,
    }
}

fn filestat(stat: &Stat) -> Vec<u8> {
    let time = |seconds: i64, nanos: u64| {
        seconds.max(0).cast_unsigned().saturating_mul(1_000_000_000).saturating_add(nanos)
    };
    pack(&[
        stat.st_dev,
        stat.st_ino,
        file_type(FileType::from_raw_mode(stat.st_mode)),
        stat.st_nlink as _,
        stat.st_size as u64,
        time(stat.st_atime, stat.st_atime_nsec),
        time(stat.st_mtime, stat.st_mtime_nsec),
        time(stat.st_ctime, stat.st_ctime_nsec),
    ])
}

/// A structure, each of whose fields is padded to 8 bytes.
fn pack(fields: &[u64]) -> Vec<u8> {
    fields.iter().flat_map(|field| field.to_le_bytes()).collect()
}
