//! Which of a CPU's readings to believe. To Prometheus any fall is a reset, which gives a rate the
//! counter's whole value at once. So a small fall is held, and a leap either way must last.

use super::{IDLE, IOWAIT, TICKS_PER_SECOND};

/// A smaller fall is the kernel's jitter.
const JITTER_SECONDS: f64 = 3.0;
/// The kernel can move the whole of a CPU's present sleep from iowait to idle.
const IOWAIT_JITTER_SECONDS: f64 = 60.0;
/// How much more than the time that has passed a counter may gain, as some are added up late.
const LATE_SECONDS: f64 = 60.0;
/// For how many calls a leap is held back.
const MOST_DOUBTS: u8 = 2;

/// Brings what is served up to a reading that was made `elapsed` seconds after the last, if that is
/// known. Takes and returns the number of calls in a row that have held back a leap.
pub fn follow(served: &mut Vec<u64>, reading: &[u64], elapsed: Option<f64>, doubts: u8) -> u8 {
    let seconds = |more: u64, less: u64| more.saturating_sub(less) as f64 / TICKS_PER_SECOND;
    // A CPU that was plugged in again starts afresh.
    let idle = served.get(IDLE).zip(reading.get(IDLE));
    if idle.is_some_and(|(&served, &read)| seconds(served, read) >= JITTER_SECONDS) {
        served.clear();
    }
    served.truncate(reading.len());
    served.extend(&reading[served.len()..]);

    let mut is_in_doubt = false;
    for (mode, (served, &read)) in served.iter_mut().zip(reading).enumerate() {
        let jitter = if mode == IOWAIT { IOWAIT_JITTER_SECONDS } else { JITTER_SECONDS };
        let is_leap = seconds(*served, read) >= jitter
            || elapsed.is_some_and(|elapsed| seconds(read, *served) > elapsed + LATE_SECONDS);
        if !is_leap {
            *served = read.max(*served);
        } else if doubts >= MOST_DOUBTS {
            *served = read;
        } else {
            is_in_doubt = true;
        }
    }
    if is_in_doubt { doubts + 1 } else { 0 }
}

/// Whether an instance that starts from `saved` would serve neither less than `served`, nor what it
/// has given up on. As a rule the kernel's own count sees to that, and no write is needed.
///
/// The kernel counts a CPU's present sleep as iowait while a task waits for I/O, and as idle once
/// that task has woken elsewhere. While no task waits, there is no iowait that it could take back.
pub fn outlasts_a_restart(
    served: &[u64],
    saved: &[u64],
    reading: &[u64],
    does_a_task_wait: bool,
) -> bool {
    served.iter().zip(saved).zip(reading).enumerate().all(|(mode, ((served, saved), read))| {
        let may_be_read_lower = read < served || (mode == IOWAIT && does_a_task_wait);
        saved == served || (saved < served && !may_be_read_lower)
    })
}
