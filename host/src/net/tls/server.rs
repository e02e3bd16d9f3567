//! The side that accepts.

use std::sync::Arc;

use parking_lot::Mutex;
use rustls::ServerConfig;
use rustls::crypto::aws_lc_rs;
use rustls::server::WebPkiClientVerifier;

use super::TlsFiles;
use crate::disk::Stamp;

/// Settings that follow their files. A certificate and its key are seldom replaced in one step, so
/// the last pair that worked stays in use meanwhile.
pub struct Server {
    files: TlsFiles,
    loaded: Mutex<Loaded>,
}

struct Loaded {
    stamps: Vec<Option<Stamp>>,
    config: Arc<ServerConfig>,
    last_load: Result<(), String>,
}

impl Server {
    pub fn new(files: TlsFiles) -> Result<Self, String> {
        let loaded = Loaded { stamps: files.stamps(), config: load(&files)?, last_load: Ok(()) };
        Ok(Self { files, loaded: loaded.into() })
    }

    pub fn config(&self) -> Arc<ServerConfig> {
        let (stamps, mut loaded) = (self.files.stamps(), self.loaded.lock());
        if stamps != loaded.stamps {
            loaded.stamps = stamps;
            let config = load(&self.files);
            loaded.last_load = config.as_ref().map(drop).map_err(String::clone);
            match config {
                Ok(config) => {
                    tracing::info!("reloaded the server's certificates");
                    loaded.config = config;
                }
                Err(why) => tracing::error!("keeping the server's old certificates: {why}"),
            }
        }
        loaded.config.clone()
    }

    /// Says why the files on disk are not the ones in use.
    pub fn check_files(&self) -> Result<(), String> {
        self.config();
        self.loaded.lock().last_load.clone()
    }
}

fn load(files: &TlsFiles) -> Result<Arc<ServerConfig>, String> {
    let identity = files.identity.as_ref().ok_or("TLS needs `cert-file` and `key-file`")?;
    let provider = Arc::new(aws_lc_rs::default_provider());
    let verifier = match &files.authorities {
        None => WebPkiClientVerifier::no_client_auth(),
        Some(path) => {
            let roots = super::authorities(path)?.into();
            let builder = WebPkiClientVerifier::builder_with_provider(roots, provider.clone());
            // A health probe has no certificate. The other routes demand one.
            builder.allow_unauthenticated().build().map_err(|error| error.to_string())?
        }
    };
    let mut config = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(|error| error.to_string())?
        .with_client_cert_verifier(verifier)
        .with_cert_resolver(Arc::new(super::identity(identity)?));
    config.alpn_protocols = vec![b"http/1.1".into()];
    Ok(config.into())
}
