//! The tickets of one login, in a cache in memory that nothing else uses. All of this blocks.

use std::ffi::{CStr, CString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use super::faults;
use super::gssapi::{Credential, Gssapi, KERBEROS, SPNEGO, Store};
use crate::sys::disk;

/// A keytab for a whole cluster has a few hundred bytes for each host.
const MAX_KEYTAB_BYTES: u64 = 16 << 20;
/// The first byte of a keytab.
const KEYTAB_MARK: u8 = 5;
/// Were none named, the library would look for the user's own.
const NO_KEYTAB: &CStr = c"MEMORY:empty";

#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Identity {
    pub keytab: PathBuf,
    /// By default it is the first in the keytab, which may differ from machine to machine.
    pub principal: Option<String>,
}

pub struct Tickets {
    spnego: Credential,
    /// SPNEGO hides why it fails, and plain Kerberos tells.
    plain: Credential,
    _cache: Cache,
}

struct Cache {
    gssapi: &'static Gssapi,
    name: CString,
}

impl Identity {
    /// Gives the tickets, and how long they are good for.
    pub fn log_in(&self) -> Result<(Tickets, Duration), String> {
        let cache = Cache::new(Gssapi::get().map_err(|error| faults::of_library(&error))?);
        // The library would say only that it has no credentials.
        if disk::read_configured(&self.keytab, MAX_KEYTAB_BYTES)?.first() != Some(&KEYTAB_MARK) {
            return Err(faults::not_a_keytab(self));
        }
        let acquire = |mechanism, keytab| {
            let store = Store { keytab, cache: &cache.name };
            let acquired = cache.gssapi.acquire(mechanism, self.principal.as_deref(), store);
            acquired.map_err(|error| faults::of_login(self, &error))
        };
        let keytab = CString::new([b"FILE:", self.keytab.as_os_str().as_bytes()].concat());
        let keytab = keytab.unwrap_or_default();
        let lifetime = acquire(KERBEROS, &keytab)?.lifetime;

        // Given the keytab, the library would renew the tickets in the middle of a request, and not say
        // why that failed.
        let spnego = acquire(SPNEGO, NO_KEYTAB)?;
        let plain = acquire(KERBEROS, NO_KEYTAB)?;
        Ok((Tickets { spnego, plain, _cache: cache }, lifetime))
    }
}

impl Tickets {
    /// A server takes each token only once. The first for a host asks the KDC for a ticket.
    pub fn token(&mut self, host: &str) -> Result<Vec<u8>, String> {
        let service = format!("HTTP@{host}");
        self.spnego.token(&service).map_err(|vague| {
            faults::of_service(host, &self.plain.token(&service).err().unwrap_or(vague))
        })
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
