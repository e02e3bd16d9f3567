//! The functions of preview 1, under the standard's names.

use wasmtime_wasi::I32Exit;
use wasmtime_wasi::p1::types::{
    Advice, CiovecArray, Clockid, Errno, Error, Event, Fd, Fdflags, Fdstat, Filestat, Filetype,
    Fstflags, IovecArray, Lookupflags, Oflags, Prestat, PrestatDir, Riflags, Rights, Roflags,
    Sdflags, Siflags, Signal, Subscription, Whence,
};
use wasmtime_wasi::p1::wasi_snapshot_preview1::WasiSnapshotPreview1;
use wasmtime_wasi::p2::bindings::random::random::Host as _;
use wasmtime_wasi::random::WasiRandomView;
use wiggle::GuestPtr;

use super::Result;
use super::descriptors::{self, Descriptor, Open, ROOT};
use super::files::{self, errno, fill, path_at, refuse_write};
use super::process::{self, Strings};
use crate::sandbox::wasi::Wasi;
use crate::sandbox::wasi::filesystem::Node;

type Memory<'a> = wiggle::GuestMemory<'a>;
type Path = GuestPtr<str>;
type Buffer = GuestPtr<u8>;

/// Functions that do nothing, and all give the same result.
macro_rules! always {
    ($result:expr; $($($keyword:ident)+ ($($parameter:ty),*) -> $output:ty;)*) => {
        $($($keyword)+(&mut self, _: &mut Memory<'_>, $(_: $parameter),*) -> Result<$output> { $result })*
    };
}

impl WasiSnapshotPreview1 for Wasi {
    /// Each function bounds for itself what it copies.
    fn set_hostcall_fuel(&mut self, _: usize) {}

    fn args_get(
        &mut self,
        memory: &mut Memory,
        list: GuestPtr<Buffer>,
        text: Buffer,
    ) -> Result<()> {
        Strings::arguments(self)?.write(memory, list, text)
    }

    fn args_sizes_get(&mut self, _: &mut Memory) -> Result<(u32, u32)> {
        Ok(Strings::arguments(self)?.count_and_bytes())
    }

    fn environ_get(
        &mut self,
        memory: &mut Memory,
        list: GuestPtr<Buffer>,
        text: Buffer,
    ) -> Result<()> {
        Strings::environment(self)?.write(memory, list, text)
    }

    fn environ_sizes_get(&mut self, _: &mut Memory) -> Result<(u32, u32)> {
        Ok(Strings::environment(self)?.count_and_bytes())
    }

    fn clock_res_get(&mut self, _: &mut Memory, _: Clockid) -> Result<u64> {
        Ok(1)
    }

    fn clock_time_get(&mut self, _: &mut Memory, clock: Clockid, _: u64) -> Result<u64> {
        process::now(self, clock)
    }

    async fn poll_oneoff(
        &mut self,
        memory: &mut Memory<'_>,
        subscriptions: GuestPtr<Subscription>,
        events: GuestPtr<Event>,
        count: u32,
    ) -> Result<u32> {
        process::poll(self, memory, subscriptions.as_array(count), events).await
    }

    fn proc_exit(&mut self, _: &mut Memory, status: u32) -> wasmtime::Error {
        I32Exit(status.cast_signed()).into()
    }

    fn random_get(&mut self, memory: &mut Memory, buffer: Buffer, length: u32) -> Result<()> {
        let bytes = self.random().get_random_bytes(length.into()).map_err(Error::trap)?;
        Ok(memory.copy_from_slice(&bytes, buffer.as_array(length))?)
    }

    fn fd_prestat_get(&mut self, _: &mut Memory, fd: Fd) -> Result<Prestat> {
        match descriptors::index(fd) {
            ROOT => Ok(Prestat::Dir(PrestatDir { pr_name_len: 1 })),
            _ => Err(Errno::Badf.into()),
        }
    }

    fn fd_prestat_dir_name(
        &mut self,
        memory: &mut Memory,
        fd: Fd,
        name: Buffer,
        room: u32,
    ) -> Result<()> {
        match descriptors::index(fd) {
            ROOT => fill(memory, name.as_array(room), b"/").map(drop),
            _ => Err(Errno::Badf.into()),
        }
    }

    async fn path_open(
        &mut self,
        memory: &mut Memory<'_>,
        fd: Fd,
        lookup: Lookupflags,
        path: Path,
        how: Oflags,
        rights: Rights,
        _: Rights,
        _: Fdflags,
    ) -> Result<Fd> {
        if how.intersects(Oflags::CREAT | Oflags::TRUNC) || rights.contains(Rights::FD_WRITE) {
            return refuse_write(self, memory, fd, path);
        }
        let path = path_at(self, memory, fd, path)?;
        let follow = lookup.contains(Lookupflags::SYMLINK_FOLLOW);
        let node =
            self.open_node(path, follow, how.contains(Oflags::DIRECTORY)).await.map_err(errno)?;
        self.descriptors.add(node)
    }

    async fn fd_close(&mut self, _: &mut Memory<'_>, fd: Fd) -> Result<()> {
        self.descriptors.close(fd)
    }

    async fn fd_renumber(&mut self, _: &mut Memory<'_>, from: Fd, to: Fd) -> Result<()> {
        self.descriptors.renumber(from, to)
    }

    async fn fd_read(
        &mut self,
        memory: &mut Memory<'_>,
        fd: Fd,
        buffers: IovecArray,
    ) -> Result<u32> {
        files::read(self, memory, fd, buffers, None).await
    }

    async fn fd_pread(
        &mut self,
        memory: &mut Memory<'_>,
        fd: Fd,
        buffers: IovecArray,
        offset: u64,
    ) -> Result<u32> {
        files::read(self, memory, fd, buffers, Some(offset)).await
    }

    async fn fd_write(
        &mut self,
        memory: &mut Memory<'_>,
        fd: Fd,
        buffers: CiovecArray,
    ) -> Result<u32> {
        files::write(self, memory, fd, buffers).await
    }

    async fn fd_seek(&mut self, _: &mut Memory<'_>, fd: Fd, by: i64, from: Whence) -> Result<u64> {
        files::seek(self, fd, by, from).await
    }

    fn fd_tell(&mut self, _: &mut Memory, fd: Fd) -> Result<u64> {
        Ok(self.descriptors.get_open(fd)?.offset)
    }

    async fn fd_readdir(
        &mut self,
        memory: &mut Memory<'_>,
        fd: Fd,
        buffer: Buffer,
        room: u32,
        cookie: u64,
    ) -> Result<u32> {
        files::read_directory(self, memory, fd, buffer.as_array(room), cookie).await
    }

    async fn fd_fdstat_get(&mut self, _: &mut Memory<'_>, fd: Fd) -> Result<Fdstat> {
        let fs_filetype = match self.descriptors.get(fd)? {
            Descriptor::Open(Open { node: Node::Directory(_), .. }) => Filetype::Directory,
            Descriptor::Open(_) => Filetype::RegularFile,
            _ => Filetype::Unknown,
        };
        // Libraries ask for no right that is not claimed, and a write should fail as one, at the
        // open.
        let rights = Rights::all();
        Ok(Fdstat {
            fs_filetype,
            fs_flags: Fdflags::empty(),
            fs_rights_base: rights,
            fs_rights_inheriting: rights,
        })
    }

    async fn fd_filestat_get(&mut self, _: &mut Memory<'_>, fd: Fd) -> Result<Filestat> {
        let Descriptor::Open(open) = self.descriptors.get(fd)? else {
            return Ok(files::STREAM_STAT);
        };
        let node = open.node.clone();
        Ok(files::describe(&self.stat_node(node).await?))
    }

    async fn path_filestat_get(
        &mut self,
        memory: &mut Memory<'_>,
        fd: Fd,
        flags: Lookupflags,
        path: Path,
    ) -> Result<Filestat> {
        let path = path_at(self, memory, fd, path)?;
        let follow = flags.contains(Lookupflags::SYMLINK_FOLLOW);
        Ok(files::describe(&self.stat_path(path, follow).await?))
    }

    async fn path_readlink(
        &mut self,
        memory: &mut Memory<'_>,
        fd: Fd,
        path: Path,
        buffer: Buffer,
        room: u32,
    ) -> Result<u32> {
        let path = path_at(self, memory, fd, path)?;
        let target = self.read_link(path).await.map_err(errno)?;
        fill(memory, buffer.as_array(room), target.as_bytes())
    }

    async fn path_create_directory(
        &mut self,
        memory: &mut Memory<'_>,
        fd: Fd,
        path: Path,
    ) -> Result<()> {
        refuse_write(self, memory, fd, path)
    }

    async fn path_remove_directory(
        &mut self,
        memory: &mut Memory<'_>,
        fd: Fd,
        path: Path,
    ) -> Result<()> {
        refuse_write(self, memory, fd, path)
    }

    async fn path_unlink_file(
        &mut self,
        memory: &mut Memory<'_>,
        fd: Fd,
        path: Path,
    ) -> Result<()> {
        refuse_write(self, memory, fd, path)
    }

    async fn path_rename(
        &mut self,
        memory: &mut Memory<'_>,
        fd: Fd,
        path: Path,
        _: Fd,
        _: Path,
    ) -> Result<()> {
        refuse_write(self, memory, fd, path)
    }

    async fn path_link(
        &mut self,
        memory: &mut Memory<'_>,
        fd: Fd,
        _: Lookupflags,
        path: Path,
        _: Fd,
        _: Path,
    ) -> Result<()> {
        refuse_write(self, memory, fd, path)
    }

    async fn path_symlink(
        &mut self,
        memory: &mut Memory<'_>,
        _: Path,
        fd: Fd,
        path: Path,
    ) -> Result<()> {
        refuse_write(self, memory, fd, path)
    }

    async fn path_filestat_set_times(
        &mut self,
        memory: &mut Memory<'_>,
        fd: Fd,
        _: Lookupflags,
        path: Path,
        _: u64,
        _: u64,
        _: Fstflags,
    ) -> Result<()> {
        refuse_write(self, memory, fd, path)
    }

    always! { Ok(());
        async fn fd_advise(Fd, u64, u64, Advice) -> ();
        async fn fd_datasync(Fd) -> ();
        async fn fd_sync(Fd) -> ();
        fn fd_fdstat_set_flags(Fd, Fdflags) -> ();
        fn sched_yield() -> ();
    }

    always! { Err(Errno::Notsup.into());
        async fn fd_filestat_set_size(Fd, u64) -> ();
        async fn fd_filestat_set_times(Fd, u64, u64, Fstflags) -> ();
        async fn fd_pwrite(Fd, CiovecArray, u64) -> u32;
        fn fd_allocate(Fd, u64, u64) -> ();
        fn fd_fdstat_set_rights(Fd, Rights, Rights) -> ();
        fn proc_raise(Signal) -> ();
        fn sock_accept(Fd, Fdflags) -> Fd;
        fn sock_recv(Fd, IovecArray, Riflags) -> (u32, Roflags);
        fn sock_send(Fd, CiovecArray, Siflags) -> u32;
        fn sock_shutdown(Fd, Sdflags) -> ();
    }
}
