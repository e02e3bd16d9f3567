//! OpenZFS's statistics: the module's own, and those of each pool and dataset.

use gaugebox_sdk::{Record, host};

use super::{Collector, MOST_SERIES, Scrape};
use crate::files::Lease;
use crate::sysfs;

pub const DIRECTORY: &str = "/proc/spl/kstat/zfs";

const HELP: &str = "A field of ZFS's statistics.";
const STATES: [&str; 7] =
    ["online", "degraded", "faulted", "offline", "removed", "unavail", "suspended"];
/// A dataset has up to about 30 series.
const MOST_DATASETS: usize = MOST_SERIES / 32;

/// The module's files, each with how its metrics' names start.
const OF_MODULE: [(&str, &str); 11] = [
    ("abdstats", "node_zfs_abd_"),
    ("arcstats", "node_zfs_arc_"),
    ("dbufstats", "node_zfs_dbuf_"),
    ("dmu_tx", "node_zfs_dmu_tx_"),
    ("dnodestats", "node_zfs_dnode_"),
    ("fm", "node_zfs_fm_"),
    ("vdev_cache_stats", "node_zfs_vdev_cache_"),
    ("vdev_mirror_stats", "node_zfs_vdev_mirror_"),
    ("xuio_stats", "node_zfs_xuio_"),
    ("zfetchstats", "node_zfs_zfetch_"),
    ("zil", "node_zfs_zil_"),
];

/// What a file holds. The last three have their pool's name.
enum Contents {
    Module { start: &'static str },
    State(String),
    Traffic(String),
    Dataset(String),
}

#[derive(Default)]
pub struct Zfs {
    paths: Vec<String>,
    contents: Vec<Contents>,
    datasets: usize,
    lease: Lease,
}

impl Collector for Zfs {
    fn collect(&mut self, scrape: &mut Scrape) {
        if self.lease.is_over() {
            *self = Self { lease: Lease::start(), ..Self::default() };
            self.find(scrape);
        }
        if self.datasets > MOST_DATASETS {
            let all = self.datasets;
            scrape.problems.add(format!("only {MOST_DATASETS} of {all} ZFS datasets are served"));
        }
        for (contents, read) in self.contents.iter().zip(host::read_many(&self.paths)) {
            if let Some(text) = scrape.problems.note(read) {
                describe(contents, &text, scrape);
            }
        }
    }
}

impl Zfs {
    fn find(&mut self, scrape: &mut Scrape) {
        for entry in sysfs::list(DIRECTORY, &mut self.lease, scrape.problems) {
            let path = sysfs::join(DIRECTORY, &entry.name);
            if entry.is_dir {
                self.find_in_pool(&path, &entry.name, scrape);
            } else if let Some((_, start)) = OF_MODULE.iter().find(|known| known.0 == entry.name) {
                self.paths.push(path);
                self.contents.push(Contents::Module { start });
            }
        }
    }

    fn find_in_pool(&mut self, directory: &str, pool: &str, scrape: &mut Scrape) {
        for entry in sysfs::list(directory, &mut self.lease, scrape.problems) {
            let is_dataset = entry.name.starts_with("objset-");
            self.datasets += usize::from(is_dataset);
            self.contents.push(match &*entry.name {
                "state" => Contents::State(pool.into()),
                "io" => Contents::Traffic(pool.into()),
                _ if is_dataset && self.datasets <= MOST_DATASETS => Contents::Dataset(pool.into()),
                _ => continue,
            });
            self.paths.push(sysfs::join(directory, &entry.name));
        }
    }
}

fn describe(contents: &Contents, text: &str, scrape: &mut Scrape) {
    match contents {
        Contents::Module { start } => add(&mut scrape.report.record(&[]), start, fields(text)),
        Contents::State(pool) => {
            for state in STATES {
                let is_so = text.trim_ascii().eq_ignore_ascii_case(state);
                let mut record = scrape.report.record(&[("zpool", pool), ("state", state)]);
                record.gauge("node_zfs_zpool_state", "1 for a pool's state.", f64::from(is_so));
            }
        }
        Contents::Traffic(pool) => {
            // After the header comes a line of names, and then one of values.
            let mut rows = text.lines().skip(1).map(str::split_ascii_whitespace);
            let Some((names, values)) = rows.next().zip(rows.next()) else { return };
            add(
                &mut scrape.report.record(&[("zpool", pool)]),
                "node_zfs_zpool_",
                names.zip(values),
            );
        }
        Contents::Dataset(pool) => {
            let is_name = |field: &(&str, &str)| field.0 == "dataset_name";
            let Some((_, dataset)) = fields(text).find(is_name) else { return };
            let mut record = scrape.report.record(&[("zpool", pool), ("dataset", dataset)]);
            let counts = fields(text).filter(|field| !is_name(field));
            add(&mut record, "node_zfs_zpool_dataset_", counts);
        }
    }
}

/// The names and values of the rows `NAME TYPE VALUE` that follow two lines of header. Only 64-bit
/// integers and strings count, and a string may hold spaces.
fn fields(text: &str) -> impl Iterator<Item = (&str, &str)> {
    kernel_files::lines(text).skip(2).filter_map(|row| {
        let (name, rest) = row.split_once(' ')?;
        let (kind, value) = rest.trim_ascii_start().split_once(' ')?;
        matches!(kind, "3" | "4" | "7").then(|| (name, value.trim_ascii()))
    })
}

fn add<'a>(record: &mut Record, start: &str, fields: impl Iterator<Item = (&'a str, &'a str)>) {
    let mut name = String::new();
    for (field, value) in fields {
        name.clear();
        name.push_str(start);
        name.extend(field.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }));
        let value = match value.strip_prefix('-') {
            Some(digits) => kernel_files::number(digits).map(|size| -size),
            None => kernel_files::number(value),
        };
        record.untyped(&name, HELP, value);
    }
}
