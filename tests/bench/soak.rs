//! Every misbehaving guest at once, for ten minutes, beside a healthy source:
//! `cargo bench --bench soak`. `SOAK_SECONDS` sets another length.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use support::*;

const HEALTHY_INTERVAL: Duration = Duration::from_millis(100);
const PAUSE: Duration = Duration::from_millis(100);
const PERIODS: u32 = 10;
const LEAST_TICKS_KEPT: f64 = 0.95;
/// How much higher a peak may be in the second half than in the first.
const MOST_GROWTH: f64 = 1.15;
const MEASURES: [&str; 3] = ["resident MiB", "threads", "descriptors"];

#[derive(Default)]
struct Period {
    /// The highest of each measure.
    peaks: [f64; 3],
    lowest_mib: Option<f64>,
    read_millis: Vec<f64>,
    failed_reads: usize,
}

fn watch(daemon: &Daemon, length: Duration) -> Period {
    let mut period = Period::default();
    let end = Instant::now() + length;
    for path in ["/metrics", "/v1/snapshot", "/v1/sources"].iter().cycle() {
        if Instant::now() >= end {
            break;
        }
        let started = Instant::now();
        let reply = daemon.request("GET", path, &[]);
        period.read_millis.push(started.elapsed().as_secs_f64() * 1e3);
        let mark = if *path == "/v1/sources" { "healthy" } else { "node_load1" };
        period.failed_reads += usize::from(reply.status != 200 || !reply.text().contains(mark));

        let mib = daemon.memory_kib("Rss") as f64 / 1024.0;
        let now = [mib, daemon.threads() as f64, daemon.open_files().len() as f64];
        period.peaks = std::array::from_fn(|index| period.peaks[index].max(now[index]));
        period.lowest_mib = Some(period.lowest_mib.map_or(mib, |lowest| lowest.min(mib)));
        std::thread::sleep(PAUSE);
    }
    period
}

/// A change of config ends every backoff. Without that the rogues would soon run once a minute.
fn revive(machine: &Machine, round: u32) {
    machine.write("conf.d/round.toml", format!("defaults.retain = '{}s'", round + 1));
}

fn main() -> ExitCode {
    let seconds = std::env::var("SOAK_SECONDS").map_or(600, |text| text.parse().unwrap());
    let rogues = rogues();
    let interval = humantime::format_duration(HEALTHY_INTERVAL);
    let healthy = format!(
        "plugin = 'node-utilization'\ninterval = '{interval}'\ntimeout = '5s'\nretain = '2m'\n\
         refresh = false\nallow.disk-usage = ['/']"
    );
    let machine = Machine::with_rogues(&rogues, "interval = '1s'\ntimeout = '2s'", &healthy);
    let Some((daemon, _mount)) = machine.launch_with_hung_mount() else { return ExitCode::FAILURE };
    daemon.wait_until_ready();

    let ticks = || daemon.source("healthy")["cost"]["collections"].as_f64().unwrap();
    let started = Instant::now();
    let ticks_before = ticks();
    println!("period  resident MiB  threads  descriptors");
    let periods: Vec<Period> = (0..PERIODS)
        .map(|round| {
            revive(&machine, round);
            let period = watch(&daemon, Duration::from_secs(seconds) / PERIODS);
            let [mib, threads, descriptors] = period.peaks;
            let lowest = period.lowest_mib.unwrap();
            println!("{round:6}  {lowest:4.0} to {mib:4.0}  {threads:7}  {descriptors:11}");
            period
        })
        .collect();
    let kept = (ticks() - ticks_before) / started.elapsed().div_duration_f64(HEALTHY_INTERVAL);

    let mut reads: Vec<f64> =
        periods.iter().flat_map(|period| period.read_millis.clone()).collect();
    reads.sort_by(f64::total_cmp);
    let failed: usize = periods.iter().map(|period| period.failed_reads).sum();
    let metrics = daemon.metrics();
    let faults: f64 =
        metrics.select("gaugebox_source_failures_total", &[]).iter().map(|series| series.1).sum();
    println!("{} rogues failed {faults} times", rogues.len());
    println!("the healthy source kept {:.1}% of its ticks", kept * 100.0);
    let median = reads[reads.len() / 2];
    let slowest = reads[reads.len() - 1];
    println!(
        "{failed} of {} reads failed; median {median:.1} ms, slowest {slowest:.0} ms",
        reads.len()
    );

    let mut is_met = kept >= LEAST_TICKS_KEPT && failed == 0;
    let (first, second) = periods.split_at(periods.len() / 2);
    for (index, name) in MEASURES.iter().enumerate() {
        let peak =
            |half: &[Period]| half.iter().map(|period| period.peaks[index]).fold(0.0, f64::max);
        let growth = peak(second) / peak(first);
        println!("peak {name}, second half over first: {growth:.2}");
        is_met &= growth <= MOST_GROWTH;
    }
    if is_met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
