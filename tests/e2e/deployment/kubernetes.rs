//! The DaemonSet's arguments, config and probes, with directories in place of its volumes.

use super::{example, replaced};
use crate::containers::{V2_FILES, write_group};
use support::*;

/// The lines that are nested under a key, without their indentation.
fn block<'a>(yaml: &'a str, key: &str) -> Vec<&'a str> {
    let depth = |line: &str| line.len() - line.trim_start().len();
    let mut lines = yaml.lines().skip_while(|line| line.trim() != key);
    let outer = depth(lines.next().unwrap());
    lines.take_while(|line| line.is_empty() || depth(line) > outer).map(str::trim).collect()
}

#[test]
fn the_pod_reports_its_host_to_the_token_alone() {
    let machine = Machine::new("");
    let mut manifest = replaced(&example("kubernetes.yml"), "=:9780", "=127.0.0.1:0");
    for (mount, stand_in) in [
        ("/host", "root"),
        ("/etc/gaugebox", "config"),
        ("/etc/gaugebox-secrets", "secrets"),
        ("/var/lib/gaugebox", "data/gaugebox"),
    ] {
        assert_contains(&manifest, &format!("mountPath: {mount}"));
        let path = machine.path(stand_in);
        for end in ["/", "\n"] {
            manifest =
                manifest.replace(&format!("{mount}{end}"), &format!("{}{end}", path.display()));
        }
    }
    let authority = certificates::authority("cluster");
    let api_server = Origin::https(certificates::server_until(&authority, 2999));
    let url = format!("https://localhost:{}", api_server.port());
    manifest = replaced(&manifest, "https://kubernetes.default.svc", &url);
    let account = machine.expand("$HERE/account");
    manifest = replaced(&manifest, "/var/run/secrets/kubernetes.io/serviceaccount", &account);
    machine.write("account/token", "the-service-account's-token");
    machine.write("account/ca.crt", authority.pem());
    machine.write("config/gaugebox.toml", block(&manifest, "gaugebox.toml: |").join("\n"));
    machine.write("config/conf.d/patience.toml", "defaults.timeout = '60s'");
    machine.write("secrets/read.token", "a-token-for-this-test\n");
    machine.write("root/proc/meminfo", "MemTotal: 4 kB\n");
    let mounts = [
        "/var/lib/kubelet/pods/a/volumes/b",
        "/var/lib/containers/storage/overlay",
        "/run/containers/storage/overlay-containers/a/userdata/shm",
    ];
    let mounts = mounts.map(|point| format!("1 0 0:1 / {point} rw - tmpfs tmpfs rw\n"));
    machine.write("root/proc/1/mountinfo", mounts.concat());
    write_group(&machine, format!("docker/{:064}", 1), &V2_FILES);

    let args = block(&manifest, "args:").into_iter().map(|item| item.trim_start_matches("- "));
    assert_contains(block(&manifest, "env:")[0], "name: NODE_NAME,");
    let daemon = Daemon(Server::start(machine.command(args).env("NODE_NAME", "n7")));
    daemon.wait_until_ready();
    for probe in ["livenessProbe:", "readinessProbe:"] {
        let (_, rest) = block(&manifest, probe)[0].split_once("path: ").unwrap();
        daemon.get(rest.split(',').next().unwrap());
    }
    assert_eq!(daemon.request("GET", "/metrics", &[]).status, 401);
    let token = [("Authorization", "Bearer a-token-for-this-test")];
    let metrics = Exposition::parse(daemon.request("GET", "/metrics", &token).text());
    assert_eq!(metrics.get("node_memory_MemTotal_bytes", &[("node", "n7")]), Some(4096.0));
    assert_eq!(metrics.get("node_filesystem_device_error", &[]), None);
    let container = [("runtime", "docker")];
    assert_eq!(metrics.get("container_memory_working_set_bytes", &container), Some(900.0));
}
