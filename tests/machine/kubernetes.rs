//! `kubernetes.yml`, applied as it is to a cluster with RBAC.

use support::{repository, wait_for};

use crate::cluster::{Cluster, NODE_ADDRESS};
use crate::gaugebox::Gaugebox;
use crate::guest::Guest;
use crate::{image, manual};

/// The node has no network plugin, so this too is on the node's network.
const WORKLOAD: &str = "
apiVersion: v1
kind: Pod
metadata: { name: till, namespace: default }
spec:
  nodeName: guest
  hostNetwork: true
  containers: [{ name: counter, image: 'busybox:test', command: [sleep, 1d] }]
";

/// Under emulation the kubelet leaves a plugin too little of the processor for the default.
const RAISE_TIMEOUT: &str = r#"kubectl -n gaugebox get configmap gaugebox -o json |
    sed '/^ *"gaugebox.toml"/s/\[defaults\]/&\\ntimeout = \\"1m\\"/' | kubectl replace -f -"#;

#[test]
#[ignore = "run tests/machine.sh"]
fn the_daemon_set_reports_an_ipv6_node_and_names_its_pods() {
    let guest = Guest::enter();
    image::build(&guest);
    guest.run("docker save gaugebox:0.2.0 | ctr --namespace k8s.io images import -");
    // The directory itself stays root's, for the init container to hand over.
    guest.add_compiled_plugins("/var/lib/gaugebox-pod", "65532");
    // These are like the mounts that CRI-O keeps where only root can look.
    guest.run(
        "for storage in /run/containers/storage /run/crio /var/lib/containers/storage; do
             install -dm 700 $storage; mount --mkdir -t tmpfs shm $storage/a/shm
         done",
    );

    let cluster = Cluster::start(&guest);
    cluster.directory.link(repository().join("examples"), "examples");
    cluster.directory.write("read.token", "a-token-for-this-test\n");
    cluster.directory.write("workload.yml", WORKLOAD);
    cluster.try_run(&manual::block_with("kubectl apply")).unwrap();
    cluster.try_run(RAISE_TIMEOUT).unwrap();
    // This is refused until the namespace has its service account.
    wait_for(|| cluster.try_run("kubectl apply -f workload.yml"));
    let workload = cluster.wait_for_pod("default");
    let pod = cluster.wait_for_pod("gaugebox");
    assert_eq!(pod["status"]["podIPs"], serde_json::json!([{ "ip": NODE_ADDRESS }]));

    let url = format!("http://[{NODE_ADDRESS}]:9780");
    assert_eq!(guest.run(&format!("curl -gso /dev/null -w '%{{http_code}}' {url}/metrics")), "401");
    let gaugebox =
        Gaugebox::reached_by(&guest, &format!("--oauth2-bearer a-token-for-this-test {url}"));
    let metrics = gaugebox.next_metrics("container-usage");
    gaugebox.assert_healthy();
    gaugebox.assert_reports_the_machine();

    let id = workload["status"]["containerStatuses"][0]["containerID"].as_str().unwrap();
    let id = [("container_id", id.trim_start_matches("containerd://"))];
    let (labels, _) = metrics.select("container_memory_working_set_bytes", &id)[0];
    let label = |name: &str| labels.get(name).map_or("", String::as_str);
    assert_eq!(
        ["node", "namespace", "pod", "container"].map(label),
        ["guest", "default", "till", "counter"]
    );
    // The pod's spec has the short name, and its status the whole.
    assert_eq!(label("image").trim_start_matches("docker.io/library/"), "busybox:test");

    let may = |request: &str| {
        let account = "system:serviceaccount:gaugebox:gaugebox";
        cluster.try_run(&format!("kubectl auth can-i -A --as {account} {request}")).is_ok()
    };
    let requests = ["get pods", "list pods", "watch pods", "get secrets", "get nodes"];
    assert_eq!(requests.map(may), [true, false, false, false, false]);
}
