//! The files of one call, read in one batch.

use gaugebox_sdk::host::{self, ErrorKind};
use kernel_files::Problems;

/// Process 1's view is the host's, even from inside a container. Where it is hidden, the reader's
/// own view has to do.
const FALLBACKS: [(&str, &str); 2] =
    [("/proc/1/net/dev", "/proc/net/dev"), ("/proc/1/mountinfo", "/proc/self/mountinfo")];

pub struct Files<'a> {
    paths: &'a [&'a str],
    texts: Vec<Option<String>>,
}

impl<'a> Files<'a> {
    pub fn read(paths: &'a [&'a str], problems: &mut Problems) -> Self {
        let texts = paths.iter().zip(host::read_many(paths)).map(|(path, result)| {
            problems.note(result.or_else(|error| {
                match FALLBACKS.iter().find(|(preferred, _)| preferred == path) {
                    Some((_, fallback)) => host::read(fallback).map_err(|second| {
                        if second.kind() == ErrorKind::NotFound { error } else { second }
                    }),
                    None => Err(error),
                }
            }))
        });
        Self { paths, texts: texts.collect() }
    }

    /// The file's text, which is empty if it could not be read.
    pub fn text(&self, path: &str) -> &str {
        let index = self.paths.iter().position(|&known| known == path);
        index.and_then(|index| self.texts[index].as_deref()).unwrap_or_default()
    }
}

/// How long to go on using files that seldom change, as each call to the host has its cost.
#[derive(Default)]
pub struct Lease {
    until: f64,
}

impl Lease {
    /// A minute, unless a read failed: its warning must be given on every call.
    pub fn after<'a, T: 'a>(reads: impl IntoIterator<Item = &'a Result<T, host::Error>>) -> Self {
        let mut errors = reads.into_iter().filter_map(|read| read.as_ref().err());
        let is_sound = errors.all(|error| error.kind() == ErrorKind::NotFound);
        Self { until: if is_sound { host::monotonic_seconds() + 60.0 } else { 0.0 } }
    }

    pub fn is_over(&self) -> bool {
        host::monotonic_seconds() >= self.until
    }
}
