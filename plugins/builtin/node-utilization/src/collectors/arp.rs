use std::collections::BTreeMap;

use super::{Collector, Scrape};

const PATH: &str = "/proc/1/net/arp";

pub struct Arp;

impl Collector for Arp {
    fn paths(&self) -> &'static [&'static str] {
        &[PATH]
    }

    fn collect(&mut self, scrape: &mut Scrape) {
        let mut counts = BTreeMap::<&str, f64>::new();
        for row in kernel_files::lines(scrape.files.text(PATH)).skip(1) {
            if let Some((_, device)) = row.trim_ascii_end().rsplit_once(' ') {
                *counts.entry(device).or_default() += 1.0;
            }
        }
        counts.retain(|device, _| !scrape.config.exclude_interfaces.matches(device));
        for (device, count) in counts {
            let mut record = scrape.report.record(&[("device", device)]);
            record.gauge("node_arp_entries", "IPv4 neighbours known on an interface.", count);
        }
    }
}
