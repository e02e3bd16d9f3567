//! The Debian package under a real systemd.

use support::{Exposition, assert_contains};

use crate::gaugebox::Gaugebox;
use crate::guest::Guest;

#[test]
#[ignore = "run tests/machine.sh"]
fn it_serves_under_its_hardened_unit() {
    let guest = Guest::enter();
    guest.run("docker run -d busybox:test sleep 1d");
    let gaugebox = Gaugebox::install(&guest, "new.deb", "");

    // One plugin is compiled afresh, as the compiler too must get through the unit's filter.
    let plugin = gaugebox.source("systemd")["plugin"]["sha256"].take();
    let compiled = format!("/var/lib/gaugebox/cache/{}-*.cwasm", plugin.as_str().unwrap());
    guest.run(&format!("rm {compiled}; systemctl restart gaugebox"));
    let gaugebox = Gaugebox::on_loopback(&guest);
    guest.run(&format!("ls {compiled}"));

    let status = guest.run("cat /proc/$(systemctl show -P MainPID gaugebox)/status");
    let user = format!("Uid:\t{}\t", guest.run("id -u gaugebox"));
    for line in [&user, "CapBnd:\t0000000000000000", "NoNewPrivs:\t1", "Seccomp:\t2"] {
        assert_contains(&status, line);
    }
    guest.run("systemctl reload gaugebox");
    let metrics = gaugebox.next_metrics("node-utilization");
    gaugebox.assert_healthy();
    gaugebox.assert_reports_the_machine();
    guest.run("gaugebox status --check");
    let log = guest
        .run("journalctl -o cat _SYSTEMD_INVOCATION_ID=$(systemctl show -P InvocationID gaugebox)");
    assert_contains(&log, "serving");
    // Emulation alone can make a call late.
    let mut lines = log.lines().filter(|line| !line.contains("took longer than"));
    assert!(!lines.any(|line| line.contains("WARN") || line.contains("ERROR")), "{log}");

    // Nothing sets the guest's clock.
    assert_eq!(metrics.get("node_timex_sync_status", &[]), Some(0.0));
    let cores = guest.run("nproc").parse().ok();
    assert_eq!(metrics.get("machine_cpu_cores", &[]), cores);
    let memory = metrics.get("node_memory_MemTotal_bytes", &[]);
    assert_eq!(metrics.get("machine_memory_bytes", &[]), memory);
    assert!(metrics.get("container_memory_working_set_bytes", &[("id", "/")]) > Some(0.0));
}

#[test]
#[ignore = "run tests/machine.sh"]
fn its_state_outlives_an_upgrade_and_a_reboot() {
    const BALLAST_BYTES: u32 = 30 << 20;
    let guest = Guest::enter();
    let old = Gaugebox::install(&guest, "old.deb", "sources.container-usage.interval = '2s'");
    let version =
        |metrics: &Exposition| metrics.select("gaugebox_build_info", &[])[0].0["version"].clone();
    let assigned = |gaugebox: &Gaugebox| {
        gaugebox.next_metrics("cluster-rate").get("yarn_containers_assigned_total", &[])
    };
    old.post("cluster-rate", r#"{"kind":"assigned","fields":{"count":7}}"#);

    // Only the old version sees this container while it is large.
    let id = guest.run("docker run -d --tmpfs /tmp busybox:test sleep 1d");
    guest.run(&format!(
        "docker exec {id} dd if=/dev/zero of=/tmp/ballast bs={BALLAST_BYTES} count=1"
    ));
    old.next_metrics("container-usage");
    guest.run(&format!("docker exec {id} sh -c ': > /tmp/ballast'"));
    let before = old.next_metrics("container-usage");

    guest.run("dpkg -i new.deb");
    let new = Gaugebox::on_loopback(&guest);
    let after = new.next_metrics("container-usage");
    assert_ne!(version(&before), version(&after));
    new.assert_healthy();
    let of_container = |metrics: &Exposition, name: &str| {
        metrics.get(&format!("container_memory_{name}"), &[("container_id", &id)]).expect(name)
    };
    assert!(of_container(&after, "working_set_bytes") < BALLAST_BYTES.into());
    assert!(of_container(&after, "observed_max_bytes") > BALLAST_BYTES.into());
    let [samples_before, samples_after] =
        [&before, &after].map(|metrics| of_container(metrics, "observed_bytes_count"));
    assert!(samples_after > samples_before);
    assert_eq!(assigned(&new), Some(7.0));
    new.post("cluster-rate", r#"{"kind":"assigned","fields":{"count":5}}"#);

    // `sleep` ignores SIGTERM as process 1, and would hold up the shutdown.
    guest.run(&format!("docker kill {id}"));
    guest.reboot();
    let rebooted = Gaugebox::on_loopback(&guest);
    assert_eq!(assigned(&rebooted), Some(12.0));
    rebooted.next_metrics("systemd");
    rebooted.assert_healthy();
}

#[test]
#[ignore = "run tests/machine.sh"]
fn a_failed_unit_shows_as_it_does_in_node_exporter() {
    let guest = Guest::enter();
    let gaugebox = Gaugebox::install(&guest, "new.deb", "");
    guest.run("systemctl start prometheus-node-exporter; systemd-run --unit=doomed false");
    guest.wait_for("systemctl is-failed doomed");
    let ours = gaugebox.next_metrics("systemd");
    let theirs = guest.wait_for("curl -gfsS 'http://127.0.0.1:9100/metrics?collect[]=systemd'");
    let theirs = Exposition::parse(&theirs);

    let failed = [("name", "doomed.service"), ("state", "failed")];
    assert_eq!(ours.get("node_systemd_unit_state", &failed), Some(1.0));
    for (name, labels) in [
        ("node_systemd_unit_state", &[("name", "doomed.service")][..]),
        ("node_systemd_unit_state", &[("name", "docker.service")]),
        ("node_systemd_units", &[("state", "failed")]),
        ("node_systemd_system_running", &[]),
    ] {
        assert_eq!(ours.select(name, labels), theirs.select(name, labels), "{name}");
    }
}

#[test]
#[ignore = "run tests/machine.sh"]
fn a_bare_port_is_served_with_and_without_ipv6() {
    let guest = Guest::enter();
    let answers = |host: &str| guest.try_run(&format!("curl -gfsS http://{host}:9780/healthz"));
    // By this setting, an IPv6 socket takes no IPv4 unless it asks to.
    guest.run("sysctl net.ipv6.bindv6only=1");
    Gaugebox::install(&guest, "new.deb", "listen = ':9780'");
    guest.run("sysctl net.ipv6.bindv6only=0; gaugebox status");
    answers("[::1]").unwrap();

    // This refuses a socket with the same error as a kernel that lacks IPv6.
    let without_ipv6 = "[Service]\nRestrictAddressFamilies=~AF_INET6\n";
    guest.write("/etc/systemd/system/gaugebox.service.d/test.conf", without_ipv6);
    guest.run("systemctl daemon-reload; systemctl restart gaugebox");
    Gaugebox::on_loopback(&guest);
    assert_contains(&answers("[::1]").unwrap_err(), "Failed to connect");
}
