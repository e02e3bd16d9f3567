//! The kernel's thermal zones, and the devices that cool them.

use super::devices::{Survey, number_after};
use crate::sysfs::{self, Pace, Series};

pub const DIRECTORY: &str = "/sys/class/thermal";

pub fn find(survey: &mut Survey) {
    let entries = survey.list(DIRECTORY);
    let directories: Vec<_> = entries.iter().map(|entry| sysfs::join(DIRECTORY, entry)).collect();
    let types = survey.read(&directories, ["type"]);
    for ((entry, directory), [kind]) in entries.iter().zip(&directories).zip(&types) {
        let series = |label, file, name, help| {
            let labels = sysfs::labels(&[label, ("type", kind)]);
            Series::new(sysfs::join(directory, file), &labels, name, help)
        };
        if let Some(zone) = number_after(entry, "thermal_zone") {
            let help = "A zone's temperature, in degrees Celsius.";
            let temperature = series(("zone", zone), "temp", "node_thermal_zone_temp", help);
            survey.add(Series { to_base_unit: |millis| millis / 1e3, ..temperature });
        } else if let Some(number) = number_after(entry, "cooling_device") {
            let label = ("name", number);
            let help = "How hard a device cools, from 0.";
            survey.add(series(label, "cur_state", "node_cooling_device_cur_state", help));
            let help = "A cooling device's highest state.";
            let highest = series(label, "max_state", "node_cooling_device_max_state", help);
            survey.add(Series { pace: Pace::Never, ..highest });
        }
    }
}
