//! How node_exporter names chips, sensors and their metrics.

use crate::sysfs::{Labels, Series};

#[rustfmt::skip]
const KINDS: [&str; 14] = [
    "beep_enable", "update_interval", "vrm", "in", "cpu", "fan", "pwm", "temp", "curr", "power",
    "energy", "humidity", "intrusion", "freq",
];

/// A file such as `temp1_max`, which is the item `max` of the sensor `temp1`, of the kind `temp`.
pub struct Attribute {
    kind: &'static str,
    pub sensor: String,
    pub item: String,
}

impl Attribute {
    pub fn parse(file: &str) -> Option<Self> {
        let is_digit = |c: char| c.is_ascii_digit();
        let (kind, rest) = file.split_at(file.find(is_digit).unwrap_or(file.len()));
        let kind = KINDS.into_iter().find(|&known| known == kind)?;
        let (number, item) = rest.split_once('_').unwrap_or((rest, ""));
        let number: u64 = if number.is_empty() { 0 } else { number.parse().ok()? };
        Some(Self { kind, sensor: format!("{kind}{number}"), item: clean(item) })
    }

    pub fn is_frequency(&self) -> bool {
        self.kind == "freq" && self.item == "input"
    }

    /// `has_bare` says that the sensor also has a file with no item, which takes the plain name.
    pub fn series(&self, path: &str, labels: &Labels, has_bare: bool) -> Series {
        let same: fn(f64) -> f64 = |value| value;
        let milli: fn(f64) -> f64 = |value| value * 0.001;
        let micro: fn(f64) -> f64 = |value| value / 1e6;
        let (unit, to_base_unit, help) = match (self.kind, self.item.as_str()) {
            ("beep_enable", _) => ("", same, "1 if a chip may beep."),
            ("vrm", _) => ("", same, "The version of the voltage regulator's standard."),
            ("update_interval", _) => ("_seconds", milli, "Time between a chip's readings."),
            (_, "fault" | "alarm") => ("", same, "1 if a sensor has this condition."),
            (_, "beep") => ("_enabled", same, "1 if a sensor's alarm beeps."),
            ("in" | "cpu", _) => ("_volts", milli, "A voltage sensor's reading or setting."),
            ("temp", "type") => ("", same, "The kind of thermometer, as the kernel numbers it."),
            ("temp", _) => ("_celsius", milli, "A thermometer's reading or setting."),
            ("curr", _) => ("_amps", milli, "A current sensor's reading or setting."),
            ("energy", _) => ("_joule_total", micro, "Energy used."),
            ("power", "accuracy") => ("", micro, "A power meter's accuracy."),
            ("power", "average_interval" | "average_interval_min" | "average_interval_max") => {
                ("_seconds", milli, "The time over which power is averaged, or its limit.")
            }
            ("power", _) => ("_watt", micro, "A power meter's reading or setting."),
            ("humidity", _) => ("", micro, "A humidity sensor's reading or setting."),
            ("fan", "input" | "min" | "max" | "target") => {
                ("_rpm", same, "A fan's turns a minute, as read or as set.")
            }
            ("freq", "input") => ("_freq_mhz", micro, "The frequency of a GPU's clock."),
            _ => ("", same, "A sensor's attribute, as the kernel gives it."),
        };
        let stem = match self.kind {
            "vrm" => "voltage_regulator_version",
            "beep_enable" => "beep_enabled",
            kind => kind,
        };
        let item = if self.item == "input" && !has_bare { "" } else { &self.item };
        let name =
            ["node_hwmon_", stem, if item.is_empty() { "" } else { "_" }, item, unit].concat();
        Series {
            is_counter: unit.ends_with("_total"),
            to_base_unit,
            may_be_refused: true,
            ..Series::new(path.into(), labels, &name, help)
        }
    }
}

pub struct Chip<'a> {
    /// `hwmonN`, which can change from boot to boot.
    pub entry: &'a str,
    /// What its driver calls it, if anything.
    pub name: String,
    /// Its label, unless another chip has the same.
    stem: String,
}

impl<'a> Chip<'a> {
    /// It goes by the last two parts of its device's path, which stay the same from boot to boot.
    /// Without a device it goes by its name, or else its entry.
    pub fn new(entry: &'a str, name: String, device: Option<&str>) -> Self {
        let mut parts = device.unwrap_or_default().rsplit('/').map(clean);
        let own = parts.next().unwrap_or_default();
        let parent = parts.next().unwrap_or_default();
        let stem = match (own.is_empty(), parent.is_empty()) {
            (false, false) => [parent, own].join("_"),
            (false, true) => own,
            (true, _) => clean(if name.is_empty() { entry } else { &name }),
        };
        Self { entry, name, stem }
    }

    /// Chips that share a device are told apart by name, or where that does not do, by entry.
    pub fn label_among(&self, all: &[Self]) -> String {
        let alike = || all.iter().filter(|other| other.stem == self.stem);
        if alike().count() == 1 {
            return self.stem.clone();
        }
        let namesakes = alike().filter(|other| other.name == self.name).count();
        let suffix = if namesakes > 1 || self.name.is_empty() { self.entry } else { &self.name };
        [&*self.stem, &clean(suffix)].join("_")
    }
}

/// Text as it can stand in a metric's name.
pub fn clean(text: &str) -> String {
    let plain = |c: char| if c.is_ascii_alphanumeric() || c == ':' { c } else { '_' };
    text.chars().map(plain).collect::<String>().trim_matches('_').to_ascii_lowercase()
}
