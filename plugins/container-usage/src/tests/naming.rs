use super::*;

const SEEN: &str = "container_last_seen";
const NET_DEV: &str =
    "lo: 9 9 9 9 9 9 9 9 9 9 9 9 9 9 9 9\neth0: 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16\n";

#[test]
fn it_looks_inside_a_service_but_not_inside_a_container() {
    let host = FakeHost::new();
    let service = "/user.slice/user-7.slice/user@7.service";
    let outer = format!("{service}/user.slice/libpod-{}.scope", hex('a'));
    for id in [service, &outer, &format!("{outer}/docker/{}", hex('b'))] {
        run(&host, id, 100, 1);
    }
    let collected = collect(&host);
    assert_eq!(collected.count(SEEN, &[]), 2);
    assert_eq!(collected.count(SEEN, &[("name", "user@7.service")]), 1);
    assert_eq!(collected.count(SEEN, &[("id", &outer), ("runtime", "podman")]), 1);
}

#[test]
fn a_pod_is_named_from_log_files_and_its_network_is_counted_once() {
    let host = FakeHost::new();
    let uid = "11111111-2222-3333-4444-555555555555";
    for (digit, pid) in [('f', "5"), ('a', "6")] {
        let id = format!("/kubepods/pod{uid}/{}", hex(digit));
        run(&host, &id, 100, 1);
        write(&host, &id, &[("cgroup.procs", pid)]);
        host.write(&format!("/proc/{pid}/net/dev"), NET_DEV);
    }
    host.write(&format!("/var/log/containers/web-0_shop_side-car-{}.log", hex('a')), "");
    let collected = collect(&host);
    let pod = [("pod_uid", uid), ("pod", "web-0"), ("namespace", "shop")];
    assert_eq!(collected.count(SEEN, &pod), 2);
    assert_eq!(collected.count(SEEN, &[("container", "side-car"), ("container_id", &hex('a'))]), 1);
    let sent = "container_network_transmit_bytes_total";
    assert_eq!(collected.count(sent, &[]), 1);
    assert_eq!(
        collected.value(sent, &[("container_id", &hex('f')), ("interface", "eth0")]),
        Some(9.0)
    );

    host.remove("/var/log/containers");
    host.remove("/sys/fs/cgroup/kubepods");
    assert_eq!(collect(&host).finished_value(sent, &pod), Some(9.0));
}

#[test]
fn processes_are_found_below_a_containers_own_group() {
    for (prefix, child, processes) in
        [("libpod", "container", 1.0), ("crio", "container", 1.0), ("docker", "init.scope", 0.0)]
    {
        let host = FakeHost::new();
        let id = format!("/machine.slice/{prefix}-{}.scope", hex('a'));
        write(&host, &id, &[("cgroup.procs", ""), (&format!("{child}/cgroup.procs"), "5\n")]);
        host.write("/proc/5/net/dev", NET_DEV);
        let collected = collect(&host);
        assert_eq!(collected.value("container_processes", &[]), Some(processes));
        assert_eq!(collected.value("container_network_receive_bytes_total", &[]), Some(1.0));
    }
}

#[test]
fn a_podman_pod_is_entered_and_no_shared_network_is_counted_twice() {
    let host = FakeHost::new();
    host.write("/proc/5/net/dev", NET_DEV);
    let member = |digit| format!("/libpod_parent/{}/libpod-{}", hex('f'), hex(digit));
    for id in [&member('a'), &member('b'), "/jobs/a", "/db.service"] {
        write(&host, id, &[("cgroup.procs", "5\n")]);
    }
    let collected = collect(&host);
    assert_eq!(collected.count(SEEN, &[("runtime", "podman")]), 2);
    assert_eq!(collected.count("container_network_receive_bytes_total", &[]), 1);
}

#[test]
fn dockers_own_names_are_opt_in() {
    let host = FakeHost::new();
    run(&host, &format!("/docker/{}", hex('a')), 100, 1);
    host.write(
        &format!("/var/lib/docker/containers/{}/config.v2.json", hex('a')),
        r#"{"Name": "/web", "Image": "sha256:0", "Config": {"Env": ["KEY=1"], "Image": "nginx:1"}}"#,
    );
    assert_eq!(collect(&host).count(SEEN, &[("name", "aaaaaaaaaaaa"), ("image", "")]), 1);
    let mut plugin = host.start::<ContainerUsage>(r#"{"docker-dir": "/var/lib/docker"}"#).unwrap();
    assert_eq!(plugin.collect().unwrap().count(SEEN, &[("name", "web"), ("image", "nginx:1")]), 1);
}
