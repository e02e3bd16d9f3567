//! Temperatures, fans, voltages and the like. Which there are is found once a minute, and when a
//! chip comes or goes.

mod names;
mod readings;

use gaugebox_sdk::host::{self, DirEntry};
use kernel_files::Problems;
use names::{Attribute, clean};
use readings::Readings;

use super::{Collector, Scrape};
use crate::files::Lease;
use crate::sysfs::{self, Series};

const DIRECTORY: &str = "/sys/class/hwmon";

#[derive(Default)]
pub struct Hwmon {
    chips: Vec<DirEntry>,
    /// `[chip, chip_name]`
    chip_names: Vec<[String; 2]>,
    /// `[chip, sensor, label]`
    sensor_labels: Vec<[String; 3]>,
    series: Vec<Series>,
    readings: Readings,
    lease: Lease,
}

impl Collector for Hwmon {
    fn paths(&self) -> &'static [&'static str] {
        &[]
    }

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
            for chip in chips.iter().filter(|chip| chip.is_dir) {
                self.add_chip(&chip.name, scrape.problems);
            }
            self.chips = chips;
            self.readings.keep_to(&self.series);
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
        self.readings.renew(&self.series, sysfs::read, scrape.problems);
        let texts = self.series.iter().map(|series| self.readings.of(series));
        sysfs::report(&self.series, texts, scrape.report);
    }
}

impl Hwmon {
    fn add_chip(&mut self, entry: &str, problems: &mut Problems) {
        let directory = sysfs::join(DIRECTORY, entry);
        let device = sysfs::join(&directory, "device");
        let (mut labels, mut values) = (Vec::new(), Vec::new());
        let mut text_paths = vec![sysfs::join(&directory, "name")];
        // Older drivers keep their sensors with the device, and its file wins over a namesake.
        for directory in [&device, &directory] {
            for file in sysfs::list(directory, &mut self.lease, problems) {
                let path = sysfs::join(directory, &file.name);
                match Attribute::parse(&file.name).filter(|_| !file.is_dir) {
                    Some(attribute) if attribute.item == "label" => {
                        text_paths.push(path);
                        labels.push(attribute.sensor);
                    }
                    Some(attribute) => values.push((path, attribute)),
                    None => {}
                }
            }
        }
        let mut texts = host::read_many(&text_paths).into_iter().map(|read| {
            let read = Some(read).filter(|read| !sysfs::has_no_value(read))?;
            self.lease.mind(&read);
            problems.note(read)
        });

        let name = clean(&texts.next().flatten().unwrap_or_default());
        let real = sysfs::follow(&directory, DIRECTORY);
        let device = sysfs::follow(&device, real.as_ref().unwrap_or(&directory));
        let chip = names::chip(device.as_deref(), &name, entry);

        // Two chips can come to one name. Each series is then the first one's.
        let pair = [chip.clone(), name];
        if !pair[1].is_empty() && !self.chip_names.contains(&pair) {
            self.chip_names.push(pair);
        }
        for (sensor, label) in labels.into_iter().zip(texts) {
            let is_known = self.sensor_labels.iter().any(|it| it[0] == chip && it[1] == sensor);
            if let Some(label) = label.filter(|_| !is_known) {
                self.sensor_labels.push([chip.clone(), sensor, label.trim_matches('\n').into()]);
            }
        }
        for (path, attribute) in &values {
            let is_bare = |it: &Attribute| it.item.is_empty() && it.sensor == attribute.sensor;
            let has_bare = values.iter().any(|(_, other)| is_bare(other));
            let series = attribute.series(path, &chip, has_bare);
            if !self.series.iter().any(|it| it.labels == series.labels && it.name == series.name) {
                self.series.push(series);
            }
        }
    }
}
