//! The calls on a WASI file descriptor.

use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::quality::FixedState;
use wasmtime::component::Resource;
use wasmtime_wasi::p2::bindings::filesystem::types::{
    Advice, Descriptor, DescriptorFlags, DescriptorStat, DescriptorType, DirectoryEntryStream,
    ErrorCode, HostDescriptor, MetadataHashValue, NewTimestamp, OpenFlags, PathFlags,
};
use wasmtime_wasi::p2::{DynInputStream, DynOutputStream, FsResult};

use super::Wasi;
use super::filesystem::{Node, describe};
use super::retype;
use super::stream::{FileStream, PIECE_BYTES};
use crate::sandbox::capabilities::files::OpenFile;

type Fd = Resource<Descriptor>;

impl Wasi {
    fn node(&self, fd: Fd) -> FsResult<Node> {
        Ok(self.table.get::<Node>(&retype(fd))?.clone())
    }

    fn file(&self, fd: Fd) -> FsResult<Arc<OpenFile>> {
        self.node(fd)?.file()
    }

    fn path_at(&self, fd: Fd, path: &str) -> FsResult<String> {
        self.node(fd)?.join(path)
    }

    fn refuse_write<T>(&self, fd: Fd, path: &str) -> FsResult<T> {
        self.refuse_change(&self.path_at(fd, path)?)
    }
}

/// Programs take this for an inode number.
fn identity(of: impl std::hash::Hash) -> MetadataHashValue {
    MetadataHashValue { lower: FixedState::default().hash_one(of), upper: 0 }
}

impl HostDescriptor for Wasi {
    async fn open_at(
        &mut self,
        fd: Fd,
        lookup: PathFlags,
        path: String,
        how: OpenFlags,
        flags: DescriptorFlags,
    ) -> FsResult<Fd> {
        if how.intersects(OpenFlags::CREATE | OpenFlags::TRUNCATE)
            || flags.contains(DescriptorFlags::WRITE)
        {
            return self.refuse_write(fd, &path);
        }
        let path = self.path_at(fd, &path)?;
        let follow = lookup.contains(PathFlags::SYMLINK_FOLLOW);
        let node = self.open_node(path, follow, how.contains(OpenFlags::DIRECTORY)).await?;
        Ok(retype(self.table.push(node)?))
    }

    fn read_via_stream(&mut self, fd: Fd, offset: u64) -> FsResult<Resource<DynInputStream>> {
        let buffer = self.take_buffer(PIECE_BYTES)?;
        let stream = FileStream::new(self.files.clone(), self.file(fd)?, offset, buffer);
        Ok(self.table.push::<DynInputStream>(Box::new(stream))?)
    }

    async fn read(&mut self, fd: Fd, length: u64, offset: u64) -> FsResult<(Vec<u8>, bool)> {
        let most = length.min(PIECE_BYTES as u64) as usize;
        let bytes = self.files.read_open(self.file(fd)?, offset, most).await?;
        let is_at_end = bytes.is_empty() && most > 0;
        Ok((bytes, is_at_end))
    }

    async fn read_directory(&mut self, fd: Fd) -> FsResult<Resource<DirectoryEntryStream>> {
        let listing = self.list(self.path_at(fd, "")?).await?;
        Ok(retype(self.table.push(listing)?))
    }

    async fn stat(&mut self, fd: Fd) -> FsResult<DescriptorStat> {
        Ok(describe(&self.stat_node(self.node(fd)?).await?))
    }

    async fn stat_at(
        &mut self,
        fd: Fd,
        flags: PathFlags,
        path: String,
    ) -> FsResult<DescriptorStat> {
        let follow = flags.contains(PathFlags::SYMLINK_FOLLOW);
        Ok(describe(&self.stat_path(self.path_at(fd, &path)?, follow).await?))
    }

    async fn readlink_at(&mut self, fd: Fd, path: String) -> FsResult<String> {
        self.read_link(self.path_at(fd, &path)?).await
    }

