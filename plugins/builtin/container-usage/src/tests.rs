mod between_calls;
mod endings;
mod formulas;
mod hidden;
mod life;
mod machine;
mod naming;
mod runtimes;
mod trees;

use gaugebox_sdk::testing::{Collected, FakeHost, Running};

use crate::ContainerUsage;

const NET_DEV: &str =
    "lo: 9 9 9 9 9 9 9 9 9 9 9 9 9 9 9 9\neth0: 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16\n";

/// A 64-digit id made of one digit.
fn hex(digit: char) -> String {
    digit.to_string().repeat(64)
}

/// Writes files into the group at `path` below the cgroup root.
fn write(host: &FakeHost, path: &str, files: &[(&str, &str)]) {
    for (name, text) in files {
        host.write(&format!("/sys/fs/cgroup{path}/{name}"), text);
    }
}

/// Writes a v2 group with this working set and CPU time.
fn run(host: &FakeHost, id: &str, bytes: u64, cpu_seconds: u64) {
    let current = format!("{}\n", bytes + 7);
    let cpu = format!("usage_usec {cpu_seconds}000000\n");
    let files =
        [("memory.current", &*current), ("memory.stat", "inactive_file 7\n"), ("cpu.stat", &cpu)];
    write(host, id, &files);
}

fn start(host: &FakeHost) -> Running<ContainerUsage> {
    host.start(r#"{"cgroups": ["/jobs/*"]}"#).unwrap()
}

fn collect(host: &FakeHost) -> Collected {
    start(host).collect().unwrap()
}

#[track_caller]
fn assert_one_warning(collected: &Collected, part: &str) {
    let warnings = collected.warnings();
    assert!(matches!(warnings, [warning] if warning.contains(part)), "{warnings:?}");
}

#[test]
fn a_machine_without_containers_is_ok_empty_and_saves_nothing() {
    let host = FakeHost::new();
    for _ in ["no cgroup tree", "an empty one"] {
        let collected = collect(&host);
        assert!(collected.is_empty() && collected.warnings().is_empty() && host.state().is_none());
        write(&host, "", &[("cgroup.controllers", "memory\n")]);
    }
}

#[test]
fn ticks_are_kept_where_a_container_could_end_unseen() {
    for (config, group, file, is_kept) in [
        (r#"{"cgroups": ["/jobs/*"]}"#, "/jobs/a", "memory.current", false),
        (r#"{"cgroups": ["/jobs/*"]}"#, "/memory/jobs/a", "memory.usage_in_bytes", true),
        ("{}", "/memory/no-container", "memory.usage_in_bytes", false),
        (r#"{"yarn-local-dirs": ["/yarn"]}"#, "/no-container", "memory.current", true),
    ] {
        let host = FakeHost::new();
        write(&host, group, &[(file, "1\n")]);
        host.start::<ContainerUsage>(config).unwrap().collect().unwrap();
        assert_eq!(host.take_kept_tick(), is_kept, "{config} {group}");
    }
}

#[test]
fn a_bad_config_names_the_key() {
    let host = FakeHost::new();
    for (config, expected) in [
        (r#"{"cgroup": []}"#, "unknown field `cgroup`"),
        (r#"{"cgroups": ["jobs/*"]}"#, "config.cgroups: `jobs/*` must start with /"),
        (r#"{"cgroups": ["/jobs/[a"]}"#, "config.cgroups: `/jobs/[a`"),
        (r#"{"window": "0s"}"#, "config.window"),
        (r#"{"docker-dir": "docker"}"#, "config.docker-dir: must be absolute"),
        (r#"{"docker-socket": "unix:///run/docker.sock"}"#, "config.docker-socket: must be a path"),
        (r#"{"kubernetes-url": "api:443"}"#, "config.kubernetes-url: must be a URL"),
        (r#"{"container-labels": ["a"]}"#, "config.container-labels: set `docker-socket`"),
        (r#"{"yarn-local-dirs": ["/a,/b"]}"#, "config.yarn-local-dirs: give each directory apart"),
    ] {
        let error = host.start::<ContainerUsage>(config).err().unwrap().to_string();
        assert!(error.contains(expected), "{error}");
    }
}
