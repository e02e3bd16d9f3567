//! MIT's Kerberos library. It is loaded at first use, so that only a machine that uses Kerberos
//! needs it, and the build never does. Every call here may block for as long as a KDC is silent.

// The library has a C interface, that of RFC 2744 with MIT's credential stores.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::{null, null_mut};
use std::sync::OnceLock;
use std::time::Duration;

use libloading::Library;

pub const LIBRARY: &str = "libgssapi_krb5.so.2";

/// The bits of a major status that tell of a failure. The others, such as "continue", do not.
const ERROR_BITS: u32 = 0xffff_0000;
const FOR_INITIATING: c_int = 1;
const MAJOR_STATUS: c_int = 1;
const MINOR_STATUS: c_int = 2;

/// Each is an object identifier in DER.
pub const KERBEROS: &[u8] = b"\x2a\x86\x48\x86\xf7\x12\x01\x02\x02";
pub const SPNEGO: &[u8] = b"\x2b\x06\x01\x05\x05\x02";
const PRINCIPAL_NAME: &[u8] = b"\x2a\x86\x48\x86\xf7\x12\x01\x02\x02\x01";
const SERVICE_NAME: &[u8] = b"\x2a\x86\x48\x86\xf7\x12\x01\x02\x01\x04";

type Handle = *mut c_void;

#[repr(C)]
struct Buffer {
    length: usize,
    bytes: *const u8,
}

/// The form of an identifier, of a set of those, and of a credential store.
#[repr(C)]
struct List<T> {
    length: u32,
    items: *const T,
}

type Oid = List<u8>;

#[repr(C)]
struct OidSet {
    length: usize,
    items: *const Oid,
}

impl<T> List<T> {
    fn of(items: &[T]) -> Self {
        Self { length: items.len() as u32, items: items.as_ptr() }
    }
}

macro_rules! functions {
    ($($name:ident($($argument:ty),*) $(-> $result:ty)?;)*) => {
        pub struct Gssapi {
            $($name: unsafe extern "C" fn($($argument),*) $(-> $result)?,)*
            _library: Library,
        }

        fn load() -> Result<Gssapi, libloading::Error> {
            // SAFETY: The library is the system's own, each type is that of its header, and the
            // functions are kept together with it.
            unsafe {
                let library = Library::new(LIBRARY)?;
                Ok(Gssapi { $($name: *library.get(stringify!($name))?,)* _library: library })
            }
        }
    };
}

functions! {
    gss_import_name(&mut u32, &Buffer, &Oid, &mut Handle) -> u32;
    gss_release_name(&mut u32, &mut Handle) -> u32;
    gss_acquire_cred_from(&mut u32, Handle, u32, &OidSet, c_int, &List<[*const c_char; 2]>,
        &mut Handle, Handle, &mut u32) -> u32;
    gss_release_cred(&mut u32, &mut Handle) -> u32;
    gss_init_sec_context(&mut u32, Handle, &mut Handle, Handle, &Oid, u32, u32, Handle, Handle,
        Handle, &mut Buffer, Handle, Handle) -> u32;
    gss_delete_sec_context(&mut u32, &mut Handle, Handle) -> u32;
    gss_display_status(&mut u32, u32, c_int, Handle, &mut u32, &mut Buffer) -> u32;
    gss_release_buffer(&mut u32, &mut Buffer) -> u32;
    krb5_init_context(&mut Handle) -> i32;
    krb5_cc_resolve(Handle, *const c_char, &mut Handle) -> i32;
    krb5_cc_destroy(Handle, Handle) -> i32;
    krb5_free_context(Handle);
}

/// A failure, in the library's words.
pub struct Error {
    /// One of Kerberos's own error codes, if the mechanism was [`KERBEROS`].
    pub code: i32,
    pub text: String,
}

/// Where a credential's keys and tickets are.
pub struct Store<'a> {
    pub keytab: &'a CStr,
    pub cache: &'a CStr,
}

