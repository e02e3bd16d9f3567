use super::{Collector, Scrape};
use crate::sysfs;

const MASTERS: &str = "/sys/class/net/bonding_masters";

pub struct Bonding;

impl Collector for Bonding {
    fn paths(&self) -> &'static [&'static str] {
        &[MASTERS]
    }

    fn collect(&mut self, scrape: &mut Scrape) {
        let masters = scrape.files.text(MASTERS);
        let lists = sysfs::read(&paths(masters, "/bonding/slaves"));
        let lists: Vec<_> = lists.into_iter().map(|list| scrape.problems.note(list)).collect();
        let mut status_paths = Vec::new();
        for slaves in lists.iter().flatten() {
            status_paths.extend(paths(slaves, "/bonding_slave/mii_status"));
        }
        let mut statuses = sysfs::read(&status_paths).into_iter();

        for (master, slaves) in masters.split_ascii_whitespace().zip(lists) {
            let Some(slaves) = slaves else { continue };
            let count = slaves.split_ascii_whitespace().count();
            let mut active = Some(0.0);
            for status in statuses.by_ref().take(count) {
                // A slave whose state is unknown must not pass for one that is down.
                let status = scrape.problems.note(status).filter(|status| !status.is_empty());
                active = active.zip(status).map(|(sum, status)| sum + f64::from(status == "up"));
            }
            scrape
                .report
                .record(&[("master", master)])
                .gauge("node_bonding_slaves", "Interfaces in a bond.", count as f64)
                .gauge("node_bonding_active", "Interfaces in a bond whose link is up.", active);
        }
    }
}

fn paths(devices: &str, attribute: &str) -> Vec<String> {
    let path = |device| ["/sys/class/net/", device, attribute].concat();
    devices.split_ascii_whitespace().map(path).collect()
}
