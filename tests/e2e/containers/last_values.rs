//! Real groups that come and go between two calls.

use std::fs;
use std::process::Command;

use super::{MIB, TREE};
use support::*;

/// A daemon that sees the test's own groups as the whole tree. It is called only for a reader.
struct Jobs {
    daemon: Daemon,
    folders: Vec<CgroupFolder>,
}

impl Jobs {
    fn start(machine: &Machine, name: &str) -> Option<Self> {
        let folders = CgroupFolder::create(name, &["memory", "unified"])?;
        if !folders.iter().any(|folder| folder.path.join("cgroup.events").exists()) {
            skip("it needs a cgroup hierarchy of version 2");
            return None;
        }
        machine.configure("root = 'root'\n[sources.container-usage]\ninterval = '1h'");
        let namespace = machine.namespace()?;
        for CgroupFolder { mount, path, .. } in &folders {
            let point = format!("root{}", mount.display());
            namespace.run(&format!("mkdir -p {point} && mount --bind {} {point}", path.display()));
        }
        assert!(machine.path(TREE).exists());
        let daemon = namespace.launch();
        daemon.wait_until_ready();
        Some(Self { daemon, folders })
    }

    /// Runs a job that takes `mib` of memory just before it ends, and removes its group as a runtime
    /// would. Gives whether its record is exact, its peak in MiB, and its OOM kills.
    fn run(&self, name: &str, mib: u32, limit: Option<&str>) -> (bool, f64, Option<f64>) {
        let groups: Vec<_> = self.folders.iter().map(|folder| folder.path.join(name)).collect();
        for group in &groups {
            fs::create_dir(group).unwrap();
            let no_swap = [("memory.swappiness", "0"), ("memory.swap.max", "0")];
            let limits = ["memory.limit_in_bytes", "memory.max"].map(|file| Some((file, limit?)));
            for (file, value) in limits.into_iter().flatten().chain(no_swap) {
                if group.join(file).exists() {
                    fs::write(group.join(file), value).unwrap();
                }
            }
        }
        let script = format!(
            r#"for group; do echo $$ > "$group/cgroup.procs"; done
               exec dd if=/dev/zero of=/dev/null bs={mib}M count=1 status=none"#
        );
        let status = Command::new("sh").args(["-c", &script, "sh"]).args(&groups).status();
        assert_eq!(status.unwrap().success(), limit.is_none());
        // This takes about as long as a runtime does, and causes no call.
        self.daemon.get("/healthz");
        self.folders.iter().for_each(|folder| folder.remove(name));

        let value = |metrics: &Exposition, metric| metrics.get(metric, &[("name", name)]);
        let exact = "container_finished_exact";
        let metrics = self.daemon.wait_for_metrics(|metrics| value(metrics, exact).is_some());
        let peak = value(&metrics, "container_memory_max_usage_bytes").unwrap_or(0.0) / MIB;
        (value(&metrics, exact) == Some(1.0), peak, value(&metrics, "container_oom_events_total"))
    }
}

#[test]
fn every_job_gets_a_record_and_one_that_is_exact_has_its_true_peak_and_kills() {
    let machine = Machine::bare();
    let Some(jobs) = Jobs::start(&machine, "last-values") else { return };
    for (application, limit, peaks, kills) in
        [(1, None, 50.0..60.0, 0.0), (2, Some("16M"), 15.0..17.0, 1.0)]
    {
        // The host races with the removal, and may lose on a busy machine.
        let mut attempts = 0..;
        wait_for(|| {
            let name = format!("container_1_{application}_1_{}", attempts.next().unwrap());
            let record @ (is_exact, peak, counted) = jobs.run(&name, 50, limit);
            assert!(peak < peaks.end && counted.is_none_or(|count| count == kills), "{record:?}");
            assert!(!is_exact || (peaks.contains(&peak) && counted.is_some()), "{record:?}");
            is_exact.then_some(()).ok_or(format!("{record:?}"))
        });
    }
    assert_eq!(jobs.daemon.source("container-usage")["status"], "ok");

    let holds_a_job = |file: &String| file.contains("/container_1_");
    assert!(!jobs.daemon.open_files().iter().any(holds_a_job));
}
