// What the page says of sources, the config and pushes.

import assert from "node:assert/strict";
import { it } from "node:test";

import { cpuPercent } from "../../host/src/export/http/page/units.mjs";
import {
  PHONE,
  expand,
  followsReplies,
  isInView,
  metric,
  names,
  scrollsSideways,
  shows,
  source,
} from "./browser.mjs";

export function sourceTests({ mixed, large, explaining, markup }, tab) {
  it("puts a failing source first, and says why it fails", () =>
    tab(mixed, {}, async (page) => {
      await page.goto(`${mixed}#sources`);
      await shows(page.locator("#summary"), /3 failed.*1 degraded.*1 refused.*3 ok/);
      assert.match(await page.title(), /^\(3 failed\)/);
      const first = (await names(page, "sources").allTextContents()).slice(0, 5);
      assert.deepEqual(first, ["node-utilization", "spinning", "trapping", "hostile", "prying"]);
      assert.match(await source(page, "trapping").innerText(), /✕ failed[^]*told to/);

      const part = await expand(page, "trapping");
      assert.match(await part("Error").innerText(), /told to[^]*tried again in \d+ /);
      await shows(part("Failures").getByLabel("Backtrace"), /\w/);
      assert.match(await part("Log").innerText(), /panicked/);
      assert.match(await part("Plugin").innerText(), /puppet[^]*sha256 [0-9a-f]{64}/);
      assert.match(await part("Limits").innerText(), /interval 1 h[^]*memory 128 MiB/);
    }));

  it("gives grants, and the table that would allow a refused access", () =>
    tab(mixed, {}, async (page) => {
      await page.goto(`${mixed}#sources`);
      await shows(source(page, "prying"), "Refused: /var/mail/queue");
      const part = await expand(page, "prying");
      assert.match(await part("Grants").innerText(), /read\s+\/var\/log\/\*/);
      assert.match(await part("To allow").innerText(), /conf\.d\/prying\.toml/);
      await part("To allow").locator(".remedy").click();
      const selected = await page.evaluate(() => getSelection().toString());
      const table = '[sources.prying]\nallow.read = ["/var/log/*", "/var/mail/queue"]';
      assert.equal(selected.trim(), table);
    }));

  it("marks a source whose every access is refused, and counts it in the summary", () =>
    tab(mixed, {}, async (page) => {
      await page.goto(mixed);
      await page.getByRole("button", { name: "1 refused" }).click();
      assert.deepEqual(await names(page, "sources").allTextContents(), ["prying"]);
      assert.equal(await source(page, "prying").locator(".state").innerText(), "⊘ refused");
    }));

  it("says of each source that is idle without a config that it is, and why", () =>
    tab(explaining, {}, async (page) => {
      await page.goto(`${explaining}#sources`);
      const reasons = {
        "cluster-rate": "Set config.urls",
        "cluster-utilization": "Set config.urls",
        "container-usage": "It finds no containers",
        "fs-perf": "Set config.urls",
        localization: "Set config.urls",
        textfile: "Set config.directory",
      };
      for (const [name, reason] of Object.entries(reasons)) {
        await shows(source(page, name), new RegExp(`○ idle.*${reason}`));
      }
      await shows(page.locator("#summary"), "6 idle");
    }));

  it("gives a source that spins to its timeout a share of CPU between its calls too", () =>
    tab(mixed, {}, async (page) => {
      await page.goto(`${mixed}#sources`);
      const cell = source(page, "spinning").locator("td.cpu");
      await shows(cell, "%");
      await followsReplies(page, /sources$/, cell, ({ sources }) =>
        cpuPercent(sources.find(({ name }) => name === "spinning").cost.cpu_share),
      );
    }));

  it("says what a dropped-in file asks for", () =>
    tab(explaining, {}, async (page) => {
      await page.goto(`${explaining}#sources`);
      await shows(source(page, "asking"), "Asks to read /etc/**");
      const part = await expand(page, "asking");
      await shows(part("Asks to"), "Broad: it covers a large part");
      await shows(part("Asks to"), markup);
      await shows(part("To allow"), '[sources.asking]allow.read = ["/etc/**"');
      await shows(part("Or run"), /^gaugebox install \S+asking\.wasm --name asking --config /);
      assert.equal(await page.locator(":is(header, main) :is(img, script, b)").count(), 0);
    }));

  it("takes ages from the daemon's clock, and measures each source's cost", () =>
    tab(mixed, {}, async (page) => {
      await page.clock.setFixedTime("2001-01-01");
      await page.goto(`${mixed}#sources`);
      const cell = (column) => source(page, "ticking").locator(`td.${column}`);
      await shows(cell("cpu"), /^<?[\d.]+%$/);
      assert.match(await cell("took").innerText(), /^[\d.]+ [µm]?s$/);
      assert.match(await cell("memory").innerText(), /^[\d.]+ MiB$/);
      assert.equal(await cell("series").innerText(), "5");
      // It was collected once. By the browser's clock that is yet to come.
      await shows(source(page, "prying").locator("td.age"), /^([1-9]\d* s|\d+ min)$/);
    }));

  it("shows a failed source, a bad config and a failing push on a phone's first screen", () =>
    tab(large, PHONE, async (page) => {
      await page.goto(large);
      const summary = page.getByRole("region", { name: "Summary" });
      await shows(summary, /Config✕ invalid.*not in use.*no-such-key/);
      await shows(summary, /Push store✕ failed.*samples wait.*The push store fails\..*\w/);
      for (const text of [/(misread|wavering) failed/, "config on disk", "The push store fails"]) {
        assert.ok(await isInView(page.getByText(text)), String(text));
      }
      assert.equal(await scrollsSideways(page), false);
    }));

  it("keeps a plugin's text as text, and in its place", () =>
    tab(mixed, {}, async (page) => {
      await page.goto(`${mixed}#sources`);
      const part = await expand(page, "hostile");
      for (const title of ["Warnings", "Log", "Refused"]) await shows(part(title), markup);
      await page.setViewportSize({ width: 360, height: 800 });
      assert.equal(await scrollsSideways(page), false);

      await page.goto(`${mixed}#q=hostile_value`);
      const rows = metric(page, "hostile_value");
      for (const place of [".family", ".labels"]) await shows(rows.locator(place), markup);
      await shows(rows, String.raw`turned="a\u202eb\u001b[2J\nc"`);
      assert.equal(await page.locator(":is(header, main) :is(img, script, b)").count(), 0);

      for (const width of [1280, 360]) {
        await page.setViewportSize({ width, height: 800 });
        assert.equal(await scrollsSideways(page), false);
        assert.ok((await rows.boundingBox()).height < 400);
        const value = await rows.locator(".value").boundingBox();
        assert.ok(value.width > 50 && value.x + value.width <= width);
      }
    }));

  it("keeps the text of an error as text", () =>
    tab(large, {}, async (page) => {
      await page.goto(`${large}#sources`);
      await shows(page.locator("#sources .trouble"), markup);
      await page.locator("#sources .toggle").first().click();
      await shows(page.locator("#sources .details .failed"), markup);
      assert.equal(await page.locator(":is(header, main) :is(img, script, b)").count(), 0);
    }));
}
