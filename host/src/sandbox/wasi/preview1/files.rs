//! Reading, writing and listing, between a program's descriptors and its memory.

use bytes::Buf;
use rustix::fs::{FileType, Stat};
use wasmtime_wasi::p1::types::{
    CiovecArray, Dirent, Errno, Error, Fd, Filestat, Filetype, IovecArray, Whence,
};
use wasmtime_wasi::p2::FsError;
use wasmtime_wasi::p2::bindings::filesystem::types::ErrorCode;
use wiggle::{GuestMemory, GuestPtr, GuestType};

use super::Result;
use super::descriptors::Descriptor;
use crate::sandbox::wasi::Wasi;
use crate::sandbox::wasi::output::{MAX_WRITE_BYTES, Sink};
use crate::sandbox::wasi::stream::PIECE_BYTES;

const PATH_MAX: u32 = 4096;
const IOV_MAX: usize = 1024;

/// The absolute path of one that is relative to the directory `fd`.
pub fn path_at(
    wasi: &mut Wasi,
    memory: &GuestMemory,
    fd: Fd,
    path: GuestPtr<str>,
) -> Result<String> {
    let directory = &wasi.descriptors.get_open(fd)?.node;
    if path.len() > PATH_MAX {
        return Err(Errno::Nametoolong.into());
    }
    Ok(directory.join(&memory.as_cow_str(path)?)?)
}

pub fn refuse_write<T>(
    wasi: &mut Wasi,
    memory: &GuestMemory,
    fd: Fd,
    path: GuestPtr<str>,
) -> Result<T> {
    let path = path_at(wasi, memory, fd, path)?;
    Ok(wasi.refuse_change(&path)?)
}

/// Converts an error of what both versions of WASI share.
pub fn errno(error: impl Into<FsError>) -> Error {
    match error.into().downcast() {
        // Programs know this one as "too many open files".
        Ok(ErrorCode::Quota) => Errno::Mfile.into(),
        Ok(code) => code.into(),
        Err(trap) => Error::trap(trap),
    }
}

/// Copies as much as there is room for, and returns how much that was.
pub fn fill(memory: &mut GuestMemory, buffer: GuestPtr<[u8]>, bytes: &[u8]) -> Result<u32> {
    let length = bytes.len().min(buffer.len() as usize);
    memory.copy_from_slice(&bytes[..length], buffer.as_ptr().as_array(length as u32))?;
    Ok(length as u32)
}

/// Gives less than was asked for only at the end of the file, which C programs count on. Without an
/// `offset` it reads from the descriptor's own, and moves that.
pub async fn read(
    wasi: &mut Wasi,
    memory: &mut GuestMemory<'_>,
    fd: Fd,
    buffers: IovecArray,
    offset: Option<u64>,
) -> Result<u32> {
    let mut total = 0_u32;
    for buffer in buffers.iter().take(IOV_MAX) {
        let buffer = memory.read(buffer?)?;
        let mut filled = 0;
        while filled < buffer.buf_len {
            let room = buffer.buf.add(filled)?.as_array(buffer.buf_len - filled);
            let offset = offset.map(|offset| offset.saturating_add(total.into()));
            let length = read_some(wasi, memory, fd, room, offset).await?;
            if length == 0 {
                return Ok(total);
            }
            filled += length;
            total = total.checked_add(length).ok_or(Errno::Overflow)?;
        }
    }
    Ok(total)
}

async fn read_some(
    wasi: &mut Wasi,
    memory: &mut GuestMemory<'_>,
    fd: Fd,
    buffer: GuestPtr<[u8]>,
    offset: Option<u64>,
) -> Result<u32> {
    match (wasi.descriptors.get(fd)?, offset) {
        (Descriptor::Input(input), None) => {
            fill(memory, buffer, input).inspect(|&length| input.advance(length as usize))
        }
        (Descriptor::Open(open), Some(offset)) => {
            let most = PIECE_BYTES.min(buffer.len() as usize);
            let piece = wasi.files.read_open(open.node.file()?, offset, most);
            fill(memory, buffer, &piece.await.map_err(errno)?)
        }
        (Descriptor::Open(open), None) => {
            if open.read_ahead.is_empty() {
                let piece = wasi.files.read_open(open.node.file()?, open.offset, PIECE_BYTES);
                open.read_ahead = piece.await.map_err(errno)?.into();
            }
            let length = fill(memory, buffer, &open.read_ahead)?;
            open.read_ahead.advance(length as usize);
            open.offset = open.offset.saturating_add(length.into());
            Ok(length)
        }
        _ => Err(Errno::Badf.into()),
    }
}

