//! What this process uses, and may use.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::sync::LazyLock;
use std::time::{Duration, Instant, UNIX_EPOCH};

use parking_lot::Mutex;
use rustix::param::{clock_ticks_per_second, page_size};
use rustix::process::{Resource, getrlimit};
use rustix::time::{ClockId, clock_gettime};

const DESCRIPTORS: &str = "/proc/self/fd";
/// Listing thousands of descriptors takes longer than a whole scrape.
const LISTING_LIFE: Duration = Duration::from_secs(30);

/// What cannot be learnt just now is `None`. A limit that is not set is the largest `u64`.
pub struct Usage {
    pub resident_bytes: Option<f64>,
    pub virtual_bytes: Option<f64>,
    pub max_virtual_bytes: f64,
    pub open_descriptors: Option<f64>,
    pub max_descriptors: f64,
    /// This is in Unix time.
    pub started_at: Option<f64>,
}

pub fn usage() -> Usage {
    static STARTED_AT: LazyLock<Option<f64>> = LazyLock::new(started_at);
    let statm = statm().unwrap_or_default();
    let bytes = |column| Some(number_in(&statm, column)? * page_size() as f64);
    let limit = |resource| getrlimit(resource).current.unwrap_or(u64::MAX) as f64;
    Usage {
        resident_bytes: bytes(1),
        virtual_bytes: bytes(0),
        max_virtual_bytes: limit(Resource::As),
        open_descriptors: open_descriptors().map(|count| count as f64),
        max_descriptors: limit(Resource::Nofile),
        started_at: *STARTED_AT,
    }
}

pub fn cpu_seconds() -> f64 {
    seconds_on(ClockId::ProcessCPUTime)
}

/// The time on a clock that is never set, and that stands still while the machine sleeps.
pub fn steady_seconds() -> f64 {
    seconds_on(ClockId::Monotonic)
}

/// The file stays open, as opening it takes longer than reading it.
fn statm() -> Option<String> {
    static FILE: LazyLock<Option<File>> = LazyLock::new(|| File::open("/proc/self/statm").ok());
    let mut line = [0; 256];
    let length = FILE.as_ref()?.read_at(&mut line, 0).ok()?;
    Some(String::from_utf8_lossy(&line[..length]).into())
}

fn number_in(text: &str, column: usize) -> Option<f64> {
    text.split_ascii_whitespace().nth(column)?.parse().ok()
}

fn seconds_on(clock: ClockId) -> f64 {
    let time = clock_gettime(clock);
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}

fn started_at() -> Option<f64> {
    let stat = fs::read_to_string("/proc/self/stat").ok()?;
    // The program's name comes before that bracket, and may hold spaces.
    let ticks_after_boot = number_in(stat.rsplit_once(')')?.1, 19)?;
    let age = seconds_on(ClockId::Boottime) - ticks_after_boot / clock_ticks_per_second() as f64;
    let start = UNIX_EPOCH.elapsed().ok()?.as_secs_f64() - age;
    Some((start * 100.0).round() / 100.0)
}

/// Since Linux 6.2 the directory's size is the count. Before, it is 0.
fn open_descriptors() -> Option<u64> {
    match fs::metadata(DESCRIPTORS).ok()?.len() {
        0 => listed_descriptors(),
        count => Some(count),
    }
}

fn listed_descriptors() -> Option<u64> {
    static LATEST: Mutex<Option<(Instant, u64)>> = Mutex::new(None);
    let mut latest = LATEST.lock();
    if latest.is_none_or(|(listed_at, _)| listed_at.elapsed() > LISTING_LIFE) {
        // The listing holds a descriptor of its own.
        let count = fs::read_dir(DESCRIPTORS).ok()?.skip(1).count();
        *latest = Some((Instant::now(), count as u64));
    }
    latest.map(|(_, count)| count)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn descriptors_are_counted_on_kernels_old_and_new() {
        let files: Vec<_> = (0..200).map(|_| fs::File::open("/dev/null").unwrap()).collect();
        assert!(listed_descriptors() > Some(files.len() as u64));
        assert!(open_descriptors() > Some(files.len() as u64));
    }
}
