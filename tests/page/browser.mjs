// Headless Chromium, and tabs that are watched for what the page must never do.

import assert from "node:assert/strict";
import { renameSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";

const { chromium } = createRequire(new URL("../../target/page/", import.meta.url))(
  "playwright-core",
);

/** Only a broken test waits this long. */
const PATIENCE_MS = 90_000;

export const LAPTOP = { viewport: { width: 1280, height: 800 } };
export const PHONE = { viewport: { width: 390, height: 760 }, isMobile: true, hasTouch: true };

export function launch(executablePath) {
  const args = [
    "--disable-gpu",
    "--disable-lcd-text",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
  ];
  return chromium.launch({ executablePath, args });
}

/**
 * Runs `use` on a new tab, and fails on an uncaught error, a console message or a request that
 * leaves `root`. Chromium logs each failed request; `expected` matches those that are meant.
 */
export async function withTab(browser, root, { expected, ...options }, use) {
  const context = await browser.newContext({ ...LAPTOP, ...options });
  context.setDefaultTimeout(PATIENCE_MS);
  const page = await context.newPage();
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("console", (message) => {
    if (!expected?.test(message.text())) faults.push(message.text());
  });
  page.on("request", (request) => {
    if (!request.url().startsWith(root)) faults.push(`a request for ${request.url()}`);
  });
  try {
    await use(page);
  } finally {
    await context.close();
    assert.deepEqual(faults, []);
  }
}

/** Gives a puppet its next script, in one step. */
export function direct(file, script) {
  writeFileSync(`${file}.new`, JSON.stringify(script));
  renameSync(`${file}.new`, file);
}

/** The rows of a source. */
export function source(page, name) {
  const toggle = page.getByRole("button", { name, exact: true });
  return page.locator("#sources tbody", { has: toggle });
}

/** The names in the rows of the table with this id, in their order. */
export function names(page, id) {
  return page.locator(`#${id} tbody .name > :first-child`);
}

/** The button that sorts the table with this id by a column. */
export function heading(page, id, name) {
  return page.locator(`#${id} thead`).getByRole("button", { name, exact: true });
}

/** The next reply from a route that `holds` is true of. */
export async function nextReply(page, route, holds = () => true) {
  const reply = await page.waitForResponse(
    async (reply) => route.test(reply.url()) && holds(await reply.json()),
  );
  return reply.json();
}

/**
 * Checks over several replies that a cell never falls to zero, and then waits until it has the text
 * that `describe` makes of the latest reply.
 */
export async function followsReplies(page, route, cell, describe) {
  for (let replies = 1; ; replies++) {
    const expected = describe(await nextReply(page, route));
    const shown = await cell.textContent();
    assert.match(shown, /[1-9]/);
    if (replies > 3 && shown === expected) return;
    assert.ok(replies < 40, `${shown} is shown for ${expected}`);
  }
}

/** Opens a source, and gives a function that finds a part of its details by title. */
export async function expand(page, name) {
  await source(page, name).getByRole("button").click();
  return (title) => source(page, name).locator(`dt:text-is("${title}") + dd`);
}

/** The rows of a metric. */
export function metric(page, name) {
  return page.locator("#metrics tbody", { has: page.getByText(name, { exact: true }) });
}

export function shows(locator, hasText) {
  return locator.filter({ hasText }).waitFor();
}

export function isFocused(locator) {
  return locator.evaluate((element) => element === document.activeElement);
}

export function scrollsSideways(page) {
  return page.locator("html").evaluate((html) => html.scrollWidth > html.clientWidth);
}

/** Whether it is on the screen, with nothing over it. */
export function isInView(locator) {
  return locator.evaluate((element) => {
    const { x, y, width, height } = element.getClientRects()[0];
    return element.contains(document.elementFromPoint(x + Math.min(width / 2, 20), y + height / 2));
  });
}

/** One action: a press on something that takes no scrolling to reach. */
export async function pressInView(locator) {
  assert.ok(await isInView(locator));
  await locator.click();
}
