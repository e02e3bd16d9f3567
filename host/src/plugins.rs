//! Where plugins come from: the binary itself, and the plugin directory.

pub mod names;

use std::borrow::Cow;
use std::io;
use std::path::PathBuf;

use sha2::{Digest, Sha256};

use crate::disk::{Stamp, read_regular};

/// The interface that every plugin is built against.
pub const WIT: &str = include_str!("../wit/metrics.wit");

pub struct Builtin {
    pub name: &'static str,
    wasm: &'static [u8],
    /// Its source's settings and grants, in the form of a `[sources.NAME]` table.
    pub defaults: &'static str,
}

macro_rules! builtins {
    ($($name:literal),*) => {
        &[$(Builtin {
            name: $name,
            wasm: include_bytes!(concat!("../builtin/", $name, ".wasm")),
            defaults: include_str!(concat!("../builtin/", $name, ".toml")),
        }),*]
    };
}

pub static BUILTINS: &[Builtin] = builtins![
    "cluster-rate",
    "cluster-utilization",
    "container-usage",
    "fs-perf",
    "localization",
    "node-utilization",
    "textfile"
];

impl Builtin {
    pub fn named(name: &str) -> Option<&'static Self> {
        BUILTINS.iter().find(|builtin| builtin.name == name)
    }

    /// As its build noted it. Hashing would bring into memory bytes that only a compile needs.
    fn sha256(&self) -> Option<&'static str> {
        let file = format!("  ./{}.wasm", self.name);
        include_str!("../builtin/fingerprint").lines().find_map(|line| line.strip_suffix(&file))
    }
}

/// How far the operator has vouched for a source. The higher rank wins a metric's name, and memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    /// A file in the plugin directory, of which the config says nothing.
    DroppedIn,
    /// A file whose source has a `[sources.NAME]` table.
    Configured,
    Builtin,
}

impl Rank {
    pub fn of(is_builtin: bool, has_table: bool) -> Self {
        match (is_builtin, has_table) {
            (true, _) => Self::Builtin,
            (false, true) => Self::Configured,
            (false, false) => Self::DroppedIn,
        }
    }
}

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_built_in_has_the_hash_that_is_noted() {
        for builtin in BUILTINS {
            assert_eq!(builtin.sha256(), Some(&*hex::encode(Sha256::digest(builtin.wasm))));
        }
    }
}
