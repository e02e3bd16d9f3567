//! Where and how an operator adds to a source's grants.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::Location;
use super::grant_settings::GrantSettings;

/// What a new `[sources.NAME]` table has to take into account.
#[derive(Clone, Debug, PartialEq)]
pub struct Amendment {
    /// It has no table for the source, as TOML allows no second one. It is read after every file
    /// that has, so its keys win.
    pub file: PathBuf,
    /// The source's patterns by key, as they are written and with a built-in's defaults. A new list
    /// replaces the old one, and so has to repeat them.
    pub written: Vec<(&'static str, Vec<String>)>,
    /// The other keys that the operator has set for this source.
    pub(super) set_keys: BTreeSet<String>,
    /// Where relative paths start.
    pub(super) base: PathBuf,
}

impl Amendment {
    /// `last_file` is the last that has a table for the source.
    pub(super) fn new(
        source: &str,
        grants: &GrantSettings,
        set_keys: BTreeSet<String>,
        location: &Location,
        last_file: Option<&Path>,
    ) -> Self {
        let directory = location.base().join("conf.d");
        let last_file = last_file.filter(|file| file.parent() == Some(&directory));
        let last_name = last_file.and_then(Path::file_name).unwrap_or_default().to_string_lossy();
        let file = match location.paths().is_empty() {
            // Without a config file, `conf.d` is not read.
            true => location.base().join("gaugebox.toml"),
            false => directory.join(name_after(&last_name, source)),
        };
        Self { file, written: grants.by_key(), set_keys, base: location.base().into() }
    }

    pub fn patterns(&self, key: &str) -> &[String] {
        self.written
            .iter()
            .find(|(written, _)| *written == key)
            .map_or(&[], |(_, patterns)| patterns)
    }

    pub fn has_pattern(&self, key: &str, pattern: &str) -> bool {
        self.patterns(key).iter().any(|written| written == pattern)
    }
}

/// A file name that sorts after `last`: the source's own, or else `last` with a higher number.
fn name_after(last: &str, source: &str) -> String {
    let own = format!("{source}.toml");
    if *own > *last {
        return own;
    }
    let stem = last.trim_end_matches(".toml");
    match stem.rsplit_once('_').map(|(start, number)| (start, number.as_bytes())) {
        Some((start, [digit @ b'1'..=b'8'])) => format!("{start}_{}.toml", char::from(digit + 1)),
        _ => format!("{stem}_2.toml"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_next_file_sorts_after_the_last() {
        for (last, next) in [
            ("", "mail.toml"),
            ("10-all.toml", "mail.toml"),
            ("mail.toml", "mail_2.toml"),
            ("mail_2.toml", "mail_3.toml"),
            ("mail_9.toml", "mail_9_2.toml"),
            ("site.toml", "site_2.toml"),
        ] {
            assert_eq!(name_after(last, "mail"), next);
            assert!(next > last);
        }
    }
}
