//! Reads whole files.

use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rustix::io::{pread, retry_on_intr};

use super::access::{Access, Purpose};
use super::kept::{KeptFiles, Known, Pieces};
use super::part::open_regular;
use crate::sandbox::error::AccessError;
use crate::sandbox::scope::{Size, SizeLimit};

const HALF_A_PAGE: usize = 2048;

/// `budget` is how many bytes the batch may still return.
pub fn read(
    access: &Access,
    kept: &KeptFiles,
    path: &str,
    budget: &AtomicUsize,
) -> Result<Vec<u8>, AccessError> {
    let revision = access.scope.revision();
    let whole = |file: &OwnedFd, pieces| {
        let most = access.scope.limits.read_bytes.min(budget.load(Relaxed));
        match read_up_to(file, pieces, most)? {
            Ok(bytes) => {
                budget.fetch_sub(bytes.len(), Relaxed);
                Ok(bytes)
            }
            Err(size) => Err(refuse(access, path, size)),
        }
    };
    if let Some(known) = kept.get(path, revision) {
        let outcome = match known {
            Known::Open(file) => whole(&file.fd, file.pieces),
            Known::List { device } => match access.root.open_on(device, path) {
                Some(file) => whole(&file, Pieces::Pages),
                None => Err(AccessError::NotFound),
            },
        };
        match outcome {
            // Its process or cgroup is gone, though another may have that name by now.
            Err(AccessError::NotFound) => kept.close(path),
            outcome => return outcome,
        }
    }
    let allowed = access.check(path, Purpose::Read)?;
    let file = open_regular(&allowed)?.into();
    let bytes = whole(&file, Pieces::Unknown)?;
    kept.offer(path, &allowed, file, revision);
    Ok(bytes)
}

/// Blames the file if it would be too large by itself, and otherwise its batch.
fn refuse(access: &Access, path: &str, size: Size) -> AccessError {
    let scope = &access.scope;
    match SizeLimit::of_one(&scope.limits) {
        limit if size.bytes() > limit.bytes() => scope.refuse_size(path, size, limit),
        _ => {
            let limit = SizeLimit::of_batch(&scope.limits);
            scope.refuse_size("a batch of reads", Size::AtLeast(limit.bytes() + 1), limit)
        }
    }
}

/// The inner error is the size of a file that is over `most`. A kernel file has no true size, and
/// as a rule a short read is not its end.
pub fn read_up_to(
    file: &OwnedFd,
    pieces: Pieces,
    most: usize,
) -> rustix::io::Result<Result<Vec<u8>, Size>> {
    let mut buffer = [MaybeUninit::uninit(); 16_000];
    let least_before_the_end = match pieces {
        Pieces::One => buffer.len(),
        Pieces::Pages => HALF_A_PAGE,
        Pieces::Unknown => 1,
    };
    let mut bytes = Vec::new();
    loop {
        let length = retry_on_intr(|| {
            let (piece, _) = pread(file, &mut buffer, bytes.len() as u64)?;
            bytes.extend_from_slice(piece);
            Ok(piece.len())
        })?;
        if bytes.len() > most {
            let stated = usize::try_from(rustix::fs::fstat(file)?.st_size).unwrap_or_default();
            let is_true = stated >= bytes.len();
            return Ok(Err(if is_true {
                Size::Exactly(stated)
            } else {
                Size::AtLeast(bytes.len())
            }));
        }
        if length < least_before_the_end {
            return Ok(Ok(bytes));
        }
    }
}
