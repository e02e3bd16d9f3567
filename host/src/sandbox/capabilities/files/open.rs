//! Files that a guest opens, and reads a piece at a time.

use std::os::fd::OwnedFd;
use std::sync::Arc;

use rustix::buffer::spare_capacity;
use rustix::fs::{FileType, Stat};
use rustix::io::{pread, retry_on_intr};

use super::access::{Access, Purpose};
use super::kept::KernelFile;
use super::root::Allowed;
use crate::sandbox::error::AccessError;
use crate::sys::quota::Lease;

pub struct OpenFile {
    allowed: Allowed,
    /// A kernel file stays open, so that its pieces are of one rendering. Any other is opened for
    /// each read, because a network mount can block even a close, which no worker may risk.
    kernels: Option<OwnedFd>,
    revision: u64,
    _place: [Lease; 2],
}

pub enum Opened {
    File(Arc<OpenFile>),
    /// Only its path is held. A directory is never kept open, as a removed one would list as empty.
    Directory(String),
    /// A FIFO, a socket or a device.
    Irregular,
    OneTooMany,
}

pub fn open(access: &Access, path: &str, purpose: Purpose) -> Result<Opened, AccessError> {
    let revision = access.scope.revision();
    let allowed = access.check(path, purpose)?;
    match allowed.file_type() {
        FileType::Directory => Ok(Opened::Directory(allowed.path)),
        FileType::RegularFile => {
            let kernels = KernelFile::recognize(allowed.found.open()?).map(|file| file.fd);
            let Ok(_place) = access.scope.take_place(1 + usize::from(kernels.is_some())) else {
                return Ok(Opened::OneTooMany);
            };
            Ok(Opened::File(Arc::new(OpenFile { allowed, kernels, revision, _place })))
        }
        _ => Ok(Opened::Irregular),
    }
}

impl OpenFile {
    pub fn path(&self) -> &str {
        &self.allowed.path
    }

    pub(super) fn stat(&self, access: &Access) -> Result<Stat, AccessError> {
        self.check_again(access)?;
        Ok(rustix::fs::fstat(&self.allowed.found.fd)?)
    }

    /// Gives nothing at the end of the file.
    pub(super) fn read(
        &self,
        access: &Access,
        offset: u64,
        most: usize,
    ) -> Result<Vec<u8>, AccessError> {
        self.check_again(access)?;
        let file = match &self.kernels {
            Some(file) => file,
            None => &self.allowed.found.open()?,
        };
        let mut bytes = Vec::with_capacity(most);
        retry_on_intr(|| pread(file, spare_capacity(&mut bytes), offset))?;
        bytes.truncate(most);
        Ok(bytes)
    }

    fn check_again(&self, access: &Access) -> Result<(), AccessError> {
        access.avoid_hung_mounts(self.allowed.resolved())?;
        match self.revision == access.scope.revision() {
            true => Ok(()),
            false => access.check_again(&self.allowed),
        }
    }
}
