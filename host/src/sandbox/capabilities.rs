//! What a guest can ask of the host.
//!
//! Each capability is one module, which holds its check of the grants, its state for one instance,
//! its functions for the linker, and the form of its answers in a recording. This file only lists
//! them. `wasi` offers some of the same capabilities under the names of that standard.

mod addresses;
mod dialer;
pub mod files;
pub mod http;
mod kernel;
mod page_size;
mod peers;
mod schedule;
pub mod state;
mod streams;
mod tasks;
pub mod tcp;

use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;

use addresses::{Addresses, Listener};
use bytes::Bytes;
use dialer::Dialer;
use files::{AllWatches, Changes, Files, Root, Watches};
use http::Http;
use kernel::Kernel;
use page_size::PageSize;
use peers::Peers;
use schedule::Schedule;
use state::State;
use streams::{Opener, Streams};
use tasks::Tasks;
use tcp::Tcp;
use wasmtime::component::Linker;

use super::scope::Scope;

/// What the capabilities of all instances share.
pub struct Shared {
    pub root: Arc<Root>,
    pub watches: AllWatches,
    listener: Arc<Listener>,
}

impl Shared {
    /// Guests see `root` as `/`, and never reach `listener`.
    pub fn new(root: &Path, listener: Vec<SocketAddr>) -> anyhow::Result<Self> {
        Ok(Self {
            root: Arc::new(Root::open(root)?),
            watches: AllWatches::default(),
            listener: Arc::new(Listener(listener)),
        })
    }
}

/// The capabilities of one instance.
pub struct Capabilities {
    pub files: Files,
    pub tcp: Arc<Tcp>,
    pub state: State,
    pub http: Http,
    pub tasks: Tasks,
    pub watches: Watches,
    changes: Changes,
    streams: Streams,
    peers: Peers,
    kernel: Kernel,
    page_size: PageSize,
    schedule: Schedule,
}

impl Capabilities {
    pub fn new(shared: &Shared, scope: &Arc<Scope>, saved_state: Option<Bytes>) -> Self {
        let addresses = Arc::new(Addresses::new(scope.clone(), shared.listener.clone()));
        let files = Files::new(shared.root.clone(), scope.clone());
        let tcp = Arc::new(Tcp::new(scope.clone(), addresses.clone()));
        let dialer = Arc::new(Dialer::new(scope.clone(), addresses, files.clone()));
        let http = Http::new(scope.clone(), dialer.clone());
        let opener = Opener { scope: scope.clone(), dialer: dialer.clone(), tcp: tcp.clone() };
        let peers = Peers::new(scope.clone(), dialer, tcp.clone());
        Self {
            state: State::new(scope.clone(), saved_state),
            tasks: Tasks::new(scope.clone(), http.clone(), opener.clone(), peers.clone()),
            streams: Streams::new(scope.clone(), opener),
            watches: Watches::new(files.clone(), shared.watches.of(&scope.source.name)),
            changes: Changes::new(files.clone()),
            kernel: Kernel(scope.clone()),
            page_size: PageSize::new(scope),
            schedule: Schedule(scope.clone()),
            files,
            http,
            peers,
            tcp,
        }
    }
}

/// `T` is the data of a wasmtime store.
pub fn link<T: AsMut<Capabilities> + Send>(linker: &mut Linker<T>) -> wasmtime::Result<()> {
    let mut host = linker.instance("gaugebox:metrics/host@1.0.0")?;
    files::link(&mut host, |guest| &mut guest.as_mut().files)?;
    http::link(&mut host, |guest| &mut guest.as_mut().http)?;
    page_size::link(&mut host, |guest| &mut guest.as_mut().page_size)?;
    state::link(&mut host, |guest| &mut guest.as_mut().state)?;

    let system = |name| format!("gaugebox:system/{name}@1.0.0");
    let mut system_files = linker.instance(&system("files"))?;
    files::link_system(&mut system_files, |guest| &mut guest.as_mut().files)?;
    files::link_in_directories(&mut system_files, |guest| &mut guest.as_mut().files)?;
    files::link_watches(&mut system_files, |guest| &mut guest.as_mut().watches)?;
    files::link_changes(&mut system_files, |guest| &mut guest.as_mut().changes)?;
    streams::link(&mut linker.instance(&system("streams"))?, |guest| &mut guest.as_mut().streams)?;
    peers::link(&mut linker.instance(&system("tls"))?, |guest| &mut guest.as_mut().peers)?;
    tasks::link(&mut linker.instance(&system("tasks"))?, |guest| &mut guest.as_mut().tasks)?;
    schedule::link(&mut linker.instance(&system("schedule"))?, |guest| {
        &mut guest.as_mut().schedule
    })?;
    kernel::link(&mut linker.instance(&system("kernel"))?, |guest| &mut guest.as_mut().kernel)
}
