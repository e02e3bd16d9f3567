// What the machine's cards and YARN's panel say, on machines that the tests cannot make.

import assert from "node:assert/strict";
import { it } from "node:test";

import { machineCards } from "../../host/src/export/http/page/machine.mjs";
import { yarnFigures } from "../../host/src/export/http/page/yarn.mjs";
import { record } from "./made-up-records.mjs";

function textOf(child) {
  return typeof child === "string" ? child : (child?.children.map(textOf).join("") ?? "");
}

/** The text of each child that has any. */
function partsOf({ children }) {
  return children.map(textOf).filter(Boolean);
}

function cardLines(title, records) {
  const cards = machineCards(records, () => []);
  const card = cards.find(({ attributes }) => attributes["aria-label"] === title);
  return card.children.slice(2).filter(Boolean).map(partsOf);
}

function yarnPanel(sources) {
  const reports = Object.entries(sources).map(([name, records]) => ({ name, records }));
  return yarnFigures(reports).map(partsOf);
}

function mount(mountpoint, free) {
  const sizes = {
    node_filesystem_size_bytes: 100,
    node_filesystem_free_bytes: free,
    node_filesystem_avail_bytes: free,
  };
  return record({ device: mountpoint, mountpoint, fstype: "ext4" }, sizes);
}

function unreadable(mountpoint, fstype, cause) {
  return record({ mountpoint, fstype, device_error: cause }, { node_filesystem_device_error: 1 });
}

function resourceManager(daemon, nodes) {
  return [
    record({ daemon }, { hadoop_daemon_up: 1 }),
    record({ daemon, state: "active" }, { hadoop_yarn_nodemanagers: nodes }),
  ];
}

export function panelTests() {
  it("gives I/O wait and steal as shares of all CPU time", () => {
    const times = Object.entries({ user: 0.5, idle: 1, iowait: 0.4, steal: 0.1 }).map(
      ([mode, rate]) => ({
        labels: { cpu: "0", mode },
        metrics: { node_cpu_seconds_total: { type: "counter", value: 1, rate } },
      }),
    );
    assert.deepEqual(cardLines("CPU", times).slice(1), [
      ["I/O wait", "20%"],
      ["Steal", "5%"],
    ]);
  });

  it("lets no unreadable mount hide a full one, and passes over another user's FUSE mount", () => {
    const mounts = [
      unreadable("/run/user/1000/doc", "fuse.portal", "permission denied"),
      unreadable("/remote", "fuse.sshfs", "transport endpoint is not connected"),
      unreadable("/secret", "nfs4", "permission denied"),
      mount("/boot", 50),
      mount("/data", 2),
      mount("/", 1),
    ];
    assert.deepEqual(cardLines("Disks", mounts).slice(2), [
      ["/", "99% full"],
      ["/data", "98% full"],
      ["/remote and 1 more", "▲ unreadable"],
    ]);
  });

  it("adds up no two clusters, and names only what tells them apart", () => {
    const [east, west] = [resourceManager("http://east", 10), resourceManager("http://west", 7)];
    assert.deepEqual(yarnPanel({ jmx: east }), [["NodeManagers", "10 active"]]);
    assert.deepEqual(yarnPanel({ jmx: [...east, ...west] }), [
      ["NodeManagers (http://east)", "10 active"],
      ["NodeManagers (http://west)", "7 active"],
    ]);
    assert.deepEqual(yarnPanel({ both: [...east, ...west], one: west }), [
      ["NodeManagers (both, http://east)", "10 active"],
      ["NodeManagers (both, http://west)", "7 active"],
      ["NodeManagers (one)", "7 active"],
    ]);
  });

  it("adds up the containers of a source's NodeManagers", () => {
    const nodes = ["http://a", "http://b"].map((daemon) =>
      record({ daemon, state: "running" }, { hadoop_nodemanager_containers: 3 }),
    );
    assert.deepEqual(yarnPanel({ jmx: nodes }), [["NodeManager's containers", "6 running"]]);
  });

  it("counts the daemons that are down, even if no other figure is left", () => {
    const down = record({ daemon: "http://west" }, { hadoop_daemon_up: 0 });
    assert.deepEqual(yarnPanel({ jmx: [down] }), [["Hadoop daemons", "✕ 1 of 1 down"]]);
    assert.deepEqual(yarnPanel({ jmx: [down, ...resourceManager("http://east", 10)] }), [
      ["NodeManagers", "10 active"],
      ["Hadoop daemons", "✕ 1 of 2 down"],
    ]);
  });
}
