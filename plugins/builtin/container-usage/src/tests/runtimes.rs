//! Names, images and labels from Docker's socket and Kubernetes's API server.

use gaugebox_sdk::host::ErrorKind;
use serde_json::{Value, json};

use super::*;

const SEEN: &str = "container_last_seen";
const UID: &str = "11111111-2222-3333-4444-555555555555";
const POD: &str = "https://api/api/v1/namespaces/shop/pods/web-0?resourceVersion=0";

fn list_url(socket: &str, digit: char) -> String {
    let filters = format!("%7B%22id%22:%5B%22{}%22%5D%7D", hex(digit));
    format!("unix:{socket}:/containers/json?all=1&filters={filters}")
}

fn with(host: &FakeHost, config: Value) -> Running<ContainerUsage> {
    host.start(&config.to_string()).unwrap()
}

#[test]
fn a_socket_is_asked_once_for_each_container_and_gives_the_chosen_labels() {
    let host = FakeHost::new();
    run(&host, &format!("/docker/{}", hex('a')), 100, 1);
    let labels = json!({"com.example/team": "é".repeat(200), "secret": "1"});
    let listed =
        json!([{"Id": hex('a'), "Names": ["/app/db", "/db"], "Image": "pg:17", "Labels": labels}]);
    host.respond(&list_url("/podman.sock", 'a'), 200, "[]");
    host.respond(&list_url("/docker.sock", 'a'), 200, listed.to_string());
    let sockets = ["/missing.sock", "/podman.sock", "/docker.sock"];
    let mut plugin = with(&host, json!({"docker-socket": sockets, "container-labels": ["com.*"]}));
    let team = ("container_label_com_example_team", &*"é".repeat(128));
    let named = [("name", "db"), ("image", "pg:17"), ("container_label_secret", "")];
    for _ in ["the call that asks", "one that could not"] {
        let collected = plugin.collect().unwrap();
        assert_eq!(collected.count(SEEN, &[&named[..], &[team]].concat()), 1);
        assert_eq!(collected.warnings(), [""; 0]);
        host.fail(&list_url("/docker.sock", 'a'), ErrorKind::Unreachable);
    }
    assert_eq!(collect(&host).count(SEEN, &[("name", "db"), (team.0, "")]), 1);
}

#[test]
fn a_socket_that_fails_says_why_and_is_asked_again() {
    let host = FakeHost::new();
    run(&host, &format!("/machine.slice/libpod-{}.scope", hex('a')), 100, 1);
    let url = list_url("/s", 'a');
    let mut plugin = with(&host, json!({"docker-socket": "/s"}));
    assert_one_warning(&plugin.collect().unwrap(), "no names from /s: connection refused");
    host.respond(&url, 200, "<title>Welcome</title>");
    assert_one_warning(&plugin.collect().unwrap(), "\"Welcome\" is no list of containers");
    host.fail(&url, ErrorKind::Denied);
    assert_one_warning(&plugin.collect().unwrap(), "add gaugebox's user to the socket's group");

    host.fail(&url, None);
    let listed = json!([{"Id": hex('a'), "Names": ["/db"], "Image": "pg", "Labels": null}]);
    host.respond(&url, 200, listed.to_string());
    assert_eq!(plugin.collect().unwrap().count(SEEN, &[("name", "db"), ("runtime", "podman")]), 1);
}

/// Runs a pod's sandbox and its container `app`.
fn run_pod(host: &FakeHost, pod: Value) -> Running<ContainerUsage> {
    for digit in ['a', 'f'] {
        run(host, &format!("/kubepods/pod{UID}/{}", hex(digit)), 100, 1);
    }
    host.write(&format!("/var/log/containers/web-0_shop_app-{}.log", hex('a')), "");
    host.respond(POD, 200, pod.to_string());
    with(host, json!({"kubernetes-url": "https://api/", "container-labels": ["tier"]}))
}

#[test]
fn the_api_server_gives_images_and_labels_of_the_very_same_pod() {
    let mirror = json!({"kubernetes.io/config.mirror": UID});
    for (uid, annotations, image, labelled) in
        [(UID, json!({}), "app:1", 2), ("0", mirror, "app:1", 2), ("0", json!({}), "unknown", 0)]
    {
        let host = FakeHost::new();
        let pod = json!({
            "metadata": {"uid": uid, "annotations": annotations, "labels": {"tier": "web"}},
            "spec": {"initContainers": [{"name": "app", "image": "app:1"}]},
        });
        let mut plugin = run_pod(&host, pod);
        for _ in ["the call that asks", "one that could not"] {
            let collected = plugin.collect().unwrap();
            assert_eq!(collected.count(SEEN, &[("container", "app"), ("image", image)]), 1);
            assert_eq!(collected.count(SEEN, &[("container", ""), ("image", "unknown")]), 1);
            assert_eq!(collected.count(SEEN, &[("container_label_tier", "web")]), labelled);
            assert_eq!(collected.warnings(), [""; 0]);
            host.fail(POD, ErrorKind::Unreachable);
        }
    }
}

#[test]
fn a_refusal_names_the_right_that_is_lacking_and_a_deleted_pod_is_no_fault() {
    let host = FakeHost::new();
    let mut plugin = run_pod(&host, json!({}));
    host.respond(POD, 403, "");
    assert_one_warning(&plugin.collect().unwrap(), "the right to `get` pods");
    host.respond(POD, 404, "");
    assert_eq!(plugin.collect().unwrap().warnings(), [""; 0]);
}

#[test]
fn a_pods_status_tells_of_a_kill_that_went_with_the_group() {
    let host = FakeHost::new();
    let end = json!({"reason": "OOMKilled", "containerID": format!("containerd://{}", hex('a'))});
    let status = json!({"containerStatuses": [{"lastState": {"terminated": end}}]});
    let mut plugin = run_pod(&host, json!({"metadata": {"uid": UID}, "status": status}));
    plugin.collect().unwrap();
    host.remove("/sys/fs/cgroup/kubepods");
    let collected = plugin.collect().unwrap();
    let kills =
        |name| collected.finished_value("container_oom_events_total", &[("container", name)]);
    assert_eq!(["app", ""].map(kills), [Some(1.0), None]);
}
