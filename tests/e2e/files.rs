//! File access under grants and `--root`.

use std::fs;

use serde_json::json;

use support::*;

/// Each file operation must give the same through the `host` interface and through WASI.
#[track_caller]
fn assert_probes(
    machine: &Machine,
    top: &str,
    grants: &str,
    cases: &[(&str, &str, &str)],
) -> Daemon {
    // WASI has no disk usage, takes a relative path to start at the root, and lists a link as one.
    let has_link = |case: &(_, _, &str)| case.2.contains("absolute/");
    let shared = cases
        .iter()
        .filter(|case| case.0 != "disk" && !has_link(case) && case.1.starts_with(['/', '$']));
    let shared: Vec<_> = shared.map(|case| (format!("wasi-{}", case.0), case.1, case.2)).collect();
    let through_wasi = shared.iter().map(|case| (&*case.0, case.1, case.2));
    machine.assert_probes(
        top,
        grants,
        &cases.iter().copied().chain(through_wasi).collect::<Vec<_>>(),
    )
}

#[test]
fn a_plugin_reaches_what_is_granted_and_nothing_else() {
    let machine = Machine::with_puppet("");
    for (name, text) in [
        ("spool/a", "granted"),
        ("spool/sub/b", "deep"),
        ("spool2/c", "sibling"),
        ("secret", "secret"),
    ] {
        machine.write(format!("root/var/{name}"), text);
    }
    machine.write("outside", "outside the root");
    machine.link("a", "root/var/spool/near");
    machine.link("/var/spool/sub", "root/var/spool/absolute");
    machine.link("../secret", "root/var/spool/out");
    machine.link("../../../outside", "root/var/spool/escape");
    machine.link("spool/a", "root/var/way-in");
    rustix::fs::mkfifoat(rustix::fs::CWD, machine.path("root/var/spool/pipe"), 0o600.into())
        .unwrap();

    let daemon = assert_probes(
        &machine,
        "root = 'root'",
        "allow.read = ['/var/spool/**']",
        &[
            ("read", "/var/spool/a", "granted"),
            ("read", "/var//spool/./near", "granted"),
            ("read", "/var/spool/absolute/b", "deep"),
            ("read", "/var/spool/missing", "not-found"),
            ("read", "/var/spool/escape", "not-found"),
            ("read", "/var/spool/pipe", "not a regular file"),
            ("read", "/var/spool/sub", "not a regular file"),
            ("read", "/var/secret", "denied"),
            ("read", "/var/missing", "denied"),
            ("read", "/var/spool/../secret", "denied"),
            ("read", "/var/spool/sub/../a", "denied"),
            ("read", "/var/spool2/c", "denied"),
            ("read", "/var/spool/out", "denied"),
            ("read", "/var/way-in", "denied"),
            ("read", "var/spool/a", "denied"),
            ("stat", "/var/spool/a", "7 bytes"),
            ("stat", "/var", "directory"),
            ("stat", "/var/spool/out", "denied"),
            ("list", "/", "[var/]"),
            ("list", "/var", "[spool/]"),
            ("list", "/var/spool", "[a absolute/ escape near out pipe sub/]"),
            ("list", "/var/spool2", "denied"),
            ("disk", "/var/spool2", "denied"),
        ],
    );
    let refused = json!({"target": "/var/secret", "count": 2, "reason": "not granted", "allow": r#"allow.read = ["/var/spool/**", "/var/secret"]"#});
    assert_eq!(daemon.source("puppet")["refused"][0], refused);
}

#[test]
fn the_kernels_links_are_followed_only_where_a_grant_spells_them_out() {
    let machine = Machine::with_puppet("");
    for name in ["sys/devices/eth0/mtu", "sys/devices/other/secret", "etc/mtu"] {
        machine.write(format!("root/{name}"), "1500");
    }
    machine.link("../../devices/eth0", "root/sys/class/net/eth0");
    machine.link("../other", "root/sys/devices/eth0/peer");
    machine.link("/etc", "root/sys/class/net/leaves");
    assert_probes(
        &machine,
        "root = 'root'",
        "allow.read = ['/sys/class/net/*/**']",
        &[
            ("read", "/sys/class/net/eth0/mtu", "1500"),
            ("list", "/sys/class/net/eth0", "[mtu peer]"),
            ("read", "/sys/class/net/eth0/peer/secret", "denied"),
            ("read", "/sys/class/net/leaves/mtu", "denied"),
            ("read", "/sys/devices/eth0/mtu", "denied"),
        ],
    );
}

#[test]
fn no_grant_opens_secrets_the_config_or_the_data_directory() {
    let machine = Machine::with_puppet("");
    machine.write("elsewhere/linked.toml", "");
    machine.link("../elsewhere/linked.toml", "conf.d/linked.toml");
    machine.write("elsewhere/token", "secret");
    machine.link("elsewhere/token", "token");
    machine.write("write.token", "secret");
    machine.write("elsewhere/environ", "only a name");
    assert_probes(
        &machine,
        "",
        "allow.read = ['/**']\n[[sources.other.credentials]]\nurl = 'http://h'\nvalue-file = 'token'\n\
         [server]\nwrite-token-file = 'write.token'",
        &[
            ("read", "$HERE/token", "denied"),
            ("read", "$HERE/elsewhere/token", "denied"),
            ("read", "$HERE/write.token", "denied"),
            ("read", "$HERE/elsewhere/environ", "only a name"),
            ("read", "/proc/self/comm", "gaugebox\n"),
            ("read", "/proc/self/environ", "denied"),
            ("read", "/proc/thread-self/mem", "denied"),
            ("read", "$HERE/gaugebox.toml", "denied"),
            ("read", "$HERE/elsewhere/linked.toml", "denied"),
            ("read", "$HERE/data/gaugebox/lock", "denied"),
            ("list", "$HERE/data/gaugebox/state", "denied"),
            ("read", "/proc/self/cwd/gaugebox.toml", "denied"),
        ],
    );
}

#[test]
fn a_disk_can_be_measured_without_being_readable() {
    let machine = Machine::with_puppet("");
    machine.write("root/mnt/file", "");
    let usage = rustix::fs::statvfs(machine.path("root")).unwrap();
    let size = (usage.f_blocks * usage.f_frsize).to_string();
    assert_probes(
        &machine,
        "root = 'root'",
        "allow.disk-usage = ['/**']",
        &[
            ("disk", "/mnt", &size),
            ("disk", "/", &size),
            ("list", "/mnt", "denied"),
            ("read", "/mnt/file", "denied"),
        ],
    );
}

#[test]
fn wasi_reads_a_file_of_any_size_in_pieces_shows_links_and_changes_nothing() {
    let machine = Machine::with_puppet("");
    for (target, link) in [(".", "files/loop"), ("../plugins.d", "files/out"), ("files/log", "in")]
    {
        machine.link(target, link);
    }
    machine.write("files/log", "x".repeat(200_000) + "last");
    machine.assert_probes(
        "",
        "allow.read = ['files/**']\nmax-read-size = '1KiB'",
        &[
            ("wasi-size", "$HERE/files/log", "200004"),
            ("wasi-size-by-polling", "$HERE/files/log", "200004"),
            ("wasi-tail", "$HERE/files/log", "last"),
            ("wasi-write", "$HERE/files/log", "read-only"),
            ("wasi-write", "$HERE/files/new", "read-only"),
            ("wasi-remove", "$HERE/files/log", "read-only"),
            ("wasi-list", "$HERE/files", "[log loop out]"),
            ("wasi-link", "$HERE/files/loop", "a link to ."),
            ("wasi-link", "$HERE/files/out", "a link to ../plugins.d"),
            ("wasi-link", "$HERE/files/log", "no link"),
            ("wasi-link", "$HERE/in", "denied"),
        ],
    );
    assert_eq!(fs::metadata(machine.path("files/log")).unwrap().len(), 200_004);
}

#[test]
fn only_granted_environment_variables_are_seen() {
    let probe = "config.probes = [['wasi-environment', '-']]";
    let machine =
        Machine::with_puppet(&format!("[sources.puppet]\nallow.env = ['TZ', 'UNSET']\n{probe}"));
    let mut command = machine.command(["once", "--format=prometheus"]);
    let output = command.env("TZ", "Europe/Oslo").env("TZ_SECRET", "1").output().unwrap();
    let metrics = Exposition::parse(str::from_utf8(&output.stdout).unwrap());
    assert_eq!(metrics.probe("wasi-environment", "-"), Some("[TZ=Europe/Oslo]"));
}

#[test]
fn kernel_files_stay_open_while_they_are_read_and_ordinary_ones_do_not() {
    let settings = "interval = '20ms'\nallow.read = ['script', '/proc/*/comm']\nconfig.follow = '$HERE/script'";
    let machine = Machine::with_puppet(&format!("[sources.puppet]\n{settings}"));
    let mut process =
        std::process::Command::new("cat").stdin(std::process::Stdio::piped()).spawn().unwrap();
    let short_lived = format!("/proc/{}/comm", process.id());
    let own = format!("/proc/{}/comm", std::process::id());
    machine.write("script", json!({"probes": [["read", short_lived], ["read", own]]}).to_string());
    let daemon = machine.start();
    let is_open = |path: &str| daemon.open_files().iter().any(|file| file.starts_with(path));
    let wait_until_closed =
        |path: &str| wait_for(|| (!is_open(path)).then_some(()).ok_or(path.into()));
    assert!(is_open(&short_lived) && is_open(&own));
    wait_until_closed(&machine.expand("$HERE/script"));

    drop(process.stdin.take());
    process.wait().unwrap();
    daemon.wait_for_metrics(|metrics| {
        metrics.get("probe", &[("path", &short_lived), ("result", "not-found")]).is_some()
    });
    assert!(!is_open(&short_lived) && is_open(&own));
    machine.write("script", "{}");
    wait_until_closed(&own);
}

#[test]
fn the_data_directory_is_known_by_another_path_too() {
    let machine = Machine::with_puppet("");
    machine.write("data/gaugebox/state/other.state", "another source's");
    let probes = json!([["read", "/data/gaugebox/state/other.state"], ["read", "/open"]]);
    machine.configure(&format!("[sources.puppet]\nallow.read = ['/**']\nconfig.probes = {probes}"));
    machine.write("open", "open");
    machine.write("host/mount-point", "");

    // As in a container that has the host mounted into it. The mount ends with the process.
    let script = r#"mount --bind . host && exec "$0" "$@""#;
    let mut unshare = std::process::Command::new("unshare");
    unshare.args([
        "--map-root-user",
        "--mount",
        "sh",
        "-c",
        script,
        env!("CARGO_BIN_EXE_gaugebox"),
    ]);
    unshare.args(["once", "--root=host", "--data-dir=data/gaugebox", "--format=prometheus"]);
    let output = unshare.current_dir(machine.path("")).output();
    let Some(output) = output.ok().filter(|output| !output.stdout.is_empty()) else {
        return skip("it cannot make a mount namespace");
    };
    let metrics = Exposition::parse(str::from_utf8(&output.stdout).unwrap());
    let results: Vec<_> =
        metrics.select("probe", &[]).iter().map(|(labels, _)| &labels["result"]).collect();
    assert_eq!(results, ["denied", "open"]);
}
