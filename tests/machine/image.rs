//! The image, built and run by the manual's commands.

use support::repository;

use crate::gaugebox::Gaugebox;
use crate::guest::Guest;
use crate::{containers, manual};

const DOCKERFILE: &str = "examples/deploy/Dockerfile";

/// Builds `gaugebox:0.2.0` around the package's binary, on the disk's stand-in for Debian's image.
pub fn build(guest: &Guest) {
    guest.write(DOCKERFILE, std::fs::read(repository().join(DOCKERFILE)).unwrap());
    guest.run(
        "[[ -e target/release/gaugebox ]] || dpkg-deb --fsys-tarfile new.deb |
             tar -xO ./usr/bin/gaugebox | install -D /dev/stdin target/release/gaugebox",
    );
    guest.run(&manual::block_with("BINARY=prebuilt"));
}

#[test]
#[ignore = "run tests/machine.sh"]
fn it_runs_as_the_manual_says() {
    let guest = Guest::enter();
    build(&guest);
    let id = containers::start_named(&guest);
    let run = manual::block_with("docker run");
    guest.run(&run);
    guest.add_compiled_plugins("/var/lib/docker/volumes/gaugebox/_data", "65532");
    guest.run("docker restart gaugebox");
    let gaugebox = Gaugebox::on_loopback(&guest);
    let metrics = gaugebox.next_metrics("container-usage");
    gaugebox.assert_healthy();
    gaugebox.assert_reports_the_machine();
    let traffic = metrics.get("container_network_receive_bytes_total", &[("container_id", &id)]);
    assert!(traffic.is_some());
    assert_eq!(guest.run("ps -o uid= $(docker inspect -f '{{.State.Pid}}' gaugebox)"), "65532");
    guest.run("docker exec gaugebox gaugebox status --check");
    assert_eq!(guest.run("docker stop gaugebox > /dev/null; docker wait gaugebox"), "0");

    guest.run("docker rm gaugebox");
    guest.write("/etc/gaugebox/gaugebox.toml", manual::block_with("docker-socket ="));
    let options = manual::block_with("--group-add");
    guest.run(&run.replace("docker run", &format!("docker run {}", options.trim())));
    let gaugebox = Gaugebox::on_loopback(&guest);
    containers::assert_named(&gaugebox.next_metrics("container-usage"), &id);
    gaugebox.assert_healthy();
    assert_eq!(metrics.get("node_timex_sync_status", &[]), Some(0.0));
}
