//! The `[server]` table.

use std::path::{Path, PathBuf};
use std::time::Duration;

use toml::de::DeValue;
use url::Host;

use super::table::Table;
use super::{Error, values};
use crate::sys::tls::TlsFiles;

#[derive(Clone, Debug, PartialEq)]
pub struct ServerSettings {
    pub max_connections: usize,
    /// How long a request may take over its headers, and again over its body.
    pub read_timeout: Duration,
    pub max_body_bytes: usize,
    /// Further names that a `Host` header may carry, in lower case and without a dot at the end.
    pub hosts: Vec<String>,
    pub read_token_file: Option<PathBuf>,
    pub write_token_file: Option<PathBuf>,
    pub cert_file: Option<PathBuf>,
    pub key_file: Option<PathBuf>,
    pub client_ca_file: Option<PathBuf>,
}

impl Default for ServerSettings {
    fn default() -> Self {
        Self {
            max_connections: 512,
            read_timeout: Duration::from_secs(10),
            max_body_bytes: 1 << 20,
            hosts: Vec::new(),
            read_token_file: None,
            write_token_file: None,
            cert_file: None,
            key_file: None,
            client_ca_file: None,
        }
    }
}

impl ServerSettings {
    pub(super) fn read(&mut self, mut table: Table, base: &Path) -> Result<(), Error> {
        // First, as `gaugebox status` needs them even from a table with a fault in it.
        for (key, setting) in [
            ("read-token-file", &mut self.read_token_file),
            ("write-token-file", &mut self.write_token_file),
            ("cert-file", &mut self.cert_file),
            ("key-file", &mut self.key_file),
            ("client-ca-file", &mut self.client_ca_file),
        ] {
            table.take_into(key, setting, |value| Ok(base.join(values::text(value)?)))?;
        }
        if let Some(count) = table.take("max-connections", |value| values::count(value, 1))? {
            self.max_connections = count;
        }
        let least = Duration::from_millis(1);
        if let Some(time) = table.take("read-timeout", |value| values::duration(value, least))? {
            self.read_timeout = time;
        }
        if let Some(bytes) =
            table.take("max-body-size", |value| values::size(value, 1 << 10, 1 << 30))?
        {
            self.max_body_bytes = bytes;
        }
        if let Some(hosts) = table.take("hosts", host_names)? {
            self.hosts = hosts;
        }
        table.finish()
    }

    /// The keys may stand in different files, so this waits until all are read.
    pub(super) fn check_complete(&self) -> Result<(), &'static str> {
        match (&self.cert_file, &self.key_file, &self.client_ca_file) {
            (Some(_), Some(_), _) | (None, None, None) => Ok(()),
            (None, None, Some(_)) => {
                Err("`client-ca-file` needs TLS; add `cert-file` and `key-file`")
            }
            _ => Err("give both `cert-file` and `key-file`; they may be one file"),
        }
    }

    pub fn tls(&self) -> Option<TlsFiles> {
        let identity = [self.cert_file.clone()?, self.key_file.clone()?];
        Some(TlsFiles { authorities: self.client_ca_file.clone(), identity: Some(identity) })
    }

    pub fn secret_files(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.read_token_file, &self.write_token_file, &self.key_file].into_iter().flatten()
    }
}

/// Spells each name as a browser would send it.
fn host_names(value: DeValue) -> Result<Vec<String>, String> {
    let name = |text: &String| match Host::parse(text.strip_suffix('.').unwrap_or(text)) {
        Ok(host) if !text.contains(['*', ',']) => Ok(host.to_string()),
        _ => {
            Err("expected whole names without a scheme or a port, such as \"agent.example\"".into())
        }
    };
    values::texts(value)?.iter().map(name).collect()
}
