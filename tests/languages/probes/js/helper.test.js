// Tests of the helper and its fake host. They are kept here so that no new project inherits them.

import assert from "node:assert/strict";
import { test } from "node:test";

import { HostError, directoriesChanged, encode, getDiskUsages } from "./gaugebox.js";
import { readInDirectories, watchDirectories } from "./gaugebox.js";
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

test("each file and disk of a batch has its own result", async () => {
  const host = new FakeHost();
  await host.start(source);
  host.write("/$&/x", "1");
  host.write("/b/x", "22");
  host.write("/b/y", "3");
  assert.deepEqual(readInDirectories(["/$&", "/b"], ["{}/x", "{}/y"]), [
    [encode("1"), new HostError("/$&/y", { tag: "not-found" })],
    [encode("22"), encode("3")],
  ]);

  const usage = { sizeBytes: 9, freeBytes: 5, availableBytes: 4, inodes: 3, freeInodes: 2 };
  host.setDiskUsage("/data", usage);
  host.fail("/hung", "timed-out");
  const hung = new HostError("/hung", { tag: "timed-out" });
  assert.deepEqual(getDiskUsages(["/hung", "/data"]), [hung, usage]);
});

test("directories change with a new entry or instance, or if missing", async () => {
  const askTwice = () => [directoriesChanged(["/jobs"]), directoriesChanged(["/jobs"])];
  const host = new FakeHost();
  await host.start(source);
  assert.deepEqual(askTwice(), [true, true]);
  for (const path of ["/jobs/a", "/jobs/b"]) {
    host.write(path, "");
    assert.deepEqual(askTwice(), [true, false]);
  }
  await host.start(source);
  assert.deepEqual(askTwice(), [true, false]);
});

test("the fake tells whether the last collection kept the tick", async () => {
  const host = new FakeHost();
  for (const action of ["batches", "events"]) {
    await (await host.start(source, { do: action })).collect();
    assert.equal(host.keptNextTick, action === "batches");
  }
});
