//! The side that connects.

use std::io;
use std::sync::{Arc, LazyLock};

use foldhash::HashMap;
use parking_lot::Mutex;
use rustls::crypto::aws_lc_rs;
use rustls::pki_types::{InvalidDnsNameError, ServerName};
use rustls::{CertificateError, ClientConfig, RootCertStore};
use url::Host;

use super::TlsFiles;
use crate::disk::Stamp;

/// Read when first needed, so that a host that makes no such connection pays nothing.
static SYSTEM_ROOTS: LazyLock<Arc<RootCertStore>> = LazyLock::new(|| {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    Arc::new(roots)
});

impl TlsFiles {
    pub fn client(&self) -> Result<ClientConfig, String> {
        let roots = match &self.authorities {
            None => SYSTEM_ROOTS.clone(),
            Some(path) => super::authorities(path)?.into(),
        };
        let builder = ClientConfig::builder_with_provider(aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()
            .map_err(|error| error.to_string())?
            .with_root_certificates(roots);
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
        if let Some(client) = self.0.lock().get(files).filter(|it| it.stamps == stamps) {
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

/// `ca_setting` is where the operator would name an authority.
pub fn explain_handshake(error: &io::Error, ca_setting: &str) -> String {
    let fix = match error.get_ref().and_then(|cause| cause.downcast_ref()) {
        Some(rustls::Error::InvalidCertificate(
            CertificateError::UnknownIssuer | CertificateError::BadSignature,
        )) => &format!("; name its authority in {ca_setting}"),
        // Only a pinned certificate gives this.
        Some(rustls::Error::InvalidCertificate(
            CertificateError::ApplicationVerificationFailure,
        )) => {
            return format!(
                "TLS failed: it shows another certificate than the config's `cert-file`; run \
                 `gaugebox check`, or name its authority in {ca_setting}"
            );
        }
        Some(rustls::Error::InvalidMessage(_)) => "; does the server speak plain http?",
        _ if error.to_string().contains("CaUsedAsEndEntity") => {
            "; the server needs a certificate that is not marked as an authority's"
        }
        _ => "",
    };
    format!("TLS failed: {error}{fix}")
}
