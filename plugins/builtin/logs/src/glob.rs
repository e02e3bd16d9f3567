//! Finds the paths that a glob names. Its syntax is that of the grant that is made from it.

use std::collections::BTreeSet;

use fast_glob::glob_match;
use gaugebox_sdk::host::{self, ErrorKind};

use crate::names;

/// This many files, or directories to list, still leave a call time to read.
const MAX_PATHS: usize = 5000;

pub struct Glob {
    /// With single slashes, and no `.`.
    pub text: String,
}

#[derive(Default)]
pub struct Listing {
    /// They need not exist, as a name without a wildcard is taken at its word.
    pub paths: BTreeSet<String>,
    /// The directories that were listed, each with its last slash.
    pub listed: BTreeSet<String>,
    /// The directories that could not be listed, and why.
    pub failed: Vec<(String, String)>,
}

impl Glob {
    pub fn new(text: &str) -> Result<Self, String> {
        if !text.starts_with('/') {
            return Err(format!("`{text}` must start with /"));
        }
        if text.ends_with('/') {
            return Err(format!("`{text}` is a directory; name its files, as in {text}*.log"));
        }
        let segments = text.split('/').filter(|segment| !matches!(*segment, "" | "."));
        let text: String = segments.flat_map(|segment| ["/", segment]).collect();
        Ok(Self { text: if text.ends_with("/**") { text + "/*" } else { text } })
    }

    pub fn matches(&self, path: &str) -> bool {
        glob_match(&self.text, path)
    }

    pub fn list(&self) -> Listing {
        let segments: Vec<_> = self.text.split('/').skip(1).collect();
        let mut listing = Listing::default();
        let mut to_visit = vec![("/".to_owned(), &segments[..])];
        while let Some((directory, segments)) = to_visit.pop() {
            let Some((&segment, rest)) = segments.split_first() else { continue };
            if segment == "**" {
                to_visit.push((directory.clone(), rest));
            }
            for name in listing.names(&directory, segment, !rest.is_empty()) {
                let path = format!("{directory}{name}");
                if rest.is_empty() {
                    listing.paths.insert(path);
                } else if segment != "**" {
                    to_visit.push((path + "/", rest));
                } else if host::read_link(&path).is_err() {
                    // As in a shell, `**` follows no link, which could lead it in a circle.
                    to_visit.push((path + "/", segments));
                }
            }
            if listing.paths.len().max(listing.listed.len() + to_visit.len()) > MAX_PATHS {
                let why = format!("{}: it leads to over {MAX_PATHS} paths; narrow it", self.text);
                return Listing { failed: vec![("/".into(), why)], ..Listing::default() };
            }
        }
        listing
    }
}

impl Listing {
    /// The directories, or else the files, in `directory` that one segment of a glob names.
    fn names(&mut self, directory: &str, segment: &str, is_dir: bool) -> Vec<String> {
        if !segment.contains(['*', '?', '[', '{', '\\']) {
            return vec![segment.into()];
        }
        let entries = match host::list_dir(directory) {
            Ok(entries) => entries,
            Err(error) if error.kind() == ErrorKind::NotFound => return Vec::new(),
            Err(error) => {
                self.failed.push((directory.into(), error.to_string()));
                return Vec::new();
            }
        };
        self.listed.insert(directory.into());
        // To the library, a `!` at the very start would turn the glob into its opposite.
        let pattern = format!("/{segment}");
        let is_named = |name: &String| {
            // As in a shell, which spares us the temporary files of editors and of rsync.
            let is_hidden = name.starts_with('.') && !segment.starts_with('.');
            !is_hidden && !names::is_compressed(name) && glob_match(&pattern, format!("/{name}"))
        };
        let entries = entries.into_iter().filter(|entry| entry.is_dir == is_dir);
        entries.map(|entry| entry.name).filter(is_named).collect()
    }
}
