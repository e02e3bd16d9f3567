//! The files of one call, read in one batch.

use gaugebox_sdk::host;
use kernel_files::{Hidepid, Problems, is_missing};

/// Process 1's view is the host's, even from inside a container. Where it is hidden, the reader's
/// own view has to do.
const FALLBACKS: [(&str, &str); 2] =
    [("/proc/1/net/", "/proc/net/"), ("/proc/1/mountinfo", "/proc/self/mountinfo")];

/// The starts of the paths whose text depends on a network namespace.
const NETWORK: [&str; 2] = ["/proc/1/net/", "/proc/sys/net/"];

/// The starts of the paths that come with a module, or with an option of the kernel's.
const OF_MODULES: [&str; 7] = [
    "/proc/1/net/rpc/",
    "/proc/1/net/stat/",
    "/proc/mdstat",
    "/proc/pressure/",
    "/proc/schedstat",
    "/proc/sys/net/netfilter/",
    "/sys/class/net/bonding_masters",
];

pub struct Files<'a> {
    paths: &'a [&'static str],
    texts: Vec<Option<String>>,
    /// The starts of the paths for which the reader's own view stands in.
    hidden: Vec<&'static str>,
    is_network_foreign: bool,
    /// The paths that are there, and could not be read.
    failed: Vec<&'a str>,
}

impl<'a> Files<'a> {
    pub fn read(paths: &'a [&'static str], problems: &mut Problems) -> Self {
        let mut reads = host::read_many(paths);
        let mut hidden = Vec::new();
        for (preferred, own) in FALLBACKS {
            // A view is taken whole, so that the counters of two namespaces never mix.
            let view = reads.iter_mut().zip(paths);
            let (view, own_paths): (Vec<_>, Vec<_>) = view
                .filter_map(|(read, path)| Some((read, [own, path.strip_prefix(preferred)?])))
                .unzip();
            if view.is_empty() || view.iter().any(|read| read.is_ok()) {
                continue;
            }
            let own_paths: Vec<String> = own_paths.iter().map(|parts| parts.concat()).collect();
            let own_reads = host::read_many(&own_paths);
            if !own_reads.iter().all(is_missing) {
                view.into_iter().zip(own_reads).for_each(|(read, own)| *read = own);
                hidden.push(preferred);
            }
        }
        let has_failed = |(read, _): &(&Result<_, _>, _)| read.is_err() && !is_missing(read);
        let failed = reads.iter().zip(paths).filter(has_failed).map(|(_, path)| *path).collect();
        let texts = reads.into_iter().map(|read| problems.note(read)).collect();
        let mut files = Self { paths, texts, hidden, is_network_foreign: false, failed };
        if !files.hidden.is_empty()
            && let Some(hidepid) = Hidepid::find()
        {
            let loss = if files.is_own_view("/proc/1/net/") && has_network_of_its_own() {
                files.forget_network();
                "the machine's network counters and its mounts' options cannot be read"
            } else {
                "mounts and network counters are as gaugebox sees them, and not as process 1 does"
            };
            problems.add(hidepid.warning(loss));
        }
        files
    }

    fn forget_network(&mut self) {
        self.is_network_foreign = true;
        for (path, text) in self.paths.iter().zip(&mut self.texts) {
            if NETWORK.iter().any(|start| path.starts_with(start)) {
                *text = None;
            }
        }
    }

    pub fn is_own_view(&self, path: &str) -> bool {
        self.hidden.iter().any(|start| path.starts_with(start))
    }

    /// Where to read a network's files that are not in the batch. Some file of `/proc/1/net` must
    /// be in it, to tell whether that is hidden.
    pub fn network_directory(&self) -> Option<&'static str> {
        let (preferred, own) = FALLBACKS[0];
        let directory = if self.is_own_view(preferred) { own } else { preferred };
        (!self.is_network_foreign).then_some(directory)
    }

    /// The files of modules that are not loaded. Failing to find a file costs more than reading one.
    pub fn absent_modules(&self) -> Vec<&'static str> {
        let unread = self.paths.iter().zip(&self.texts).filter(|(_, text)| text.is_none());
        let is_absent = |path: &&str| {
            !self.has_failed(path) && OF_MODULES.iter().any(|start| path.starts_with(start))
        };
        unread.map(|(path, _)| *path).filter(is_absent).collect()
    }

    pub fn has_failed(&self, path: &str) -> bool {
        self.failed.contains(&path)
    }

    /// The file's text, which is empty if it could not be read.
    pub fn text(&self, path: &str) -> &str {
        let index = self.paths.iter().position(|&known| known == path);
        index.and_then(|index| self.texts[index].as_deref()).unwrap_or_default()
    }
}

/// `/sys` lists the interfaces of whoever mounted it, and `/proc/net` those of the reader.
fn has_network_of_its_own() -> bool {
    let machines = || -> Vec<String> {
        let entries = host::list_dir("/sys/class/net").unwrap_or_default().into_iter();
        entries.filter(|entry| entry.is_dir).map(|entry| entry.name).collect()
    };
    let before = machines();
    let Ok(text) = host::read("/proc/net/dev") else { return false };
    let is_own = |name: &String| kernel_files::interfaces(&text).any(|(own, _)| own == name);
    // The second listing rules out an interface that went between the two reads.
    before.iter().find(|name| !is_own(name)).is_some_and(|name| machines().contains(name))
}

/// How long to go on using files that seldom change, as each call to the host has its cost.
#[derive(Default)]
pub struct Lease {
    until: f64,
}

impl Lease {
    /// A minute.
    pub fn start() -> Self {
        Self::lasting(60.0)
    }

    pub fn lasting(seconds: f64) -> Self {
        Self { until: host::monotonic_seconds() + seconds }
    }

    /// A minute, unless one of these reads failed.
    pub fn after<'a, T: 'a>(reads: impl IntoIterator<Item = &'a Result<T, host::Error>>) -> Self {
        let mut lease = Self::start();
        reads.into_iter().for_each(|read| lease.mind(read));
        lease
    }

    /// Ends it if the read failed, as its warning must be given on every call.
    pub fn mind<T>(&mut self, read: &Result<T, host::Error>) {
        if read.is_err() && !is_missing(read) {
            self.until = 0.0;
        }
    }

    pub fn is_over(&self) -> bool {
        host::monotonic_seconds() >= self.until
    }
}
