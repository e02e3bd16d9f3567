//! Shares out the memory mappings that the kernel allows a process. Were they to run out, any
//! allocation could abort it.

use std::sync::{Arc, LazyLock};

use super::quota::Quota;

/// The kernel's default for `vm.max_map_count`.
const USUAL_MAPPINGS: usize = 65_530;
/// This many are left for the program, its threads and its heap.
const SPARE: usize = 5530;
/// A stack takes two, a plugin's code up to four, and a memory four. The rest is for the second
/// instance of a swap, and for plugins with several memories.
const PER_SOURCE: usize = 12;
/// Each memory reserves 4 GiB of addresses, and a process has 128 TiB.
const MOST_SOURCES: usize = 16_000;
const FEWEST_SOURCES: usize = 16;

pub struct Budget {
    pub sources: usize,
    /// The WebAssembly memories of all instances together.
    pub memories: Arc<Quota>,
}

pub static BUDGET: LazyLock<Budget> = LazyLock::new(|| {
    let setting = std::fs::read_to_string("/proc/sys/vm/max_map_count").unwrap_or_default();
    let mappings = setting.trim().parse().unwrap_or(USUAL_MAPPINGS);
    let sources = (mappings.saturating_sub(SPARE) / PER_SOURCE).clamp(FEWEST_SOURCES, MOST_SOURCES);
    Budget { sources, memories: Quota::new(sources * 3 / 2) }
});

impl Budget {
    /// How to make room for more sources.
    pub fn advice(&self) -> &'static str {
        match self.sources {
            MOST_SOURCES => "disable some sources, or share them among several gaugeboxes",
            _ => "disable some sources, or raise the sysctl vm.max_map_count and restart",
        }
    }
}
