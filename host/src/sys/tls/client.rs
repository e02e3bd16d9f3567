//! The side that connects.

use std::error::Error;
use std::io;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use foldhash::HashMap;
use parking_lot::Mutex;
use rustls::client::danger::ServerCertVerifier;
use rustls::crypto::aws_lc_rs;
use rustls::pki_types::{InvalidDnsNameError, ServerName};
use rustls::{CertificateError, ClientConfig, RootCertStore};
use url::Host;

use super::TlsFiles;
use super::trust::{Trust, is_an_authority};
use crate::sys::disk::Stamp;

/// Read when first needed, so that a host that makes no such connection pays nothing.
static SYSTEM_ROOTS: LazyLock<Arc<RootCertStore>> = LazyLock::new(|| {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    Arc::new(roots)
});

impl TlsFiles {
    pub fn client(&self) -> Result<ClientConfig, String> {
        self.client_trusting(Arc::new(self.trust()?))
    }

    /// Trusts the server whose `cert-file` this is, and no other.
    pub fn client_pinned_to(&self, chain: &Path) -> Result<ClientConfig, String> {
        self.client_trusting(Arc::new(Trust::Pinned(super::certificates(chain)?.swap_remove(0))))
    }

    pub(super) fn trust(&self) -> Result<Trust, String> {
        Ok(match &self.authorities {
            None => Trust::Authorities { roots: SYSTEM_ROOTS.clone(), listed: Vec::new() },
            Some(path) => Trust::Authorities {
                roots: super::authorities(path)?.into(),
                listed: super::certificates(path)?,
            },
        })
    }

    pub fn client_trusting(
        &self,
        trust: Arc<dyn ServerCertVerifier>,
    ) -> Result<ClientConfig, String> {
        let builder = ClientConfig::builder_with_provider(aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()
            .map_err(|error| error.to_string())?
            .dangerous()
            .with_custom_certificate_verifier(trust);
        Ok(match &self.identity {
            None => builder.with_no_client_auth(),
            Some(files) => builder.with_client_cert_resolver(Arc::new(super::identity(files)?)),
        })
    }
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
        let stamps = files.stamps();
        if let Some(client) = self.0.lock().get(files).filter(|client| client.stamps == stamps) {
            return Ok(client.config.clone());
        }
        let config = Arc::new(files.client()?);
        self.0.lock().insert(files.clone(), Client { stamps, config: config.clone() });
        Ok(config)
    }
}

pub fn server_name(host: Host) -> Result<ServerName<'static>, InvalidDnsNameError> {
    match host {
        Host::Domain(name) => name.try_into(),
        Host::Ipv4(ip) => Ok(ip.into()),
        Host::Ipv6(ip) => Ok(ip.into()),
    }
}

/// An error of TLS itself, as against one of the connection beneath it.
#[derive(Debug)]
pub struct HandshakeFault(rustls::Error);

impl HandshakeFault {
    /// Looks for one among the causes of `error`.
    pub fn find(mut error: &(dyn Error + 'static)) -> Option<Self> {
        loop {
            if let Some(fault) = error.downcast_ref::<rustls::Error>() {
                return Some(Self(fault.clone()));
            }
            // The `source` of an `io::Error` skips the error that it wraps.
            error = match error.downcast_ref::<io::Error>() {
                Some(wrapper) => wrapper.get_ref()?,
                None => error.source()?,
            };
        }
    }

    /// The server ended the handshake, as it does when it does not trust the client's certificate.
    pub fn is_refusal_by_server(&self) -> bool {
        matches!(self.0, rustls::Error::AlertReceived(_))
    }

    /// What the server sent is not TLS at all.
    pub fn is_plain_server(&self) -> bool {
        matches!(self.0, rustls::Error::InvalidMessage(_))
    }

    /// `ca_setting` is where the operator would name an authority.
    pub fn explain(&self, ca_setting: &str) -> String {
        let error = &self.0;
        let rustls::Error::InvalidCertificate(why) = error else {
            let fix =
                if self.is_plain_server() { "; does the server speak plain http?" } else { "" };
            return format!("TLS failed: {error}{fix}");
        };
        match why {
            CertificateError::UnknownIssuer | CertificateError::BadSignature => {
                format!("TLS failed: {error}; name its authority in {ca_setting}")
            }
            // Only a pinned certificate gives this.
            CertificateError::ApplicationVerificationFailure => format!(
                "TLS failed: it shows another certificate than the config's `cert-file`; run \
                 `gaugebox check`, or name its authority in {ca_setting}"
            ),
            _ if is_an_authority(error) => format!(
                "TLS failed: the server shows an authority's certificate as its own; if that is \
                 self-signed, name it in {ca_setting}"
            ),
            _ => format!("TLS failed: {error}"),
        }
    }
}
