//! The plugins that are part of the binary. `plugins/build.sh` puts them into `host/builtin/`.

pub mod names;

pub struct Builtin {
    pub name: &'static str,
    pub wasm: &'static [u8],
    /// The text of its `plugin.toml`. Unlike a file's, its requests are granted.
    pub manifest: &'static str,
    pub wakes_on: WakesOn,
}

/// What gives a built-in something to report. Until then it is not even compiled.
#[derive(Clone, Copy, PartialEq)]
pub enum WakesOn {
    Start,
    Config,
    /// Saved state counts too, as it holds earlier events.
    ConfigOrEvents,
    /// Until a table names it, it is not even a source.
    Table,
}

macro_rules! builtins {
    ($($name:literal: $wakes_on:ident,)*) => {
        &[$(Builtin {
            name: $name,
            wasm: include_bytes!(concat!("../../builtin/", $name, ".wasm")),
            manifest: include_str!(concat!("../../builtin/", $name, ".toml")),
            wakes_on: WakesOn::$wakes_on,
        }),*]
    };
}

pub static BUILTINS: &[Builtin] = builtins! {
    "blackbox": Table,
    "cluster-rate": ConfigOrEvents,
    "cluster-utilization": ConfigOrEvents,
    "container-usage": Start,
    "fs-perf": ConfigOrEvents,
    "hadoop-jmx": Table,
    "json": Table,
    "localization": ConfigOrEvents,
    "logs": Table,
    "node-utilization": Start,
    "scrape": Table,
    "systemd": Table,
    "textfile": Config,
};

/// The built-ins whose names a target or the config chooses. They rank as files with a table do, so
/// that they cannot take the names of the others.
pub const WITH_FOREIGN_NAMES: [&str; 3] = ["json", "logs", "scrape"];

/// The built-in whose metrics are wanted soonest after a start.
pub const COMPILED_FIRST: &str = "node-utilization";

impl PartialEq for Builtin {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Builtin {
    pub fn named(name: &str) -> Option<&'static Self> {
        BUILTINS.iter().find(|builtin| builtin.name == name)
    }

    pub fn runs_by_default(&self) -> bool {
        self.wakes_on != WakesOn::Table
    }

    /// The hash that its build noted. Hashing would bring into memory bytes that only a compile
    /// needs.
    pub fn sha256(&self) -> Option<&'static str> {
        let file = format!("  ./{}.wasm", self.name);
        include_str!("../../builtin/fingerprint").lines().find_map(|line| line.strip_suffix(&file))
    }
}

#[cfg(test)]
mod tests {
    use sha2::{Digest, Sha256};

    use super::*;

    #[test]
    fn each_built_in_has_the_hash_that_is_noted() {
        for builtin in BUILTINS {
            assert_eq!(builtin.sha256(), Some(&*hex::encode(Sha256::digest(builtin.wasm))));
        }
    }
}
