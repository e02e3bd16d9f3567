// Which devices and groups count, on machines that the tests cannot make.

import assert from "node:assert/strict";
import { it } from "node:test";

import { readContainers } from "../../host/src/export/http/page/containers.mjs";
import * as devices from "../../host/src/export/http/page/devices.mjs";
import { record } from "./made-up-records.mjs";

function link(device, { received = 1, flags = 0x1003, through = 1 } = {}) {
  const values = {
    node_network_receive_bytes_total: received,
    node_network_flags: flags,
    node_network_iface_id: 1,
    node_network_iface_link: through,
  };
  return record({ device }, values);
}

const namesOf = (records) => records.map(({ labels }) => labels.device);

export function deviceTests() {
  it("counts each packet once", () => {
    const counted = (...links) => namesOf(devices.outerInterfaces(links));
    const virtual = ["lo", "docker0", "wg0", "eth0.7"].map((name) => link(name));
    const podLink = link("eni3f2a", { through: 2 });
    assert.deepEqual(counted(...virtual, podLink, link("eth0"), link("ens5")), ["eth0", "ens5"]);

    const members = ["eno1", "eno2"].map((name) => link(name, { flags: 0x1803 }));
    assert.deepEqual(counted(...members, link("bond0", { flags: 0x1403 })), ["bond0"]);
    assert.deepEqual(counted(link("lo", { received: 9 }), link("eth0", { through: 7 })), ["eth0"]);
    assert.deepEqual(counted(link("br0"), link("wan", { received: 5 })), ["wan"]);
  });

  it("counts a VRF's members in its place", () => {
    const vrfs = ["blue", "engineering"].map((name) => link(name, { flags: 0x481 }));
    const modem = link("wwan0", { flags: 0x1091 });
    const counted = devices.outerInterfaces([...vrfs, link("eth0"), modem]);
    assert.deepEqual(namesOf(counted), ["eth0", "wwan0"]);
  });

  it("counts a partition only if its disk is not listed", () => {
    const whole = ["mmcblk0", "sdaa", "nbd0", "rbd0", "pmem0", "dasda", "sdp", "nbd1", "nbd10"];
    const parts = ["mmcblk0p1", "sdaa1", "nbd0p1", "rbd0p12", "pmem0p1", "dasda1", "sdp1"];
    const disks = [...whole, ...parts, "xvdaa1"].map((device) =>
      record({ device }, { node_disk_read_bytes_total: 1 }),
    );
    assert.deepEqual(namesOf(devices.physicalDisks(disks)), [...whole, "xvdaa1"]);
  });

  it("counts each block once", () => {
    const all = ["sda", "sda", "md0", "dm-3", "zram0", "nvme0n1", "nvme1n1", "nvme1c1n1"];
    const disks = all.map((device) => record({ device }, { node_disk_read_bytes_total: 1 }));
    assert.deepEqual(namesOf(devices.physicalDisks(disks)), ["sda", "nvme0n1", "nvme1c1n1"]);
  });

  it("gives each file system once, the fullest first, and those that cannot be read", () => {
    const mount = (device, mountpoint, fstype, free) =>
      record(
        { device, mountpoint, fstype },
        {
          node_filesystem_device_error: 0,
          node_filesystem_size_bytes: 105,
          node_filesystem_free_bytes: free + 5,
          node_filesystem_avail_bytes: free,
        },
      );
    const mounts = [
      mount("/dev/sda", "/", "ext4", 60),
      mount("/dev/sda", "/srv/bound", "ext4", 60),
      mount("/dev/sdb", "/data", "xfs", 10),
      mount("tmpfs", "/run", "tmpfs", 0),
      record({ mountpoint: "/nfs", fstype: "nfs4" }, { node_filesystem_device_error: 1 }),
    ];
    assert.deepEqual(devices.fileSystems(mounts), [
      { mountPoint: "/data", share: 0.9 },
      { mountPoint: "/", share: 0.4 },
    ]);
    assert.deepEqual(devices.unreadableMounts(mounts), ["/nfs"]);
  });

  it("names a pod's container, and tells each life of a restarted one apart", () => {
    const pod = { pod: "web-0", namespace: "shop", container: "app", image: "unknown" };
    const labels = { id: "/kubepods/pod1/a", name: "a", runtime: "containerd", ...pod };
    const { running, ended } = readContainers([
      record(labels, { container_memory_observed_max_bytes: 7 }),
      record(labels, { container_finished_timestamp_seconds: 1 }, true),
      record(labels, { container_finished_timestamp_seconds: 2 }, true),
      record({ ...labels, cpu: "total" }, { container_cpu_usage_seconds_total: 3 }, true),
    ]);
    const shown = running.map(({ name, origin, peak }) => [name, origin, peak]);
    assert.deepEqual(shown, [["web-0/app", "shop · containerd", 7]]);
    assert.deepEqual(
      ended.map(({ endedAt }) => endedAt),
      [1000, 2000],
    );
  });
}
