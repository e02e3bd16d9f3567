//! A fake host, for unit tests that run natively with `cargo test`.
//!
//! It has files, links, HTTP replies, streams, certificates, a clock and saved state, all in memory
//! and private to the test's thread. It checks no grants and validates no reports: `gaugebox once`
//! does that. After a rotation it starts on the new log at once, where the real host would first
//! finish the old one.

mod collected;
pub(crate) mod imports;
mod script;
mod watch;

use std::marker::PhantomData;
use std::time::Duration;

pub use collected::Collected;
use imports::{MACHINE, Machine};
use script::Script;

use crate::__private::source::CallInfo;
use crate::events::{Event, EventPlugin};
use crate::host::{ClockStatus, DiskUsage, ErrorKind};
use crate::instance::Instance;
use crate::tls::Peer;
use crate::wit::host::{HeaderResult, HttpResponse};
use crate::{Plugin, Result};

/// The machine that [`host`](crate::host) sees on this thread.
pub struct FakeHost {
    bound_to_its_thread: PhantomData<*const ()>,
}

impl Default for FakeHost {
    fn default() -> Self {
        Self::new()
    }
}

impl FakeHost {
    /// Starts with no files and no saved state.
    pub fn new() -> Self {
        MACHINE.set(Machine::default());
        Self { bound_to_its_thread: PhantomData }
    }

    /// Writes a file, making the directories above it. Each new entry gets a new inode.
    pub fn write(&self, path: &str, contents: impl AsRef<[u8]>) {
        MACHINE.with_borrow_mut(|machine| machine.write(path, contents.as_ref()));
    }

    /// Adds to the end of a file, which need not exist.
    pub fn append(&self, path: &str, contents: impl AsRef<[u8]>) {
        MACHINE.with_borrow_mut(|machine| machine.append(path, contents.as_ref()));
    }

    /// Moves a file, which keeps its inode.
    pub fn rename(&self, from: &str, to: &str) {
        MACHINE.with_borrow_mut(|machine| machine.rename(from, to));
    }

    /// Makes a symbolic link, which can be listed and read but is never followed.
    pub fn link(&self, path: &str, target: &str) {
        MACHINE.with_borrow_mut(|machine| machine.link(path, target));
    }

    /// Removes a file, or a directory with all that is in it.
    pub fn remove(&self, path: &str) {
        MACHINE.with_borrow_mut(|machine| machine.remove(path));
    }

    /// Has the plugin's [watch](crate::watch) read this directory now, as when it appears or one of its
    /// signals changes.
    pub fn signal(&self, directory: &str) {
        MACHINE.with_borrow_mut(|machine| machine.signal(directory));
    }

    /// Makes every access to a path, URL or address fail, or, given `None`, work again.
    pub fn fail(&self, path: &str, kind: impl Into<Option<ErrorKind>>) {
        MACHINE.with_borrow_mut(|machine| match kind.into() {
            Some(kind) => machine.failures.insert(path.into(), kind),
            None => machine.failures.remove(path),
        });
    }

    /// Sets the reply to requests for exactly this URL. Any other is unreachable.
    pub fn respond(&self, url: &str, status: u16, body: impl AsRef<[u8]>) {
        self.respond_with_headers(url, status, &[], body);
    }

    /// As [`respond`](Self::respond), with these `(name, value)` headers.
    pub fn respond_with_headers(
        &self,
        url: &str,
        status: u16,
        headers: &[(&str, &str)],
        body: impl AsRef<[u8]>,
    ) {
        let header =
            |&(name, value): &(&str, &str)| HeaderResult { name: name.into(), value: value.into() };
        let headers = headers.iter().map(header).collect();
        let reply = HttpResponse { status, headers, body: body.as_ref().to_vec() };
        MACHINE.with_borrow_mut(|machine| machine.replies.insert(url.into(), reply));
    }

    /// Lets one more stream connect to this address. The server takes each `(request, reply)` in
    /// turn, and closes after the last. An empty request makes it speak first.
    ///
    /// A read times out while the server waits for a request. Writing anything else panics.
    pub fn accept(&self, address: &str, script: &[(impl AsRef<[u8]>, impl AsRef<[u8]>)]) {
        let exchanges =
            script.iter().map(|(request, reply)| (request.as_ref().into(), reply.as_ref().into()));
        let script = Script::new(address, exchanges.collect());
        MACHINE.with_borrow_mut(|machine| machine.scripts.push(script));
    }

    /// How many streams have been opened and not yet dropped.
    pub fn open_streams(&self) -> usize {
        MACHINE.with_borrow(|machine| machine.streams.len())
    }

    /// Sets what [`tls::peer`](crate::tls::peer) gives for an address. Any other is unreachable.
    pub fn set_peer(&self, address: &str, peer: Peer) {
        MACHINE.with_borrow_mut(|machine| machine.peers.insert(address.into(), peer));
    }

    /// Sets what [`host::clock_status`](crate::host::clock_status) gives. Until then it is denied.
    pub fn set_clock_status(&self, status: ClockStatus) {
        MACHINE.with_borrow_mut(|machine| machine.clock_status = Some(status));
    }

    /// Sets what [`host::disk_usage`](crate::host::disk_usage) gives for a mount point.
    pub fn mount(&self, mount_point: &str, usage: DiskUsage) {
        MACHINE.with_borrow_mut(|machine| machine.disks.insert(mount_point.into(), usage));
    }

    /// Moves both clocks on. They stand still otherwise.
    pub fn advance(&self, time: Duration) {
        MACHINE.with_borrow_mut(|machine| machine.uptime += time);
    }

    /// Whether [`keep_next_tick`](crate::schedule::keep_next_tick) has been called since this last was.
    pub fn take_kept_tick(&self) -> bool {
        MACHINE.with_borrow_mut(|machine| std::mem::take(&mut machine.keeps_next_tick))
    }

    /// What was last saved.
    pub fn state(&self) -> Option<Vec<u8>> {
        imports::load_state()
    }

    /// Replaces the saved state, as with bytes kept from an earlier version of the plugin.
    pub fn set_state(&self, state: &[u8]) {
        MACHINE.with_borrow_mut(|machine| machine.state = Some(state.to_vec()));
    }

    /// Starts an instance with this JSON config. Starting another is a swap or a restart.
    pub fn start<P: Plugin>(&self, config: &str) -> Result<Running<P>> {
        let instance = imports::saving_only_if(|_| false, || Instance::new(config))?;
        Ok(Running(instance))
    }
}

/// An instance of a plugin on the [`FakeHost`].
pub struct Running<P>(Instance<P>);

impl<P: Plugin> Running<P> {
    /// Makes a scheduled call.
    pub fn collect(&mut self) -> Result<Collected> {
        self.call(true)
    }

    /// Makes an extra call, as for a reader or before a stop.
    pub fn collect_unscheduled(&mut self) -> Result<Collected> {
        self.call(false)
    }

    fn call(&mut self, scheduled: bool) -> Result<Collected> {
        let call = CallInfo { source: "test".into(), scheduled, timeout_ms: 5000 };
        Ok(Collected(imports::saving_only_if(Result::is_ok, || self.0.get_metrics(call))?))
    }
}

impl<P: EventPlugin> Running<P> {
    /// Gives it a batch of events. An error is its reason for taking none.
    pub fn post(&mut self, batch: impl IntoIterator<Item = Event>) -> Result<()> {
        Ok(self.0.on_events(batch.into_iter().map(|event| event.0).collect())?)
    }
}