    async fn metadata_hash(&mut self, fd: Fd) -> FsResult<MetadataHashValue> {
        let stat = self.stat_node(self.node(fd)?).await?;
        Ok(identity((stat.st_dev, stat.st_ino)))
    }

    /// Libraries ask this of each entry that they list, and fail the listing if it fails. So an
    /// entry that is gone or refused gets an answer too, which tells nothing of it.
    async fn metadata_hash_at(
        &mut self,
        fd: Fd,
        _: PathFlags,
        path: String,
    ) -> FsResult<MetadataHashValue> {
        let path = self.path_at(fd, &path)?;
        let stat = self.files.stat_quietly(path.clone()).await;
        Ok(stat.map_or_else(|| identity(path), |stat| identity((stat.st_dev, stat.st_ino))))
    }

    async fn is_same_object(&mut self, a: Fd, b: Fd) -> wasmtime::Result<bool> {
        let a = self.metadata_hash(a).await;
        let b = self.metadata_hash(b).await;
        Ok(matches!((a, b), (Ok(a), Ok(b)) if a.lower == b.lower))
    }

    async fn get_type(&mut self, fd: Fd) -> FsResult<DescriptorType> {
        Ok(match self.node(fd)? {
            Node::Directory(_) => DescriptorType::Directory,
            Node::File(_) => DescriptorType::RegularFile,
        })
    }

    async fn get_flags(&mut self, _: Fd) -> FsResult<DescriptorFlags> {
        Ok(DescriptorFlags::READ)
    }

    async fn advise(&mut self, _: Fd, _: u64, _: u64, _: Advice) -> FsResult<()> {
        Ok(())
    }

    async fn sync(&mut self, _: Fd) -> FsResult<()> {
        Ok(())
    }

    async fn sync_data(&mut self, _: Fd) -> FsResult<()> {
        Ok(())
    }

    fn drop(&mut self, fd: Fd) -> wasmtime::Result<()> {
        self.table.delete::<Node>(retype(fd))?;
        Ok(())
    }

    // The rest would change a file.

    fn write_via_stream(&mut self, _: Fd, _: u64) -> FsResult<Resource<DynOutputStream>> {
        Err(ErrorCode::ReadOnly.into())
    }

    fn append_via_stream(&mut self, _: Fd) -> FsResult<Resource<DynOutputStream>> {
        Err(ErrorCode::ReadOnly.into())
    }

    async fn write(&mut self, _: Fd, _: Vec<u8>, _: u64) -> FsResult<u64> {
        Err(ErrorCode::ReadOnly.into())
    }

    async fn set_size(&mut self, _: Fd, _: u64) -> FsResult<()> {
        Err(ErrorCode::ReadOnly.into())
    }

    async fn set_times(&mut self, _: Fd, _: NewTimestamp, _: NewTimestamp) -> FsResult<()> {
        Err(ErrorCode::ReadOnly.into())
    }

    async fn set_times_at(
        &mut self,
        fd: Fd,
        _: PathFlags,
        path: String,
        _: NewTimestamp,
        _: NewTimestamp,
    ) -> FsResult<()> {
        self.refuse_write(fd, &path)
    }

    async fn create_directory_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        self.refuse_write(fd, &path)
    }

    async fn remove_directory_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        self.refuse_write(fd, &path)
    }

    async fn unlink_file_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        self.refuse_write(fd, &path)
    }

    async fn rename_at(&mut self, fd: Fd, path: String, _: Fd, _: String) -> FsResult<()> {
        self.refuse_write(fd, &path)
    }

    async fn link_at(
        &mut self,
        _: Fd,
        _: PathFlags,
        _: String,
        fd: Fd,
        path: String,
    ) -> FsResult<()> {
        self.refuse_write(fd, &path)
    }

    async fn symlink_at(&mut self, fd: Fd, _: String, path: String) -> FsResult<()> {
        self.refuse_write(fd, &path)
    }
}