/// Takes all of it, as few programs look at how much a write took.
pub async fn write(
    wasi: &mut Wasi,
    memory: &GuestMemory<'_>,
    fd: Fd,
    buffers: CiovecArray,
) -> Result<u32> {
    let mut total = 0_u32;
    for buffer in buffers.iter().take(IOV_MAX) {
        let buffer = memory.read(buffer?)?;
        total = total.checked_add(buffer.buf_len).ok_or(Errno::Inval)?;
        for piece in memory.as_cow(buffer.buf.as_array(buffer.buf_len))?.chunks(MAX_WRITE_BYTES) {
            let taken = match wasi.descriptors.get(fd)? {
                Descriptor::Output => wasi.printed.sink().take(piece),
                Descriptor::Error => wasi.stderr_log.sink().take(piece),
                _ => return Err(Errno::Badf.into()),
            };
            taken.map_err(|error| Error::trap(error.into()))?;
            // Buffers may overlap and so be endless, and the call's timeout can end it only here.
            tokio::task::coop::consume_budget().await;
        }
    }
    Ok(total)
}

pub async fn seek(wasi: &mut Wasi, fd: Fd, by: i64, from: Whence) -> Result<u64> {
    let open = wasi.descriptors.get_open(fd)?;
    let start = match from {
        Whence::Set => 0,
        Whence::Cur => open.offset,
        Whence::End => {
            let node = open.node.clone();
            wasi.stat_node(node).await?.st_size as u64
        }
    };
    let offset = start.checked_add_signed(by).ok_or(Errno::Inval)?;
    let open = wasi.descriptors.get_open(fd)?;
    if open.offset != offset {
        open.offset = offset;
        open.read_ahead.clear();
    }
    Ok(offset)
}

/// Passes over the first `cookie` entries. The last one that it gives may be cut short.
pub async fn read_directory(
    wasi: &mut Wasi,
    memory: &mut GuestMemory<'_>,
    fd: Fd,
    buffer: GuestPtr<[u8]>,
    cookie: u64,
) -> Result<u32> {
    let open = wasi.descriptors.get_open(fd)?;
    let path = open.node.join("")?;
    let listing = match open.listing.take().filter(|_| cookie > 0) {
        Some(listing) => listing,
        None => wasi.list(path).await?,
    };
    let entries = listing.entries.as_slice().get(cookie as usize..).unwrap_or_default();
    let mut bytes = Vec::new();
    for (index, (entry, kind)) in entries.iter().enumerate() {
        if bytes.len() >= buffer.len() as usize {
            break;
        }
        // Entries are packed, where wiggle writes only to aligned places. So each is laid out
        // apart.
        let mut head = AlignedDirent::default();
        let dirent = Dirent {
            d_next: cookie + index as u64 + 1,
            d_ino: entry.inode,
            d_namlen: entry.name.len() as u32,
            d_type: file_type(*kind),
        };
        Dirent::write(&mut GuestMemory::Unshared(&mut head.0), GuestPtr::new(0), dirent)?;
        bytes.extend(head.0);
        bytes.extend(entry.name.as_bytes());
    }
    wasi.descriptors.get_open(fd)?.listing = Some(listing);
    fill(memory, buffer, &bytes)
}

#[derive(Default)]
#[repr(align(8))]
struct AlignedDirent([u8; 24]);

fn file_type(kind: FileType) -> Filetype {
    match kind {
        FileType::Directory => Filetype::Directory,
        FileType::RegularFile => Filetype::RegularFile,
        FileType::Symlink => Filetype::SymbolicLink,
        _ => Filetype::Unknown,
    }
}

pub fn describe(stat: &Stat) -> Filestat {
    let time = |seconds: i64, nanos: u64| {
        seconds.max(0).cast_unsigned().saturating_mul(1_000_000_000).saturating_add(nanos)
    };
    Filestat {
        dev: stat.st_dev,
        ino: stat.st_ino,
        filetype: file_type(FileType::from_raw_mode(stat.st_mode)),
        nlink: stat.st_nlink as _,
        size: stat.st_size as u64,
        atim: time(stat.st_atime, stat.st_atime_nsec),
        mtim: time(stat.st_mtime, stat.st_mtime_nsec),
        ctim: time(stat.st_ctime, stat.st_ctime_nsec),
    }
}

/// A standard stream has no type, size or times.
pub const STREAM_STAT: Filestat = Filestat {
    dev: 0,
    ino: 0,
    filetype: Filetype::Unknown,
    nlink: 0,
    size: 0,
    atim: 0,
    mtim: 0,
    ctim: 0,
};
