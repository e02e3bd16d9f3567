use gaugebox_sdk::host::ErrorKind;

use super::*;

const SEEN: &str = "container_last_seen";
const UID: &str = "11111111-2222-3333-4444-555555555555";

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
    assert_eq!(collected.count(SEEN, &[("name", "user@7.service"), ("image", "")]), 1);
    assert_eq!(collected.count(SEEN, &[("id", &outer), ("runtime", "podman")]), 1);
}

#[test]
fn a_pod_is_named_from_log_files_and_its_network_is_counted_once() {
    let host = FakeHost::new();
    // The fake host gives each file an inode of its own, so one pid stands for one namespace.
    for (digit, pid) in [('f', "5"), ('a', "5")] {
        let id = format!("/kubepods/pod{UID}/{}", hex(digit));
        run(&host, &id, 100, 1);
        write(&host, &id, &[("cgroup.procs", pid)]);
        host.write(&format!("/proc/{pid}/net/dev"), NET_DEV);
    }
    host.write(&format!("/var/log/containers/web-0_shop_side-car-{}.log", hex('a')), "");
    let collected = collect(&host);
    let pod = [("pod_uid", UID), ("pod", "web-0"), ("namespace", "shop")];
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
fn a_container_on_the_machines_network_has_no_traffic_of_its_own() {
    let host = FakeHost::new();
    host.write("/proc/1/net/dev", NET_DEV);
    write(&host, &format!("/docker/{}", hex('a')), &[("cgroup.procs", "1\n")]);
    assert_eq!(collect(&host).count("container_network_receive_bytes_total", &[]), 0);
}

#[test]
fn dockers_own_names_are_opt_in() {
    let host = FakeHost::new();
    run(&host, &format!("/docker/{}", hex('a')), 100, 1);
    host.write(
        &format!("/var/lib/docker/containers/{}/config.v2.json", hex('a')),
        r#"{"Name": "/web", "Image": "sha256:0", "Config": {"Env": ["KEY=1"], "Image": "nginx:1"}}"#,
    );
    assert_eq!(collect(&host).count(SEEN, &[("name", "aaaaaaaaaaaa"), ("image", "unknown")]), 1);
    let mut plugin = host.start::<ContainerUsage>(r#"{"docker-dir": "/var/lib/docker"}"#).unwrap();
    assert_eq!(plugin.collect().unwrap().count(SEEN, &[("name", "web"), ("image", "nginx:1")]), 1);
}

#[test]
fn a_docker_dir_that_is_not_dockers_is_a_warning() {
    let host = FakeHost::new();
    let collect = |dir: &str| {
        let config = format!(r#"{{"docker-dir": "{dir}"}}"#);
        host.start::<ContainerUsage>(&config).unwrap().collect().unwrap()
    };
    host.write("/var/lib/containers/podmans", "");
    host.write(
        &format!("/var/lib/docker/containers/{}/config.v2.json", hex('a')),
        r#"{"Name": "/web", "Config": {"Image": "nginx:1"}}"#,
    );
    assert_one_warning(&collect("/var/lib/dokcer/"), "not in /var/lib/dokcer/containers");
    assert_eq!(collect("/var/lib/docker").warnings(), [""; 0]);

    // One that was run with `--rm` takes its files along.
    let passing = format!("/docker/{}", hex('c'));
    write(&host, "/docker", &[("cgroup.procs", "")]);
    collect("/var/lib/docker");
    run(&host, &passing, 100, 1);
    host.signal(&format!("/sys/fs/cgroup{passing}"));
    host.remove(&format!("/sys/fs/cgroup{passing}"));
    let collected = collect("/var/lib/docker");
    assert!(collected.finished_value(SEEN, &[]).is_some() && collected.warnings().is_empty());

    // The second is another daemon's.
    for digit in ['a', 'b'] {
        run(&host, &format!("/docker/{}", hex(digit)), 100, 1);
    }
    assert_one_warning(&collect("/var/lib"), "`Docker Root Dir`");
    for _ in ["the call that finds the name", "a later one"] {
        assert_eq!(collect("/var/lib/docker").warnings(), [""; 0]);
    }
}

#[test]
fn a_log_name_that_is_cut_matches_by_the_ids_start_unless_too_little_is_left() {
    for (digits, matches) in [(63, 1), (6, 1), (5, 0), (0, 0)] {
        let host = FakeHost::new();
        for digit in ['a', 'b'] {
            run(&host, &format!("/kubepods/pod{UID}/{}", hex(digit)), 100, 1);
        }
        host.write(&format!("/var/log/containers/web-0_shop_app-{}.log", &hex('a')[..digits]), "");
        host.write(&format!("/var/log/pods/shop_web-0_{UID}/app/0.log"), "");
        let collected = collect(&host);
        assert_eq!(collected.count(SEEN, &[("container", "app")]), matches, "{digits}");
        assert_eq!(collected.count(SEEN, &[("pod", "web-0"), ("namespace", "shop")]), 2);
    }
}

#[test]
fn only_a_kata_pod_needs_the_pods_log_directories() {
    let host = FakeHost::new();
    host.fail("/var/log/pods", ErrorKind::Denied);
    run(&host, &format!("/kubepods/pod{UID}/{}", hex('a')), 100, 1);
    assert_eq!(collect(&host).warnings(), [""; 0]);
    run(&host, &format!("/kubepods/pod{UID}/kata_{}", hex('b')), 100, 1);
    assert_one_warning(&collect(&host), "/var/log/pods: permission denied");
}

#[test]
fn what_was_saved_from_inside_a_container_is_forgotten_without_ending() {
    let host = FakeHost::new();
    for id in ["/jobs/a", "/jobs/a/system.slice/ssh.service"] {
        run(&host, id, 100, 1);
    }
    write(&host, "/jobs/a/system.slice", &[("memory.events", "oom_kill 0\n")]);
    let before = host.start::<ContainerUsage>("{}").unwrap().collect().unwrap();
    assert_eq!(before.count(SEEN, &[("name", "ssh.service")]), 1);
    assert_eq!(collect(&host).count("container_parent_oom_events_total", &[]), 0);
    host.remove("/sys/fs/cgroup/jobs");
    let collected = collect(&host);
    assert!(collected.finished_value(SEEN, &[("name", "a")]).is_some());
    assert_eq!(collected.finished_value(SEEN, &[("name", "ssh.service")]), None);
}
