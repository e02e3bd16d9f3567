// Finding things among 200 sources and 1,000 containers.

import assert from "node:assert/strict";
import { it } from "node:test";

import {
  LAPTOP,
  PHONE,
  heading,
  isInView,
  names,
  pressInView,
  scrollsSideways,
  shows,
} from "./browser.mjs";

export function crowdTests({ crowded }, tab) {
  for (const [device, options] of Object.entries({ laptop: LAPTOP, phone: PHONE })) {
    it(`has the busiest container on a ${device}'s first screen`, () =>
      tab(crowded, options, async (page) => {
        await page.goto(crowded);
        await shows(page.locator("#containers .pager"), "1–20 of 1,000");
        await shows(page.locator("#containers tbody").first(), /^postgres postgres:17[\d.]+%/);
        assert.ok(await isInView(names(page, "containers").first()));
        assert.equal(await scrollsSideways(page), false);
        assert.ok((await page.locator("*").count()) < 1000);
      }));

    it(`finds the costliest source in two actions on a ${device}`, () =>
      tab(crowded, options, async (page) => {
        await page.goto(crowded);
        await shows(page.locator("header"), "Live");
        await pressInView(page.getByRole("link", { name: "Sources" }));
        await pressInView(heading(page, "sources", "CPU"));
        await shows(page.locator("#sources tbody").first(), /^container-usage.*%/);
        assert.ok(await isInView(names(page, "sources").first()));
        assert.equal(await scrollsSideways(page), false);
        assert.equal(await names(page, "sources").count(), 50);

        await names(page, "sources").last().scrollIntoViewIfNeeded();
        assert.ok(await isInView(heading(page, "sources", "CPU")));
      }));
  }

  it("narrows the sources by a filter or by a count in the summary", () =>
    tab(crowded, {}, async (page) => {
      await page.goto(crowded);
      const listed = () => names(page, "sources").allTextContents();
      await page.getByRole("button", { name: "5 disabled" }).click();
      assert.equal((await listed()).length, 5);
      await page.getByRole("button", { name: "Show all" }).click();
      await page.getByRole("searchbox").fill("PUPPET app-19");
      const tens = Array.from({ length: 10 }, (_, digit) => `app-19${digit}`);
      assert.deepEqual(await listed(), ["app-19", ...tens]);
      await page.getByRole("searchbox").fill("no such thing");
      await shows(page.locator("#sources"), "Nothing matches");
    }));

  it("sorts, filters and pages through all containers, and not only those shown", () =>
    tab(crowded, {}, async (page) => {
      await page.goto(crowded);
      const first = () => names(page, "containers").first().textContent();
      await heading(page, "containers", "Name").click();
      assert.equal(await first(), "api");
      await heading(page, "containers", "Name").click();
      assert.equal(await first(), "worker-993");
      await page.getByRole("button", { name: "Next" }).click();
      assert.equal(await first(), "worker-973");
      await page.getByRole("searchbox").fill("opensearch");
      assert.deepEqual(await names(page, "containers").allTextContents(), ["search"]);
    }));

  it("sorts without a layout for each cell, which would freeze the tab", () =>
    tab(crowded, {}, async (page) => {
      await page.goto(`${crowded}#sources`);
      await names(page, "sources").first().waitFor();
      const devtools = await page.context().newCDPSession(page);
      await devtools.send("Performance.enable");
      await heading(page, "sources", "Series").click();
      assert.ok(await isInView(names(page, "sources").first()));
      const { metrics } = await devtools.send("Performance.getMetrics");
      const layouts = metrics.find(({ name }) => name === "LayoutCount").value;
      assert.ok(layouts > 0 && layouts < 40, `${layouts} layouts`);
    }));

  it("reads only what it shows, at a slow pace, and only while it shows it", () =>
    tab(crowded, {}, async (page) => {
      // Noted in the page, by a clock that only the test moves.
      await page.clock.install({ time: 0 });
      await page.clock.pauseAt(3_600_000);
      await page.addInitScript(() => {
        const { fetch } = globalThis;
        globalThis.reads = [];
        globalThis.fetch = (url, options) => {
          if (!url.endsWith("/v1/sources")) globalThis.reads.push(url);
          return fetch(url, options);
        };
      });
      const readsAfter = async (milliseconds) => {
        await page.clock.runFor(milliseconds);
        return page.evaluate(() => globalThis.reads);
      };
      await page.goto(crowded);
      await page.clock.runFor(1);
      await shows(page.locator("header"), "Live");
      const [read] = await readsAfter(1);
      const query = new URL(read).searchParams;
      assert.equal(query.get("source"), "container-usage,node-utilization");
      assert.ok(query.has("metric") && !query.getAll("metric").join().includes("*"));

      await shows(page.locator("#containers .pager"), "of 1,000");
      assert.equal((await readsAfter(2400)).length, 1);
      assert.equal((await readsAfter(10_200)).length, 2);
      await page.getByRole("link", { name: "Sources" }).click();
      await names(page, "sources").first().waitFor();
      assert.equal((await readsAfter(60_000)).length, 2);
    }));
}
