// Tests of the helper and its fake host. They are kept here so that no new project inherits them.

import assert from "node:assert/strict";
import { test } from "node:test";

import { watchDirectories } from "./gaugebox.js";
import { FakeHost } from "./gaugebox/testing.js";
import { source } from "./plugin.js";

test("the fake gives removed directories once, and not during a fault", async () => {
  const host = new FakeHost();
  const probe = await host.start(source, { do: "watch", target: "/jobs" });
  host.addRemovedDirectory("/a", { "/jobs{}/peak": "7" }, { removedAt: 5 });
  host.fail("/jobs", "denied", "not granted");
  await assert.rejects(probe.collect(), /\/jobs: not granted/);

  host.mend("/jobs");
  const report = await probe.collect();
  assert.equal(report.value("probe_read_at", { path: "/a", file: "/jobs{}/peak", text: "7" }), 5);
  assert.equal(report.value("probe_appeared_at"), undefined);
  assert.deepEqual((await probe.collect()).series, []);
});

test("a watch of the wrong shape is refused", () => {
  const root = "/jobs";
  assert.throws(() => watchDirectories({ root, files: "/a" }), /files must be an array of paths/);
  assert.throws(() => watchDirectories({ root, directories: ["/a"] }), /needs a `path`/);
});
