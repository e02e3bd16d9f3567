// Using the page: by keyboard, in either colour scheme, and while it updates.

import assert from "node:assert/strict";
import { it } from "node:test";

import { direct, expand, isFocused, isInView, metric, names, shows, source } from "./browser.mjs";

/** Runs in the page. Gives the luminance of its background, and the least contrast of any text. */
function measureColours() {
  const luminance = (colour) => {
    const channels = colour.match(/[\d.]+/g).map((it) => it / 255);
    const [red, green, blue] = channels.map((it) =>
      it <= 0.04045 ? it / 12.92 : ((it + 0.055) / 1.055) ** 2.4,
    );
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
  };
  const behind = (element) => {
    const colour = getComputedStyle(element).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? behind(element.parentElement) : luminance(colour);
  };
  const contrasts = [...document.querySelectorAll("body *")].map((element) => {
    const pair = [luminance(getComputedStyle(element).color), behind(element)];
    return (Math.max(...pair) + 0.05) / (Math.min(...pair) + 0.05);
  });
  return { background: behind(document.body), contrast: Math.min(...contrasts) };
}

export function readingTests({ mixed, large, largeScript, worker }, tab) {
  it("works by keyboard alone", () =>
    tab(mixed, {}, async (page) => {
      const tabTo = async (target) => {
        await target.waitFor();
        for (let presses = 0; !(await isFocused(target)); presses++) {
          assert.ok(presses < 30);
          await page.keyboard.press("Tab");
        }
      };
      await page.goto(mixed);
      await tabTo(page.getByRole("link", { name: "Sources" }));
      await page.keyboard.press("Enter");
      await tabTo(page.getByRole("button", { name: "Source", exact: true }));
      await page.keyboard.press("Enter");
      await shows(page.locator('#sources [aria-sort="ascending"]'), "Source");
      const toggle = source(page, "trapping").getByRole("button");
      await tabTo(toggle);
      assert.equal(await toggle.evaluate((it) => getComputedStyle(it).outlineStyle), "solid");
      await page.keyboard.press("Enter");
      assert.equal(await toggle.getAttribute("aria-expanded"), "true");
      await page.keyboard.press("Tab");
      assert.ok(await isFocused(page.getByRole("group", { name: "Log of trapping" })));
      await page.keyboard.press("Shift+Tab");
      await page.keyboard.press("Space");
      assert.equal(await page.locator(".details").count(), 0);

      await page.keyboard.type("/probe /var/mail");
      await shows(page.getByRole("status"), /^1 series$/);
      assert.equal(await page.getByRole("searchbox").inputValue(), "probe /var/mail");
      await shows(metric(page, "probe"), 'result="denied"');
    }));

  it("follows the colour scheme, with WCAG's contrast in both", () =>
    tab("http://127.0.0.1:", {}, async (page) => {
      const measure = async () => {
        for (const colorScheme of ["light", "dark"]) {
          await page.emulateMedia({ colorScheme });
          const { background, contrast } = await page.evaluate(measureColours);
          assert.equal(background > 0.5, colorScheme === "light");
          assert.ok(contrast >= 4.5, `${colorScheme} has a contrast of ${contrast}`);
        }
      };
      await page.goto(`${mixed}#sources`);
      await expand(page, "trapping");
      await page.getByRole("link", { name: "Metrics" }).click();
      await shows(page.getByRole("status"), "Showing");
      await measure();
      await page.goto(worker);
      await shows(names(page, "containers"), "postgres");
      await measure();
    }));

  it("puts a new failure in view, and moves its row to the top once nobody is reading", () =>
    tab(large, {}, async (page) => {
      await page.goto(`${large}#sources`);
      await expand(page, "small-40");
      const before = await names(page, "sources").allTextContents();
      assert.ok(!before.includes("wavering"));
      assert.ok(await page.evaluate(() => globalThis.scrollY > 0));

      direct(largeScript, { fault: "error" });
      const failure = page.getByRole("button", { name: "wavering failed" });
      await shows(page.locator("#failures"), /wavering failed.*the queue is away.*and 1 more/);
      assert.ok(await isInView(failure));
      assert.deepEqual(await names(page, "sources").allTextContents(), before);

      await source(page, "small-40").getByRole("button").click();
      await shows(names(page, "sources").nth(1), "wavering");
      await failure.click();
      await shows(source(page, "wavering").locator(".details"), "the queue is away");
    }));

  it("updates without moving the focus, the selection or the scroll", () =>
    tab(mixed, { viewport: { width: 800, height: 400 } }, async (page) => {
      await page.goto(`${mixed}#sources`);
      const part = await expand(page, "ticking");
      // Each reply replaces all its lines, so one is found and selected in a single step.
      await part("Log")
        .locator("ul")
        .evaluate((it) => getSelection().selectAllChildren(it.lastChild));
      await part("Log").getByRole("group").focus();
      const state = () =>
        page.evaluate(() => ({
          selected: getSelection().toString(),
          focused: document.activeElement.ariaLabel,
          top: document.activeElement.getBoundingClientRect().top,
        }));
      const [before, totals] = [await state(), await part("Totals").textContent()];
      assert.match(before.selected, /0{60}/);
      assert.equal(before.focused, "Log of ticking");
      assert.ok(await page.evaluate(() => globalThis.scrollY > 0));

      await part("Totals").filter({ hasNotText: totals }).waitFor();
      assert.deepEqual(await state(), before);
    }));
}
