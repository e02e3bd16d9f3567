//! Where a plugin's bytes are: in the binary itself, in a file, or just fetched.

use std::borrow::Cow;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use sha2::{Digest, Sha256};

use super::section;
use crate::config::Manifest;
use crate::model::builtins::Builtin;
use crate::sys::disk::{Stamp, read_regular};

/// One version of a plugin, not yet read.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    Builtin(&'static str),
    File(PathBuf, Stamp),
    /// It is about to be installed.
    Fetched(Bytes),
}

impl Origin {
    pub fn is_builtin(&self) -> bool {
        matches!(self, Self::Builtin(_))
    }

    /// Its bytes and their SHA-256. A file is read once, so that the bytes that are hashed are the
    /// ones that are compiled.
    pub fn read(&self, max_bytes: usize) -> io::Result<(Cow<'static, [u8]>, String)> {
        let (wasm, noted) = match self {
            Self::Builtin(name) => {
                let builtin = Builtin::named(name).ok_or(io::ErrorKind::NotFound)?;
                (Cow::from(builtin.wasm), builtin.sha256())
            }
            Self::File(path, _) => (read_regular(path, max_bytes as u64)?.into(), None),
            Self::Fetched(wasm) if wasm.len() > max_bytes => {
                return Err(io::ErrorKind::FileTooLarge.into());
            }
            Self::Fetched(wasm) => (wasm.to_vec().into(), None),
        };
        let sha256 = noted.map_or_else(|| sha256(&wasm), String::from);
        Ok((wasm, sha256))
    }

    /// `wasm` is what [`Self::read`] gave. A built-in's is not looked at, and so stays on the disk.
    pub fn manifest(&self, wasm: &[u8]) -> Result<Option<Arc<Manifest>>, section::Error> {
        match self {
            Self::Builtin(name) => Ok(Builtin::named(name).map(Manifest::of_builtin).cloned()),
            Self::File(..) | Self::Fetched(_) => Ok(section::manifest_of(wasm)?.map(Arc::new)),
        }
    }

    /// Its manifest, if it can be read and has a sound one.
    pub fn read_manifest(&self, max_bytes: usize) -> Option<Arc<Manifest>> {
        self.manifest(&self.read(max_bytes).ok()?.0).ok()?
    }
}

impl std::fmt::Display for Origin {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Builtin(name) => write!(f, "built-in {name}"),
            Self::File(path, _) => path.display().fmt(f),
            // The error around it has said where it came from.
            Self::Fetched(_) => f.write_str("it"),
        }
    }
}

/// In hexadecimal, as a pin and a registry's digest have it.
pub fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}
