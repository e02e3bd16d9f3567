//! Reads whole files.

use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rustix::fs::FileType;
use rustix::io::{pread, retry_on_intr};

use super::IoError;
use super::access::{Access, Purpose};
use super::kept::KeptFiles;

/// `budget` is how many bytes the batch may still return.
pub fn read(
    access: &Access,
    kept: &KeptFiles,
    path: &str,
    budget: &AtomicUsize,
) -> Result<Vec<u8>, IoError> {
    let (revision, most) = (access.scope.revision(), access.scope.limits.read_bytes);
    if let Some(file) = kept.get(path, revision) {
        match read_whole(&file.fd, file.is_one_piece, most, budget) {
            // Its process or cgroup is gone, though another may have that name by now.
            Err(IoError::NotFound) => kept.close(path),
            outcome => return outcome,
        }
    }
    let allowed = access.check(path, Purpose::Read)?;
    if allowed.file_type() != FileType::RegularFile {
        return Err(IoError::Other("not a regular file".into()));
    }
    let file = allowed.found.open()?;
    let bytes = read_whole(&file, false, most, budget)?;
    kept.offer(path, &allowed, file, revision);
    Ok(bytes)
}

/// A kernel file has no true size, and as a rule a short read is not its end.
fn read_whole(
    file: &OwnedFd,
    is_one_piece: bool,
    most: usize,
    budget: &AtomicUsize,
) -> Result<Vec<u8>, IoError> {
    let limit = most.min(budget.load(Relaxed));
    let mut buffer = [MaybeUninit::uninit(); 16_000];
    let mut bytes = Vec::new();
    loop {
        let length = retry_on_intr(|| {
            let (piece, _) = pread(file, &mut buffer, bytes.len() as u64)?;
            bytes.extend_from_slice(piece);
            Ok(piece.len())
        })?;
        if bytes.len() > limit {
            return Err(IoError::TooLarge);
        }
        if length == 0 || (is_one_piece && length < buffer.len()) {
            let spend = |left: usize| left.checked_sub(bytes.len());
            return budget
                .fetch_update(Relaxed, Relaxed, spend)
                .map(|_| bytes)
                .map_err(|_| IoError::TooLarge);
        }
    }
}
