// Reaching the daemon: with a token, through a proxy, and not at all.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer, get } from "node:http";
import { it } from "node:test";

import { isFocused, metric, shows, source } from "./browser.mjs";

/** Serves `target` under `/agents/a/`, or answers 502 while it is `down`. */
async function startProxy(test, target) {
  const proxy = { down: false };
  const server = createServer(({ url, headers }, reply) => {
    const path = /^\/agents\/a\/?(.*)/.exec(url)?.[1];
    if (path === undefined || proxy.down) return reply.writeHead(502).end("<h1>Bad gateway</h1>");
    get(target + path, { headers }, (it) => it.pipe(reply.writeHead(it.statusCode, it.headers)));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  test.after(() => server.close());
  return Object.assign(proxy, { url: `http://127.0.0.1:${server.address().port}/agents/a` });
}

export function accessTests({ mixed, guarded, token, guardedPid }, tab) {
  it("asks for the token, keeps it for the tab, and says when the daemon is gone", () =>
    tab(guarded, { expected: /status of 401|net::ERR_(CONNECTION|EMPTY)/ }, async (page) => {
      const urls = [];
      page.on("request", (request) => urls.push(request.url()));
      const field = page.getByLabel("Read token");
      const enter = async (text) => {
        await field.waitFor();
        assert.ok(await isFocused(field));
        await page.keyboard.insertText(text);
        await page.keyboard.press("Enter");
      };
      const stored = () => page.evaluate(() => [sessionStorage.length, localStorage.length]);

      assert.equal((await page.goto(`${guarded}#q=puppet_info`)).status(), 401);
      assert.equal(await field.getAttribute("type"), "password");
      await enter("✕");
      await shows(page.getByRole("alert"), "printable ASCII");
      await enter("wrong");
      await shows(page.getByRole("alert"), "refused that token");
      assert.deepEqual(await stored(), [0, 0]);

      await enter(token);
      await metric(page, "puppet_info").waitFor();
      await page.reload();
      await metric(page, "puppet_info").waitFor();
      assert.deepEqual(await stored(), [1, 0]);

      await page.getByRole("link", { name: "Sources" }).click();
      await source(page, "puppet").waitFor();
      await page.getByRole("link", { name: "Metrics" }).click();
      await page.getByRole("button", { name: "Forget token" }).click();
      assert.deepEqual(await stored(), [0, 0]);
      assert.doesNotMatch(await page.locator("main").textContent(), /puppet/);
      await enter(token);
      await metric(page, "puppet_info").waitFor();
      assert.ok(![...urls, page.url()].some((url) => url.includes(token)));

      process.kill(guardedPid, "SIGKILL");
      await shows(page.getByRole("alert"), "Stale data: gaugebox cannot be reached");
      await shows(page.locator("header"), /Last reply \d+ s ago/);
      await shows(page.getByRole("status"), "Not current");
      assert.match(await page.title(), /^\(stale\)/);
      assert.ok(await metric(page, "puppet_info").isVisible());
      await page.getByRole("link", { name: "Sources" }).click();
      await source(page, "puppet").waitFor();
    }));

  it("works under a proxy's prefix, and recovers from an outage", async (test) => {
    const proxy = await startProxy(test, mixed);
    await tab(proxy.url, { expected: /status of 502/ }, async (page) => {
      await page.goto(`${proxy.url}#q=`);
      await shows(page.getByRole("status"), "Showing 50 of");
      proxy.down = true;
      await shows(page.getByRole("alert"), /Stale data.*502/);
      proxy.down = false;
      await shows(page.locator("header"), "Live");
      assert.equal(await page.locator("#outage").textContent(), "");
    });
  });

  it("asks for nothing while a request is under way, or the tab is hidden", () =>
    tab(mixed, {}, async (page) => {
      await page.clock.install({ time: 0 });
      await page.clock.pauseAt(3_600_000);
      // Counted in the page, where a request is seen as soon as it is made.
      await page.addInitScript(() => {
        const { fetch } = globalThis;
        globalThis.polls = 0;
        globalThis.fetch = (url, options) => {
          globalThis.polls += url.endsWith("/v1/sources");
          return fetch(url, options);
        };
      });
      const pollsAfter = async (milliseconds) => {
        await page.clock.runFor(milliseconds);
        return page.evaluate(() => globalThis.polls);
      };
      const setHidden = (value) =>
        page.evaluate((value) => {
          Object.defineProperty(document, "hidden", { value, configurable: true });
          document.dispatchEvent(new Event("visibilitychange"));
        }, value);

      const held = new Promise((resolve) => page.route(/sources$/, resolve, { times: 1 }));
      await page.goto(mixed);
      assert.equal(await pollsAfter(9000), 1);
      await setHidden(true);
      await setHidden(false);
      assert.equal(await pollsAfter(0), 1);

      await setHidden(true);
      await (await held).continue();
      await shows(page.locator("header"), "Live");
      assert.equal(await pollsAfter(60_000), 1);
      await setHidden(false);
      assert.equal(await pollsAfter(0), 2);
    }));
}
