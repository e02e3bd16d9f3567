//! The built-in plugin `systemd`, against a real dbus-daemon and a real systemd.

use std::collections::BTreeMap;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use rustix::process::Signal;
use support::*;

const STATE: &str = "node_systemd_unit_state";

fn config(settings: &str) -> String {
    format!("root = '$HERE/root'\n[sources.systemd]\n{settings}")
}

fn machine(settings: &str) -> Machine {
    let machine = Machine::new(&config(settings));
    machine.write("root/etc/hostname", "");
    machine
}

fn socket(machine: &Machine) -> PathBuf {
    machine.path("root/run/dbus/system_bus_socket")
}

fn has_failed(metrics: &Exposition, name: &str, service_type: &str) -> bool {
    let labels = [("name", name), ("state", "failed"), ("type", service_type)];
    metrics.get(STATE, &labels) == Some(1.0)
}

#[track_caller]
fn wait_for_error(daemon: &Daemon, cause: &str) {
    daemon.wait_for_source("systemd", |source| {
        source["status"] == "failed" && source.to_string().contains(cause)
    });
    assert_eq!(daemon.metrics().lines("node_systemd_"), [""; 0]);
}

/// Compares with what node_exporter finds on the same bus.
#[track_caller]
fn assert_agrees(ours: &Exposition, program: &Path, bus: &Bus, excluded: &str) {
    let mut command = node_exporter_command(program, &["systemd"], Path::new("/"), "127.0.0.1:0");
    command.arg(format!(r"--collector.systemd.unit-exclude=.+\.({excluded})"));
    let peer = Server::start(command.env("DBUS_SYSTEM_BUS_ADDRESS", bus.address()));
    let theirs = Exposition::parse(peer.get("/metrics").text());
    let about_units = |all: &Exposition| -> BTreeMap<_, _> {
        let mut series = all.series.clone();
        // Debian's release is older than that metric.
        series.retain(|(name, _), _| {
            name.starts_with("node_systemd_") && name != "node_systemd_virtualization_info"
        });
        series
    };
    assert_eq!(about_units(ours), about_units(&theirs));
}

#[test]
fn it_serves_the_same_series_as_node_exporter() {
    let Some((peer, promtool)) = tool("prometheus-node-exporter").zip(tool("promtool")) else {
        return;
    };
    let machine = machine("timeout = '60s'");
    let Some(systemd) = Systemd::start(&socket(&machine)) else { return };
    let odd_name = r"1st:job@a\x2db_\xc3\xa9.c.service";
    for (name, text) in [
        ("1st:job@.service", "[Service]\nType=exec\nExecStart=sleep infinity"),
        ("slow.service", "[Service]\nType=notify\nExecStart=sleep infinity\nTimeoutSec=0"),
        ("echo.socket", "[Socket]\nListenStream=%t/echo\nAccept=yes\nMaxConnections=2"),
        ("echo@.service", "[Service]\nExecStart=cat\nStandardInput=socket"),
        ("soon.timer", "[Timer]\nOnActiveSec=1ms\nAccuracySec=1ms"),
        ("soon.service", "[Service]\nType=oneshot\nExecStart=true\nRemainAfterExit=yes"),
        (
            "never.timer",
            "[Unit]\nWants=missing.service\n[Timer]\nOnActiveSec=1y\nUnit=idle.service",
        ),
        ("idle.service", "[Service]\nType=forking\nExecStart=true"),
    ] {
        systemd.write_unit(name, text);
    }
    systemd.control(&format!("start {odd_name} echo.socket soon.timer never.timer"));
    systemd.control("start --no-block slow.service");
    systemd.wait_for_state("slow.service", "activating");
    systemd.wait_for_state("soon.service", "active");
    let _clients = [(); 3].map(|()| UnixStream::connect(systemd.runtime_path("echo")).unwrap());
    wait_for(|| {
        let refused = systemd.control("show --property=NRefused echo.socket");
        (refused == "NRefused=1\n").then_some(()).ok_or(refused)
    });

    let ours = machine.once(&[]);
    assert!(has_failed(&ours, "backup.service", "oneshot"));
    assert_eq!(ours.get(STATE, &[("name", odd_name), ("state", "active")]), Some(1.0));
    let echo = [("name", "echo.socket")];
    assert_eq!(ours.get("node_systemd_socket_accepted_connections_total", &echo), Some(2.0));
    let fired = ours.get("node_systemd_timer_last_trigger_seconds", &[("name", "soon.timer")]);
    assert!(fired > Some(1e9));
    assert_eq!(ours.get("node_systemd_virtualization_info", &[]), Some(1.0));
    assert_eq!(promtool_remarks(&promtool, &ours.text), "");
    assert_agrees(&ours, &peer, &systemd.bus, "automount|device|mount|scope|slice");

    systemd.control("stop slow.service");
    systemd.control("reset-failed");
    machine.configure(&config("timeout = '60s'\nconfig.units = ['*', '*.mount']"));
    let ours = machine.once(&[]);
    assert_eq!(ours.get("node_systemd_system_running", &[]), Some(1.0));
    assert_agrees(&ours, &peer, &systemd.bus, "automount|device|scope|slice");
}

