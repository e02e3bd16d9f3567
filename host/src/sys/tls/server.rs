//! The side that accepts.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rustls::ServerConfig;
use rustls::crypto::aws_lc_rs;
use rustls::server::WebPkiClientVerifier;

use super::TlsFiles;
use crate::sys::disk::Stamp;
use crate::sys::disk::followed::{Followed, HUNG_AFTER};

/// How long a handshake waits for the files. Health probes often give up after a second.
const HANDSHAKE_PATIENCE: Duration = Duration::from_millis(500);

/// Settings that follow their files. A certificate and its key are seldom replaced in one step, so
/// the last pair that worked stays in use meanwhile.
pub struct Server {
    files: TlsFiles,
    /// It is never locked while a file is read.
    loaded: Arc<Mutex<Loaded>>,
    reloads: Followed<()>,
}

#[derive(Clone)]
struct Loaded {
    stamps: Vec<Option<Stamp>>,
    config: Arc<ServerConfig>,
    last_load: Result<(), String>,
}

impl Server {
    pub fn new(files: TlsFiles) -> Result<Self, String> {
        let first_load = Followed::new({
            let files = files.clone();
            move || -> Result<_, String> {
                Ok(Loaded { stamps: files.stamps(), config: load(&files)?, last_load: Ok(()) })
            }
        });
        let loaded = first_load.read_blocking(HUNG_AFTER).ok_or_else(|| no_answer(&files))??;
        let loaded = Arc::new(Mutex::new(loaded));
        let reloads = Followed::new({
            let files = files.clone();
            let loaded = loaded.clone();
            move || reload_if_changed(&files, &loaded)
        });
        Ok(Self { files, loaded, reloads })
    }

    /// A new connection gets what the files hold, or what they last held if they are slow or bad.
    pub async fn config(&self) -> Arc<ServerConfig> {
        self.reloads.read(HANDSHAKE_PATIENCE).await;
        self.loaded.lock().config.clone()
    }

    /// Whether other certificates have been loaded since these.
    pub fn has_replaced(&self, config: &Arc<ServerConfig>) -> bool {
        !Arc::ptr_eq(config, &self.loaded.lock().config)
    }

    /// Says why the files on disk are not the ones in use.
    pub async fn check_files(&self) -> Result<(), String> {
        self.reloads.read(HUNG_AFTER).await.ok_or_else(|| no_answer(&self.files))?;
        self.loaded.lock().last_load.clone()
    }
}

fn no_answer(files: &TlsFiles) -> String {
    let paths: Vec<_> = files.paths().map(|path| path.display().to_string()).collect();
    format!("one of {} does not answer; mend its mount, or move it", paths.join(", "))
}

fn reload_if_changed(files: &TlsFiles, loaded: &Mutex<Loaded>) {
    let stamps = files.stamps();
    if stamps == loaded.lock().stamps {
        return;
    }
    let config = load(files);
    if config.is_ok() {
        tracing::info!("reloaded the server's certificates");
    }
    let mut loaded = loaded.lock();
    loaded.stamps = stamps;
    loaded.last_load = config.map(|config| loaded.config = config);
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
