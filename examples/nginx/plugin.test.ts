import assert from "node:assert/strict";
import { test } from "node:test";

import { FakeHost } from "../js/gaugebox/testing.js";
import { source } from "./plugin.ts";

const url = "http://127.0.0.1:8080/stub_status";
const page = `Active connections: 12 \nserver accepts handled requests
 907 905 4410 \nReading: 1 Writing: 3 Waiting: 8 \n`;

test("serves each figure under the exporter's name and type", async () => {
  const host = new FakeHost();
  host.reply(url, page);
  const report = await (await host.start(source)).collect();
  assert.deepEqual(report.warnings, []);
  assert.deepEqual(
    report.series.map(({ type, name, value }) => `${type} ${name} ${value}`),
    [
      "gauge nginx_up 1",
      "counter nginx_connections_accepted 907",
      "counter nginx_connections_handled 905",
      "gauge nginx_connections_active 12",
      "gauge nginx_connections_reading 1",
      "gauge nginx_connections_writing 3",
      "gauge nginx_connections_waiting 8",
      "counter nginx_http_requests_total 4410",
    ],
  );
});

test("is down, and says why, until the page is back", async () => {
  const host = new FakeHost();
  const plugin = await host.start(source);
  async function assertDown(warning: string) {
    const report = await plugin.collect();
    assert.deepEqual(report.warnings, [warning]);
    assert.equal(report.value("nginx_up"), 0);
    assert.equal(report.series.length, 1);
  }

  await assertDown(`${url}: connection refused`);
  host.reply(url, page, { status: 403 });
  await assertDown("nginx answered with status 403");
  host.reply(url, "<h1>Welcome</h1>");
  await assertDown("the answer is not a stub_status page");

  host.reply(url, page);
  assert.equal((await plugin.collect()).value("nginx_up"), 1);
});

test("stays on a Unix socket through a redirect", async () => {
  const host = new FakeHost();
  const socket = "unix:/run/nginx.sock";
  host.reply(`${socket}:/status`, "", { status: 301, headers: { location: "/stub_status" } });
  host.reply(`${socket}:/stub_status`, page);
  const plugin = await host.start(source, { url: `${socket}:/status` });
  assert.equal((await plugin.collect()).value("nginx_http_requests_total"), 4410);
});
