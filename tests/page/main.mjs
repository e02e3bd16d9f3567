// The status page's tests. tests/e2e/page.rs starts the daemons, and says where they are.

import { after, before, describe } from "node:test";

import { accessTests } from "./access.mjs";
import { launch, withTab } from "./browser.mjs";
import { figureTests } from "./figures.mjs";
import { metricTests } from "./metrics.mjs";
import { readingTests } from "./reading.mjs";
import { sourceTests } from "./sources.mjs";

const setting = JSON.parse(process.argv[2]);

// Most of a test's time is the wait for the next poll.
describe("the status page", { concurrency: 4 }, () => {
  let browser;
  before(async () => (browser = await launch(setting.chromium)));
  after(() => browser.close());
  const tab = (root, options, use) => withTab(browser, root, options, use);
  for (const tests of [metricTests, accessTests, readingTests, sourceTests, figureTests]) {
    tests(setting, tab);
  }
});
