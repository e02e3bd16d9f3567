//! What the host adds to a source's requests, and the plugin never sees.

use std::path::{Path, PathBuf};

use hyper::header::{HeaderName, HeaderValue};

use crate::grants::urls::Prefix;
use crate::tls::TlsFiles;

const MAX_SECRET_BYTES: u64 = 64 << 10;

#[derive(Clone, Debug, PartialEq)]
pub struct Credential {
    pub url: Prefix,
    pub header: Option<SecretHeader>,
    pub tls: TlsFiles,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SecretHeader {
    pub name: HeaderName,
    /// Goes before what the file holds, as `Bearer ` does.
    pub prefix: String,
    pub file: PathBuf,
}

impl Credential {
    /// Reads its files, to see whether they would work.
    pub fn check(&self) -> Result<(), String> {
        self.header.as_ref().map(SecretHeader::read).transpose()?;
        self.tls.check()
    }
}

impl SecretHeader {
    pub fn read(&self) -> Result<HeaderValue, String> {
        let value = HeaderValue::try_from(self.prefix.clone() + &read_secret(&self.file)?);
        value.map_err(|_| format!("value-prefix and {} make no header", self.file.display()))
    }
}

/// The one line that a file holds. It is small, so it is read at each use, and a rotation is never
/// missed. No error quotes it.
pub fn read_secret(path: &Path) -> Result<String, String> {
    let text = crate::encoding::decode(read_file(path, MAX_SECRET_BYTES)?).unwrap_or_default();
    match text.trim() {
        secret if secret.is_empty() || secret.contains(char::is_control) => {
            Err(format!("{} must hold the secret alone, as one line of text", path.display()))
        }
        secret => Ok(secret.into()),
    }
}

pub fn read_file(path: &Path, max_bytes: u64) -> Result<Vec<u8>, String> {
    crate::disk::read_regular(path, max_bytes).map_err(|error| {
        format!("cannot read {}: {error}; make it a file that gaugebox may read", path.display())
    })
}