struct Name(&'static Gssapi, Handle);

pub struct Credential {
    gssapi: &'static Gssapi,
    handle: Handle,
    mechanism: &'static [u8],
    /// As of when it was acquired.
    pub lifetime: Duration,
}

// SAFETY: The library lets any thread use a credential, and the type is not `Sync`.
unsafe impl Send for Credential {}

impl Gssapi {
    /// A failure is not remembered, so that installing the library needs no restart.
    pub fn get() -> Result<&'static Self, libloading::Error> {
        static LOADED: OnceLock<Gssapi> = OnceLock::new();
        match LOADED.get() {
            Some(gssapi) => Ok(gssapi),
            None => load().map(|gssapi| LOADED.get_or_init(|| gssapi)),
        }
    }

    /// Logs in if the cache is empty. Without a `principal` it is the keytab's first.
    pub fn acquire(
        &'static self,
        mechanism: &'static [u8],
        principal: Option<&str>,
        Store { keytab, cache }: Store,
    ) -> Result<Credential, Error> {
        let name = principal.map(|text| self.name(text, PRINCIPAL_NAME)).transpose()?;
        let store =
            [[c"client_keytab", keytab], [c"ccache", cache]].map(|pair| pair.map(CStr::as_ptr));
        let mut credential =
            Credential { gssapi: self, handle: null_mut(), mechanism, lifetime: Duration::ZERO };
        let mut seconds = 0;
        // SAFETY: All that the arguments point to outlives the call, and each null is allowed.
        self.check(|minor| unsafe {
            (self.gss_acquire_cred_from)(
                minor,
                name.as_ref().map_or(null_mut(), |name| name.1),
                u32::MAX,
                &OidSet { length: 1, items: &Oid::of(mechanism) },
                FOR_INITIATING,
                &List::of(&store),
                &mut credential.handle,
                null_mut(),
                &mut seconds,
            )
        })?;
        credential.lifetime = Duration::from_secs(seconds.into());
        Ok(credential)
    }

    /// A cache in memory outlives the credentials that use it.
    pub fn destroy_cache(&self, name: &CStr) {
        let (mut context, mut cache) = (null_mut(), null_mut());
        // SAFETY: Each handle is used only once it has been made, and not after it is given up.
        unsafe {
            if (self.krb5_init_context)(&mut context) == 0 {
                if (self.krb5_cc_resolve)(context, name.as_ptr(), &mut cache) == 0 {
                    (self.krb5_cc_destroy)(context, cache);
                }
                (self.krb5_free_context)(context);
            }
        }
    }

    fn name(&'static self, text: &str, kind: &[u8]) -> Result<Name, Error> {
        let mut name = Name(self, null_mut());
        let text = Buffer { length: text.len(), bytes: text.as_ptr() };
        // SAFETY: The library copies the text and the identifier.
        self.check(|minor| unsafe {
            (self.gss_import_name)(minor, &text, &Oid::of(kind), &mut name.1)
        })?;
        Ok(name)
    }

    fn check(&self, call: impl FnOnce(&mut u32) -> u32) -> Result<(), Error> {
        let mut minor = 0;
        let major = call(&mut minor);
        if major & ERROR_BITS == 0 {
            return Ok(());
        }
        let (status, kind) = if minor == 0 { (major, MAJOR_STATUS) } else { (minor, MINOR_STATUS) };
        // SAFETY: The null stands for any mechanism.
        let (_, text) = self.receive(|text| unsafe {
            (self.gss_display_status)(&mut 0, status, kind, null_mut(), &mut 0, text)
        });
        Err(Error { code: minor.cast_signed(), text: String::from_utf8_lossy(&text).into() })
    }

    /// Copies the bytes that `call` has the library make, and frees them.
    fn receive<T>(&self, call: impl FnOnce(&mut Buffer) -> T) -> (T, Vec<u8>) {
        let mut buffer = Buffer { length: 0, bytes: null() };
        let result = call(&mut buffer);
        if buffer.bytes.is_null() {
            return (result, Vec::new());
        }
        // SAFETY: The library has filled the buffer, and it is not used again.
        unsafe {
            let bytes = std::slice::from_raw_parts(buffer.bytes, buffer.length).to_vec();
            (self.gss_release_buffer)(&mut 0, &mut buffer);
            (result, bytes)
        }
    }
}

impl Credential {
    /// The first token for a service, such as `HTTP@rm1`. It delegates nothing.
    pub fn token(&mut self, service: &str) -> Result<Vec<u8>, Error> {
        let Self { gssapi, handle, mechanism, .. } = *self;
        let name = gssapi.name(service, SERVICE_NAME)?;
        let mut context = null_mut();
        let (checked, token) = gssapi.receive(|token| {
            // SAFETY: All that the arguments point to outlives the call, and each null is allowed.
            gssapi.check(|minor| unsafe {
                let none = null_mut();
                let mechanism = Oid::of(mechanism);
                (gssapi.gss_init_sec_context)(
                    minor,
                    handle,
                    &mut context,
                    name.1,
                    &mechanism,
                    0,
                    0,
                    none,
                    none,
                    none,
                    token,
                    none,
                    none,
                )
            })
        });
        // SAFETY: The context is the library's or null, and is not used again.
        unsafe { (gssapi.gss_delete_sec_context)(&mut 0, &mut context, null_mut()) };
        checked.map(|()| token)
    }
}

impl Drop for Name {
    fn drop(&mut self) {
        // SAFETY: The handle is the library's or null, and is not used again.
        unsafe { (self.0.gss_release_name)(&mut 0, &mut self.1) };
    }
}

impl Drop for Credential {
    fn drop(&mut self) {
        // SAFETY: The handle is the library's or null, and is not used again.
        unsafe { (self.gssapi.gss_release_cred)(&mut 0, &mut self.handle) };
    }
}
