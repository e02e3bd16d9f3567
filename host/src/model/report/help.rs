//! The help that a source has sent so far.

use std::sync::Arc;

use foldhash::HashMap;

const MAX_HELP_BYTES: usize = 2048;
/// A plugin may send help for new names without end.
const MAX_TOTAL_BYTES: usize = 4 << 20;
const ENTRY_OVERHEAD_BYTES: usize = 64;

#[derive(Default)]
pub struct HelpBook {
    entries: HashMap<String, Arc<str>>,
    bytes: usize,
    /// How many times it has changed.
    pub revision: u64,
}

impl HelpBook {
    /// Returns false if there was no room.
    pub fn remember(&mut self, name: String, help: &str) -> bool {
        let help = help[..help.floor_char_boundary(MAX_HELP_BYTES)].trim();
        let known = self.entries.get(&name);
        if help.is_empty() || known.is_some_and(|known| **known == *help) {
            return true;
        }
        let cost = |help: &str| name.len() + help.len() + ENTRY_OVERHEAD_BYTES;
        let bytes = self.bytes + cost(help) - known.map_or(0, |known| cost(known));
        if bytes <= MAX_TOTAL_BYTES {
            self.bytes = bytes;
            self.revision += 1;
            self.entries.insert(name, help.into());
        }
        bytes <= MAX_TOTAL_BYTES
    }

    pub fn get(&self, name: &str) -> Option<Arc<str>> {
        self.entries.get(name).cloned()
    }
}
