//! Which collectors run: those that the config chooses, and that this machine has a use for.

use gaugebox_sdk::{Report, Result, host};
use kernel_files::{Problems, is_missing};

use crate::collectors::{BY_DEFAULT, Collector, ON_REQUEST, Row, Scrape};
use crate::config::Config;
use crate::files::{Files, Lease};

/// The collector whose subject is the other collectors.
const SCRAPE: &str = "scrape";

struct Chosen {
    row: &'static Row,
    /// There is none while the machine lacks the row's path.
    collector: Option<Box<dyn Collector>>,
}

pub struct Selection {
    chosen: Vec<Chosen>,
    /// What the running collectors read, so that one call to the host serves them.
    paths: Vec<&'static str>,
    reports_outcomes: bool,
    lease: Lease,
}

/// How one collector fared.
struct Outcome {
    name: &'static str,
    seconds: f64,
    is_whole: bool,
}

impl Selection {
    pub fn new(config: &Config) -> Result<Self> {
        let named = config.collectors.as_deref().unwrap_or_default();
        check_names("collectors", named)?;
        check_names("more-collectors", &config.more_collectors)?;
        let is_named = |name| named.iter().chain(&config.more_collectors).any(|one| one == name);
        let usual = BY_DEFAULT.iter().filter(|row| config.collectors.is_none() || is_named(row.0));
        let rows = usual.chain(ON_REQUEST.iter().filter(|row| is_named(row.0)));
        let choose = |row @ (_, needed, start): &'static Row| Chosen {
            row,
            collector: needed.is_none().then(start),
        };
        Ok(Self {
            chosen: rows.map(choose).collect(),
            paths: Vec::new(),
            reports_outcomes: is_named(SCRAPE),
            lease: Lease::default(),
        })
    }

    pub fn collect(&mut self, config: &Config, scheduled: bool, report: &mut Report) {
        let is_looking_around = self.lease.is_over();
        if is_looking_around {
            self.lease = Lease::start();
            self.fit_to_machine();
        }
        let mut problems = Problems::default();
        let files = Files::read(&self.paths, &mut problems);
        let mut scrape = Scrape {
            config,
            files: &files,
            scheduled,
            is_looking_around,
            report,
            problems: &mut problems,
        };
        let mut outcomes = Vec::new();
        for Chosen { row, collector } in &mut self.chosen {
            let Some(collector) = collector else { continue };
            if self.reports_outcomes {
                outcomes.push(observe(row.0, collector.as_mut(), &mut scrape));
            } else {
                collector.collect(&mut scrape);
            }
        }
        describe(&outcomes, report);
        problems.warn(report);
        if is_looking_around {
            let absent = files.absent_modules();
            self.paths.retain(|path| !absent.contains(path));
        }
    }

    /// One call to the host tells of all the hardware and modules that may have come or gone.
    fn fit_to_machine(&mut self) {
        let needed: Vec<&str> = self.chosen.iter().filter_map(|chosen| chosen.row.1).collect();
        let found = if needed.is_empty() { Vec::new() } else { host::stat_many(&needed) };
        let needy = self.chosen.iter_mut().filter(|chosen| chosen.row.1.is_some());
        for (chosen, found) in needy.zip(found) {
            // After any other failure the collector runs, and says what it cannot read.
            if is_missing(&found) {
                chosen.collector = None;
            } else {
                chosen.collector.get_or_insert_with(chosen.row.2);
            }
        }
        let running = self.chosen.iter().flat_map(|chosen| &chosen.collector);
        self.paths = running.flat_map(|collector| collector.paths()).copied().collect();
        self.paths.sort();
        self.paths.dedup();
    }
}

fn check_names(key: &str, names: &[String]) -> Result<()> {
    let rows = BY_DEFAULT.iter().chain(ON_REQUEST);
    let mut known: Vec<&str> = rows.map(|row| row.0).chain([SCRAPE]).collect();
    known.dedup();
    let Some(name) = names.iter().find(|name| !known.contains(&name.as_str())) else {
        return Ok(());
    };
    Err(format!("config.{key}: no collector `{name}`; there are {}", known.join(", ")).into())
}

fn observe(name: &'static str, collector: &mut dyn Collector, scrape: &mut Scrape) -> Outcome {
    let earlier_problems = scrape.problems.count();
    let started = host::monotonic_seconds();
    collector.collect(scrape);
    let seconds = host::monotonic_seconds() - started;
    let lacks_a_file = collector.paths().iter().any(|path| scrape.files.has_failed(path));
    let is_whole = !lacks_a_file && scrape.problems.count() == earlier_problems;
    Outcome { name, seconds, is_whole }
}

fn describe(outcomes: &[Outcome], report: &mut Report) {
    for parts in outcomes.chunk_by(|a, b| a.name == b.name) {
        report
            .record(&[("collector", parts[0].name)])
            .gauge(
                "node_scrape_collector_success",
                "0 if a collector could not read something that is there.",
                f64::from(parts.iter().all(|part| part.is_whole)),
            )
            .gauge(
                "node_scrape_collector_duration_seconds",
                "How long a collector took, without the batch of reads that all share.",
                parts.iter().map(|part| part.seconds).sum::<f64>(),
            );
    }
}
