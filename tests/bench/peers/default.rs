//! Beside node_exporter, with each run as most people run it.

use std::path::Path;
use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::cpu::Meter;
use crate::node::{default_machine, drop_from_page_cache};
use crate::table::Table;
use crate::table::Target::{AtMost, Unset};
use support::*;

const PERIOD: Duration = Duration::from_secs(15);
/// A round is a minute, so that each holds the work that gaugebox does once a minute.
const PERIODS_A_ROUND: u32 = 4;
const ROUNDS: usize = 3;
/// gaugebox takes this long to see that it is scraped regularly.
const WARM_UP_PERIODS: u32 = 5;

/// A server, and what it cost in each round.
struct Subject<'a> {
    server: &'a Server,
    is_scraped: bool,
    meter: Meter,
    millis_a_period: Vec<f64>,
    resident_mib: Vec<f64>,
    anonymous_mib: Vec<f64>,
}

pub fn scrapes(table: &mut Table) -> Option<()> {
    let program = tool("prometheus-node-exporter")?;
    let machines = [default_machine(), default_machine()];
    drop_from_page_cache(&program);
    drop_from_page_cache(Path::new(&gaugebox_program()));
    let [scraped, idle] = machines.each_ref().map(Machine::start);
    let flags = ["--web.listen-address=127.0.0.1:0", "--no-collector.systemd"];
    let peer = Server::start(Command::new(program).args(flags));

    let mut subjects = [(&*scraped, true), (&peer, true), (&*idle, false)].map(Subject::new);
    let mut turn_at = Instant::now();
    run_periods(&subjects, WARM_UP_PERIODS, &mut turn_at);
    for subject in &mut subjects {
        subject.meter.take();
    }
    for _ in 0..ROUNDS {
        run_periods(&subjects, PERIODS_A_ROUND, &mut turn_at);
        subjects.iter_mut().for_each(Subject::end_round);
    }

    let [ours, theirs, idle] = &subjects;
    let cpu = [ours, theirs].map(|subject| &*subject.millis_a_period);
    let resident = [ours, theirs].map(|subject| &*subject.resident_mib);
    let anonymous = [ours, theirs].map(|subject| &*subject.anonymous_mib);
    table.compare("CPU in 15 s, with no config and one scrape with gzip", " ms", cpu, AtMost(0.5));
    table.compare("Resident memory, the same", " MiB", resident, AtMost(0.9));
    table.compare("Of that, anonymous", " MiB", anonymous, Unset);
    let percent = |millis: &f64| 100.0 * millis / PERIOD.as_millis() as f64;
    let idle: Vec<_> = idle.millis_a_period.iter().map(percent).collect();
    table.state("Idle, with no config and no reader, of a core", "%", &idle, AtMost(0.2));
    Some(())
}

/// The subjects take turns, so that all meet the same machine.
fn run_periods(subjects: &[Subject], periods: u32, turn_at: &mut Instant) {
    for subject in (0..periods).flat_map(|_| subjects) {
        if subject.is_scraped {
            let reply = subject.server.request("GET", "/metrics", &[("accept-encoding", "gzip")]);
            assert_eq!(reply.status, 200);
            assert_eq!(reply.headers["content-encoding"], "gzip");
        }
        *turn_at += PERIOD / subjects.len() as u32;
        sleep(turn_at.saturating_duration_since(Instant::now()));
    }
}

impl<'a> Subject<'a> {
    fn new((server, is_scraped): (&'a Server, bool)) -> Self {
        Self {
            server,
            is_scraped,
            meter: Meter::start(server),
            millis_a_period: Vec::new(),
            resident_mib: Vec::new(),
            anonymous_mib: Vec::new(),
        }
    }

    fn end_round(&mut self) {
        let mib = |field| self.server.memory_kib(field) as f64 / 1024.0;
        self.millis_a_period.push(self.meter.take() * 1e3 / f64::from(PERIODS_A_ROUND));
        self.resident_mib.push(mib("Rss"));
        self.anonymous_mib.push(mib("Anonymous"));
    }
}
