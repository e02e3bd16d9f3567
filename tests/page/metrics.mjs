// The search, and its sparklines.

import assert from "node:assert/strict";
import { it } from "node:test";

import { perSecond } from "../../host/src/export/http/page/units.mjs";
import {
  PHONE,
  direct,
  followsReplies,
  heading,
  isInView,
  metric,
  nextReply,
  shows,
} from "./browser.mjs";

export function metricTests({ mixed, large, worker, mixedScript }, tab) {
  it("draws a point for each report, and a counter as its rate", () =>
    tab(mixed, {}, async (page) => {
      await page.goto(`${mixed}#q=calls`);
      await metric(page, "calls_total").waitFor();
      const line = metric(page, "calls_total").locator(".line");
      await line.and(page.locator('[d*="L"]')).waitFor({ state: "attached" });
      assert.match(await metric(page, "calls_total").locator(".rate").innerText(), /^[\d.]+\/s$/);
      // This one is collected once an hour, and has been in as many replies.
      const unchanged = metric(page, "idle_calls").locator(".line");
      assert.match(await unchanged.getAttribute("d"), /^M[\d. ]+h0$/);
    }));

  it("shows the daemon's rate, which holds still between a source's calls", () =>
    tab(mixed, {}, async (page) => {
      await page.goto(`${mixed}#q=collections_total slow`);
      const cell = metric(page, "gaugebox_source_collections_total").locator(".rate");
      await shows(cell, "/s");
      // The source is called every 5 s, so most of these replies have the same count as the last.
      await followsReplies(page, /search/, cell, ({ matches: [{ metric }] }) =>
        perSecond("collections_total", metric.rate),
      );
    }));

  it("takes a selector, or a label among words, and gives CPU time as a share of a core", () =>
    tab(worker, {}, async (page) => {
      await page.goto(`${worker}#q=mode=idle`);
      await shows(page.getByRole("status"), /^8 series$/);
      await page.getByRole("searchbox").fill('node_cpu_seconds_total{cpu="0",mode="idle"}');
      await shows(page.getByRole("status"), /^1 series$/);
      await shows(metric(page, "node_cpu_seconds_total").locator(".rate"), /^[\d.]+% of a core$/);
    }));

  it("gives the daemon's hint for half a selector, with no alarm", () =>
    tab(worker, { expected: /status of 400/ }, async (page) => {
      await page.goto(`${worker}#q=node_load15`);
      await shows(page.getByRole("status"), /^1 series$/);
      const refused = nextReply(page, /search/, (reply) => "error" in reply);
      await page.getByRole("searchbox").fill('node_load15{a="');
      await shows(page.getByRole("status"), (await refused).error);
      assert.equal(await page.locator(".stale, .notice, #found .failed").count(), 0);
      assert.ok(await metric(page, "node_load15").isVisible());
      await page.getByRole("searchbox").fill('node_load15{a=""}');
      await shows(page.getByRole("status"), /^1 series$/);
    }));

  it("orders by value or by rate, and keeps the order in the URL", () =>
    tab(worker, {}, async (page) => {
      await page.goto(`${worker}#q=container_memory_working_set_bytes{runtime="docker"}`);
      const labels = page.locator("#metrics td.labels");
      await heading(page, "metrics", "Value").click();
      await shows(labels.first(), 'name="postgres"');
      await shows(labels.nth(1), 'name="search"');
      await page.getByRole("searchbox").fill('container_cpu_usage_seconds_total{runtime="docker"}');
      await heading(page, "metrics", "Rate").click();
      await page.waitForURL(/cpu_usage.*sort=rate$/);
      await page.reload();
      await shows(page.locator('#metrics [aria-sort="descending"]'), "Rate");
      await shows(labels.nth(1), 'name="api"');
    }));

  it("has the results of a link in view on a phone", () =>
    tab(large, PHONE, async (page) => {
      await page.goto(`${large}#q=many`);
      await metric(page, "many").waitFor();
      assert.ok(await isInView(page.locator("#metrics td.labels").first()));
    }));

  it("shows units, and breaks the line at a value that is not finite", () =>
    tab(mixed, {}, async (page) => {
      await page.goto(`${mixed}#q=queue_`);
      const rows = metric(page, "queue_bytes");
      const report = async (number, shown) => {
        const metrics = [
          ["gauge", "queue_bytes", number],
          ["histogram", "queue_wait_seconds", "4 1.5 0.5 3"],
        ];
        direct(mixedScript, { records: [{ metrics }] });
        await shows(rows.locator(".value"), shown);
      };
      await report("1536", "1.5 KiB");
      await report("-inf", "-Inf");
      await report("3145728", "3 MiB");
      assert.equal((await rows.locator(".line").getAttribute("d")).match(/M/g).length, 2);
      await rows.getByRole("img", { name: "Between 1.5 KiB and 3 MiB" }).waitFor();
      await shows(metric(page, "queue_wait_seconds").locator(".value"), /^4mean 375 ms$/);
    }));

  it("drops the reply to a query that has since changed", () =>
    tab(mixed, {}, async (page) => {
      const held = new Promise((resolve) => page.route(/q=puppet_info$/, resolve));
      await page.goto(`${mixed}#q=puppet_info`);
      await held;
      const dropped = page.waitForEvent("requestfailed");
      await page.getByRole("searchbox").fill("no such thing");
      assert.match((await dropped).url(), /q=puppet_info$/);
      await shows(page.getByRole("status"), "No series matches");
      assert.equal(page.url(), `${mixed}#q=no+such+thing`);

      await page.goto(`${mixed}#q=idle_calls`);
      await shows(page.getByRole("status"), /^1 series$/);
      assert.equal(await page.getByRole("searchbox").inputValue(), "idle_calls");
    }));

  it("stays small with 100,000 series and 200 sources", () =>
    tab(large, {}, async (page) => {
      await page.goto(`${large}#q=many`);
      await shows(page.getByRole("status"), "Showing 50 of 100,000");
      await shows(page.locator("#summary"), /20\d ok/);
      assert.ok((await page.locator("*").count()) < 4000);
      await page.getByRole("searchbox").fill('many n="99999"');
      await shows(page.getByRole("status"), /^1 series$/);

      const fetched = await page.evaluate(() =>
        performance.getEntriesByType("resource").map((it) => it.toJSON()),
      );
      const paths = new Set(fetched.map((it) => new URL(it.name).pathname));
      assert.deepEqual(paths, new Set(["/v1/sources", "/v1/search"]));
      assert.ok(fetched.every((it) => it.transferSize < 50_000));
    }));
}
