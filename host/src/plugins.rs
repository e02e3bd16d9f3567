//! Where plugins come from: the binary itself, and the plugin directory.

use std::borrow::Cow;
use std::io;
use std::path::PathBuf;

use crate::disk::{Stamp, read_regular};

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

    pub fn read(&self, max_bytes: usize) -> io::Result<Cow<'static, [u8]>> {
        match self {
            Self::Builtin(name) => {
                Ok(Builtin::named(name).ok_or(io::ErrorKind::NotFound)?.wasm.into())
            }
            Self::File(path, _) => Ok(read_regular(path, max_bytes as u64)?.into()),
        }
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
