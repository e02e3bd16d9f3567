//! Temperatures, fans, voltages and the like. Which there are is found once a minute, and when a
//! chip comes or goes.

mod names;

use gaugebox_sdk::host::{self, DirEntry, Error};
use kernel_files::Problems;
use names::{Attribute, Chip, clean};

use super::{Collector, Scrape};
use crate::files::Lease;
use crate::sysfs::{self, Readings, Series};

const DIRECTORY: &str = "/sys/class/hwmon";
/// Few sensors are read at a time, as some are very slow.
const BATCH_SIZE: usize = 4;

#[derive(Default)]
pub struct Hwmon {
    chips: Vec<DirEntry>,
    /// Each entry holds the labels `chip` and `chip_name`.
    chip_names: Vec<[String; 2]>,
    /// Each entry holds the labels `chip`, `sensor` and `label`.
    sensor_labels: Vec<[String; 3]>,
    /// What has been found so far, while the chips are being looked through.
    series: Vec<Series>,
    readings: Readings,
    lease: Lease,
}

impl Collector for Hwmon {
    fn collect(&mut self, scrape: &mut Scrape) {
        if self.chips.is_empty() && !self.lease.is_over() {
            return;
        }
        let mut lease = Lease::start();
        let chips = sysfs::list(DIRECTORY, &mut lease, scrape.problems);
        let is_same = |(a, b): (&DirEntry, &DirEntry)| a.inode == b.inode && a.name == b.name;
        let are_known =
            chips.len() == self.chips.len() && chips.iter().zip(&self.chips).all(is_same);
        if self.lease.is_over() || !are_known {
            *self = Self { lease, readings: std::mem::take(&mut self.readings), ..Self::default() };
            let entries = chips.iter().filter(|entry| entry.is_dir);
            let found: Vec<Chip> =
                entries.map(|entry| self.identify(&entry.name, scrape.problems)).collect();
            for chip in &found {
                self.add_chip(chip, chip.label_among(&found), scrape.problems);
            }
            self.chips = chips;
            self.readings.replace(std::mem::take(&mut self.series));
        }

        for [chip, name] in &self.chip_names {
            let mut record = scrape.report.record(&[("chip", chip), ("chip_name", name)]);
            record.gauge("node_hwmon_chip_names", "What a chip's driver calls it.", 1.0);
        }
        for [chip, sensor, label] in &self.sensor_labels {
            let labels = [("chip", &**chip), ("sensor", sensor), ("label", label)];
            let mut record = scrape.report.record(&labels);
            record.gauge("node_hwmon_sensor_label", "What a sensor measures.", 1.0);
        }
        self.readings.renew(BATCH_SIZE, |paths| sysfs::read(paths), scrape.problems);
        self.readings.report(scrape.report);
    }
}

impl Hwmon {
    fn identify<'a>(&mut self, entry: &'a str, problems: &mut Problems) -> Chip<'a> {
        let directory = sysfs::join(DIRECTORY, entry);
        let name = self.text(host::read(&sysfs::join(&directory, "name")), problems);
        let real = sysfs::follow(&directory, DIRECTORY);
        let link = sysfs::join(&directory, "device");
        let device = sysfs::follow(&link, real.as_ref().unwrap_or(&directory));
        Chip::new(entry, clean(&name.unwrap_or_default()), device.as_deref())
    }

    /// The text of a file that is read only when the chips are found.
    fn text(&mut self, read: Result<String, Error>, problems: &mut Problems) -> Option<String> {
        if sysfs::has_no_value(&read) {
            return None;
        }
        self.lease.mind(&read);
        problems.note(read)
    }

    /// The label `sensor`. A frequency goes by what it measures, and is left out if that is unknown.
    fn sensor_of(&self, attribute: &Attribute, chip: &str) -> Option<String> {
        if !attribute.is_frequency() {
            return Some(attribute.sensor.clone());
        }
        let mut all = self.sensor_labels.iter();
        all.find(|known| known[0] == chip && known[1] == attribute.sensor)
            .map(|known| clean(&known[2]))
    }

    /// `chip` is the label that its series get.
    fn add_chip(&mut self, found: &Chip, chip: String, problems: &mut Problems) {
        let directory = sysfs::join(DIRECTORY, found.entry);
        let device = sysfs::join(&directory, "device");
        let mut labels = Vec::new();
        let mut values = Vec::new();
        let mut label_paths = Vec::new();
        // Older drivers keep their sensors with the device, and its file wins over a namesake.
        for directory in [&device, &directory] {
            for file in sysfs::list(directory, &mut self.lease, problems) {
                let path = sysfs::join(directory, &file.name);
                match Attribute::parse(&file.name).filter(|_| !file.is_dir) {
                    Some(attribute) if attribute.item == "label" => {
                        label_paths.push(path);
                        labels.push(attribute.sensor);
                    }
                    Some(attribute) => values.push((path, attribute)),
                    None => {}
                }
            }
        }
        let pair = [chip.clone(), found.name.clone()];
        if !found.name.is_empty() && !self.chip_names.contains(&pair) {
            self.chip_names.push(pair);
        }
        for (sensor, read) in labels.into_iter().zip(host::read_many(&label_paths)) {
            let label = self.text(read, problems);
            let is_known =
                self.sensor_labels.iter().any(|known| known[0] == chip && known[1] == sensor);
            if let Some(label) = label.filter(|_| !is_known) {
                self.sensor_labels.push([chip.clone(), sensor, label.trim_matches('\n').into()]);
            }
        }
        for (path, attribute) in &values {
            let is_bare =
                |other: &Attribute| other.item.is_empty() && other.sensor == attribute.sensor;
            let has_bare = values.iter().any(|(_, other)| is_bare(other));
            let Some(sensor) = self.sensor_of(attribute, &chip) else { continue };
            let labels = sysfs::labels(&[("chip", &chip), ("sensor", &sensor)]);
            let series = attribute.series(path, &labels, has_bare);
            if !self
                .series
                .iter()
                .any(|known| known.labels == series.labels && known.name == series.name)
            {
                self.series.push(series);
            }
        }
    }
}
