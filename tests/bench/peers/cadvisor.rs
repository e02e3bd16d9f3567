//! `container-usage` beside cAdvisor, on the same real cgroups and at the same time.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::cgroups::Containers;
use crate::containers::{assert_all_are_served, machine};
use crate::cpu::Meter;
use crate::table::Table;
use crate::table::Target::AtMost;
use support::*;

const PERIOD: Duration = Duration::from_secs(10);
/// cAdvisor reads each group at a time of its own, and collects its garbage now and then.
const PERIODS_A_ROUND: u32 = 3;
const ROUNDS: usize = 3;
const PORT: u16 = 8080;

/// It runs in a network namespace of its own and with an empty `/run`, as it would otherwise look for
/// container runtimes' sockets and for a cloud's metadata server.
struct Cadvisor(Server);

impl Cadvisor {
    fn start(program: &Path, containers: &Containers) -> Self {
        let mut command = Command::new("unshare");
        let set_up = "ip link set lo up && mount -t tmpfs tmpfs /run";
        containers.confine(command.arg("--net"), set_up).arg(program).args([
            "--listen_ip=127.0.0.1",
            &format!("--port={PORT}"),
            &format!("--housekeeping_interval={}s", PERIOD.as_secs()),
            // By default it waits for up to twice as long, and longer still for an idle group.
            "--jitter_factor=0",
            "--allow_dynamic_housekeeping=false",
        ]);
        let cadvisor = Self(Server::spawn(&mut command, ""));
        cadvisor.0.wait_for_log("Starting cAdvisor version");
        wait_for(|| match containers_in(&cadvisor.scrape()) {
            count if count == containers.groups.len() => Ok(()),
            count => Err(format!("it serves {count} containers:\n{}", cadvisor.0.log())),
        });
        cadvisor
    }

    fn scrape(&self) -> String {
        let mut curl = Command::new("nsenter");
        curl.arg(format!("--net={}", self.0.proc("ns/net")));
        curl.args(["curl", "--silent", "--noproxy", "*"]);
        Ran::of(curl.arg(format!("http://127.0.0.1:{PORT}/metrics"))).stdout
    }
}

fn containers_in(text: &str) -> usize {
    let usages = text.lines().filter(|line| line.starts_with("container_memory_usage_bytes{"));
    usages.filter(|line| line.contains("id=\"/docker-")).count()
}

fn series_a_container(text: &str) -> usize {
    text.lines().filter(|line| line.contains("id=\"/docker-")).count() / containers_in(text)
}

pub fn beside(table: &mut Table) -> Option<()> {
    let program = on_path("cadvisor");
    let Some(program) = program.filter(|_| on_path("ip").and(on_path("curl")).is_some()) else {
        // Debian has no package of it, so its absence fails no run.
        eprintln!("SKIPPED cadvisor: it needs `cadvisor`, `ip` and `curl` on the PATH");
        return Some(());
    };
    compare(table, &program, 110, "110")?;
    compare(table, &program, 1000, "1,000")
}

fn on_path(name: &str) -> Option<PathBuf> {
    let path = std::env::var_os("PATH")?;
    std::env::split_paths(&path).map(|folder| folder.join(name)).find(|file| file.is_file())
}

fn compare(table: &mut Table, program: &Path, count: usize, written: &str) -> Option<()> {
    let containers = Containers::start(count)?;
    let machine = machine(PERIOD, "");
    let daemon = containers.watch(&machine, "true");
    assert_all_are_served(&daemon, &containers);
    let cadvisor = Cadvisor::start(program, &containers);

    let mut meters = [Meter::start(&daemon), Meter::start(&cadvisor.0)];
    let mut series = [0; 2];
    let mut wake_at = Instant::now();
    let mut milliseconds_a_period = |periods: u32| {
        for _ in 0..periods {
            wake_at += PERIOD;
            sleep(wake_at.saturating_duration_since(Instant::now()));
            let texts = [daemon.get("/metrics").text().to_owned(), cadvisor.scrape()];
            assert_eq!(texts.each_ref().map(|text| containers_in(text)), [count; 2]);
            series = texts.map(|text| series_a_container(&text));
        }
        meters.each_mut().map(|meter| meter.take() * 1e3 / f64::from(periods))
    };
    // The first two warm up.
    milliseconds_a_period(2);
    let (ours, theirs): (Vec<f64>, Vec<f64>) =
        (0..ROUNDS).map(|_| <(f64, f64)>::from(milliseconds_a_period(PERIODS_A_ROUND))).unzip();
    let what = format!(
        "CPU in 10 s for {written} cgroups of {} series each, and cAdvisor's with {}",
        series[0], series[1]
    );
    table.compare(&what, " ms", [&ours, &theirs], AtMost(0.25));
    Some(())
}
