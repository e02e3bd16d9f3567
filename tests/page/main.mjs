// The status page's tests. tests/e2e/page.rs starts the daemons, and says where they are.

import { after, before, describe } from "node:test";

import { accessTests } from "./access.mjs";
import { launch, withTab } from "./browser.mjs";
import { crowdTests } from "./crowd.mjs";
import { deviceTests } from "./devices.mjs";
import { figureTests } from "./figures.mjs";
import { keepMoving } from "./made-up-machine.mjs";
import { metricTests } from "./metrics.mjs";
import { overviewTests } from "./overview.mjs";
import { panelTests } from "./panels.mjs";
import { readingTests } from "./reading.mjs";
import { sourceTests } from "./sources.mjs";

const setting = JSON.parse(process.argv[2]);

// Most of a test's time is the wait for the next poll.
describe("the status page", { concurrency: 4 }, () => {
  let browser;
  before(async () => (browser = await launch(setting.chromium)));
  after(() => browser.close());
  after(keepMoving(setting.crowdedRoot, 994));
  after(keepMoving(setting.workerRoot, 0));
  const tab = (root, options, use) => withTab(browser, root, options, use);
  const inBrowser = [
    overviewTests,
    metricTests,
    accessTests,
    readingTests,
    sourceTests,
    crowdTests,
  ];
  for (const tests of [...inBrowser, figureTests, deviceTests, panelTests]) tests(setting, tab);
});
