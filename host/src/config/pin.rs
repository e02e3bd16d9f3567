//! A source's `sha256`.

use toml::de::DeValue;

use super::values;

/// The hashes of the files that a source may run. Without any, it runs whatever file is there.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pin(Vec<String>);

impl Pin {
    /// Reads one hash, or a list of which any may match.
    pub(super) fn read(value: DeValue) -> Result<Self, String> {
        let hashes =
            if value.is_array() { values::texts(value)? } else { vec![values::text(value)?] };
        if hashes.is_empty() {
            return Err(
                "the list is empty, so no file could run; add a hash, or remove the key".into()
            );
        }
        hashes.iter().map(|hash| values::sha256(hash)).collect::<Result<_, _>>().map(Self)
    }

    pub fn is_set(&self) -> bool {
        !self.0.is_empty()
    }

    pub fn allows(&self, sha256: &str) -> bool {
        !self.is_set() || self.0.iter().any(|pinned| pinned == sha256)
    }

    /// The hash, if it allows just one file.
    pub fn only(&self) -> Option<&str> {
        match self.0.as_slice() {
            [sha256] => Some(sha256),
            _ => None,
        }
    }
}
