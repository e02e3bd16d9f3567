//! Lets go of the parts of the program that only its start needed.
//!
//! Parsing flags and config and linking plugins touch megabytes of code that then lie unused. Those
//! pages are clean, so the kernel could reclaim them anyway, and this frees little. But they would
//! count as resident for good, and hide what the daemon really works with.

use std::ops::Range;

use rustix::mm::{Advice, madvise};

/// The code and constants of the program and of the libraries that it was linked with.
pub struct ProgramPages(Vec<Range<usize>>);

impl ProgramPages {
    /// It must be called before anything else is mapped from a file, such as a plugin, as that could
    /// be gone by the time of [`Self::unmap`], and the heap be in its place.
    pub fn find() -> Self {
        Self(unchanged_mappings(&std::fs::read_to_string("/proc/self/smaps").unwrap_or_default()))
    }

    /// What is still in use is mapped again from the page cache, the next time that it is needed.
    pub fn unmap(self) {
        for range in self.0 {
            let start = std::ptr::without_provenance_mut(range.start);
            #[allow(unsafe_code)]
            // SAFETY: the mapping lasts as long as the process. It is read-only, and none of its
            // pages differs from the file. So every address reads the same afterwards.
            let _ = unsafe { madvise(start, range.len(), Advice::LinuxDontNeed) };
        }
    }
}

/// The read-only mappings of files. One that has anonymous pages is left out: the loader has
/// written addresses into it, which the file does not hold.
fn unchanged_mappings(smaps: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut candidate = None;
    for line in smaps.lines() {
        let mut words = line.split_whitespace();
        match (words.next(), words.next()) {
            (Some("Anonymous:"), size) => {
                found.extend(candidate.take().filter(|_| size == Some("0")))
            }
            (Some(addresses), Some("r--p" | "r-xp")) if line.contains('/') => {
                let address = |hex| usize::from_str_radix(hex, 16).ok();
                candidate = addresses
                    .split_once('-')
                    .and_then(|(start, end)| Some(address(start)?..address(end)?));
            }
            _ => {}
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_file_can_give_back_is_chosen() {
        let smaps = [
            ("1000-2000 r--p", "/bin/a b", 0),
            ("2000-5000 r-xp", "/bin/a b", 0),
            ("5000-6000 r--p", "/bin/a b", 4),
            ("6000-7000 rw-p", "/bin/a b", 0),
            ("7000-8000 r-xp", "/lib/c", 0),
            ("8000-9000 r-xp", "[vdso]", 0),
        ]
        .map(|(head, file, kib)| {
            format!("{head} 0 fe:00 7  {file}\nRss: 4 kB\nAnonymous: {kib} kB\n")
        });
        assert_eq!(
            unchanged_mappings(&smaps.concat()),
            [0x1000..0x2000, 0x2000..0x5000, 0x7000..0x8000]
        );
    }
}
