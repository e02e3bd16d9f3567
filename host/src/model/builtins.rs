//! The plugins that are part of the binary. `plugins/build.sh` puts them into `host/builtin/`.

pub mod names;

pub struct Builtin {
    pub name: &'static str,
    pub wasm: &'static [u8],
    /// Its source's settings and grants, in the form of a `[sources.NAME]` table.
    pub defaults: &'static str,
}

macro_rules! builtins {
    ($($name:literal),*) => {
        &[$(Builtin {
            name: $name,
            wasm: include_bytes!(concat!("../../builtin/", $name, ".wasm")),
            defaults: include_str!(concat!("../../builtin/", $name, ".toml")),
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
