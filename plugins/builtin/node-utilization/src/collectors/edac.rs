//! Memory errors, by controller and by chip-select row.

use super::{Collector, Scrape};
use crate::files::Lease;
use crate::sysfs::{self, Series};

const DIRECTORY: &str = "/sys/devices/system/edac/mc";

const OF_CONTROLLER: [(&str, &str); 2] = [
    ("node_edac_correctable_errors_total", "Memory errors that were corrected."),
    ("node_edac_uncorrectable_errors_total", "Memory errors that could not be corrected."),
];
const OF_ROW: [(&str, &str); 2] = [
    ("node_edac_csrow_correctable_errors_total", "A row's errors that were corrected."),
    ("node_edac_csrow_uncorrectable_errors_total", "A row's errors that could not be corrected."),
];

#[derive(Default)]
pub struct Edac {
    series: Vec<Series>,
    lease: Lease,
}

impl Collector for Edac {
    fn paths(&self) -> &'static [&'static str] {
        &[]
    }

    fn collect(&mut self, scrape: &mut Scrape) {
        if self.lease.is_over() {
            *self = Self { series: Vec::new(), lease: Lease::start() };
            self.find(scrape);
        }
        let paths: Vec<String> = self.series.iter().map(|series| series.path.clone()).collect();
        let reads = sysfs::read(&paths).into_iter();
        let texts: Vec<_> =
            reads.map(|read| scrape.problems.note(read).unwrap_or_default()).collect();
        sysfs::report(&self.series, texts.iter().map(String::as_str), scrape.report);
    }
}

impl Edac {
    fn find(&mut self, scrape: &mut Scrape) {
        for entry in sysfs::list(DIRECTORY, &mut self.lease, scrape.problems) {
            let Some(controller) = numbered(&entry.name, "mc") else { continue };
            let directory = sysfs::join(DIRECTORY, &entry.name);
            self.add(&directory, "_count", controller, "");
            self.add(&directory, "_noinfo_count", controller, "unknown");
            for entry in sysfs::list(&directory, &mut self.lease, scrape.problems) {
                if let Some(row) = numbered(&entry.name, "csrow") {
                    self.add(&sysfs::join(&directory, &entry.name), "_count", controller, row);
                }
            }
        }
    }

    fn add(&mut self, directory: &str, suffix: &str, controller: &str, row: &str) {
        let metrics = if row.is_empty() { OF_CONTROLLER } else { OF_ROW };
        for (kind, (name, help)) in ["/ce", "/ue"].into_iter().zip(metrics) {
            self.series.push(Series {
                path: [directory, kind, suffix].concat(),
                labels: [("controller", controller.into()), ("csrow", row.into())],
                name: name.into(),
                help,
                is_counter: true,
                to_base_unit: |count| count,
            });
        }
    }
}

fn numbered<'a>(name: &'a str, stem: &str) -> Option<&'a str> {
    name.strip_prefix(stem).filter(|rest| kernel_files::number(rest).is_some())
}
