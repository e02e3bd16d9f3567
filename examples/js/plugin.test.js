import assert from "node:assert/strict";
import { test } from "node:test";

import { FakeHost } from "./gaugebox/testing.js";
import { source } from "./plugin.js";

const path = "/var/log/app.log";

test("counts each line once, through a rotation and a restart", async () => {
  const host = new FakeHost();
  host.write(path, "ERROR one\nfine\nERROR unfini");
  let plugin = await host.start(source, { path });
  const matches = async () => (await plugin.collect()).value("logcount_matches_total", { path });
  assert.equal(await matches(), 1);

  host.append(path, "shed\n");
  assert.equal(await matches(), 2);

  host.rename(path, `${path}.1`);
  host.write(path, "ERROR in a new log that is longer than the old one\n");
  assert.equal(await matches(), 3);

  plugin = await host.start(source, { path });
  assert.equal(await matches(), 3);
});

test("warns of a missing log, and reports no 0", async () => {
  const plugin = await new FakeHost().start(source, { path });
  const report = await plugin.collect();
  assert.deepEqual(report.warnings, [`${path}: not found`]);
  assert.equal(report.value("logcount_matches_total"), undefined);
});
