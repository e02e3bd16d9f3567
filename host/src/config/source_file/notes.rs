//! What `install` remembers from one version of a plugin to the next, in comments at the end of the
//! source's file. If they are deleted, it takes nothing out, and offers declined requests again.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde_json::Value as Json;
use sha2::{Digest, Sha256};

use crate::config::values;
use crate::model::text::untrusted;

/// How a note's line starts. The `1` is the version of the format.
const GRANTED: &str = "# gaugebox install/1 has granted: ";
const SET_ASIDE: &str = "# gaugebox install/1 has set aside: config.";
const DIGEST_BYTES: usize = 8;

#[derive(Debug, Default, PartialEq)]
pub struct Notes {
    /// A digest of each request that `install` has written. With the text itself, a search and
    /// replace would change this record along with the line, and pass the edit off as `install`'s.
    granted: BTreeSet<String>,
    /// Config values that the installed version does not take, for one that does.
    pub set_aside: BTreeMap<String, Json>,
}

impl Notes {
    /// Gives the notes, and the text without them.
    pub fn split_off(text: &str) -> (Self, String) {
        let mut notes = Self::default();
        let rest = text.split_inclusive('\n').filter(|line| notes.read(line).is_none()).collect();
        (notes, rest)
    }

    /// Gives `None` for a line that is no note.
    fn read(&mut self, line: &str) -> Option<()> {
        match line.strip_prefix(GRANTED) {
            Some(digests) => self.granted.extend(digests.split_whitespace().map(String::from)),
            None => {
                let (key, value) = line.strip_prefix(SET_ASIDE)?.split_once(" = ")?;
                self.set_aside.insert(key.into(), values::parse_json(value)?);
            }
        }
        Some(())
    }

    /// Whether `install` once wrote this, be it in the file still or not.
    pub fn has_granted(&self, key: &str, value: &Json) -> bool {
        self.granted.contains(&digest(key, value))
    }

    pub fn note_granted(&mut self, key: &str, value: &Json) {
        self.granted.insert(digest(key, value));
    }

    pub fn forget_granted(&mut self, key: &str, value: &Json) {
        self.granted.remove(&digest(key, value));
    }
}

impl fmt::Display for Notes {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if !self.granted.is_empty() {
            writeln!(f, "{GRANTED}{}", Vec::from_iter(self.granted.clone()).join(" "))?;
        }
        self.set_aside.iter().try_for_each(|(key, value)| {
            writeln!(f, "{SET_ASIDE}{key} = {}", untrusted::toml(value.clone()))
        })
    }
}

fn digest(key: &str, value: &Json) -> String {
    hex::encode(&Sha256::digest(format!("{key} = {value}"))[..DIGEST_BYTES])
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Frozen: every later release must read it.
    const VERSION_1: &str = "# gaugebox install/1 has granted: 0dea5d84de7c7cfe 1c11d75129c04b10\n\
                             # gaugebox install/1 has set aside: config.hosts = [\"a\\n\", {b = 1}]\n";

    #[test]
    fn version_1_is_what_is_written_and_read() {
        let mut notes = Notes::default();
        notes.note_granted("allow.read", &json!("{config.path}"));
        notes.note_granted("max-series", &json!(5));
        notes.set_aside.insert("hosts".into(), json!(["a\n", {"b": 1}]));
        assert_eq!(notes.to_string(), VERSION_1);
        let file = format!("a = 1\n{VERSION_1}# Mine.");
        assert_eq!(Notes::split_off(&file), (notes, "a = 1\n# Mine.".into()));
    }
}
