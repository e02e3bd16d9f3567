//! The one command that shows a newcomer every plugin.

use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::process::{Pid, Signal, kill_process_group};

use super::*;

/// Ends all that the demo started, should the test fail first.
struct Group(Pid);

impl Drop for Group {
    fn drop(&mut self) {
        let _ = kill_process_group(self.0, Signal::KILL);
    }
}

#[test]
fn the_demo_shows_every_plugin_and_removes_its_files() {
    if !hadoop::has_java() {
        return;
    }
    let temporary = tempfile::tempdir().unwrap();
    let mut command = Command::new(repository().join("tests/yarn/demo.sh"));
    command
        .env("GAUGEBOX", env!("CARGO_BIN_EXE_gaugebox"))
        .env("LISTEN", "127.0.0.1:0")
        .env("TMPDIR", temporary.path());
    // So that the wait for its address is not also one for Maven's downloads.
    let built = Command::new(repository().join("tests/yarn/cluster.sh")).arg("--build").status();
    assert!(built.unwrap().success());

    let mut demo = Daemon(Server::start(command.process_group(0)));
    let _group = Group(demo.pid());
    let shown = [
        "yarn_scheduler_op_mean_seconds",
        "yarn_localized_bytes_hit_ratio",
        RATE,
        "hadoop_yarn_queue_containers",
        "yarn_cluster_utilization_pmem_bytes",
        "node_utilization_pmem_bytes",
        "container_finished_timestamp_seconds",
    ];
    demo.wait_for_metrics(|metrics| shown.iter().all(|&name| metrics.types.contains_key(name)));
    demo.stop(Signal::TERM);
    assert_eq!(std::fs::read_dir(&temporary).unwrap().count(), 0);
}
