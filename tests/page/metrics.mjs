// The search, and its sparklines.

import assert from "node:assert/strict";
import { it } from "node:test";

import { direct, metric, shows } from "./browser.mjs";

export function metricTests({ mixed, large, mixedScript }, tab) {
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
      assert.ok((await page.locator("#sources tbody").count()) > 200);
      assert.ok((await page.locator("*").count()) < 4000);
      await page.getByRole("searchbox").fill('many n="99999"');
      await shows(page.getByRole("status"), /^1 series$/);

      const fetched = await page.evaluate(() =>
        performance.getEntriesByType("resource").map((it) => it.toJSON()),
      );
      const paths = new Set(fetched.map((it) => new URL(it.name).pathname));
      assert.deepEqual(paths, new Set(["/v1/sources", "/v1/search"]));
      assert.ok(fetched.every((it) => it.transferSize < 50_000));

      // A layout for each changed cell would freeze the tab for seconds.
      const devtools = await page.context().newCDPSession(page);
      await devtools.send("Performance.enable");
      await page.waitForRequest(/sources$/);
      // The next request comes after that reply is drawn.
      await page.waitForRequest(/sources$/);
      const { metrics } = await devtools.send("Performance.getMetrics");
      const layouts = metrics.find((it) => it.name === "LayoutCount").value;
      assert.ok(layouts > 0 && layouts < 100, `${layouts} layouts`);
    }));
}
