//! The last records of Docker's containers, against what each is known to have done.

use std::ops::RangeInclusive;

use support::Exposition;

use crate::gaugebox::Gaugebox;
use crate::guest::Guest;

const MIB: f64 = (1 << 20) as f64;
const CONFIG: &str = "sources.container-usage.retain = '1h'";

/// A container that has exited.
struct Exited {
    id: String,
    code: u8,
    output: String,
}

/// Starts containers one after another, each while the last still runs, and waits for them all.
fn run_containers(guest: &Guest, count: usize, options: &str, script: &str) -> Vec<Exited> {
    // These have no bearing on a container's group, and are slow to set up under emulation.
    let options = format!("{options} --network none --ipc none --security-opt seccomp=unconfined");
    let lines = guest.run(&format!(
        "ids=$(for _ in {{1..{count}}}; do docker run -d {options} busybox:test sh -c '{script}'; done)
         docker wait $ids > /dev/null
         docker inspect -f '{{{{.Id}}}} {{{{.State.ExitCode}}}} {{{{.LogPath}}}}' $ids |
             while read -r id code log; do echo \"$id $code $(< \"$log\")\"; done"
    ));
    let parse = |line: &str| {
        let mut fields = line.splitn(3, ' ');
        let id = fields.next().unwrap().into();
        let code = fields.next().unwrap().parse().unwrap();
        let log: serde_json::Value = fields.next().unwrap_or("").parse().unwrap_or_default();
        Exited { id, code, output: log["log"].as_str().unwrap_or("").into() }
    };
    let exited: Vec<_> = lines.lines().map(parse).collect();
    assert_eq!(exited.len(), count);
    exited
}

/// What a container did, known without gaugebox.
#[derive(Debug)]
struct Truth {
    id: String,
    peak_bytes: RangeInclusive<f64>,
    oom_kills: f64,
    least_cpu_seconds: f64,
}

/// Its one process asks for four times the limit, so the kernel kills once, at the limit.
fn killed_at_the_limit(guest: &Guest) -> Vec<Truth> {
    let script = "sleep 2; exec dd if=/dev/zero of=/dev/null bs=64M count=1";
    let truth = |exited: Exited| {
        assert_eq!(exited.code, 137, "{} was not killed", exited.id);
        // The kernel may stop a few pages short of the limit, or lend a dying process a few.
        let peak_bytes = 15.75 * MIB..=16.25 * MIB;
        Truth { id: exited.id, peak_bytes, oom_kills: 1.0, least_cpu_seconds: 0.0 }
    };
    let options = "--memory 16m --memory-swap 16m";
    run_containers(guest, 20, options, script).into_iter().map(truth).collect()
}

/// Its last act is to print its own peak and CPU time. Nothing after that can raise the peak.
fn peaking_at_the_end(guest: &Guest) -> Vec<Truth> {
    let script = "sleep 2; dd if=/dev/zero of=/dev/null bs=50M count=1 2> /dev/null
        read peak < /sys/fs/cgroup/memory.peak; read _ cpu < /sys/fs/cgroup/cpu.stat
        echo $peak $cpu";
    let truth = |exited: Exited| {
        let numbers = exited.output.split_whitespace().map(|number| number.parse().unwrap());
        let [peak, cpu_microseconds] = numbers.collect::<Vec<f64>>().try_into().unwrap();
        assert!(exited.code == 0 && peak > 50.0 * MIB, "{} did not peak", exited.id);
        let least_cpu_seconds = cpu_microseconds / 1e6;
        Truth { id: exited.id, peak_bytes: peak..=peak, oom_kills: 0.0, least_cpu_seconds }
    };
    run_containers(guest, 20, "", script).into_iter().map(truth).collect()
}

#[derive(Debug)]
struct Record {
    is_exact: bool,
    peak_bytes: Option<f64>,
    oom_kills: Option<f64>,
    cpu_seconds: Option<f64>,
}

impl Record {
    fn find(metrics: &Exposition, id: &str) -> Option<Self> {
        let get = |name| metrics.get(name, &[("container_id", id)]);
        get("container_finished_timestamp_seconds")?;
        Some(Self {
            is_exact: get("container_finished_exact") == Some(1.0),
            peak_bytes: get("container_memory_max_usage_bytes"),
            oom_kills: get("container_oom_events_total"),
            cpu_seconds: get("container_cpu_usage_seconds_total"),
        })
    }

    fn has_true_peak_and_count(&self, truth: &Truth) -> bool {
        self.peak_bytes.is_some_and(|peak| truth.peak_bytes.contains(&peak))
            && self.oom_kills == Some(truth.oom_kills)
    }

    /// An exact record must be true. Any other may fall short, but gives no count that is false.
    fn is_honest(&self, truth: &Truth) -> bool {
        if self.is_exact {
            self.has_true_peak_and_count(truth) && self.cpu_seconds >= Some(truth.least_cpu_seconds)
        } else {
            self.peak_bytes <= Some(*truth.peak_bytes.end())
                && self.oom_kills.is_none_or(|kills| kills == truth.oom_kills)
        }
    }
}

#[test]
#[ignore = "run tests/machine.sh"]
fn most_have_the_true_peak_and_count_and_none_is_falsely_exact() {
    let guest = Guest::enter();
    let gaugebox = Gaugebox::install(&guest, "new.deb", CONFIG);
    let groups =
        [("OOM-killed", killed_at_the_limit(&guest)), ("peaking", peaking_at_the_end(&guest))];
    let metrics = gaugebox.next_metrics("container-usage");

    let mut true_in_all = 0;
    let mut dishonest = Vec::new();
    for (kind, truths) in &groups {
        let found: Vec<_> = truths
            .iter()
            .filter_map(|truth| Some((truth, Record::find(&metrics, &truth.id)?)))
            .collect();
        let exact = found.iter().filter(|(_, record)| record.is_exact).count();
        let true_ones =
            found.iter().filter(|(truth, record)| record.has_true_peak_and_count(truth)).count();
        let wrong: Vec<_> =
            found.iter().filter(|(truth, record)| !record.is_honest(truth)).collect();
        println!(
            "\n  of {} {kind}: {} recorded, {true_ones} true, {exact} marked exact, {} misleading",
            truths.len(),
            found.len(),
            wrong.len()
        );
        true_in_all += true_ones;
        dishonest.extend(wrong.iter().map(|pair| format!("{pair:?}")));
    }
    assert!(dishonest.is_empty(), "{}", dishonest.join("\n"));
    assert!(true_in_all >= 28, "only {true_in_all} of 40 are true, which is under 70%");
    gaugebox.assert_healthy();
}

#[test]
#[ignore = "run tests/machine.sh"]
fn containers_that_live_two_seconds_get_one() {
    let guest = Guest::enter();
    let gaugebox = Gaugebox::install(&guest, "new.deb", CONFIG);
    let exited = run_containers(&guest, 50, "", "sleep 2");
    let metrics = gaugebox.next_metrics("container-usage");
    let records: Vec<_> = exited.iter().filter_map(|one| Record::find(&metrics, &one.id)).collect();
    let exact = records.iter().filter(|record| record.is_exact).count();
    println!("\n  of 50 that lived 2 s: {} recorded, {exact} marked exact", records.len());
    assert!(records.len() >= 48);
}
