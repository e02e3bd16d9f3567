//! Batteries, mains adapters and the like.

use super::devices::Survey;
use crate::sysfs::{self, Pace, Series};

pub const DIRECTORY: &str = "/sys/class/power_supply";

#[rustfmt::skip]
const LABELS: [&str; 11] = [
    "capacity_level", "charge_type", "health", "manufacturer", "model_name", "scope",
    "serial_number", "status", "technology", "type", "usb_type",
];

/// Each lists attributes that share a unit. `FILE=NAME` is one whose metric has another name.
const PLAIN: &str = "authentic calibrate capacity capacity_alert_max capacity_alert_min \
    cycle_count=cyclecount online present time_to_empty_now=time_to_empty_seconds \
    time_to_full_now=time_to_full_seconds";
const MILLIONTHS: &str = "charge_control_limit charge_control_limit_max charge_counter \
    charge_empty charge_empty_design charge_full charge_full_design charge_now=charge_ampere \
    charge_term_current constant_charge_current constant_charge_current_max \
    constant_charge_voltage constant_charge_voltage_max current_boot current_max \
    current_now=current_ampere energy_empty energy_empty_design energy_full energy_full_design \
    energy_now=energy_watthour input_current_limit power_now=power_watt precharge_current \
    voltage_boot voltage_max voltage_max_design voltage_min voltage_min_design \
    voltage_now=voltage_volt voltage_ocv";
const TENTHS_OF_DEGREES: &str = "temp temp_alert_max temp_alert_min temp_ambient temp_ambient_max temp_ambient_min temp_max \
     temp_min";

/// These move, as do those that end in `_now`. The rest are limits and settings.
const MOVING: [&str; 6] =
    ["capacity", "charge_counter", "online", "present", "temp", "temp_ambient"];

/// Attributes, what ends their metrics' names, their conversion and their help.
type Unit = (&'static str, &'static str, fn(f64) -> f64, &'static str);

#[rustfmt::skip]
const UNITS: [Unit; 3] = [
    (PLAIN, "", |value| value, "A power supply's attribute, as the kernel gives it."),
    (MILLIONTHS, "", |value| value / 1e6, "A power supply's attribute, in volts, amperes, watts or their hours."),
    (TENTHS_OF_DEGREES, "_celsius", |value| value / 10.0, "A power supply's temperature, or a limit on it."),
];

pub fn find(survey: &mut Survey) {
    for supply in survey.list(DIRECTORY) {
        let directory = sysfs::join(DIRECTORY, &supply);
        let mut labels = vec![("power_supply", &*supply)];
        add_values(survey, &directory, &sysfs::labels(&labels));
        let texts = survey.read_permitted(&LABELS.map(|file| sysfs::join(&directory, file)));
        labels.extend(LABELS.into_iter().zip(texts.iter().map(|text| text.trim_ascii())));
        survey.add(Series::info(&labels, "node_power_supply_info", "A power supply, in labels."));
    }
}

fn add_values(survey: &mut Survey, directory: &str, labels: &sysfs::Labels) {
    let files = survey.list(directory);
    for (attributes, ending, to_base_unit, help) in UNITS {
        for attribute in attributes.split(' ') {
            let (file, stem) = attribute.split_once('=').unwrap_or((attribute, attribute));
            if !files.iter().any(|listed| listed == file) {
                continue;
            }
            let moves = file.ends_with("_now") || MOVING.contains(&file);
            let name = ["node_power_supply_", stem, ending].concat();
            survey.add(Series {
                to_base_unit,
                pace: if moves { Pace::EachCall } else { Pace::Never },
                may_be_refused: true,
                ..Series::new(sysfs::join(directory, file), labels, &name, help)
            });
        }
    }
}
