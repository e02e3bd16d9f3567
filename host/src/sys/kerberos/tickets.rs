//! The tickets of one login, in a cache in memory that nothing else uses.

use std::ffi::{CStr, CString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use foldhash::HashMap;
use parking_lot::Mutex;

use super::faults;
use super::gssapi::{Credential, Gssapi, KERBEROS, SPNEGO, Store};
use crate::sys::disk;

/// A keytab for a whole cluster has a few hundred bytes for each host.
const MAX_KEYTAB_BYTES: u64 = 16 << 20;
/// The first byte of a keytab.
const KEYTAB_MARK: u8 = 5;
/// Given a keytab, even the user's own by default, the library would renew the tickets in the middle
/// of a request, and not say why that failed.
const NO_KEYTAB: &CStr = c"MEMORY:empty";

#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Identity {
    pub keytab: PathBuf,
    /// By default it is the first in the keytab, which may differ from machine to machine.
    pub principal: Option<String>,
}

pub struct Tickets {
    identity: Identity,
    /// The library lets one call at a time use a credential. With one for each host, a host whose
    /// name or ticket is slow to come holds up no other, and takes one thread.
    hosts: Mutex<HashMap<String, Arc<Turn>>>,
    cache: Cache,
}

type Turn = tokio::sync::Mutex<Option<Credential>>;

struct Cache {
    gssapi: &'static Gssapi,
    name: CString,
}

impl Identity {
    /// Gives the tickets, and how long they are good for. It blocks.
    pub fn log_in(&self) -> Result<(Tickets, Duration), String> {
        let cache = Cache::new(Gssapi::get().map_err(|error| faults::of_library(&error))?);
        // The library would say only that it has no credentials.
        if disk::read_configured(&self.keytab, MAX_KEYTAB_BYTES)?.first() != Some(&KEYTAB_MARK) {
            return Err(faults::not_a_keytab(self));
        }
        let keytab = CString::new([b"FILE:", self.keytab.as_os_str().as_bytes()].concat());
        let tickets = Tickets { identity: self.clone(), hosts: Mutex::default(), cache };
        let lifetime = tickets.acquire(KERBEROS, &keytab.unwrap_or_default())?.lifetime;
        Ok((tickets, lifetime))
    }
}

impl Tickets {
    /// A server takes each token only once. The first for a host asks the KDC for a ticket.
    pub async fn token(self: Arc<Self>, host: String) -> Result<Vec<u8>, String> {
        let turn = self.hosts.lock().entry(host.clone()).or_default().clone();
        let mut credential = turn.lock_owned().await;
        let made = tokio::task::spawn_blocking(move || self.make_token(&mut credential, &host));
        made.await.map_err(|fault| fault.to_string())?
    }

    fn make_token(&self, kept: &mut Option<Credential>, host: &str) -> Result<Vec<u8>, String> {
        let service = format!("HTTP@{host}");
        let spnego = kept.take().map_or_else(|| self.acquire(SPNEGO, NO_KEYTAB), Ok)?;
        kept.insert(spnego).token(&service).or_else(|vague| {
            // SPNEGO hides why it fails, and plain Kerberos tells.
            let plain = self.acquire(KERBEROS, NO_KEYTAB)?.token(&service);
            Err(faults::of_service(host, &plain.err().unwrap_or(vague)))
        })
    }

    fn acquire(&self, mechanism: &'static [u8], keytab: &CStr) -> Result<Credential, String> {
        let Self { identity, cache, .. } = self;
        let store = Store { keytab, cache: &cache.name };
        let acquired = cache.gssapi.acquire(mechanism, identity.principal.as_deref(), store);
        acquired.map_err(|error| faults::of_login(identity, &error))
    }
}

impl Cache {
    fn new(gssapi: &'static Gssapi) -> Self {
        static MADE: AtomicU64 = AtomicU64::new(0);
        let name = format!("MEMORY:gaugebox-{}", MADE.fetch_add(1, Relaxed));
        Self { gssapi, name: CString::new(name).unwrap_or_default() }
    }
}

impl Drop for Cache {
    fn drop(&mut self) {
        self.gssapi.destroy_cache(&self.name);
    }
}
