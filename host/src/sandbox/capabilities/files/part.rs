//! Reads part of a file.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};

use rustix::fs::FileType;
use rustix::io::Errno;

use super::access::{Access, Purpose};
use super::root::Allowed;
use crate::sandbox::bindings::files::FilePart;
use crate::sandbox::error::AccessError;
use crate::sandbox::scope::{Size, SizeLimit};

pub fn read_part(
    access: &Access,
    path: &str,
    offset: u64,
    most: usize,
) -> Result<FilePart, AccessError> {
    let allowed = access.check(path, Purpose::Read)?;
    let file = open_regular(&allowed)?;
    let limit = SizeLimit::of_one(&access.scope.limits);
    let bytes = read_at(&file, offset, most.min(limit.bytes() + 1))?;
    if bytes.len() > limit.bytes() {
        return Err(access.scope.refuse_size(path, Size::AtLeast(bytes.len()), limit));
    }
    // It is asked after the read, so that the size is never less than what was read.
    let stat = rustix::fs::fstat(&file)?;
    Ok(FilePart { bytes, size_bytes: stat.st_size as f64, device: stat.st_dev, inode: stat.st_ino })
}

pub fn open_regular(allowed: &Allowed) -> Result<File, AccessError> {
    match allowed.file_type() {
        FileType::RegularFile => Ok(allowed.found.open()?.into()),
        _ => Err(AccessError::Other("not a regular file".into())),
    }
}

/// Gives fewer than `most` bytes only at the end of the file.
pub fn read_at(mut file: &File, offset: u64, most: usize) -> Result<Vec<u8>, AccessError> {
    let mut bytes = Vec::new();
    let read = file
        .seek(SeekFrom::Start(offset))
        .and_then(|_| file.take(most as u64).read_to_end(&mut bytes));
    read.map_err(|error| Errno::from_io_error(&error).unwrap_or(Errno::IO))?;
    Ok(bytes)
}
