//! What the collectors of devices share. Each finds its devices and their labels now and then, and
//! between those times only the attributes that move are read.

use gaugebox_sdk::host::{self, Error, ErrorKind};
use kernel_files::Problems;

use super::{Collector, Scrape, cpu};
use crate::files::{Files, Lease};
use crate::sysfs::{self, Readings, Series};

/// Before Linux 5.19 an idle x86 CPU can take 20 ms to tell its frequency. So many of those still
/// fit well into a call.
const BATCH_SIZE: usize = 32;

pub struct Devices {
    find: fn(&mut Survey),
    seconds_between_surveys: f64,
    paths: &'static [&'static str],
    readings: Readings,
    lease: Lease,
}

impl Devices {
    /// For devices that come and go, or whose settings change.
    pub fn changing(find: fn(&mut Survey)) -> Box<Self> {
        Box::new(Self {
            find,
            seconds_between_surveys: 60.0,
            paths: &[],
            readings: Readings::default(),
            lease: Lease::default(),
        })
    }

    /// For what as a rule changes only with a reboot or an upgrade.
    pub fn fixed(find: fn(&mut Survey)) -> Box<Self> {
        Box::new(Self { seconds_between_surveys: 600.0, ..*Self::changing(find) })
    }

    /// For a survey that asks for [`Survey::online_cpus`].
    pub fn of_cpus(find: fn(&mut Survey)) -> Box<Self> {
        Box::new(Self { paths: &[cpu::PATH], ..*Self::changing(find) })
    }
}

impl Collector for Devices {
    fn paths(&self) -> &'static [&'static str] {
        self.paths
    }

    fn collect(&mut self, scrape: &mut Scrape) {
        if self.lease.is_over() {
            let mut survey = Survey {
                files: scrape.files,
                problems: scrape.problems,
                lease: Lease::lasting(self.seconds_between_surveys),
                found: Vec::new(),
            };
            (self.find)(&mut survey);
            self.lease = survey.lease;
            self.readings.replace(survey.found);
        }
        self.readings.renew(BATCH_SIZE, |paths| sysfs::read(paths), scrape.problems);
        self.readings.report(scrape.report);
    }
}

/// One search for a collector's series.
pub struct Survey<'a> {
    files: &'a Files<'a>,
    problems: &'a mut Problems,
    lease: Lease,
    found: Vec<Series>,
}

impl Survey<'_> {
    pub fn add(&mut self, series: Series) {
        self.found.push(series);
    }

    /// The names in a directory.
    pub fn list(&mut self, directory: &str) -> Vec<String> {
        let entries = sysfs::list(directory, &mut self.lease, self.problems);
        entries.into_iter().map(|entry| entry.name).collect()
    }

    /// The numbers of a directory's entries that are `stem` and then a number.
    pub fn list_numbered(&mut self, directory: &str, stem: &str) -> Vec<String> {
        let names = self.list(directory);
        names.iter().filter_map(|name| number_after(name, stem)).map(String::from).collect()
    }

    pub fn online_cpus(&self) -> Vec<String> {
        let cpus = cpu::parse(self.files.text(cpu::PATH)).map(|(cpu, _)| cpu);
        cpus.filter(|cpu| !cpu.is_empty()).map(String::from).collect()
    }

    /// Reads the same attributes in each directory, in one batch. One that is not there is empty.
    pub fn read<const N: usize>(
        &mut self,
        directories: &[impl AsRef<str>],
        files: [&str; N],
    ) -> Vec<[String; N]> {
        let join = |directory: &str| files.map(|file| sysfs::join(directory, file));
        let paths: Vec<String> = directories.iter().flat_map(|one| join(one.as_ref())).collect();
        let mut texts = sysfs::read(&paths).into_iter().map(|read| self.text(read));
        directories.iter().map(|_| files.map(|_| texts.next().unwrap_or_default())).collect()
    }

    /// Reads attributes of which some may be for root alone. Those are empty for anyone else.
    pub fn read_permitted(&mut self, paths: &[String]) -> Vec<String> {
        let text = |read: Result<_, Error>| match read {
            Err(error) if error.kind() == ErrorKind::Denied => String::new(),
            read => self.text(read),
        };
        sysfs::read(paths).into_iter().map(text).collect()
    }

    /// Reads a file that is no attribute, so that any failure is a fault. It may be empty.
    pub fn read_file(&mut self, path: &str) -> String {
        self.text(host::read(path))
    }

    fn text(&mut self, read: Result<String, Error>) -> String {
        self.lease.mind(&read);
        self.problems.note(read).unwrap_or_default()
    }
}

pub fn number_after<'a>(name: &'a str, stem: &str) -> Option<&'a str> {
    name.strip_prefix(stem).filter(|rest| kernel_files::number(rest).is_some())
}
