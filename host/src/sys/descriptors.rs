//! Shares out the process's file descriptors, so that neither plugins nor clients can take those
//! that the other needs, or those for state files and single reads.

use std::sync::{Arc, LazyLock};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::sys::quota::Quota;

/// Each kept file costs 4 to 5 KiB of kernel memory.
const MAX_KEPT: usize = 16_384;
/// Two for each of 10,000 containers fit the built-ins' share.
const MAX_SIGNALS: usize = 32_768;
/// Kept files and signals leave this many descriptors for everything else.
const SPARE: usize = 2048;

pub struct Budget {
    /// Kernel files that stay open between calls.
    pub kept: Arc<Quota>,
    /// How many more may stay open on descriptors that the built-ins' signals do not need just now.
    pub loans: Arc<Quota>,
    /// Kernel files whose changes a watch waits for. No plugin from a file can keep the built-ins'.
    pub builtins_signals: Arc<Quota>,
    pub signals: Arc<Quota>,
    /// What guests hold open through WASI.
    pub guests: Arc<Quota>,
    pub connections: usize,
}

/// Its first use raises the soft limit.
pub static BUDGET: LazyLock<Budget> = LazyLock::new(|| {
    let limit = getrlimit(Resource::Nofile);
    // If it cannot be raised, the shares are smaller.
    let _ = setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit });
    let all = getrlimit(Resource::Nofile).current.map_or(usize::MAX, |all| all as usize);
    let room = all - SPARE.min(all / 4 * 3);
    let signals = MAX_SIGNALS.min(room / 4);
    let kept = MAX_KEPT.min(room - signals);
    let share = (all - kept - signals) / 8 * 3;
    Budget {
        kept: Quota::new(kept),
        loans: Quota::new(MAX_KEPT - kept),
        builtins_signals: Quota::new(signals - signals / 4),
        signals: Quota::new(signals / 4),
        guests: Quota::new(share),
        connections: share,
    }
});
