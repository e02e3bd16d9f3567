//! Software RAID, from entries such as this:
//!
//! ```text
//! md1 : active raid1 sdc1[2] sdb1[1](F) sda1[0]
//!       1046528 blocks super 1.2 [2/1] [U_]
//!       [==>..................]  recovery = 12.5% (130816/1046528) finish=0.4min speed=32704K/sec
//! ```

use gaugebox_sdk::Report;
use kernel_files::number;

use super::{Collector, Scrape};
use crate::sysfs;

const PATH: &str = "/proc/mdstat";

const STATES: [&str; 5] = ["active", "inactive", "recovering", "resync", "check"];
/// The word on a progress line, and the state that it means. To node_exporter a reshape is no state
/// of its own. A recovery on another node of a cluster is `recover=REMOTE`.
const SYNCS: [(&str, &str); 4] =
    [("recover", "recovering"), ("check", "check"), ("resync", "resync"), ("reshape", "active")];

/// What an array has in sysfs. One with no redundancy lacks `degraded`.
const ATTRIBUTES: [(&str, &str, &str); 2] = [
    ("/md/raid_disks", "node_md_raid_disks", "Places for disks in an array."),
    ("/md/degraded", "node_md_degraded", "Disks that an array lacks."),
];

pub struct Mdadm;

impl Collector for Mdadm {
    fn paths(&self) -> &'static [&'static str] {
        &[PATH]
    }

    fn collect(&mut self, scrape: &mut Scrape) {
        let lines: Vec<&str> = scrape.files.text(PATH).lines().collect();
        let mut devices = Vec::new();
        for entry in lines.chunk_by(|_, next| next.starts_with([' ', '\t'])) {
            if let Some((device, summary)) = entry[0].split_once(" : ")
                && device != "Personalities"
            {
                describe(device, summary, &entry[1..], scrape.report);
                devices.push(device);
            }
        }
        add_attributes(&devices, scrape);
    }
}

fn add_attributes(devices: &[&str], scrape: &mut Scrape) {
    let paths_of = |device| ATTRIBUTES.map(|(file, ..)| ["/sys/block/", device, file].concat());
    let paths: Vec<String> = devices.iter().copied().flat_map(paths_of).collect();
    let mut reads = sysfs::read(&paths).into_iter();
    for device in devices {
        let mut record = scrape.report.record(&[("device", device)]);
        for ((_, name, help), read) in ATTRIBUTES.into_iter().zip(&mut reads) {
            // During a reshape the old number of disks follows the new one, in brackets.
            let text = scrape.problems.note(read).unwrap_or_default();
            record.gauge(name, help, sysfs::leading_number(&text));
        }
    }
}

fn describe(device: &str, summary: &str, details: &[&str], report: &mut Report) {
    let mut state = summary.split_ascii_whitespace().next().unwrap_or_default();
    let status = details.first().copied().unwrap_or_default();
    let blocks = status.split_ascii_whitespace().next().and_then(number);
    let count = |mark| Some(summary.matches(mark).count() as f64);
    let (required, active) = if summary.contains("raid0") || summary.contains("linear") {
        // With no redundancy there is no `[required/active]`: it needs each disk that it has.
        (count("["), count("["))
    } else if state == "inactive" {
        (Some(0.0), Some(0.0))
    } else {
        fraction(status, '[', ']').unzip()
    };

    let mut synced = blocks;
    // The bitmap's line can end in the name of a file.
    for line in details.iter().skip(1).filter(|line| !line.contains("bitmap")) {
        if let Some((_, sync)) = SYNCS.iter().find(|(word, _)| line.contains(word)) {
            let is_waiting = line.contains("DELAYED") || line.contains("PENDING");
            state = sync;
            synced = fraction(line, '(', ')').map(|(done, _)| done).or(is_waiting.then_some(0.0));
        }
    }

    let device = ("device", device);
    report
        .record(&[device])
        .gauge("node_md_disks_required", "Disks that an array has when it is whole.", required)
        .gauge("node_md_blocks", "An array's size, in blocks of 1 KiB.", blocks)
        .gauge("node_md_blocks_synced", "How far a sync has come, or else the size.", synced);
    for (kind, disks) in [("active", active), ("failed", count("(F)")), ("spare", count("(S)"))] {
        let mut record = report.record(&[device, ("state", kind)]);
        record.gauge("node_md_disks", "An array's disks in a state.", disks);
    }
    for known in STATES {
        let mut record = report.record(&[device, ("state", known)]);
        record.gauge("node_md_state", "1 if an array is in this state.", f64::from(known == state));
    }
}

/// The first `A/B` between these brackets.
fn fraction(line: &str, open: char, close: char) -> Option<(f64, f64)> {
    line.split(open).skip(1).find_map(|rest| {
        let (first, second) = rest.split_once(close)?.0.split_once('/')?;
        number(first).zip(number(second))
    })
}
