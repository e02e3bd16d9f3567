//! Docker's live containers, as the packaged service sees them.

use std::collections::BTreeMap;

use support::Exposition;

use crate::gaugebox::Gaugebox;
use crate::guest::Guest;
use crate::manual;

/// Starts the container that `assert_named` looks for, and gives its id.
pub fn start_named(guest: &Guest) -> String {
    guest.run(
        "docker run -d --name web --label com.example.team=shop --label private=yes \
         busybox:test sleep 1d",
    )
}

#[track_caller]
pub fn assert_named(metrics: &Exposition, id: &str) {
    let labels = labels_of(metrics, id);
    assert_eq!([&labels["name"], &labels["image"]], ["web", "busybox:test"]);
    let chosen = labels.iter().filter(|(name, _)| name.starts_with("container_label_"));
    let chosen: Vec<_> = chosen.map(|(name, value)| format!("{name}={value}")).collect();
    assert_eq!(chosen, ["container_label_com_example_team=shop"]);
}

#[track_caller]
fn labels_of<'a>(metrics: &'a Exposition, id: &str) -> &'a BTreeMap<String, String> {
    let found = metrics.select("container_memory_working_set_bytes", &[("container_id", id)]);
    assert_eq!(found.len(), 1, "{found:?}");
    found[0].0
}

#[test]
#[ignore = "run tests/machine.sh"]
fn they_get_names_and_images_once_the_operator_opts_in() {
    let guest = Guest::enter();
    let id = start_named(&guest);
    let metrics = Gaugebox::install(&guest, "new.deb", "").metrics();
    let labels = labels_of(&metrics, &id);
    assert_eq!([&labels["name"], &labels["runtime"]], [&id[..12], "docker"]);
    assert_eq!(labels.get("image").map(String::as_str), Some("unknown"));
    assert_eq!(labels_of(&metrics, "docker.service").get("image"), None);

    let [created, started] = ["Created", "State.StartedAt"].map(|field| {
        let time = guest.run(&format!("date +%s -d $(docker inspect -f '{{{{.{field}}}}}' {id})"));
        time.parse::<f64>().unwrap()
    });
    let served = metrics.get("container_start_time_seconds", &[("container_id", &id)]).unwrap();
    // The runtime makes the group between those two times, which are rounded down.
    assert!((created - 1.0..=started + 2.0).contains(&served), "{created}, {served}, {started}");

    guest.write("/etc/gaugebox/conf.d/docker.toml", manual::block_with("docker-socket ="));
    guest.run(&manual::block_with("examples/docker.conf"));
    let gaugebox = Gaugebox::on_loopback(&guest);
    assert_named(&gaugebox.next_metrics("container-usage"), &id);
    gaugebox.assert_healthy();
    assert_eq!(guest.run("ps -o user= $(systemctl show -P MainPID gaugebox)"), "gaugebox");
}

#[test]
#[ignore = "run tests/machine.sh"]
fn traffic_is_counted_once_for_each_network_namespace() {
    let guest = Guest::enter();
    let start = |network: &str| {
        guest.run(&format!("docker run -d --network {network} busybox:test sleep 1d"))
    };
    let owner = start("bridge");
    let sharer = start(&format!("container:{owner}"));
    let on_the_host = start("host");
    let gaugebox = Gaugebox::install(&guest, "new.deb", "");

    // The bridge's own multicast is traffic enough.
    let kernel_count = || -> f64 {
        let file = "/sys/class/net/eth0/statistics/rx_bytes";
        guest.wait_for(&format!("docker exec {sharer} cat {file} | grep -vx 0")).parse().unwrap()
    };
    let least = kernel_count();
    let metrics = gaugebox.next_metrics("container-usage");
    let most = kernel_count();

    let received = |id: &str| {
        labels_of(&metrics, id);
        metrics.get("container_network_receive_bytes_total", &[("container_id", id)])
    };
    assert!(received(&owner).is_some_and(|bytes| (least..=most).contains(&bytes)));
    assert_eq!([received(&sharer), received(&on_the_host)], [None, None]);
}
