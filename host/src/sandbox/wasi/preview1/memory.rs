//! The guest's memory, through pointers that it chose.

use std::ops::Range;

use wasmtime::Trap;
use wasmtime_wasi::p2::bindings::filesystem::types::ErrorCode;
use wasmtime_wasi::p2::{FsError, FsResult};

const PATH_MAX: u64 = 4096;
const IOV_MAX: u64 = 1024;

/// A pointer, and how many bytes or items are there.
pub type Span = (u64, u64);

pub struct Memory<'a>(pub &'a mut [u8]);

impl Memory<'_> {
    pub fn read(&self, span: Span) -> FsResult<&[u8]> {
        Ok(&self.0[self.range(span)?])
    }

    pub fn write(&mut self, at: u64, bytes: &[u8]) -> FsResult<()> {
        let range = self.range((at, bytes.len() as u64))?;
        self.0[range].copy_from_slice(bytes);
        Ok(())
    }

    /// Writes as much as there is room for, and returns how much that was.
    pub fn fill(&mut self, (at, room): Span, bytes: &[u8]) -> FsResult<usize> {
        let length = room.min(bytes.len() as u64) as usize;
        self.write(at, &bytes[..length]).map(|()| length)
    }

    pub fn write_size(&mut self, at: u64, size: usize) -> FsResult<()> {
        self.write(at, &(size as u32).to_le_bytes())
    }

    /// An unsigned number of 8 bytes or fewer.
    pub fn number(&self, span: Span) -> FsResult<u64> {
        Ok(self.read(span)?.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    pub fn path(&self, span: Span) -> FsResult<&str> {
        if span.1 > PATH_MAX {
            return Err(ErrorCode::NameTooLong.into());
        }
        Ok(str::from_utf8(self.read(span)?).map_err(|_| ErrorCode::IllegalByteSequence)?)
    }

    /// The buffers that an array of `iovec` names.
    pub fn buffers(&self, (array, count): Span) -> FsResult<Vec<Span>> {
        // It has been found to be in bounds, so nothing overflows.
        let array = self.range((array, 0))?.start as u64;
        let buffer = |at| Ok((self.number((at, 4))?, self.number((at + 4, 4))?));
        (0..count.min(IOV_MAX)).map(|index| buffer(array + index * 8)).collect()
    }

    fn range(&self, (at, length): Span) -> FsResult<Range<usize>> {
        match at.checked_add(length) {
            Some(end) if end <= self.0.len() as u64 => Ok(at as usize..end as usize),
            _ => Err(FsError::trap(Trap::MemoryOutOfBounds)),
        }
    }
}
