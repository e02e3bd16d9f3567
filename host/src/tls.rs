//! TLS for the connections that the host makes.

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use foldhash::HashMap;
use parking_lot::Mutex;
use rustls::crypto::aws_lc_rs;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, RootCertStore};

use crate::credentials::read_file;
use crate::disk::Stamp;

const MAX_PEM_BYTES: u64 = 4 << 20;

/// Read when first needed, so that a host that makes no such connection pays nothing.
static SYSTEM_ROOTS: LazyLock<Arc<RootCertStore>> = LazyLock::new(|| {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    Arc::new(roots)
});

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct TlsFiles {
    /// Trusted in place of the system's authorities.
    pub authorities: Option<PathBuf>,
    /// A certificate chain, and its key.
    pub identity: Option<[PathBuf; 2]>,
}

impl TlsFiles {
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.authorities.iter().chain(self.identity.iter().flatten())
    }

    pub fn check(&self) -> Result<(), String> {
        self.paths().next().map_or(Ok(()), |_| self.load().map(drop))
    }

    fn load(&self) -> Result<ClientConfig, String> {
        let roots = match &self.authorities {
            None => SYSTEM_ROOTS.clone(),
            Some(path) => {
                let mut roots = RootCertStore::empty();
                roots.add_parsable_certificates(certificates(path)?);
                Arc::new(roots)
            }
        };
        let builder = ClientConfig::builder_with_provider(aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()
            .map_err(|error| error.to_string())?
            .with_root_certificates(roots);
        let Some([chain, key]) = &self.identity else { return Ok(builder.with_no_client_auth()) };
        let secret = PrivateKeyDer::from_pem_slice(&pem(key)?).map_err(|_| {
            format!("{} must hold an unencrypted private key, as PEM", key.display())
        })?;
        builder.with_client_auth_cert(certificates(chain)?, secret).map_err(|error| {
            format!("{} must be the key of {}: {error}", key.display(), chain.display())
        })
    }
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    let found: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(&pem(path)?).collect();
    let found = found.ok().filter(|found| !found.is_empty());
    found.ok_or_else(|| format!("{} must hold certificates, as PEM", path.display()))
}

fn pem(path: &Path) -> Result<Vec<u8>, String> {
    let bytes = read_file(path, MAX_PEM_BYTES)?;
    Ok(crate::encoding::decode(bytes.clone()).map_or(bytes, String::into_bytes))
}

/// Settings for each set of files, made again when one of the files changes.
#[derive(Default)]
pub struct Clients(Mutex<HashMap<TlsFiles, Client>>);

struct Client {
    stamps: Vec<Option<Stamp>>,
    config: Arc<ClientConfig>,
}

impl Clients {
    pub fn get(&self, files: &TlsFiles) -> Result<Arc<ClientConfig>, String> {
        let stamps: Vec<_> = files.paths().map(|path| Stamp::of(path).ok()).collect();
        if let Some(client) = self.0.lock().get(files).filter(|it| it.stamps == stamps) {
            return Ok(client.config.clone());
        }
        let config = Arc::new(files.load()?);
        self.0.lock().insert(files.clone(), Client { stamps, config: config.clone() });
        Ok(config)
    }
}
