//! TLS, for the connections that the host makes and for those that it takes.

mod client;
mod server;
mod trust;
mod witness;

use std::path::{Path, PathBuf};

pub use client::{Clients, HandshakeFault, server_name};
use rustls::RootCertStore;
use rustls::crypto::aws_lc_rs;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
pub use server::Server;
pub use trust::Trust;
pub use witness::Witness;

use crate::model::text::encoding;
use crate::sys::disk::{Stamp, read_configured};

const MAX_PEM_BYTES: u64 = 4 << 20;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct TlsFiles {
    /// The certificates that vouch for the other side. A client without them trusts the system's.
    pub authorities: Option<PathBuf>,
    /// A certificate chain, and its key.
    pub identity: Option<[PathBuf; 2]>,
}

impl TlsFiles {
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.authorities.iter().chain(self.identity.iter().flatten())
    }

    fn stamps(&self) -> Vec<Option<Stamp>> {
        self.paths().map(|path| Stamp::of(path).ok()).collect()
    }
}

fn authorities(path: &Path) -> Result<RootCertStore, String> {
    let mut roots = RootCertStore::empty();
    match roots.add_parsable_certificates(certificates(path)?) {
        (0, _) => Err(no_certificates(path)),
        _ => Ok(roots),
    }
}

fn identity([chain, key]: &[PathBuf; 2]) -> Result<SingleCertAndKey, String> {
    let secret = PrivateKeyDer::from_pem_slice(&read_pem(key)?)
        .map_err(|_| format!("{} must hold an unencrypted private key, as PEM", key.display()))?;
    let certified =
        CertifiedKey::from_der(certificates(chain)?, secret, &aws_lc_rs::default_provider());
    certified.map(Into::into).map_err(|error| match error {
        rustls::Error::InvalidCertificate(why) => {
            format!("{} must start with an X.509 v3 certificate: {why}", chain.display())
        }
        _ => format!("{} must be the key of {}: {error}", key.display(), chain.display()),
    })
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    let found: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(&read_pem(path)?).collect();
    found.ok().filter(|found| !found.is_empty()).ok_or_else(|| no_certificates(path))
}

fn no_certificates(path: &Path) -> String {
    format!("{} must hold certificates, as PEM", path.display())
}

pub fn read_pem(path: &Path) -> Result<Vec<u8>, String> {
    let bytes = read_configured(path, MAX_PEM_BYTES)?;
    // Tools put a certificate's names before it, in any encoding.
    Ok(encoding::decode_lossy(&bytes).into_owned().into())
}
