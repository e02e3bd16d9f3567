//! Which CPUs are isolated, online, or slowed by heat. Part of the `cpu` collector.

use super::devices::Survey;
use crate::sysfs::{self, Pace, Series};

const DIRECTORY: &str = "/sys/devices/system/cpu";
/// node_exporter tells which CPUs are online only where the first could be taken offline.
pub const FIRST_ONLINE: &str = "/sys/devices/system/cpu/cpu0/online";
pub const FIRST_THROTTLES: &str = "/sys/devices/system/cpu/cpu0/thermal_throttle";

/// No kernel can be built for more.
const MOST_CPUS: usize = 8192;

pub fn find_isolated(survey: &mut Survey) {
    for cpu in cpus_in(&survey.read_file(&sysfs::join(DIRECTORY, "isolated"))) {
        let help = "1 for a CPU that the scheduler leaves alone.";
        survey.add(Series::info(&[("cpu", &cpu.to_string())], "node_cpu_isolated", help));
    }
}

/// The members of a list such as `1,4-7`.
fn cpus_in(list: &str) -> Vec<u16> {
    let range = |part: &str| {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        Some(first.parse::<u16>().ok()?..=last.parse().ok()?)
    };
    list.trim_ascii().split(',').filter_map(range).flatten().take(MOST_CPUS).collect()
}

pub fn find_online(survey: &mut Survey) {
    let online = survey.online_cpus();
    // Without the list, a CPU's state is unknown and must not pass for offline.
    if online.is_empty() {
        return;
    }
    for cpu in survey.list_numbered(DIRECTORY, "cpu") {
        let value = Some(f64::from(online.contains(&cpu)));
        let labels = sysfs::labels(&[("cpu", &cpu)]);
        survey.add(Series::known(value, &labels, "node_cpu_online", "1 if a CPU is online."));
    }
}

/// Each CPU repeats the counts of its core and its package, so only the first of each is read.
pub fn find_throttles(survey: &mut Survey) {
    let cpus = survey.online_cpus();
    let directories: Vec<_> = cpus.iter().map(|cpu| format!("{DIRECTORY}/cpu{cpu}")).collect();
    let places = survey.read(&directories, ["topology/physical_package_id", "topology/core_id"]);
    let mut seen = Vec::new();
    for (directory, [package, core]) in directories.iter().zip(&places) {
        if package.is_empty() || core.is_empty() {
            continue;
        }
        let labels = [("package", &**package), ("core", core)];
        for (unit, labels, help) in [
            ("package", &labels[..1], "Times that heat slowed a processor."),
            ("core", &labels[..], "Times that heat slowed a core."),
        ] {
            let place = (package, labels.get(1).map(|core| core.1));
            if !seen.contains(&place) {
                seen.push(place);
                let path = format!("{directory}/thermal_throttle/{unit}_throttle_count");
                let name = format!("node_cpu_{unit}_throttles_total");
                let series = Series::new(path, &sysfs::labels(labels), &name, help);
                survey.add(Series { pace: Pace::EachCallUnlessZero, ..series });
            }
        }
    }
}

#[test]
fn a_list_of_cpus_has_numbers_and_ranges() {
    assert_eq!(cpus_in("1,4-6,x,9-8\n"), [1, 4, 5, 6]);
    assert_eq!(cpus_in("\n").len(), 0);
    assert_eq!(cpus_in("0-65535").len(), MOST_CPUS);
}
