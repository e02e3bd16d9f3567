//! Two real ResourceManagers.

use rustix::process::Signal;

use super::*;

fn wait_for_active(daemon: &Daemon, url: &str) -> Exposition {
    daemon.wait_for_metrics(|metrics| {
        let active = metrics.select("yarn_resourcemanager_active", &[]);
        let is_right =
            |(labels, value): &(&Labels, f64)| *value == f64::from(labels["daemon"] == url);
        active.len() == 6 && active.iter().all(is_right)
    })
}

#[test]
fn a_failover_gives_no_spike_and_no_doubled_series_and_a_hung_manager_hides_no_other() {
    let Some(mut cluster) = Cluster::start(&["--ha"]) else { return };
    let [first, second] = cluster.managers.clone().try_into().unwrap();
    let machine = Machine::new(&config(&cluster, ""));
    let daemon = machine.start();
    wait_for_active(&daemon, &first);
    for _ in 0..3 {
        cluster.command("launch");
    }
    wait_for_value(&daemon, ASSIGNED, |total| total == 3.0);
    wait_for_value(&daemon, RATE, |rate| rate == 0.0);
    jmx::check_pair(&cluster, &daemon, [&first, &second], 3.0);

    cluster.command("failover");
    wait_for_active(&daemon, &second);
    cluster.command("launch");
    // `get` fails on a second series of the same name.
    daemon.wait_for_metrics(|metrics| {
        let [total, rate] = [ASSIGNED, RATE].map(|name| metrics.get(name, &[]));
        // One container, in a window of three seconds or more.
        assert!(
            rate <= Some(1.0 / 3.0) && matches!(total, None | Some(3.0 | 4.0)),
            "{}",
            metrics.text
        );
        metrics.get("yarn_node_healthy", &[]).is_some()
            && metrics.get("yarn_scheduler_ops_total", &[("op", "node_update")]).is_some()
            && (total, rate) == (Some(4.0), Some(0.0))
    });
    jmx::check_pair(&cluster, &daemon, [&second, &first], 1.0);

    // A stopped process accepts connections, and never answers. It is first in `urls`, and a new
    // gaugebox knows nothing of either.
    cluster.signal_manager(0, Signal::STOP);
    let newcomer = Machine::new(&config(&cluster, ""));
    for daemon in [&daemon, &newcomer.start()] {
        daemon.wait_for_metrics(|metrics| {
            let down = metrics.select("yarn_daemon_up", &[("daemon", &first)]);
            down.iter().filter(|(_, up)| *up == 0.0).count() == 3
                && [ASSIGNED, "yarn_node_healthy"]
                    .iter()
                    .all(|name| metrics.get(name, &[]).is_some())
        });
        // A call that outlasted the default timeout would fail the source, and serve none of that.
        let warnings = daemon.wait_for_status("fs-perf", "degraded")["warnings"].to_string();
        assert_contains(&warnings, &format!("{first}/ws/v1/cluster/info: no answer in time"));
        jmx::check_hung(&cluster, daemon, &first);
    }

    cluster.signal_manager(0, Signal::CONT);
    cluster.command("failover");
    wait_for_active(&daemon, &first);
    wait_for_value(&daemon, ASSIGNED, |total| total == 4.0);
    daemon.wait_for_source("fs-perf", |source| {
        source["warnings"].to_string().contains("standby and back")
    });
}
