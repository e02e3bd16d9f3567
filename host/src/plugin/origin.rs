//! Where a plugin's bytes are: in the binary itself, or in a file.

use std::borrow::Cow;
use std::io;
use std::path::PathBuf;

use sha2::{Digest, Sha256};

use crate::model::builtins::Builtin;
use crate::sys::disk::{Stamp, read_regular};

/// One version of a plugin, not yet read.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    Builtin(&'static str),
    File(PathBuf, Stamp),
}

impl Origin {
    pub fn is_builtin(&self) -> bool {
        matches!(self, Self::Builtin(_))
    }

    /// Its bytes and their SHA-256. A file is read once, so that the bytes that are hashed are the
    /// ones that are compiled.
    pub fn read(&self, max_bytes: usize) -> io::Result<(Cow<'static, [u8]>, String)> {
        let (wasm, sha256) = match self {
            Self::Builtin(name) => {
                let builtin = Builtin::named(name).ok_or(io::ErrorKind::NotFound)?;
                (Cow::from(builtin.wasm), builtin.sha256())
            }
            Self::File(path, _) => (read_regular(path, max_bytes as u64)?.into(), None),
        };
        let sha256 = sha256.map_or_else(|| hex::encode(Sha256::digest(&wasm)), String::from);
        Ok((wasm, sha256))
    }
}

impl std::fmt::Display for Origin {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Builtin(name) => write!(f, "built-in {name}"),
            Self::File(path, _) => path.display().fmt(f),
        }
    }
}
