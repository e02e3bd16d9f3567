// What the page says of sources, the config and pushes.

import assert from "node:assert/strict";
import { it } from "node:test";

import { expand, metric, scrollsSideways, shows, source } from "./browser.mjs";

export function sourceTests({ mixed, large, explaining, markup }, tab) {
  it("puts a failing source first, and says why it fails", () =>
    tab(mixed, {}, async (page) => {
      await page.goto(mixed);
      await shows(page.locator("#summary"), /1 failed.*1 degraded.*3 ok/);
      assert.match(await page.title(), /^\(1 failed\)/);
      const names = await page.locator("#sources .toggle").allTextContents();
      assert.deepEqual(names.slice(0, 3), ["trapping", "hostile", "changing"]);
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
      await page.goto(mixed);
      await shows(source(page, "prying"), "Refused: /var/mail/queue");
      const part = await expand(page, "prying");
      assert.match(await part("Grants").innerText(), /read\s+\/var\/log\/\*/);
      assert.match(await part("To allow").innerText(), /conf\.d\/prying\.toml/);
      await part("To allow").locator(".remedy").click();
      const selected = await page.evaluate(() => getSelection().toString());
      const table = '[sources.prying]\nallow.read = ["/var/log/*", "/var/mail/queue"]';
      assert.equal(selected.trim(), table);
    }));

  it("says why a source is idle, and what a dropped-in file asks for", () =>
    tab(explaining, {}, async (page) => {
      await page.goto(explaining);
      await shows(source(page, "textfile"), "Idle: Set config.directory");
      await shows(source(page, "asking"), "Asks to read /etc/**");
      const part = await expand(page, "asking");
      await shows(part("Asks to"), "Broad: it covers a large part");
      await shows(part("Asks to"), markup);
      await shows(part("To allow"), '[sources.asking]allow.read = ["/etc/**"');
      await shows(part("Or run"), /^gaugebox install \S+asking\.wasm --name asking --config /);
      assert.equal(await page.locator("main :is(img, script, b)").count(), 0);
    }));

  it("takes ages from the daemon's clock, and measures each source's cost", () =>
    tab(mixed, {}, async (page) => {
      await page.clock.setFixedTime("2001-01-01");
      await page.goto(mixed);
      const cell = (column) => source(page, "ticking").locator(`td.${column}`);
      await shows(cell("cpu"), /^<?[\d.]+%$/);
      assert.match(await cell("took").innerText(), /^[\d.]+ [µm]?s$/);
      assert.match(await cell("memory").innerText(), /^[\d.]+ MiB$/);
      assert.equal(await cell("series").innerText(), "5");
      // It was collected once. By the browser's clock that is yet to come.
      await shows(source(page, "prying").locator("td.age"), /^([1-9]\d* s|\d+ min)$/);
    }));

  it("shows a bad config and a failing push", () =>
    tab(large, {}, async (page) => {
      await page.goto(large);
      const summary = page.getByRole("region", { name: "Summary" });
      await shows(summary, /Config✕ invalid.*not in use.*no-such-key/);
      await shows(summary, /Push store✕ failed.*samples wait.*The push store fails\..*\w/);
    }));

  it("keeps a plugin's text as text, and in its place", () =>
    tab(mixed, {}, async (page) => {
      await page.goto(`${mixed}#q=hostile_value`);
      const part = await expand(page, "hostile");
      const rows = metric(page, "hostile_value");
      const places = [part("Warnings"), part("Log"), part("Refused"), rows.locator(".family")];
      for (const place of [...places, rows.locator(".labels")]) await shows(place, markup);
      await shows(rows, String.raw`turned="a\u202eb\u001b[2J\nc"`);
      assert.equal(await page.locator("main :is(img, script, b)").count(), 0);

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
      await page.goto(large);
      await shows(page.locator("#sources .trouble"), markup);
      await page.locator("#sources .toggle").first().click();
      await shows(page.locator("#sources .details .failed"), markup);
      assert.equal(await page.locator("main :is(img, script, b)").count(), 0);
    }));
}