#[test]
fn it_says_what_is_missing_and_follows_reloads_and_restarts() {
    if tool("dbus-daemon").is_none() {
        return;
    }
    let machine = machine("interval = '50ms'\ntimeout = '2s'");
    let daemon = machine.start();
    wait_for_error(&daemon, "there is no system bus (/run/dbus/system_bus_socket");
    let bus = Bus::start(&socket(&machine));
    wait_for_error(&daemon, "systemd is not on the bus");
    drop(bus);

    let Some(mut systemd) = Systemd::start(&socket(&machine)) else { return };
    let wait_for_type = |service_type| {
        daemon.wait_for_metrics(|metrics| has_failed(metrics, "backup.service", service_type))
    };
    wait_for_type("oneshot");
    for (command, service_type) in [("daemon-reload", "exec"), ("daemon-reexec", "notify")] {
        let text = format!("[Service]\nType={service_type}\nExecStart=false");
        systemd.write_unit("backup.service", &text);
        systemd.control(command);
        wait_for_type(service_type);
    }

    // A unit that is reset is unloaded, and its file is read again. No call sees it gone.
    systemd.write_unit("job.service", "[Service]\nExecStart=false");
    systemd.control("start job.service");
    daemon.wait_for_metrics(|metrics| has_failed(metrics, "job.service", "simple"));
    daemon.signal(Signal::STOP);
    systemd.write_unit("job.service", "[Service]\nType=idle\nExecStart=false");
    systemd.control("reset-failed job.service");
    systemd.control("start job.service");
    daemon.signal(Signal::CONT);
    daemon.wait_for_metrics(|metrics| has_failed(metrics, "job.service", "idle"));

    systemd.freeze(true);
    wait_for_error(&daemon, "systemd gave no answer in time");
    systemd.freeze(false);
    wait_for_type("notify");

    systemd.bus.daemon.stop(Signal::KILL);
    wait_for_error(&daemon, "there is no system bus");
    systemd.bus = Bus::start(&socket(&machine)).unwrap();
    systemd.control("restart dbus.service");
    wait_for_type("notify");
}

#[test]
fn five_thousand_units_stay_within_the_limits_of_the_bus() {
    let machine = machine("timeout = '60s'\nconfig.units = 'worker@*'");
    let Some(systemd) = Systemd::start(&socket(&machine)) else { return };
    systemd.write_unit("worker@.service", "[Service]\nType=exec\nExecStart=true\nSlice=app.slice");
    // Units that another is ordered after are loaded, and not started.
    let order: String =
        (0..5000).map(|number| format!("After=worker@{number}.service\n")).collect();
    systemd.write_unit("workers.target", &format!("[Unit]\n{order}"));
    systemd.control("start workers.target");

    let metrics = machine.once(&[]);
    let inactive = metrics.select(STATE, &[("state", "inactive"), ("type", "exec")]);
    assert_eq!(inactive.iter().map(|(_, value)| value).sum::<f64>(), 5000.0);
    assert_eq!(metrics.select(STATE, &[]).len(), 25_000);
}
