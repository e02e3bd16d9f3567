// The first view: the machine, its containers and YARN.

import assert from "node:assert/strict";
import { it } from "node:test";

import { PHONE, heading, metric, names, scrollsSideways, shows } from "./browser.mjs";
import { endContainer, startContainer } from "./made-up-machine.mjs";

function card(page, name) {
  return page.getByRole("group", { name, exact: true });
}

function row(page, id, name) {
  return page.locator(`#${id} tbody`, { has: page.getByRole("link", { name, exact: true }) });
}

export function overviewTests({ worker, workerRoot, mixed, explaining, markup }, tab) {
  it("opens on the machine's CPU, memory, disks and network", () =>
    tab(worker, {}, async (page) => {
      await page.goto(worker);
      await shows(card(page, "CPU"), /8 cores[2-5]\d% busyLoad3\.41\s+3\.12\s+2\.87/);
      await shows(card(page, "Memory"), /32 GiB63% usedUsed20 GiBAvailable12 GiBSwap used0 B/);
      await shows(card(page, "Disks"), /^Diskssda[\d.]+ MiB\/s.*\/\d+% full$/);
      await shows(card(page, "Network"), /^Networketh0[\d.]+ MiB\/s/);
      await card(page, "CPU").locator('.line[d*="L"]').waitFor({ state: "attached" });
    }));

  it("lists containers with their figures, and no group that is not one", () =>
    tab(worker, {}, async (page) => {
      await page.goto(worker);
      await shows(row(page, "containers", "search").locator(".cpu"), "%");
      const cells = await row(page, "containers", "search").locator("th, td").allTextContents();
      const expected = ["search opensearch:2", "3.8 GiB", "95% of 4 GiB", "4 GiB", "✕ 2"];
      assert.deepEqual(cells.toSpliced(1, 1), expected);
      assert.equal(await row(page, "containers", "redis").locator(".limit").innerText(), "–");

      await heading(page, "containers", "Of limit").click();
      const listed = await names(page, "containers").allTextContents();
      const lasting = listed.filter((name) => !name.startsWith("job"));
      assert.deepEqual(lasting, ["search", "postgres", "api", "nginx", "mailer", "redis"]);

      await page.getByRole("button", { name: "1 service" }).click();
      assert.deepEqual(await names(page, "containers").allTextContents(), ["cron.service"]);
      await page.getByRole("link", { name: "cron.service" }).click();
      await shows(metric(page, "container_memory_rss"), 'name="cron.service"');
    }));

  it("moves a container that ends to those that just have, and keeps its name as text", () =>
    tab(worker, PHONE, async (page) => {
      const name = `job${markup}${"W".repeat(100)}`;
      startContainer(workerRoot, { name, image: markup, cores: 0, memory: 8, limit: 64, kills: 1 });
      await page.goto(worker);
      await shows(row(page, "containers", name), "13% of 64 MiB");
      endContainer(workerRoot, name);
      await shows(row(page, "ended", name), /\d+ s ago≥ 10 MiB✕ 1$/);
      assert.equal(await row(page, "containers", name).count(), 0);
      assert.equal(await page.locator("main :is(img, script, b)").count(), 0);
      assert.equal(await scrollsSideways(page), false);
    }));

  it("shows YARN's figures, with the root queue alone for the cluster", () =>
    tab(worker, {}, async (page) => {
      await page.goto(worker);
      const figure = (title) => page.locator(`#yarn dt:text-is("${title}") + dd`);
      await shows(figure("NodeManagers"), /^1 active$/);
      await shows(figure("Applications"), /^1 running/);
      await shows(figure("Memory allocated"), /^2 GiBof 4 GiB$/);
      await shows(figure("Nodes"), /^1 healthy$/);
      await shows(figure("Hadoop daemons"), /1 of 2 down$/);
    }));

  it("says why figures are missing, and has no place for an absent YARN", async () => {
    await tab(mixed, {}, async (page) => {
      await page.goto(mixed);
      await shows(page.locator("#machine"), /node-utilization failed.*no-such-collector/);
      await shows(page.locator("#containers"), "container-usage is disabled");
    });
    await tab(explaining, {}, async (page) => {
      await page.goto(explaining);
      await shows(card(page, "Memory"), "Not reported");
      await shows(page.locator("#containers"), "It finds no containers");
      assert.ok(await page.locator("#yarn").isHidden());
    });
  });

  it("says so when its figures cannot be had, although the sources can", () =>
    tab(worker, { expected: /status of 503/ }, async (page) => {
      await page.goto(worker);
      await shows(names(page, "containers"), "postgres");
      await page.route(/snapshot/, (route) => route.fulfill({ status: 503 }));
      await shows(page.getByRole("alert"), /Not current.*503/);
      await page.unroute(/snapshot/);
      await page.locator(".notice").waitFor({ state: "detached" });
    }));
}
